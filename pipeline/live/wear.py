"""Tell a sensor that lies on a table from one that is worn.

The rule is GGIR's (van Hees and others, 2013): on two axes, a standard deviation under 13 mg and
a range under 50 mg. It departs in three ways. The stretch grows from the last movement, so that
it needs no later sample. It must last 55 minutes, not 60. The range is taken after light
smoothing, because a cheap sensor's noise alone spans 50 mg in an hour.
"""

import msgspec

from pipeline.live.looks import Look, Vector, after
from pipeline.recording import US_PER_S
from pipeline.wearable.wear_limits import (
    MOST_DEVIATION_G,
    MOST_RANGE_G,
    NOT_WORN_AFTER_US,
    STILL_AXES,
)

# The share of each new look in the smoothed value.
SMOOTHING = 0.25
# Nothing is known of a longer silence, so stillness is counted afresh after it.
LONGEST_SILENCE_US = 5 * 60 * US_PER_S


class Axis(msgspec.Struct, array_like=True):
    smooth: float
    low: float
    high: float
    total: float = 0
    squares: float = 0

    def add(self, value_g: float) -> None:
        self.smooth += SMOOTHING * (value_g - self.smooth)
        if self.smooth < self.low:
            self.low = self.smooth
        if self.smooth > self.high:
            self.high = self.smooth
        self.total += value_g
        self.squares += value_g * value_g

    def is_quiet(self, count: int) -> bool:
        variance = self.squares / count - (self.total / count) ** 2
        return variance < MOST_DEVIATION_G**2 and self.high - self.low < MOST_RANGE_G


class Wear(msgspec.Struct):
    looked_us: int | None = None
    since_us: int = 0
    count: int = 0
    axes: list[Axis] = []
    not_worn: bool = False

    def follow(self, looks: list[Look]) -> tuple[list[int], list[bool]]:
        """Return the times of the looks taken, and whether it seems not to be worn.

        The latter has one more item: before the first look, and then from each look on.
        """
        times_us, flags = [], [self.not_worn]
        for time_us, values_g in after(looks, self.looked_us):
            self._look(time_us, values_g)
            times_us.append(time_us)
            flags.append(self.not_worn)
        return times_us, flags

    def _look(self, time_us: int, values_g: Vector) -> None:
        unbroken = self.not_worn or time_us - (self.looked_us or 0) <= LONGEST_SILENCE_US
        self.looked_us, self.count, still = time_us, self.count + 1, 0
        for axis, value_g in zip(self.axes, values_g, strict=False):
            axis.add(value_g)
            still += axis.high - axis.low < MOST_RANGE_G
        if unbroken and still >= STILL_AXES:
            if self.not_worn or time_us - self.since_us < NOT_WORN_AFTER_US:
                return
            self.not_worn = sum(axis.is_quiet(self.count) for axis in self.axes) >= STILL_AXES
            if self.not_worn:
                return
        self.since_us, self.count, self.not_worn = time_us, 0, False
        self.axes = [Axis(value_g, value_g, value_g) for value_g in values_g]
