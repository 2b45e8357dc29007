"""OPPORTUNITY (Roggen and others): 250 columns at 30 Hz, of which one worn sensor is read."""

import re
from pathlib import Path
from typing import Literal

import msgspec
import numpy as np

from pipeline.activities import LYING, SITTING, STANDING, WALKING
from pipeline.errors import InputError
from pipeline.formats import Reader
from pipeline.formats.imu_files import imu_samples, onto_clock
from pipeline.formats.layouts import read_table
from pipeline.recording import FloatArray, Recording, StrArray
from pipeline.signals import IMU

NAME = re.compile(r"(S\d+)-(ADL\d+|Drill)", re.IGNORECASE)
# Columns count from 0 here, and from 1 in the set's column_names.txt.
ACCELERATION = {"back": slice(37, 40), "hip": slice(4, 7)}
BACK_GYROSCOPE = slice(40, 43)
LOCOMOTION, WIDTH = 243, 250
LABELS = {0.0: "", 1.0: STANDING, 2.0: WALKING, 4.0: SITTING, 5.0: LYING}
# The 12 accelerometers, the five inertial units on the trunk and arms without their quaternions,
# and the shoes: the 113 channels of the set's challenge.
WORN = [
    *range(1, 37),
    *(start + n for start in range(37, 102, 13) for n in range(9)),
    *range(102, 134),
]


class Settings(msgspec.Struct):
    sensor: Literal["back", "hip"] = "back"


class Opportunity(Reader):
    file_name = NAME.pattern
    looks_for = "OPPORTUNITY run (a file named like S1-ADL1.dat)"
    settings: Settings

    def read(self, path: Path, *, labels: bool) -> Recording:
        sensor = self.settings.sensor
        rows = _rows(path, LOCOMOTION + 1 if labels else BACK_GYROSCOPE.stop)
        # A wireless sensor that dropped out left NaN, which becomes a gap.
        rows = rows[np.isfinite(rows[:, ACCELERATION[sensor]]).all(axis=1)]
        if not len(rows):
            raise InputError(f"{path} has no reading from the {sensor} sensor.")
        time_s, turning = rows[:, 0] / 1000, None
        if sensor == "back" and np.isfinite(rows[:, BACK_GYROSCOPE]).all(axis=1).any():
            turning = onto_clock(time_s, time_s, rows[:, BACK_GYROSCOPE] / 1000)
        samples = imu_samples(path, time_s, rows[:, ACCELERATION[sensor]] / 1000, turning)
        given = _locomotion(path, rows) if labels else None
        name = NAME.match(path.name)
        group = name[1].upper() if name else ""
        return Recording(IMU, samples, str(path), labels=given, group=group)


def opportunity_channels(path: str | Path, count: int = 108) -> tuple[FloatArray, StrArray]:
    """Return a run's labelled rows of the first ``count`` worn channels, gaps and all, and labels.

    The scaled Dirichlet paper uses 108 channels, and does not say which.
    """
    rows = _rows(Path(path), LOCOMOTION + 1)
    labels = _locomotion(Path(path), rows)
    return rows[labels != ""][:, WORN[:count]], labels[labels != ""]


def _rows(path: Path, count: int) -> FloatArray:
    table = read_table(path, min_numbers=count)
    # With one column more or less, each sensor would pass for its neighbour.
    if (width := np.flatnonzero(table.row(0))[-1] + 1) != WIDTH:
        raise InputError(f"{path} has {width} columns, but a run as published has {WIDTH}.")
    return np.column_stack([table.numbers(0, "the time"), table.block(range(1, count), gaps=True)])


def _locomotion(path: Path, rows: FloatArray) -> StrArray:
    codes = rows[:, LOCOMOTION].tolist()
    if wrong := set(codes) - set(LABELS):
        raise InputError(f"{path} has locomotion {wrong.pop():g}, not 0, 1, 2, 4 or 5.")
    return np.array([LABELS[code] for code in codes])
