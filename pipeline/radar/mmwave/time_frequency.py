"""Four time-frequency images of a complex signal, in their textbook forms.

Each has the shape (bins, instants). Row ``bins // 2`` is frequency zero and rows step by
``1 / bins`` of the sampling rate, in all four. The instants are spread evenly over the signal.
"""

from collections.abc import Callable
from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

from pipeline.radar.frames import Frames
from pipeline.recording import FloatArray, IntArray

BINS = 128
WINDOW = 127
CHOI_WILLIAMS_SIGMA = 1.0


def _instants(length: int, count: int) -> IntArray:
    return np.rint(np.linspace(0, length - 1, count)).astype(np.int64)


def _spectra(signal: Frames, instants: int, bins: int, taper: FloatArray) -> Frames:
    """Return short-time spectra whose phase is taken at the middle of the window."""
    reach = len(taper) // 2
    pieces = sliding_window_view(np.pad(signal, reach), len(taper))
    return _over_lags(pieces[_instants(len(signal), instants)] * taper, bins)


def _over_lags(values: Frames, bins: int) -> Frames:
    """Transform (instants, lags), whose middle lag is zero, to (bins, instants)."""
    lags = values.shape[1]
    wrapped = np.roll(np.pad(values, ((0, 0), (0, bins - lags))), -(lags // 2), axis=1)
    spectra: Frames = fft.fftshift(fft.fft(wrapped), axes=1).T
    return spectra


def stft(signal: Frames, instants: int, bins: int = BINS, window: int = WINDOW) -> FloatArray:
    """The spectrogram: the squared magnitude of the short-time Fourier transform."""
    image: FloatArray = np.abs(_spectra(signal, instants, bins, np.hamming(window))) ** 2
    return image


def margenau_hill(
    signal: Frames, instants: int, bins: int = BINS, window: int = WINDOW
) -> FloatArray:
    """The Margenau-Hill spectrogram: the product of a long and a short window's transforms."""
    long = np.hamming(window)
    short = np.pad(np.hamming(2 * (window // 8) + 1), window // 2 - window // 8)
    product = (
        _spectra(signal, instants, bins, long) * _spectra(signal, instants, bins, short).conj()
    )
    image: FloatArray = product.real / (long @ short)
    return image


def _cohen(signal: Frames, instants: int, bins: int, kernel: FloatArray) -> FloatArray:
    """Smooth x(t + lag/2) x*(t - lag/2) over time by ``kernel``, shape (offsets, lags >= 0)."""
    offsets, lags = kernel.shape
    # Half lags need samples in between; without them the upper half of the band would alias.
    spectrum, half = fft.fft(signal), (len(signal) + 1) // 2
    fine = 2 * fft.ifft(np.concatenate([spectrum[:half], np.zeros(len(signal)), spectrum[half:]]))
    around = sliding_window_view(np.pad(fine, lags - 1 + 2 * (offsets // 2)), 2 * lags - 1)[::2]
    products = around[:, lags - 1 :] * around[:, lags - 1 :: -1].conj()
    near = sliding_window_view(products, offsets, axis=0)[_instants(len(signal), instants)]
    smooth = np.einsum("tlo,ol->tl", near, kernel) * np.hamming(2 * lags - 1)[lags - 1 :]
    return _over_lags(np.hstack([smooth[:, :0:-1].conj(), smooth]), bins).real


@cache
def _kernels(window: int) -> tuple[FloatArray, FloatArray]:
    reach, lags = window // 8, np.arange(window // 2 + 1)
    offsets = np.arange(-reach, reach + 1)[:, None]
    flat = np.hamming(2 * reach + 1)[:, None] * np.ones(len(lags))
    # A Gaussian that widens with the lag; at lag zero it is a single sample.
    widening = flat * np.exp(-CHOI_WILLIAMS_SIGMA * offsets**2 / (4 * np.maximum(lags, 1e-3) ** 2))
    return flat / flat.sum(axis=0), widening / widening.sum(axis=0)


def smoothed_wigner_ville(
    signal: Frames, instants: int, bins: int = BINS, window: int = WINDOW
) -> FloatArray:
    """The smoothed pseudo Wigner-Ville distribution."""
    return _cohen(signal, instants, bins, _kernels(window)[0])


def choi_williams(
    signal: Frames, instants: int, bins: int = BINS, window: int = WINDOW
) -> FloatArray:
    return _cohen(signal, instants, bins, _kernels(window)[1])


IMAGES: dict[str, Callable[[Frames, int, int, int], FloatArray]] = {
    "stft": stft,
    "mhs": margenau_hill,
    "cw": choi_williams,
    "spwv": smoothed_wigner_ville,
}
