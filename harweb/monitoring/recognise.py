"""Claim sensors that have pending batches, and store all that follows in one transaction."""

import logging
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from functools import partial
from time import monotonic, sleep

from django.db import connection, transaction
from django.db.models import QuerySet
from django.db.models.expressions import RawSQL

from devices import bulk
from devices.bulk import SQLITE_PAUSE_S
from devices.models import ReadingBatch, Sensor
from harweb.alerts import away, moments, spells, timers
from harweb.alerts.ledger import Ledger
from harweb.alerts.locks import lock_wards
from harweb.care import company
from harweb.core.limits import DATABASE_DOWN
from harweb.core.push import Changed, refresh_on_commit
from harweb.faults.screening import Screening
from harweb.monitoring import backlog
from recognition import fall_search, room_sensors, tracking
from recognition.following import Report
from recognition.room_sensors import Moment

logger = logging.getLogger(__name__)

BACKLOG_TIME_S = 0.1

Choice = Callable[[list[int]], Iterable[ReadingBatch]]
"""Chooses among the batches of the sensors that were claimed."""


def recognise_pending(*, now: datetime) -> int:
    """Recognise what is urgent, a round of the present and a little backlog. Count the sensors."""
    waiting, covered = backlog.waiting(now=now), 0
    hidden = backlog.with_news(waiting, now=now)
    for first in range(0, len(hidden), backlog.LOOK_AHEAD_AT_ONCE):
        _look_ahead(hidden[first : first + backlog.LOOK_AHEAD_AT_ONCE], now)
    if len(rounds := backlog.in_rounds(waiting)) > 1:
        for sensor_ids in backlog.in_rounds(row for row in waiting if row.urgent):
            covered += _recognise_or_halve(sensor_ids, backlog.new_batches, now)
        rounds = backlog.in_rounds(row for row in waiting if not row.urgent)
    # Other workers may hold all of the first sensors.
    for sensor_ids in rounds:
        if taken := _recognise_or_halve(sensor_ids, backlog.new_batches, now):
            covered += taken
            break
    stop = monotonic() + BACKLOG_TIME_S
    for row in backlog.behind(waiting):
        turn = partial(_one_turn, late=row.late)
        covered += _recognise_or_halve([row.sensor_id], turn, now)
        if monotonic() > stop:
            if connection.vendor == "sqlite":
                sleep(SQLITE_PAUSE_S)
            break
    return covered


def _one_turn(sensor_ids: list[int], *, late: bool) -> list[ReadingBatch]:
    return [batch for pk in sensor_ids for batch in backlog.one_turn(pk, late=late)]


def _recognise_or_halve(sensor_ids: list[int], choose: Choice, now: datetime) -> int:
    """Narrow a failure down to its sensor, which costs the others a few rounds at most."""
    try:
        return _recognise(sensor_ids, choose, now)
    except DATABASE_DOWN:
        raise
    except Exception:
        if not (half := len(sensor_ids) // 2):
            return _recognise_oldest(sensor_ids[0], choose, now)
    halves = (sensor_ids[:half], sensor_ids[half:])
    return sum(_recognise_or_halve(own, choose, now) for own in halves)


@transaction.atomic
@backlog.scanning_by_index()
def _recognise(sensor_ids: list[int], choose: Choice, now: datetime) -> int:
    sensors = _claim(sensor_ids)
    if not (batches := _of_one_kind(choose([sensor.id for sensor in sensors]))):
        return 0
    streaming = {sensor.id: sensor for sensor in sensors if sensor.streams}
    screening, reports, found = Screening(list(streaming.values())), list[Report](), list[Moment]()
    if changes := [batch for batch in batches if batch.sensor_id not in streaming]:
        quiet = [sensor for sensor in sensors if not sensor.streams]
        reports, found = room_sensors.follow(quiet, changes, company.visits, now=now)
    if usable := screening.usable([batch for batch in batches if batch.sensor_id in streaming]):
        reports += tracking.follow(list(streaming.values()), usable, screening.wrong_clocks())
    wards = [_ward_of(moment) for moment in found]
    ledgers = _record(reports, now, also_lock=wards)
    streamed = [report for report in reports if report.sensor.id in streaming]
    screening.finish(
        streamed, [spell for ledger in ledgers for spell in ledger.changed.values()], now=now
    )
    _judge(ledgers, now)
    for (kind, sensor, tenure, at, leeway), ward_id in zip(found, wards, strict=True):
        resident_id, room_id = tenure[:2] if tenure else (None, None)
        moments.report(
            kind,
            at,
            ward_id=ward_id,
            room_id=room_id,
            resident_id=resident_id,
            sensor=sensor,
            leeway=leeway,
            now=now,
        )
    for batch in batches:
        batch.pending = False
    bulk.update(batches, ["pending"])
    return len(sensors)


def _ward_of(moment: Moment) -> int:
    return spells.wards_of([moment.tenure])[0] if moment.tenure else moment.sensor.gateway.ward_id


def enter(reports: Sequence[Report], *, now: datetime) -> None:
    """Enter what was seen in the residents' accounts, and raise the alerts that follow."""
    _judge(_record(reports, now), now)


def _look_ahead(sensor_ids: list[int], now: datetime) -> None:
    try:
        with transaction.atomic(), backlog.scanning_by_index():
            sensors = [sensor for sensor in _claim(sensor_ids) if sensor.streams]
            newest = backlog.newest_batches([sensor.pk for sensor in sensors], now=now)
            if batches := _of_one_kind(newest):
                enter(fall_search.look_ahead(sensors, batches), now=now)
    except DATABASE_DOWN:
        raise
    except Exception:
        # The batch at fault is set aside when its turn comes.
        logger.exception("The newest batches of sensors with a backlog cannot be searched")


def _of_one_kind(found: Iterable[ReadingBatch]) -> list[ReadingBatch]:
    """A sensor that has just gone over to deciding for itself has one kind recognised at a time."""
    batches = list(found)
    kinds = {batch.sensor_id: batch.kind for batch in reversed(batches)}
    return [batch for batch in batches if batch.kind == kinds[batch.sensor_id]]


def _record(
    reports: Sequence[Report], now: datetime, also_lock: Sequence[int] = ()
) -> list[Ledger]:
    ward_ids = spells.wards_of([report.tenure for report in reports])
    if also_lock:
        # All at once, so that they are taken in the one order.
        lock_wards([*ward_ids, *also_lock])
    ledgers = spells.record(reports, ward_ids, now=now)
    away.end_if_seen(reports, now=now)
    refresh_on_commit(ward_ids, Changed.READINGS)
    return ledgers


def _judge(ledgers: list[Ledger], now: datetime) -> None:
    for ledger in ledgers:
        # Timers run by the samples' clock here: more may be waiting. The sweep does the rest.
        timers.judge(
            ledger.changed.values(), until=ledger.until or now, now=now, more_may_come=True
        )


@bulk.Query
def _free(ids: RawSQL, _: datetime) -> QuerySet[Sensor]:
    free = Sensor.objects.select_for_update(skip_locked=True, no_key=True)
    return free.filter(pk__in=ids).order_by()


def _claim(sensor_ids: list[int]) -> list[Sensor]:
    """Lock those of these sensors that no other worker has."""
    return _free.models(sensor_ids)


def _recognise_oldest(sensor_id: int, choose: Choice, now: datetime) -> int:
    """Take one batch. If it fails, set it aside: its resident then shows as not seen."""
    oldest = list(choose([sensor_id]))[:1]
    try:
        return _recognise([sensor_id], lambda claimed: list(choose(claimed))[:1], now)
    except DATABASE_DOWN:
        raise
    except Exception as error:
        logger.exception("A batch of sensor %s cannot be recognised", sensor_id)
        with transaction.atomic():
            if oldest and _claim([sensor_id]):
                failed = backlog.pending().filter(pk=oldest[0].pk)
                failed.update(pending=False, error=repr(error)[:200])
                tracking.reset_models(sensor_id)
        return 1
