"""``imu-csv``: a table's columns, clock, units and labels, put together as a recording."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import chain
from pathlib import Path

import numpy as np

from pipeline.errors import InputError
from pipeline.formats import Reader, joined, read_ahead
from pipeline.formats.cells import sample_rows
from pipeline.formats.imu_csv import units
from pipeline.formats.imu_csv.export import Export, Settings, label_of
from pipeline.formats.imu_files import imu_samples
from pipeline.formats.tables import MISSING
from pipeline.options import Options
from pipeline.recording import Recording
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
RATE_IN_NAME = re.compile(r"[\d.]+hz")


class ImuCsv(Reader):
    looks_for = "table of acceleration (a .csv, .tsv, .txt, .dat or .log file)"
    settings: Settings

    def __init__(self, options: Options) -> None:
        super().__init__(options)
        pairs = [pair.split(":") for pair in self.settings.label_names.split(",") if pair]
        if any(len(pair) != 2 for pair in pairs):
            raise InputError("Write the option label_names like 1:standing,2:sitting.")
        self.label_names = {label_of(code): label_of(name) for code, name in pairs}
        self._gyroscope_files = cache(_gyroscope_files)

    def owns(self, path: Path) -> bool:
        path = path.with_suffix("") if path.suffix.lower() == ".gz" else path
        if path.suffix.lower() not in SUFFIXES:
            return False
        # Beside its total acceleration, Sensor Logger saves the same with gravity removed.
        if path.stem == "Accelerometer" and path.with_stem("TotalAcceleration").exists():
            return False
        both = "gyro" in path.stem.lower() and ACCELEROMETER_FILE.search(path.stem)
        return bool(both) or not OTHER_FILES.search(path.stem)

    def rows(self, path: Path) -> Iterator[Sequence[object]]:
        return sample_rows(read_ahead(self._pieces(path, labels=False)))

    def read(self, path: Path, *, labels: bool) -> Recording:
        return joined(self.pieces(path, labels=labels))

    def pieces(self, path: Path, *, labels: bool = False) -> Iterator[Recording]:
        pieces = self._pieces(path, labels=labels)
        first = next(pieces)
        # Ten steps at a time, because a radio may deliver its samples in bursts.
        time_s = first.time_s
        lag = min(10, len(time_s) - 1)
        step_s = np.median(time_s[lag:] - time_s[:-lag]) / lag if lag else 0
        if step_s > 1.05 / MIN_RATE_HZ:
            raise InputError(
                f"{path} is sampled at {1 / step_s:.3g} Hz, but recognition needs "
                f"{MIN_RATE_HZ} Hz or more."
            )
        yield first
        yield from read_ahead(pieces)

    def _pieces(self, path: Path, *, labels: bool) -> Iterator[Recording]:
        """The start of a file settles its units, so a week needs no more memory than an hour."""
        beside = self._gyroscope_files(path.parent).get(_trial(path, ACCELEROMETER_FILE))
        export = Export(path, self.settings, beside, labels=labels)
        pieces = export.pieces()
        first = next(pieces)
        to_g = units.g_per_unit(path, first.time_s, first.acceleration, export.g_per_unit)
        to_rad_s = export.rad_s_per_unit or 1.0
        if first.turning is not None and not export.rad_s_per_unit:
            to_rad_s = units.rad_s_per_unit(
                (own.time_s, own.turning, own.acceleration * to_g)
                for own in (
                    Export(path, self.settings, beside).pieces() if export.is_long else [first]
                )
                if own.turning is not None
            )
        done, began_at = 0, export.clock.moment(first.time_s[0]) if export.clock else None
        for time_s, acceleration, turning, codes in chain([first], pieces):
            turning = None if turning is None else turning * to_rad_s
            samples = imu_samples(path, time_s, acceleration * to_g, turning, first.time_s[0], done)
            done += len(samples)
            group = path.stem.partition("_")[0]
            piece = Recording(IMU, samples, str(path), group=group, began_at=began_at)
            if labels:
                names = [
                    self.label_names.get(n, "") if self.label_names else n for n in export.labels
                ]
                given = np.array(["" if name in MISSING else name for name in names])
                piece = replace(piece, labels=given[codes])
            yield piece


def _gyroscope_files(folder: Path) -> dict[str, Path]:
    return {_trial(path, GYROSCOPE_FILE): path for path in folder.glob("*[Gg][Yy][Rr][Oo]*")}


def _trial(path: Path, sensor: re.Pattern[str]) -> str:
    """Return a file's name without its sensor and its rate."""
    return sensor.sub("/", RATE_IN_NAME.sub("", path.name.lower()), count=1)
