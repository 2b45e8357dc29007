"""What the default activity model measures in a window."""

from itertools import combinations, combinations_with_replacement, pairwise

import numpy as np

from pipeline.recording import BoolArray, FloatArray
from pipeline.wearable.geometry import along, lengths, unit
from pipeline.wearable.moments import centred, mean, mean_product, variance
from pipeline.wearable.posture import RECENT
from pipeline.wearable.windows import RATE_HZ

BLOCKS = 8
# So many windows are described at a time, so that the work stays in the processor's cache.
WINDOWS_AT_ONCE = 64
# In bins of 0.39 Hz, up to 7.4 Hz: what a sensor at 15 Hz still shows.
BAND_EDGES = np.array([1, 2, 3, 4, 5, 6, 8, 10, 13, 16, 20])
TAPER = np.hanning(RECENT + 2)[1:-1].astype(np.float32)
# So few bins are wanted that a product with their cosines and sines is quicker than an FFT.
WAVES = np.fft.rfft(np.diag(TAPER))[:, : BAND_EDGES[-1]].astype(np.complex64).view(np.float32)


def has_gyroscope(values: FloatArray) -> BoolArray:
    return np.asarray(np.isfinite(mean(values[:, 3:])).all(axis=1))


def describe(values: FloatArray) -> FloatArray:
    """Map windows, shape (n, 3 or 6, length), to features, shape (n, n_features)."""
    firsts = range(0, len(values), WINDOWS_AT_ONCE)
    return np.concatenate([_describe(values[row : row + WINDOWS_AT_ONCE]) for row in firsts])


def _describe(values: FloatArray) -> FloatArray:
    acceleration, turning, recent = values[:, :3], values[:, 3:], values[:, :, -RECENT:]
    down = unit(mean(recent[:, :3]))
    channels = []
    for sensor in np.split(recent, values.shape[1] // 3, axis=1):
        channels += [sensor, along(sensor, down)[:, None]]
    # Smoothing takes out what differs most between sensors: their noise, and their rate.
    parts = [
        *_course(_smooth(acceleration), _smooth(lengths(acceleration)[:, None]), turning),
        *_texture(_smooth(np.concatenate(channels, axis=1))),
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
    """Return the mean of each point and its neighbours. An end stands in for the one it lacks."""
    # All the rows are added as one line, which is quicker. Then their ends are put right.
    line, smooth = values.ravel(), np.empty(values.shape, values.dtype)
    np.add(line[:-2], line[2:], out=smooth.ravel()[1:-1])
    smooth[..., 0] = values[..., 0] + values[..., 1]
    smooth[..., -1] = values[..., -2] + values[..., -1]
    smooth += values
    smooth /= 3
    return smooth


def _blocks(values: FloatArray, count: int) -> FloatArray:
    return values.reshape(*values.shape[:2], count, values.shape[2] // count)


def _course(acceleration: FloatArray, size: FloatArray, turning: FloatArray) -> list[FloatArray]:
    """How the trunk tilted, rose and sank over the whole window."""
    blocks = _blocks(acceleration, BLOCKS)
    gravity = mean(blocks)
    moved = gravity[:, :, :-1] - gravity[:, :, -1:]
    lift = mean(_blocks(centred(size), 2 * BLOCKS))
    return [
        gravity[:, :, -1],
        mean(gravity[:, :, BLOCKS // 2 :]),
        _squash(moved, 0.2),
        _squash(lengths(moved), 0.05),
        np.log(np.sqrt(variance(blocks).sum(axis=1)) + 0.01),
        _squash(lift, 0.05),
        _squash(mean(_blocks(turning, BLOCKS)), 0.3),
    ]


def _texture(channels: FloatArray) -> list[FloatArray]:
    """The rhythm and the shape of the newest movement.

    Each window has matrix products of its own, so that its neighbours change no rounding.
    """
    scaled = centred(channels)
    spread = np.sqrt(mean_product(scaled, scaled))
    scaled /= spread[:, :, None] + 0.02
    slope = np.diff(scaled, axis=2)
    slope /= np.sqrt(mean_product(slope, slope))[:, :, None] + 0.05
    bands = np.sqrt(np.add.reduceat((scaled @ WAVES) ** 2, 2 * BAND_EDGES[:-1], axis=2))
    paired = min(channels.shape[1], 7)
    # A step's shape lies in which axis leads which, and that holds at any pace.
    return [
        np.log(spread + 0.01),
        bands,
        scaled.max(axis=2),
        scaled.min(axis=2),
        mean_product(scaled * scaled, scaled),
        mean_product(slope * slope, slope),
        _with_later(scaled[:, :paired], scaled[:, :paired]),
        _with_later(scaled[:, :paired, 1:], slope[:, :paired]),
        mean_product(scaled[:, 3:4, :-8], scaled[:, :, 8:]),
        mean_product(scaled[:, 3:4, 8:], scaled[:, :, :-8]),
    ]


def _with_later(ones: FloatArray, others: FloatArray) -> FloatArray:
    """Return the mean product of each channel of ``ones`` with each later one of ``others``."""
    products = ones[:, :-1] @ others[:, 1:].mT
    rows, columns = zip(*combinations_with_replacement(range(products.shape[1]), 2), strict=True)
    means: FloatArray = products[:, rows, columns] / ones.shape[2]
    return means


def _squash(values: FloatArray, scale: float) -> FloatArray:
    squashed: FloatArray = np.arcsinh(values / scale)
    return squashed
