"""What staff do about alerts: one verb, one transaction."""

from datetime import datetime, timedelta

import msgspec
from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from harweb.accounts.models import User
from harweb.alerts import escalation, rules, spells
from harweb.alerts.locks import lock_wards
from harweb.alerts.models import Alert, CarePlan, Pause, Spell
from harweb.alerts.presets import Settings
from harweb.alerts.rules import Priority, Reason
from harweb.alerts.states import Move, Outcome, State, WrongMoveError, next_state
from harweb.push import refresh_on_commit
from harweb.records import audit
from pipeline.errors import InputError
from pipeline.spells import Kind
from recognition import labels
from recognition.dating import holding_at
from recognition.models import Resident

LONGEST_PAUSE = {Reason.WITH_THEM: timedelta(hours=2), Reason.AWAY: timedelta(days=14)}


@transaction.atomic
def claim_alert(alert_id: int, *, by: User, now: datetime) -> Alert:
    alert = Alert.objects.select_for_update().get(pk=alert_id)
    if alert.state == State.CLAIMED:
        if alert.claimed_by == by:
            return alert
        raise WrongMoveError(f"{alert.claimed_by} has already claimed this.")
    alert.state = next_state(alert.state, Move.CLAIM)
    alert.claimed_by, alert.claimed_at = by, now
    alert.escalate_at = now + escalation.CLAIM_LASTS
    alert.save()
    alert.events.create(move=Move.CLAIM, by=by, at=now)
    refresh_on_commit([alert.ward_id])
    return alert


@transaction.atomic
def resolve_alert(
    alert_id: int, outcome: Outcome, note: str = "", *, by: User, now: datetime
) -> Alert:
    lock_wards(Alert.objects.filter(pk=alert_id).values_list("ward", flat=True))
    alert = Alert.objects.select_for_update().get(pk=alert_id)
    if alert.resolved_by:
        raise WrongMoveError(f"{alert.resolved_by} has already resolved this.")
    alert.state = next_state(alert.state, Move.RESOLVE)
    alert.resolved_by, alert.resolved_at, alert.escalate_at = by, now, None
    alert.outcome, alert.note = outcome, note
    alert.save()
    alert.events.create(move=Move.RESOLVE, by=by, at=now, detail=outcome.label)
    # What is still waiting to go out would only send someone to a closed alert.
    alert.deliveries.filter(sent_at=None, sending=False).update(try_at=None)
    if spell := alert.spell:
        _take_word(spell, alert, by, now)
    refresh_on_commit([alert.ward_id])
    return alert


def _take_word(spell: Spell, alert: Alert, by: User, now: datetime) -> None:
    """Use what the person found: it ends a fall, and it labels the moment for training."""
    if spell.kind == Kind.DOWN:
        # Another sensor's view of this fall has no alert of its own.
        views = Q(alerts=None, resident=spell.resident_id, room=spell.room_id)
        down = Spell.objects.filter(Q(pk=spell.pk) | views, kind=Kind.DOWN, ended_at=None)
        spells.end(down.distinct(), now=now, cut_short=True)
    if (
        spell.sensor
        and spell.room
        and not alert.drill
        and alert.kind in ("bed_exit", "chair_exit", "fall")
    ):
        really = alert.outcome != Outcome.FALSE
        labels.label_event(spell.sensor, spell.started_at, Kind(spell.kind), really, by=by, now=now)


@transaction.atomic
def record_missed_fall(
    resident: Resident, at: datetime, note: str, *, by: User, now: datetime
) -> Alert:
    stay = resident.stays.filter(holding_at(at)).first()
    if at > now or not stay:
        raise InputError("They were not staying here at that time.")
    alert = Alert.objects.create(
        kind=rules.FALL.name,
        priority=Priority.HIGH,
        state=State.RESOLVED,
        ward_id=stay.room.ward_id,
        room=stay.room,
        resident=resident,
        detail="No sensor reported this fall.",
        occurred_at=at,
        raised_at=now,
        resolved_by=by,
        resolved_at=now,
        outcome=Outcome.REAL,
        note=note,
    )
    alert.events.create(move=Move.REPORT, by=by, at=now)
    labels.label_missed_fall(resident, at, by=by, now=now)
    refresh_on_commit([alert.ward_id])
    return alert


@transaction.atomic
def pause_alerts(
    resident: Resident,
    reason: Reason,
    length: timedelta,
    note: str = "",
    *,
    by: User,
    now: datetime,
) -> Pause:
    if length <= timedelta(0):
        raise InputError("A pause must end in the future.")
    if length > LONGEST_PAUSE[reason]:
        hours = LONGEST_PAUSE[reason] // timedelta(hours=1)
        raise InputError(f"This kind of pause can last {hours} hours at most.")
    resume_alerts(resident, now=now)
    text = f"Paused alerts until {timezone.localtime(now + length):%Y-%m-%d %H:%M}: {reason.label}"
    audit.record(audit.Kind.PAUSE, text, resident, by=by, now=now)
    return resident.pauses.create(
        reason=reason, note=note, by=by, started_at=now, ends_at=now + length
    )


@transaction.atomic
def resume_alerts(resident: Resident, *, now: datetime) -> None:
    _judge_again(resident, now)
    resident.pauses.filter(ends_at__gt=now).update(ends_at=now)


@transaction.atomic
def save_plan(resident: Resident, settings: Settings, *, by: User, now: datetime) -> CarePlan:
    _judge_again(resident, now)
    plan = CarePlan(resident.pk, msgspec.to_builtins(settings), saved_at=now, saved_by=by)
    plan.save()
    audit.record(audit.Kind.CHANGE, "Saved a care plan", resident, by=by, now=now)
    return plan


def _judge_again(resident: Resident, now: datetime) -> None:
    lock_wards([resident.ward_id])
    resident.spells.filter(ended_at=None).update(review_at=now)
    refresh_on_commit([resident.ward_id])
