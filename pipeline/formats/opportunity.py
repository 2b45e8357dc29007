"""OPPORTUNITY (Roggen and others): 250 columns at 30 Hz, of which one worn sensor is read."""

import re
from pathlib import Path
from typing import Literal

import msgspec
import numpy as np

from pipeline.activities import LYING, SITTING, STANDING, WALKING
from pipeline.errors import InputError
from pipeline.formats.imu_files import ImuReader, imu_samples, onto_clock, read_numbers
from pipeline.options import Options, parse_options
from pipeline.recording import FloatArray, Recording, StrArray
from pipeline.signals import IMU

NAME = re.compile(r"(S\d+)-(ADL\d+|Drill)", re.IGNORECASE)
# Columns count from 0 here, and from 1 in the set's column_names.txt.
ACCELERATION = {"back": slice(37, 40), "hip": slice(4, 7)}
BACK_GYROSCOPE = slice(40, 43)
LOCOMOTION = 243
LABELS = {0.0: "", 1.0: STANDING, 2.0: WALKING, 4.0: SITTING, 5.0: LYING}
# The 12 accelerometers, the five inertial units on the trunk and arms without their quaternions,
# and the shoes: the 113 channels of the set's challenge.
WORN = [
    *range(1, 37),
    *(start + n for start in range(37, 102, 13) for n in range(9)),
    *range(102, 134),
]


class _Options(msgspec.Struct):
    sensor: Literal["back", "hip"] = "back"


class Opportunity(ImuReader):
    looks_for = "OPPORTUNITY run (a file named like S1-ADL1.dat)"

    def __init__(self, options: Options) -> None:
        self.sensor = parse_options(options, _Options).sensor

    def owns(self, path: Path) -> bool:
        return NAME.match(path.name) is not None

    def read(self, path: Path, *, labels: bool) -> Recording:
        rows = read_numbers(path, LOCOMOTION + 1 if labels else BACK_GYROSCOPE.stop)
        # A wireless sensor that dropped out left NaN, which becomes a gap.
        rows = rows[np.isfinite(rows[:, ACCELERATION[self.sensor]]).all(axis=1)]
        if not len(rows):
            raise InputError(f"{path} has no reading from the {self.sensor} sensor.")
        time_s, turning = rows[:, 0] / 1000, None
        if self.sensor == "back" and np.isfinite(rows[:, BACK_GYROSCOPE]).all(axis=1).any():
            turning = onto_clock(time_s, time_s, rows[:, BACK_GYROSCOPE] / 1000)
        samples = imu_samples(path, time_s, rows[:, ACCELERATION[self.sensor]] / 1000, turning)
        given = _locomotion(path, rows) if labels else None
        name = NAME.match(path.name)
        group = name[1].upper() if name else ""
        return Recording(IMU, samples, str(path), labels=given, group=group)


def opportunity_channels(path: str | Path, count: int = 108) -> tuple[FloatArray, StrArray]:
    """Return a run's labelled rows of the first ``count`` worn channels, gaps and all, and labels.

    The scaled Dirichlet paper uses 108 channels, and does not say which.
    """
    rows = read_numbers(Path(path), LOCOMOTION + 1)
    labels = _locomotion(Path(path), rows)
    return rows[labels != ""][:, WORN[:count]], labels[labels != ""]


def _locomotion(path: Path, rows: FloatArray) -> StrArray:
    codes = rows[:, LOCOMOTION].tolist()
    if wrong := set(codes) - set(LABELS):
        raise InputError(f"{path} has locomotion {wrong.pop():g}, not 0, 1, 2, 4 or 5.")
    return np.array([LABELS[code] for code in codes])
