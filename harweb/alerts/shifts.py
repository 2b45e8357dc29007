"""Start and end shifts, and take rooms."""

from collections.abc import Collection
from datetime import datetime
from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils import timezone
from django.utils.translation import gettext as _

from devices.models import Room, Ward
from harweb.accounts.models import User
from harweb.alerts.locks import lock_wards
from harweb.alerts.models import Push, Shift, Subscription
from harweb.alerts.notifications import subscriptions
from harweb.core import words
from harweb.core.failures import Failures
from harweb.core.precompiled import Precompiled
from harweb.core.push import refresh_on_commit
from harweb.records import audit
from pipeline.errors import InputError


@transaction.atomic
def start_shift(
    ward: Ward, rooms: Collection[Room] | None = None, *, by: User, now: datetime
) -> Shift:
    """Put ``by`` on shift, unless they are already. Any ``rooms`` replace those that they had."""
    if any(room.ward_id != ward.pk for room in rooms or ()):
        raise InputError(_("Choose rooms of this ward."))
    lock_wards([ward.pk])
    if not (shift := ward.shifts.going_on(now).filter(user=by).first()):
        for stale in ward.shifts.filter(user=by, ended_at=None):
            _end(stale, None, now)
        shift = ward.shifts.create(user=by, started_at=now)
        audit.change("Started a shift", shift, by=by, now=now)
        # A phone that has stopped working is found out now, and not at the first fall.
        _notify(shift, Push.Kind.SHIFT_STARTED, now)
    if rooms is not None and set(rooms) != set(shift.rooms.all()):
        shift.rooms.set(rooms)
        names = ", ".join(sorted((room.name for room in rooms), key=words.naturally))
        text = f"Took the rooms {names}" if rooms else "Gave up their rooms"
        audit.change(text, shift, by=by, now=now)
    refresh_on_commit([ward.pk])
    return shift


@transaction.atomic
def end_shift(shift: Shift, *, by: User, now: datetime) -> None:
    """End a shift, which may be that of a colleague who went home without doing so."""
    _end(shift, by, now)


@Precompiled
def _lapsed(now: datetime) -> QuerySet[Shift]:
    return Shift.objects.filter(ended_at=None).exclude(pk__in=Shift.objects.going_on(now))


def end_lapsed(*, now: datetime) -> None:
    """End the shifts that have run out, and those of people who no longer have the ward."""
    with Failures() as failures:
        for shift in _lapsed.rows(now):
            with failures.undone():
                if _end(shift, None, now) and shift.ends_by <= now:
                    _notify(shift, Push.Kind.SHIFT_RAN_OUT, now)


def _end(shift: Shift, by: User | None, now: datetime) -> bool:
    at = max(min(now, shift.ends_by), shift.started_at)
    if not Shift.objects.filter(pk=shift.pk, ended_at=None).update(ended_at=at):
        return False
    text = f"Ended the shift of {shift.user.username}" if by != shift.user else "Ended their shift"
    audit.change(text, shift, by=by, now=now)
    refresh_on_commit([shift.ward_id])
    return True


def _notify(shift: Shift, kind: Push.Kind, now: datetime) -> None:
    phones = shift.user.subscriptions.usable()
    Push.objects.bulk_create(Push.to(one, kind, now=now, ward_id=shift.ward_id) for one in phones)


@transaction.atomic
def hand_over_phone(phone: Subscription, *, by: User, now: datetime) -> None:
    """Its owner no longer holds it. Without another, they can't be called on shift either."""
    subscriptions.unsubscribe(phone, by=by, now=now)
    if not phone.user.subscriptions.usable().exists():
        for shift in phone.user.shifts.filter(ended_at=None):
            _end(shift, by, now)


def signed_out(request: HttpRequest, user: User | None, **signal: Any) -> None:
    if phone := subscriptions.of_browser(request):
        hand_over_phone(phone, by=user or phone.user, now=timezone.now())


def signed_in(request: HttpRequest, user: User, **signal: Any) -> None:
    """The last holder of a shared phone may never have signed out."""
    if (phone := subscriptions.of_browser(request)) and phone.user_id != user.pk:
        hand_over_phone(phone, by=user, now=timezone.now())
