"""Post events to other systems, signed by the Standard Webhooks scheme."""

import logging
from datetime import datetime
from threading import Thread

import msgspec
import standardwebhooks
from django.db import transaction
from django.utils import timezone

from harweb.accounts.models import User
from harweb.core import outbound, outbox
from harweb.integrations.models import Webhook, WebhookDelivery
from harweb.records import audit

logger = logging.getLogger(__name__)

RETRY_AFTER_S = (1, 2, 5, 10, 30, 60)


@transaction.atomic
def add(webhook: Webhook, *, by: User, now: datetime) -> None:
    outbound.check_url(webhook.url)
    webhook.save()
    audit.change(f"Added the webhook {webhook}, to {webhook.host}", webhook, by=by, now=now)


@transaction.atomic
def remove(webhook: Webhook, *, by: User, now: datetime) -> None:
    audit.change(f"Removed the webhook {webhook}", webhook, by=by, now=now)
    webhook.delete()


@transaction.atomic
def queue_test(webhook: Webhook, *, now: datetime, by: User | None = None) -> WebhookDelivery:
    audit.change(f"Sent a test to the webhook {webhook}", webhook, by=by, now=now)
    data = {"ward": webhook.ward_id}
    payload = {"id": None, "type": "test", "timestamp": now.isoformat(), "data": data}
    return webhook.deliveries.create(payload=payload, created_at=now, try_at=now)


def send_due(*, now: datetime) -> list[Thread]:
    queue = outbox.Outbox(WebhookDelivery.objects.all(), "webhook", _take, _post, _record)
    return queue.start_senders(now=now)


def _take(webhook: Webhook, now: datetime) -> WebhookDelivery | None:
    # Among equally urgent events, a new one goes ahead of old retries.
    due = webhook.deliveries.filter(try_at__lte=now).order_by("urgency", "attempts", "pk")
    if message := due.first():
        outbox.lease(due.filter(pk=message.pk), now=now)
    return message


def _post(message: WebhookDelivery, allowed: list[str]) -> tuple[bool, str]:
    now, message_id = timezone.now(), f"msg_{message.message_id.hex}"
    body = msgspec.json.encode(message.payload)
    signer = standardwebhooks.Webhook(message.webhook.secret)
    headers = {
        "Content-Type": "application/json",
        "webhook-id": message_id,
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": signer.sign(message_id, now, body.decode()),
    }
    return outbound.request("POST", message.webhook.url, allowed, content=body, headers=headers)


def _record(message: WebhookDelivery, answer: tuple[bool, str], now: datetime) -> None:
    taken, result = answer
    message.webhook.note_result("" if taken else result)
    row = WebhookDelivery.objects.filter(pk=message.pk)
    if taken:
        row.update(sending=False, try_at=None, sent_at=now, result=result)
        return
    logger.warning("Webhook delivery %s failed: %s", message.pk, result)
    row.update(result=result[:200])
    again = outbox.retry_at(RETRY_AFTER_S, message.attempts + 1, now=now)
    outbox.release(row, None if message.payload["type"] == "test" else again, now=now)
