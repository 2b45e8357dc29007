"""Change an alert's outcome, void a fall, and correct the time of one that staff recorded."""

from datetime import datetime

from django.db import transaction
from django.utils.translation import gettext as _

from harweb.accounts.models import User
from harweb.alerts.actions import label_outcome
from harweb.alerts.details import detail_words
from harweb.alerts.locks import lock_wards
from harweb.alerts.models import Alert
from harweb.alerts.states import CONFIRMED, VOID, Move, Outcome, WrongMoveError
from harweb.amendments.wording import check_reason
from harweb.core.languages import of_the_record
from harweb.core.push import refresh_on_commit
from harweb.records import audit
from harweb.reports import days
from pipeline.errors import InputError
from pipeline.phrases import Phrase, say
from recognition.periods import holding_at
from recognition.training import labels


@transaction.atomic
def amend(
    alert_id: int,
    reason: str,
    outcome: str = "",
    at: datetime | None = None,
    *,
    by: User,
    now: datetime,
) -> Alert:
    """Give a closed alert another outcome or time. An outcome also brings back a voided one."""
    alert, changes = _take(alert_id, reason), []
    was_at = alert.occurred_at
    if alert.voided and alert.resident and not alert.resident.stays.filter(holding_at(was_at)):
        raise WrongMoveError(_("This is void because its admission is."))
    _forget_labels(alert)
    if outcome and (outcome != alert.outcome or alert.voided):
        if alert.is_recorded and outcome == Outcome.FALSE:
            raise InputError(_("No sensor raised this, so it was no false alarm. Void it instead."))
        changes.append(say("outcome_changed", was=alert.result_code, to=outcome))
        alert.outcome, alert.voided = outcome, False
    if at and at != was_at:
        _place(alert, at, now)
        changes.append(say("time_changed", was=was_at.isoformat(), to=at.isoformat()))
    if not changes:
        raise InputError(_("That is what the record says already."))
    _note(alert, Move.AMEND, changes, reason, by, now)
    if alert.is_recorded and alert.resident and alert.outcome in CONFIRMED:
        labels.label_missed_fall(alert.resident, alert.occurred_at, by=by, now=now)
    elif not alert.voided:
        label_outcome(alert, by=by, now=now)
    return alert


@transaction.atomic
def void_fall(alert_id: int, reason: str, *, by: User, now: datetime) -> Alert:
    """Take a fall that was entered in error out of every figure. It stays on the record."""
    alert = _take(alert_id, reason)
    if not alert.is_fall:
        raise InputError(_("Only a fall can be voided. Change this alert's outcome instead."))
    if alert.voided:
        raise WrongMoveError(_("This fall is void already."))
    _forget_labels(alert)
    change = say("outcome_changed", was=alert.result_code, to=VOID)
    # To timelines and to other systems, a fall that is void did not happen.
    alert.outcome, alert.voided = Outcome.FALSE, True
    _note(alert, Move.VOID, change, reason, by, now)
    return alert


def _take(alert_id: int, reason: str) -> Alert:
    check_reason(reason)
    lock_wards(Alert.objects.filter(pk=alert_id).values_list("ward", flat=True))
    alert = Alert.objects.select_for_update().get(pk=alert_id)
    if not alert.is_closed:
        raise WrongMoveError(_("Nobody has resolved this alert yet. Answer it on the board."))
    return alert


def _place(alert: Alert, at: datetime, now: datetime) -> None:
    if not (alert.is_recorded and alert.resident):
        raise InputError(_("A sensor timed this, so its time cannot be changed."))
    stay = alert.resident.stays.filter(holding_at(at)).select_related("room").first()
    if at > now or not stay:
        raise InputError(_("They were not staying here at that time."))
    alert.occurred_at, alert.room, alert.ward_id = at, stay.room, stay.room.ward_id


def _forget_labels(alert: Alert) -> None:
    said_at = alert.events.filter(by__isnull=False).values_list("at", flat=True)
    if alert.is_recorded and alert.resident:
        labels.forget_missed_fall(alert.resident, alert.occurred_at, said_at)
    elif (spell := alert.spell) and spell.sensor:
        labels.forget_event(spell.sensor, spell.started_at, said_at, is_fall=alert.is_fall)


def _note(alert: Alert, move: Move, change: Phrase, reason: str, by: User, now: datetime) -> None:
    alert.save()
    alert.events.create(move=move, by=by, at=now, phrase=[change, say("why", reason=reason)])
    # The reason may name the resident, and so stays where it can be erased.
    with of_the_record():
        audit.change(f"Put an alert's record right. {detail_words(change)}", alert, by=by, now=now)
    if alert.resident:
        days.sum_up_again(alert.resident, alert.occurred_at, alert.occurred_at, now=now)
    refresh_on_commit([alert.ward_id])
