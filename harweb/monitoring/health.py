"""Whether monitoring is running, worked out from the clock by whoever asks."""

from collections.abc import Iterable
from datetime import datetime, timedelta
from enum import StrEnum

from django.db.models import QuerySet

from devices.models import FaultKind, ReadingBatch, SensorNotice, Ward
from harweb.core.precompiled import Precompiled
from harweb.monitoring import backlog
from harweb.monitoring.models import Uptime

STALE_AFTER = timedelta(seconds=15)
BEHIND_AFTER = timedelta(seconds=10)
REFUSED_LATELY = timedelta(seconds=60)

# In this process's memory, since the database is what failed.
_refused_at: datetime | None = None


class Stoppage(StrEnum):
    NOT_STORING = "readings cannot be stored"
    NO_SWEEP = "the sweep has stopped"
    CLOCK_SET_BACK = "the server's clock has gone back"


def note_failed_store(*, now: datetime) -> None:
    global _refused_at
    _refused_at = now


def stoppage(*, now: datetime) -> Stoppage | None:
    """Return why no alert can be raised, or nothing."""
    # On a full disk the sweep may still beat.
    if _refused_at and timedelta(0) <= now - _refused_at < BEHIND_AFTER:
        return Stoppage.NOT_STORING
    if not (run := _running(now)):
        return Stoppage.NO_SWEEP
    return Stoppage.CLOCK_SET_BACK if run.set_back and _clock_is_in_doubt(run, now) else None


def _clock_is_in_doubt(run: Uptime, now: datetime) -> bool:
    """It is until gateways have had time to call, and for as long as their dates are refused."""
    refused = SensorNotice.objects.filter(kind=FaultKind.WRONG_CLOCK, at__gt=now - REFUSED_LATELY)
    return now - run.started_at < REFUSED_LATELY or refused.exists()


@Precompiled
def _runs(now: datetime) -> QuerySet[Uptime]:
    return Uptime.objects.order_by("-pk")[:1]


def last_run(now: datetime) -> Uptime | None:
    return next(iter(_runs.rows(now)), None)


def beat(*, now: datetime) -> Uptime:
    """Record that a sweep has run."""
    run = last_run(now)
    if run is None or abs(now - run.seen_at) > STALE_AFTER:
        return Uptime.objects.create(started_at=now, seen_at=now)
    Uptime.objects.filter(pk=run.pk, seen_at__lt=now).update(seen_at=now)
    return run


def up_since(*, now: datetime) -> datetime | None:
    """Return when the sweeps began, or None if they have stopped."""
    run = _running(now)
    return run.started_at if run else None


def _running(now: datetime) -> Uptime | None:
    run = last_run(now)
    return run if run and abs(now - run.seen_at) <= STALE_AFTER else None


@Precompiled
def _longest_waiting(now: datetime, ward_ids: tuple[int, ...]) -> QuerySet[ReadingBatch]:
    waiting = backlog.new().filter(sensor__gateway__ward__in=ward_ids)
    return waiting.order_by("received_at").only("received_at")[:1]


def delay(wards: Iterable[Ward | int], *, now: datetime) -> timedelta:
    """Return how long the present has waited to be recognised. Late batches don't hold it up."""
    ward_ids = tuple(ward.pk if isinstance(ward, Ward) else ward for ward in wards)
    oldest = _longest_waiting.rows(now, ward_ids)
    return now - oldest[0].received_at if oldest else timedelta(0)
