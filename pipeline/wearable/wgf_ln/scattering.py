"""HS-WSFE: wavelet scattering of orders 0 to 2, with Haar wavelets and a Symlet low-pass."""

from collections.abc import Iterator
from functools import cache

import numpy as np

from pipeline.recording import FloatArray

SCALES = 5
HALVINGS = 4
KNEE = 0.005
SYMLET_4 = np.array(
    [
        -0.07576571478927333,
        -0.02963552764599851,
        0.49761866763201545,
        0.8037387518059161,
        0.29785779560527736,
        -0.09921954357684722,
        -0.012603967262037833,
        0.0322231006040427,
    ]
)
CHANNELS = ("ax", "ay", "az", "gx", "gy", "gz", "|a|", "|g|")
PATHS = (
    (),
    *((first,) for first in range(SCALES)),
    *((first, second) for first in range(SCALES) for second in range(first + 1, SCALES)),
)
NAMES = tuple(
    f"{channel} {' '.join(f'{40 * 2**scale} ms' for scale in path) or 'level'}".replace("ms ", "> ")
    for path in PATHS
    for channel in CHANNELS
)
"""A feature's channel, and the length of each wavelet that was applied to it."""


def with_sizes(values: FloatArray) -> FloatArray:
    """Add the lengths of the acceleration and of the turning to windows (n, 6, length)."""
    sizes = np.sqrt((values.reshape(len(values), 2, 3, values.shape[2]) ** 2).sum(axis=2))
    return np.concatenate([values, sizes], axis=1)


def scatter(values: FloatArray, low_pass: FloatArray | None = None) -> FloatArray:
    """Map (n, channels, length) to (n, paths * channels, length / 16), in the order of `PATHS`."""
    low_pass = symlet_low_pass(values.shape[2]) if low_pass is None else low_pass
    firsts = [np.abs(detail) for detail in haar_details(values)]
    seconds = (
        np.abs(detail) @ low_pass
        for scale, first in enumerate(firsts)
        for detail in haar_details(first, skip=scale + 1)
    )
    moduli = np.concatenate([*(first @ low_pass for first in firsts), *seconds], axis=1)
    # Nearly a logarithm, so that stillness has as much detail as movement.
    return np.concatenate([values @ low_pass, np.arcsinh(moduli / KNEE)], axis=1)


def haar_details(values: FloatArray, skip: int = 0) -> Iterator[FloatArray]:
    """Yield the undecimated Haar transform along the last axis, finest scale first.

    Each point looks only backward; before the start, the first value is held.
    """
    for scale in range(SCALES if skip < SCALES else 0):
        shift = min(2**scale, values.shape[-1])
        earlier = np.concatenate([values[..., :1].repeat(shift, axis=-1), values[..., :-shift]], -1)
        if scale >= skip:
            yield (values - earlier) * 0.5
        values = (values + earlier) * 0.5


@cache
def symlet_low_pass(length: int) -> FloatArray:
    """Return the matrix that filters and halves a mirrored signal four times over."""
    matrix = np.eye(length)
    for _ in range(HALVINGS):
        size = matrix.shape[1]
        padded = np.pad(matrix, ((0, 0), (4, 4)), "symmetric")
        # The filter's weight lies at its fourth tap, which this puts between each pair.
        taps = (tap * padded[:, 7 - lag : 7 - lag + size : 2] for lag, tap in enumerate(SYMLET_4))
        matrix = np.sum(list(taps), axis=0) / np.sqrt(2)
    return matrix.astype(np.float32)
