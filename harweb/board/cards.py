"""The unresolved alerts, as the board's cards: one for each incident, the most urgent first."""

import json
from collections.abc import Sequence
from datetime import datetime, timedelta
from functools import lru_cache
from typing import Any, NamedTuple

from django.db.models import Case, F, TextField, When
from django.db.models.functions import Cast
from django.urls import reverse
from django.utils.translation import gettext as _

from devices.models import DEVICE_TYPES, Fault, Sensor
from devices.models.hardware import room_words
from harweb.accounts.models import User
from harweb.alerts.models import Alert
from harweb.alerts.rules import RULES
from harweb.alerts.rules.watching import NOT_MONITORED
from harweb.alerts.states import State
from harweb.board.incidents import Row, incidents, unresolved
from harweb.core import words
from harweb.core.precompiled import Prepared
from harweb.faults.outages import Outages

MOST_CARDS, MOST_STEPS = 100, 5
FAULTY = [f"fault__{name}" for name in DEVICE_TYPES]


class _More(NamedTuple):
    """What a card shows of an alert, besides its `Row`. The names are Django's for the columns."""

    resident: int | None
    resident__name: str | None
    room__name: str | None
    room__ward__name: str | None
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
    reminder: bool
    escalations: int
    phrase_json: str
    nobodys_sensor: int | None
    """What raised it, if it is about no resident."""


class _Device(NamedTuple):
    name: str = ""
    uncovered: str = ""
    """Those whom its fault has left unmonitored."""


class Cards(NamedTuple):
    shown: list[dict[str, Any]]
    more: int
    """How many did not fit."""
    leads: list[Row]
    """Of every incident, shown or not."""


class Deck:
    """Some wards' cards, in one language. Each is worded again only when it would differ."""

    def __init__(self, ward_ids: Sequence[int]) -> None:
        alerts = unresolved(ward_ids).annotate(
            phrase_json=Cast("phrase", TextField()),
            nobodys_sensor=Case(When(resident=None, then=F("spell__sensor"))),
        )
        self._alerts = Prepared(alerts.values_list(*Row._fields, *_More._fields))
        self._names_wards = len(ward_ids) > 1
        self._card, self._times = (lru_cache(2 * MOST_CARDS)(f) for f in (_card, _times))

    def read(self, *, now: datetime) -> Cards:
        split = len(Row._fields)
        found = {Row._make(row[:split]): row[split:] for row in self._alerts.rows()}
        steps = incidents(found)
        # Among equals the newest are sure of a place, and whoever has waited longest stands first.
        newest = sorted((lead.rank, -lead.pk, lead) for lead in steps)[:MOST_CARDS]
        leads = {
            lead: _More._make(found[lead])
            for _rank, _pk, lead in sorted((rank, lead.pk, lead) for rank, _pk, lead in newest)
        }
        devices = _devices(leads, now)
        shown = [
            self._card(lead, more, devices.get(lead.pk, _NO_DEVICE), self._names_wards)
            | self._timely(lead, more, steps[lead], now)
            for lead, more in leads.items()
        ]
        return Cards(shown, len(steps) - len(leads), list(steps))

    def _timely(self, lead: Row, more: _More, rows: list[Row], now: datetime) -> dict[str, str]:
        moments = [row.occurred_at for row in rows] + [more.claimed_at or lead.occurred_at]
        # Its words have been the same since one of its lengths last reached a whole unit.
        turned_at = max(at + timedelta(0, words.told_s(now - at)) for at in set(moments))
        return self._times(lead, more, frozenset(rows), min(turned_at, now))


_NO_DEVICE = _Device()


def cards(ward_ids: Sequence[int], *, now: datetime) -> Cards:
    return Deck(ward_ids).read(now=now)


def _devices(leads: dict[Row, _More], now: datetime) -> dict[int, _Device]:
    """Return, by alert, the device that is at fault, or that called for nobody in particular."""
    found: dict[int, _Device] = {}
    if calling := {
        lead.pk: more.nobodys_sensor
        for lead, more in leads.items()
        if more.nobodys_sensor and RULES[lead.kind].instant
    }:
        sensors = Sensor.objects.in_bulk(calling.values())
        found = {pk: _Device(str(sensors[own])) for pk, own in calling.items() if own in sensors}
    if faulty := {lead.pk: more.fault for lead, more in leads.items() if more.fault}:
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
        phrase=json.loads(more.phrase_json),
    )
    detail = f"{device.name}: {alert.detail}" if device.name and more.resident else alert.detail
    if device.uncovered:
        detail += " " + _("Not monitored: %(names)s.") % {"names": device.uncovered}
    if alert.drill and alert.is_fall:
        detail += " " + _("If this was acted, choose False alarm. Otherwise it counts as a fall.")
    # An alert that has followed its resident to another ward still names the room they left.
    ward = more.room__ward__name or more.ward__name
    place = (room_words(more.room__name or ""), ward * (names_wards or ward != more.ward__name))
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
        "who": more.resident__name or device.name or _("Someone in the room"),
        "where": ", ".join(filter(None, place)),
        "detail": detail,
        "late": more.late,
        "reminder": more.reminder,
        "excuse": reverse("in_person", args=[more.resident]) if lasts else "",
        "over": row.cause_ended_at and str(RULES[row.kind].over),
        "escalated": more.escalations > 0,
    }


def _times(lead: Row, more: _More, rows: frozenset[Row], now: datetime) -> dict[str, str]:
    at = lead.occurred_at
    when = {"time": words.clock(at, now), "duration": words.since(at, now)}
    others = sorted((row.occurred_at, str(RULES[row.kind].title)) for row in rows - {lead})
    told = [
        f"{title}\N{NO-BREAK SPACE}{words.clock(at, now)}" for at, title in others[-MOST_STEPS:]
    ]
    return {
        "when": _("%(time)s, %(duration)s ago") % when,
        "steps": _("Also: %(alerts)s") % {"alerts": ", ".join(told)} if told else "",
        "owner": _owner(lead, more, now),
    }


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
