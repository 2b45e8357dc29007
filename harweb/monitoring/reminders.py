"""Closing an alert never ends its cause: while that lasts, it is raised again."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from django.db.models import Max, Q, QuerySet
from msgspec.structs import replace

from devices.models import Fault, Maintenance
from harweb.alerts.lifecycle import open_alert
from harweb.alerts.locks import serve_by_ward
from harweb.alerts.models import Alert, CarePlan, Pause, Spell
from harweb.alerts.rules import PLAN_RULES, RULES
from harweb.alerts.rules.base import Priority, due_at
from harweb.alerts.states import State
from harweb.core.precompiled import Precompiled
from harweb.faults.outages import upstream
from harweb.faults.reconcile import name_wearer

AFTER = {
    Priority.HIGH: timedelta(minutes=15),
    Priority.MEDIUM: timedelta(minutes=30),
    Priority.LOW: timedelta(hours=2),
}
# A fault that leaves nobody unwatched, such as a weak battery, is heard once a shift.
LESSER_FAULT_AFTER = timedelta(hours=8)
LASTING = [rule for rule in PLAN_RULES if rule.reminds]


def may_be_due(*, now: datetime) -> bool:
    return any(_answered.exists(now, cause) for cause in ("spell", "fault"))


def remind_due(*, now: datetime, hold: Q) -> None:
    """Raise the reminders whose time has come, except for spells that match ``hold``."""
    serve_by_ward(
        (again.ward_id for again in _due(Q(), hold, now)),
        lambda ward_id: _due(Q(ward=ward_id), hold, now),
        lambda again: open_alert(again, now=now),
    )


def _due(where: Q, hold: Q, now: datetime) -> Iterator[Alert]:
    spells, faults = Spell.objects.filter(where).exclude(hold), Fault.objects.filter(where)
    for last in _answered(now, "spell").filter(spell__in=spells).select_related("spell"):
        yield from _of_care(last, now)
    for last in _answered(now, "fault").filter(fault__in=faults).select_related("fault"):
        yield from _of_fault(last, now)


@Precompiled
def _answered(now: datetime, cause: str) -> QuerySet[Alert]:
    """Return the newest alert of each lasting cause, if someone resolved it a while ago."""
    spells = Spell.objects.filter(ended_at=None, kind__in=[rule.spell for rule in LASTING])
    causes = spells if cause == "spell" else Fault.objects.filter(ended_at=None, closed_at=None)
    theirs = Alert.objects.filter(**{f"{cause}__in": causes.values("pk")}).order_by()
    newest = theirs.values(cause).annotate(last=Max("pk")).values("last")
    answered = Alert.objects.filter(pk__in=newest, resolved_by__isnull=False)
    return answered.filter(resolved_at__lte=now - min(AFTER.values()))


def _of_care(last: Alert, now: datetime) -> Iterator[Alert]:
    assert last.spell
    assert last.resident_id
    assert last.resolved_at
    if last.resolved_at + AFTER[Priority(last.priority)] > now:
        return
    rule, setting = RULES[last.kind], CarePlan.of(last.resident_id).settings[last.kind]
    if setting.priority not in AFTER:
        return
    # Staff who have seen to someone who is lying still have bought them the rule's whole delay.
    wait_s = max(round(AFTER[setting.priority].total_seconds()), setting.delay_s)
    pauses = Pause.objects.filter(resident=last.resident_id, ends_at__gt=last.resolved_at)
    found = list(pauses.values_list("reason", "started_at", "ends_at"))
    due = due_at(rule, replace(setting, delay_s=wait_s), last.resolved_at, found)
    if due and due <= now:
        again = _again(last, now)
        again.priority, again.ward_id = setting.priority, last.spell.ward_id
        again.room_id = last.spell.room_id
        yield again


def _of_fault(last: Alert, now: datetime) -> Iterator[Alert]:
    fault = last.fault
    assert fault
    assert last.resolved_at
    after = AFTER[Priority(last.priority)] if fault.blinds else LESSER_FAULT_AFTER
    if fault.told != last.priority or last.resolved_at + after > now:
        return
    serviced = {work.key for work in Maintenance.objects.filter(ends_at__gt=now)}
    if serviced.isdisjoint([fault.key, *upstream(fault.device)]):
        name_wearer(again := _again(last, now), fault)
        yield again


def _again(last: Alert, now: datetime) -> Alert:
    kept = ("kind", "priority", "ward_id", "room_id", "resident_id", "spell", "fault", "setting")
    return Alert(
        **{name: getattr(last, name) for name in kept},
        state=State.OPEN,
        phrase=last.phrase,
        reminder=True,
        occurred_at=now,
        raised_at=now,
    )
