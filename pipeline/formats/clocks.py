"""Times as loggers write them: counts of some unit, or dates with the time of day."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime

import numpy as np

from pipeline.errors import InputError
from pipeline.formats.tables import Table, as_number, words
from pipeline.recording import FloatArray

S_PER_UNIT = {"s": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9}
SPELLINGS = {
    "ns": r"\b(ns|nano\w*)\b",
    "us": r"\b([uµμ]s|micro\w*)\b",
    "ms": r"\b(ms|msec|milli\w*)\b",
    "s": r"\b(s|secs?|seconds?)\b",
}
HEADING = re.compile(
    r"time|epoch|elapsed|stamp|date|zeit|^(t|ts|ms|secs?|seconds?|(milli|micro|nano)s\w*"
    r"|unix|utc|temp[os]|tiempo|tijd)\b"
)
TIME_OF_DAY = re.compile(r"(\d{1,2}):(\d\d):(\d\d)(?:[.,:](\d+))?\s*([ap]m)?", re.IGNORECASE)
MOST_RATE_HZ = 20_000
DAY_S = 86_400


class _Unusable(InputError):
    """Another column of times may yet serve."""


def time_columns(table: Table) -> list[int]:
    return [i for i, heading in enumerate(table.header) if HEADING.search(words(heading))]


def finest_clock(table: Table, places: list[int], unit: str | None) -> tuple[int, FloatArray]:
    """Return the first of the columns that tells the most rows apart, and its seconds.

    A spreadsheet rounds long timestamps away, but leaves an elapsed time beside them whole.
    """
    clocks, refusals = {}, []
    for place in [p for p in places if _is_time(table.texts(p)[0])] or places[:1]:
        try:
            clocks[place] = seconds(table, place, unit)
        except _Unusable as refusal:
            refusals.append(refusal)
    if not clocks:
        raise refusals[0]
    return max(clocks.items(), key=lambda clock: len(np.unique(clock[1])))


def _is_time(text: str) -> bool:
    return as_number(text) is not None or TIME_OF_DAY.search(text[:60]) is not None


def stated_unit(heading: str) -> str | None:
    return next((unit for unit in SPELLINGS if re.search(SPELLINGS[unit], words(heading))), None)


def seconds(table: Table, place: int, unit: str | None) -> FloatArray:
    if ":" in table.texts(place)[0]:
        return dates(table, place)
    counts = table.numbers(place, "the time", gaps=True)
    if not (known := np.abs(counts) < 1e20).all():
        raise _Unusable(table.error(int(known.argmin()), "the time is missing"))
    unit = unit or stated_unit(table.heading(place))
    time_s = counts * (S_PER_UNIT[unit] if unit else _unstated_unit(table, counts))
    if 0 < np.ptp(time_s) < (len(time_s) - 1) / MOST_RATE_HZ:
        raise _Unusable(
            f"The times in {table.path} are too close together to be in {unit}; "
            "give --format-option time_unit=s, ms, us or ns."
        )
    return time_s


def _unstated_unit(table: Table, counts: FloatArray) -> float:
    """Units are a thousand apart, so only one gives between 2 and 2,000 samples a second."""
    steps = np.diff(np.unique(counts))
    step = float(np.median(steps)) if len(steps) else 0.01
    for scale in S_PER_UNIT.values():
        since_1970 = 9e8 < counts[0] * scale < 4e9
        if since_1970 and 1e-4 < step * scale < 3600:
            return scale
    # Steps of exactly 1 may as well be seconds, milliseconds or a count of rows.
    for scale in S_PER_UNIT.values():
        if step != 1 and 0.0005 <= step * scale < 0.5:
            return scale
    raise _Unusable(
        f"{table.path} does not say what its times count; give --format-option "
        "time_unit=s, ms, us or ns, or for imu-csv rate_hz=N."
    )


def dates(table: Table, place: int) -> FloatArray:
    """Return the seconds of times of day, with or without dates, from some midnight."""
    texts = table.texts(place)
    with suppress(ValueError):
        moments = map(datetime.fromisoformat, texts)
        return np.array([m.replace(tzinfo=m.tzinfo or UTC).timestamp() for m in moments])
    of_day_s, days = np.zeros(len(texts)), []
    for row, text in enumerate(texts):
        if not (found := TIME_OF_DAY.search(text[:60])):
            raise table.error(
                row, f"the time is {text[:40]!r}, which has no hour, minute and second"
            )
        hour, minute, second, fraction, half = found.groups()
        hours = int(hour) % 12 + 12 * (half.lower() == "pm") if half else int(hour)
        of_day_s[row] = 3600 * hours + 60 * int(minute) + float(f"{second}.{fraction or 0}")
        days.append(text[: found.start()])
    if len(set(days)) == 1:
        return np.unwrap(of_day_s, period=DAY_S) if not days[0] else of_day_s
    numbers = _day_numbers(table, set(days))
    of_day_s += DAY_S * np.array([numbers[day] - numbers[days[0]] for day in days])
    return of_day_s


def _date(parts: list[str], order: tuple[int, int, int]) -> date:
    year_first = len(parts[0]) == 4
    return date(*(int(parts[i]) for i in ((0, 1, 2) if year_first else order)))


def _day_numbers(table: Table, days: set[str]) -> dict[str, int]:
    """Of the ways to read dates such as 01/02/2024, take the one that keeps them together."""
    readable = []
    for order in ((2, 1, 0), (2, 0, 1), (0, 1, 2)):
        with suppress(ValueError, IndexError, OverflowError):
            parts = {day: re.findall(r"\d+", day) for day in days}
            readable.append({day: _date(p, order).toordinal() for day, p in parts.items()})
    if not readable:
        raise InputError(f"{table.path} has the date {min(days)!r}; write it like 2024-01-31.")
    return min(readable, key=lambda numbers: max(numbers.values()) - min(numbers.values()))
