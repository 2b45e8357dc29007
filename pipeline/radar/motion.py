"""What moves in a run of complex range profiles, for UWB and FMCW alike.

Only change is described, never the standing echo of the room: furniture gets moved, and a
model that leans on it learns the day of the recording. A still person shows by breathing.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from pipeline.radar.frames import Frames
from pipeline.radar.mmwave.front_end import power, product
from pipeline.radar.windows import SPREAD, level, named, spread, stretches
from pipeline.recogniser import State
from pipeline.recording import FloatArray

BACKGROUND_S = 1.0
MOST_BANDS = 24
TINY = 1e-20


class Motion(NamedTuple):
    """Each has the shape of the profiles, (n_frames, antenna, range)."""

    change: Frames
    """Since the frame before."""
    earlier: Frames
    """The change a frame earlier."""
    slow: Frames
    """From the background, which is the last second's fading mean."""


def moving(profiles: Frames, frame_s: float, carry: State) -> tuple[Motion, State]:
    profiles = profiles.astype(np.complex64, copy=False)
    past = carry.get("past", profiles[[0, 0]])
    changes = np.diff(np.concatenate([past, profiles]), axis=0)
    background, slow = carry.get("background", profiles[0]), np.empty_like(profiles)
    pull = np.float32(-np.expm1(-frame_s / BACKGROUND_S))
    for index, profile in enumerate(profiles):
        slow[index] = profile - background
        background = background + pull * slow[index]
    carry = {"past": np.concatenate([past, profiles[-2:]])[-2:], "background": background}
    return Motion(changes[1:], changes[:-1], slow), carry


def band_starts(runs: Iterable[Frames]) -> tuple[int, ...]:
    """Divide the range into bands, narrow where people moved in these runs and wide elsewhere."""
    levels = np.mean([level(power(np.diff(run, axis=0)).mean(axis=(0, 1))) for run in runs], axis=0)
    interest = np.cumsum(np.maximum(levels - np.median(levels), 0) + 0.1)
    shares = np.arange(MOST_BANDS) / MOST_BANDS
    return tuple(np.unique(np.searchsorted(interest, shares * interest[-1])).tolist())


def bands(cells: FloatArray, starts: tuple[int, ...]) -> FloatArray:
    return level(np.add.reduceat(cells, starts, axis=-1))


def place(cells: FloatArray) -> list[FloatArray]:
    """Return the level, middle and width of power along the last axis."""
    # Squared, the strong cells outweigh the noise in all the others.
    weights = (cells / (cells.max(axis=-1, keepdims=True) + TINY)) ** 2
    weights /= weights.sum(axis=-1, keepdims=True) + TINY
    bins = np.arange(cells.shape[-1], dtype=np.float32)
    middle = (weights * bins).sum(axis=-1)
    width = np.sqrt((weights * (bins - middle[..., None]) ** 2).sum(axis=-1))
    return [level(cells.sum(axis=-1)), middle, np.log1p(width)]


def likeness(one: Frames, other: Frames, axis: int | tuple[int, ...]) -> list[FloatArray]:
    """Return the real and imaginary part of a correlation: its phase is a speed or an angle."""
    scale = np.sqrt(power(one).sum(axis)) * np.sqrt(power(other).sum(axis)) + TINY
    correlation = product(one, other.conj()).sum(axis) / scale
    return [correlation.real, correlation.imag]


def tracks(motion: Motion) -> list[FloatArray]:
    """Return columns for how much moves, how far away, which way, and on which side."""
    columns = [*place(power(motion.change).sum(axis=1))]
    columns += likeness(motion.change, motion.earlier, (1, 2))
    columns += place(power(motion.slow).sum(axis=1))
    for values in (motion.change, motion.slow):
        cells = power(values).sum(axis=2)
        shares = cells / (cells.sum(axis=1, keepdims=True) + TINY)
        few = values[:, :4]
        columns += [shares[:, :4], *likeness(few, np.roll(few, 1, axis=1), 2)]
    return columns


def track_names(n_antennas: int) -> list[str]:
    few, place = range(1, min(n_antennas, 4) + 1), ("level", "range", "width")
    names = [*named(["change"], *place), "onward_real", "onward_imag", *named(["slow"], *place)]
    for kind in ("change", "slow"):
        names += named([f"{kind}_antenna_{n}" for n in few], "share", "real", "imag")
    return names


def profiles_by_band(motion: Motion, starts: tuple[int, ...]) -> list[FloatArray]:
    return [bands(power(values).sum(axis=1), starts) for values in (motion.change, motion.slow)]


def describe(rows: FloatArray, n_bands: int, n_profiles: int = 2) -> FloatArray:
    """Describe rows of `tracks`, any further tracks, and last ``n_profiles`` by band."""
    # A stream's first frame has nothing before it, and shows no change.
    rows = rows[1:] if len(rows) > 1 else rows
    columns, profiles = np.split(rows, [-n_profiles * n_bands], axis=1)
    # Weighed by how much moves, pauses don't blur what the movement is like.
    weights = 10 ** (0.5 * (rows[:, :1] - rows[:, 0].max()))
    weights /= weights.sum()
    typical = (weights * rows).sum(axis=0)
    centred = columns - typical[: columns.shape[1]]
    onward = columns[:, 4:5]
    shapes = typical[columns.shape[1] :].reshape(n_profiles, n_bands)
    parts = [
        spread(columns),
        stretches(columns, 4)[2:],
        np.diff(stretches(columns[:, :8], 4), axis=0),
        typical,
        (weights * centred * onward).sum(axis=0),
        np.abs(np.diff(columns, axis=0, prepend=columns[:1])).mean(axis=0),
        stretches(profiles, 4)[-1],
        shapes - shapes.max(axis=1, keepdims=True),
    ]
    return np.concatenate([part.ravel() for part in parts])


def names(columns: Sequence[str], n_bands: int, profiles: Sequence[str]) -> list[str]:
    """Name the features of `describe`."""
    by_band = [f"{profile}_band_{band}" for profile in profiles for band in range(1, n_bands + 1)]
    return [
        *named(columns, *SPREAD, "quarter_3", "quarter_4"),
        *named(columns[:8], "into_quarter_2", "into_quarter_3", "into_quarter_4"),
        *named([*columns, *by_band], "typical"),
        *named(columns, "with_onward", "jitter"),
        *named(by_band, "quarter_4", "shape"),
    ]
