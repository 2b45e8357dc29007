"""Find everything that is held about one resident, to export it or erase it."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from typing import Any, NamedTuple, cast

from django.db.models import ForeignObjectRel, Q, QuerySet

from devices.models import ReadingBatch, Sensor
from devices.readings import MAX_BATCH_SPAN
from harweb.alerts.models import Alert, AlertEvent, Delivery, Push, Spell
from recognition.models import Correction, Episode, Resident, ShadowEpisode, Stay


class Sensed(NamedTuple):
    """A time during which a sensor's data was theirs alone."""

    sensor: Sensor
    start: datetime
    end: datetime

    @property
    def batches(self) -> QuerySet[ReadingBatch]:
        reach = (self.start, self.end + MAX_BATCH_SPAN)
        return self.sensor.batches.filter(last_at__range=reach, first_at__lt=self.end)


def _alone(resident: Resident, now: datetime) -> Iterator[tuple[Stay, datetime, datetime]]:
    """Yield the times when they had a room to themselves, so that its sensors saw only them."""
    for stay in resident.stays.all():
        start, end = stay.started_at, stay.ended_at or now
        for other in stay.room.stays.exclude(resident=resident).filter(started_at__lt=end):
            if start < other.started_at:
                yield stay, start, other.started_at
            start = max(start, other.ended_at or end)
        if start < end:
            yield stay, start, end


def sensed_times(resident: Resident, now: datetime) -> list[Sensed]:
    spans = [Sensed(a.sensor, a.started_at, a.ended_at or now) for a in resident.assignments.all()]
    for stay, start, end in _alone(resident, now):
        # Before it was fixed here, a radar may have been in someone else's room.
        there = stay.room.sensors.exclude(fixed_at__gte=end)
        spans += [Sensed(sensor, max(start, sensor.fixed_at or start), end) for sensor in there]
    joined: list[Sensed] = []
    for span in sorted(spans, key=lambda span: (span.sensor.pk, span.start)):
        if joined and joined[-1].sensor == span.sensor and span.start <= joined[-1].end:
            joined[-1] = joined[-1]._replace(end=max(span.end, joined[-1].end))
        else:
            joined.append(span)
    return joined


def unnamed_rows(resident: Resident, now: datetime) -> Iterator[QuerySet[Any]]:
    """Yield what a room's sensor recorded of them without knowing their name."""
    for stay, start, end in _alone(resident, now):
        there = Q(resident=None, room=stay.room_id)
        began = Q(started_at__range=(start, end), sensor__room=stay.room_id)
        yield Alert.objects.filter(there, occurred_at__range=(start, end), spell__isnull=False)
        for model in (Spell, Episode, ShadowEpisode, Correction):
            yield model.objects.filter(there, began)


def tables_of(resident: Resident, now: datetime) -> dict[Any, list[QuerySet[Any]]]:
    tables = defaultdict(list)
    # Found from the models, so that a table added later is never forgotten.
    for rows in (
        Resident.objects.filter(pk=resident.pk),
        *(
            cast(Any, link.related_model)._base_manager.filter(**{link.field.name: resident})
            for link in Resident._meta.get_fields(include_hidden=True)
            if isinstance(link, ForeignObjectRel)
        ),
        AlertEvent.objects.filter(alert__resident=resident),
        Delivery.objects.filter(alert__resident=resident),
        Push.objects.filter(alert__resident=resident),
        *unnamed_rows(resident, now),
    ):
        tables[rows.model].append(rows)
    return tables
