"""``imu-csv``: put a table's columns, clock, units and labels together as a recording."""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Annotated, Literal

import msgspec
import numpy as np

from pipeline.errors import InputError
from pipeline.formats import Reader, clocks
from pipeline.formats.cells import sample_rows
from pipeline.formats.imu_csv import columns, units
from pipeline.formats.imu_files import imu_samples, onto_clock
from pipeline.formats.tables import MISSING, Table, place
from pipeline.options import Options, parse_options
from pipeline.recording import FloatArray, IntArray, Recording, StrArray
from pipeline.signals import IMU

MIN_RATE_HZ = 15
SUFFIXES = frozenset({".csv", ".tsv", ".txt", ".dat", ".log"})
# What apps save beside the acceleration.
OTHER_FILES = re.compile(
    r"gyro|magnet|uncalibrated|^(meta(data)?|annotation|gravity|orientation|location|barometer"
    r"|compass|pedometer|battery|device|time|readme|licen[cs]e|linear ?acc\w*)$",
    re.IGNORECASE,
)
ACCELEROMETER_FILE = re.compile(r"(total)?acc(el(erometer|eration)?)?", re.IGNORECASE)
GYROSCOPE_FILE = re.compile(r"gyro(scope)?")
RATE_IN_TITLE = re.compile(r"\bat ([1-9]\d{0,3}) Hz")
RATE_IN_NAME = re.compile(r"[\d.]+hz")
LABEL_HEADING = r"(activity|label|class)( (label|name|id))?"
# Radios deliver a little out of order. More than this is a clock that was reset.
MAX_DISORDER_S = 1


class _Options(msgspec.Struct):
    time: str = ""
    time_unit: Literal["s", "ms", "us", "ns"] | None = None
    rate_hz: Annotated[float, msgspec.Meta(ge=0.001, le=100_000)] | None = None
    acceleration: str = ""
    acceleration_unit: Literal["g", "mg", "m/s2"] | None = None
    counts_per_g: Annotated[float, msgspec.Meta(ge=0.001, le=1e9)] | None = None
    gyroscope: str = ""
    gyroscope_unit: Literal["rad/s", "deg/s"] | None = None
    label: str = ""
    label_names: str = ""


class ImuCsv(Reader):
    looks_for = "table of acceleration (a .csv, .tsv, .txt, .dat or .log file)"

    def __init__(self, options: Options) -> None:
        self.options = parse_options(options, _Options)
        pairs = [pair.split(":") for pair in self.options.label_names.split(",") if pair]
        if any(len(pair) != 2 for pair in pairs):
            raise InputError("Write the option label_names like 1:standing,2:sitting.")
        self.label_names = {_label(code): _label(name) for code, name in pairs}
        self._gyroscope_files = cache(_gyroscope_files)

    def owns(self, path: Path) -> bool:
        if path.suffix.lower() not in SUFFIXES:
            return False
        # Beside its total acceleration, Sensor Logger saves the same with gravity removed.
        if path.stem == "Accelerometer" and path.with_stem("TotalAcceleration").exists():
            return False
        both = "gyro" in path.stem.lower() and ACCELEROMETER_FILE.search(path.stem)
        return bool(both) or not OTHER_FILES.search(path.stem)

    def rows(self, path: Path) -> Iterator[Sequence[object]]:
        return sample_rows(self._read(path, labels=False))

    def read(self, path: Path, *, labels: bool) -> Recording:
        recording = self._read(path, labels=labels)
        # Ten steps at a time, because a radio may deliver its samples in bursts.
        time_s = recording.time_s
        lag = min(10, len(time_s) - 1)
        step_s = np.median(time_s[lag:] - time_s[:-lag]) / lag if lag else 0
        if step_s > 1.05 / MIN_RATE_HZ:
            raise InputError(
                f"{path} is sampled at {1 / step_s:.3g} Hz, but recognition needs "
                f"{MIN_RATE_HZ} Hz or more."
            )
        return recording

    def _read(self, path: Path, *, labels: bool) -> Recording:
        table = columns.read_columns(path)
        places = self._acceleration_columns(table)
        clock, time_s = self._clock(table, places)
        values = columns.readings(table, places, "the acceleration")
        rows = _in_order(table, time_s, np.flatnonzero(np.isfinite(values).all(axis=1)))
        scale = units.G_PER_UNIT.get(self.options.acceleration_unit or "")
        if self.options.counts_per_g:
            scale = 1 / self.options.counts_per_g
        scale = scale or units.stated(table.heading(places[0]), units.G_PER_UNIT)
        acceleration_g = units.in_g(path, time_s[rows], values[rows], scale)
        turning = self._turning(table, clock, time_s, rows, acceleration_g)
        return Recording(
            IMU,
            imu_samples(path, time_s[rows], acceleration_g, turning),
            str(path),
            labels=self._labels(table)[rows] if labels else None,
            group=path.stem.partition("_")[0],
        )

    def _acceleration_columns(self, table: Table) -> list[int]:
        if self.options.acceleration:
            return columns.named(table, "acceleration", self.options.acceleration, 3)
        if places := columns.acceleration_columns(table):
            return places
        if columns.gyroscope_columns(table):
            raise InputError(
                f"{table.path} holds a gyroscope alone; name the accelerometer's file."
            )
        counted = any(re.fullmatch(r"axis ?1", heading.lower()) for heading in table.header)
        if counted or "".join(table.cells[:200].flat).isdecimal():
            raise units.counts_refusal(table.path)
        width = table.width
        if not table.header and width == (3 if self.options.rate_hz else 4):
            return [width - 3, width - 2, width - 1]
        raise InputError(
            f"{table.path} has no header that names x, y and z acceleration; number the columns, "
            "as in --format-option acceleration=2,3,4 with time=1 or rate_hz=50."
        )

    def _clock(self, table: Table, acceleration: list[int]) -> tuple[int | None, FloatArray]:
        """Return the column of times, if there is one, and each row's time in seconds."""
        if self.options.rate_hz:
            return None, np.arange(len(table)) / self.options.rate_hz
        places = clocks.time_columns(table)
        if self.options.time:
            places = columns.named(table, "time", self.options.time, 1)
        elif not table.header and acceleration == [1, 2, 3]:
            places = [0]
        title = " ".join(cell for row in table.above for cell in row)
        if not places and (rate := RATE_IN_TITLE.search(title)):
            return None, np.arange(len(table)) / int(rate[1])
        if not places:
            raise InputError(
                f"{table.path} has no column of times; "
                "give --format-option time=COLUMN or rate_hz=N."
            )
        clock, time_s = clocks.finest_clock(table, places, self.options.time_unit)
        if 2 * len(np.unique(time_s)) < len(time_s):
            raise InputError(
                f"Most rows of {table.path} share their time with another, as when a spreadsheet "
                "rounds them; give --format-option rate_hz=N."
            )
        return clock, time_s

    def _turning(
        self,
        table: Table,
        clock: int | None,
        time_s: FloatArray,
        rows: IntArray,
        acceleration_g: FloatArray,
    ) -> FloatArray | None:
        """Return the gyroscope at ``rows``, from this table or from its own file beside it."""
        if self.options.gyroscope == "none":
            return None
        source, source_time_s = table, time_s
        if self.options.gyroscope:
            places: list[int] | None = columns.named(table, "gyroscope", self.options.gyroscope, 3)
        else:
            places = columns.gyroscope_columns(table)
        beside = self._gyroscope_files(table.path.parent).get(
            _trial(table.path, ACCELEROMETER_FILE)
        )
        if not places and clock is not None and beside:
            source = columns.read_columns(beside)
            places = columns.gyroscope_columns(source, alone=True)
            source_time_s = clocks.seconds(
                source, _same_column(source, table, clock), self.options.time_unit
            )
        if not places:
            return None
        values = columns.readings(source, places, "the gyroscope")
        known = np.flatnonzero(np.isfinite(values).all(axis=1))
        if not len(known):
            return None
        known = _in_order(source, source_time_s, known)
        early_s, late_s = source_time_s[known[[0, -1]]] - time_s[rows[[0, -1]]]
        if max(early_s, -late_s) > 5:
            raise InputError(
                f"The gyroscope in {source.path} covers only part of the recording; "
                "leave it out with --format-option gyroscope=none."
            )
        scale = units.RAD_S_PER_UNIT.get(self.options.gyroscope_unit or "")
        scale = scale or units.stated(source.heading(places[0]), units.RAD_S_PER_UNIT)
        if not scale and self.options.counts_per_g:
            raise InputError(
                f"The gyroscope in {source.path} may be in counts too; give --format-option "
                "gyroscope_unit=rad/s or deg/s, or leave it out with gyroscope=none."
            )
        values = onto_clock(time_s[rows], source_time_s[known], values[known])
        return units.in_rad_s(time_s[rows], values, scale, acceleration_g)

    def _labels(self, table: Table) -> StrArray:
        column = place(table.header, LABEL_HEADING)
        if self.options.label:
            [column] = columns.named(table, "label", self.options.label, 1)
        if column is None:
            given, which = np.array([table.path.absolute().parent.name]), np.zeros(len(table), int)
        else:
            given, which = np.unique(table.texts(column), return_inverse=True)
        names = [_label(text[:100]) for text in given.tolist()]
        if self.label_names:
            names = [self.label_names.get(name, "") for name in names]
        labels: StrArray = np.array(["" if name in MISSING else name for name in names])[which]
        return labels


def _label(text: str) -> str:
    return "_".join(text.rstrip(";").lower().split())


def _same_column(table: Table, other: Table, column: int) -> int:
    """Return the column with the heading that ``column`` has in ``other``, or else its place."""
    heading = other.heading(column)
    return table.header.index(heading) if heading in table.header else column


def _in_order(table: Table, time_s: FloatArray, rows: IntArray) -> IntArray:
    """Return ``rows`` oldest first."""
    if not len(rows):
        raise InputError(f"{table.path} has no row with all three accelerations.")
    if np.all(np.diff(time_s[rows]) <= 0):
        rows = rows[::-1]
    backward = np.maximum.accumulate(time_s[rows]) - time_s[rows] > MAX_DISORDER_S
    if backward.any():
        raise table.error(
            rows[backward.argmax()],
            "time runs backward; sort the rows, or give --format-option rate_hz=N",
        )
    return rows[np.argsort(time_s[rows], kind="stable")]


def _gyroscope_files(folder: Path) -> dict[str, Path]:
    return {_trial(path, GYROSCOPE_FILE): path for path in folder.glob("*[Gg][Yy][Rr][Oo]*")}


def _trial(path: Path, sensor: re.Pattern[str]) -> str:
    """Return a file's name without its sensor and its rate."""
    return sensor.sub("/", RATE_IN_NAME.sub("", path.name.lower()), count=1)
