"""Post events to other systems, signed by the Standard Webhooks scheme."""

import logging
import socket
from contextlib import suppress
from datetime import datetime, timedelta
from functools import cache
from ipaddress import ip_address
from ssl import SSLContext, create_default_context
from threading import Thread

import httpx
import msgspec
import standardwebhooks
from django.db import connection, transaction
from django.utils import timezone

from harweb.integrations import addresses
from harweb.integrations.models import AllowedNetwork, Webhook, WebhookDelivery
from pipeline.errors import InputError

logger = logging.getLogger(__name__)

TIMEOUT_S = 5
# A sender that dies gives no word, so its message is taken up again after this long.
LEASE = timedelta(seconds=30)
RETRY_AFTER_S = (1, 2, 5, 10, 30, 60)
GIVE_UP_AFTER = timedelta(hours=6)


def _allowed() -> list[str]:
    return list(AllowedNetwork.objects.values_list("network", flat=True))


def add(webhook: Webhook) -> None:
    """Store a webhook. A host given by name is checked at each delivery, since it can change."""
    url, literal = addresses.parse_url(webhook.url), []
    with suppress(ValueError):
        literal = [str(ip_address(url.host))]
    addresses.check(literal, _allowed(), encrypted=url.scheme == "https")
    webhook.save()


def queue_test(webhook: Webhook, *, now: datetime) -> WebhookDelivery:
    data = {"ward": webhook.ward_id}
    payload = {"id": None, "type": "test", "timestamp": now.isoformat(), "data": data}
    return webhook.deliveries.create(payload=payload, created_at=now, try_at=now)


def send_due(*, now: datetime) -> list[Thread]:
    """Start a thread for each webhook that has something due, so none waits for another."""
    busy = WebhookDelivery.objects.filter(sending=True, try_at__gt=now).values("webhook")
    due = WebhookDelivery.objects.filter(try_at__lte=now).exclude(webhook__in=busy)
    threads = []
    for webhook_id in due.order_by().values_list("webhook", flat=True).distinct():
        if first := _lease(webhook_id, now):
            threads.append(Thread(target=_drain, args=[first], name="webhook", daemon=True))
            threads[-1].start()
    return threads


@transaction.atomic
def _lease(webhook_id: int, now: datetime) -> WebhookDelivery | None:
    # A new alert goes ahead of old retries.
    due = WebhookDelivery.objects.filter(webhook=webhook_id, try_at__lte=now)
    free = due.select_related("webhook").select_for_update(skip_locked=True, of=["self"])
    if message := free.order_by("attempts", "pk").first():
        message.sending, message.try_at, message.attempts = True, now + LEASE, message.attempts + 1
        message.save(update_fields=["sending", "try_at", "attempts"])
    return message


def _drain(message: WebhookDelivery | None) -> None:
    try:
        while message:
            allowed = _allowed()
            # A slow receiver must not keep a database connection from anyone else.
            connection.close()
            _attempt(message, allowed)
            message = _lease(message.webhook_id, timezone.now())
    finally:
        connection.close()


def _attempt(message: WebhookDelivery, allowed: list[str]) -> None:
    taken = False
    try:
        status = _post(message, allowed)
        taken, result = 200 <= status < 300, f"HTTP {status}"
        result += ": redirects are not followed" * (300 <= status < 400)
    except InputError as error:
        result = str(error)
    except Exception as error:
        # Its text may quote the URL, which may hold a secret.
        result = f"No answer: {type(error).__name__}"
    now, try_at = timezone.now(), None
    if not taken:
        logger.warning("Webhook delivery %s failed: %s", message.pk, result)
        if now - message.created_at < GIVE_UP_AFTER and message.payload["type"] != "test":
            wait_s = RETRY_AFTER_S[min(message.attempts, len(RETRY_AFTER_S)) - 1]
            try_at = now + timedelta(seconds=wait_s)
    WebhookDelivery.objects.filter(pk=message.pk).update(
        sending=False, try_at=try_at, result=result[:200], sent_at=now if taken else None
    )


@cache
def _trusted() -> SSLContext:
    # The system's certificates, among which a home can install its own authority.
    return create_default_context()


def _post(message: WebhookDelivery, allowed: list[str]) -> int:
    url, now = addresses.parse_url(message.webhook.url), timezone.now()
    host = url.raw_host.decode()
    found = [str(info[4][0]) for info in socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)]
    addresses.check(found, allowed, encrypted=url.scheme == "https")
    body, message_id = msgspec.json.encode(message.payload), f"msg_{message.message_id.hex}"
    signer = standardwebhooks.Webhook(message.webhook.secret)
    headers = {
        "Host": url.netloc.decode(),
        "Content-Type": "application/json",
        "webhook-id": message_id,
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": signer.sign(message_id, now, body.decode()),
    }

    def post_to(address: str) -> int:
        # To the very address that was checked: a second look-up could give another.
        pinned, name = url.copy_with(host=address), {"sni_hostname": host}
        with client.stream("POST", pinned, content=body, headers=headers, extensions=name) as reply:
            return reply.status_code

    with httpx.Client(timeout=TIMEOUT_S, verify=_trusted(), trust_env=False) as client:
        *others, last = found[:3]
        for address in others:
            with suppress(httpx.ConnectError, httpx.ConnectTimeout):
                return post_to(address)
        return post_to(last)
