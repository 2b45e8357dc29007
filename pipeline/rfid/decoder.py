"""From each reading's probabilities to decisions that are steady enough to alarm on."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from pipeline.activities import IN_BED


class Decoder(NamedTuple):
    leave: float = 0.7
    enter: float = 0.8
    smooth_s: float = 0.5

    def decode(
        self,
        activities: Sequence[str],
        gaps_s: list[float],
        probabilities: list[list[float]],
        state: tuple[int, list[float]] | None,
    ) -> tuple[list[int], list[float], tuple[int, list[float]]]:
        places = ["bed" if activity in IN_BED else activity for activity in activities]
        current, belief = state or (-1, probabilities[0])
        chosen, confidence = [], []
        for gap_s, row in zip(gaps_s, probabilities, strict=True):
            keep = math.exp(-gap_s / self.smooth_s)
            belief = [keep * old + (1 - keep) * new for old, new in zip(belief, row, strict=True)]
            best = belief.index(max(belief))
            if current < 0 or places[best] == places[current]:
                current = best
            else:
                here = sum(p for p, at in zip(belief, places, strict=True) if at == places[current])
                if 1 - here > (self.leave if places[current] == "bed" else self.enter):
                    current = best
            chosen.append(current)
            confidence.append(min(belief[current], 1))
        return chosen, confidence, (current, belief)
