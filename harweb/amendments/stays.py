"""Correct the dates of a stay, and void an admission that was made in error."""

from datetime import datetime

from django.db import transaction
from django.db.models import QuerySet

from harweb.access.rights import Right, wards_for
from harweb.accounts.models import User
from harweb.alerts import lifecycle
from harweb.alerts.locks import lock_wards
from harweb.alerts.models import Alert
from harweb.alerts.rules.falls import FALLS
from harweb.alerts.states import Move, Outcome, WrongMoveError
from harweb.amendments.wording import check_reason
from harweb.core.languages import of_the_record
from harweb.core.push import refresh_on_commit
from harweb.core.words import when
from harweb.integrations import feed
from harweb.records import audit
from harweb.reports import days
from harweb.residents import admissions
from pipeline.errors import InputError
from pipeline.phrases import say
from recognition.actions import lock
from recognition.models import Stay


@transaction.atomic
def correct_dates(
    stay: Stay,
    reason: str,
    started_at: datetime | None = None,
    ended_at: datetime | None = None,
    *,
    by: User,
    now: datetime,
) -> Stay:
    """The time of a move ends one stay and begins the next, so both change together."""
    before, stay, after = _take(stay, reason)
    if ended_at and not stay.ended_at:
        raise InputError("They are still here. Discharge them first, and then correct the time.")
    moves = [
        (word, old, new)
        for word, old, new in [
            ("Start", stay.started_at, started_at),
            ("End", stay.ended_at, ended_at),
        ]
        if old and new and new != old
    ]
    if not moves:
        raise InputError("That is what the record says already.")
    touched = [stay]
    if before and started_at and before.ended_at == stay.started_at != started_at:
        before.ended_at = started_at
        touched.append(before)
    if after and ended_at and after.started_at == stay.ended_at != ended_at:
        after.started_at = ended_at
        touched.append(after)
    stay.started_at, stay.ended_at = started_at or stay.started_at, ended_at or stay.ended_at
    _check_order([own for own in (before, stay, after) if own], now)
    _check_wards(touched, by)
    for own in touched:
        own.save(update_fields=["started_at", "ended_at"])
    for _, old, new in moves:
        _check_falls(stay, *sorted([old, new]))
        days.sum_up_again(stay.resident, *sorted([old, new]), now=now)
    with of_the_record():
        change = ". ".join(f"{word}: from {when(old)} to {when(new)}" for word, old, new in moves)
    _note(touched, change, reason, by, now)
    return stay


@transaction.atomic
def void_admission(stay: Stay, reason: str, *, by: User, now: datetime) -> Stay:
    """Take an admission out of every figure, and end it if it goes on. It stays on the record."""
    before, stay, after = _take(stay, reason)
    if (before and before.ended_at == stay.started_at) or (
        after and after.started_at == stay.ended_at
    ):
        raise InputError("This stay began or ended with a move. Correct its dates instead.")
    _check_wards([stay], by)
    resident, start, end = stay.resident, stay.started_at, stay.ended_at or now
    alerts = resident.alerts.filter(occurred_at__range=(start, end))
    if fall := _standing_falls(alerts).first():
        raise InputError(f"They fell on {when(fall.occurred_at)}. Resolve or void that fall first.")
    if not stay.ended_at:
        admissions.discharge(resident, by=by, now=now)
    _void_alerts(alerts, reason, by, now)
    # With no length it counts nowhere, and the amendment keeps its dates.
    stay.ended_at, stay.voided = start, True
    stay.save(update_fields=["ended_at", "voided"])
    with of_the_record():
        change = f"Voided the admission of {when(start)}, which lasted to {when(end)}"
    _note([stay], change, reason, by, now)
    if before and not after:
        resident.ward_id = before.room.ward_id
        resident.save(update_fields=["ward"])
    days.sum_up_again(resident, start, end, now=now)
    return stay


def _take(stay: Stay, reason: str) -> tuple[Stay | None, Stay, Stay | None]:
    """Lock a stay's resident, and return it as it is now, between its neighbours."""
    check_reason(reason)
    lock(stay.resident)
    stays = [None, *stay.resident.stays.filter(voided=False).select_related("room"), None]
    for before, own, after in zip(stays, stays[1:], stays[2:], strict=False):
        if own and own == stay:
            return before, own, after
    raise WrongMoveError("This admission is void.")


def _check_order(stays: list[Stay], now: datetime) -> None:
    times = [at for stay in stays for at in (stay.started_at, stay.ended_at) if at]
    if max(times) > now:
        raise InputError("That is in the future.")
    if times != sorted(times):
        raise InputError("A stay must end after it starts, and cannot overlap another of theirs.")


def _check_wards(stays: list[Stay], by: User) -> None:
    own = set(wards_for(by, Right.MANAGE_WARD).values_list("pk", flat=True))
    if any(stay.room.ward_id not in own for stay in stays):
        raise InputError("This changes another ward's figures. Ask someone who manages both.")


def _check_falls(stay: Stay, start: datetime, end: datetime) -> None:
    """A fall must still lie in a stay, in the ward that counts it."""
    falls = _standing_falls(stay.resident.alerts.filter(occurred_at__range=(start, end)))
    for fall in falls.select_related("room"):
        ward_id = fall.room.ward_id if fall.room else fall.ward_id
        there = stay.resident.stays.filter(room__ward=ward_id, voided=False)
        if not there.filter(started_at__lte=fall.occurred_at).exclude(
            ended_at__lt=fall.occurred_at
        ):
            raise InputError(f"They fell on {when(fall.occurred_at)}, so they were there then.")


def _standing_falls(alerts: QuerySet[Alert]) -> QuerySet[Alert]:
    return alerts.filter(kind__in=FALLS, voided=False).exclude(outcome=Outcome.FALSE)


def _void_alerts(alerts: QuerySet[Alert], reason: str, by: User, now: datetime) -> None:
    lock_wards(alerts.values_list("ward", flat=True))
    for alert in alerts.filter(voided=False).select_for_update():
        if not alert.is_closed:
            lifecycle.supersede(alert, now=now)
        alert.voided = True
        alert.save(update_fields=["voided"])
        phrase = [say("with_admission"), say("why", reason=reason)]
        alert.events.create(move=Move.VOID, by=by, at=now, phrase=phrase)


def _note(stays: list[Stay], change: str, reason: str, by: User, now: datetime) -> None:
    stay, ward_ids = stays[0], {own.room.ward_id for own in stays}
    stay.amendments.create(resident=stay.resident, change=change, reason=reason, by=by, at=now)
    audit.change(f"Put a stay's record right. {change}", stay, by=by, now=now)
    for ward_id in sorted(ward_ids):
        feed.announce("amended", stay.resident, ward_id, now=now)
    refresh_on_commit(ward_ids)
