"""Sitting up, leaving the bed, falling and staying down are one incident, with an alert for each.

One unresolved alert leads: the gravest that still calls for someone. It alone sounds and
escalates, and its answer is theirs too.
"""

from datetime import datetime
from typing import Protocol

from django.db.models import Q

from devices.clock import MICROSECOND
from harweb.alerts.models import Alert
from harweb.alerts.rules import RULES
from harweb.alerts.rules.base import Priority
from harweb.alerts.rules.exits import SITTING_UP
from harweb.alerts.states import UNRESOLVED, State
from pipeline.conditions import SAME_EVENT_US

SAME_EVENT = SAME_EVENT_US * MICROSECOND
STEPS = [rule.name for rule in RULES.values() if rule.gravity]


class Step(Protocol):
    """An alert, or a row with as much of one as it takes to put it in order."""

    @property
    def pk(self) -> int: ...
    @property
    def kind(self) -> str: ...
    @property
    def priority(self) -> str: ...
    @property
    def cause_ended_at(self) -> datetime | None: ...


def _gravest_first(step: Step) -> tuple[int, int, int]:
    return Priority(step.priority).rank, -RULES[step.kind].gravity, -step.pk


def lead_order(step: Step) -> tuple[int, ...]:
    """Sort key under which an incident's leading alert comes first."""
    # Someone who is back from the bathroom is still out of bed, and that must not fall silent.
    is_silent = not RULES[step.kind].calls(over=bool(step.cause_ended_at))
    return is_silent, *_gravest_first(step)


def answers_for(alert: Alert, other: Alert) -> bool:
    """Say whether a claim or an outcome holds for another alert of the incident too.

    Never for a graver one that still calls: it may have come since the page was drawn.
    """
    return lead_order(alert) < lead_order(other) or _gravest_first(alert) < _gravest_first(other)


def unresolved_with(alert: Alert) -> list[Alert]:
    """Lock and return the unresolved alerts of an alert's incident, the leading one first."""
    found = Alert.objects.select_for_update().filter(_of(alert.incident_id or alert.pk))
    return sorted(found.filter(state__in=UNRESOLVED).order_by("pk"), key=lead_order)


def others_with(alert: Alert) -> list[Alert]:
    same = Alert.objects.filter(_of(alert.incident_id or alert.pk))
    return list(same.exclude(pk=alert.pk).order_by("pk"))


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
