"""Merge old batches into one compressed row a minute. Most of a short batch's disk is its row."""

import logging
from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime, timedelta
from time import monotonic, sleep

import numpy as np
from django.db import connection, transaction
from django.db.models import Exists, OuterRef, QuerySet

from devices import bulk
from devices.clock import EPOCH, as_us
from devices.models import ReadingBatch, Sensor
from pipeline.live.sensor_health import WRONG_CLOCK
from pipeline.recording import Samples
from pipeline.signals import SIGNALS, STREAMS

logger = logging.getLogger(__name__)

# A sensor that is found frozen has up to two hours of its batches set aside, one by one.
MERGED_AFTER = timedelta(hours=3)
MINUTE, STEP = timedelta(minutes=1), timedelta(minutes=10)
MOST_ROWS, MOST_FRAME_ROWS = 1500, 60
SQLITE_HELD_S = 0.1
HOLE_STEPS = 1.75


def merge_old(*, now: datetime, within_s: float = 30) -> None:
    """Merge for about ``within_s``, beginning with the sensors that are furthest behind."""
    stop = (paused := monotonic()) + within_s
    old = ReadingBatch.objects.filter(
        sensor=OuterRef("pk"),
        last_at__gt=OuterRef("merged_until"),
        last_at__lt=now - MERGED_AFTER - STEP,
    )
    due = Sensor.objects.filter(Exists(old), signal__in=list(STREAMS)).order_by("merged_until")
    for sensor in list(due):
        while monotonic() < stop and _try_step(sensor, now):
            if connection.vendor == "sqlite" and monotonic() > paused + SQLITE_HELD_S:
                sleep(bulk.SQLITE_PAUSE_S)
                paused = monotonic()


def _try_step(sensor: Sensor, now: datetime) -> bool:
    """A sensor with a damaged batch is always furthest behind, and must not hold up the others."""
    try:
        until = _merge_step(sensor, now)
    except ValueError:
        logger.exception("The batches of sensor %s cannot be merged", sensor.pk)
        return False
    if until:
        # After the commit: a locked sensor is not recognised, and a busy server starves this job.
        Sensor.objects.filter(pk=sensor.pk).update(merged_until=until)
        sensor.merged_until = until
    return bool(until)


@transaction.atomic
def _merge_step(sensor: Sensor, now: datetime) -> datetime | None:
    """Return how far it merged. Doing a step twice changes nothing."""
    rest = sensor.batches.filter(last_at__gt=sensor.merged_until).order_by("last_at")
    most = MOST_ROWS if SIGNALS[sensor.signal].columns or sensor.reports else MOST_FRAME_ROWS
    ends = list(rest.values_list("last_at", flat=True)[:most])
    if not ends or ends[0] >= now - MERGED_AFTER - STEP:
        return None
    until = min(ends[0].replace(second=0, microsecond=0) + STEP - timedelta.resolution, ends[-1])
    rows = list(rest.filter(last_at__lte=until).select_for_update())
    # More of a backlog may be on its way.
    if any(row.pending or row.received_at > now - STEP for row in rows):
        return None
    minutes = defaultdict(list)
    for row in rows:
        # A misdated row is filed under its arrival, and not under its samples' times.
        if row.count is None and row.error != WRONG_CLOCK:
            alone = row.pk * (row.last_at - row.first_at > MINUTE)
            minute = (row.last_at - EPOCH) // MINUTE
            minutes[minute, alone, row.kind, row.layout, row.error].append(row)
    whole = SIGNALS[sensor.signal].comes_and_goes
    runs = [run for own in minutes.values() for run in ([own] if whole else _unbroken(own))]
    _replace([row for run in runs for row in run], [_merged(run) for run in runs])
    return until


def _unbroken(rows: list[ReadingBatch]) -> Iterator[list[ReadingBatch]]:
    """A row is taken to have no holes, so late samples inside one would mean a wrong clock."""
    steps_us = np.diff(np.unique(np.concatenate([row.samples.time_us for row in rows])))
    hole = timedelta(microseconds=HOLE_STEPS * np.median(steps_us) if len(steps_us) else 0)
    run = rows[:1]
    for row in rows[1:]:
        if row.first_at - run[-1].last_at > hole:
            yield run
            run = []
        run.append(row)
    yield run


def _merged(run: list[ReadingBatch]) -> ReadingBatch:
    # Of two samples with one time, readers take the one that was stored first.
    samples = Samples.join([row.samples for row in sorted(run, key=lambda row: row.pk)])
    return _holding(samples, like=max(run, key=lambda row: row.received_at))


def _holding(samples: Samples, *, like: ReadingBatch) -> ReadingBatch:
    row = ReadingBatch.of(
        like.sensor_id, samples, kind=like.kind, compressed=True, now=like.received_at
    )
    row.pending, row.error = like.pending, like.error
    return row


def _replace(old: list[ReadingBatch], new: list[ReadingBatch]) -> None:
    ReadingBatch.objects.filter(pk__in=bulk.ids(row.pk for row in old)).delete()
    bulk.upsert(new, unique=["sensor", "last_at", "key"])


@transaction.atomic
def split_at(batches: QuerySet[ReadingBatch], moment: datetime) -> None:
    """Cut in two each of ``batches`` that has samples both before ``moment`` and from it on."""
    across = list(batches.filter(first_at__lt=moment, last_at__gte=moment).select_for_update())
    halves = [
        _holding(row.samples[half], like=row)
        for row in across
        for half in (row.samples.time_us < as_us(moment), row.samples.time_us >= as_us(moment))
    ]
    _replace(across, halves)
