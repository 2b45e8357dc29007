"""Record a check, and take back one that was recorded in error."""

from copy import copy
from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils.translation import gettext as _

from harweb.accounts.models import User
from harweb.alerts import spells
from harweb.alerts.actions import resolve_alert
from harweb.alerts.locks import lock_wards
from harweb.alerts.states import UNRESOLVED, Outcome, WrongMoveError
from harweb.alerts.timers import judge
from harweb.care import notes
from harweb.care.agenda import RULES_OF, Agenda, agendas
from harweb.care.models import Check, Round, Task
from harweb.care.overdue import LOOK_BACK
from harweb.core.push import refresh_on_commit
from harweb.integrations import feed
from harweb.records import audit
from pipeline.conditions import Kind
from pipeline.errors import InputError
from recognition.actions import lock
from recognition.models import Resident
from recognition.periods import holding_at

DOUBLE_TAP = timedelta(minutes=1)
# A phone that is put away with no signal may not be woken until the same nurse's next shift.
OLDEST = timedelta(hours=48)
Result = Round.Result


@transaction.atomic
def record_check(
    resident: Resident,
    task: str = Task.CHECK,
    found: str = "",
    note: str = "",
    at: datetime | None = None,
    key: str = "",
    *,
    by: User,
    now: datetime,
) -> Check:
    """Record that ``by`` was with them. The same ``key`` again, or a double tap, adds nothing."""
    at = at or now
    _lock(resident)
    if repeat := _repeat(resident, task, found, note.strip(), at, key, by):
        return repeat
    if not now - OLDEST <= at <= now:
        raise InputError(_("A check can be recorded up to 48 hours after it was made."))
    if found in Check.POSITIONS and task != Task.REPOSITIONING:
        raise InputError(_("A position can only be given with a repositioning."))
    if not (before := agendas(resident.stays.filter(holding_at(at)), at).get(resident.pk)):
        raise InputError(_("They were not staying here at that time."))
    check = resident.checks.create(
        room=before.stay.room, task=task, found=found, by=by, at=at, recorded_at=now, key=key
    )
    audit.change(f"Recorded a round: {task}", check, by=by, now=now)
    feed.announce("checked", resident, resident.ward_id, now=now, check=check.pk, task=task)
    if note.strip():
        notes.add_note(resident, note, with_check=check, by=by, now=now)
    after = agendas(resident.stays.filter(ended_at=None), now).get(resident.pk)
    for each in {Task.CHECK, Task(task)}:
        _credit(check, each, before)
        if not (after and (due := after.due(each)) and due.late_at <= now):
            _answer_alerts(check, each, now)
    if task == Task.REPOSITIONING:
        _restart_unturned(check, now)
    refresh_on_commit([resident.ward_id])
    return check


@transaction.atomic
def void_check(check: Check, reason: str, *, by: User, now: datetime) -> Check:
    """Say that a check was not made. It stays on the record, and what it had met is due again."""
    resident = check.resident
    _lock(resident)
    check.refresh_from_db()
    if check.voided_by:
        raise WrongMoveError(_("%(name)s has already taken this back.") % {"name": check.voided_by})
    if not reason.strip():
        raise InputError(_("Say why."))
    check.voided_by, check.voided_at, check.void_reason = by, now, reason.strip()
    check.save()
    audit.change(f"Took back a round: {check.task}", check, by=by, now=now)
    feed.announce("check_voided", resident, resident.ward_id, now=now, check=check.pk)
    for unmet in check.rounds.all():
        following = _counting_for(unmet.task, resident).filter(at__gte=check.at).first()
        if not following:
            # The sweep finds it missed afresh, and alerts.
            unmet.delete()
        elif following.rounds.filter(task=unmet.task).exists():
            check.rounds.filter(pk=unmet.pk).update(met_by=None, result=Result.MISSED)
        else:
            _meet(unmet, following)
    if check.task == Task.REPOSITIONING:
        _rejoin_unturned(check, now)
    refresh_on_commit([resident.ward_id])
    return check


def _lock(resident: Resident) -> None:
    lock(resident)
    resident.refresh_from_db(fields=["ward"])
    lock_wards([resident.ward_id])


def _repeat(
    resident: Resident, task: str, found: str, note: str, at: datetime, key: str, by: User
) -> Check | None:
    sent: Check | None = resident.checks.filter(key=key).first() if key else None
    if sent:
        return sent
    near = resident.checks.filter(at__range=(at - DOUBLE_TAP, at + DOUBLE_TAP), voided_at=None)
    says_no_more = (Q(found=found) if found else Q()) & (Q(note__text=note) if note else Q())
    return near.filter(says_no_more, task=task, by=by).first()


def _counting_for(task: str, resident: Resident) -> QuerySet[Check]:
    return resident.checks.filter(Q() if task == Task.CHECK else Q(task=task), voided_at=None)


def _credit(check: Check, task: Task, before: Agenda) -> None:
    """Note the round that a check meets, if there is one."""
    resident = check.resident
    if not (due := before.due(task)):
        return
    rounds = resident.rounds.filter(task=task)
    unmet = rounds.exclude(result=Result.ON_TIME)
    if not _counting_for(task, resident).filter(at__gt=check.at).exists():
        # These were counted while a phone had no signal. The sweep counts on from this check.
        unmet.filter(due_at__gt=check.at, met_by=None).delete()
    if waiting := unmet.filter(due_at__range=(due.at, check.at)).last():
        _meet(waiting, check)
        return
    following = before.due(task, after=check.at)
    if following and following.at == due.at:
        return
    # Looking in every few minutes must not run up the share of rounds that were on time.
    lately = (check.at - due.every / 2, check.at + due.every / 2)
    extra = rounds.filter(due_at__gt=check.at - LOOK_BACK, met_by__at__range=lately)
    if task == Task.OBSERVATION or due.at <= check.at or not extra.exists():
        met = rounds.filter(due_at=due.at).first() or Round(
            resident=resident, ward_id=check.room.ward_id, task=task, due_at=due.at
        )
        met.late_at = due.late_at
        _meet(met, check)


def _meet(due: Round, check: Check) -> None:
    due.met_by, due.result = check, Result.ON_TIME if check.at < due.late_at else Result.LATE
    due.save()


def _answer_alerts(check: Check, task: Task, now: datetime) -> None:
    kinds = [rule.name for rule in RULES_OF[task]]
    for alert in check.resident.alerts.filter(kind__in=kinds, state__in=UNRESOLVED):
        outcome = Outcome.FALSE if check.at < alert.occurred_at else Outcome.REAL
        resolve_alert(alert.pk, outcome, by=check.by, now=now)


def _restart_unturned(check: Check, now: datetime) -> None:
    """Their sensor may not have felt the turn, so it is timed afresh from staff's word."""
    theirs = check.resident.spells.filter(kind=Kind.UNTURNED, ended_at=None)
    for spell in theirs.filter(started_at__lt=check.at):
        afresh = copy(spell)
        afresh.pk, afresh.settled = None, []
        afresh.earliest_at = afresh.started_at = check.at
        spells.end([spell], now=check.at)
        judge([afresh], until=now, now=now)
        for alert in spell.alerts.filter(state__in=UNRESOLVED):
            resolve_alert(alert.pk, Outcome.REAL, by=check.by, now=now)


def _rejoin_unturned(check: Check, now: datetime) -> None:
    theirs = check.resident.spells.filter(kind=Kind.UNTURNED)
    if earlier := theirs.filter(ended_at=check.at).first():
        theirs.filter(ended_at=None, started_at=check.at).update(
            earliest_at=earlier.earliest_at, started_at=earlier.started_at, review_at=now
        )
