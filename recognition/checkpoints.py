"""What the models remember of a sensor changes every second, and is stored every ten.

In between, the worker keeps it. Any other worker, or this one after a crash, rebuilds it from the
last stored state and the samples since, which gives the same to the bit.
"""

import secrets
from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from time import monotonic
from typing import NamedTuple

from django.db.models import F, QuerySet
from django.db.models.expressions import RawSQL

from devices import bulk
from devices.clock import as_us
from devices.models import ReadingBatch, Sensor
from devices.models.batches import SAMPLES
from pipeline.live.runner import PLACEMENT, watch_each
from pipeline.recogniser import Feed, State
from pipeline.recording import Samples
from pipeline.streams import pack_state, unpack_state
from recognition.active_models import Lineup
from recognition.models import Track

EVERY_S, KEPT_S = 10, 60
# A sensor that workers take by turns is stored each time, or each would have to rebuild it.
ROUNDS_IN_A_ROW = 5

ALL_FIELDS = [field.name for field in Track._meta.concrete_fields if not field.primary_key]
PROGRESS = ["last_at", "seen_at", "known_at", "state_at"]


class Recalled(NamedTuple):
    track: Track
    state: State
    rounds: int
    """How many in a row this worker has had the sensor for."""


class _Kept(NamedTuple):
    stamp: int | None
    last_at: datetime | None
    state: State
    rounds: int
    since_s: float


_kept: dict[int, _Kept] = {}
_tracks = bulk.Query(lambda ids, _: Track.objects.filter(pk__in=ids).defer("state"))
_states = bulk.Query(lambda ids, _: Track.objects.filter(pk__in=ids).values_list("pk", "state"))


@bulk.Query
def _since_stored(sensors: RawSQL, _: datetime) -> QuerySet[ReadingBatch]:
    done = ReadingBatch.objects.filter(sensor__in=sensors, kind=SAMPLES, pending=False, error="")
    # A merged row may reach a minute past the track.
    until = F("sensor__track__last_at") + timedelta(minutes=1)
    since = done.filter(last_at__gt=F("sensor__track__state_at"), last_at__lte=until)
    return since.order_by("first_at", "pk")


def recall(sensors: Mapping[int, Sensor]) -> dict[int, Recalled]:
    """Return each sensor's track, and its state as of the newest sample that was recognised."""
    tracks = {track.sensor_id: track for track in _tracks.models(sensors)}
    found, stored = {}, {}
    for pk in sensors:
        # Taken out, since the round changes it. If that is rolled back, the track will differ.
        kept = _kept.pop(pk, None)
        if not (track := tracks.get(pk)):
            found[pk] = Recalled(Track(sensor_id=pk), {}, 0)
        elif kept and (kept.stamp, kept.last_at) == (track.stamp, track.last_at):
            track.state_at = track.state_at or track.last_at
            found[pk] = Recalled(track, kept.state, kept.rounds)
        else:
            stored[pk] = track
    for pk, packed in _states.rows(stored):
        found[pk] = Recalled(stored[pk], unpack_state(bytes(packed)), 0)
    _catch_up([(sensors[pk], found[pk]) for pk, track in stored.items() if track.state_at])
    return found


def _catch_up(behind: Sequence[tuple[Sensor, Recalled]]) -> None:
    parts = defaultdict(list)
    for batch in _since_stored.models(sensor.id for sensor, _ in behind):
        parts[batch.sensor_id].append(batch.samples)
    watchers, feeds = [], []
    for sensor, (track, state, _) in behind:
        if not (parts[sensor.id] and track.state_at and track.last_at):
            continue
        samples = Samples.join(parts[sensor.id])
        since_us, until_us = as_us(track.state_at), as_us(track.last_at)
        if len(own := samples[(samples.time_us > since_us) & (samples.time_us <= until_us)]):
            versions = tuple(state["versions"].items())
            watchers.append(
                Lineup(sensor.signal, versions, False, state.get(PLACEMENT, "")).watcher()
            )
            feeds.append(Feed(state, own))
    for feed, watched in zip(feeds, watch_each(watchers, feeds), strict=True):
        feed.state.update(watched.state)


def store(done: Sequence[tuple[Track, State, int, bool]]) -> None:
    """Save tracks, each with its state, its rounds, and whether it only had its models stepped."""
    stamp, now_s = secrets.randbits(62), monotonic()
    new, whole, progressed = list[Track](), list[Track](), list[Track]()
    for track, state, in_a_row, only_stepped in done:
        if only_stepped and in_a_row >= ROUNDS_IN_A_ROW and not _is_due(track):
            # The stamp stays. PostgreSQL would log the state too, which lies between the changes.
            progressed.append(track)
        else:
            track.state, track.state_at, track.stamp = pack_state(state), None, stamp
            (new if track._state.adding else whole).append(track)
        _kept[track.sensor_id] = _Kept(track.stamp, track.last_at, state, in_a_row + 1, now_s)
    bulk.upsert(new, unique=["sensor"], update=ALL_FIELDS)
    bulk.update(whole, ALL_FIELDS)
    bulk.update(progressed, PROGRESS)
    while _kept and now_s - _kept[oldest := next(iter(_kept))].since_s > KEPT_S:
        del _kept[oldest]


def _is_due(track: Track) -> bool:
    if not (track.state_at and track.last_at):
        return True
    # Shifted by its id, so that a tenth of the sensors are due each second.
    stored_s, now_s = (at.timestamp() + track.sensor_id for at in (track.state_at, track.last_at))
    return stored_s // EVERY_S != now_s // EVERY_S
