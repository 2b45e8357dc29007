"""Bring sensors' tracks and episodes up to date with their new batches."""

from collections.abc import Collection, Iterator, Sequence
from datetime import timedelta
from itertools import zip_longest
from operator import attrgetter

from devices.clock import EPOCH, as_datetime, as_us
from devices.models import ReadingBatch, Sensor
from devices.readings import samples_between, usable_batches
from pipeline.conditions import FELT, Change
from pipeline.decoding import Run, runs
from pipeline.live.runner import (
    ACTIVITY,
    FALLS,
    PLACEMENT,
    SEEN,
    SHADOW,
    SLOTS,
    Watched,
    is_worn_elsewhere,
    watch_each,
)
from pipeline.recogniser import Feed
from pipeline.recording import Samples
from pipeline.streams import pack_state, unpack_state
from recognition import backfill, following
from recognition.active_models import Lineup
from recognition.attribution import Tenure
from recognition.episodes import Writer, newest_episode_id, owned_by
from recognition.fall_search import LOOKOUT, Lookout, search_misdated
from recognition.following import SEEN_AGAIN_AFTER, Follower, Report, note_present
from recognition.models import Episode, ShadowEpisode, Track

WARM_UP = timedelta(minutes=2)

Piece = tuple[Follower, Tenure, Samples]
_doing = attrgetter("activity", "since", "says", "unsure")


def follow(
    sensors: Sequence[Sensor], batches: Sequence[ReadingBatch], wrong_clocks: Collection[int]
) -> list[Report]:
    """Recognise ``batches``. Those with an error are misdated, and only searched for falls.

    The caller holds the sensors' locks and owns the transaction.
    """
    followers, reports = following.load(sensors, batches), list[Report]()
    for follower in followers:
        reports += search_misdated(follower, clock_is_wrong=follower.sensor.id in wrong_clocks)
    cut = [_cut(follower) for follower in followers]
    # Nearly always there is one round; a batch that spans a change of wearer needs two.
    for pieces in zip_longest(*(new for _, new in cut)):
        reports += _advance([piece for piece in pieces if piece])
    for piece in (piece for late, _ in cut for piece in late):
        reports += _fill_in(*piece)
    following.save(followers)
    return reports


def reset_models(sensor_id: int) -> None:
    """Drop what the models remember of a sensor, in case that is what they fail on."""
    for track in Track.objects.filter(sensor=sensor_id):
        state = unpack_state(bytes(track.state))
        track.state = pack_state({k: state[k] for k in state if k not in (*SLOTS, LOOKOUT)})
        track.state_at = track.stamp = None
        track.save(update_fields=["state", "state_at", "stamp"])


def _cut(follower: Follower) -> tuple[list[Piece], list[Piece]]:
    """Return the late samples and the new ones, each by whose they are."""
    if not (dated := [batch.samples for batch in follower.batches if not batch.error]):
        return [], []
    track, samples = follower.track, Samples.join(dated)
    heard_at = min(as_datetime(samples.time_us.item(-1)), follower.received_at)
    track.seen_at = max(track.seen_at or EPOCH, heard_at)
    if samples.time_us.item(0) > (done_us := as_us(track.last_at or EPOCH)):
        return [], _shared_out(follower, samples)
    row, follower.only_stepped = int(samples.time_us.searchsorted(done_us, "right")), False
    return _shared_out(follower, samples[:row]), _shared_out(follower, samples[row:])


def _shared_out(follower: Follower, samples: Samples) -> list[Piece]:
    return [
        (follower, tenure, own) for tenure in follower.tenures if len(own := tenure.clip(samples))
    ]


def _advance(busy: list[Piece]) -> list[Report]:
    used = [follower.lineup(tenure) for follower, tenure, _ in busy]
    ended = [_prepare(*piece, lineup) for piece, lineup in zip(busy, used, strict=True)]
    watchers = {lineup: lineup.watcher() for lineup in set(used)}
    feeds = [Feed(follower.state, samples) for follower, _, samples in busy]
    results = watch_each([watchers[lineup] for lineup in used], feeds)
    newest = [follower.state["newest"] for follower, _, _ in busy]
    writers: dict[str, Writer[Episode] | Writer[ShadowEpisode]] = {
        ACTIVITY: Writer(Episode, (ids[ACTIVITY] for ids in newest if ids.get(ACTIVITY))),
        SHADOW: Writer(ShadowEpisode, (ids[SHADOW] for ids in newest if ids.get(SHADOW))),
    }
    reports, written = [], []
    for (follower, tenure, samples), lineup, watched, over in zip(
        busy, used, results, ended, strict=True
    ):
        end_us, track = samples.time_us.item(-1), follower.track
        for slot, found in _runs_by_slot(watched, lineup, end_us):
            writer = writers[slot]
            last = writer.newest.get(follower.state["newest"].get(slot))
            owner = owned_by(follower.sensor, tenure, version := lineup.version(slot))
            episode = writer.extend(last, found, end_us, **owner)  # type: ignore[arg-type]
            if episode is not last or not last:
                written.append((follower, slot, episode))
            if slot == ACTIVITY:
                was = _doing(track)
                note_present(track, found, end_us, follower.received_at, taught=bool(version))
                follower.only_stepped &= _doing(track) == was
        follower.state |= watched.state
        seen = [one for one in watched.sightings if not Lookout.of(follower).told_of(one)]
        assert track.last_at
        report = Report(
            follower.sensor, tenure, lineup, track.last_at, seen, over + watched.changes
        )
        report.seems_at = watched.seems_at
        reports.append(report)
    for writer in writers.values():
        writer.save()
    for follower, slot, episode in written:
        follower.state["newest"][slot], follower.only_stepped = episode and episode.pk, False
    return reports


def _runs_by_slot(watched: Watched, lineup: Lineup, end_us: int) -> Iterator[tuple[str, list[Run]]]:
    yield ACTIVITY, runs(watched.decisions, end_us)
    if lineup.version(SHADOW):
        yield SHADOW, runs(watched.shadow, end_us)


def _prepare(follower: Follower, tenure: Tenure, samples: Samples, lineup: Lineup) -> list[Change]:
    """Start afresh for another wearer, and hand over to newly deployed models.

    Return the ends of what the sensor could otherwise never end, having forgotten it.
    """
    track, versions, over = follower.track, dict(lineup.versions), list[Change]()
    elsewhere = is_worn_elsewhere(follower.state, tenure.placement)
    if follower.state.get("versions") == versions and _holds(track, tenure) and not elsewhere:
        return []
    follower.only_stepped = False
    goes_on = "versions" in follower.state and _goes_on(track, tenure)
    if not goes_on or elsewhere:
        track.activity, track.since, track.known_at, track.unsure = "", None, None, True
        # A fall may be under way as the placement is put right.
        kept = follower.state.keys() & ({LOOKOUT, FALLS} if goes_on else {LOOKOUT})
        fresh = {"newest": {}, "versions": versions, PLACEMENT: tenure.placement}
        follower.state = {key: follower.state[key] for key in kept} | fresh
        over = [Change(kind, False, *[int(samples.time_us[0])] * 2) for kind in FELT]
    elif not _holds(track, tenure):
        follower.state["newest"] = {}
    track.resident_id, track.room_id, track.held_since = tenure[:3]
    before = follower.state["versions"]
    if track.last_at and (slots := [s for s in SLOTS if before.get(s) != versions.get(s)]):
        start = max(tenure.started_at, track.last_at - WARM_UP)
        stored = usable_batches(follower.sensor.pk, ready_made=lineup.ready_made)
        recent = samples_between(stored, start, track.last_at)
        follower.state = lineup.watcher().take_over(follower.state, slots, recent)
        follower.state["versions"] = versions
        if SHADOW in slots:
            follower.state["newest"].pop(SHADOW, None)
    return over


def _holds(track: Track, tenure: Tenure) -> bool:
    return (track.resident_id, track.room_id, track.held_since) == tenure[:3]


def _goes_on(track: Track, tenure: Tenure) -> bool:
    """Say whether it is the same tenure, or the same wearer in another room."""
    if _holds(track, tenure):
        return True
    lately = tenure.started_at - (track.last_at or EPOCH) <= SEEN_AGAIN_AFTER
    return lately and tenure.resident_id is not None and track.resident_id == tenure.resident_id


def _fill_in(follower: Follower, tenure: Tenure, samples: Samples) -> Iterator[Report]:
    track, state, lineup = follower.track, follower.state, follower.lineup(tenure)
    assert track.last_at
    for filled in backfill.fill_in(follower.sensor, tenure, lineup, samples, track.last_at):
        if _holds(track, tenure) and "versions" in state:
            state["newest"][ACTIVITY] = newest_episode_id(follower.sensor)
            if filled.until == track.last_at and state["versions"] == dict(lineup.versions):
                # The rerun has seen samples that the live models missed, such as a fall's impact.
                slot = FALLS if filled.state[FALLS] else ACTIVITY
                state[slot] = filled.state[slot]
                if filled.state[SEEN]["fell_us"]:
                    state[SEEN] = filled.state[SEEN]
        seen = [one for one in filled.sightings if not Lookout.of(follower).told_of(one)]
        yield Report(follower.sensor, tenure, lineup, filled.until, seen, backfilled=True)
