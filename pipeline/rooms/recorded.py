"""Whereabouts over a whole recording, by the same steps as on a ward."""

from collections.abc import Sequence
from itertools import groupby

import numpy as np

from pipeline.activities import UNKNOWN
from pipeline.recording import Samples
from pipeline.rooms.durations import RELEASE_US
from pipeline.rooms.sensors import Device, Event
from pipeline.rooms.states import Said
from pipeline.rooms.whereabouts import Verdict, Whereabouts

METHOD = "whereabouts"


def follow(devices: Sequence[Device], events: Sequence[Event]) -> list[Verdict]:
    """Return each change of place or sureness, until an exit at the last event would be known."""
    said = Whereabouts().step(devices, events, events[-1].time_us + RELEASE_US)
    verdicts = [next(same) for _, same in groupby(said, lambda v: (v.where, v.sure))]
    if verdicts and verdicts[0].time_us == events[0].time_us:
        return verdicts
    return [Verdict(events[0].time_us, UNKNOWN, False), *verdicts]


def as_samples(said: Sequence[tuple[int, Said]]) -> Samples:
    """Return what one device said, and when, as the signal `state` holds it."""
    time_us = np.array([time_us for time_us, _ in said], np.int64)
    return Samples(time_us, np.array([word for _, word in said], np.float32).reshape(-1, 1))
