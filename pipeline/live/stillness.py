"""Spells without movement, and spells of lying in one position, from an accelerometer."""

from math import cos, dist, hypot, radians

import msgspec
import numpy as np

from pipeline.conditions import Change, Kind
from pipeline.recording import US_PER_S, BoolArray, IntArray, Samples

LOOK_EVERY_US = US_PER_S // 4
MOVED_G = 0.15
TURNED_COSINE = cos(radians(30))
# A new position counts once it is held, so a reach for a glass is not a turn.
TURN_HELD_US = 30 * US_PER_S
# Shorter spells than this are ordinary rest, and are not recorded.
SHORTEST_US = 5 * 60 * US_PER_S

Vector = tuple[float, float, float]


def looks(samples: Samples, looked_us: int | None) -> IntArray:
    """Return the rows of the first sample in each quarter of a second after ``looked_us``."""
    ticks = samples.time_us // LOOK_EVERY_US
    before = ticks[0] - 1 if looked_us is None else looked_us // LOOK_EVERY_US
    return np.flatnonzero(ticks > np.concatenate([[before], ticks[:-1]]))


class Stillness(msgspec.Struct):
    looked_us: int | None = None
    rest: Vector | None = None
    moved_us: int = 0
    position: Vector | None = None
    turned_us: int = 0
    turning_us: int | None = None
    open: set[Kind] = set()

    def follow(self, samples: Samples, lying: BoolArray) -> list[Change]:
        """``lying`` says for each sample whether the wearer was last known to be lying."""
        rows = looks(samples, self.looked_us)
        changes: list[Change] = []
        for time_us, (x, y, z), is_lying in zip(
            samples.time_us[rows].tolist(),
            samples.values[rows, :3].tolist(),
            lying[rows].tolist(),
            strict=True,
        ):
            self.looked_us = time_us
            if self.rest is None or dist(self.rest, (x, y, z)) > MOVED_G:
                self.rest, self.moved_us = (x, y, z), time_us
            if not is_lying or self._has_turned(time_us, (x, y, z)):
                self.position, self.turned_us, self.turning_us = (x, y, z), time_us, None
            self._note(Kind.STILL, self.moved_us, time_us, changes)
            self._note(Kind.UNTURNED, self.turned_us, time_us, changes)
        return changes

    def _has_turned(self, time_us: int, now: Vector) -> bool:
        if (was := self.position) is None:
            return True
        along = was[0] * now[0] + was[1] * now[1] + was[2] * now[2]
        if along >= TURNED_COSINE * hypot(*was) * hypot(*now):
            self.turning_us = None
            return False
        if self.turning_us is None:
            self.turning_us = time_us
        return time_us - self.turning_us >= TURN_HELD_US

    def _note(self, kind: Kind, since_us: int, time_us: int, changes: list[Change]) -> None:
        lasting = time_us - since_us >= SHORTEST_US
        if lasting != (kind in self.open):
            self.open ^= {kind}
            changes.append(Change(kind, lasting, since_us, since_us))
