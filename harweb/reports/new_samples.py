"""Take new samples into the figures, off the live queue and however late they came.

Batches are searched in the order of their ids for hours that have news. When such an hour is over,
a trunk wearable's samples are measured. If it came late, its day and night are summed up again.
"""

import logging
from collections import defaultdict
from datetime import UTC, datetime, timedelta
from time import monotonic
from typing import Any

from django.db import transaction
from django.db.models import Count, F, Max, Q
from django.db.models.functions import TruncHour

from devices.bulk import upsert
from devices.models import ReadingBatch, Sensor
from devices.readings import samples_between, usable_batches
from harweb.core.failures import Failures
from harweb.core.limits import DATABASE_DOWN
from harweb.reports import days, mobility
from harweb.reports.mobility import HOUR, as_times
from harweb.reports.models import Movement, ScanMark, WaitingHour
from pipeline.signals import IMU, STREAMS
from pipeline.wearable import gait
from pipeline.wearable.gait.totals import during, seconds
from recognition.attribution import tenures_since
from recognition.models import Resident

logger = logging.getLogger(__name__)

# A batch with a lower id may commit after one with a higher, but never this much later.
SETTLED_AFTER = timedelta(minutes=2)
LATE = timedelta(days=1)
MARGIN = timedelta(seconds=gait.MARGIN_S)
BATCHES_AT_ONCE, HOURS_AT_ONCE = 200_000, 48


def keep_up(*, now: datetime, within_s: float = 30) -> None:
    stop = monotonic() + within_s
    while _scan(now) and monotonic() < stop - within_s / 2:
        pass
    _take_in(now - HOUR - 2 * SETTLED_AFTER, now, stop)


def finish_before(moment: datetime, *, now: datetime) -> None:
    """Measure all that was sensed before ``moment``, because its samples are about to go."""
    while _scan(now):
        pass
    _take_in(moment + MARGIN, now, float("inf"), hurried=True)


def waiting_in(sensor: Sensor) -> Q:
    """Match those of a sensor's batches that came too lately to have been measured."""
    mark = ScanMark.objects.first() if mobility.is_measured(sensor) else None
    return Q(pk__gt=mark.batch_id) if mark else Q(pk__in=[])


def _scan(now: datetime) -> bool:
    """Note the hours of the next batches. Say whether there were any."""
    mark, _ = ScanMark.objects.get_or_create(pk=1)
    ahead = ReadingBatch.objects.filter(pk__gt=mark.batch_id).order_by("pk")
    if (first := ahead.values_list("pk", flat=True).first()) is None:
        return False
    rows = ahead.filter(pk__lt=first + BATCHES_AT_ONCE).order_by()
    # A batch that arrived in the future did so before the server's clock was set back.
    fresh = Q(received_at__range=(now - SETTLED_AFTER, now + SETTLED_AFTER))
    ids = rows.values_list("pk", flat=True)
    first_fresh = ids.filter(fresh).order_by("pk").first()
    last = first_fresh - 1 if first_fresh else ids.latest("pk")
    if last < first:
        return False
    # The first test only spares SQLite the second, which it works out in Python.
    late = Q(last_at__lt=now - LATE) & Q(received_at__gt=F("last_at") + LATE, count=None)
    measured = Q(sensor__signal=IMU.name, kind=ReadingBatch.Kind.SAMPLES)
    news = rows.filter(measured | late, pk__lte=last, sensor__signal__in=list(STREAMS), error="")
    found = news.values_list(
        "sensor", TruncHour("first_at", tzinfo=UTC), TruncHour("last_at", tzinfo=UTC)
    ).annotate(received=Max("received_at"), late=Count("pk", filter=late))
    waiting: dict[tuple[int, datetime], WaitingHour] = {}
    for sensor_id, *hours, received_at, late_count in found:
        for hour in hours:
            own = WaitingHour(
                sensor_id=sensor_id, hour=hour, received_at=received_at, is_late=False
            )
            own = waiting.setdefault((sensor_id, hour), own)
            own.received_at = max(own.received_at, received_at)
            own.is_late = own.is_late or late_count > 0
    for is_late in (False, True):
        # Merging old batches gives them new ids, which must not clear the mark of lateness.
        alike = [own for own in waiting.values() if own.is_late == is_late]
        upsert(alike, unique=["sensor", "hour"], update=["received_at", *["is_late"] * is_late])
    ScanMark.objects.update(batch_id=last)
    return True


def _take_in(before: datetime, now: datetime, stop: float, *, hurried: bool = False) -> None:
    """Take in the hours that began by ``before``, oldest first. One that fails waits on."""
    due = WaitingHour.objects.filter(hour__lte=before).select_related("sensor").order_by("hour")
    if not hurried:
        # A late hour's timeline must be written before its day is summed up again.
        unrecognised = ReadingBatch.objects.filter(pending=True).values("sensor")
        due = due.exclude(is_late=True, sensor__in=unrecognised.filter(last_at__lt=now - LATE))
    failed = set[int]()
    with Failures() as failures:
        while some := list(due.exclude(pk__in=failed)[:HOURS_AT_ONCE]):
            failed |= _take_some(some, now, stop, failures)
            if monotonic() > stop:
                break


def _take_some(some: list[WaitingHour], now: datetime, stop: float, failures: Failures) -> set[int]:
    """Take in at least the first, and return the ids of those that failed."""
    taken, failed, theirs = list[WaitingHour](), set[int](), defaultdict(set)
    changed, late = defaultdict(set), defaultdict(set)
    for waiting in some:
        if taken and monotonic() > stop:
            break
        taken.append(waiting)
        failed.add(waiting.pk)
        with failures.kept():
            for resident_id, times in _wearers(waiting.sensor, waiting.hour).items():
                theirs[resident_id].add(waiting.pk)
                if _measure_safely(waiting, resident_id, times, now):
                    changed[resident_id].add(waiting.hour)
                if waiting.is_late:
                    late[resident_id].add(waiting.hour)
            failed.remove(waiting.pk)
    for resident in Resident.objects.filter(pk__in=[*changed, *late]):
        before = set(failed)
        failed |= theirs[resident.pk]
        with failures.kept():
            mobility.store(resident, mobility.dates_of(changed[resident.pk]), now=now)
            if hours := late[resident.pk]:
                days.sum_up_again(resident, min(hours), max(hours) + HOUR, now=now)
            failed = before
    for waiting in taken:
        if waiting.pk not in failed:
            WaitingHour.objects.filter(pk=waiting.pk, received_at=waiting.received_at).delete()
    return failed


def _wearers(sensor: Sensor, hour: datetime) -> dict[int, gait.Times]:
    wearers: dict[int, gait.Times] = defaultdict(list)
    for held in tenures_since([sensor], hour)[sensor.pk]:
        if held.resident_id and held.started_at < hour + HOUR:
            wearers[held.resident_id] += as_times([(held.started_at, held.ended_at)])
    return wearers


def _measure_safely(
    waiting: WaitingHour, resident_id: int, times: gait.Times, now: datetime
) -> bool:
    """One hour that can't be measured must not hold up the others, or their expiry."""
    try:
        return _measure(waiting, resident_id, times, now)
    except DATABASE_DOWN:
        raise
    except Exception:
        logger.exception("Sensor %s could not be measured at %s", waiting.sensor_id, waiting.hour)
        return False


def _measure(waiting: WaitingHour, resident_id: int, times: gait.Times, now: datetime) -> bool:
    sensor, hour = waiting.sensor, waiting.hour
    if not mobility.is_measured(sensor):
        return False
    own: dict[str, Any] = {"sensor": sensor, "hour": hour, "resident_id": resident_id}
    before = Movement.objects.filter(**own).first()
    if before and before.measured_at > waiting.received_at + SETTLED_AFTER:
        return False
    batches = usable_batches(sensor.pk).filter(kind=ReadingBatch.Kind.SAMPLES)
    if not len(samples := samples_between(batches, hour - MARGIN, hour + HOUR + MARGIN)):
        return False
    [whole] = as_times([(hour, hour + HOUR)])
    found = during(gait.measure_between(samples, *whole), times)
    # The samples that gave the earlier figures may have expired since.
    if seconds(found.sensed) <= (seconds(before.sensed) - 1 if before else 0):
        return False
    with transaction.atomic():
        Movement.objects.update_or_create(mobility.as_fields(found) | {"measured_at": now}, **own)
    return True
