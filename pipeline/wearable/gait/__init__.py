"""Walks and sit-to-stands, from an accelerometer on the trunk. docs/trends-method.md has more.

Nothing here is live: each measure looks some seconds both ways. No gyroscope is needed.
Samples are measured by the hour, from a file as on a ward.
"""

from collections.abc import Iterable, Iterator
from itertools import chain

from pipeline.placements import Placement
from pipeline.recording import US_PER_S, Samples
from pipeline.wearable.gait.rises import Rise
from pipeline.wearable.gait.stretch import MARGIN_S, Gait, Times, measure_between
from pipeline.wearable.gait.walks import SLOWEST_STEP_S, Walk

__all__ = ["HOUR_S", "MARGIN_S", "Gait", "Rise", "Times", "Walk", "measure_between"]

HOUR_S = 3600
PLACEMENTS = (Placement.WAIST.value, Placement.CHEST.value)
"""A limb tells nothing of the trunk, and a pendant swings as if they leant to stand up."""


def measure(samples: Samples) -> Gait:
    return joined(gait for _, gait in by_the_hour([samples]))


def by_the_hour(pieces: Iterable[Samples]) -> Iterator[tuple[int, Gait]]:
    """Yield the start of each hour that has samples, and its gait. Memory holds about an hour."""
    held: list[Samples] = []
    start_s = None
    for piece in chain(pieces, [None]):
        held += [] if piece is None else [Samples(piece.time_us, piece.values[:, :3])]
        while held:
            if start_s is None:
                start_s = int(held[0].time_us[0]) // US_PER_S // HOUR_S * HOUR_S
            end_us = (start_s + HOUR_S) * US_PER_S
            reach_us = MARGIN_S * US_PER_S
            if piece is not None and piece.time_us[-1] < end_us + reach_us:
                break
            samples = Samples.join(held)
            kept, later, stop = samples.time_us.searchsorted(
                [end_us - reach_us, end_us, end_us + reach_us]
            )
            yield start_s, measure_between(samples[:stop], start_s, start_s + HOUR_S)
            if later == len(samples):
                return
            held = [samples[kept:]]
            start_s = int(samples.time_us[later]) // US_PER_S // HOUR_S * HOUR_S


def joined(hours: Iterable[Gait]) -> Gait:
    """Put stretches that follow each other together, with the walks that were cut in two."""
    whole = Gait([], [], [], [])
    for hour in hours:
        walks = list(hour.walks)
        if whole.walks and walks and walks[0].start_s - whole.walks[-1].end_s <= SLOWEST_STEP_S:
            both = whole.walks.pop(), walks[0]
            steps = sum(walk.steps for walk in both)
            cadence_spm = sum(walk.cadence_spm * walk.steps for walk in both) / steps
            walks[0] = Walk(both[0].start_s, both[1].end_s, steps, cadence_spm)
        whole.walks.extend(walks)
        whole.rises.extend(hour.rises)
        whole.sensed.extend(hour.sensed)
        whole.still.extend(hour.still)
    return whole
