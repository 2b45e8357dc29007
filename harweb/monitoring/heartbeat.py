"""Call an address outside harweb while monitoring works, so that its silence raises the alarm."""

from datetime import datetime, timedelta
from threading import Thread

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext

from devices.models import Ward
from harweb.accounts.models import User
from harweb.core import outbound, outbox
from harweb.core.precompiled import Precompiled
from harweb.integrations.models import Heartbeat
from harweb.monitoring import health
from harweb.records import audit

# Twice in the minute that healthchecks and Uptime Kuma are usually told to expect.
EVERY = timedelta(seconds=30)


@transaction.atomic
def set_address(url: str, *, by: User | None, now: datetime) -> None:
    """Replace the address. An empty one stops the heartbeat."""
    had_one, _ = Heartbeat.objects.all().delete()
    if url:
        outbound.check_url(url)
        host = Heartbeat.objects.create(url=url).host
        audit.change(f"Set the heartbeat to call {host}", by=by, now=now)
    elif had_one:
        audit.change("Stopped the heartbeat", by=by, now=now)


@Precompiled
def _due(now: datetime) -> QuerySet[Heartbeat]:
    # A time ahead of now is from before the clock went back.
    return Heartbeat.objects.filter(~Q(tried_at__range=(now - EVERY, now)))


def send_due(*, now: datetime) -> list[Thread]:
    if not (due := _due.rows(now)) or not _is_monitoring(now):
        return []
    if not _due(now).update(tried_at=now):
        return []
    allowed = outbound.allowed_networks()
    thread = Thread(target=_call, args=[due[0], allowed], name="heartbeat", daemon=True)
    thread.start()
    return [thread]


def _is_monitoring(now: datetime) -> bool:
    if health.stoppage(now=now):
        return False
    return health.delay(Ward.objects.all(), now=now) <= health.BEHIND_AFTER


def _call(heartbeat: Heartbeat, allowed: list[str]) -> None:
    taken, result = outbound.request("GET", heartbeat.url, allowed)
    with outbox.brief_transaction():
        row = Heartbeat.objects.filter(pk=heartbeat.pk)
        if taken:
            row.update(error="", sent_at=timezone.now())
        else:
            row.update(error=result[:200])


def shortfall() -> str:
    """Say why nobody would learn that the server is down, or nothing."""
    if not (heartbeat := Heartbeat.objects.first()):
        return gettext("No heartbeat is set, so nobody is told if the server goes down.")
    failing = gettext("The heartbeat is not getting through.")
    return f"{failing} {heartbeat.error}" if heartbeat.error else ""
