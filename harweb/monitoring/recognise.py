"""Claim sensors that have pending batches, and store all that follows in one transaction."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime

from django.db import connection, transaction
from django.db.models import F, Min, QuerySet, Sum, Window
from django.db.models.functions import Length, RowNumber

from devices.models import ReadingBatch, Sensor
from harweb.alerts import spells
from harweb.faults.screening import Screening
from harweb.guards import DATABASE_DOWN
from harweb.push import Changed, refresh_on_commit
from recognition import tracking

logger = logging.getLogger(__name__)

SENSORS_AT_ONCE = 200
# A sensor with a backlog takes turns with the others.
BATCHES_A_SENSOR = 10
# Over a thousand samples waiting is a backlog, and a round takes on only a few of those.
BACKLOG_BYTES = 1000 * 8
BACKLOGS_AT_ONCE = 5


def recognise_pending(*, now: datetime) -> int:
    """Recognise one round of batches, and return how many sensors it covered."""
    # Those with least to do go first, so a flood from some sensors never holds up the others.
    rows = sorted(_waiting(), key=lambda row: (row[0] > BACKLOG_BYTES, row[1]))
    if not (sensor_ids := [sensor_id for _, _, sensor_id in rows]):
        return 0
    keeping_up = sum(size <= BACKLOG_BYTES for size, _, _ in rows)
    at_once = min(keeping_up + BACKLOGS_AT_ONCE, SENSORS_AT_ONCE)
    # Other workers may hold all of the first sensors.
    for start in range(0, len(sensor_ids), at_once):
        if covered := _recognise_or_halve(sensor_ids[start : start + at_once], now):
            return covered
    return 0


@contextmanager
def _scanning_by_index() -> Iterator[None]:
    """Keep PostgreSQL to plain index scans, which clear the entries of finished batches.

    Any other plan reads them all again each round, until a vacuum that may be days away.
    """
    if connection.vendor != "postgresql":
        # No transaction: on SQLite even one that only reads would hold up ingest.
        yield
        return
    with transaction.atomic(savepoint=False), connection.cursor() as cursor:
        cursor.execute("SET LOCAL enable_seqscan = off; SET LOCAL enable_bitmapscan = off")
        yield


@_scanning_by_index()
def _waiting() -> list[tuple[int, int, int]]:
    """Return the bytes of times that wait, the oldest batch and the sensor, for each sensor."""
    waiting = _pending().values("sensor").annotate(size=Sum(Length("times")), oldest=Min("pk"))
    return list(waiting.values_list("size", "oldest", "sensor"))


def _recognise_or_halve(sensor_ids: list[int], now: datetime) -> int:
    """Narrow a failure down to its sensor, which costs the others a few rounds at most."""
    try:
        return _recognise(sensor_ids, now)
    except DATABASE_DOWN:
        raise
    except Exception:
        if not (half := len(sensor_ids) // 2):
            return _recognise_oldest(sensor_ids[0], now)
    return sum(_recognise_or_halve(own, now) for own in (sensor_ids[:half], sensor_ids[half:]))


def _pending() -> QuerySet[ReadingBatch]:
    return ReadingBatch.objects.filter(pending=True)


@transaction.atomic
@_scanning_by_index()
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
    refresh_on_commit(spells.record(reports, now=now), Changed.READINGS)
    ReadingBatch.objects.filter(pk__in=[batch.pk for batch in batches]).update(pending=False)
    return len(sensors)


def _claim(sensor_ids: list[int]) -> list[Sensor]:
    """Lock those of these sensors that no other worker has."""
    free = Sensor.objects.select_for_update(skip_locked=True, no_key=True)
    return list(free.filter(pk__in=sensor_ids).order_by())


def _recognise_oldest(sensor_id: int, now: datetime) -> int:
    """Take one batch. If it fails, set it aside: its resident then shows as not seen."""
    oldest = _pending().filter(sensor=sensor_id).order_by("first_at", "pk").first()
    try:
        return _recognise([sensor_id], now, batches_each=1)
    except DATABASE_DOWN:
        raise
    except Exception as error:
        logger.exception("A batch of sensor %s cannot be recognised", sensor_id)
        with transaction.atomic():
            if oldest and _claim([sensor_id]):
                _pending().filter(pk=oldest.pk).update(pending=False, error=repr(error)[:200])
                tracking.reset_models(sensor_id)
        return 1
