"""MIBA and E-C-D: mend each channel by its mode, then cut it into intervals."""

from typing import Literal

import numpy as np

from pipeline.recording import BoolArray, FloatArray

Binning = Literal["mode", "equal-width", "equal-frequency", "plain"]
"""MIBA, or one of its rivals in the paper."""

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


def equal_width_mean(values: FloatArray) -> FloatArray:
    """Return the mean of each row's fullest bin, of bins that are equally wide."""
    low, high = np.nanmin(values, axis=1, keepdims=True), np.nanmax(values, axis=1, keepdims=True)
    bins = np.minimum(np.floor(BINS * (values - low) / (high - low + 1e-12)), BINS - 1)
    fullest = (bins[:, :, None] == np.arange(BINS)).sum(axis=1).argmax(axis=1)
    mean: FloatArray = values.mean(axis=1, where=bins == fullest[:, None])
    return mean


def equal_frequency_mean(values: FloatArray) -> FloatArray:
    """Return the mean of each row's narrowest bin, of bins that hold equally many."""
    ordered, last = np.sort(values, axis=1), np.isfinite(values).sum(axis=1, keepdims=True) - 1
    edges = np.take_along_axis(ordered, last * np.arange(BINS + 1) // BINS, axis=1)
    narrowest = np.diff(edges, axis=1).argmin(axis=1, keepdims=True)
    low, high = (np.take_along_axis(edges, narrowest + n, axis=1) for n in (0, 1))
    mean: FloatArray = values.mean(axis=1, where=(values >= low) & (values <= high))
    return mean


def plain_means(values: FloatArray) -> FloatArray:
    """Return at each place the mean of its bin of neighbours in time, or else of its row."""
    bins = values.reshape(len(values), BINS, values.shape[1] // BINS)
    counts = np.isfinite(bins).sum(axis=2)
    means = np.nansum(bins, axis=2) / np.maximum(counts, 1)
    means = np.where(counts > 0, means, np.nanmean(values, axis=1, keepdims=True))
    return np.repeat(means, bins.shape[2], axis=1)


FILLS = {
    "mode": grouped_mode,
    "equal-width": equal_width_mean,
    "equal-frequency": equal_frequency_mean,
    "plain": plain_means,
}


def mend(values: FloatArray, measured: BoolArray, binning: Binning = "mode") -> FloatArray:
    """Replace what is missing or corrupt in windows (n, 6, length) by the channel's mode there.

    A channel with nothing in it, such as an absent gyroscope, becomes zero.
    """
    sound = measured[:, None] & (np.abs(values) <= CORRUPT_OVER)
    mended = np.where(sound, values, 0)
    if (damaged := sound.any(axis=2) & ~sound.all(axis=2)).any():
        rows = np.where(sound[damaged], values[damaged], np.nan)
        fills = FILLS[binning](rows).reshape(len(rows), -1)
        mended[damaged] = np.where(sound[damaged], rows, fills)
    return mended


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
