"""From raw FMCW samples to range, speed and angle, and to points by CFAR detection."""

from functools import cache
from typing import NamedTuple

import numpy as np
from scipy import fft, ndimage

from pipeline.radar.frames import Frames
from pipeline.radar.mmwave.antennas import Antennas
from pipeline.recording import FloatArray

ANGLE_BINS = 64
GUARD_CELLS = 2
TRAINING_CELLS = 6
THRESHOLD_DB = 12.0


class Scales(NamedTuple):
    range_bin_m: float
    speed_bin_m_s: float


@cache
def hann(length: int) -> FloatArray:
    """A Hann window without zeros at its ends, so that a few chirps all count."""
    return np.hanning(length + 2)[1:-1].astype(np.float32)


def range_profiles(frames: Frames) -> Frames:
    """Turn the last axis from samples to range bins: half as many if the samples are real."""
    samples = frames.shape[-1]
    profiles: Frames
    if np.iscomplexobj(frames):
        profiles = fft.fft(frames * hann(samples), overwrite_x=True)
    else:
        # Real converters sit on a large offset, which would leak over the nearest bins.
        centred = frames - frames.mean(axis=-1, keepdims=True)
        profiles = fft.rfft(centred * hann(samples), overwrite_x=True)[..., : samples // 2]
    return profiles


def doppler(profiles: Frames) -> Frames:
    """Turn (..., chirp, range) into (..., speed, range), with speed zero at ``n_chirps // 2``."""
    chirps = profiles.shape[-2]
    # Turning each chirp's phase centres the spectrum without a copy to shift it.
    turns = np.exp(2j * np.pi * (chirps // 2) * np.arange(chirps) / chirps)
    window = (hann(chirps) * turns).astype(np.complex64)
    spectrum: Frames = fft.fft(profiles * window[:, None], axis=-2, overwrite_x=True)
    return spectrum


def power(values: Frames) -> FloatArray:
    squares: FloatArray = values.real**2 + values.imag**2
    return squares


def product(one: Frames, other: Frames) -> Frames:
    """Multiply alike for any size of batch. ``*`` swaps large operands, which then round apart."""
    products: Frames = np.multiply(one, other)
    return products


def cfar_ratio(cells: FloatArray) -> FloatArray:
    """Divide each cell of (speed, range) by the mean of the ring of training cells around it."""

    def box(reach: int) -> tuple[FloatArray, int]:
        size = [min(2 * reach + 1, length - 1 + length % 2) for length in cells.shape]
        count = size[0] * size[1]
        means = ndimage.uniform_filter(cells, size, np.float64, mode=("wrap", "reflect"))
        return means * count, count

    outer, outer_count = box(GUARD_CELLS + TRAINING_CELLS)
    inner, inner_count = box(GUARD_CELLS)
    # The floor keeps rounding error, in a frame without noise, from passing as targets.
    floor = float(cells.max()) * 1e-9 + 1e-30
    ratio: FloatArray = cells / np.maximum((outer - inner) / (outer_count - inner_count), floor)
    return ratio


def point_cloud(frame: Frames, scales: Scales, antennas: Antennas) -> FloatArray:
    """Return what moves in one (antenna, chirp, sample) frame, as rows of `POINT_COLUMNS`."""
    profiles = range_profiles(frame)
    profiles -= profiles.mean(axis=1, keepdims=True)
    cube = doppler(profiles)
    cells = power(cube).sum(axis=0)
    ratio = cfar_ratio(cells)
    speeds, ranges = np.nonzero(ratio > 10 ** (THRESHOLD_DB / 10))
    chirps, bins = cells.shape
    around = [
        cells[(speeds + up) % chirps, np.clip(ranges + out, 0, bins - 1)]
        for up in (-1, 0, 1)
        for out in (-1, 0, 1)
    ]
    peaks = cells[speeds, ranges] >= np.max(around, axis=0)
    speeds, ranges = speeds[peaks], ranges[peaks]
    echoes = cube[:, speeds, ranges]
    strongest = power(antennas.beams(echoes, ANGLE_BINS, axis=0)).argmax(axis=0)
    across = (2 * strongest / ANGLE_BINS - 1) * (len(antennas.row) > 1)
    up = np.angle(antennas.rise(echoes, axis=0)) / np.pi
    ahead = np.sqrt(np.maximum(1 - across**2 - up**2, 0))
    place = np.column_stack([across, ahead, up]) * ranges[:, None] * scales.range_bin_m
    speed_m_s = (speeds - chirps // 2) * scales.speed_bin_m_s
    return np.column_stack([place, speed_m_s, 10 * np.log10(ratio[speeds, ranges])])
