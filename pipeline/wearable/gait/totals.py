"""A day's or a file's mobility, in figures."""

from bisect import bisect_right
from statistics import median
from typing import NamedTuple

import numpy as np

from pipeline.nights import BRIEF_GAP_S
from pipeline.recording import US_PER_S
from pipeline.wearable.gait.stretch import Gait, Times
from pipeline.wearable.wear_limits import NOT_WORN_AFTER_US


class Totals(NamedTuple):
    steps: int
    walks: int
    longest_walk_s: float
    cadence_spm: float | None
    sit_to_stands: int
    sit_to_stand_s: float | None
    """The median."""
    longest_inactive_hours: float
    """The longest time without a walk or a sit-to-stand."""


def totals(gait: Gait, daytime: tuple[float, float] = (-np.inf, np.inf)) -> Totals:
    """``gait`` is only what was `worn`. The longest inactive time is sought in ``daytime``."""
    steps = sum(walk.steps for walk in gait.walks)
    return Totals(
        steps,
        len(gait.walks),
        max((walk.end_s - walk.start_s for walk in gait.walks), default=0),
        sum(walk.cadence_spm * walk.steps for walk in gait.walks) / steps if steps else None,
        len(gait.rises),
        median(rise.duration_s for rise in gait.rises) if gait.rises else None,
        _longest_inactive_s(gait, daytime) / 3600,
    )


def worn(gait: Gait) -> Gait:
    """Leave out the times when the sensor lay so still that it may not have been worn."""
    runs = [(run[0][0], run[-1][1]) for run in _runs(gait.still)]
    idle = [(start, end) for start, end in runs if end - start >= NOT_WORN_AFTER_US / US_PER_S]
    return gait._replace(sensed=without(gait.sensed, idle))


def during(gait: Gait, times: Times) -> Gait:
    """Return the part that falls in ``times``. A walk counts where it began."""
    edges = np.ravel(times := merged(times)).tolist()
    outside = without([(-np.inf, np.inf)], times)
    return Gait(
        [walk for walk in gait.walks if bisect_right(edges, walk.start_s) % 2],
        [rise for rise in gait.rises if bisect_right(edges, rise.start_s) % 2],
        without(gait.sensed, outside),
        without(gait.still, outside),
    )


def seconds(times: Times) -> float:
    return sum(end - start for start, end in times)


def merged(times: Times) -> Times:
    """Return the same times in order, with none that overlap or touch."""
    apart = Times()
    for start, end in sorted(times):
        if apart and start <= apart[-1][1]:
            apart[-1] = (apart[-1][0], max(end, apart[-1][1]))
        elif start < end:
            apart.append((start, end))
    return apart


def without(times: Times, holes: Times) -> Times:
    edges, left = np.ravel(merged(holes)), Times()
    for start, end in merged(times):
        first, last = edges.searchsorted(start, "right"), edges.searchsorted(end)
        marks = [start, *edges[first:last].tolist(), end][first % 2 :]
        left += zip(marks[::2], marks[1::2], strict=False)
    return left


def _runs(times: Times) -> list[Times]:
    """Group the times that only brief gaps keep apart."""
    runs: list[Times] = []
    for own in sorted(times):
        if not runs or own[0] - runs[-1][-1][1] > BRIEF_GAP_S:
            runs.append([])
        runs[-1].append(own)
    return runs


def _longest_inactive_s(gait: Gait, daytime: tuple[float, float]) -> float:
    """A gap is never counted, and any but a brief one ends it."""
    moving = [(walk.start_s, walk.end_s + 1) for walk in gait.walks]
    moving += [(rise.start_s, rise.start_s + rise.duration_s) for rise in gait.rises]
    moved_s = np.sort([start for start, _ in moving])
    between: dict[int, Times] = {}
    for own in without(during(gait, [daytime]).sensed, moving):
        between.setdefault(int(moved_s.searchsorted(own[0])), []).append(own)
    return max((seconds(run) for own in between.values() for run in _runs(own)), default=0)
