"""Tell when a wearable is plainly not where it is said to be.

A hand flips over in half a second, many times an hour. A trunk hardly ever does.
"""

from math import cos, hypot, radians
from operator import add, sub

import msgspec
import numpy as np

from pipeline.live.looks import tick_starts
from pipeline.placements import Placement
from pipeline.recording import US_PER_S, Samples

TICK_US = US_PER_S // 2
FLIPPED_COSINE = cos(radians(45))
MOVES_G = 0.05
# Trunks did not reach 26 flips in 10 minutes, even in laboratories' exercises laid end to end.
FLIPS, ARM_WITHIN_US = 30, 600 * US_PER_S
# The doubt ends when as many flips take this long.
OVER_AFTER_US = 2 * 3600 * US_PER_S
# In an ordinary day, a wrist never needed half as much movement for as many flips.
TRUNK_AFTER_TICKS = 3600


class Misplacement(msgspec.Struct, omit_defaults=True):
    tick: int = 0
    sums: tuple[float, ...] = ()
    """Of the half second that is going on: x, y, z, their squares, and the count."""
    last: tuple[float, float, float] | None = None
    moving_ticks: int = 0
    flips: list[tuple[int, int]] = []
    """The time of each of the latest, and `moving_ticks` then."""
    seems: str = ""
    """Where it seems to be, if that is not where it is said to be."""

    def follow(self, samples: Samples, placement: str) -> None:
        # No recording says how a pocket's flips differ.
        if placement == Placement.POCKET:
            return
        times_us = samples.time_us.tolist()
        starts = tick_starts(times_us, TICK_US)
        values = samples.values[:, :3].astype(np.float64)
        totals, squares = (np.add.reduceat(v, starts).tolist() for v in (values, values * values))
        counts = map(sub, [*starts[1:], len(times_us)], starts)
        for start, total, square, count in zip(starts, totals, squares, counts, strict=True):
            sums = (*total, sum(square), count)
            tick = times_us[start] // TICK_US
            if tick == self.tick and self.sums:
                self.sums = tuple(map(add, self.sums, sums))
                continue
            if self.sums:
                self._end_tick(placement)
            if tick != self.tick + 1:
                self.last = None
            self.tick, self.sums = tick, sums

    def _end_tick(self, placement: str) -> None:
        x, y, z, squares, count = self.sums
        now, was, time_us = (x / count, y / count, z / count), self.last, self.tick * TICK_US
        self.last, size_g = now, hypot(*now)
        self.moving_ticks += squares / count - size_g**2 > MOVES_G**2
        if was:
            along = was[0] * now[0] + was[1] * now[1] + was[2] * now[2]
            if along < FLIPPED_COSINE * hypot(*was) * size_g:
                self.flips = [*self.flips[1 - FLIPS :], (time_us, self.moving_ticks)]
        since_us, ticks_then = self.flips[0] if len(self.flips) == FLIPS else (None, 0)
        if placement == Placement.WRIST:
            is_steady = self.moving_ticks - ticks_then > TRUNK_AFTER_TICKS
            self.seems = Placement.WAIST.value if is_steady else ""
        elif since_us is not None:
            within_us = OVER_AFTER_US if self.seems else ARM_WITHIN_US
            self.seems = Placement.WRIST.value if time_us - since_us <= within_us else ""
