"""A sample belongs to whoever had the sensor when it was measured."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from django.db.models import QuerySet
from django.db.models.expressions import RawSQL

from devices import bulk
from devices.clock import EPOCH, as_us
from devices.models import Sensor
from pipeline.recording import Samples
from recognition.models import Assignment, Stay
from recognition.periods import lasting_past


class Tenure(NamedTuple):
    """A time during which a sensor had one resident in one room."""

    resident_id: int | None
    """None while a sensor that is fixed in a room is assigned to nobody."""
    room_id: int
    started_at: datetime
    ended_at: datetime | None
    placement: str = ""

    def holds(self, moment: datetime) -> bool:
        return self.started_at <= moment and (self.ended_at is None or moment < self.ended_at)

    def clip(self, samples: Samples) -> Samples:
        time_us, start_us = samples.time_us, as_us(self.started_at)
        if not self.ended_at and len(time_us) and time_us.item(0) >= start_us:
            return samples
        start = int(time_us.searchsorted(start_us))
        stop = int(time_us.searchsorted(as_us(self.ended_at))) if self.ended_at else None
        return samples[start:stop]


@bulk.Query
def _held(sensors: RawSQL, since: datetime) -> QuerySet[Assignment, Any]:
    found = Assignment.objects.filter(lasting_past(since), sensor__in=sensors)
    return found.values_list("sensor", "resident", "started_at", "ended_at", "was_worn_at")


@bulk.Query
def _stays(residents: RawSQL, since: datetime) -> QuerySet[Stay, Any]:
    found = Stay.objects.filter(lasting_past(since), resident__in=residents)
    return found.values_list("resident", "room", "started_at", "ended_at")


def tenures_since(sensors: Sequence[Sensor], since: datetime) -> dict[int, list[Tenure]]:
    """Return each sensor's tenures that had not ended by ``since``, oldest first."""
    worn_at = {sensor.id: sensor.worn_at for sensor in sensors}
    held, stays = _held.rows(worn_at, since), defaultdict(list)
    for stay in _stays.rows({row[1] for row in held}, since):
        stays[stay[0]].append(stay[1:])
    tenures: dict[int, list[Tenure]] = {pk: [] for pk in worn_at}
    for sensor_id, resident_id, given_at, taken_at, was_worn_at in held:
        placement = was_worn_at or worn_at[sensor_id]
        for room_id, came_at, left_at in stays[resident_id]:
            start = max(given_at, came_at)
            end = min(taken_at, left_at) if taken_at and left_at else taken_at or left_at
            if end is None or start < end:
                tenures[sensor_id].append(Tenure(resident_id, room_id, start, end, placement))
    if fixed := [(sensor, sensor.room_id) for sensor in sensors if sensor.room_id]:
        spans = defaultdict(list)
        ever = Assignment.objects.filter(sensor__in=bulk.ids(sensor.pk for sensor, _ in fixed))
        for sensor_id, given_at, taken_at in ever.values_list("sensor", "started_at", "ended_at"):
            spans[sensor_id].append((given_at, taken_at))
        for sensor, room_id in fixed:
            out_of_use = [(sensor.retired_at, None)] if sensor.retired_at else []
            tenures[sensor.pk] += _unassigned(room_id, [*spans[sensor.pk], *out_of_use])
            tenures[sensor.pk].sort(key=lambda tenure: tenure.started_at)
    return tenures


def _unassigned(room_id: int, spans: list[tuple[datetime, datetime | None]]) -> Iterator[Tenure]:
    free_since: datetime | None = EPOCH
    for start, end in spans:
        if free_since and free_since < start:
            yield Tenure(None, room_id, free_since, start)
        free_since = end
    if free_since:
        yield Tenure(None, room_id, free_since, None)
