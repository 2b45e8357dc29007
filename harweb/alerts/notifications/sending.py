"""Send what is queued for phones. Whether a push goes, and its words, are decided then."""

import logging
from dataclasses import dataclass
from datetime import datetime, timedelta
from threading import Thread

import msgspec
from django.db.models import DateTimeField, Value
from django.db.models.functions import Coalesce
from django.utils import translation

from harweb.alerts import transports
from harweb.alerts.models import Push, PushKey, Shift, Subscription
from harweb.alerts.notifications import subscriptions, wording
from harweb.alerts.rules.base import Priority
from harweb.alerts.transports import Message, web_push
from harweb.alerts.urgency import LEAST, urgency
from harweb.core import outbox

logger = logging.getLogger(__name__)

RETRY_AFTER_S = (1, 2, 5, 15, 30)
# A request takes seconds at most, and after a crash a phone must not wait long.
LEASE = timedelta(seconds=15)
# A phone that comes back later than this is rung afresh, if the alert is still unclaimed.
ALERT_TTL = timedelta(minutes=5)
OTHER_TTL = timedelta(hours=1)


@dataclass
class _Parcel:
    push: Push
    phone: Subscription
    envelope: web_push.Envelope
    key: str
    if_expired: Message


def send_due(*, now: datetime) -> list[Thread]:
    addressed = Push.objects.filter(subscription__isnull=False)
    return outbox.Outbox(addressed, "subscription", _take, _send, _record).start_senders(now=now)


def _take(phone: Subscription, now: datetime) -> _Parcel | None:
    due = phone.deliveries.filter(try_at__lte=now)
    if not due.exists():
        return None
    if phone.wait_until and phone.wait_until > now:
        due.update(try_at=phone.wait_until)
        return None
    if not Subscription.objects.usable().filter(pk=phone.pk).exists():
        due.update(try_at=None, sending=False)
        return None
    on_shift = Shift.objects.going_on(now).filter(user=phone.user_id).values("ward")
    due.filter(alert__isnull=False).exclude(ward__in=on_shift).update(try_at=None, sending=False)
    if not (
        push := min(
            due.select_related("alert__room__ward", "alert__resident"), key=_order, default=None
        )
    ):
        return None
    with translation.override(phone.owners_language):
        notification, if_expired = wording.of(push, now=now), wording.expired(phone)
    ttl = ALERT_TTL if push.kind == Push.Kind.ALERT else OTHER_TTL
    envelope = web_push.Envelope(
        msgspec.json.encode(notification),
        notification.tag,
        urgent=not push.alert or push.alert.priority != Priority.LOW,
        ttl_s=round(ttl.total_seconds()),
    )
    # Its alert may have been answered since it was read.
    if not outbox.lease(due.filter(pk=push.pk, kind=push.kind), now=now, lasts=LEASE):
        return None
    return _Parcel(push, phone, envelope, PushKey.get(), if_expired)


def _order(push: Push) -> tuple[int, int]:
    rings = push.kind == Push.Kind.ALERT and push.alert
    return urgency(rings.kind, rings.priority) if rings else LEAST, -push.pk


def _send(parcel: _Parcel, allowed: list[str]) -> web_push.Answer:
    phone = parcel.phone
    address = web_push.Address(phone.endpoint, phone.p256dh, phone.auth)
    answer = web_push.send(address, parcel.envelope, parcel.key, allowed)
    if answer.expired and phone.user.email:
        # A slow mail server must not put off the news that this phone is out of reach.
        mail = [phone.user.email, parcel.if_expired, set[str](), allowed]
        Thread(target=transports.send, args=mail, name="mail", daemon=True).start()
    return answer


def _record(parcel: _Parcel, answer: web_push.Answer, now: datetime) -> None:
    phone, row = parcel.phone, Push.objects.filter(pk=parcel.push.pk)
    stored = Subscription.objects.filter(pk=phone.pk)
    if not answer.error:
        first = Coalesce("sent_at", Value(now, DateTimeField()))
        row.update(
            sending=False, try_at=None, attempts=0, error="", sent_at=first, last_sent_at=now
        )
        if not parcel.envelope.urgent and not phone.trying_since:
            # A sleeping phone may put this one off, so its silence means nothing.
            stored.update(trying_since=None)
        return
    logger.warning("A push to subscription %s failed: %s", phone.pk, answer.error)
    row.update(error=answer.error[:300])
    if answer.expired:
        row.update(sending=False, try_at=None)
        subscriptions.expire(phone, now=now)
        return
    phone.note_result(answer.error)
    if answer.rest_s:
        stored.update(wait_until=now + timedelta(seconds=answer.rest_s))
    outbox.release(row, outbox.retry_at(RETRY_AFTER_S, parcel.push.attempts + 1, now=now), now=now)
    if parcel.push.kind == Push.Kind.ALERT:
        # An alert is never given up, however old.
        row.filter(try_at=None).update(try_at=now + timedelta(seconds=RETRY_AFTER_S[-1]))
