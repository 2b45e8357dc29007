"""What the default activity model measures in a window."""

from itertools import combinations, pairwise

import numpy as np

from pipeline.recording import BoolArray, FloatArray
from pipeline.wearable.geometry import unit
from pipeline.wearable.posture import RECENT
from pipeline.wearable.windows import RATE_HZ

BLOCKS = 8
# So many windows are described at a time, so that the work stays in the processor's cache.
WINDOWS_AT_ONCE = 64
# In bins of 0.39 Hz, up to 7.4 Hz: what a sensor at 15 Hz still shows.
BAND_EDGES = np.array([1, 2, 3, 4, 5, 6, 8, 10, 13, 16, 20])
TAPER = np.hanning(RECENT + 2)[1:-1].astype(np.float32)


def has_gyroscope(values: FloatArray) -> BoolArray:
    return np.asarray(np.isfinite(values[:, 3:]).all(axis=(1, 2)))


def describe(values: FloatArray) -> FloatArray:
    """Map windows, shape (n, 3 or 6, length), to features, shape (n, n_features)."""
    firsts = range(0, len(values), WINDOWS_AT_ONCE)
    return np.concatenate([_describe(values[row : row + WINDOWS_AT_ONCE]) for row in firsts])


def _describe(values: FloatArray) -> FloatArray:
    acceleration, turning = values[:, :3], values[:, 3:]
    down = unit(acceleration[:, :, -RECENT:].mean(axis=2))[:, :, None]
    size = np.sqrt((acceleration**2).sum(axis=1, keepdims=True))
    channels = [acceleration, (acceleration * down).sum(axis=1, keepdims=True)]
    if turning.size:
        channels += [turning, (turning * down).sum(axis=1, keepdims=True)]
    # Smoothing takes out what differs most between sensors: their noise, and their rate.
    parts = [
        *_course(_smooth(acceleration), _smooth(size), turning),
        *_texture(_smooth(np.concatenate(channels, axis=1)[:, :, -RECENT:])),
    ]
    return np.concatenate([part.reshape(len(values), -1) for part in parts], axis=1)


def names(width: int) -> list[str]:
    """Name the columns of `describe`. Blocks count from the oldest; ``down`` is along gravity."""
    axes, turning = ["ax", "ay", "az"], ["gx", "gy", "gz"][: width - 3]
    channels = [*axes, "a_down", *turning, *(["g_down"] if turning else [])]
    blocks, pairs = range(1, BLOCKS + 1), list(combinations(channels[:7], 2))
    bands = [f"{a:.1f}_{b:.1f}_hz" for a, b in pairwise(BAND_EDGES * RATE_HZ / RECENT)]
    return [
        *(f"{axis}_gravity_{when}" for when in ("now", "recent") for axis in axes),
        *(f"{axis}_moved_since_block_{block}" for axis in axes for block in blocks[:-1]),
        *(f"moved_since_block_{block}" for block in blocks[:-1]),
        *(f"shake_block_{block}" for block in blocks),
        *(f"lift_half_block_{half}" for half in range(1, 2 * BLOCKS + 1)),
        *(f"{axis}_block_{block}" for axis in turning for block in blocks),
        *(f"{channel}_spread" for channel in channels),
        *(f"{channel}_{band}" for channel in channels for band in bands),
        *(f"{own}_{what}" for what in ("max", "min", "skew", "slope_skew") for own in channels),
        *(f"{one}_with_{other}{what}" for what in ("", "_slope") for one, other in pairs),
        *(f"{own}_{when}_a_down" for when in ("after", "before") for own in channels),
    ]


def _smooth(values: FloatArray) -> FloatArray:
    padded = np.concatenate([values[:, :, :1], values, values[:, :, -1:]], axis=2)
    smooth: FloatArray = (padded[:, :, :-2] + padded[:, :, 2:] + values) / 3
    return smooth


def _blocks(values: FloatArray, count: int) -> FloatArray:
    return values.reshape(*values.shape[:2], count, values.shape[2] // count)


def _course(acceleration: FloatArray, size: FloatArray, turning: FloatArray) -> list[FloatArray]:
    """How the trunk tilted, rose and sank over the whole window."""
    blocks = _blocks(acceleration, BLOCKS)
    gravity = blocks.mean(axis=3)
    moved = gravity[:, :, :-1] - gravity[:, :, -1:]
    lift = _blocks(size - size.mean(axis=2, keepdims=True), 2 * BLOCKS).mean(axis=3)
    return [
        gravity[:, :, -1],
        gravity[:, :, BLOCKS // 2 :].mean(axis=2),
        _squash(moved, 0.2),
        _squash(np.sqrt((moved**2).sum(axis=1)), 0.05),
        np.log(np.sqrt(blocks.var(axis=3).sum(axis=1)) + 0.01),
        _squash(lift, 0.05),
        _squash(_blocks(turning, BLOCKS).mean(axis=3), 0.3),
    ]


def _texture(channels: FloatArray) -> list[FloatArray]:
    """The rhythm and the shape of the newest movement."""
    centred = channels - channels.mean(axis=2, keepdims=True)
    spread = np.sqrt((centred**2).mean(axis=2, keepdims=True))
    scaled = centred / (spread + 0.02)
    slope = np.diff(scaled, axis=2)
    slope /= np.sqrt((slope**2).mean(axis=2, keepdims=True)) + 0.05
    power = np.abs(np.fft.rfft(scaled * TAPER)[:, :, : BAND_EDGES[-1]]) ** 2
    bands = np.sqrt(np.add.reduceat(power, BAND_EDGES[:-1], axis=2))
    paired = min(channels.shape[1], 7)
    # A step's shape lies in which axis leads which, and that holds at any pace.
    return [
        np.log(spread + 0.01),
        bands,
        scaled.max(axis=2),
        scaled.min(axis=2),
        (scaled * scaled * scaled).mean(axis=2),
        (slope * slope * slope).mean(axis=2),
        *_with_later(scaled, scaled[:, :paired]),
        *_with_later(scaled[:, :, 1:], slope[:, :paired]),
        (scaled[:, 3:4, :-8] * scaled[:, :, 8:]).mean(axis=2),
        (scaled[:, 3:4, 8:] * scaled[:, :, :-8]).mean(axis=2),
    ]


def _with_later(ones: FloatArray, others: FloatArray) -> list[FloatArray]:
    """Return the mean product of each channel of ``ones`` with each later one of ``others``."""
    return [
        (ones[:, row : row + 1] * others[:, row + 1 :]).mean(axis=2)
        for row in range(others.shape[1] - 1)
    ]


def _squash(values: FloatArray, scale: float) -> FloatArray:
    squashed: FloatArray = np.arcsinh(values / scale)
    return squashed
