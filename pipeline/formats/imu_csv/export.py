"""One app's or logger's file as numbers in time order, still in its own units."""

import re
from collections import deque
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Literal, NamedTuple

import msgspec
import numpy as np

from pipeline.errors import InputError
from pipeline.formats import clocks
from pipeline.formats.imu_csv import columns, units
from pipeline.formats.imu_files import onto_clock
from pipeline.formats.tables import Table, as_array, place
from pipeline.recording import FloatArray, IntArray

PACE = clocks.Pace(0.0005, 0.5)
RATE_IN_TITLE = re.compile(r"\bat ([1-9]\d{0,3}) Hz")
LABEL_HEADING = r"(activity|label|class)( (label|name|id))?"
# These blocks are judged together: about half an hour at 50 Hz.
FIRST_BLOCKS = 6
MOST_GYROSCOPE_LAG_S = 5


class Settings(msgspec.Struct):
    time: str = ""
    time_unit: clocks.Unit | None = None
    rate_hz: Annotated[float, msgspec.Meta(ge=0.001, le=100_000)] | None = None
    acceleration: str = ""
    acceleration_unit: Literal["g", "mg", "m/s2"] | None = None
    counts_per_g: Annotated[float, msgspec.Meta(ge=0.001, le=1e9)] | None = None
    gyroscope: str = ""
    gyroscope_unit: Literal["rad/s", "deg/s"] | None = None
    label: str = ""
    label_names: str = ""


class Piece(NamedTuple):
    time_s: FloatArray
    acceleration: FloatArray
    turning: FloatArray | None
    codes: IntArray
    """Places in `Export.labels`."""


class Export:
    def __init__(
        self, path: Path, options: Settings, gyroscope_file: Path | None, *, labels: bool = False
    ) -> None:
        self.path, self.options = path, options
        self.log = clocks.Log(path, columns.is_header, 3, FIRST_BLOCKS)
        table = self.log.first
        self.first_row, self.is_long = table.row(0), False
        self.places = self._acceleration_columns(table)
        self.rate_hz, self.clock = self._clock(table)
        self.g_per_unit = self._stated_g_per_unit(table)
        self.label_column = self._label_column(table) if labels else None
        self.labels = {label_of(path.absolute().parent.name): 0}
        self.gyroscope = self._gyroscope_columns(table)
        self.rad_s_per_unit: float | None = None
        self.beside: Iterator[FloatArray] | None = None
        if self.gyroscope:
            self._note_gyroscope_unit(table, self.gyroscope)
        elif gyroscope_file and self.clock and options.gyroscope != "none":
            self.beside = self._read_beside(gyroscope_file, self.clock)

    def pieces(self) -> Iterator[Piece]:
        """Yield at least one piece."""
        known, turned = np.empty((0, 4)), set[bool]()
        for rows in self.log.rows(self._numbers, ", or give --format-option rate_hz=N"):
            known = known[max(0, np.searchsorted(known[:, 0], rows[0, 0]) - 1) :]
            if self.gyroscope:
                known = np.concatenate([known, _whole(rows[:, [0, 6, 7, 8]])])
            while self.beside and not (len(known) and known[-1, 0] >= rows[-1, 0]):
                if (more := next(self.beside, None)) is None:
                    break
                known = np.concatenate([known, more[:, [0, 2, 3, 4]]])
            if not len(rows := _whole(rows[:, :6])):
                continue
            time_s, turning = rows[:, 0], known[-len(rows) :, 1:] if len(known) else None
            turned.add(turning is not None)
            is_apart = len(known) and not np.array_equal(known[-len(rows) :, 0], time_s)
            if len(turned) > 1 or (is_apart and _lag_s(time_s, known[:, 0]) > MOST_GYROSCOPE_LAG_S):
                raise InputError(
                    f"The gyroscope of {self.path} covers only part of the recording; "
                    "leave it out with --format-option gyroscope=none."
                )
            timed = onto_clock(time_s, known[:, 0], known[:, 1:]) if is_apart else turning
            yield Piece(time_s, rows[:, 3:], timed, rows[:, 2].astype(np.int64))
        if not turned:
            raise InputError(f"{self.path} has no row with all three accelerations.")
        # The gyroscope's file counts its skipped rows when it ends.
        deque(self.beside or (), maxlen=0)

    def _numbers(self, table: Table) -> FloatArray:
        """Return rows of time, line, label, acceleration and perhaps turning."""
        self.is_long = table is not self.log.first
        columns.check_one_source(table, self.first_row)
        time_s = self.clock.seconds(table) if self.clock else table.ordinals / self.rate_hz
        values = table.block([*self.places, *(self.gyroscope or ())], gaps=True)
        rows: FloatArray = np.column_stack([time_s, table.lines, self._codes(table), values])
        # A device that sleeps or has lost its link writes these. No sensor reads them.
        filler = ~values[:, :3].any(axis=1)
        self.log.skipped.add("of zeros", table.lines[filler])
        kept = ~filler & np.isfinite(values).any(axis=1)
        return rows if kept.all() else rows[kept]

    def _codes(self, table: Table) -> IntArray:
        if self.label_column is None:
            return np.zeros(len(table), np.int64)
        coded = table.column(self.label_column).dictionary_encode()
        names = (label_of(text[:100]) for text in coded.dictionary.to_pylist())
        codes = np.array([self.labels.setdefault(name, len(self.labels)) for name in names])
        return np.asarray(codes[as_array(coded.indices)])

    def _acceleration_columns(self, table: Table) -> list[int]:
        if self.options.acceleration:
            return columns.named(table, "acceleration", self.options.acceleration, 3)
        if places := columns.acceleration_columns(table):
            return places
        if columns.gyroscope_columns(table):
            raise InputError(f"{self.path} holds a gyroscope alone; name the accelerometer's file.")
        counted = any(re.fullmatch(r"axis ?1", heading.lower()) for heading in table.header)
        start = (text for column in range(table.width) for text in table[:200].texts(column))
        if counted or "".join(start).isdecimal():
            raise units.counts_refusal(self.path)
        if not table.header and table.width == (3 if self.options.rate_hz else 4):
            return [0, 1, 2] if table.width == 3 or _ends_with_the_time(table) else [1, 2, 3]
        raise InputError(
            f"{self.path} has no header that names x, y and z acceleration; number the columns, "
            "as in --format-option acceleration=2,3,4 with time=1 or rate_hz=50."
        )

    def _clock(self, table: Table) -> tuple[float, clocks.Clock | None]:
        """Return a steady rate, or else a column of times."""
        if self.options.rate_hz:
            return self.options.rate_hz, None
        places = clocks.time_columns(table)
        if self.options.time:
            places = columns.named(table, "time", self.options.time, 1)
        elif not table.header and (self.places == [1, 2, 3] or table.width == 4):
            places = sorted({0, 1, 2, 3} - {*self.places})
        if not places and (rate := RATE_IN_TITLE.search(table.title)):
            return int(rate[1]), None
        if not places:
            raise InputError(
                f"{self.path} has no column of times; "
                "give --format-option time=COLUMN or rate_hz=N."
            )
        try:
            return 0, clocks.finest_clock(table, places, PACE, self.options.time_unit)
        except clocks.Unusable as error:
            raise InputError(f"{error} Or give rate_hz=N, if the rate is steady.") from None

    def _stated_g_per_unit(self, table: Table) -> float | None:
        if self.options.counts_per_g:
            return 1 / self.options.counts_per_g
        if self.options.acceleration_unit:
            return units.G_PER_UNIT[self.options.acceleration_unit]
        if columns.is_without_gravity(table, self.places[0]):
            raise units.no_gravity_refusal(self.path)
        return units.stated(table, self.places, units.G_PER_UNIT)

    def _label_column(self, table: Table) -> int | None:
        if self.options.label:
            return columns.named(table, "label", self.options.label, 1)[0]
        return place(table.header, LABEL_HEADING)

    def _gyroscope_columns(self, table: Table) -> list[int] | None:
        if not (given := self.options.gyroscope):
            return columns.gyroscope_columns(table)
        return None if given == "none" else columns.named(table, "gyroscope", given, 3)

    def _note_gyroscope_unit(self, table: Table, places: list[int]) -> None:
        scale = units.RAD_S_PER_UNIT.get(self.options.gyroscope_unit or "")
        self.rad_s_per_unit = scale or units.stated(table, places, units.RAD_S_PER_UNIT)
        counted = re.search(r"(?i)lsb|counts?\b", table.heading(places[0]))
        if not self.rad_s_per_unit and (self.options.counts_per_g or counted):
            raise InputError(
                f"The gyroscope in {table.path} may be in counts too; give --format-option "
                "gyroscope_unit=rad/s or deg/s, or leave it out with gyroscope=none."
            )

    def _read_beside(self, path: Path, own: clocks.Clock) -> Iterator[FloatArray]:
        """Yield rows of time, line and turning from the gyroscope's own file."""
        log, heading = clocks.Log(path, columns.is_header, 3), self.log.first.heading(own.column)
        first = log.first
        if not (places := columns.gyroscope_columns(first, alone=True)):
            return
        self._note_gyroscope_unit(first, places)
        alike = (column for column in range(first.width) if first.heading(column) == heading)
        clock = clocks.Clock(
            next(alike, min(own.column, first.width - 1)), PACE, self.options.time_unit
        )

        def numbers(table: Table) -> FloatArray:
            turning = table.block(places, gaps=True)
            return _whole(np.column_stack([clock.seconds(table), table.lines, turning]))

        yield from log.rows(numbers)


def _whole(rows: FloatArray) -> FloatArray:
    return rows if (known := np.isfinite(rows)).all() else rows[known.all(axis=1)]


def _lag_s(time_s: FloatArray, known_s: FloatArray) -> float:
    """Return how far a time lies from the nearest of those that are known, at most."""
    nearest = np.interp(time_s, known_s, np.arange(len(known_s))).round().astype(int)
    return float(np.abs(time_s - known_s[nearest]).max())


def label_of(text: str) -> str:
    return "_".join(text.rstrip(";").lower().split())


def _ends_with_the_time(table: Table) -> bool:
    """Without a header, the time is the outer column that moves more steadily one way."""
    if any(":" in table.row(0)[column] for column in (0, 3)):
        return ":" in table.row(0)[3]
    first, last = (np.diff(table.numbers(column, gaps=True)) for column in (0, 3))
    return bool(abs(np.nansum(np.sign(last))) > abs(np.nansum(np.sign(first))))
