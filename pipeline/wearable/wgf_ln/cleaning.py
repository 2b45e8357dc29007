"""MIBA and E-C-D: mend each channel by its mode, then cut it into intervals."""

import numpy as np

from pipeline.recording import BoolArray, FloatArray

BINS = 16
# No sensor on a trunk truly reads more than this, in g and in rad/s.
CORRUPT_OVER = np.array([16, 16, 16, 35, 35, 35])[:, None]
# The finest difference that means anything, in g or rad/s.
RESOLUTION = 0.02
CANDIDATE_COUNTS = (8, 16, 32, 64, 128, 256)


def grouped_mode(values: FloatArray) -> FloatArray:
    """Return the mode of each row by the paper's equation 2, passing over NaN.

    That is l + t (Fm - Fp) / ((Fm - Fp) + (Fm - Fs)), for the fullest bin's lower edge l,
    its width t, and the counts in it, before it and after it.
    """
    low = np.nanmin(values, axis=1)
    width = (np.nanmax(values, axis=1) - low) / BINS
    rows, places = np.nonzero(np.isfinite(values))
    bins = np.minimum((values[rows, places] - low[rows]) / (width[rows] + 1e-12), BINS - 1)
    # An empty bin on each side gives the first and the last their neighbours.
    cells = rows * (BINS + 2) + bins.astype(int) + 1
    counts = np.bincount(cells, minlength=len(values) * (BINS + 2)).reshape(-1, BINS + 2)
    fullest = counts.argmax(axis=1)
    before, most, after = np.take_along_axis(counts, fullest[:, None] + [-1, 0, 1], axis=1).T
    mode: FloatArray = low + width * (fullest - 1 + (most - before) / (2 * most - before - after))
    return mode


def mend(values: FloatArray, measured: BoolArray) -> FloatArray:
    """Replace what is missing or corrupt in windows (n, 6, length) by the channel's mode there.

    A channel with nothing in it, such as an absent gyroscope, becomes zero.
    """
    sound = measured[:, None] & (np.abs(values) <= CORRUPT_OVER)
    modes = np.zeros(values.shape[:2], np.float32)
    damaged = sound.any(axis=2) & ~sound.all(axis=2)
    modes[damaged] = grouped_mode(np.where(sound[damaged], values[damaged], np.nan))
    return np.where(sound, values, modes[:, :, None])


def interval_centres(values: FloatArray) -> FloatArray:
    """Return the centres of one channel's intervals, by one-dimensional k-means.

    The paper's entropy is the logarithm of a number of states. So k is the first candidate
    that reaches exp(entropy) of the channel, binned at the sensor's resolution.
    """
    _, counts = np.unique(np.rint(values / RESOLUTION), return_counts=True)
    shares = counts / counts.sum()
    states = np.exp(-(shares * np.log(shares)).sum())
    count = next((k for k in CANDIDATE_COUNTS if k >= states), CANDIDATE_COUNTS[-1])

    ordered = np.sort(values.astype(np.float64), axis=None)
    totals = np.append(0, ordered.cumsum())
    centres: FloatArray = np.unique(np.quantile(ordered, (np.arange(count) + 0.5) / count))
    for _ in range(300):
        edges = np.unique(
            [0, *ordered.searchsorted((centres[1:] + centres[:-1]) / 2), len(ordered)]
        )
        centres = np.diff(totals[edges]) / np.diff(edges)
    return centres.astype(np.float32)


def discretise(values: FloatArray, centres: list[FloatArray]) -> FloatArray:
    """Move each value of windows (n, channels, length) to its channel's nearest centre."""
    channels = [
        own[((own[1:] + own[:-1]) / 2).searchsorted(values[:, channel])]
        for channel, own in enumerate(centres)
    ]
    return np.stack(channels, axis=1)
