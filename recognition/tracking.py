"""Bring sensors' tracks and episodes up to date with their new batches."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from devices.bulk import upsert
from devices.clock import EPOCH, as_datetime, as_us
from devices.models import ReadingBatch, Sensor
from devices.readings import samples_between, usable_batches
from pipeline.activities import UNKNOWN
from pipeline.decoding import Run, runs
from pipeline.recogniser import Feed, State
from pipeline.recording import Samples
from pipeline.spells import Change
from pipeline.streams import pack_state, unpack_state
from pipeline.watching import ACTIVITY, FALLS, SHADOW, SLOTS, Watched, watch_each
from recognition import backfill
from recognition.episodes import Writer, newest_episode_id, owned_by
from recognition.lineup import Lineup, Lineups
from recognition.models import Episode, ShadowEpisode, Track
from recognition.tenures import Tenure, tenures_since

WARM_UP = timedelta(minutes=2)
TRACK_FIELDS = [f.name for f in Track._meta.concrete_fields if not f.primary_key]


@dataclass
class Report:
    """What one sensor's samples showed during one tenure."""

    sensor: Sensor
    tenure: Tenure
    lineup: Lineup
    until: datetime
    changes: list[Change]
    backfilled: bool = False


@dataclass
class _Follower:
    sensor: Sensor
    track: Track
    received_at: datetime
    state: State
    ready_made: bool
    pieces: list[tuple[Tenure, Samples]] = field(default_factory=list)
    late: list[tuple[Tenure, Samples]] = field(default_factory=list)


def follow(sensors: Sequence[Sensor], batches: Sequence[ReadingBatch]) -> list[Report]:
    """Recognise ``batches``. Each sensor's must all be of one kind.

    The caller holds the sensors' locks and owns the transaction.
    """
    followers = list(_followers(sensors, batches))
    lineups = Lineups(t.room_id for f in followers for t, _ in [*f.pieces, *f.late])
    reports = []
    # Nearly always there is one round; a batch that spans a change of wearer needs two.
    while busy := [(f, *f.pieces.pop(0)) for f in followers if f.pieces]:
        reports += _advance(busy, lineups)
    for follower in followers:
        for tenure, samples in follower.late:
            reports += _fill_in(follower, tenure, samples, lineups)
        follower.track.state = pack_state(follower.state)
    upsert([follower.track for follower in followers], unique=["sensor"], update=TRACK_FIELDS)
    return reports


def reset_models(sensor_id: int) -> None:
    """Drop what the models remember of a sensor, in case that is what they fail on.

    Where the resident was is kept, so that an exit across the failure is still seen.
    """
    for track in Track.objects.filter(sensor=sensor_id):
        state = unpack_state(bytes(track.state))
        track.state = pack_state({key: state[key] for key in state if key not in SLOTS})
        track.save(update_fields=["state"])


def _followers(sensors: Sequence[Sensor], batches: Sequence[ReadingBatch]) -> Iterator[_Follower]:
    by_sensor = defaultdict(list)
    for batch in batches:
        by_sensor[batch.sensor_id].append(batch)
    tracks = Track.objects.in_bulk(list(by_sensor))
    tenures = tenures_since(sensors, min(batch.first_at for batch in batches))
    for sensor in sensors:
        if not (own := by_sensor[sensor.pk]):
            continue
        track = tracks.get(sensor.pk) or Track(sensor_id=sensor.pk)
        received_at = max(batch.received_at for batch in own)
        ready_made = own[0].kind == ReadingBatch.Kind.DECISIONS
        follower = _Follower(
            sensor, track, received_at, unpack_state(bytes(track.state)), ready_made
        )
        samples = Samples.join([batch.samples for batch in own])
        cut = int(samples.time_us.searchsorted(as_us(track.last_at or EPOCH), "right"))
        for tenure in tenures[sensor.pk]:
            if cut and len(late := tenure.clip(samples[:cut])):
                follower.late.append((tenure, late))
            if len(new := tenure.clip(samples[cut:])):
                follower.pieces.append((tenure, new))
        heard_at = min(as_datetime(samples.time_us[-1]), received_at)
        track.seen_at = max(track.seen_at or EPOCH, heard_at)
        yield follower


def _advance(busy: list[tuple[_Follower, Tenure, Samples]], lineups: Lineups) -> list[Report]:
    used = [lineups.of(f.sensor, t.room_id, ready_made=f.ready_made) for f, t, _ in busy]
    for (follower, tenure, _), lineup in zip(busy, used, strict=True):
        _prepare(follower, tenure, lineup)
    watchers = {lineup: lineup.watcher() for lineup in set(used)}
    feeds = [Feed(follower.state, samples) for follower, _, samples in busy]
    results = watch_each([watchers[lineup] for lineup in used], feeds)
    newest = [follower.state["newest"] for follower, _, _ in busy]
    writers: dict[str, Writer[Episode] | Writer[ShadowEpisode]] = {
        ACTIVITY: Writer(Episode, (ids[ACTIVITY] for ids in newest if ids.get(ACTIVITY))),
        SHADOW: Writer(ShadowEpisode, (ids[SHADOW] for ids in newest if ids.get(SHADOW))),
    }
    reports, written = [], []
    for (follower, tenure, samples), lineup, watched in zip(busy, used, results, strict=True):
        end_us = int(samples.time_us[-1])
        for slot, found in _runs_by_slot(watched, lineup, end_us):
            writer = writers[slot]
            last = writer.newest.get(follower.state["newest"].get(slot))
            owner = owned_by(follower.sensor, tenure, lineup.version(slot))
            written.append((follower, slot, writer.extend(last, found, end_us, **owner)))  # type: ignore[arg-type]
            if slot == ACTIVITY:
                _note_present(follower, found, end_us)
        follower.state |= watched.state
        reports.append(
            Report(follower.sensor, tenure, lineup, as_datetime(end_us), watched.changes)
        )
    for writer in writers.values():
        writer.save()
    for follower, slot, episode in written:
        follower.state["newest"][slot] = episode and episode.pk
    return reports


def _runs_by_slot(watched: Watched, lineup: Lineup, end_us: int) -> Iterator[tuple[str, list[Run]]]:
    yield ACTIVITY, runs(watched.decisions, end_us)
    if lineup.version(SHADOW):
        yield SHADOW, runs(watched.shadow, end_us)


def _prepare(follower: _Follower, tenure: Tenure, lineup: Lineup) -> None:
    """Start afresh for another wearer or room, and hand over to newly deployed models."""
    track, versions = follower.track, dict(lineup.versions)
    if not follower.state or not _holds(track, tenure):
        track.resident_id, track.room_id, track.held_since = tenure[:3]
        track.activity, track.since, track.known_at, track.unsure = "", None, None, True
        follower.state = {"newest": {}, "versions": versions}
    before = follower.state["versions"]
    if track.last_at and (slots := [s for s in SLOTS if before.get(s) != versions.get(s)]):
        start = max(tenure.started_at, track.last_at - WARM_UP)
        stored = usable_batches(follower.sensor.pk, ready_made=lineup.ready_made)
        recent = samples_between(stored, start, track.last_at)
        follower.state = lineup.watcher().take_over(follower.state, slots, recent)
        follower.state["versions"] = versions
        if SHADOW in slots:
            follower.state["newest"].pop(SHADOW, None)


def _holds(track: Track, tenure: Tenure) -> bool:
    return (track.resident_id, track.room_id, track.held_since) == tenure[:3]


def _note_present(follower: _Follower, found: list[Run], end_us: int) -> None:
    track = follower.track
    for run in found:
        track.unsure = run.activity == UNKNOWN
        if not track.unsure:
            track.known_at = as_datetime(run.start_us)
            if run.activity != track.activity:
                track.activity, track.since = run.activity, track.known_at
    track.last_at = as_datetime(end_us)
    if not track.unsure:
        track.known_at = track.last_at
    # A clock that runs fast must not keep a silent sensor looking fresh.
    track.known_at = track.known_at and min(track.known_at, follower.received_at)


def _fill_in(
    follower: _Follower, tenure: Tenure, samples: Samples, lineups: Lineups
) -> Iterator[Report]:
    track = follower.track
    lineup = lineups.of(follower.sensor, tenure.room_id, ready_made=follower.ready_made)
    assert track.last_at
    for filled in backfill.fill_in(follower.sensor, tenure, lineup, samples, track.last_at):
        if _holds(track, tenure) and follower.state:
            follower.state["newest"][ACTIVITY] = newest_episode_id(follower.sensor)
            same_models = follower.state["versions"] == dict(lineup.versions)
            if filled.until == track.last_at and same_models:
                # The rerun has seen samples that the live models missed, such as a fall's impact.
                follower.state |= {slot: filled.state[slot] for slot in (ACTIVITY, FALLS)}
        yield Report(follower.sensor, tenure, lineup, filled.until, filled.changes, backfilled=True)
