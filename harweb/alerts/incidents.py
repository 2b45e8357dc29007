"""Sitting up, leaving the bed, falling and staying down are one incident, with an alert for each.

The gravest unresolved alert leads. It alone sounds and escalates, and its answer is theirs too.
"""

from collections.abc import Iterable

from django.db.models import Q

from harweb.alerts.deduplication import SAME_EVENT
from harweb.alerts.models import Alert
from harweb.alerts.rules import RULES
from harweb.alerts.rules.base import Priority
from harweb.alerts.rules.exits import SITTING_UP
from harweb.alerts.states import UNRESOLVED, State

STEPS = [rule.name for rule in RULES.values() if rule.gravity]


def lead_order(kind: str, priority: str, pk: int) -> tuple[int, int, int]:
    """Sort key under which an incident's leading alert comes first."""
    return Priority(priority).rank, -RULES[kind].gravity, -pk


def in_order(alerts: Iterable[Alert]) -> list[Alert]:
    return sorted(alerts, key=lambda alert: lead_order(alert.kind, alert.priority, alert.pk))


def unresolved_with(alert: Alert) -> list[Alert]:
    """Lock and return the unresolved alerts of an alert's incident, the leading one first."""
    found = Alert.objects.select_for_update().filter(_of(alert.incident_id or alert.pk))
    return in_order(found.filter(state__in=UNRESOLVED).order_by("pk"))


def leads(alert: Alert) -> bool:
    return unresolved_with(alert)[:1] == [alert]


def join(new: Alert) -> None:
    """Make an unsaved alert part of the unanswered incident that it continues, if there is one."""
    spell, gravity = new.spell, RULES[new.kind].gravity
    if RULES[new.kind].instant and new.state == State.OPEN:
        _join_repeats(new)
    if not spell or not gravity or new.kind == SITTING_UP.name or new.state != State.OPEN:
        return
    going_on = Alert.objects.filter(
        Q(spell__ended_at=None) | Q(spell__ended_at__gte=spell.started_at - SAME_EVENT),
        Q(spell__started_at__lte=spell.ended_at + SAME_EVENT) if spell.ended_at else Q(),
        Q() if new.resident_id else Q(spell=spell),
        spell__isnull=False,
        resident=new.resident_id,
        ward=new.ward_id,
        kind__in=STEPS,
        drill=new.drill,
        state__in=UNRESOLVED,
    )
    if not (other := going_on.filter(spell=spell).first() or going_on.first()):
        return
    steps = list(Alert.objects.filter(_of(first := other.incident_id or other.pk)))
    # A second fall, or a second exit, has an outcome of its own.
    if all(step.kind != new.kind for step in steps):
        new.incident_id = first
        lesser = [s for s in steps if s.state in UNRESOLVED and RULES[s.kind].gravity <= gravity]
        new.priority = min((a.priority for a in [new, *lesser]), key=Priority.values.index)


def _join_repeats(new: Alert) -> None:
    """Someone who presses again and again has one card, which sounds at each press."""
    same = Alert.objects.filter(
        kind=new.kind, ward=new.ward_id, room=new.room_id, resident=new.resident_id, drill=new.drill
    )
    sensor = Q() if new.resident_id or not new.spell else Q(spell__sensor=new.spell.sensor_id)
    if other := same.filter(sensor, state__in=UNRESOLVED).first():
        new.incident_id = other.incident_id or other.pk


def _of(first_id: int) -> Q:
    return Q(pk=first_id) | Q(incident=first_id)
