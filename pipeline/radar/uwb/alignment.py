"""Radios that don't share a clock give each packet its own delay and phase. This removes both."""

from collections.abc import Iterable

import numpy as np
from scipy import fft

from pipeline.radar.frames import Frames
from pipeline.radar.mmwave.front_end import power, product
from pipeline.recording import FloatArray

FIRST_PATH_TAP = 4
KEPT_TAPS = 128
EDGE_SHARE = 0.4


def align(frames: Frames) -> Frames:
    """Move each response's leading edge to one tap, and scale its first path to 1."""
    spectrum = fft.fft(frames)
    turns = fft.fftfreq(frames.shape[-1]).astype(np.float32)
    shift = np.zeros((*frames.shape[:-1], 1), np.float32)
    # An edge read between two taps is biased; read again near a tap, it is not.
    for _ in range(3):
        shift += _leading_edge(np.abs(frames)) - FIRST_PATH_TAP
        frames = fft.ifft(product(spectrum, np.exp(2j * np.pi * turns * shift)))
    first = frames[..., FIRST_PATH_TAP + 1 : FIRST_PATH_TAP + 2]
    aligned: Frames = frames[..., :KEPT_TAPS] * first.conj() / (power(first) + 1e-20)
    return aligned


def _leading_edge(heights: FloatArray) -> FloatArray:
    edge = EDGE_SHARE * heights.max(axis=-1, keepdims=True)
    above = (heights >= edge).argmax(axis=-1, keepdims=True)
    high, low = (np.take_along_axis(heights, tap, -1) for tap in (above, above - 1))
    taps: FloatArray = above - ((high - edge) / np.maximum(high - low, 1e-20)).clip(0, 1)
    return taps


def needs_alignment(runs: Iterable[Frames]) -> bool:
    """Say whether aligning halves the usual change between frames. A radar's own needs none."""

    def unrest(run: Frames) -> float:
        return float(
            np.median(power(np.diff(run, axis=0)).sum(-1) / (power(run[1:]).sum(-1) + 1e-20))
        )

    return bool(np.mean([unrest(align(run)) < unrest(run) / 2 for run in runs]) > 0.5)
