"""``mmwave``: how much moves at each range, speed and angle, classified by trees."""

from collections.abc import Sequence
from typing import Self

import numpy as np

from pipeline.errors import InputError
from pipeline.mmwave.antennas import Antennas
from pipeline.mmwave.front_end import doppler, power, range_profiles
from pipeline.radar import motion
from pipeline.radar.frames import Frames
from pipeline.radar.recogniser import DefaultRecogniser
from pipeline.radar.windows import FrontEnd, frame_facts, level, probes
from pipeline.recogniser import State
from pipeline.recording import FloatArray, Recording
from pipeline.signals import FMCW

SPEED_BANDS = 8


class FmcwFrontEnd(FrontEnd, frozen=True):
    """What the methods for raw FMCW frames share."""

    real: bool

    @property
    def antennas(self) -> Antennas:
        return Antennas.usual(self.frame_shape[0])

    def blank_frames(self) -> Frames:
        return np.ones((8, *self.frame_shape), np.float32 if self.real else np.complex64)

    def profiles(self, frames: Frames) -> Frames:
        if self.real and np.iscomplexobj(frames):
            if frames.imag.any():
                raise InputError("The model reads real samples, but these frames are complex.")
            frames = frames.real
        elif not (self.real or np.iscomplexobj(frames)):
            raise InputError("The model reads complex samples, but these frames are real.")
        return range_profiles(frames)


def is_real(recordings: Sequence[Recording]) -> bool:
    return not np.iscomplexobj(recordings[0].samples.values)


class MmwaveFrontEnd(FmcwFrontEnd, frozen=True):
    band_starts: tuple[int, ...]

    @classmethod
    def fit(cls, recordings: Sequence[Recording]) -> Self:
        facts = frame_facts(recordings)
        runs = (range_profiles(run[:, :, 0]) for run in probes(recordings))
        return cls(*facts, is_real(recordings), motion.band_starts(runs))

    def reduce(self, frames: Frames, carry: State) -> tuple[FloatArray, State]:
        profiles = self.profiles(frames)
        means = profiles.mean(axis=2)
        moves, carry = motion.moving(means, self.frame_s, carry)
        # Less the background, but with what moves too slowly to show within one frame.
        cube = doppler(profiles - (means - moves.slow)[:, :, None])
        columns = [*motion.tracks(moves), *self._speeds(power(cube).sum(axis=1))]
        columns += self._sides(cube)
        columns += motion.profiles_by_band(moves, self.band_starts)
        return np.column_stack(columns), carry

    def _speeds(self, cells: FloatArray) -> list[FloatArray]:
        """From (n_frames, speed, range): the power by speed, and where what is fast is."""
        chirps = cells.shape[1]
        by_speed = cells.sum(axis=2)
        # Bands are narrow around zero, where most of a person's movement is.
        steps = np.linspace(-1, 1, SPEED_BANDS, endpoint=False) + 1 / SPEED_BANDS
        edges = np.ceil(chirps // 2 + np.sign(steps) * steps**2 * chirps / 2)
        starts = np.unique(np.append(edges, 0).clip(0, chirps - 1)).astype(int)
        speeds = np.arange(chirps, dtype=np.float32) - chirps // 2
        shares = by_speed / (by_speed.sum(axis=1, keepdims=True) + motion.TINY)
        fast = (cells * np.abs(speeds)[:, None]).sum(axis=1)
        banded = level(np.add.reduceat(by_speed, starts, axis=1))
        return [banded, (shares * speeds).sum(axis=1), *motion.place(fast)]

    def _sides(self, cube: Frames) -> list[FloatArray]:
        """Describe the left and the right of the room apart, as two people may be there."""
        antennas = self.antennas
        if len(antennas.row) < 4:
            return []
        beams = antennas.beams(cube, 8, axis=1)
        cells = power(beams)
        columns = [level(cells.sum(axis=(2, 3)))]
        pairs = Antennas(list(range(len(antennas.above))), [], [])
        for side in (slice(1, 4), slice(5, 8)):
            columns += self._speeds(cells[:, side].sum(axis=1))
            if antennas.above:
                above, below = (
                    pairs.beams(cube[:, rows], 8, axis=1)[:, side]
                    for rows in (antennas.above, antennas.below)
                )
                columns += motion.likeness(above, below, (1, 2, 3))
        return columns

    def describe(self, rows: FloatArray) -> FloatArray:
        return motion.describe(rows, len(self.band_starts))


class Mmwave(DefaultRecogniser):
    signals = (FMCW,)
    front_end = MmwaveFrontEnd
