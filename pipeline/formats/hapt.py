"""Smartphone-based recognition of activities and postural transitions (Reyes-Ortiz and others).

An experiment is ``acc_expNN_userNN.txt`` in g and ``gyro_...`` in rad/s, at 50 Hz. A row of
``labels.txt`` is experiment, user, activity, and the first and last sample, counted from 1.
"""

import re
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from pipeline import activities
from pipeline.errors import InputError
from pipeline.formats import Reader
from pipeline.formats.imu_files import imu_samples, read_numbers
from pipeline.recording import Recording, StrArray
from pipeline.signals import IMU

RATE_HZ = 50
NAME = re.compile(r"acc_exp(\d+)_user(\d+)", re.IGNORECASE)
LABELS = (
    activities.WALKING,
    activities.WALKING_UPSTAIRS,
    activities.WALKING_DOWNSTAIRS,
    activities.SITTING,
    activities.STANDING,
    activities.LYING,
    activities.STAND_TO_SIT,
    activities.SIT_TO_STAND,
    activities.SIT_TO_LIE,
    activities.LIE_TO_SIT,
    activities.STAND_TO_LIE,
    activities.LIE_TO_STAND,
)


class Hapt(Reader):
    file_name = NAME.pattern
    looks_for = "HAPT recording (a file named like acc_exp01_user01.txt)"

    def find(self, paths: Iterable[Path]) -> list[Path]:
        # A pattern such as *_user01.txt names both files of an experiment.
        return super().find(_accelerometer_file(path) for path in paths)

    def read(self, path: Path, *, labels: bool) -> Recording:
        path = _accelerometer_file(path)
        acceleration = read_numbers(path, 3)
        name = NAME.match(path.name)
        gyroscope = path.with_name("gyro" + path.name[3:])
        turning = read_numbers(gyroscope, 3) if name and gyroscope.exists() else None
        if turning is not None and len(turning) != len(acceleration):
            raise InputError(
                f"{path} has {len(acceleration)} samples, but {gyroscope.name} has {len(turning)}."
            )
        time_s = np.arange(len(acceleration)) / RATE_HZ
        return Recording(
            IMU,
            imu_samples(path, time_s, acceleration, turning),
            str(path),
            labels=_labels(path, len(time_s)) if labels else None,
            group=f"user{int(name[2]):02}" if name else "",
        )


def _accelerometer_file(path: Path) -> Path:
    return path.with_name("acc" + path.name[4:]) if path.name.startswith("gyro_exp") else path


def _labels(path: Path, count: int) -> StrArray | None:
    name, table = NAME.match(path.name), path.with_name("labels.txt")
    if not name or not table.exists():
        return None
    rows = read_numbers(table, 5)
    codes = np.zeros(count, int)
    for code, first, last in rows[rows[:, 0] == int(name[1]), 2:].tolist():
        if code not in range(1, len(LABELS) + 1) or not 1 <= first <= last < np.inf:
            raise InputError(
                f"{table} gives activity {code:g} for samples {first:g} to {last:g}, but "
                "activities run from 1 to 12 and samples count up from 1."
            )
        codes[int(first) - 1 : int(last)] = code
    labels: StrArray = np.array(["", *LABELS])[codes]
    return labels
