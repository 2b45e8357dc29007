"""Run the `whereabouts` method over each resident's room sensors.

What it finds goes on the track and the episodes of the surest sensor that works, so the board and
the timeline read it like any other sensor's. Those sensors are quiet while nothing changes, so
`carry_on` renews their word every few seconds, for just as long as they are known to work.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple, Protocol

import msgspec
from django.db.models import Q, QuerySet
from django.utils.timezone import localtime

from devices import bulk
from devices.clock import EPOCH, MICROSECOND, as_datetime, as_us
from devices.models import Fault, FaultKind, Sensor, SensorWatch
from devices.models.hardware import OFFLINE_AFTER
from devices.readings import MAX_AHEAD
from pipeline.activities import UNKNOWN, probably
from pipeline.conditions import Change
from pipeline.decoding import Run
from pipeline.phrases import say
from pipeline.rooms.durations import QUIET_US
from pipeline.rooms.room import BLIND, CHATTERING, PADS, STUCK
from pipeline.rooms.sensors import Device, Event, Lag
from pipeline.rooms.states import LOCATING, Said, backdated, life_changes, sightings_of
from pipeline.rooms.whereabouts import Verdict, Whereabouts
from pipeline.sightings import Sighting
from pipeline.signals import STATE
from recognition.active_models import Lineup
from recognition.attribution import Tenure
from recognition.episodes import LONGEST, Writer, owned_by
from recognition.following import Report
from recognition.models import Agreement, Assignment, Episode, RoomTrack, Stay, Track
from recognition.periods import lasting_past

RENEW_EVERY = timedelta(seconds=10)
# If nothing has renewed their word for this long, nobody was listening, and the timeline has a gap.
LAPSES_AFTER = timedelta(seconds=45)
# A bridge whose queued messages have come has this long to show that it is still there.
ANSWERS_WITHIN = timedelta(seconds=5)
STILL_TRUE_FOR = timedelta(hours=1)
PROBABLY = 0.6
FAULTS = {
    CHATTERING: (FaultKind.FLAPPING, say("chatters")),
    STUCK: (FaultKind.UNCHANGING, say("stays_on")),
    BLIND: (FaultKind.UNCHANGING, say("stays_off")),
}


class Visits(Protocol):
    """Says when staff were in each resident's room, which the package above this one knows."""

    def __call__(
        self, resident_ids: Collection[int], *, now: datetime
    ) -> dict[int, list[tuple[int, int]]]: ...


class Heard(NamedTuple):
    time_us: int
    sensor_id: int
    said: Said
    lag: Lag | None = None


def _reachable() -> QuerySet[Assignment]:
    given = Assignment.objects.filter(ended_at=None, sensor__signal=STATE.name).order_by()
    return given.filter(sensor__track__reachable=True)


def _not_silent(now: datetime) -> QuerySet[Assignment]:
    since = now - timedelta(seconds=STATE.silent_after_s)
    return _reachable().filter(sensor__track__seen_at__gt=since)


def working(now: datetime) -> QuerySet[Assignment]:
    """A quiet sensor works for as long as its kind and its bridge say so."""
    return _not_silent(now).filter(sensor__gateway__seen_at__gt=now - OFFLINE_AFTER)


def lock(resident_ids: Collection[int]) -> dict[int, RoomTrack]:
    RoomTrack.objects.bulk_create(map(RoomTrack, sorted(resident_ids)), ignore_conflicts=True)
    rows = RoomTrack.objects.filter(pk__in=resident_ids).order_by("pk").select_for_update()
    return {room.pk: room for room in rows}


def give(track: Track, tenure: Tenure) -> None:
    """Have a sensor's track be about whoever has it now."""
    if (track.resident_id, track.room_id, track.held_since) != tenure[:3]:
        _about(tenure, Track.objects.filter(pk=track.pk), known_at=None, unsure=True, activity="")


def _about(tenure: Tenure, track: QuerySet[Track], **more: object) -> None:
    track.update(
        resident=tenure.resident_id, room=tenure.room_id, held_since=tenure.started_at, **more
    )


def to_renew(now: datetime) -> QuerySet[RoomTrack]:
    lately = Q(checked_at__range=(now - RENEW_EVERY, now + RENEW_EVERY))
    return RoomTrack.objects.exclude(lately | Q(lead=None) | Q(due_at__lte=now))


def carry_on(*, now: datetime) -> None:
    """Renew the word of the rooms in which nothing has changed, and make the others due.

    It takes the same few queries however many there are. The caller owns the transaction.
    """
    idle = RoomTrack.objects.exclude(lead=None).select_for_update(skip_locked=True)
    rows = list(idle.values_list("pk", "sensors", "checked_at", "episode_since"))
    usable = set(working(now).values_list("resident", "sensor"))
    well, changed = list[int](), list[int]()
    for pk, sensor_ids, checked_at, episode_since in rows:
        unbroken = abs(now - checked_at) < LAPSES_AFTER and now - episode_since < LONGEST / 2
        same = all((pk, sensor_id) in usable for sensor_id in sensor_ids)
        (well if unbroken and same else changed).append(pk)
    renewed = RoomTrack.objects.filter(pk__in=bulk.ids(well))
    Episode.objects.filter(pk__in=renewed.values("episode_id")).update(ended_at=now)
    Track.objects.filter(pk__in=renewed.values("lead"), unsure=False).update(known_at=now)
    renewed.update(checked_at=now)
    RoomTrack.objects.filter(pk__in=changed).update(due_at=now)


def advance(
    rooms: Sequence[RoomTrack], heard: Mapping[int, list[Heard]], visits: Visits, *, now: datetime
) -> list[Report]:
    """Bring locked rooms up to ``now``."""
    if not (ids := [room.pk for room in rooms]):
        return []
    given, company = defaultdict(list), visits(ids, now=now)
    for one in _usable(ids, heard, now).select_related("sensor__gateway"):
        given[one.resident_id].append(one)
    stays = {s.resident_id: s for s in Stay.objects.filter(resident__in=ids, ended_at=None)}
    reports = []
    for room in rooms:
        own, stay, words = given[room.pk], stays.get(room.pk), heard.get(room.pk, [])
        new = [a.sensor for a in own if a.started_at > room.checked_at]
        words = [*_already_occupied(new, words, now), *words]
        reports.append(_Step(room, own, stay, company[room.pk], now).take(words))
    return [report for report in reports if report]


def _usable(
    resident_ids: list[int], heard: Mapping[int, list[Heard]], now: datetime
) -> QuerySet[Assignment]:
    """A gateway whose queued words have just come worked then, whether or not it does now."""
    lately = Track.objects.filter(resident__in=resident_ids, seen_at__gt=now - OFFLINE_AFTER)
    spoke = lately.filter(sensor__signal=STATE.name).values("sensor__gateway")
    usable = working(now) | _not_silent(now).filter(sensor__gateway__in=spoke)
    if queued := {word.sensor_id for own in heard.values() for word in own if word.lag}:
        bridges = Sensor.objects.filter(pk__in=queued).values("gateway")
        usable |= _reachable().filter(
            sensor__gateway__in=bridges, sensor__track__seen_at__isnull=False
        )
    refusing = Agreement.withdrawn().values("resident")
    return usable.filter(resident__in=resident_ids).exclude(resident__in=refusing)


def _already_occupied(new: list[Sensor], heard: list[Heard], now: datetime) -> Iterator[Heard]:
    """Repeat the word of a mat or chair that has just become theirs, unless it may be stale."""
    pads = {sensor.pk for sensor in new if sensor.kind in PADS} - {h.sensor_id for h in heard}
    for track in Track.objects.filter(pk__in=pads):
        is_on, said_at = track.last_said or (False, EPOCH)
        breaks = Fault.objects.filter(lasting_past(said_at), blinds=True, sensor=None)
        if is_on and now - said_at < STILL_TRUE_FOR and not breaks.exists():
            yield Heard(min([as_us(now), *(h.time_us for h in heard)]), track.pk, Said.ON)


class _Step:
    def __init__(
        self,
        room: RoomTrack,
        given: list[Assignment],
        stay: Stay | None,
        company: list[tuple[int, int]],
        now: datetime,
    ) -> None:
        self.company = company
        self.room, self.now, self.sensors = room, now, {a.sensor_id: a.sensor for a in given}
        locating = [a for a in given if a.sensor.kind in LOCATING]
        lead = min(locating, key=lambda a: (LOCATING.index(a.sensor.kind), a.pk), default=None)
        self.lead, self.tenure = None, None
        self.is_present = all(
            (a.sensor.gateway.seen_at or EPOCH) > now - OFFLINE_AFTER for a in given
        )
        if lead and stay:
            since = max(lead.started_at, stay.started_at)
            self.lead, self.tenure = lead.sensor, Tenure(room.pk, stay.room_id, since, None)
        self.method = _unpacked(room) if stay and stay.pk == room.stay_id else Whereabouts()
        if (self.method.now_us or 0) > as_us(now + MAX_AHEAD):
            # The server's clock has gone back, and every timer would wait for it to come round.
            self.method = Whereabouts()
        self.method.utc_offset_us = (localtime(now).utcoffset() or timedelta()) // MICROSECOND
        room.stay = stay

    def take(self, heard: list[Heard]) -> Report | None:
        room, method = self.room, self.method
        was = Verdict(as_us(self.now), method.where, method.sure, method.rest_us)
        faults, life_us = method.faults, method.last_life_us
        lagging = self._run(sorted(heard, key=lambda h: h.time_us))
        _report_faults(faults, method.faults)
        shown = self.lead if self.is_present else None
        if room.lead_id and room.lead != shown:
            Track.objects.filter(pk=room.lead_id).update(unsure=True, says=UNKNOWN)
        report = None
        if self.lead and self.tenure:
            if shown:
                self._write(shown, self.tenure, was, [verdict for verdict, _ in lagging])
            seen, changes = list(self._sightings(was, lagging)), self._life(life_us)
            report = Report(self.lead, self.tenure, Lineup(STATE.name, ()), self.now, seen, changes)
        elif room.lead and room.stay:
            tenure = Tenure(room.pk, room.stay.room_id, self.now, None)
            lost = [Sighting(UNKNOWN, as_us(self.now))]
            report = Report(room.lead, tenure, Lineup(STATE.name, ()), self.now, lost)
        room.lead, room.sensors, room.checked_at = shown, list(self.sensors), self.now
        room.state, room.on_mat = msgspec.msgpack.encode(method), method.mat_is_occupied
        timers = [as_datetime(method.due_us) if method.due_us else None, self._quiet_at()]
        timers.append(None if shown else self.now + ANSWERS_WITHIN)
        room.due_at = min(filter(None, timers), default=None) if self.lead else None
        room.save()
        return report

    def _run(self, heard: list[Heard]) -> list[tuple[Verdict, Lag | None]]:
        """Return each verdict, with the lag of the last message before it."""
        devices = {pk: Device(str(pk), s.kind, s.place) for pk, s in self.sensors.items()}
        method, lagging = self.method, list[tuple[Verdict, Lag | None]]()

        def step(known: Iterable[Device], events: list[Event], until_us: int) -> None:
            verdicts = method.step(known, events, until_us, company=self.company)
            lagging.extend((verdict, method.lag) for verdict in verdicts)

        for time_us, sensor_id, said, lag in heard:
            # A device that is left out for a step is forgotten.
            told = said in (Said.ON, Said.OFF)
            known = [device for pk, device in devices.items() if told or pk != sensor_id]
            step(known, [], time_us)
            if told:
                method.lag = lag
                step(known, [Event(time_us, str(sensor_id), said == Said.ON)], time_us)
        step(devices.values(), [], as_us(self.now))
        return lagging

    def _sightings(
        self, was: Verdict, lagging: list[tuple[Verdict, Lag | None]]
    ) -> Iterator[Sighting]:
        for verdict, lag in lagging:
            for seen in sightings_of(was, [verdict]):
                dated = backdated(seen, lag, self.method.told_us) if lag else seen
                if seen.activity != UNKNOWN:
                    self.method.told_us = dated.at_us
                yield dated
            was = verdict

    def _write(self, lead: Sensor, tenure: Tenure, was: Verdict, verdicts: list[Verdict]) -> None:
        room, now = self.room, self.now
        goes_on = room.lead == lead and abs(now - room.checked_at) < LAPSES_AFTER
        last = Episode.objects.filter(pk=room.episode_id or 0, room=tenure.room_id).first()
        earliest = last.started_at if last and goes_on else last.ended_at if last else None
        earliest_us = as_us(min(max(earliest or tenure.started_at, tenure.started_at), now))
        said = verdicts or [was]
        runs = [
            Run(where, max(time_us, earliest_us), 0, 1 if sure else PROBABLY, 1, "")
            for time_us, where, sure, _ in said
        ]
        if last and goes_on and now - last.started_at >= LONGEST / 2:
            Episode.objects.filter(pk=last.pk).update(ended_at=as_datetime(runs[0].start_us))
            goes_on = False
        writer, owner = Writer(Episode), owned_by(lead, tenure, None)
        episode = writer.extend(last if goes_on else None, runs, as_us(now), **owner)
        writer.save()
        assert episode
        room.episode_id, room.episode_since = episode.pk, episode.started_at
        where, track = said[-1].where, Track.objects.filter(pk=lead.pk)
        if where == UNKNOWN:
            _about(tenure, track, unsure=True, says=UNKNOWN)
            return
        # An episode is also cut for its length, which changes nothing for the resident.
        same = track.filter(activity=where, known_at__gt=now - LAPSES_AFTER).exists()
        since = {} if same and where == was.where else {"since": episode.started_at}
        says = where if said[-1].sure else probably(where)
        _about(tenure, track, unsure=False, activity=where, says=says, known_at=now, **since)

    def _quiet_at(self) -> datetime | None:
        """Return when a spell without a sign of life is to be stored, unless it has been."""
        life_us = self.method.last_life_us
        return as_datetime(life_us + QUIET_US) if life_us and not self.room.is_quiet else None

    def _life(self, before_us: int | None) -> list[Change]:
        room, life_us = self.room, self.method.last_life_us
        changes = life_changes(room.is_quiet, before_us, life_us, as_us(self.now))
        room.is_quiet = changes[-1].began if changes else room.is_quiet
        return changes


def _unpacked(room: RoomTrack) -> Whereabouts:
    try:
        return msgspec.msgpack.decode(room.state, type=Whereabouts)
    except msgspec.DecodeError:
        # It is new, or another version's. The sensors' next changes fill it again.
        return Whereabouts()


def _report_faults(before: dict[str, str], after: dict[str, str]) -> None:
    for name in before.keys() | after.keys():
        if (fault := after.get(name)) != before.get(name):
            problems = dict([FAULTS[fault]]) if fault else {}
            SensorWatch(pk=int(name), vitals={"problems": problems}, troubled=bool(problems)).save()
