"""A sensor's track, unpacked while its batches are being recognised."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from devices import bulk
from devices.clock import as_datetime
from devices.models import ReadingBatch, Sensor
from pipeline.activities import shows_someone
from pipeline.conditions import Change
from pipeline.decoding import Run
from pipeline.recogniser import State
from pipeline.sightings import Sighting
from pipeline.streams import pack_state, unpack_state
from recognition.active_models import Lineup, Lineups
from recognition.attribution import Tenure, tenures_since
from recognition.models import Track

TRACK_FIELDS = [f.name for f in Track._meta.concrete_fields if not f.primary_key]
# After a longer gap, how long they have been doing something counts from when they were seen again.
SEEN_AGAIN_AFTER = timedelta(minutes=5)


@dataclass
class Report:
    """What one sensor's samples showed during one tenure."""

    sensor: Sensor
    tenure: Tenure
    lineup: Lineup
    until: datetime
    sightings: list[Sighting]
    changes: list[Change] = field(default_factory=list)
    backfilled: bool = False
    seems_at: str = ""
    """Where a wearable seems to be worn, if that is plainly not its placement."""


@dataclass
class Follower:
    sensor: Sensor
    batches: list[ReadingBatch]
    """All of one kind."""
    tenures: list[Tenure]
    lineups: Lineups
    track: Track
    state: State

    @property
    def received_at(self) -> datetime:
        return max(batch.received_at for batch in self.batches)

    def lineup(self, tenure: Tenure) -> Lineup:
        ready_made = self.batches[0].kind == ReadingBatch.Kind.DECISIONS
        return self.lineups.of(self.sensor, tenure.room_id, tenure.placement, ready_made=ready_made)


def load(sensors: Sequence[Sensor], batches: Sequence[ReadingBatch]) -> list[Follower]:
    by_sensor = defaultdict(list)
    for batch in batches:
        by_sensor[batch.sensor_id].append(batch)
    tracks = Track.objects.filter(pk__in=bulk.ids(by_sensor)).in_bulk()
    tenures = tenures_since(sensors, min(min(b.first_at, b.received_at) for b in batches))
    lineups = Lineups(tenure.room_id for own in tenures.values() for tenure in own)
    followers = []
    for sensor in sensors:
        if own := by_sensor[sensor.pk]:
            track = tracks.get(sensor.pk) or Track(sensor_id=sensor.pk)
            state = unpack_state(bytes(track.state))
            followers.append(Follower(sensor, own, tenures[sensor.pk], lineups, track, state))
    return followers


def save(followers: Sequence[Follower]) -> None:
    for follower in followers:
        follower.track.state = pack_state(follower.state)
    bulk.upsert([follower.track for follower in followers], unique=["sensor"], update=TRACK_FIELDS)


def note_present(
    track: Track, found: list[Run], end_us: int, received_at: datetime, *, taught: bool
) -> None:
    """Bring what the track says of the present up to date."""
    for run in found:
        start = as_datetime(run.start_us)
        if not track.unsure:
            track.known_at = start
        track.unsure, track.says = not shows_someone(run.activity, taught=taught), run.activity
        if not track.unsure:
            lost = not track.known_at or start - track.known_at > SEEN_AGAIN_AFTER
            if lost or run.activity != track.activity:
                track.activity, track.since = run.activity, start
            track.known_at = start
    track.last_at = as_datetime(end_us)
    if not track.unsure:
        track.known_at = track.last_at
    # A clock that runs fast must not keep a silent sensor looking fresh.
    track.known_at = track.known_at and min(track.known_at, received_at)
