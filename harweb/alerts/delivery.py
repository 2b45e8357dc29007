"""Send what is queued for contacts. Whether a message goes, and its words, are decided then."""

import logging
from dataclasses import dataclass
from datetime import datetime, timedelta
from threading import Thread

from django.db import transaction
from django.db.models import QuerySet

from harweb.accounts.models import User
from harweb.alerts import messages, transports
from harweb.alerts.models import Alert, Contact, Delivery, Screen
from harweb.alerts.rules.base import Priority
from harweb.alerts.states import State
from harweb.alerts.transports import Message, Outcome
from harweb.alerts.urgency import EMERGENCIES, most_urgent_first
from harweb.core import outbox
from harweb.records import audit

logger = logging.getLogger(__name__)

RETRY_AFTER_S = (2, 5, 15, 30, 60)
# More alerts than this at once go as one summary.
MOST_SEPARATE = 3
# After this many messages in a minute, what is not high waits for a summary.
MOST_A_MINUTE = 5
MINUTE = timedelta(minutes=1)
MOST_IN_A_SUMMARY = 1000


@dataclass
class _Parcel:
    """One message, and the queued deliveries that it stands for."""

    contact: Contact
    message: Message
    deliveries: list[Delivery]


@transaction.atomic
def queue_test(contact: Contact, *, now: datetime, by: User | None = None) -> Delivery:
    audit.change(f"Sent a test to the contact {contact}", contact, by=by, now=now)
    delivery = Delivery.of(contact, messages.test(contact), None, now=now)
    delivery.save()
    return delivery


def send_due(*, now: datetime) -> list[Thread]:
    addressed = Delivery.objects.filter(contact__isnull=False)
    return outbox.Outbox(addressed, "contact", _take, _send, _record).start_senders(now=now)


def _send(parcel: _Parcel, allowed: list[str]) -> Outcome:
    reached = set.intersection(*(set(delivery.reached) for delivery in parcel.deliveries))
    return transports.send(parcel.contact.address, parcel.message, reached, allowed)


def _take(contact: Contact, now: datetime) -> _Parcel | None:
    waiting = _still_needed(contact)
    if not (first := next((one for one in waiting if one.try_at and one.try_at <= now), None)):
        return None
    if first.alert:
        if first.alert.priority != Priority.HIGH and (calm_at := _flooded_until(contact, now)):
            held = [one for one in waiting if one.alert and one.alert.priority != Priority.HIGH]
            _rows(held).update(try_at=calm_at)
            return _take(contact, now)
        deliveries = _going_with(first.alert, waiting)
        message = _write(deliveries, contact, now)
    else:
        deliveries, message = [first], messages.test(contact)
    outbox.lease(_rows(deliveries), now=now)
    return _Parcel(contact, message, deliveries)


def _rows(deliveries: list[Delivery]) -> QuerySet[Delivery]:
    return Delivery.objects.filter(pk__in=[delivery.pk for delivery in deliveries])


def _still_needed(contact: Contact) -> list[Delivery]:
    """Return the contact's queue, the most urgent first, less what has been answered meanwhile."""
    queued = contact.deliveries.exclude(try_at=None).order_by(*most_urgent_first("alert__"), "pk")
    named = [f"alert__{path}" for path in messages.NAMED]
    needed: list[Delivery] = []
    answered: list[Delivery] = []
    for delivery in queued.select_related(*named)[:MOST_IN_A_SUMMARY]:
        alert = delivery.alert
        wanted = not alert or (
            alert.state == State.OPEN
            and alert.calls_for_someone
            and alert.ward_id == contact.ward_id
        )
        (needed if wanted else answered).append(delivery)
    _rows(answered).update(try_at=None, sending=False)
    return sorted(needed, key=lambda delivery: delivery.alert is None)


def _flooded_until(contact: Contact, now: datetime) -> datetime | None:
    lately = contact.deliveries.filter(sent_at__gt=now - MINUTE, sent_at__lte=now)
    times = lately.order_by("-sent_at").values_list("sent_at", flat=True).distinct()
    oldest = times[MOST_A_MINUTE - 1 :].first()
    return oldest + MINUTE if oldest else None


def _going_with(alert: Alert, waiting: list[Delivery]) -> list[Delivery]:
    """Return the deliveries of ``alert``, or of a whole flood. Falls are never in another's."""
    is_fall = alert.kind in EMERGENCIES
    alike = [one for one in waiting if one.alert and (one.alert.kind in EMERGENCIES) == is_fall]
    if len({one.alert_id for one in alike}) > MOST_SEPARATE:
        return alike
    return [one for one in alike if one.alert_id == alert.pk]


def _write(deliveries: list[Delivery], contact: Contact, now: datetime) -> Message:
    heard = Screen.live(now).filter(ward=contact.ward_id, sound_on=True).exists()
    alerts = list(dict.fromkeys(one.alert for one in deliveries if one.alert))
    # The log keeps only an alert's own words with it, so that erasing a resident erases them all.
    own = messages.about(alerts[0], contact, heard=heard)
    _rows(deliveries).filter(alert=alerts[0]).update(title=own.title, body=own.body)
    _rows(deliveries).update(in_summary=len(alerts) > 1)
    return messages.summary(alerts, contact, heard=heard)


def _record(parcel: _Parcel, outcome: Outcome, now: datetime) -> None:
    parcel.contact.note_result(outcome.error)
    rows = _rows(parcel.deliveries)
    if not outcome.error:
        rows.update(sending=False, try_at=None, sent_at=now)
        return
    logger.warning("A message to contact %s failed: %s", parcel.contact.pk, outcome.error)
    attempts = 1 + min(delivery.attempts for delivery in parcel.deliveries)
    try_at = None if outcome.permanent else outbox.retry_at(RETRY_AFTER_S, attempts, now=now)
    rows.update(error=outcome.error[:300], reached=sorted(outcome.reached))
    outbox.release(rows, try_at, now=now)
