"""A table's times, for every format: counts of some unit, or dates. Then its rows in order."""

import re
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from itertools import chain, islice
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.errors import InputError
from pipeline.formats.dates import DATE, DAY_S, Dates
from pipeline.formats.layouts import MOST_CELLS, IsHeader, read_blocks, whole
from pipeline.formats.tables import Skipped, Table, Texts, as_number, words
from pipeline.recording import FloatArray

Unit = Literal["d", "h", "min", "s", "ms", "us", "ns"]
S_PER_UNIT = {"s": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9, "min": 60, "h": 3600, "d": DAY_S}
SMALL_UNITS = ["s", "ms", "us", "ns"]
SPELLINGS = {
    "ns": r"\b(ns|nsecs?|nano\w*)\b",
    # Whatever a code page has made of the µ.
    "us": r"\b([u\x80-\uffff]s(ecs?)?|micro\w*)\b",
    "ms": r"\b(ms|msecs?|milli\w*)\b",
    "s": r"\b(s|secs?|seconds?)\b",
    "min": r"\b(mins?|minutes?)\b",
    "h": r"\b(h|hrs?|hours?)\b",
    "d": r"\b(d|days)\b",
}
HEADING = re.compile(
    r"time|epoch|elapsed|stamp|date|zeit|^(t|ts|ms|secs?|seconds?|(milli|micro|nano)s\w*"
    r"|unix|utc|temp[os]|tiempo|tijd)\b"
)
# As a count, 20240131220559 would be followed by a gap of 41.
RUN_TOGETHER = re.compile(r"20[0-4]\d(0\d|1[012])[0-3]\d[0-2]\d[0-5]\d([0-5]\d(\d{3}|[.,]\d+)?)?")
MOST_RATE_HZ = 20_000
# Fewer steps than this may all be pauses.
LEAST_TELLING_STEPS = 10
# From 1998 to 2096.
OUR_AGE_S = (9e8, 4e9)
# A spreadsheet's days, from 1990 to 2060.
DAY_SERIALS = (32_874, 58_440)
SERIAL_OF_1970 = 25_569
# Radios deliver a little out of order. More than this is a clock that was changed.
MOST_DISORDER_S = 1
LONGEST_GAP_S = 366 * DAY_S


class Pace(NamedTuple):
    """The steps between times that a kind of device may have. They tell the units apart."""

    shortest_s: float
    longest_s: float

    def fits(self, step: float, unit: str) -> bool:
        return self.shortest_s <= step * S_PER_UNIT[unit] < self.longest_s


class Unusable(InputError):
    """Another column of times may yet serve."""


def time_columns(table: Table) -> list[int]:
    return [i for i, heading in enumerate(table.header) if HEADING.search(words(heading))]


class Clock:
    """One column of times. The first block that it reads settles what they count."""

    def __init__(self, column: int, pace: Pace, unit: str | None = None, usual: str = "") -> None:
        """A given ``unit`` is believed. A heading's, or the format's ``usual``, is checked."""
        self.column, self.pace, self.unit, self.usual = column, pace, unit, usual
        self.dates: Dates | None = None
        self.last_s: float | None = None

    def seconds(self, table: Table) -> FloatArray:
        if not self.dates and _is_written_out(table.row(0)[self.column]):
            self.dates = Dates()
        if self.dates:
            return self.dates.read(table, written_times(table, self.column))
        return self._counted(table)

    def rising(self, table: Table) -> FloatArray:
        """Like `seconds`, for a format whose rows may never be out of order."""
        time_s = self.seconds(table)
        steps_s = np.diff(time_s, prepend=time_s[0] if self.last_s is None else self.last_s)
        if (wrong := (steps_s < 0) | (steps_s > LONGEST_GAP_S)).any():
            raise jump_refusal(table.path, table.lines[row := wrong.argmax()], steps_s[row])
        self.last_s = time_s[-1]
        return time_s

    def moment(self, time_s: float) -> datetime | None:
        """Return one of its times as a date, unless it has none or that can be read two ways."""
        is_serial = self.unit == "d" and DAY_SERIALS[0] < time_s / DAY_S < DAY_SERIALS[1]
        time_s -= SERIAL_OF_1970 * DAY_S * is_serial
        if not OUR_AGE_S[0] < time_s < OUR_AGE_S[1]:
            return None
        moment = datetime.fromtimestamp(time_s, UTC)
        if not self.dates:
            return moment.replace(tzinfo=None) if is_serial else moment
        two_ways = re.match(r"\W*(0?\d|1[012])\D(0?\d|1[012])\D", self.dates.first)
        if (two_ways and two_ways[1] != two_ways[2]) or re.match(r"\W*\d+:", self.dates.first):
            return None
        return moment if self.dates.zone == "UTC" else moment.replace(tzinfo=None)

    def _counted(self, table: Table) -> FloatArray:
        counts = table.numbers(self.column, "the time", gaps=True)
        if not (known := np.abs(counts) < 1e20).all():
            raise Unusable(table.error(known.argmin(), "the time is missing"))
        self.unit = self.unit or self._settled_unit(table, counts)
        time_s = counts * S_PER_UNIT[self.unit]
        if 0 < np.ptp(time_s) < (np.count_nonzero(np.diff(time_s))) / MOST_RATE_HZ:
            raise Unusable(
                f"The times in {table.path} are too close together to be in {self.unit}; "
                "give --format-option time_unit=s, ms, us or ns."
            )
        # A spreadsheet's days hold about a millisecond.
        return (
            time_s.round(2 if np.ptp(time_s) > len(time_s) else 3) if self.unit == "d" else time_s
        )

    def _settled_unit(self, table: Table, counts: FloatArray) -> str:
        heading = words(table.heading(self.column))
        stated = next((unit for unit in SPELLINGS if re.search(SPELLINGS[unit], heading)), None)
        if not stated and all(RUN_TOGETHER.fullmatch(table.row(i)[self.column]) for i in (0, -1)):
            raise Unusable(table.error(0, "the time seems a date; write it like 2024-01-31 22:05"))
        steps, middle = np.diff(np.unique(counts)), float(np.median(counts))
        step = float(np.percentile(steps, 60)) if len(steps) else 0.01
        dated = _dated_unit(middle, step)
        if not (unit := stated or dated or self.usual):
            return self._paced_unit(table, middle, step)
        # Times that were rounded to whole numbers have a refusal of their own.
        is_rounded = step == 1 and len(counts) > 2 * len(steps) + 2
        if (
            unit != dated
            and not is_rounded
            and (doubt := self._doubt(unit, dated, middle, step, steps))
        ):
            likely, why = doubt
            raise Unusable(
                f"The times in {table.path} should be in {unit}, but seem to be in {likely}: "
                f"{why}. Give --format-option time_unit={likely}, or {unit} if that is right."
            )
        return unit

    def _doubt(
        self, unit: str, dated: str | None, middle: float, step: float, steps: FloatArray
    ) -> tuple[str, str] | None:
        """Return a likelier unit than the one that the file claims, and why."""
        scale = S_PER_UNIT[unit]
        if dated and middle * scale > OUR_AGE_S[1]:
            return dated, "they would be centuries from now"
        if len(steps) < LEAST_TELLING_STEPS:
            return None
        # Pauses must not make a device seem too slow, nor a radio's bursts too quick.
        if step * scale < self.pace.longest_s:
            step = float(steps.mean())
            if step * scale >= self.pace.shortest_s:
                return None
        likely = next((other for other in SMALL_UNITS if self.pace.fits(step, other)), None)
        return (likely, f"rows would be {step * scale:.3g} s apart") if likely else None

    def _paced_unit(self, table: Table, middle: float, step: float) -> str:
        """Return the one unit in which the times fit the pace."""
        units = [*SMALL_UNITS, "d"] if DAY_SERIALS[0] < middle < DAY_SERIALS[1] else SMALL_UNITS
        fit = [unit for unit in units if self.pace.fits(step, unit)]
        # Steps of exactly 1 may as well be a count of rows.
        if len(fit) != 1 or step == 1:
            raise Unusable(
                f"{table.path} does not say what its times count; give --format-option "
                "time_unit=d, h, min, s, ms, us or ns."
            )
        return fit[0]


def _dated_unit(middle: float, step: float) -> str | None:
    """Return the unit in which counts are dates of our age, if there is one."""
    for unit in SMALL_UNITS:
        scale = S_PER_UNIT[unit]
        if OUR_AGE_S[0] < middle * scale < OUR_AGE_S[1] and 1e-4 < step * scale <= DAY_S:
            return unit
    return None


def written_times(table: Table, column: int) -> Texts:
    """Return a column's times, each with its date if another column holds that."""
    texts, cells = table.column(column), table.row(0)
    dated = [index for index, cell in enumerate(cells) if DATE.search(cell[:40])]
    if column in dated or not dated or ":" not in cells[column]:
        return texts
    # A spreadsheet may have given each date a midnight.
    days = table.column(dated[0]).dictionary_encode()
    bare = pc.replace_substring_regex(days.dictionary, r"[ T]\d+:.*", "").take(days.indices)
    return pc.binary_join_element_wise(bare, texts, pa.scalar(" ", texts.type))


def _is_written_out(text: str) -> bool:
    return ":" in text or bool(DATE.search(text[:40]) or re.match(r"\d{8}T\d{4}", text))


def finest_clock(table: Table, places: list[int], pace: Pace, unit: str | None) -> Clock:
    """Return the first of the columns that tells the most rows apart.

    A spreadsheet rounds long timestamps away, but leaves an elapsed time beside them whole.
    """
    counts, refusals, cells = {}, [], table.row(0)
    likely = [p for p in places if ":" in cells[p] or as_number(cells[p]) is not None]
    for place in likely or places[:1]:
        try:
            counts[place] = len(np.unique(Clock(place, pace, unit).seconds(table)))
        except Unusable as refusal:
            refusals.append(refusal)
    if not counts:
        raise refusals[0]
    return Clock(max(counts, key=counts.__getitem__), pace, unit)


class Log:
    """A logger's table, whose damaged rows are skipped. Its `first` rows say what it holds."""

    def __init__(
        self, path: Path, is_header: IsHeader, min_numbers: int, blocks: int = 1, needs: str = ""
    ) -> None:
        self.skipped = Skipped(path)
        self.later = read_blocks(path, is_header, min_numbers, needs, self.skipped)
        self.first = whole(path, islice(self.later, blocks))

    def rows(
        self, numbers: Callable[[Table], FloatArray], way_out: str = ""
    ) -> Iterator[FloatArray]:
        """Yield each block's ``numbers`` oldest first: a time in seconds, a line, then anything."""
        yield from _in_order(map(numbers, chain([self.first], self.later)), self.skipped, way_out)
        self.skipped.report()


def _in_order(blocks: Iterator[FloatArray], skipped: Skipped, way_out: str) -> Iterator[FloatArray]:
    blocks = (block for block in blocks if len(block))
    if (held := next(blocks, None)) is None:
        return
    if (np.diff(held[:, 0]) <= 0).all() and held[0, 0] > held[-1, 0]:
        parts = [held]
        for block in blocks:
            parts.append(block)
            if len(parts) * block.size > MOST_CELLS:
                raise InputError(f"{skipped.path} is long and newest first; sort it oldest first.")
        held = np.concatenate(parts)[::-1]
    for following in chain(blocks, [held[:0]]):
        rows = _without_strays(held, following, skipped)
        time_s, steps_s = rows[:, 0], np.diff(rows[:, 0])
        if 2 * np.count_nonzero(steps_s) + 2 < len(rows):
            raise InputError(
                f"Most rows of {skipped.path} share their time with another, as when a "
                f"spreadsheet rounds them; export them again{way_out}."
            )
        back_s = np.maximum.accumulate(time_s) - time_s
        if (wrong := (back_s > MOST_DISORDER_S) | np.append(False, steps_s > LONGEST_GAP_S)).any():
            row = wrong.argmax()
            raise jump_refusal(skipped.path, rows[row, 1], -back_s[row], way_out)
        if back_s.any():
            rows = rows[np.argsort(time_s, kind="stable")]
        # The next block may begin a little earlier.
        ready = np.searchsorted(rows[:, 0], rows[-1, 0] - MOST_DISORDER_S)
        ready = ready if len(following) else len(rows)
        if ready:
            yield rows[:ready]
        held = np.concatenate([rows[ready:], following])


def jump_refusal(path: Path, line: float, step_s: float, way_out: str = "") -> InputError:
    how = f"runs backward by {-step_s:g} s" if step_s < 0 else "leaps over a year"
    return InputError(
        f"{path}, line {line:.0f}: time {how}. If the clock was changed, give the times their "
        f"zone, such as +01:00, or split the file there{way_out}."
    )


def _without_strays(rows: FloatArray, following: FloatArray, skipped: Skipped) -> FloatArray:
    """Leave out a lone row from another day, as from a clock that had lost its signal."""
    time_s = np.append(rows[:, 0], following[:1, 0] if len(following) else np.nan)
    before_s, own_s, after_s = np.append(np.nan, time_s[:-2]), time_s[:-1], time_s[1:]
    stray = (before_s <= after_s) & ((own_s < before_s - DAY_S) | (own_s > after_s + DAY_S))
    skipped.add("with a time from another day", rows[stray, 1])
    return rows[~stray] if stray.any() else rows
