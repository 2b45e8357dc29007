"""Decisions, as episodes."""

from collections.abc import Iterable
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
    activity = decisions.activity
    silent = decisions.note == SILENCE
    differs = (activity[1:] != activity[:-1]) | (silent[1:] != silent[:-1])
    starts = [0, *(np.flatnonzero(differs) + 1).tolist()]
    stops = [*starts[1:], len(activity)]
    edges_us = [*decisions.time_us[starts].tolist(), end_us]
    totals = np.add.reduceat(decisions.confidence, starts).tolist()
    return [
        Run(
            str(activity[start]),
            edges_us[i],
            edges_us[i + 1],
            totals[i] / (stop - start),
            stop - start,
            str(decisions.note[start]),
        )
        for i, (start, stop) in enumerate(zip(starts, stops, strict=True))
    ]


def decisions_of(stretches: Iterable[tuple[str, int, int]]) -> Decisions:
    """Return decisions at both ends of each (activity, start_us, end_us), so that lengths count."""
    rows = {
        time_us: activity
        for activity, start_us, end_us in stretches
        for time_us in (start_us, max(end_us - 1, start_us))
    }
    return Decisions.of(list(rows), list(rows.values()), np.ones(len(rows)))
