"""Take in what sensors that report changes have said. The caller holds their locks."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime, timedelta
from itertools import pairwise
from typing import NamedTuple

from devices.bulk import upsert
from devices.clock import EPOCH, MICROSECOND, as_datetime, as_us
from devices.models import ReadingBatch, Sensor
from pipeline.conditions import Kind
from pipeline.rooms.sensors import BED, CHAIR, Lag
from pipeline.rooms.states import Said, moment_of
from pipeline.streams import pack_state
from recognition import whereabouts
from recognition.attribution import Tenure, tenures_since
from recognition.following import Report
from recognition.models import Track
from recognition.whereabouts import Heard, Visits

# A fall sensor that never says "off" has seen another fall if it says "on" this much later.
ANOTHER_FALL = timedelta(minutes=10)
OWN_FIELDS = ["seen_at", "reachable", "state"]


class Moment(NamedTuple):
    """A press, a fall or the opening of an exit door."""

    kind: Kind
    sensor: Sensor
    tenure: Tenure | None
    """None if it is in no room and with nobody."""
    at: datetime
    leeway: timedelta
    """It may have been this much earlier."""


def follow(
    sensors: Sequence[Sensor], batches: Sequence[ReadingBatch], visits: Visits, *, now: datetime
) -> tuple[list[Report], list[Moment]]:
    by_id = {sensor.pk: sensor for sensor in sensors}
    tenures = tenures_since(sensors, min(min(b.first_at, b.received_at) for b in batches))
    present = {
        pk: t for pk, own in tenures.items() for t in own if t.resident_id and not t.ended_at
    }
    # Before any track is written, or two workers could each wait for the other's.
    rooms = whereabouts.lock({t.resident_id for t in present.values() if t.resident_id})
    tracks = Track.objects.in_bulk({batch.sensor_id for batch in batches})
    heard, moments = defaultdict(list), []
    for batch in sorted(batches, key=_turn):
        sensor = by_id[batch.sensor_id]
        track = tracks.setdefault(sensor.pk, Track(sensor_id=sensor.pk))
        for earliest_us, time_us, said in _dated(batch):
            at, own = as_datetime(time_us), tenures[sensor.pk]
            # A slow clock may date it before the sensor was put there.
            held = (t for moment in (at, batch.received_at) for t in own if t.holds(moment))
            tenure = next(held, None)
            was = track.last_said
            word = _as_heard(sensor, said, earliest_us, time_us, batch.received_at)
            alive_at = batch.received_at if earliest_us is None else as_datetime(earliest_us)
            _note(track, said, time_us, alive_at)
            kind = moment_of(sensor.kind, sensor.place) if said == Said.ON else None
            said_so_lately = was and was[0] and abs(at - was[1]) < ANOTHER_FALL
            if kind and not (kind == Kind.DOWN and said_so_lately):
                leeway = (time_us - (earliest_us or time_us)) * MICROSECOND
                moments.append(Moment(kind, sensor, tenure, at, leeway))
            if (
                tenure
                and tenure.resident_id
                and tenure == present.get(sensor.pk)
                and said != Said.SAME
            ):
                if said == Said.OFF and was and was[0] and sensor.kind in (BED, CHAIR):
                    # It is an exit even if an outage has made the method forget that it was on.
                    heard[tenure.resident_id].append(word._replace(said=Said.ON))
                heard[tenure.resident_id].append(word)
    upsert(list(tracks.values()), unique=["sensor"], update=OWN_FIELDS)
    for pk in tracks.keys() & present.keys():
        whereabouts.give(tracks[pk], present[pk])
    return whereabouts.advance([rooms[pk] for pk in heard], heard, visits, now=now), moments


def _turn(batch: ReadingBatch) -> datetime:
    """A queue keeps its order, whatever is known of when each message joined it."""
    return batch.received_at if batch.samples.values[0, 0] == Said.QUEUED else batch.first_at


def _as_heard(
    sensor: Sensor, said: Said, earliest_us: int | None, time_us: int, received_at: datetime
) -> Heard:
    """The method can't go back in time, so it takes a queued word as of its arrival."""
    if earliest_us is None:
        return Heard(time_us, sensor.pk, said)
    came_us = as_us(received_at)
    return Heard(came_us, sensor.pk, said, Lag(came_us - time_us, came_us - earliest_us))


def _dated(batch: ReadingBatch) -> list[tuple[int | None, int, Said]]:
    """Return each word with its earliest time, if it was queued, and its own.

    Whatever its clock says, nothing happened after it arrived.
    """
    time_us, arrived_us = batch.samples.time_us, as_us(batch.received_at)
    if batch.error or time_us[-1] > arrived_us:
        time_us = time_us + (arrived_us - time_us[-1])
    words = zip(time_us.tolist(), map(Said, batch.samples.values[:, 0].tolist()), strict=True)
    return [
        (before_us if before == Said.QUEUED else None, at_us, said)
        for (before_us, before), (at_us, said) in pairwise([(0, Said.SAME), *words])
        if said != Said.QUEUED
    ]


def _note(track: Track, said: Said, time_us: int, alive_at: datetime) -> None:
    """Bring the sensor's own track up to date."""
    if said in (Said.UNKNOWN, Said.OFFLINE):
        track.state, track.reachable = b"", track.reachable and said != Said.OFFLINE
        return
    track.seen_at, track.reachable = max(track.seen_at or EPOCH, alive_at), True
    if said != Said.SAME:
        track.state = pack_state({"on": said == Said.ON, "said_us": time_us})
