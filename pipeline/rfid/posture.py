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
UPRIGHT_UNDER_DEG = 55
LYING_OVER_DEG = 70
# The chance of lying is even at this angle, and its odds grow e-fold with each step.
EVEN_DEG, STEP_DEG = 60, 3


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
        front, up, side = np.ascontiguousarray(feed.samples.values[:, :3].T)
        tilt_deg = np.degrees(np.arctan2(np.hypot(front, side), up))
        posture = feed.state.get("posture", UNKNOWN)
        postures = []
        for tilt in tilt_deg.tolist():
            if tilt < UPRIGHT_UNDER_DEG:
                posture = UPRIGHT
            elif tilt > LYING_OVER_DEG:
                posture = LYING
            postures.append(posture)
        lying = 1 / (1 + np.exp((EVEN_DEG - tilt_deg) / STEP_DEG))
        said = np.array(postures)
        confidence = np.select([said == LYING, said == UPRIGHT], [lying, 1 - lying], 0)
        decisions = Decisions.of(feed.samples.time_us, said, confidence)
        return Result(decisions, {"posture": posture})

    def save(self) -> Parts:
        return Parts()

    @classmethod
    def load(cls, parts: Parts) -> Self:
        return cls()
