"""Decisions, as episodes."""

from typing import NamedTuple

import numpy as np

from pipeline.recogniser import Decisions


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
    """Return the unbroken runs of one activity. Each ends where the next starts."""
    if not len(decisions):
        return []
    activity = decisions.activity
    starts = [0, *(np.flatnonzero(activity[1:] != activity[:-1]) + 1).tolist()]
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
