"""The unresolved alerts, as the board's cards: one for each incident, the most urgent first."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from typing import Any, NamedTuple

from django.urls import reverse
from django.utils.translation import gettext as _

from devices.models import DEVICE_TYPES
from harweb.alerts.incidents import lead_order
from harweb.alerts.models import Alert
from harweb.alerts.rules import RULES
from harweb.alerts.rules.watching import NOT_MONITORED
from harweb.alerts.states import UNRESOLVED, State
from harweb.alerts.urgency import urgency
from harweb.core import words
from harweb.faults.outages import Outages, Uncovered

MOST_CARDS, MOST_STEPS = 100, 5
FAULTY = [f"fault__{name}" for name in DEVICE_TYPES]


class Row(NamedTuple):
    """As much of an alert as it takes to put thousands in order."""

    pk: int
    ward: int
    incident: int | None
    kind: str
    priority: str
    state: str
    occurred_at: datetime
    cause_ended_at: datetime | None

    @property
    def sounds(self) -> bool:
        return self.state == State.OPEN and RULES[self.kind].calls(over=bool(self.cause_ended_at))

    @property
    def urgency(self) -> int:
        return urgency(self.kind, self.priority)

    @property
    def rank(self) -> tuple[bool, int]:
        return not self.sounds, self.urgency


class Cards(NamedTuple):
    shown: list[dict[str, Any]]
    more: int
    """How many did not fit."""


def incidents(ward_ids: Sequence[int]) -> dict[Row, list[Row]]:
    """Return the unresolved alerts of each incident, under the one that leads it."""
    found = Alert.objects.in_wards(ward_ids).filter(state__in=UNRESOLVED)
    by_incident = defaultdict(list)
    for row in map(Row._make, found.order_by("pk").values_list(*Row._fields)):
        by_incident[row.incident or row.pk].append(row)
    return {min(rows, key=lead_order): rows for rows in by_incident.values()}


def cards(ward_ids: list[int], *, now: datetime) -> Cards:
    steps = incidents(ward_ids)
    # Among equals the newest are sure of a place, and whoever has waited longest stands first.
    leads = sorted(steps, key=lambda lead: (lead.rank, -lead.pk))[:MOST_CARDS]
    leads.sort(key=lambda lead: (lead.rank, lead.pk))
    whole = Alert.objects.select_related(
        "ward", "room__ward", "resident", "claimed_by", "spell__sensor", *FAULTY
    )
    alerts = whole.in_bulk([lead.pk for lead in leads])
    faults = [a.fault for a in alerts.values() if a.fault and not a.fault.ended_at]
    affected = Outages(faults).uncovered(now=now)
    shown = [
        _card(alerts[lead.pk], affected, len(ward_ids) > 1, now) | _steps(lead, steps[lead], now)
        for lead in leads
        if lead.pk in alerts
    ]
    return Cards(shown, len(steps) - len(leads))


def _nobody(alert: Alert) -> str:
    sensor = alert.spell and alert.spell.sensor
    return str(sensor) if sensor and RULES[alert.kind].instant else _("Someone in the room")


def _steps(lead: Row, rows: list[Row], now: datetime) -> dict[str, Any]:
    others = sorted((row.occurred_at, str(RULES[row.kind].title)) for row in rows if row != lead)
    others = others[-MOST_STEPS:]
    told = [f"{title}\N{NO-BREAK SPACE}{words.clock(at, now)}" for at, title in others]
    return {"steps": _("Also: %(alerts)s") % {"alerts": ", ".join(told)} if told else ""}


def _card(
    alert: Alert, affected: dict[int, list[Uncovered]], name_ward: bool, now: datetime
) -> dict[str, Any]:
    device = alert.fault and alert.fault.device
    detail = f"{device}: {alert.detail}" if device and alert.resident else alert.detail
    if uncovered := affected[alert.fault_id or 0]:
        names = ", ".join(sorted(one.name for one in uncovered))
        detail += " " + _("Not monitored: %(names)s.") % {"names": names}
    if alert.drill and alert.is_fall:
        detail += " " + _("If this was acted, choose False alarm. Otherwise it counts as a fall.")
    # An alert that has followed its resident to another ward still names the room they left.
    ward = alert.room.ward if alert.room else alert.ward
    name_ward |= ward != alert.ward
    lasts = alert.kind == NOT_MONITORED.name and not alert.cause_ended_at
    at = alert.occurred_at
    when = {"time": words.clock(at, now), "duration": words.since(at, now)}
    return {
        "id": alert.pk,
        "incident": alert.incident_id or alert.pk,
        "kind": alert.kind,
        "url": reverse("alert", args=[alert.pk]),
        "api": reverse("api:alert-detail", args=[alert.pk]),
        "title": str(alert),
        "priority": alert.priority,
        "priority_words": alert.get_priority_display(),
        "state": alert.state,
        "open": alert.state == State.OPEN,
        "claimed": alert.state == State.CLAIMED,
        "called_by": alert.called_by_id,
        "may_call": alert.state == State.CLAIMED and not alert.called_by_id,
        "sounds": alert.state == State.OPEN and alert.calls_for_someone,
        "notice": RULES[alert.kind].quiet,
        "resident": alert.resident_id,
        "who": str(alert.resident or device or _nobody(alert)),
        "where": ", ".join(str(p) for p in (alert.room, name_ward and ward) if p),
        "when": _("%(time)s, %(duration)s ago") % when,
        "detail": detail,
        "late": alert.late,
        "reminder": alert.reminder,
        "excuse": reverse("in_person", args=[alert.resident_id]) if lasts else "",
        "over": alert.cause_ended_at and str(RULES[alert.kind].over),
        "escalated": alert.escalations > 0,
        "owner": _owner(alert, now),
    }


def _owner(alert: Alert, now: datetime) -> str:
    if not (alert.claimed_by and alert.claimed_at):
        return ""
    claim = {"name": alert.claimed_by, "duration": words.since(alert.claimed_at, now)}
    if alert.state == State.OPEN:
        return _("Claimed by %(name)s, %(duration)s ago, but not resolved") % claim
    return _("Claimed by %(name)s, %(duration)s ago") % claim
