"""When more arrives than can be recognised: who is asked to wait, and who goes first."""

from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from typing import Any

from django.db.models import Count, QuerySet
from django.db.models.expressions import RawSQL

from devices import bulk
from devices.models import Jolt, ReadingBatch
from harweb.monitoring import backlog, health
from harweb.monitoring.payloads import Batch
from pipeline.recording import Samples
from pipeline.signals import Signal
from pipeline.wearable.fall_signs import LEAST_IMPACT_G
from recognition.models import Track

# Past both of these, a gateway keeps its old samples. It has its own buffer, and ours is full.
MOST_WAITING, MOST_WAITING_EACH = 300, 30
OVERDUE_AFTER = timedelta(seconds=5)
PRESENT_S = backlog.PRESENT.total_seconds()
# A request's sensors wait about equally long, so a few speak for all.
SENSORS_ASKED = 5


def must_wait(
    sent: Sequence[tuple[Batch, Signal]], sensor_ids: list[int], *, now: datetime
) -> bool:
    """Say whether to turn a request away. One that may hold a fall or a call of now never is."""
    present = [(batch, signal) for batch, signal in sent if batch.age_s(now) <= PRESENT_S]
    if not sent or any(batch.may_show_a_fall(signal) for batch, signal in present):
        return False
    if not present and _is_swamped(sensor_ids):
        return True
    asked = sensor_ids[:: len(sensor_ids) // SENSORS_ASKED + 1]
    # That they were lately recognised is quick to see, and nearly always settles it.
    if 2 * len(_seen.rows(asked, now - OVERDUE_AFTER)) >= len(asked):
        return False
    with backlog.scanning_by_index():
        is_late = 2 * len(_overdue.rows(asked, now - OVERDUE_AFTER)) > len(asked)
    # While the worker is away, storing costs it nothing, and a gateway may have no buffer.
    run = health.last_run(now) if is_late else None
    return run is not None and now - run.seen_at < OVERDUE_AFTER


@bulk.Query
def _seen(sensors: RawSQL, since: datetime) -> QuerySet[Track, Any]:
    return Track.objects.filter(pk__in=sensors, seen_at__gte=since).values_list("pk")


@bulk.Query
def _overdue(sensors: RawSQL, before: datetime) -> QuerySet[ReadingBatch, Any]:
    late = backlog.new().filter(sensor__in=sensors, received_at__lt=before)
    return late.values_list("sensor").distinct()


def _is_swamped(sensor_ids: list[int]) -> bool:
    """Say whether most of these sensors have a backlog. One alone must not hold up the rest."""
    pending = backlog.pending().filter(sensor__in=sensor_ids)
    counts = pending.values("sensor").annotate(rows=Count("pk")).values_list("rows", flat=True)
    backlogs = [count for count in counts if count > MOST_WAITING_EACH]
    return sum(backlogs) > MOST_WAITING and 2 * len(backlogs) > len(sensor_ids)


def has_jolt(batch: Batch, signal: Signal, samples: Samples) -> bool:
    """Say whether a wearable felt as much as the softest fall that can be told."""
    if not (batch.values and signal.has_accelerometer and batch.may_show_a_fall(signal)):
        return False
    acceleration = samples.values[:, :3]
    return bool((acceleration * acceleration).sum(axis=1).max() > LEAST_IMPACT_G**2)


def note_jolts(sensor_ids: Iterable[int], *, now: datetime) -> None:
    jolts = [bulk.instance(Jolt, {"sensor_id": pk, "at": now}) for pk in sorted(sensor_ids)]
    bulk.upsert(jolts, unique=["sensor"], update=["at"])


def forget_jolts(*, now: datetime) -> None:
    waiting = backlog.pending().values("sensor")
    Jolt.objects.filter(at__lt=now - timedelta(minutes=1)).exclude(sensor__in=waiting).delete()
