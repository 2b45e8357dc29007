"""Whether monitoring is running, worked out from the clock by whoever asks."""

from collections.abc import Iterable
from datetime import datetime, timedelta

from django.db.models import Min

from devices.models import ReadingBatch, Ward
from harweb.monitoring.models import Uptime

STALE_AFTER = timedelta(seconds=15)
BEHIND_AFTER = timedelta(seconds=10)

# In this process's memory, since the database is what failed.
_refused_at: datetime | None = None


def note_failed_store(*, now: datetime) -> None:
    global _refused_at
    _refused_at = now


def stoppage(*, now: datetime) -> str:
    """Return why no alert can be raised, or nothing."""
    # On a full disk the sweep may still beat.
    if _refused_at and timedelta(0) <= now - _refused_at < BEHIND_AFTER:
        return "readings cannot be stored"
    return "" if up_since(now=now) else "the sweep has stopped"


def beat(*, now: datetime) -> Uptime:
    """Record that a sweep has run."""
    run = Uptime.objects.last()
    if run is None or abs(now - run.seen_at) > STALE_AFTER:
        return Uptime.objects.create(started_at=now, seen_at=now)
    Uptime.objects.filter(pk=run.pk, seen_at__lt=now).update(seen_at=now)
    return run


def up_since(*, now: datetime) -> datetime | None:
    """Return when the sweeps began, or None if they have stopped."""
    run = Uptime.objects.last()
    return run.started_at if run and abs(now - run.seen_at) <= STALE_AFTER else None


def delay(wards: Iterable[Ward | int], *, now: datetime) -> timedelta:
    """Return how long the oldest unrecognised batch of these wards has waited."""
    waiting = ReadingBatch.objects.filter(pending=True, sensor__gateway__ward__in=wards)
    oldest: datetime | None = waiting.aggregate(oldest=Min("received_at"))["oldest"]
    return now - oldest if oldest else timedelta(0)
