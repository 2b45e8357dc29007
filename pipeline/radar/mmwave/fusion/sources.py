"""The paper's four sources of features, from a window of FMCW frames."""

from collections.abc import Sequence
from functools import cached_property
from typing import Self

import numpy as np

from pipeline.radar import motion
from pipeline.radar.frames import Frames
from pipeline.radar.mmwave.antennas import Antennas
from pipeline.radar.mmwave.default import FmcwFrontEnd, is_real
from pipeline.radar.mmwave.front_end import power, range_profiles
from pipeline.radar.mmwave.time_frequency import BINS, IMAGES, WINDOW
from pipeline.radar.windows import frame_facts, level, probes, stretches
from pipeline.recogniser import State
from pipeline.recording import FloatArray, Recording

OFFSETS, RANGE, ANGLE = "offsets", "range", "angle"
SINGULAR_VALUES = 16
MOST_RANGE_CELLS = 64
MOST_CHIRPS = 16
FEW_CHIRPS = 8
SHORT_WINDOW = 31
INSTANTS = 64
TIME_STEPS = 16


def offsets(elevation: Frames, azimuth: Frames) -> FloatArray:
    """Algorithm 1: mean, deviation, skewness, kurtosis, variance and second central moment.

    The signal is complex, so these are magnitudes; the moment is taken without a conjugate.
    """
    signal = (elevation + azimuth * np.exp(-0.5j * np.pi)).astype(np.complex128)
    centred = signal - signal.mean()
    variance = power(centred).mean()
    standard = centred / (np.sqrt(variance) or 1)
    skewness, kurtosis = (standard**3).mean(), (power(standard) ** 2).mean()
    moment = (centred**2).mean()
    six: FloatArray = np.abs([signal.mean(), variance**0.5, skewness, kurtosis, variance, moment])
    return six


def interleaved(elevation: FloatArray, azimuth: FloatArray) -> FloatArray:
    return np.stack([elevation, azimuth], axis=-1).reshape(*azimuth.shape[:-1], -1)


def singular_values(images: FloatArray, count: int) -> FloatArray:
    """Return the logarithms of each image's ``count`` largest, which the paper calls PCANet."""
    values = np.linalg.svd(images.astype(np.float64), compute_uv=False)[..., :count]
    absent = [(0, 0)] * (values.ndim - 1) + [(0, count - values.shape[-1])]
    return level(np.maximum(np.pad(values, absent), 1e-4 * values[..., :1]))


class FusionFrontEnd(FmcwFrontEnd, frozen=True, dict=True):
    unit: float
    """The usual size of a moving echo, by which samples are divided to fit half precision."""
    images: tuple[str, ...] = ("mhs",)
    margins: bool = True

    @classmethod
    def fit(cls, recordings: Sequence[Recording]) -> Self:
        facts = frame_facts(recordings)
        changes = (np.diff(range_profiles(run[:, 0, 0]), axis=0) for run in probes(recordings))
        unit = float(np.median([np.abs(change).max() for change in changes]))
        return cls(*facts, is_real(recordings), unit or 1.0)

    @property
    def slow_samples(self) -> int:
        """Of each frame. A few chirps span too little time to be a signal, and are averaged."""
        chirps = self.frame_shape[1]
        return min(chirps, MOST_CHIRPS) if chirps >= FEW_CHIRPS else 1

    @property
    def range_starts(self) -> range:
        bins = self.frame_shape[2] // (2 if self.real else 1)
        return range(0, bins, -(-bins // MOST_RANGE_CELLS))

    def reduce(self, frames: Frames, carry: State) -> tuple[FloatArray, State]:
        """A row: the level of change, two range profiles, two slow-time signals, and angles."""
        profiles = self.profiles(frames) / np.float32(self.unit)
        means = profiles.mean(axis=2)
        moves, carry = motion.moving(means, self.frame_s, carry)
        echoes = profiles[:, :, :MOST_CHIRPS] - (means - moves.slow)[:, :, None]
        antennas = self.antennas
        # Elevation, then azimuth. A flat array gives the two ends of its row instead.
        two = echoes[:, [(antennas.above or antennas.row)[-1], antennas.row[0]]]
        cells = power(two).mean(axis=2)
        by_range = np.sqrt(np.add.reduceat(cells, self.range_starts, axis=2))
        # Range bins of one echo alternate in sign, and would cancel in a plain sum.
        weights = cells / (cells.max(axis=2, keepdims=True) + motion.TINY)
        weights[..., 1::2] *= -1
        signal = (two * weights[:, :, None]).sum(axis=3)
        if self.slow_samples == 1:
            signal = signal.mean(axis=2, keepdims=True)
        parts = [level(power(moves.change).sum(axis=(1, 2))), by_range, signal.real, signal.imag]
        if len(antennas.row) > 1:
            parts += self._angles(echoes, moves)
        return np.hstack([part.reshape(len(frames), -1) for part in parts]), carry

    def _angles(self, echoes: Frames, moves: motion.Motion) -> list[FloatArray]:
        """Describe each frame's range-elevation and range-azimuth image."""
        antennas = self.antennas
        count = 8 if self.tells_sides else 4
        beams = antennas.beams(echoes, count, axis=1)
        azimuth = power(beams).mean(axis=2)
        elevation = azimuth
        if antennas.above:
            column = Antennas([antennas.below[0], antennas.above[0]], [], [])
            elevation = power(column.beams(echoes, count, axis=1)).mean(axis=2)
        parts = [interleaved(*(singular_values(np.sqrt(i), 2) for i in (elevation, azimuth)))]
        if self.margins:
            shift = motion.likeness(beams[:, :, 1:], beams[:, :, :-1], (2, 3))
            parts += [shift[1], shift[0], *motion.place(azimuth)]
            parts += [level(power(antennas.beams(moves.change, count, axis=1)).sum(axis=2))]
            if antennas.above:
                parts += motion.likeness(*antennas.stacked_beams(echoes, count, axis=1), (2, 3))
        return parts

    def sources(self, rows: FloatArray) -> dict[str, FloatArray]:
        """Return each source's features: a vector, or (time, value) for `ANGLE`."""
        rows = rows[1:] if len(rows) > 1 else rows
        edges = np.cumsum([1, 2 * len(self.range_starts), *[2 * self.slow_samples] * 2])
        _, by_range, real, imag, angles = np.split(rows, edges, axis=1)
        signals = (real + 1j * imag).reshape(len(rows), 2, -1).swapaxes(0, 1).reshape(2, -1)
        profiles = by_range.reshape(len(rows), 2, -1).transpose(1, 2, 0)
        found = {OFFSETS: level(offsets(*signals)), RANGE: self._of_images(profiles)}
        long = self.slow_samples * self.window_s / self.frame_s >= 3 * WINDOW
        for name in self.images:
            window = WINDOW if long else SHORT_WINDOW
            images = np.stack([IMAGES[name](own, INSTANTS, BINS, window) for own in signals])
            found[name] = self._of_images(images)
        if angles.size:
            found[ANGLE] = self._busier_first(stretches(angles, TIME_STEPS))
        return found

    def _busier_first(self, angles: FloatArray) -> FloatArray:
        """Mirror the beams if the right is busier, so that a pair is learnt once; say if so."""
        if not (self.margins and self.tells_sides):
            return angles
        values, by_beam = angles[:, :4], angles[:, 4:].reshape(len(angles), -1, 8)
        speeds = by_beam[:, 0].std(axis=0)
        mirrored = speeds[5:8].sum() > speeds[1:4].sum()
        by_beam = by_beam[..., -np.arange(8)] if mirrored else by_beam
        return np.column_stack([values, by_beam.reshape(len(angles), -1), [mirrored] * len(angles)])

    def _of_images(self, images: FloatArray) -> FloatArray:
        """From (2, range or frequency, time): singular values, then the two margins."""
        parts = [interleaved(*singular_values(images, SINGULAR_VALUES))]
        if self.margins:
            energy = (images.astype(np.float64) ** 2).sum(axis=0)
            down = level(stretches(energy, min(len(energy), 32)).mean(axis=1))
            # Sorted, as a movement may come anywhere in the window.
            parts += [down - down.max(), np.sort(level(stretches(energy.T, 8).mean(axis=1)))]
        return np.concatenate(parts)

    def describe(self, rows: FloatArray) -> FloatArray:
        return np.concatenate([part.ravel() for part in self.sources(rows).values()])

    @cached_property
    def shapes(self) -> dict[str, tuple[int, ...]]:
        """The sources that this radar supplies, in the order of `describe`."""
        rows, _ = self.reduce(self.blank_frames(), {})
        return {name: part.shape for name, part in self.sources(rows).items()}

    def apart(self, features: FloatArray) -> dict[str, FloatArray]:
        """Divide (n_windows, n_features) among the sources."""
        edges = np.cumsum([np.prod(shape) for shape in self.shapes.values()])
        parts = zip(self.shapes.items(), np.split(features, edges[:-1], axis=1), strict=True)
        return {name: part.reshape(len(features), *shape) for (name, shape), part in parts}
