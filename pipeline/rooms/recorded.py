"""Whereabouts over a whole recording, by the same steps as on a ward."""

from collections.abc import Sequence

from pipeline.activities import UNKNOWN
from pipeline.rooms.durations import RELEASE_US
from pipeline.rooms.sensors import Device, Event
from pipeline.rooms.whereabouts import Verdict, Whereabouts

METHOD = "whereabouts"


def follow(devices: Sequence[Device], events: Sequence[Event]) -> list[Verdict]:
    """Return the verdicts from the first event until a bed exit at the last would be known."""
    verdicts = Whereabouts().step(devices, events, events[-1].time_us + RELEASE_US)
    if verdicts and verdicts[0].time_us == events[0].time_us:
        return verdicts
    return [Verdict(events[0].time_us, UNKNOWN, False), *verdicts]
