"""What follows a fall: its record, actions with an owner, and timed observations."""

from datetime import date, datetime, timedelta
from itertools import pairwise
from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.utils.translation import gettext as _

from devices.models import Ward
from harweb.accounts.models import User
from harweb.alerts.locks import lock_wards
from harweb.alerts.models import Alert
from harweb.alerts.naming import name_fall
from harweb.alerts.states import Outcome, WrongMoveError
from harweb.care.agenda import running_series
from harweb.care.models import FallAction, FallRecord, ObservationPlan, ObservationSeries
from harweb.care.models.falls import Cause, Told
from harweb.core.push import refresh_on_commit
from harweb.records import audit
from pipeline.errors import InputError
from recognition.models import Resident, Stay
from recognition.periods import holding_at

MOST_FLOOR_MINUTES = 24 * 60
MOST_STEPS, MOST_HOURS = 4, 72
# Further apart than `timing.EARLY`, so that one observation never stands for two.
LEAST_MINUTES, MOST_MINUTES = 15, 480


def may_have_fallen(alert: Alert) -> QuerySet[Resident]:
    """Return who a fall that names nobody may be about: those who shared its room."""
    there = Stay.objects.filter(holding_at(alert.occurred_at), room=alert.room_id)
    return Resident.objects.filter(pk__in=there.values("resident"), ward=alert.ward_id)


@transaction.atomic
def save_record(
    alert: Alert,
    answers: dict[str, Any],
    *,
    resident: Resident | None = None,
    finish: bool = False,
    reason: str = "",
    by: User,
    now: datetime,
) -> FallRecord:
    """Begin or change a fall's record. Answers that are not given stay as they are.

    ``resident`` says who fell, where the alert does not. A finished record needs a ``reason``.
    """
    alert = _take(alert)
    whose = alert.resident or _name(alert, resident, by, now)
    record = FallRecord.objects.filter(alert=alert).first() or FallRecord(
        alert=alert, resident=whose
    )
    changes = _apply(record, answers)
    if record.finished_at and changes and not reason.strip():
        raise InputError(_("This record is finished. Say why you are changing it."))
    if finish or record.finished_at:
        _check_complete(record)
    finishes = finish and not record.finished_at
    if record.pk and not changes and not finishes:
        return record
    if finishes:
        record.finished_by, record.finished_at = by, now
    record.save()
    record.revisions.create(resident=whose, changes=changes, reason=reason.strip(), by=by, at=now)
    audit.change(f"{'Finished' if finishes else 'Saved'} a fall record", record, by=by, now=now)
    refresh_on_commit([alert.ward_id])
    return record


def _take(alert: Alert) -> Alert:
    lock_wards([alert.ward_id])
    alert = Alert.objects.select_for_update().get(pk=alert.pk)
    if not alert.is_fall:
        raise InputError(_("Only a fall has a fall record."))
    if alert.outcome == Outcome.FALSE:
        raise WrongMoveError(_("This is on record as no fall. Correct its outcome first."))
    return alert


def _name(alert: Alert, resident: Resident | None, by: User, now: datetime) -> Resident:
    if not resident or resident not in may_have_fallen(alert):
        raise InputError(_("Say who fell. It must be someone who was staying in that room."))
    name_fall(alert, resident, now=now)
    audit.change("Said whose fall it was", alert, by=by, now=now)
    return resident


def _apply(record: FallRecord, answers: dict[str, Any]) -> dict[str, list[Any]]:
    changes = {}
    for name in (name for name in FallRecord.ANSWERS if name in answers):
        old, new = getattr(record, name), answers[name]
        if listed := {"told": Told.values, "causes": Cause.values}.get(name):
            new = [code for code in listed if code in new]
        elif isinstance(new, str):
            new = new.replace("\r\n", "\n")
        if new != old:
            changes[name] = [old, new]
            setattr(record, name, new)
    if (record.floor_minutes or 0) > MOST_FLOOR_MINUTES:
        raise InputError(_("The time on the floor can be 24 hours at most."))
    return changes


def _check_complete(record: FallRecord) -> None:
    if not all(getattr(record, name) for name in FallRecord.NEEDED):
        raise InputError(
            _(
                "A finished record says where they fell, whether anyone saw it, "
                "whether they struck their head, and how badly they were hurt."
            )
        )


@transaction.atomic
def add_action(
    record: FallRecord,
    text: str,
    owner: str,
    due_on: date | None = None,
    *,
    by: User,
    now: datetime,
) -> FallAction:
    action = record.actions.create(
        resident=record.resident, text=text, owner=owner, due_on=due_on, by=by, at=now
    )
    audit.change("Added an action after a fall", action, by=by, now=now)
    return action


@transaction.atomic
def complete_action(action: FallAction, *, by: User, now: datetime) -> None:
    if FallAction.objects.filter(pk=action.pk, done_at=None).update(done_by=by, done_at=now):
        audit.change("Completed an action after a fall", action, by=by, now=now)


def observation_times(alert: Alert, resident: Resident, *, now: datetime) -> list[datetime]:
    """Return the times of observations that began now: at once, and then as timed from the fall."""
    planned = ObservationPlan.of(resident.ward_id).times_after(alert.occurred_at)
    ahead = [at for at in planned if at >= now + timedelta(minutes=LEAST_MINUTES)]
    return [now, *ahead] if ahead and resident.stay else []


@transaction.atomic
def start_observations(record: FallRecord, *, by: User, now: datetime) -> ObservationSeries:
    """Put timed observations on the rounds list. If they are on it already, nothing changes."""
    alert = _take(record.alert)
    if running := running_series(now).filter(record=record, ends_at__gt=now).first():
        return running
    if not (times := observation_times(alert, record.resident, now=now)):
        raise InputError(_("The time for observations has passed, or they have been discharged."))
    series = record.series.create(
        resident=record.resident,
        offsets_s=[round((at - now).total_seconds()) for at in times],
        started_by=by,
        started_at=now,
        ends_at=times[-1],
    )
    audit.change("Started observations after a fall", record, by=by, now=now)
    refresh_on_commit([record.resident.ward_id])
    return series


@transaction.atomic
def stop_observations(record: FallRecord, reason: str, *, by: User, now: datetime) -> None:
    if not reason.strip():
        raise InputError(_("Say why."))
    running = record.series.filter(pk__in=running_series(now).values("pk"))
    if not running.update(stopped_by=by, stopped_at=now, stop_reason=reason.strip()):
        raise WrongMoveError(_("No observations are running."))
    audit.change("Stopped observations after a fall", record, by=by, now=now)
    refresh_on_commit([record.resident.ward_id])


@transaction.atomic
def set_observation_plan(
    ward: Ward, steps: list[dict[str, int]], *, by: User, now: datetime
) -> ObservationPlan:
    hours = [0, *(step["until_hours"] for step in steps)]
    if not 0 < len(steps) <= MOST_STEPS or any(a >= b for a, b in pairwise(hours)):
        raise InputError(_("Give one to four steps, each ending later than the one before."))
    plan = ObservationPlan(ward=ward, steps=steps)
    too_often = min(step["every_minutes"] for step in steps) < LEAST_MINUTES
    if too_often or hours[-1] > MOST_HOURS:
        raise InputError(_("Observations can be every 15 minutes at most, for up to 72 hours."))
    plan.save()
    text = ", ".join(f"every {s['every_minutes']} min until {s['until_hours']} h" for s in steps)
    audit.change(f"Set the observations after a fall: {text}", ward, by=by, now=now)
    return plan
