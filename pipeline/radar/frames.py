"""What one frame of each radar signal is, and the limits on it.

=========  =========================  =====================================================
``uwb``    (antenna, tap)             complex impulse responses; a link counts as an antenna
``fmcw``   (antenna, chirp, sample)   raw beat signals, real or complex
``points`` (64, 5)                    `POINT_COLUMNS`; rows without a point are NaN
=========  =========================  =====================================================
"""

from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pipeline.errors import InputError
from pipeline.recording import FloatArray
from pipeline.signals import FMCW, POINTS, UWB, Signal

Frames = NDArray[Any]

POINT_COLUMNS = ("x_m", "y_m", "z_m", "speed_m_s", "snr_db")
"""To the radar's right, ahead of it and above it; speed is away from it."""
X, Y, Z, SPEED, SNR = range(5)
MOST_POINTS = 64

AXES = {
    UWB: {"antenna": (1, 64), "tap": (8, 4096)},
    FMCW: {"antenna": (1, 64), "chirp": (1, 1024), "sample": (16, 4096)},
    POINTS: {"point": (MOST_POINTS, MOST_POINTS), "column": (5, 5)},
}
"""Each axis of a frame, with its least and greatest length."""
MOST_FRAME_VALUES = 2**20
# Far above any converter's counts, and low enough that powers still fit in float32.
LARGEST_VALUE = 1e10
LARGEST_POINT_VALUE = 1e3


def check_shape(signal: Signal, shape: tuple[int, ...]) -> None:
    """Refuse a shape that one frame of ``signal`` can't have."""
    axes = AXES[signal]
    if len(shape) != len(axes):
        raise InputError(
            f"A frame of {signal.name} has the axes ({', '.join(axes)}), "
            f"but these frames have the shape {shape}."
        )
    for length, (axis, (least, most)) in zip(shape, axes.items(), strict=True):
        if not least <= length <= most:
            allowed = least if least == most else f"{least} to {most:,}"
            raise InputError(
                f"A frame of {signal.name} has {allowed} {axis}s, "
                f"but these frames have {length:,} in the shape {shape}."
            )
    if prod(shape) > MOST_FRAME_VALUES:
        raise InputError(f"A frame of shape {shape} holds over {MOST_FRAME_VALUES:,} values.")


def check_frames(signal: Signal, frames: Frames) -> None:
    """Refuse ``frames``, shape (n_frames, ...), unless the methods for ``signal`` can take them."""
    check_shape(signal, frames.shape[1:])
    types = ["float32"] if signal == POINTS else ["float32", "complex64"]
    if frames.dtype not in map(np.dtype, types):
        raise InputError(f"Frames of {signal.name} are {' or '.join(types)}, not {frames.dtype}.")
    largest = LARGEST_POINT_VALUE if signal == POINTS else LARGEST_VALUE
    possible = np.abs(frames) <= largest
    if signal == POINTS:
        possible |= np.isnan(frames).all(axis=-1, keepdims=True)
    if not possible.all():
        value = frames.flat[possible.argmin()]
        raise InputError(f"A frame holds {value}, but values are finite and within ±{largest:g}.")


def point_frame(points: FloatArray) -> Frames:
    """Pad (n_points, 5) to one frame. Of too many, keep those that move, then the strongest."""
    if len(points) > MOST_POINTS:
        best = np.lexsort((-points[:, SNR], points[:, SPEED] == 0))[:MOST_POINTS]
        points = points[np.sort(best)]
    frame = np.full((MOST_POINTS, len(POINT_COLUMNS)), np.nan, np.float32)
    frame[: len(points)] = points
    return frame
