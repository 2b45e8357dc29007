"""The unresolved alerts, as the board's cards: the most urgent first."""

from datetime import datetime
from typing import Any

from django.urls import reverse

from devices.models import DEVICE_TYPES
from harweb.alerts.models import Alert
from harweb.alerts.rules import ROUTINE_CHANGE, RULES, Priority
from harweb.alerts.states import UNRESOLVED, State
from harweb.dashboard import words
from harweb.faults.outages import Outages, Uncovered

MOST_CARDS = 100
FAULTY = [f"fault__{name}" for name in DEVICE_TYPES]


def cards(ward_ids: list[int], *, now: datetime) -> list[dict[str, Any]]:
    found = Alert.objects.in_wards(ward_ids).filter(state__in=UNRESOLVED)
    alerts = sorted(
        found.select_related("ward", "room__ward", "resident", "claimed_by", *FAULTY),
        key=lambda alert: (not _sounds(alert), Priority(alert.priority).rank, alert.pk),
    )[:MOST_CARDS]
    faults = [alert.fault for alert in alerts if alert.fault and not alert.fault.ended_at]
    affected = Outages(faults).uncovered(now=now)
    return [_card(alert, affected, len(ward_ids) > 1, now) for alert in alerts]


def _sounds(alert: Alert) -> bool:
    return alert.state == State.OPEN and alert.calls_for_someone


def _card(
    alert: Alert, affected: dict[int, list[Uncovered]], name_ward: bool, now: datetime
) -> dict[str, Any]:
    device = alert.fault and alert.fault.device
    detail = f"{device}: {alert.detail}" if device and alert.resident else alert.detail
    if uncovered := affected[alert.fault_id or 0]:
        detail += f" Not monitored: {', '.join(sorted(one.name for one in uncovered))}."
    # An alert that has followed its resident to another ward still names the room they left.
    ward = alert.room.ward if alert.room else alert.ward
    name_ward |= ward != alert.ward
    owner = ""
    if alert.claimed_by and alert.claimed_at:
        owner = f"Claimed by {alert.claimed_by}, {words.since(alert.claimed_at, now)} ago"
        owner += ", but not resolved" * (alert.state == State.OPEN)
    return {
        "id": alert.pk,
        "kind": alert.kind,
        "url": reverse("alert", args=[alert.pk]),
        "api": reverse("api:alert-detail", args=[alert.pk]),
        "title": str(alert),
        "priority": alert.priority,
        "priority_words": alert.get_priority_display(),
        "state": alert.state,
        "open": alert.state == State.OPEN,
        "claimed": alert.state == State.CLAIMED,
        "sounds": _sounds(alert),
        "notice": alert.kind == ROUTINE_CHANGE.name,
        "resident": alert.resident_id,
        "who": str(alert.resident or device or "Someone in the room"),
        "where": ", ".join(str(p) for p in (alert.room, name_ward and ward) if p),
        "when": f"{words.clock(alert.occurred_at, now)}, {words.since(alert.occurred_at, now)} ago",
        "detail": detail,
        "late": alert.late,
        "over": alert.cause_ended_at and RULES[alert.kind].over,
        "escalated": alert.escalations > 0,
        "owner": owner,
    }
