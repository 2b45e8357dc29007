"""Spells without movement, and spells of lying in one position, from an accelerometer."""

from collections.abc import Callable
from math import cos, dist, hypot, radians

import msgspec

from pipeline.conditions import Change, Kind
from pipeline.live.looks import Look, Vector, after
from pipeline.recording import US_PER_S

STILL, UNTURNED = Kind.STILL, Kind.UNTURNED
MOVED_G = 0.15
TURNED_COSINE = cos(radians(30))
# A new position counts once it is held, so a reach for a glass is not a turn.
TURN_HELD_US = 30 * US_PER_S
# Shorter spells than this are ordinary rest, and are not recorded.
SHORTEST_US = 5 * 60 * US_PER_S


class Stillness(msgspec.Struct):
    looked_us: int | None = None
    rest: Vector | None = None
    moved_us: int = 0
    position: Vector | None = None
    turned_us: int = 0
    turning_us: int | None = None
    open: set[Kind] = set()

    def follow(self, looks: list[Look], is_lying: Callable[[int], bool]) -> list[Change]:
        """``is_lying`` says whether, at a time, the wearer was last known to be lying."""
        changes: list[Change] = []
        for time_us, now in after(looks, self.looked_us):
            self.looked_us = time_us
            if self.rest is None or dist(self.rest, now) > MOVED_G:
                self.rest, self.moved_us = now, time_us
            if not is_lying(time_us) or self._has_turned(time_us, now):
                self.position, self.turned_us, self.turning_us = now, time_us, None
            for kind, since_us in (STILL, self.moved_us), (UNTURNED, self.turned_us):
                if (lasting := time_us - since_us >= SHORTEST_US) != (kind in self.open):
                    self.open ^= {kind}
                    changes.append(Change(kind, lasting, since_us, since_us))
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
