"""What a simulated resident does: scripts of activities, with their lengths in seconds."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from pipeline.activities import (
    ELSEWHERE,
    IN_BATHROOM,
    IN_BED,
    IN_ROOM,
    LYING,
    ON_BED,
    SITTING_ON_BED,
    SITTING_ON_CHAIR,
    WALKING,
)

Step = tuple[str, float]
HOUR = 3600


def leaving(activity: str, rng: np.random.Generator) -> list[Step]:
    """Return the steps by which someone gets up from ``activity`` and walks."""
    walk = (WALKING, rng.uniform(15, 30))
    return [(SITTING_ON_BED, rng.uniform(5, 8)), walk] if activity == LYING else [walk]


def settling(activity: str, rest_s: float, rng: np.random.Generator) -> list[Step]:
    sit_first = [(SITTING_ON_BED, rng.uniform(5, 12))] if activity == LYING else []
    return [*sit_first, (activity, rest_s)]


def rounds(start: str, rest_s: tuple[float, float], rng: np.random.Generator) -> Iterator[Step]:
    """Go back and forth between bed and chair for ever, starting by leaving ``start``."""
    while True:
        yield from leaving(start, rng)
        start = SITTING_ON_CHAIR if start == LYING else LYING
        yield from settling(start, rng.uniform(*rest_s), rng)


def as_places(steps: list[Step], rng: np.random.Generator) -> Iterator[Step]:
    """Yield the same day as room sensors would tell it. Each walk is to the bathroom."""
    for activity, length_s in steps:
        if activity in IN_BED:
            yield ON_BED, length_s
        elif activity == WALKING:
            yield from ((IN_ROOM, 10), (IN_BATHROOM, length_s - 20), (IN_ROOM, 10))
        else:
            yield ELSEWHERE if rng.random() < 0.5 else IN_ROOM, length_s


@dataclass(frozen=True)
class Habits:
    rises_at_h: float
    retires_at_h: float
    night_risings: float
    vigour: float = 1
    """Below 1, their walks are shorter and they sit for longer."""

    @classmethod
    def drawn(cls, rng: np.random.Generator) -> "Habits":
        return cls(rng.uniform(6.6, 8.2), rng.uniform(20.3, 21.6), rng.uniform(0.4, 1.3))

    def day(self, rng: np.random.Generator) -> list[Step]:
        """Return a day from midnight, in bed at both ends. The last step runs past midnight."""
        steps: list[Step] = []

        def until(activity: str, hour: float) -> None:
            if steps:
                steps.extend(leaving(steps[-1][0], rng)[:-1])
                steps.append((WALKING, rng.uniform(60, 300) * self.vigour))
            done_s = sum(length for _, length in steps)
            steps.extend(
                settling(activity, max(hour * HOUR - done_s, 300), rng)[0 if steps else -1 :]
            )

        risings = max(round(rng.normal(self.night_risings, 0.6)), 0)
        for hour in np.sort(rng.uniform(0.5, 5.3, risings)):
            until(LYING, hour)
        until(LYING, hour := rng.normal(self.rises_at_h, 0.25))
        bedtime, naps = rng.normal(self.retires_at_h, 0.3), rng.random() < 0.7
        while hour < bedtime:
            is_nap = naps and hour > 13
            naps = naps and not is_nap
            sit_h = rng.uniform(1, 2.4) / self.vigour**0.7
            hour = min(hour + (rng.uniform(0.6, 1.1) if is_nap else sit_h), bedtime)
            until(LYING if is_nap else SITTING_ON_CHAIR, hour)
        until(LYING, 26)
        return steps
