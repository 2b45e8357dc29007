"""Claim sensors that have pending batches, and store all that follows in one transaction."""

import logging
from datetime import datetime

from django.db import InterfaceError, OperationalError, transaction
from django.db.models import F, Min, QuerySet, Window
from django.db.models.functions import RowNumber

from devices.models import ReadingBatch, Sensor
from harweb.alerts import spells
from harweb.faults.screening import Screening
from harweb.push import refresh_on_commit
from recognition import tracking

logger = logging.getLogger(__name__)

SENSORS_AT_ONCE = 200
# A sensor with a backlog takes turns with the others.
BATCHES_A_SENSOR = 10


def recognise_pending(*, now: datetime) -> int:
    """Recognise one round of batches, and return how many sensors it covered."""
    waiting = _pending().values("sensor").annotate(oldest=Min("pk")).order_by("oldest")
    if not (sensor_ids := [row["sensor"] for row in waiting]):
        return 0
    try:
        return _recognise(sensor_ids, now)
    except (OperationalError, InterfaceError):
        raise
    except Exception:
        logger.exception("A round of recognition failed; taking its sensors one at a time")
    return sum(_recognise_alone(sensor_id, now) for sensor_id in sensor_ids[:SENSORS_AT_ONCE])


def _pending() -> QuerySet[ReadingBatch]:
    return ReadingBatch.objects.filter(pending=True)


@transaction.atomic
def _recognise(sensor_ids: list[int], now: datetime, batches_each: int = BATCHES_A_SENSOR) -> int:
    sensors = _claim(sensor_ids)
    turn = Window(RowNumber(), partition_by=F("sensor"), order_by=[F("first_at"), F("pk")])
    theirs = _pending().filter(sensor__in=[sensor.pk for sensor in sensors])
    batches = list(
        theirs.annotate(turn=turn).filter(turn__lte=batches_each).order_by("first_at", "pk")
    )
    # A sensor that has just gone over to deciding for itself has one kind recognised at a time.
    kinds = {batch.sensor_id: batch.kind for batch in reversed(batches)}
    if not (batches := [batch for batch in batches if batch.kind == kinds[batch.sensor_id]]):
        return 0
    screening = Screening(sensors)
    usable = screening.usable(batches)
    reports = tracking.follow(sensors, usable) if usable else []
    screening.finish(reports)
    refresh_on_commit(spells.record(reports, now=now))
    ReadingBatch.objects.filter(pk__in=[batch.pk for batch in batches]).update(pending=False)
    return len(sensors)


def _claim(sensor_ids: list[int]) -> list[Sensor]:
    """Lock the first of these sensors that no other worker has."""
    free = Sensor.objects.select_for_update(skip_locked=True, no_key=True, of=["self"])
    for start in range(0, len(sensor_ids), SENSORS_AT_ONCE):
        wanted = sensor_ids[start : start + SENSORS_AT_ONCE]
        if sensors := list(free.filter(pk__in=wanted).select_related("gateway").order_by()):
            return sensors
    return []


def _recognise_alone(sensor_id: int, now: datetime) -> int:
    """Take one batch. If it fails, set it aside: its resident then shows as not seen."""
    oldest = _pending().filter(sensor=sensor_id).order_by("first_at", "pk").first()
    try:
        return _recognise([sensor_id], now, batches_each=1)
    except (OperationalError, InterfaceError):
        raise
    except Exception as error:
        logger.exception("A batch of sensor %s cannot be recognised", sensor_id)
        with transaction.atomic():
            if oldest and _claim([sensor_id]):
                _pending().filter(pk=oldest.pk).update(pending=False, error=repr(error)[:200])
                tracking.reset_models(sensor_id)
        return 1
