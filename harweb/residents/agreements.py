"""Record what was agreed, and collect nothing from a resident who said no."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import date, datetime

from django.db import transaction
from django.db.models import Prefetch, Q, QuerySet
from django.utils import timezone

from devices.clock import EPOCH
from devices.models import ReadingBatch, Sensor
from harweb.accounts.models import User
from harweb.alerts import spells
from harweb.alerts.locks import lock_wards
from harweb.alerts.models import Spell
from harweb.core.push import refresh_on_commit
from harweb.integrations import feed
from harweb.monitoring.payloads import MAX_AGE
from harweb.records import audit
from pipeline.errors import InputError
from recognition.actions import lock
from recognition.models import Agreement, Assignment, Resident, Stay, Track


@transaction.atomic
def record_agreement(agreement: Agreement, *, by: User | None, now: datetime) -> Agreement:
    """Put a new decision in force."""
    resident = agreement.resident
    if agreement.training and not agreement.monitoring:
        raise InputError("Without agreement to monitoring there can be none to training.")
    if agreement.review_on <= timezone.localdate(now):
        raise InputError("The review date must be in the future.")
    sensors = lock(resident)
    resident.agreements.filter(ended_at=None).update(ended_at=now)
    agreement.recorded_by, agreement.started_at = by, now
    agreement.save()
    if not agreement.monitoring:
        _stop(resident, sensors, now)
    decided = {"monitoring": agreement.monitoring, "training": agreement.training}
    feed.announce("agreement", resident, resident.ward_id, now=now, **decided)
    audit.record(audit.Kind.AGREEMENT, str(agreement), resident, by=by, now=now)
    refresh_on_commit([resident.ward_id])
    return agreement


def _stop(resident: Resident, sensors: list[Sensor], now: datetime) -> None:
    lock_wards([resident.ward_id])
    ReadingBatch.objects.filter(sensor__in=sensors, pending=True).delete()
    # With no track a sensor starts afresh, and its silence meanwhile is no fault.
    Track.objects.filter(sensor__in=sensors).delete()
    going_on = Spell.objects.filter(Q(resident=resident) | Q(sensor__in=sensors), ended_at=None)
    spells.end(going_on, now=now, cut_short=True)


def permitted(batches: list[ReadingBatch], *, now: datetime) -> list[ReadingBatch]:
    """Leave out the batches that touch a time of refusal. With no refusal it is one query."""
    lasting = Q(ended_at=None) | Q(ended_at__gt=now - MAX_AGE)
    found = Agreement.objects.filter(lasting, monitoring=False).order_by()
    refusals = defaultdict(list)
    for resident_id, start, end in (
        found.values_list("resident", "started_at", "ended_at") if batches else ()
    ):
        # While a refusal stands, even late data from before it is not collected.
        refusals[resident_id].append((start if end else EPOCH, end))
    if not refusals:
        return batches
    theirs, times = lasting & Q(resident__in=list(refusals)), ("started_at", "ended_at")
    worn = Assignment.objects.filter(theirs).values_list("sensor", "resident", *times)
    fixed = Stay.objects.filter(theirs).values_list("room__sensors", "resident", *times)
    closed = defaultdict(list)
    for sensor_id, resident_id, came, left in (*worn, *fixed):
        for start, end in refusals[resident_id]:
            since, until = max(start, came), min(filter(None, (end, left)), default=None)
            if until is None or since < until:
                closed[sensor_id].append((since, until))
    return [
        batch
        for batch in batches
        if not any(
            since <= batch.last_at and (until is None or batch.first_at < until)
            for since, until in closed.get(batch.sensor_id, ())
        )
    ]


def to_review(residents: QuerySet[Resident], today: date) -> dict[Resident, str]:
    """Return the staying residents whose agreement needs a look, each with the reason."""
    current = Prefetch("agreements", Agreement.objects.filter(ended_at=None))
    staying = residents.filter(pk__in=Stay.objects.filter(ended_at=None).values("resident"))
    flags = {r: _flag(r.agreements.all(), today) for r in staying.prefetch_related(current)}
    return {resident: flag for resident, flag in flags.items() if flag}


def _flag(current: Iterable[Agreement], today: date) -> str:
    for agreement in current:
        return "Agreement due for review" * agreement.is_due(today)
    return "No agreement recorded"
