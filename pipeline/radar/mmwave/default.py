"""``mmwave``: how much moves at each range, speed and angle, classified by trees."""

from collections.abc import Sequence
from typing import Self

import numpy as np

from pipeline.errors import InputError
from pipeline.radar import motion
from pipeline.radar.frames import Frames
from pipeline.radar.mmwave.antennas import Antennas
from pipeline.radar.mmwave.front_end import doppler, power, range_profiles
from pipeline.radar.recogniser import DefaultRecogniser
from pipeline.radar.windows import (
    SPREAD,
    FrontEnd,
    frame_facts,
    level,
    named,
    probes,
    spread,
    stretches,
)
from pipeline.recogniser import State
from pipeline.recording import FloatArray, IntArray, Recording
from pipeline.signals import FMCW

SPEED_BANDS = 8
PROFILES = 3
AROUND_BINS = (-4, -2, 3, 6)
NOISE_MARGIN = 3


class FmcwFrontEnd(FrontEnd, frozen=True):
    """What the methods for raw FMCW frames share."""

    real: bool

    @property
    def antennas(self) -> Antennas:
        return Antennas.usual(self.frame_shape[0])

    @property
    def tells_sides(self) -> bool:
        return len(self.antennas.row) >= 4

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
        columns = [*motion.tracks(moves), *_speeds(power(cube).sum(axis=1))]
        limbs = _limbs(profiles - means[:, :, None])
        _, middle, width = motion.place(limbs - 1)
        columns += [level(limbs.max(axis=1)), middle, width]
        columns += _around_the_body(moves, limbs)
        if self.tells_sides:
            columns += self._sides(cube)
        columns += motion.profiles_by_band(moves, self.band_starts)
        columns.append(level(np.maximum.reduceat(limbs, self.band_starts, axis=1)))
        return np.column_stack(columns), carry

    def _sides(self, cube: Frames) -> list[FloatArray]:
        """Describe the left and the right of the room apart, as two people may be there."""
        antennas = self.antennas
        cells = power(antennas.beams(cube, 8, axis=1))
        columns = [level(cells.sum(axis=(2, 3)))]
        raised = antennas.stacked_beams(cube, 8, axis=1) if antennas.above else None
        for side in (slice(1, 4), slice(5, 8)):
            columns += _speeds(cells[:, side].sum(axis=1))
            if raised:
                columns += motion.likeness(raised[0][:, side], raised[1][:, side], (1, 2, 3))
        return columns

    def describe(self, rows: FloatArray) -> FloatArray:
        n_bands = len(self.band_starts)
        if not self.tells_sides:
            return motion.describe(rows, n_bands, PROFILES)
        width = len(_speed_starts(self.frame_shape[1])) + (6 if self.antennas.above else 4)
        stop = rows.shape[1] - PROFILES * n_bands
        whole, left, right, profiles = np.split(
            rows, [stop - 2 * width, stop - width, stop], axis=1
        )
        # The busier side goes first, so that a pair is learnt once and not once each way round.
        sides = sorted((left, right), key=lambda side: -side[:, 0].std())
        described = [motion.describe(np.hstack([whole, profiles]), n_bands, PROFILES)]
        return np.concatenate(described + [_of_side(side) for side in sides])

    def names(self) -> list[str]:
        place, zones = ("level", "range", "width"), range(1, len(AROUND_BINS) + 2)
        speeds = ["speed", *named(["fast"], *place)]
        speeds += [f"speed_band_{n + 1}" for n in range(len(_speed_starts(self.frame_shape[1])))]
        columns = [*motion.track_names(self.frame_shape[0]), *speeds, *named(["limbs"], *place)]
        columns += [f"{kind}_zone_{zone}" for kind in ("change", "limbs") for zone in zones]
        sides = []
        if self.tells_sides:
            columns += [f"beam_{number}" for number in range(1, 9)]
            speeds += ["rise_real", "rise_imag"] if self.antennas.above else []
            for side in ("busier", "calmer"):
                own = [f"{side}_side_{name}" for name in speeds]
                sides += named(own, *SPREAD, "quarter_4", "with_speed", "with_range")
        return motion.names(columns, len(self.band_starts), ("change", "slow", "limbs")) + sides


def _limbs(within_frame: Frames) -> FloatArray:
    """Return, by range, how far above the noise something moves within one frame; at least 1.

    A swaying trunk swamps the change between frames. Only limbs are fast enough to show here.
    """
    cells = power(within_frame).sum(axis=(1, 2))
    noise = NOISE_MARGIN * np.median(cells, axis=1, keepdims=True)
    limbs: FloatArray = np.maximum(cells / (noise + motion.TINY), 1)
    return limbs


def _around_the_body(moves: motion.Motion, limbs: FloatArray) -> list[FloatArray]:
    """Describe movement by its distance from the trunk, wherever in the room that is."""
    slow = power(moves.slow).sum(axis=1)
    offsets = np.arange(slow.shape[1]) - slow.argmax(axis=1)[:, None]
    zones = np.digitize(offsets, AROUND_BINS)[:, None] == np.arange(len(AROUND_BINS) + 1)[:, None]
    change = power(moves.change).sum(axis=1)
    shares = (zones * change[:, None]).sum(axis=2) / (slow.max(axis=1, keepdims=True) + motion.TINY)
    return [level(shares + 1e-5), level(np.where(zones, limbs[:, None], 1).max(axis=2))]


def _of_side(rows: FloatArray) -> FloatArray:
    rows = rows[1:] if len(rows) > 1 else rows
    centred = rows - rows.mean(axis=0)
    # What goes with speed, and with range, tells leaning forward from sinking down.
    together = [(centred * centred[:, [column]]).mean(axis=0) for column in (0, 2)]
    parts = [spread(rows), stretches(rows, 4)[-1], *together]
    return np.concatenate([part.ravel() for part in parts])


def _speed_starts(chirps: int) -> IntArray:
    """Bands are narrow around zero, where most of a person's movement is."""
    steps = np.linspace(-1, 1, SPEED_BANDS, endpoint=False) + 1 / SPEED_BANDS
    edges = np.ceil(chirps // 2 + np.sign(steps) * steps**2 * chirps / 2)
    return np.unique(np.append(edges, 0).clip(0, chirps - 1)).astype(np.int64)


def _speeds(cells: FloatArray) -> list[FloatArray]:
    """From (n_frames, speed, range): mean speed, where what is fast is, and power by speed."""
    chirps, by_speed = cells.shape[1], cells.sum(axis=2)
    speeds = np.arange(chirps, dtype=np.float32) - chirps // 2
    shares = by_speed / (by_speed.sum(axis=1, keepdims=True) + motion.TINY)
    fast = (cells * np.abs(speeds)[:, None]).sum(axis=1)
    banded = level(np.add.reduceat(by_speed, _speed_starts(chirps), axis=1))
    return [(shares * speeds).sum(axis=1), *motion.place(fast), banded]


class Mmwave(DefaultRecogniser):
    signals = (FMCW,)
    front_end = MmwaveFrontEnd
