"""Send messages by email and Apprise, from the table of pending deliveries."""

import logging
from datetime import datetime, timedelta
from threading import Thread

from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.mail import send_mail
from django.core.validators import validate_email
from django.db import connection, transaction
from django.urls import reverse
from django.utils import timezone

from harweb.alerts.models import Alert, Contact, Delivery
from harweb.push import refresh_on_commit

logger = logging.getLogger(__name__)

# A sender that dies gives no word, so its message is taken up again after this long.
LEASE = timedelta(seconds=60)
RETRY_AFTER_S = (2, 5, 15, 30, 60)
GIVE_UP_AFTER = timedelta(hours=6)


class NotTakenError(Exception):
    pass


def check_address(address: str) -> None:
    if "://" not in address:
        validate_email(address)
        return
    import apprise  # Loading its many services takes a while, and most homes use none.

    if len(apprise.Apprise(address)) != 1:
        raise ValidationError("Apprise does not know this URL. Check it against Apprise's guide.")


def queue_alert(alert: Alert, contact: Contact, why: str, *, now: datetime) -> Delivery:
    device = alert.fault and alert.fault.device
    ward = alert.room.ward if alert.room else alert.ward
    place = [alert.resident if contact.names_residents else None, device, alert.room, ward]
    title = f"{alert}: {', '.join(str(part) for part in place if part)}"
    when = f"{timezone.localtime(alert.occurred_at):%H:%M}" + (", reported late" * alert.late)
    board = settings.PUBLIC_URL and settings.PUBLIC_URL + reverse("board", args=[alert.ward_id])
    body = f"{alert.get_priority_display()} priority, at {when}. {why}\n{board}"
    return queue(contact, title, body.strip(), alert=alert, now=now)


def queue_test(contact: Contact, *, now: datetime) -> Delivery:
    body = "This is only a test. Alerts that nobody claims will reach you this way."
    return queue(contact, f"Test from harweb: {contact.ward}", body, now=now)


def queue(
    contact: Contact, title: str, body: str, *, alert: Alert | None = None, now: datetime
) -> Delivery:
    return contact.deliveries.create(
        ward_id=contact.ward_id,
        alert=alert,
        to=contact.name,
        # A line break in a name would start a new header.
        title=" ".join(title.split())[:300],
        body=body,
        created_at=now,
        try_at=now,
    )


def send_due(*, now: datetime) -> list[Thread]:
    """Start a thread for each contact that has a message due, so none waits for another."""
    busy = Delivery.objects.filter(sending=True, try_at__gt=now).values("contact")
    due = Delivery.objects.filter(try_at__lte=now, contact__isnull=False).exclude(contact__in=busy)
    threads = []
    for contact_id in set(due.values_list("contact", flat=True)):
        if first := _lease(contact_id, now):
            threads.append(Thread(target=_drain, args=[first], name="delivery", daemon=True))
            threads[-1].start()
    return threads


@transaction.atomic
def _lease(contact_id: int | None, now: datetime) -> Delivery | None:
    due = Delivery.objects.filter(contact=contact_id, try_at__lte=now).order_by("attempts", "pk")
    if message := due.select_for_update(skip_locked=True).first():
        message.sending, message.try_at, message.attempts = True, now + LEASE, message.attempts + 1
        message.save(update_fields=["sending", "try_at", "attempts"])
    return message


def _drain(message: Delivery | None) -> None:
    try:
        while message and (contact := message.contact):
            # A slow channel must not keep a database connection from anyone else.
            connection.close()
            _attempt(message, contact)
            message = _lease(contact.pk, timezone.now())
    finally:
        connection.close()


def _attempt(message: Delivery, contact: Contact) -> None:
    try:
        _send(contact, message.title, message.body)
    except Exception as error:
        # Whatever went wrong in a channel, the message must be tried again.
        logger.warning("Delivery %s failed: %s", message.pk, type(error).__name__)
        now = timezone.now()
        wait = timedelta(seconds=RETRY_AFTER_S[min(message.attempts, len(RETRY_AFTER_S)) - 1])
        message.error = (str(error) or type(error).__name__)[:300]
        message.try_at = now + wait if now - message.created_at < GIVE_UP_AFTER else None
    else:
        message.sent_at, message.try_at = timezone.now(), None
    message.sending = False
    message.save(update_fields=["sending", "try_at", "error", "sent_at"])
    refresh_on_commit([message.ward_id])


def _send(contact: Contact, title: str, body: str) -> None:
    if contact.is_email:
        send_mail(title, body, None, [contact.address])
        return
    import apprise

    notifier = apprise.Apprise(contact.address)
    if not notifier.notify(body, title, body_format=apprise.NotifyFormat.TEXT):
        raise NotTakenError("The service did not take the message.")
