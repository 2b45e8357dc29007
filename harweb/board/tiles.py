"""What the board says about each resident, in the same number of queries however many."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from django.db.models import QuerySet
from django.urls import reverse
from django.utils.translation import gettext as _
from django.utils.translation import pgettext

from devices.clock import as_us
from devices.models import FaultKind, Sensor
from devices.readings import MAX_AHEAD
from harweb.alerts.blind_spots import blind_spots, to_warn_of
from harweb.alerts.models import CarePlan, Pause, Spell
from harweb.alerts.rules.base import Priority, Reason, Rule
from harweb.alerts.rules.falls import POSSIBLE_FALL
from harweb.alerts.rules.watching import NOT_MONITORED
from harweb.board.recent_cover import RecentCover
from harweb.core import words
from harweb.core.words import percent
from harweb.faults.outages import Outages
from harweb.monitoring.silence import QUIET_AFTER
from harweb.reports.models import MonitoredShare
from harweb.reports.timeline import Cause, cause_of, trust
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
)
from pipeline.conditions import Kind
from pipeline.signals import SIGNALS
from recognition.active_models import Lineups
from recognition.models import Agreement, Assignment, Stay, Track

SHARE_LASTS = timedelta(minutes=30)
UNSEEN = {"activity": UNKNOWN, "icon": UNKNOWN, "colour": colour_of(UNKNOWN), "age": ""}
DOWN_TILE = {"down": True, "icon": FALL, "colour": colour_of(FALL)}
NO_BLIND_SPOTS = {"blind": "", "lost": "", "blind_spots": (), "just_lost": ()}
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
class _Facts:
    stay: Stay
    plan: CarePlan
    assignments: list[Assignment] = field(default_factory=list)
    """The most trusted sensor first."""
    tracks: list[_Track] = field(default_factory=list)
    """Only those that describe this resident in this room."""
    pauses: list[Pause] = field(default_factory=list)
    down_since: datetime | None = None
    is_possible_fall: bool = False
    withdrawn: bool = False
    share: float | None = None


class Roster:
    """Who is on the board. Readings change none of this, so it serves for many of them."""

    def __init__(self, current: QuerySet[Stay], *, now: datetime) -> None:
        stays = sorted(
            current.filter(ended_at=None).select_related("resident", "room"),
            key=lambda stay: (words.naturally(stay.room.name), stay.pk),
        )
        self.facts, self.outages = _gather(stays, now), Outages.current()
        self.lineups = Lineups(stay.room_id for stay in stays)
        self.recent_cover = RecentCover(stays, self.outages, now=now)
        self.labels: dict[int, dict[str, Any]] = {}

    def tiles(self, *, now: datetime) -> list[dict[str, Any]]:
        self._read_tracks()
        self.labels = self.labels or {
            pk: _labels(own, now) | self._cover(own) for pk, own in self.facts.items()
        }
        return [_tile(own, self.labels[pk], self.outages, now) for pk, own in self.facts.items()]

    def _cover(self, own: _Facts) -> dict[str, Any]:
        if own.withdrawn or not own.assignments:
            return NO_BLIND_SPOTS
        heard = [(track.sensor, track.seen_at) for track in own.tracks]
        working = [sensor for sensor, at in heard if not self.outages.blinding(sensor, at)]
        # With none that works, the headline says so, and this says what they would miss anyway.
        sensors = working or [given.sensor for given in own.assignments]
        unseen = blind_spots(sensors, own.stay.room_id, self.lineups)
        plan = own.plan.settings
        on = [rule for rule in unseen if plan[rule.name].priority != Priority.OFF]
        theirs = dict.fromkeys(given.sensor for given in own.assignments) | dict(heard)
        lost = self.recent_cover.just_lost(own.stay.resident_id, list(theirs.items()), on)
        usual = to_warn_of(on, sensors, plan)
        blind = [rule for rule in on if rule in usual or rule in lost]
        lost_titles = _titles(lost)
        return {
            "blind": _titles(blind),
            "lost": lost_titles and _("Can no longer see: %(rules)s") % {"rules": lost_titles},
            "blind_spots": [rule.name for rule in blind],
            "just_lost": [rule.name for rule in lost],
        }

    def _read_tracks(self) -> None:
        found = Track.objects.filter(resident__in=self.facts)
        rows = found.values_list("sensor", "resident", "held_since", *_Track._fields[1:])
        tracks = {row[:3]: row[3:] for row in rows}
        for pk, own in self.facts.items():
            own.tracks = []
            for given in own.assignments:
                held_since = max(given.started_at, own.stay.started_at)
                if track := tracks.get((given.sensor_id, pk, held_since)):
                    own.tracks.append(_Track(given.sensor, *track))


def _gather(stays: list[Stay], now: datetime) -> dict[int, _Facts]:
    plans = CarePlan.of_each(stay.resident_id for stay in stays)
    facts = {stay.resident_id: _Facts(stay, plans[stay.resident_id]) for stay in stays}
    given = Assignment.objects.filter(resident__in=facts, ended_at=None)
    for assignment in sorted(
        given.select_related("sensor__gateway"), key=lambda a: trust(a.sensor)
    ):
        facts[assignment.resident_id].assignments.append(assignment)
    for pause in Pause.objects.filter(resident__in=facts, ends_at__gt=now).select_related("by"):
        facts[pause.resident_id].pauses.append(pause)
    down = Spell.objects.filter(resident__in=facts, kind=Kind.DOWN, ended_at=None)
    for resident_id, started_at, possible in down.values_list("resident", "started_at", "possible"):
        facts[resident_id].down_since, facts[resident_id].is_possible_fall = started_at, possible
    for pk in Agreement.withdrawn().filter(resident__in=facts).values_list("resident", flat=True):
        facts[pk].withdrawn = True
    shares = MonitoredShare.objects.filter(resident__in=facts, at__gt=now - SHARE_LASTS)
    for resident_id, share in shares.values_list("resident", "share"):
        facts[resident_id].share = share
    return facts


def _titles(rules: list[Rule]) -> str:
    return ", ".join(str(rule.title) for rule in rules)


def _labels(own: _Facts, now: datetime) -> dict[str, Any]:
    stay, share = own.stay, {"percent": percent(own.share)}
    return {
        "id": stay.resident_id,
        "url": reverse("resident", args=[stay.resident_id]),
        "name": stay.resident.name,
        "simulated": stay.resident.simulated,
        "room": str(stay.room),
        "room_id": stay.room_id,
        "monitored": own.share is not None and _("%(percent)s of 24 h") % share,
        "pause": ". ".join(_pause_words(pause, now) for pause in own.pauses) or None,
    }


def _tile(own: _Facts, labels: dict[str, Any], outages: Outages, now: datetime) -> dict[str, Any]:
    seen_ms = max((as_us(t.seen_at) // 1000 for t in own.tracks if t.seen_at), default=None)
    tile = labels | {"seen_ms": seen_ms}
    if own.withdrawn:
        return tile | _unmonitored(_("Agreement withdrawn"))
    tile |= _sensed(own, outages, now)
    if own.down_since:
        # Whatever the sensors say or fail to, until they are seen up or staff say so.
        detail = _lasting(own.down_since, now)
        if tile["status"] != "live":
            detail += f". {tile['headline']}"
        headline = str(POSSIBLE_FALL.title) if own.is_possible_fall else words.activity(DOWN)
        tile |= DOWN_TILE | {"headline": headline, "detail": detail}
    return tile


def _sensed(own: _Facts, outages: Outages, now: datetime) -> dict[str, Any]:
    live = (t for t in own.tracks if not t.unsure and _is_fresh(t.known_at, now))
    if track := next((t for t in live if not outages.blinding(t.sensor, t.seen_at)), None):
        return _seen(own, track, now)
    unseen = _unseen(own, now)
    heard = {track.sensor: track.seen_at for track in own.tracks}
    faults = [outages.blinding(given.sensor, heard.get(given.sensor)) for given in own.assignments]
    # Of a silent sensor, the care plan says when it counts as not monitoring.
    if faults and all(fault and fault.kind != FaultKind.SILENT for fault in faults):
        unseen = _unmonitored(str(faults[0]))
    if any(pause.reason == Reason.AWAY for pause in own.pauses):
        unseen |= {"status": "quiet", "headline": str(Reason.AWAY.label), "icon": "away"}
    return unseen


def _is_fresh(moment: datetime | None, now: datetime) -> bool:
    """A moment that lies ahead was noted before the clock went back."""
    return moment is not None and -MAX_AHEAD <= now - moment <= QUIET_AFTER


def _pause_words(pause: Pause, now: datetime) -> str:
    facts = {"name": pause.by, "reason": pause, "time": words.clock(pause.ends_at, now)}
    if pause.reason == Reason.WITH_THEM:
        said = _("%(name)s is with them until %(time)s") % facts
    else:
        said = _("%(reason)s until %(time)s") % facts
    return f"{said}: {pause.note}" if pause.note else said


def _lasting(since: datetime, now: datetime) -> str:
    length = {"duration": words.since(since, now)}
    return pgettext("how long it has lasted so far", "for %(duration)s") % length


def _ago(moment: datetime, now: datetime) -> str:
    return _("%(duration)s ago") % {"duration": words.since(moment, now)}


def _seen(own: _Facts, track: _Track, now: datetime) -> dict[str, Any]:
    source = f"{_(SIGNALS[track.sensor.signal].title)}, " if len(own.assignments) > 1 else ""
    age = source + _ago(track.known_at or now, now)
    return {
        "status": "live",
        "activity": track.activity,
        "headline": words.activity(track.says or track.activity),
        "icon": ICONS.get(track.activity, "other"),
        "colour": colour_of(track.activity),
        "detail": _lasting(track.since or now, now),
        "age": age if track.sensor.streams else _("Room sensors"),
    }


def _unseen(own: _Facts, now: datetime) -> dict[str, Any]:
    if not own.assignments:
        return _unmonitored(_("No sensor"))
    if not (seen_at := max((track.seen_at for track in own.tracks if track.seen_at), default=None)):
        return _unmonitored(_("No data yet"))
    known = [(track.known_at, track.activity) for track in own.tracks if track.known_at]
    known_at, activity = max(known, default=(own.stay.started_at, ""))
    if seen_at > now + MAX_AHEAD:
        return _unmonitored(_("The clock has gone back"))
    headline = _("Last seen %(duration)s ago") % {"duration": words.since(seen_at, now)}
    age, cause = "", None
    if all(not track.sensor.streams for track in own.tracks):
        headline, cause = _("Room sensors can't tell"), Cause.UNSURE
    elif heard := [track for track in own.tracks if _is_fresh(track.seen_at, now)]:
        cause = cause_of(heard[0].says)
        headline = _("Not sure") if cause == Cause.UNSURE else str(cause.label)
        age = _ago(seen_at, now)
    too_long = (now - known_at).total_seconds() >= own.plan.settings[NOT_MONITORED.name].delay_s
    if too_long or cause == Cause.NOT_WORN:
        return _unmonitored(headline) | {"age": age}
    detail = (
        _("Before that: %(activity)s") % {"activity": words.activity(activity)} if activity else ""
    )
    return UNSEEN | {"status": "quiet", "headline": headline, "detail": detail, "age": age}


def _unmonitored(why: str) -> dict[str, Any]:
    return UNSEEN | {"status": "unmonitored", "headline": _("Not monitored"), "detail": why}
