"""``uwb``: align on the first path, remove the static room, and classify what changes."""

from collections.abc import Sequence
from typing import Self

import numpy as np

from pipeline.radar import motion
from pipeline.radar.frames import Frames
from pipeline.radar.recogniser import DefaultRecogniser
from pipeline.radar.uwb.alignment import align, needs_alignment
from pipeline.radar.windows import FrontEnd, frame_facts, probes
from pipeline.recogniser import State
from pipeline.recording import FloatArray, Recording
from pipeline.signals import UWB


class UwbFrontEnd(FrontEnd, frozen=True):
    aligns: bool
    band_starts: tuple[int, ...]

    @classmethod
    def fit(cls, recordings: Sequence[Recording]) -> Self:
        facts = frame_facts(recordings)
        aligns = needs_alignment(probes(recordings))
        runs = (align(run) if aligns else run for run in probes(recordings))
        return cls(*facts, aligns, motion.band_starts(runs))

    def reduce(self, frames: Frames, carry: State) -> tuple[FloatArray, State]:
        moves, carry = motion.moving(align(frames) if self.aligns else frames, self.frame_s, carry)
        columns = [*motion.tracks(moves), *motion.profiles_by_band(moves, self.band_starts)]
        return np.column_stack(columns), carry

    def describe(self, rows: FloatArray) -> FloatArray:
        return motion.describe(rows, len(self.band_starts))

    def names(self) -> list[str]:
        tracks = motion.track_names(self.frame_shape[0])
        return motion.names(tracks, len(self.band_starts), ("change", "slow"))


class Uwb(DefaultRecogniser):
    signals = (UWB,)
    front_end = UwbFrontEnd
