"""UCI HAR's inertial signals (Anguita and others): half-overlapping windows, joined again.

``train/Inertial Signals/total_acc_x_train.txt`` holds one window of 128 samples at 50 Hz a
row. Its sibling files hold the other axes and the gyroscope; the folder above holds each
row's activity and person. A whole part, ``train`` or ``test``, is one recording.
"""

from pathlib import Path

import numpy as np

from pipeline.errors import InputError
from pipeline.formats import Reader
from pipeline.formats.hapt import LABELS, RATE_HZ
from pipeline.formats.imu_files import imu_samples, read_numbers
from pipeline.recording import FloatArray, Recording
from pipeline.signals import IMU

FIRST = "total_acc_x_"
WINDOW, HALF = 128, 64
# The time between stretches is not published. These keep stretches, and people, apart.
BETWEEN_STRETCHES_S = 15
BETWEEN_PEOPLE_S = 3600


class UciHar(Reader):
    file_name = FIRST
    looks_for = "UCI HAR signals (a file named like total_acc_x_train.txt)"

    def read(self, path: Path, *, labels: bool) -> Recording:
        if not path.name.startswith(FIRST):
            raise InputError(f"{path} is not the first of the signals; name {FIRST}*.txt.")
        part = path.name.removeprefix(FIRST)
        above = path.absolute().parent.parent
        count = len(read_numbers(path, WINDOW))
        windows = np.stack(
            [
                _rows(path.with_name(f"{sensor}_{axis}_{part}"), WINDOW, count)
                for sensor in ("total_acc", "body_gyro")
                for axis in "xyz"
            ],
            axis=2,
        )
        follows = np.isclose(windows[1:, :HALF], windows[:-1, HALF:], atol=1e-5).all(axis=(1, 2))
        new = np.ones((count, WINDOW), bool)
        new[1:, :HALF] = ~np.reshape(follows, (-1, 1))
        steps_s = np.full((count, WINDOW), 1 / RATE_HZ)
        people = _rows(above / f"subject_{part}", 1, count)[:, 0]
        steps_s[1:, 0] = np.where(np.diff(people), BETWEEN_PEOPLE_S, BETWEEN_STRETCHES_S)
        values = windows[new]
        samples = imu_samples(path, np.cumsum(steps_s[new]), values[:, :3], values[:, 3:])
        given = None
        if labels:
            codes = _rows(above / f"y_{part}", 1, count)[:, 0]
            if not np.isin(codes, range(1, 7)).all():
                raise InputError(f"{above / f'y_{part}'} has an activity that is not 1 to 6.")
            given = np.repeat(np.array(LABELS)[codes.astype(int) - 1], new.sum(axis=1))
        return Recording(IMU, samples, str(path), labels=given, group=Path(part).stem)


def _rows(path: Path, width: int, count: int) -> FloatArray:
    rows = read_numbers(path, width)
    if len(rows) != count:
        raise InputError(f"{path} has {len(rows)} rows, but there are {count} windows.")
    return rows
