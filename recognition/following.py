"""A sensor's track, unpacked while its batches are being recognised."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from devices.clock import as_datetime
from devices.models import ReadingBatch, Sensor
from devices.models.batches import DECISIONS
from pipeline.activities import shows_someone
from pipeline.conditions import Change
from pipeline.decoding import Run
from pipeline.recogniser import State
from pipeline.sightings import Sighting
from recognition import checkpoints
from recognition.active_models import Lineup, Lineups
from recognition.attribution import Tenure, tenures_since
from recognition.models import Track

# After a longer gap, how long they have been doing something counts from when they were seen again.
SEEN_AGAIN_AFTER = timedelta(minutes=5)


@dataclass(slots=True)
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


@dataclass(slots=True)
class Follower:
    sensor: Sensor
    batches: list[ReadingBatch]
    """All of one kind."""
    received_at: datetime
    """When the last of them arrived."""
    tenures: list[Tenure]
    lineups: Lineups
    track: Track
    state: State
    rounds: int
    """How many in a row this worker has had the sensor for."""
    only_stepped: bool
    """Its state is what stepping the models over its samples gives, and its activity goes on."""

    def lineup(self, tenure: Tenure) -> Lineup:
        ready_made = self.batches[0].kind == DECISIONS
        return self.lineups.of(self.sensor, tenure.room_id, tenure.placement, ready_made=ready_made)


def load(sensors: Sequence[Sensor], batches: Sequence[ReadingBatch]) -> list[Follower]:
    by_sensor = defaultdict(list)
    for batch in batches:
        by_sensor[batch.sensor_id].append(batch)
    busy = {sensor.id: sensor for sensor in sensors if sensor.id in by_sensor}
    since = min(min(b.first_at for b in batches), min(b.received_at for b in batches))
    recalled, tenures = checkpoints.recall(busy), tenures_since(sensors, since)
    lineups = Lineups(tenure.room_id for own in tenures.values() for tenure in own)
    followers = []
    for pk, sensor in busy.items():
        own = by_sensor[pk]
        received_at, raw = max([batch.received_at for batch in own]), own[0].kind != DECISIONS
        followers.append(
            Follower(sensor, own, received_at, tenures[pk], lineups, *recalled[pk], raw)
        )
    return followers


def save(followers: Sequence[Follower]) -> None:
    checkpoints.store([(own.track, own.state, own.rounds, own.only_stepped) for own in followers])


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
