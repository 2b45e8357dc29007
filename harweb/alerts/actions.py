"""What staff do about alerts: one verb, one transaction."""

from datetime import datetime, timedelta

import msgspec
from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext

from harweb.accounts.models import User
from harweb.alerts import away, escalation, incidents, moments, spells
from harweb.alerts.locks import lock_wards
from harweb.alerts.models import Alert, CarePlan, Pause, Spell
from harweb.alerts.presets import Settings
from harweb.alerts.rules import RULES
from harweb.alerts.rules.base import Priority, Reason
from harweb.alerts.rules.falls import FALL, POSSIBLE_FALL
from harweb.alerts.rules.ward import SEEN_WHILE_AWAY
from harweb.alerts.states import UNRESOLVED, Move, Outcome, State, WrongMoveError, next_state
from harweb.core.languages import english
from harweb.core.push import Changed, refresh_on_commit
from harweb.records import audit
from pipeline.conditions import DOUBTS, ENDED_BY, EXITS, Kind
from pipeline.errors import InputError
from pipeline.phrases import say
from recognition.actions import lock
from recognition.models import Resident
from recognition.periods import holding_at
from recognition.training import labels

LONGEST_PAUSE = {
    Reason.WITH_THEM: timedelta(hours=2),
    Reason.AWAY: timedelta(days=14),
    Reason.IN_PERSON: timedelta(days=14),
}
LONGEST_NOTES = 20_000
REACHES_THE_PRESENT = timedelta(minutes=2)


@transaction.atomic
def claim_alert(alert_id: int, *, by: User, now: datetime) -> Alert:
    """Claim an alert, and with it the lesser ones of its incident."""
    alert, lesser, lead = _take(alert_id)
    if alert.state == State.CLAIMED:
        if alert.claimed_by == by:
            return alert
        raise WrongMoveError(
            gettext("%(claimed_by)s has already claimed this.") % {"claimed_by": alert.claimed_by}
        )
    for each in [alert, *(other for other in lesser if other.state == State.OPEN)]:
        each.state = next_state(each.state, Move.CLAIM)
        each.claimed_by, each.claimed_at = by, now
        each.escalate_at = now + escalation.CLAIM_LASTS if each == lead else None
        each.save()
        each.events.create(move=Move.CLAIM, by=by, at=now)
        audit.change(f"Claimed an alert: {english(each)}", each, by=by, now=now)
    refresh_on_commit([alert.ward_id])
    return alert


@transaction.atomic
def resolve_alert(
    alert_id: int, outcome: Outcome, note: str = "", *, by: User, now: datetime
) -> Alert:
    """Resolve an alert, and with it the lesser ones of its incident."""
    alert, lesser, _ = _take(alert_id)
    if alert.resolved_by:
        raise WrongMoveError(
            gettext("%(resolved_by)s has already resolved this.")
            % {"resolved_by": alert.resolved_by}
        )
    alert.note = note
    for each in (alert, *lesser):
        each.state = next_state(each.state, Move.RESOLVE)
        each.resolved_by, each.resolved_at, each.escalate_at = by, now, None
        each.outcome = outcome
        each.save()
        each.events.create(move=Move.RESOLVE, by=by, at=now, phrase=say("outcome", result=outcome))
        audit.change(
            f"Resolved an alert: {english(each)}, {english(outcome.label).lower()}",
            each,
            by=by,
            now=now,
        )
        # What is still waiting to go out would only send someone to a closed alert.
        each.deliveries.filter(sent_at=None, sending=False).update(try_at=None)
    for each in (alert, *lesser):
        _take_word(each, by, now)
    refresh_on_commit([alert.ward_id])
    return alert


@transaction.atomic
def add_note(alert_id: int, text: str, *, by: User, now: datetime) -> Alert:
    """Add to the note of a resolved alert, under the writer's name. Twice is once."""
    alert = Alert.objects.select_for_update().get(pk=alert_id)
    if alert.state in UNRESOLVED:
        raise WrongMoveError(
            gettext("This alert is not resolved yet. Give the note with its outcome.")
        )
    if (signed := f"{text} ({by}, ") in alert.note:
        return alert
    alert.note = f"{alert.note}\n{signed}{timezone.localtime(now):%d %b %Y, %H:%M})".strip()
    if len(alert.note) > LONGEST_NOTES:
        raise InputError(
            gettext("An alert's notes can hold %(longest_notes)s characters in all.")
            % {"longest_notes": f"{LONGEST_NOTES:,}"}
        )
    alert.save(update_fields=["note"])
    audit.change("Added a note to an alert", alert, by=by, now=now)
    refresh_on_commit([alert.ward_id], Changed.ALERTS)
    return alert


def _take(alert_id: int) -> tuple[Alert, list[Alert], Alert | None]:
    """Lock an alert. Return it, the lesser ones of its incident, and the one that leads."""
    lock_wards(Alert.objects.filter(pk=alert_id).values_list("ward", flat=True))
    alert = Alert.objects.select_for_update().get(pk=alert_id)
    if alert not in (unresolved := incidents.unresolved_with(alert)):
        return alert, [], None
    lesser = [other for other in unresolved if incidents.answers_for(alert, other)]
    return alert, lesser, unresolved[0]


def _take_word(alert: Alert, by: User, now: datetime) -> None:
    """Use what the person found: it may end a condition, and it labels the moment for training."""
    really, teaches = alert.outcome != Outcome.FALSE, RULES[alert.kind].teaches
    if alert.kind == SEEN_WHILE_AWAY.name and not really:
        _resume_away(alert, by, now)
    if not (spell := Spell.objects.filter(pk=alert.spell_id or 0).first()):
        return
    if spell.kind == Kind.DOWN and not spell.ended_at:
        spells.attend_fall(spell, now=now)
    elif teaches and not really and not spell.ended_at:
        spells.end([spell], now=now, cut_short=True)
    label_outcome(alert, by=by, now=now)


def label_outcome(alert: Alert, *, by: User, now: datetime) -> None:
    spell, really = alert.spell, alert.outcome != Outcome.FALSE
    if spell and spell.sensor and spell.room and not alert.drill and RULES[alert.kind].teaches:
        labels.label_event(
            spell.sensor,
            spell.started_at,
            Kind(spell.kind),
            really,
            waited=spell.possible,
            by=by,
            now=now,
        )


def _resume_away(question: Alert, by: User, now: datetime) -> None:
    pause = away.ended_by(question)
    if pause and pause.planned_until and pause.planned_until > now and pause.resident.stay:
        length = pause.planned_until - now
        pause_alerts(pause.resident, Reason.AWAY, length, pause.note, by=by, now=now)


@transaction.atomic
def correct_timeline(
    resident: Resident, activity: str, start: datetime, end: datetime, *, by: User, now: datetime
) -> None:
    """Say what they were really doing. That stops the timers of an exit that it denies."""
    labels.correct(resident, activity, start, end, by=by, now=now)
    lock_wards([resident.ward_id])
    denied = [kind for kind in (*EXITS, *DOUBTS) if activity in ENDED_BY[kind]]
    # Only a correction that reaches the present can say that they are not out now.
    if now - end <= REACHES_THE_PRESENT:
        going_on = resident.spells.filter(kind__in=denied, ended_at=None, started_at__lte=end)
        spells.end(going_on, now=end, cut_short=True)
    refresh_on_commit([resident.ward_id])


@transaction.atomic
def record_missed_fall(
    resident: Resident, at: datetime, note: str, *, by: User, now: datetime
) -> Alert:
    stay = resident.stays.filter(holding_at(at)).first()
    if at > now or not stay:
        raise InputError(gettext("They were not staying here at that time."))
    alert = Alert.objects.create(
        kind=FALL.name,
        priority=Priority.HIGH,
        state=State.RESOLVED,
        ward_id=stay.room.ward_id,
        room=stay.room,
        resident=resident,
        phrase=say("unreported_fall"),
        occurred_at=at,
        raised_at=now,
        resolved_by=by,
        resolved_at=now,
        outcome=Outcome.REAL,
        note=note,
    )
    alert.events.create(move=Move.REPORT, by=by, at=now)
    text = f"Recorded a fall at {timezone.localtime(at):%Y-%m-%d %H:%M}"
    audit.change(text, alert, by=by, now=now)
    labels.label_missed_fall(resident, at, by=by, now=now)
    refresh_on_commit([alert.ward_id])
    return alert


@transaction.atomic
def raise_for(resident: Resident, kind: Kind, *, by: User, now: datetime) -> Alert | None:
    """Raise a call or a fall that another system knows of. Their plan may have it turned off."""
    lock(resident)
    if not (stay := resident.stay):
        raise InputError(gettext("They have been discharged."))
    ward_id, room_id = stay.room.ward_id, stay.room_id
    spell = moments.report(
        kind, now, ward_id=ward_id, room_id=room_id, resident_id=resident.pk, sensor=None, now=now
    )
    audit.change(f"Reported a {'fall' if kind == Kind.DOWN else 'call'}", resident, by=by, now=now)
    return spell.alerts.exclude(kind=POSSIBLE_FALL.name).order_by("pk").first()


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
        raise InputError(gettext("A pause must end in the future."))
    if reason == Reason.IN_PERSON and not note.strip():
        raise InputError(gettext("Say why no sensor can see them."))
    if length > LONGEST_PAUSE[reason]:
        hours = LONGEST_PAUSE[reason] // timedelta(hours=1)
        raise InputError(
            gettext("This kind of pause can last %(hours)s hours at most.") % {"hours": hours}
        )
    _judge_again(resident, now)
    if not resident.stay:
        raise InputError(gettext("They have been discharged."))
    resident.pauses.filter(reason=reason, ends_at__gt=now).update(ends_at=now)
    until = timezone.localtime(now + length)
    text = f"Paused alerts until {until:%Y-%m-%d %H:%M}: {english(reason.label)}"
    audit.record(audit.Kind.PAUSE, text, resident, by=by, now=now)
    return resident.pauses.create(
        reason=reason, note=note, by=by, started_at=now, ends_at=now + length
    )


@transaction.atomic
def resume_alerts(resident: Resident, *, by: User, now: datetime) -> None:
    _judge_again(resident, now)
    if resident.pauses.filter(ends_at__gt=now).update(ends_at=now):
        audit.record(audit.Kind.PAUSE, "Ended a pause", resident, by=by, now=now)


@transaction.atomic
def save_plan(resident: Resident, settings: Settings, *, by: User, now: datetime) -> CarePlan:
    _judge_again(resident, now)
    before = CarePlan.of(resident.pk).settings
    if changed := [name for name, setting in settings.items() if before.get(name) != setting]:
        resident.plan_changes.create(rules=changed, by=by, at=now)
    plan = CarePlan(resident.pk, msgspec.to_builtins(settings), saved_at=now, saved_by=by)
    plan.save()
    audit.record(audit.Kind.CHANGE, "Saved a care plan", resident, by=by, now=now)
    return plan


def _judge_again(resident: Resident, now: datetime) -> None:
    lock_wards([resident.ward_id])
    resident.spells.filter(ended_at=None).update(review_at=now)
    refresh_on_commit([resident.ward_id])
