"""Decisions that a device made itself, carried as samples so that they take the same path."""

from collections.abc import Sequence

import numpy as np

from pipeline.recogniser import Decider, Decisions, Feed, Result
from pipeline.recording import Samples


def as_samples(decisions: Decisions) -> Samples:
    columns = (decisions.activity, decisions.confidence, decisions.abnormal, decisions.note)
    return Samples(decisions.time_us, np.array([c.tolist() for c in columns], object).T)


class Relay(Decider):
    """Says what the device said."""

    def step(self, feeds: Sequence[Feed]) -> list[Result]:
        return [
            Result(Decisions.of(feed.samples.time_us, *feed.samples.values.T.tolist()), {})
            for feed in feeds
        ]
