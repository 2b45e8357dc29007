"""Delete what has been kept long enough."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from functools import reduce
from operator import or_
from typing import Any

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from devices.clock import EPOCH
from devices.models import ReadingBatch, Sensor
from harweb.accounts.models import User
from harweb.alerts.models import Alert, Delivery, PlanChange, Push, Shift, Spell
from harweb.alerts.states import UNRESOLVED
from harweb.care.models import Check, FallAction, FallRecord, Note, Round, Signature
from harweb.core import sqlite
from harweb.core.failures import Failures
from harweb.integrations import feed
from harweb.integrations.models import WebhookDelivery
from harweb.privacy import scrubbing
from harweb.records import audit
from harweb.records.models import Retention
from harweb.reports import new_samples
from harweb.reports.days import LOOK_BACK_DAYS
from harweb.reports.models import Day, LoggerFile, Mobility, Movement, Night, WaitingHour
from pipeline.errors import InputError
from recognition.models import Episode, ShadowEpisode

Kind = Retention.Kind

DEFAULT_DAYS: dict[str, int] = {Kind.SAMPLES: 30}
# Daily figures are worked out again from the timeline as far back as this, and what is due
# from the last check.
LEAST_DAYS: dict[str, int] = dict.fromkeys(
    [Kind.EPISODES, Kind.DAYS, Kind.CARE], LOOK_BACK_DAYS + 1
)
MOST_DAYS = 30_000
AROUND = timedelta(minutes=2)
# Each delete is short, so that ingest never waits long for SQLite's one writer.
ROWS_AT_ONCE = 1000
GAPS_AT_ONCE = 100


def periods() -> list[Retention]:
    stored = Retention.objects.in_bulk()
    return [stored.get(kind) or Retention(kind, DEFAULT_DAYS.get(kind)) for kind in Kind]


@transaction.atomic
def set_periods(days: dict[str, int | None], *, by: User, now: datetime) -> None:
    for period in periods():
        if (new := days.get(period.kind, period.days)) == period.days:
            continue
        if new is not None and new < (least := LEAST_DAYS.get(period.kind, 1)):
            raise InputError(f"{period} must be kept for at least {least} days.")
        period.days = new
        period.save()
        text = f"Retention of {str(period).lower()}: {f'{new} days' if new else 'for good'}"
        audit.record(audit.Kind.CHANGE, text, by=by, now=now)


def delete_in_steps(rows: QuerySet[Any]) -> None:
    while ids := list(rows.order_by().values_list("pk", flat=True)[:ROWS_AT_ONCE]):
        rows.model._default_manager.filter(pk__in=ids).delete()


def expire(*, now: datetime) -> None:
    with Failures() as failures:
        for period in periods():
            if period.days is None:
                continue
            cutoff = now - timedelta(period.days)
            if period.kind == Kind.SAMPLES:
                with failures.kept():
                    _expire_samples(cutoff, now)
            for rows in _expired(period.kind, cutoff):
                with failures.kept():
                    delete_in_steps(rows)
        sqlite.shrink()
        scrubbing.empty_the_log()


def _expire_samples(cutoff: datetime, now: datetime) -> None:
    with Failures() as failures:
        with failures.kept():
            new_samples.finish_before(cutoff, now=now)
        for sensor in Sensor.objects.select_related("gateway"):
            with failures.kept():
                for rows in _expired_samples(sensor, cutoff):
                    delete_in_steps(rows)


def _expired(kind: str, cutoff: datetime) -> Iterator[QuerySet[Any]]:
    match kind:
        case Kind.EPISODES:
            for sensor in Sensor.objects.all():
                yield Episode.objects.filter(
                    sensor=sensor, started_at__lt=cutoff, ended_at__lt=cutoff
                )
            yield Movement.objects.filter(hour__lt=cutoff - timedelta(hours=1))
            yield ShadowEpisode.objects.filter(ended_at__lt=cutoff)
            yield Spell.objects.filter(ended_at__lt=cutoff, alerts=None)
        case Kind.DAYS:
            for daily in (Day, Night, Mobility):
                yield daily.objects.filter(date__lt=timezone.localdate(cutoff))
            yield LoggerFile.objects.filter(ended_at__lt=cutoff)
        case Kind.ALERTS:
            yield PlanChange.objects.filter(at__lt=cutoff)
            closed = Alert.objects.filter(raised_at__lt=cutoff).exclude(state__in=UNRESOLVED)
            yield Shift.objects.filter(ended_at__lt=cutoff)
            # A fall is kept for as long as its record is.
            yield closed.exclude(resolved_at__gte=cutoff).filter(fall_record=None)
        case Kind.CARE:
            yield Round.objects.filter(due_at__lt=cutoff)
            yield Check.objects.filter(recorded_at__lt=cutoff)
            yield Note.objects.filter(recorded_at__lt=cutoff)
            yield Signature.objects.filter(at__lt=cutoff)
            waiting = FallAction.objects.filter(Q(done_at=None) | Q(done_at__gte=cutoff))
            idle = FallRecord.objects.exclude(pk__in=waiting.values("record"))
            yield idle.exclude(revisions__at__gte=cutoff)
        case Kind.MESSAGES:
            yield Delivery.objects.filter(created_at__lt=cutoff, try_at=None)
            yield Push.objects.filter(created_at__lt=cutoff, try_at=None).exclude(
                kind=Push.Kind.ALERT
            )
            yield WebhookDelivery.objects.filter(created_at__lt=cutoff, try_at=None)
        case Kind.EVENTS:
            yield feed.give_up_before(cutoff)


def _expired_samples(sensor: Sensor, cutoff: datetime) -> Iterator[QuerySet[ReadingBatch]]:
    """Yield the old batches that lie between the stretches that are kept."""
    old = sensor.batches.filter(last_at__lt=cutoff, pending=False)
    if not old.exists():
        return
    old, gaps, free_from = old.exclude(new_samples.waiting_in(sensor)), [], EPOCH
    for start, end in sorted(_kept(sensor, cutoff + AROUND)):
        if free_from < start - AROUND:
            gaps.append(Q(last_at__range=(free_from, start - AROUND), first_at__gt=free_from))
        free_from = max(free_from, end + AROUND)
    gaps.append(Q(last_at__gt=free_from, first_at__gt=free_from))
    for index in range(0, len(gaps), GAPS_AT_ONCE):
        yield old.filter(reduce(or_, gaps[index : index + GAPS_AT_ONCE]))


def _kept(sensor: Sensor, until: datetime) -> Iterator[tuple[datetime, datetime]]:
    """Yield each label, each hour yet to be measured, and the moments of each alert about it."""
    for waiting in WaitingHour.objects.filter(sensor=sensor, hour__lte=until):
        yield waiting.hour, waiting.hour + timedelta(hours=1)
    yield from sensor.corrections.values_list("started_at", "ended_at")
    about = [Q(ward=sensor.gateway.ward_id, spell__sensor=sensor)]
    if sensor.room_id:
        about.append(Q(ward=sensor.gateway.ward_id, room=sensor.room_id))
    for given in sensor.assignments.all():
        during = (given.started_at, given.ended_at or until)
        about.append(Q(resident=given.resident_id, occurred_at__range=during))
    for which in about:
        for moments in Alert.objects.filter(which).values_list("occurred_at", "spell__started_at"):
            yield from ((moment, moment) for moment in moments if moment)
