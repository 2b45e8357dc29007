"""Lying or upright, from the direction of gravity alone. It needs no training."""

from collections.abc import Sequence
from typing import Self

import numpy as np

from pipeline.activities import LYING, UNKNOWN, UPRIGHT
from pipeline.errors import InputError
from pipeline.options import Options
from pipeline.recogniser import Decisions, Feed, Parts, Progress, Recogniser, Result
from pipeline.recording import Recording
from pipeline.signals import RFID

# The trunk's angle from the vertical. Between the two, the last posture holds.
UPRIGHT_UNDER_DEG = 50
LYING_OVER_DEG = 65


class Posture(Recogniser):
    signals = (RFID,)
    learns = False
    activities = (LYING, UPRIGHT)

    @classmethod
    def untrained(cls) -> Self:
        return cls()

    @classmethod
    def fit(cls, recordings: Sequence[Recording], options: Options, progress: Progress) -> Self:
        raise InputError("posture needs no training: run harweb predict --method posture.")

    def step(self, feeds: Sequence[Feed]) -> list[Result]:
        return [self._step(feed) for feed in feeds]

    def _step(self, feed: Feed) -> Result:
        front, up, side = feed.samples.values[:, :3].T
        tilt_deg = np.degrees(np.arctan2(np.hypot(front, side), up))
        posture = feed.state.get("posture", UNKNOWN)
        postures = []
        for tilt in tilt_deg.tolist():
            if tilt < UPRIGHT_UNDER_DEG:
                posture = UPRIGHT
            elif tilt > LYING_OVER_DEG:
                posture = LYING
            postures.append(posture)
        middle_deg = (UPRIGHT_UNDER_DEG + LYING_OVER_DEG) / 2
        confidence = np.clip(0.5 + np.abs(tilt_deg - middle_deg) / 50, 0.5, 1)
        decisions = Decisions.of(feed.samples.time_us, postures, confidence)
        return Result(decisions, {"posture": posture})

    def save(self) -> Parts:
        return Parts()

    @classmethod
    def load(cls, parts: Parts) -> Self:
        return cls()
