"""Decisions, as episodes."""

from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from pipeline.recogniser import Decisions
from pipeline.streams import SILENCE


class Run(NamedTuple):
    activity: str
    start_us: int
    end_us: int
    confidence: float
    """The mean over the run's decisions."""
    decisions: int
    note: str = ""
    """Why the model said so at the start, if it can tell."""


def runs(decisions: Decisions, end_us: int) -> list[Run]:
    """Return the unbroken runs of one activity, or of silence. Each ends where the next starts."""
    if not len(decisions):
        return []
    # There are mostly a few, which plain Python gets through sooner than NumPy does.
    activities, notes = decisions.activity.tolist(), decisions.note.tolist()
    starts = [0] + [
        row
        for row in range(1, len(activities))
        if activities[row] != activities[row - 1]
        or (notes[row] == SILENCE) != (notes[row - 1] == SILENCE)
    ]
    times_us, sure = [*decisions.time_us.tolist(), end_us], decisions.confidence.tolist()
    return [
        Run(activities[a], times_us[a], times_us[b], sum(sure[a:b]) / (b - a), b - a, notes[a])
        for a, b in pairwise([*starts, len(activities)])
    ]


def decisions_of(stretches: Iterable[tuple[str, int, int]]) -> Decisions:
    """Return decisions at both ends of each (activity, start_us, end_us), so that lengths count."""
    rows = {
        time_us: activity
        for activity, start_us, end_us in stretches
        for time_us in (start_us, max(end_us - 1, start_us))
    }
    return Decisions.of(list(rows), list(rows.values()), np.ones(len(rows)))
