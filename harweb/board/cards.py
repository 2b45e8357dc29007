"""The unresolved alerts, as the board's cards: one for each incident, the most urgent first."""

from collections.abc import Collection, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from django.db.models import Case, Model, OuterRef, QuerySet, When
from django.db.models.expressions import RawSQL
from django.urls import reverse
from django.utils.translation import gettext as _

from devices import bulk
from devices.models import DEVICE_TYPES, Fault, Room, Sensor, Ward
from devices.models.hardware import room_words
from harweb.accounts.models import User
from harweb.alerts.models import Alert, Spell
from harweb.alerts.rules import RULES
from harweb.alerts.rules.watching import NOT_MONITORED
from harweb.alerts.states import State
from harweb.board.incidents import Row, incidents, unresolved
from harweb.core import words
from harweb.faults.outages import Outages
from pipeline.phrases import Phrase
from recognition.models import Resident, Stay

MOST_CARDS, MOST_STEPS = 100, 5
FAULTY = [f"fault__{name}" for name in DEVICE_TYPES]


class _More(NamedTuple):
    """What a card shows of an alert, besides its `Row`."""

    resident: int | None
    resident_name: str | None
    room_name: str | None
    left_ward: str | None
    """One that has followed its resident to another ward still names the room they left."""
    moved_to: str | None
    """The room that its resident lives in now, if that is another."""
    ward__name: str
    fault: int | None
    called_by: int | None
    claimed_at: datetime | None
    claimed_by__first_name: str | None
    claimed_by__last_name: str | None
    claimed_by__username: str | None
    drill: bool
    outcome: str
    late: bool
    occurred_by: datetime | None
    reminder: bool
    escalations: int
    phrase: Phrase
    nobodys_sensor: int | None
    """What raised it, if it is about no resident."""


class _Device(NamedTuple):
    name: str = ""
    uncovered: str = ""
    """Those whom its fault has left unmonitored."""


_NO_DEVICE = _Device()


class Cards(NamedTuple):
    shown: list[dict[str, Any]]
    more: int
    """How many did not fit."""
    leads: list[Row]
    """Of every incident, shown or not."""


class _Worded(NamedTuple):
    facts: tuple[list[Row], _More, _Device]
    card: dict[str, Any]
    at: datetime
    until: datetime
    """When one of its lengths of time reaches the next whole unit."""


class Deck:
    """Some wards' cards, in one language. Each is worded again only when it would differ."""

    def __init__(self, ward_ids: Sequence[int]) -> None:
        self._ward_ids = ward_ids
        self._worded: dict[int, _Worded] = {}

    def read(self, *, now: datetime) -> Cards:
        rows, split = _alerts.rows(self._ward_ids), len(Row._fields)
        every = incidents(Row._make(row[:split]) for row in rows)
        # Among equals the newest are sure of a place, and whoever has waited longest stands first.
        newest = sorted((steps[0].rank, -steps[0].pk, steps) for steps in every)[:MOST_CARDS]
        newest.sort(key=lambda one: (one[0], -one[1]))
        rest = {row[0]: row[split:] for row in rows}
        shown = {steps[0].pk: (steps, _More._make(rest[steps[0].pk])) for *_key, steps in newest}
        devices = _devices(shown.values(), now)
        self._worded = {
            pk: self._word(steps, more, devices.get(pk, _NO_DEVICE), now)
            for pk, (steps, more) in shown.items()
        }
        cards = [worded.card for worded in self._worded.values()]
        return Cards(cards, len(every) - len(cards), [steps[0] for steps in every])

    def _word(self, steps: list[Row], more: _More, device: _Device, now: datetime) -> _Worded:
        facts, last = (steps, more, device), self._worded.get(steps[0].pk)
        if not last or last.facts != facts:
            card = _card(steps[0], more, device, len(self._ward_ids) > 1)
        elif last.at <= now < last.until:
            return last
        else:
            card = last.card
        moments = [*(row.occurred_at for row in steps), more.claimed_at]
        until = min(words.next_told(moment, now) for moment in moments if moment)
        return _Worded(facts, card | _times(steps, more, now), now, until)


def cards(ward_ids: Sequence[int], *, now: datetime) -> Cards:
    return Deck(ward_ids).read(now=now)


@bulk.Query
def _alerts(wards: RawSQL, at: datetime) -> QuerySet[Alert, Any]:
    alerts = unresolved(wards).annotate(
        resident_name=_its(Resident, "resident").values("name"),
        room_name=_its(Room, "room").values("name"),
        left_ward=_its(Room, "room")
        .exclude(ward=OuterRef("ward"))
        .values(called=_its(Ward, "ward").values("name")),
        moved_to=Stay.objects.filter(resident=OuterRef("resident"), ended_at=None)
        .exclude(room=OuterRef("room"))
        .values(called=_its(Room, "room").values("name"))
        .order_by(),
        nobodys_sensor=Case(When(resident=None, then=_its(Spell, "spell").values("sensor"))),
    )
    return alerts.values_list(*Row._fields, *_More._fields)


def _its(model: type[Model], field: str) -> QuerySet[Any]:
    """Look one row up. To join a table of thousands, the database would read it whole."""
    return model._default_manager.filter(pk=OuterRef(field)).order_by()


def _devices(leads: Collection[tuple[list[Row], _More]], now: datetime) -> dict[int, _Device]:
    """Return, by alert, the device that is at fault, or that called for nobody in particular."""
    found: dict[int, _Device] = {}
    if calling := {
        steps[0].pk: more.nobodys_sensor
        for steps, more in leads
        if more.nobodys_sensor and RULES[steps[0].kind].instant
    }:
        sensors = Sensor.objects.in_bulk(calling.values())
        found = {pk: _Device(str(sensors[own])) for pk, own in calling.items() if own in sensors}
    if faulty := {steps[0].pk: more.fault for steps, more in leads if more.fault}:
        faults = Fault.objects.select_related(*DEVICE_TYPES).in_bulk(faulty.values())
        outages = Outages(fault for fault in faults.values() if not fault.ended_at)
        affected = outages.uncovered(now=now) if outages.faults else {}
        for pk, own in faulty.items():
            names = ", ".join(sorted(one.name for one in affected.get(own, ())))
            found[pk] = _Device(str(faults[own].device), names) if own in faults else _NO_DEVICE
    return found


def _card(row: Row, more: _More, device: _Device, names_wards: bool) -> dict[str, Any]:
    alert = Alert(
        kind=row.kind,
        priority=row.priority,
        drill=more.drill,
        outcome=more.outcome,
        phrase=more.phrase,
    )
    detail = f"{device.name}: {alert.detail}" if device.name and more.resident else alert.detail
    if device.uncovered:
        detail += " " + _("Not monitored: %(names)s.") % {"names": device.uncovered}
    if alert.drill and alert.is_fall:
        detail += " " + _("If this was acted, choose False alarm. Otherwise it counts as a fall.")
    place = [room_words(more.room_name or ""), more.left_ward or more.ward__name * names_wards]
    if more.moved_to:
        now_in = _("now in %(room)s") % {"room": room_words(more.moved_to)}
        place += [now_in, more.ward__name if more.left_ward else ""]
    lasts = row.kind == NOT_MONITORED.name and not row.cause_ended_at
    return {
        "id": row.pk,
        "incident": row.incident or row.pk,
        "kind": row.kind,
        "url": reverse("alert", args=[row.pk]),
        "api": reverse("api:alert-detail", args=[row.pk]),
        "title": str(alert),
        "priority": row.priority,
        "priority_words": alert.get_priority_display(),
        "state": row.state,
        "open": row.state == State.OPEN,
        "claimed": row.state == State.CLAIMED,
        "called_by": more.called_by,
        "may_call": row.state == State.CLAIMED and not more.called_by,
        "sounds": not row.rank.is_silent,
        "notice": RULES[row.kind].quiet,
        "resident": more.resident,
        "who": more.resident_name or device.name or _("Someone in the room"),
        "where": ", ".join(filter(None, place)),
        "detail": detail,
        "late": more.late,
        "reminder": more.reminder,
        "excuse": reverse("in_person", args=[more.resident]) if lasts else "",
        "over": row.cause_ended_at and str(RULES[row.kind].over),
        "escalated": more.escalations > 0,
    }


def _times(steps: list[Row], more: _More, now: datetime) -> dict[str, str]:
    lead, *led = steps
    at = lead.occurred_at
    when = {"time": words.clock(at, now), "duration": words.since(at, now)}
    others = sorted((row.occurred_at, str(RULES[row.kind].title)) for row in led)
    told = [
        f"{title}\N{NO-BREAK SPACE}{words.clock(at, now)}" for at, title in others[-MOST_STEPS:]
    ]
    return {
        "when": _between(at, more.occurred_by, now) or _("%(time)s, %(duration)s ago") % when,
        "steps": _("Also: %(alerts)s") % {"alerts": ", ".join(told)} if told else "",
        "owner": _owner(lead, more, now),
    }


def _between(start: datetime, end: datetime | None, now: datetime) -> str:
    times = {"start": words.clock(start, now), "end": words.clock(end or start, now)}
    return _("Between %(start)s and %(end)s") % times if times["start"] != times["end"] else ""


def _owner(row: Row, more: _More, now: datetime) -> str:
    if not (more.claimed_by__username and more.claimed_at):
        return ""
    owner = User(
        username=more.claimed_by__username,
        first_name=more.claimed_by__first_name or "",
        last_name=more.claimed_by__last_name or "",
    )
    claim = {"name": owner, "duration": words.since(more.claimed_at, now)}
    if row.state == State.OPEN:
        return _("Claimed by %(name)s, %(duration)s ago, but not resolved") % claim
    return _("Claimed by %(name)s, %(duration)s ago") % claim
