"""What the readers of wearables' files have in common."""

from pathlib import Path

import numpy as np

from pipeline.errors import InputError
from pipeline.formats.layouts import read_table
from pipeline.recording import FloatArray, Samples, to_us
from pipeline.signals import IMU


def read_numbers(path: Path, width: int) -> FloatArray:
    """Return the first ``width`` columns of a table of numbers, shape (n_rows, width)."""
    return read_table(path, min_numbers=width).block(range(width))


def imu_samples(
    path: Path,
    time_s: FloatArray,
    acceleration_g: FloatArray,
    turning_rad_s: FloatArray | None,
    start_s: float | None = None,
    done: int = 0,
) -> Samples:
    """Check the readings, each shape (n_samples, 3), and return them as samples from time 0.

    A later piece of a file gives the file's ``start_s``, and how many samples are ``done``.
    """
    values = np.full((len(time_s), 6), np.nan)
    values[:, :3] = acceleration_g
    if turning_rad_s is not None:
        values[:, 3:] = turning_rad_s
    for place, column in enumerate(IMU.columns[: 3 if turning_rad_s is None else 6]):
        if (row := column.first_impossible(values[:, place])) is not None:
            refusal = column.refusal(values[row, place])
            raise InputError(f"{path}, sample {done + row + 1}: {refusal}.")
    elapsed_s = time_s - (time_s[0] if start_s is None else start_s)
    if not (np.all(np.diff(elapsed_s) >= 0) and elapsed_s[-1] < 1e10):
        raise InputError(f"{path} has times that run backward or are impossible.")
    return Samples(to_us(elapsed_s), values.astype(np.float32))


def onto_clock(time_s: FloatArray, source_time_s: FloatArray, source: FloatArray) -> FloatArray:
    """Return readings taken on another clock, shape (n, 3), as they were at ``time_s``.

    A slower source is interpolated, and its missing readings are bridged.
    """
    known = np.isfinite(source).all(axis=1)
    return np.column_stack([np.interp(time_s, source_time_s[known], c) for c in source[known].T])
