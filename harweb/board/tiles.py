"""What the board says about each resident, in the same number of queries however many."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import lru_cache, partial
from typing import Any, NamedTuple

from django.db.models import QuerySet
from django.db.models.expressions import RawSQL
from django.urls import reverse
from django.utils.translation import get_language, pgettext
from django.utils.translation import gettext as _

from devices import bulk
from devices.clock import as_us
from devices.models import Fault, FaultKind, Sensor
from devices.readings import MAX_AHEAD
from harweb.alerts.models import Pause, Spell
from harweb.alerts.rules.base import Reason
from harweb.alerts.rules.falls import POSSIBLE_FALL
from harweb.alerts.rules.watching import NOT_MONITORED
from harweb.board.cover import covers, watched
from harweb.board.cut_off import cut_off
from harweb.board.memo import AFRESH, Afresh
from harweb.board.people import Person, people
from harweb.core import words
from harweb.faults.outages import Outages
from harweb.monitoring.silence import QUIET_AFTER
from harweb.reports.models import MonitoredShare
from harweb.reports.timeline import Cause, cause_of
from pipeline.activities import (
    COLOURS,
    DOWN,
    ELSEWHERE,
    FALL,
    IN_ROOM,
    LYING,
    MOVING,
    ON_BED,
    ON_CHAIR,
    OUTSIDE,
    RESTING,
    SITTING_ON_CHAIR,
    STANDING,
    UNKNOWN,
    colour_of,
    probably,
)
from pipeline.conditions import Kind
from pipeline.signals import SIGNALS
from recognition.models import Stay, Track

SHARE_LASTS = timedelta(minutes=30)
UNSEEN = {"activity": UNKNOWN, "icon": UNKNOWN, "colour": colour_of(UNKNOWN), "age": ""}
DOWN_TILE = {"down": True, "icon": FALL, "colour": colour_of(FALL)}
ICONS = {activity: activity for activity in COLOURS} | {
    MOVING: "other",
    RESTING: "no_activity",
    ON_BED: LYING,
    ON_CHAIR: SITTING_ON_CHAIR,
    IN_ROOM: STANDING,
    ELSEWHERE: "away",
    OUTSIDE: "away",
}


class _Track(NamedTuple):
    sensor: Sensor
    seen_at: datetime | None
    known_at: datetime | None
    activity: str
    since: datetime | None
    unsure: bool
    says: str


@dataclass
class _Happening:
    pauses: list[Pause] = field(default_factory=list)
    down_since: datetime | None = None
    is_possible_fall: bool = False


People = dict[int, Person]
Look = dict[str, Any]
Rows = dict[int, tuple[Any, ...]]
"""By sensor: its id, its resident, since when it has had them, and the rest of a `_Track`."""


class Roster:
    """Who is on the board. Readings change none of this, so it serves for many of them."""

    def __init__(self, current: QuerySet[Stay], *, now: datetime, memo: Afresh = AFRESH) -> None:
        self.memo, self.people = memo, memo(people, current, now=now)
        self.happening = memo(_happening, self.people, now=now)
        self.outages = memo(_outages, now=now)
        self.cut_off = memo(cut_off, self.people, now=now)
        self.sensor_ids = [s.pk for one in self.people.values() for s, _since in one.sensors]
        self.labels: list[Look] = []
        self.say = partial(_said, get_language())

    def tiles(self, *, now: datetime) -> list[Look]:
        rows = {row[0]: row for row in _tracks.rows(self.sensor_ids)}
        self.labels = self.labels or self._labels(rows, now)
        return [
            labels | self._look(person, self.happening[pk], _own(pk, person, rows), now)
            for (pk, person), labels in zip(self.people.items(), self.labels, strict=True)
        ]

    def _labels(self, rows: Rows, now: datetime) -> list[Look]:
        everyone = [
            watched(person, _heard(pk, person, rows), self.outages, now)
            for pk, person in self.people.items()
        ]
        parts = (self.memo(_names, self.people, now=now), self.memo(covers, everyone, now=now))
        shares = self.memo(_shares, self.people, now=now)
        return [
            {
                **names,
                **cover,
                "monitored": shares.get(pk, False),
                "pause": ". ".join(_pause_words(p, now) for p in self.happening[pk].pauses) or None,
            }
            for pk, names, cover in zip(self.people, *parts, strict=True)
        ]

    def _look(self, person: Person, own: _Happening, tracks: list[_Track], now: datetime) -> Look:
        heard = [track.seen_at for track in tracks if track.seen_at]
        seen: Look = {"seen_ms": as_us(max(heard)) // 1000 if heard else None}
        if person.withdrawn:
            return seen | _unmonitored(_("Agreement withdrawn"))
        look = seen | self._sensed(person, own, tracks, now)
        if own.down_since:
            # Whatever the sensors say or fail to, until they are seen up or staff say so.
            detail = _lasting(words.told_s(now - own.down_since))
            if look["status"] != "live":
                detail += f". {look['headline']}"
            headline = str(POSSIBLE_FALL.title) if own.is_possible_fall else words.activity(DOWN)
            look |= DOWN_TILE | {"headline": headline, "detail": detail}
        return look

    def _sensed(self, person: Person, own: _Happening, tracks: list[_Track], now: datetime) -> Look:
        blinding = self.outages.blinding
        for sensor, seen_at, known_at, activity, since, unsure, says in tracks:
            if self.cut_off and self.cut_off.silences(sensor, says, person):
                continue
            if not unsure and _is_fresh(known_at, now) and not blinding(sensor, seen_at):
                ago_s = words.told_s(now - (known_at or now))
                lasted_s = words.told_s(now - (since or now))
                is_one = len(person.sensors) == 1
                return self.say(_seen, activity, says, sensor.signal, is_one, lasted_s, ago_s)
        unseen = self._unseen(person, tracks, now)
        heard = {track.sensor.pk: track.seen_at for track in tracks}
        faults = [blinding(sensor, heard.get(sensor.pk)) for sensor, _since in person.sensors]
        # Of a silent sensor, the care plan says when it counts as not monitoring.
        if faults and all(fault and fault.kind != FaultKind.SILENT for fault in faults):
            unseen = _unmonitored(_in_ward_words(faults[0]))
        if any(pause.reason == Reason.AWAY for pause in own.pauses):
            return unseen | {"status": "quiet", "headline": str(Reason.AWAY.label), "icon": "away"}
        return unseen

    def _unseen(self, person: Person, tracks: list[_Track], now: datetime) -> Look:
        if not person.sensors:
            return _unmonitored(_("No sensor"))
        if not (seen_at := max((track.seen_at for track in tracks if track.seen_at), default=None)):
            return _unmonitored(_("No data yet"))
        if seen_at > now + MAX_AHEAD:
            return _unmonitored(_("The clock has gone back"))
        known = [(track.known_at, track.activity) for track in tracks if track.known_at]
        known_at, before = max(known, default=(person.stay.started_at, ""))
        too_long = (now - known_at).total_seconds() >= person.plan[NOT_MONITORED.name].delay_s
        streams = any(track.sensor.streams for track in tracks)
        says = next((track.says for track in tracks if _is_fresh(track.seen_at, now)), None)
        return self.say(_lost, before, says, streams, too_long, words.told_s(now - seen_at))


@lru_cache(maxsize=8192)
def _said(language: str, wording: Callable[..., Look], *facts: Any) -> Look:
    """Most tiles say what another does. The look is shared, and so must not be changed."""
    return wording(*facts)


def _names(found: People, *, now: datetime) -> list[Look]:
    return [
        {
            "id": stay.resident_id,
            "url": reverse("resident", args=[stay.resident_id]),
            "name": stay.resident.name,
            "simulated": stay.resident.simulated,
            "room": str(stay.room),
            "room_id": stay.room_id,
        }
        for stay in (person.stay for person in found.values())
    ]


def _happening(found: People, *, now: datetime) -> dict[int, _Happening]:
    theirs, each = {"resident__in": bulk.ids(found)}, defaultdict[int, _Happening](_Happening)
    for pause in Pause.objects.filter(**theirs, ends_at__gt=now).select_related("by"):
        each[pause.resident_id].pauses.append(pause)
    down = Spell.objects.filter(**theirs, kind=Kind.DOWN, ended_at=None)
    for pk, at, leeway, possible in down.values_list(
        "resident", "started_at", "leeway", "possible"
    ):
        each[pk].down_since, each[pk].is_possible_fall = at - leeway, possible
    return each


def _shares(found: People, *, now: datetime) -> dict[int, str]:
    shares = MonitoredShare.objects.filter(resident__in=bulk.ids(found), at__gt=now - SHARE_LASTS)
    return {
        pk: _("%(percent)s of 24 h") % {"percent": words.percent(share)}
        for pk, share in shares.exclude(share=None).values_list("resident", "share")
    }


def _outages(*, now: datetime) -> Outages:
    return Outages.current()


@bulk.Query
def _tracks(sensors: RawSQL, at: datetime) -> QuerySet[Track, Any]:
    tracks = Track.objects.filter(pk__in=sensors)
    return tracks.values_list("sensor", "resident", "held_since", *_Track._fields[1:])


def _own(resident_id: int, person: Person, rows: Rows) -> list[_Track]:
    """Return the tracks that describe this resident in this room."""
    return [
        _Track(sensor, *row[3:])
        for sensor, held_since in person.sensors
        if (row := rows.get(sensor.id)) and row[1] == resident_id and row[2] == held_since
    ]


def _heard(resident_id: int, person: Person, rows: Rows) -> dict[int, datetime | None]:
    """A call button works for someone who has just moved in, though they have never pressed it."""
    quiet = (rows.get(sensor.id) for sensor, _since in person.sensors if not sensor.streams)
    heard = {row[0]: row[3] for row in quiet if row and row[3]}
    return heard | {track.sensor.id: track.seen_at for track in _own(resident_id, person, rows)}


def _is_fresh(moment: datetime | None, now: datetime) -> bool:
    """A moment that lies ahead was noted before the clock went back."""
    return moment is not None and -MAX_AHEAD <= now - moment <= QUIET_AFTER


def _in_ward_words(fault: Fault | None) -> str:
    is_listener = fault and fault.kind == FaultKind.LISTENER_DOWN
    return _("No connection to the sensors") if is_listener else str(fault)


def _pause_words(pause: Pause, now: datetime) -> str:
    facts = {"name": pause.by, "reason": pause, "time": words.clock(pause.ends_at, now)}
    if pause.reason == Reason.WITH_THEM:
        said = _("%(name)s is with them until %(time)s") % facts
    else:
        said = _("%(reason)s until %(time)s") % facts
    return f"{said}: {pause.note}" if pause.note else said


def _lasting(seconds: int) -> str:
    length = {"duration": words.duration(seconds)}
    return pgettext("how long it has lasted so far", "for %(duration)s") % length


def _ago(seconds: int) -> str:
    return _("%(duration)s ago") % {"duration": words.duration(seconds)}


def _seen(activity: str, says: str, signal: str, is_one: bool, lasted_s: int, ago_s: int) -> Look:
    source = "" if is_one else f"{_(SIGNALS[signal].title)}, "
    caveat = ". " + _("Not confirmed") if says == probably(ON_BED) else ""
    return {
        "status": "live",
        "activity": activity,
        "headline": words.activity(says or activity),
        "icon": ICONS.get(activity, "other"),
        "colour": colour_of(activity),
        "detail": _lasting(lasted_s) + caveat,
        "age": source + _ago(ago_s) if Sensor(signal=signal).streams else _("Room sensors"),
    }


def _lost(before: str, says: str | None, streams: bool, too_long: bool, ago_s: int) -> Look:
    """``says`` is the word of a sensor that is still heard, if there is one."""
    headline = _("Last seen %(duration)s ago") % {"duration": words.duration(ago_s)}
    age, cause = "", None
    if not streams:
        headline = _("Room sensors can't tell")
    elif says is not None:
        cause, age = cause_of(says), _ago(ago_s)
        headline = _("Not sure") if cause == Cause.UNSURE else str(cause.label)
    if too_long or cause == Cause.NOT_WORN:
        return _unmonitored(headline) | {"age": age}
    detail = before and _("Before that: %(activity)s") % {"activity": words.activity(before)}
    return UNSEEN | {"status": "quiet", "headline": headline, "detail": detail, "age": age}


def _unmonitored(why: str) -> Look:
    return UNSEEN | {"status": "unmonitored", "headline": _("Not monitored"), "detail": why}
