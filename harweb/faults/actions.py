"""What technicians do about faults: one verb, one transaction, and a line in the history."""

from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import QuerySet

from devices.models import (
    Device,
    Fault,
    LogEntry,
    Maintenance,
    about,
)
from harweb.access.rights import Right, wards_for
from harweb.accounts.models import User
from harweb.alerts.locks import lock_wards
from harweb.alerts.states import WrongMoveError
from harweb.core.languages import english
from harweb.core.push import refresh_on_commit
from harweb.records import audit
from pipeline.errors import InputError

MOST_MAINTENANCE_MINUTES = 240


def log(
    device: Device, text: str, by: User, now: datetime, fault: Fault | None = None, note: str = ""
) -> None:
    """Write the device's history, and the audit log without the note, which may name anyone."""
    line = f"{text}. {note}" if note else text
    LogEntry.objects.create(**about(device), fault=fault, text=line, by=by, at=now)
    audit.change(f"{english(device)}: {text}", fault or device, by=by, now=now)


@transaction.atomic
def start_maintenance(
    device: Device, minutes: int, note: str, *, by: User, now: datetime
) -> Maintenance:
    if not 0 < minutes <= MOST_MAINTENANCE_MINUTES:
        raise InputError(f"Maintenance can last from 1 to {MOST_MAINTENANCE_MINUTES} minutes.")
    where = about(device)
    Maintenance.objects.filter(**where, ends_at__gt=now).update(ends_at=now)
    log(device, f"Maintenance for {minutes} min", by, now, note=note)
    refresh_on_commit([where["ward_id"]])
    return Maintenance.objects.create(
        **where, note=note, by=by, started_at=now, ends_at=now + timedelta(minutes=minutes)
    )


@transaction.atomic
def end_maintenance(maintenance: Maintenance, *, by: User, now: datetime) -> None:
    if Maintenance.objects.filter(pk=maintenance.pk, ends_at__gt=now).update(ends_at=now):
        log(maintenance.device, "Maintenance ended", by, now)
        refresh_on_commit([maintenance.ward_id])


def assignable(fault: Fault, by: User) -> QuerySet[User]:
    """Return those who may be given a fault: the ward's technicians and managers, and oneself."""
    members = User.objects.filter(memberships__ward=fault.ward_id)
    able = [
        user.pk
        for user in {*members, by}
        if wards_for(user, Right.MANAGE_DEVICES).filter(pk=fault.ward_id).exists()
    ]
    return User.objects.filter(pk__in=able).order_by("username")


@transaction.atomic
def assign_fault(fault: Fault, to: User | None, *, by: User, now: datetime) -> None:
    lock_wards([fault.ward_id])
    Fault.objects.filter(pk=fault.pk).update(assigned_to=to)
    log(fault.device, f"Assigned to {to or 'nobody'}", by, now, fault)


@transaction.atomic
def note_fault(fault: Fault, text: str, *, by: User, now: datetime) -> None:
    LogEntry.objects.create(**about(fault.device), fault=fault, text=text, by=by, at=now)
    audit.change(f"{english(fault.device)}: Noted", fault, by=by, now=now)


@transaction.atomic
def close_fault(fault: Fault, note: str, *, by: User, now: datetime) -> None:
    lock_wards([fault.ward_id])
    fault.refresh_from_db()
    if fault.closed_at:
        raise WrongMoveError("This fault is already closed.")
    if not fault.ended_at:
        raise WrongMoveError("This fault is still going on. It can be closed once it is over.")
    fault.closed_at = now
    fault.save(update_fields=["closed_at"])
    log(fault.device, "Closed", by, now, fault, note)
