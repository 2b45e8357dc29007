"""Late samples: recognise their stretch of the past again, and leave the track alone."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import NamedTuple

import numpy as np

from devices.clock import MICROSECOND, as_datetime, as_us
from devices.models import Sensor
from devices.readings import samples_between, usable_batches
from pipeline.decoding import runs
from pipeline.live.runner import ACTIVITY
from pipeline.recogniser import Feed, State
from pipeline.recording import IntArray, Samples
from pipeline.sightings import Sighting
from recognition.active_models import Lineup
from recognition.attribution import Tenure
from recognition.episodes import owned_by, splice

# Longer than any model remembers: the rerun starts this much earlier, and ends this much later.
MARGIN = timedelta(minutes=2)


class Filled(NamedTuple):
    until: datetime
    sightings: list[Sighting]
    state: State


def fill_in(
    sensor: Sensor, tenure: Tenure, lineup: Lineup, late: Samples, present: datetime
) -> Iterator[Filled]:
    far_apart = np.flatnonzero(np.diff(late.time_us) > 2 * MARGIN // MICROSECOND) + 1
    for time_us in np.split(late.time_us, far_apart):
        if filled := _rerun(sensor, tenure, lineup, time_us, present):
            yield filled


def _rerun(
    sensor: Sensor, tenure: Tenure, lineup: Lineup, late_us: IntArray, present: datetime
) -> Filled | None:
    batches = usable_batches(sensor.pk, ready_made=lineup.ready_made)
    first, last = as_datetime(late_us[0]), as_datetime(late_us[-1])
    recognised = samples_between(batches.filter(pending=False), first, last)
    if np.isin(late_us, recognised.time_us).all():
        return None
    # Reach across any silence on either side, which the late samples may have shortened.
    ends = batches.values_list("last_at", flat=True)
    before = ends.filter(last_at__lt=first).order_by("-last_at").first() or first
    after = ends.filter(last_at__gt=last).order_by("last_at").first() or last
    samples = tenure.clip(samples_between(batches, before - MARGIN, min(after + MARGIN, present)))
    [watched] = lineup.watcher().watch([Feed({}, samples)])

    start_us, end_us = as_us(before), int(samples.time_us[-1])
    found = [
        run._replace(start_us=max(run.start_us, start_us))
        for run in runs(watched.decisions, end_us)
        if run.end_us > start_us
    ]
    if found:
        owner = owned_by(sensor, tenure, lineup.version(ACTIVITY))
        splice(found, since=tenure.started_at, **owner)
    sightings = [seen for seen in watched.sightings if seen.at_us >= start_us]
    return Filled(as_datetime(end_us), sightings, watched.state)
