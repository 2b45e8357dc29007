"""Add, change and remove the links of a ward's chain, and follow their hours."""

from datetime import datetime
from typing import Any

from django.db import transaction
from django.db.models import Q, QuerySet

from harweb.accounts.models import User
from harweb.alerts import escalation, incidents
from harweb.alerts.locks import lock_wards
from harweb.alerts.models import Alert, Contact
from harweb.alerts.rules.base import Priority
from harweb.alerts.states import State
from harweb.core.failures import Failures
from harweb.core.precompiled import Precompiled
from harweb.core.push import refresh_on_commit
from harweb.records import audit
from pipeline.errors import InputError


@transaction.atomic
def add_contact(contact: Contact, *, by: User, now: datetime) -> None:
    _check_hours(contact)
    contact.was_on_duty = contact.is_on_duty(now)
    contact.save()
    audit.change(
        f"Added the contact {contact}, at {contact.shown_address}", contact, by=by, now=now
    )
    _start_stranded(contact.ward_id, now)


@transaction.atomic
def change_contact(contact_id: int, changes: dict[str, Any], *, by: User, now: datetime) -> Contact:
    contact = Contact.objects.select_for_update(no_key=True).get(pk=contact_id)
    changed = [name for name, value in changes.items() if getattr(contact, name) != value]
    for name in changed:
        setattr(contact, name, changes[name])
    _check_hours(contact)
    if changed:
        contact.save(update_fields=changed)
        audit.change(
            f"Changed the contact {contact}: {', '.join(changed)}", contact, by=by, now=now
        )
        _start_stranded(contact.ward_id, now)
    return contact


@transaction.atomic
def remove_contact(contact: Contact, *, by: User, now: datetime) -> None:
    audit.change(f"Removed the contact {contact}", contact, by=by, now=now)
    contact.deliveries.filter(sent_at=None).update(try_at=None)
    refresh_on_commit([contact.ward_id])
    contact.delete()


@Precompiled
def _hours(now: datetime) -> QuerySet[Contact]:
    return Contact.objects.only("ward", "days", "hours_from", "hours_until", "was_on_duty")


def follow_hours(*, now: datetime) -> None:
    """Tell a contact whose hours have just begun of the alerts that are still unclaimed."""
    with Failures() as failures:
        for contact in _hours.rows(now):
            if (is_on := contact.is_on_duty(now)) == contact.was_on_duty:
                continue
            with failures.undone():
                row = Contact.objects.filter(pk=contact.pk).exclude(was_on_duty=is_on)
                if row.update(was_on_duty=is_on) and is_on:
                    _start_stranded(contact.ward_id, now)
                    _go_back_to(contact, now)
                refresh_on_commit([contact.ward_id])


def _check_hours(contact: Contact) -> None:
    if not contact.days:
        raise InputError("Choose at least one day.")
    if (contact.hours_from is None) != (contact.hours_until is None):
        raise InputError("Give both times, or leave both empty for all day.")


def _start_stranded(ward_id: int, now: datetime) -> None:
    """Alerts that had nowhere to go may have now."""
    lock_wards([ward_id])
    unfinished = Q(escalations=0) | Q(priority__in=escalation.REPEAT_EVERY)
    stranded = Alert.objects.filter(unfinished, ward=ward_id, state=State.OPEN, escalate_at=None)
    for alert in stranded.select_for_update():
        if incidents.leads(alert):
            escalation.start(alert, now=now)
            alert.save(update_fields=["escalate_at"])
    refresh_on_commit([ward_id])


def _go_back_to(contact: Contact, now: datetime) -> None:
    """Alerts that passed this link while it was off duty come to it now, and go on from there."""
    passed = Alert.objects.filter(
        ward=contact.ward_id,
        state=State.OPEN,
        priority__in=[level for level in Priority if contact.takes(level)],
        told_after_s__gte=contact.after_s,
        escalate_at__isnull=False,
    )
    passed.update(told_after_s=contact.after_s - 1, escalate_at=now)
