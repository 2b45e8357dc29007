"""Moving or at rest: all that a sensor on a limb can say of what its wearer is doing."""

from collections.abc import Sequence

import numpy as np

from pipeline.activities import MOVING, RESTING, UNKNOWN
from pipeline.errors import InputError
from pipeline.options import Options
from pipeline.recogniser import Feed, Parts, Progress, Recogniser, Result
from pipeline.recording import US_PER_S, Recording
from pipeline.signals import IMU
from pipeline.wearable.windows import Windower

WINDOWS = Windower(length=100, hop=50, columns=3)
MOVES_G = 0.08
# A hand rests for some seconds in the middle of anything.
RESTS_AFTER_US = 30 * US_PER_S


class Movement(Recogniser):
    signals = (IMU,)
    activities = (MOVING, RESTING)
    learns = False

    @classmethod
    def untrained(cls) -> "Movement":
        return cls()

    @classmethod
    def fit(
        cls, recordings: Sequence[Recording], options: Options, progress: Progress
    ) -> "Movement":
        raise InputError("movement needs no training: run harweb predict --method movement.")

    def step(self, feeds: Sequence[Feed]) -> list[Result]:
        windows, states = WINDOWS.cut(feeds)
        usable = windows.usable(WINDOWS.length)
        moves = (usable & (windows.values.var(axis=2).sum(axis=1) > MOVES_G**2)).tolist()
        times_us, moving = windows.time_us.tolist(), []
        for rows, feed, state in zip(windows.by_feed(), feeds, states, strict=True):
            moved_us = feed.state.get("moved_us")
            for time_us, moved in zip(times_us[rows], moves[rows], strict=True):
                moved_us = time_us if moved else moved_us
                moving.append(moved_us is not None and time_us - moved_us < RESTS_AFTER_US)
            state["moved_us"] = moved_us
        activity = np.where(usable, np.where(moving, MOVING, RESTING), UNKNOWN)
        return list(map(Result, windows.decisions(activity, usable.astype(float)), states))

    def save(self) -> Parts:
        return Parts()

    @classmethod
    def load(cls, parts: Parts) -> "Movement":
        return cls()
