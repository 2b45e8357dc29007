"""Times that are written out, with or without a date and a zone. dateutil reads the dates."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from dateutil import parser, tz

from pipeline.formats.tables import Table, Texts, as_array
from pipeline.recording import FloatArray

DAY_S = 86_400
# The time of day is taken out, so that dateutil sees each day once and not each row.
TIME = (
    r"^(?P<before>(?:[^:]*[^:\d])?)(?P<hour>\d{1,3}):(?P<minute>[0-5]?\d)"
    r"(?::(?P<second>60|[0-5]?\d)(?:(?P<mark>[.,:])(?P<fraction>\d{1,12}))?)?"
    r"(?P<after>(?:[^.,:\d].*)?)$"
)
DATE = re.compile(
    r"\d{1,4}([./-])\d\d?\1\d{1,4}|\d[ ./-]*[^\W\d]{3,9}[ .,/-]+\d|[a-z] \d\d?, \d{4}"
)
# dateutil would take GMT+1 as POSIX does, for an hour behind.
BESIDE_AN_OFFSET = re.compile(r"\[.*\]|\(.*\)|(GMT|UTC)(?=[+-])|\]")
HALF = re.compile(r"\s*([ap])\.? ?m\b\.?", re.IGNORECASE)
ORDERS = ({"dayfirst": True}, {"dayfirst": False}, {"yearfirst": True})
MOST_DAYS = 20_000


class Dates:
    """Reads one file's times, a block after another, as seconds since 1970.

    A time with no zone is read as UTC, which keeps its hour.
    """

    def __init__(self) -> None:
        self.orders = list(ORDERS)
        self.anchor: tuple[str, float] | None = None
        """The first date. Later ones count from it, whichever way round they prove to be."""
        self.zone: str | None = None
        self.last_s: float | None = None
        self.digits, self.first = 0, ""

    @property
    def offset_s(self) -> float:
        """How far the first time's zone is ahead of UTC."""
        found = re.match(TIME, self.first)
        midnight = found and _midnight("\n" + found["after"], {})
        return (midnight[0].utcoffset() or timedelta()).total_seconds() if midnight else 0

    def read(self, table: Table, texts: Texts) -> FloatArray:
        self.first = self.first or texts[0].as_py()
        if (time_s := self._iso(texts)) is not None:
            return time_s
        parts = pc.extract_regex(texts, TIME)
        part = dict(zip((f.name for f in parts.type), parts.flatten(), strict=True))
        # A spreadsheet may write midnight as the date alone.
        rests = pc.binary_join_element_wise(
            part["before"], part["after"], pa.scalar("\n", texts.type)
        )
        coded = pc.coalesce(rests, texts).dictionary_encode()
        which, rests = as_array(coded.indices), coded.dictionary.to_pylist()
        firsts = np.unique(which, return_index=True)[1]
        if len(rests) > MOST_DAYS:
            raise table.error(firsts[MOST_DAYS], f"the times have over {MOST_DAYS:,} dates")
        hours, minutes, seconds = (_counts(part[name]) for name in ("hour", "minute", "second"))
        halves = np.array([_half(rest) for rest in rests])[which]
        dated = np.array([bool(rest.partition("\n")[0].strip("[")) for rest in rests])[which]
        if (odd := (dated != dated[0]) | (hours > np.where(halves, 12, 24)) & dated).any():
            raise _not_a_time(table, texts, int(odd.argmax()))
        hours = np.where(halves, hours % 12 + 12 * (halves == 2), hours)
        time_s = 3600 * hours + 60 * minutes + seconds + self._fractions(part)
        time_s += self._midnights(table, texts, dict(zip(rests, firsts.tolist(), strict=True)))[
            which
        ]
        if not dated[0]:
            # A time of day alone starts again at midnight.
            time_s = np.unwrap(np.append(self.last_s or time_s[0], time_s), period=DAY_S)[1:]
            self.last_s = time_s[-1]
        return time_s

    def _iso(self, texts: Texts) -> FloatArray | None:
        """Arrow reads the commonest layout twenty times faster."""
        if np.ptp(as_array(pc.binary_length(texts))) == 0:
            for zone, name in ((None, ""), ("UTC", "UTC")):
                with suppress(pa.ArrowInvalid):
                    texts[:1].cast(kind := pa.timestamp("ns", zone))
                    if self.zone in (None, name):
                        time_ns, self.zone = as_array(texts.cast(kind).cast(pa.int64())), name
                        return np.asarray(time_ns // 1000 / 1e6)
        return None

    def _fractions(self, part: dict[str, Texts]) -> FloatArray:
        """Some loggers write a count of milliseconds without padding: 7:20 or 7.20 is 7.020."""
        counts = _counts(part["fraction"])
        digits = as_array(pc.binary_length(part["fraction"]).fill_null(0))
        self.digits = max(self.digits, digits.max())
        padded = (digits > 1) & (counts < 10.0 ** (digits - 1))
        # Who leaves out a fraction's last zeros never writes .20.
        uneven = (digits == 2) & (counts % 10 == 0) & (self.digits == 3)
        if pc.equal(part["mark"], ":").true_count or (uneven.any() and not padded.any()):
            digits = self.digits
        return np.asarray(counts / 10.0**digits)

    def _midnights(self, table: Table, texts: Texts, rows: dict[str, int]) -> FloatArray:
        """Of the ways to read dates such as 01/02/2024, take the one that keeps them together."""
        anchor = self.anchor[0] if self.anchor else next(iter(rows))
        ways, failed = [], []
        for order in self.orders:
            read = [_midnight(rest, order) for rest in (anchor, *rows)]
            if None in read:
                failed.append(max(read.index(None) - 1, 0))
            else:
                ways.append((np.array([own[0].timestamp() for own in read if own]), order, read))
        if not ways:
            raise _not_a_time(table, texts, list(rows.values())[max(failed)])
        best_s, _, read = min(ways, key=lambda way: np.ptp(way[0]))
        self.orders = [way[1] for way in ways if np.array_equal(np.diff(way[0]), np.diff(best_s))]
        for row, (_, zone) in zip(rows.values(), filter(None, read[1:]), strict=True):
            self.zone = zone if self.zone is None else self.zone
            if zone != self.zone:
                raise table.error(
                    row,
                    "some times have a zone, such as +01:00, and some not; give each its offset",
                )
        self.anchor = self.anchor or (anchor, best_s[0])
        return np.asarray(best_s[1:] - best_s[0] + self.anchor[1])


def _counts(digits: Texts) -> FloatArray:
    padded = pc.ascii_lpad(digits.fill_null(""), 1, "0")
    return np.asarray(as_array(padded.cast(pa.int64())), float)


def _half(rest: str) -> int:
    """Return 1 for a.m., 2 for p.m., and otherwise 0."""
    found = HALF.match(rest.partition("\n")[2])
    return " ap".index(found[1].lower()) if found else 0


def _midnight(rest: str, order: dict[str, bool]) -> tuple[datetime, str] | None:
    """Return when a day began, and ``UTC`` if its offset is known or else its zone's name."""
    before, has_time, after = rest.partition("\n")
    before = re.sub(r"(?<=\d)[T_:]$", "", before.strip("["))
    if len(rest) > 100 or ":" in before or not (has_time or before):
        return None
    text = f"{before} 00:00 {BESIDE_AN_OFFSET.sub('', HALF.sub('', after))}" if has_time else before
    zones = [""]

    def zone_of(name: str | None, offset_s: int | None) -> tz.tzoffset:
        zones.append("UTC" if offset_s is not None else name or "")
        return tz.tzoffset(None, offset_s or 0)

    hints: dict[str, Any] = {} if re.match(r"\d{4}", before) else order
    try:
        # With two different defaults, a date that lacks a part comes out two ways.
        one, two = (
            parser.parse(
                text,
                default=datetime(n, 1 + n % 2, 1 + n % 2, tzinfo=UTC),
                tzinfos=zone_of,
                **hints,
            )
            for n in (2000, 2001)
        )
        # dateutil turns a date round if it must, but one file has one way.
        numbers = re.match(r"(\d\d?)\D(\d\d?)\D", before)
        places = (
            (1, one.year % 100) if "yearfirst" in hints else (2 - hints.get("dayfirst", 0), one.day)
        )
        is_turned = numbers and int(numbers[places[0]]) != places[1]
        if before and (one != two or is_turned):
            return None
        return one, zones[-1]
    except (ValueError, OverflowError):
        return None


def _not_a_time(table: Table, texts: Texts, row: int) -> Exception:
    text = texts[row].as_py()[:40]
    return table.error(row, f"the time is {text!r}; write it like 2024-01-31 22:05:00")
