"""Find the rounds that nobody has made, and alert. Each missed round is heard once."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import NamedTuple

import msgspec
from django.core.cache import cache
from django.db.models import Max, Q, QuerySet

from harweb.alerts.lifecycle import end_cause, open_alert, resume_causes
from harweb.alerts.locks import lock_wards
from harweb.alerts.models import Alert
from harweb.alerts.rules.base import LOG
from harweb.alerts.states import UNRESOLVED, State
from harweb.care.agenda import RULES_OF, Agenda, agendas, with_rounds
from harweb.care.models import Round, Task
from harweb.care.timing import Due
from harweb.core.failures import Failures
from harweb.core.precompiled import Precompiled
from harweb.core.push import refresh_on_commit
from pipeline.phrases import say

# A round is minutes late before it counts as late, so there is no need to look each second.
LOOK_EVERY = timedelta(seconds=10)
# Longer than the longest interval. A server that was off for a week does not count that week.
LOOK_BACK = timedelta(hours=50)
TASK_OF = {rule.name: task for task, rules in RULES_OF.items() for rule in rules}


class _Missed(NamedTuple):
    agenda: Agenda
    task: Task
    rounds: list[Due]


class _Findings(NamedTuple):
    missed: list[_Missed]
    unresolved: dict[tuple[int | None, Task], Alert]
    excused: list[Alert]
    """Alerts about rounds that are due no longer, as when the resident has gone out."""


_with_rounds = Precompiled(with_rounds)


@Precompiled
def _unresolved(now: datetime) -> QuerySet[Alert]:
    return Alert.objects.filter(kind__in=TASK_OF, state__in=UNRESOLVED)


def raise_due(*, now: datetime) -> None:
    looked_at = cache.get("rounds-looked-at")
    if looked_at and timedelta(0) < now - looked_at < LOOK_EVERY:
        return
    with Failures() as failures:
        for ward_id in _wards_to_tell(now):
            with failures.undone():
                lock_wards([ward_id])
                _enter(_find(ward_id, now), failures, now)
                refresh_on_commit([ward_id])
    cache.set("rounds-looked-at", now)


def _wards_to_tell(now: datetime) -> set[int]:
    if not (_with_rounds.exists(now) or _unresolved.exists(now)):
        return set()
    found = _find(None, now)
    ward_ids = {one.agenda.stay.room.ward_id for one in found.missed}
    return ward_ids | {alert.ward_id for alert in found.excused}


def _find(ward_id: int | None, now: datetime) -> _Findings:
    of = agendas(with_rounds(now).filter(Q(room__ward=ward_id) if ward_id else Q()), now)
    alerts = _unresolved(now).filter(Q(ward=ward_id) if ward_id else Q())
    unresolved = {(alert.resident_id, TASK_OF[alert.kind]): alert for alert in alerts}
    dues = {(pk, task): due for pk in of for task in Task if (due := of[pk].due(task))}
    late = [key for key, due in dues.items() if due.late_at <= now]
    noted = Round.objects.filter(
        resident__in={pk for pk, _ in late},
        result=Round.Result.MISSED,
        due_at__range=(now - LOOK_BACK, now),
    )
    newest: dict[tuple[int, str], datetime] = defaultdict(lambda: now - LOOK_BACK)
    for pk, name, at in noted.order_by().values_list("resident", "task").annotate(Max("due_at")):
        newest[pk, name] = at
    missed = [
        _Missed(of[pk], task, rounds)
        for pk, task in late
        if (rounds := list(_missed_since(of[pk], task, newest[pk, task])))
    ]
    waiting = {key for key, due in dues.items() if due.at <= now}
    excused = [a for key, a in unresolved.items() if key not in waiting and not a.cause_ended_at]
    return _Findings(missed, unresolved, excused)


def _missed_since(agenda: Agenda, task: Task, since: datetime) -> Iterator[Due]:
    while (due := agenda.due(task, after=since)) and due.late_at <= agenda.moment:
        yield due
        since = due.at


def _enter(found: _Findings, failures: Failures, now: datetime) -> None:
    for alert in found.excused:
        with failures.undone():
            end_cause(alert, at=now)
    for missed in found.missed:
        with failures.undone():
            _enter_missed(missed, found.unresolved, now)


def _enter_missed(
    missed: _Missed, unresolved: dict[tuple[int | None, Task], Alert], now: datetime
) -> None:
    agenda, task, rounds = missed
    stay, latest = agenda.stay, rounds[-1]
    whose = {"resident": stay.resident, "ward_id": stay.room.ward_id}
    rows = [
        Round(task=task, due_at=due.at, late_at=due.late_at, result=Round.Result.MISSED, **whose)
        for due in rounds
    ]
    Round.objects.bulk_create(rows, ignore_conflicts=True)
    if earlier := unresolved.get((stay.resident_id, task)):
        resume_causes(Alert.objects.filter(pk=earlier.pk), now=now)
    elif latest.setting.priority != LOG:
        alert = Alert(
            kind=latest.rule.name,
            priority=latest.setting.priority,
            state=State.OPEN,
            room=stay.room,
            setting=msgspec.to_builtins(latest.setting) if latest.rule.presets else None,
            phrase=say("record_the_round"),
            occurred_at=latest.late_at,
            raised_at=now,
            **whose,
        )
        open_alert(alert, now=now)
