"""Everything that is held about one resident: hand it over, or erase it."""

import tempfile
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from itertools import groupby
from typing import IO, Any, NamedTuple, cast

import numpy as np
from django.db import transaction
from django.db.models import BinaryField, ForeignObjectRel, Q, QuerySet
from django.utils import timezone

from devices.clock import as_us
from devices.models import ReadingBatch, Sensor
from devices.readings import MAX_BATCH_SPAN
from harweb.accounts.models import User
from harweb.alerts.models import Alert, AlertEvent, Delivery, Spell
from harweb.core import downloads
from harweb.core.push import refresh_on_commit
from harweb.integrations import feed
from harweb.privacy import scrubbing
from harweb.privacy.retention import delete_in_steps
from harweb.records import audit
from pipeline.errors import InputError
from pipeline.recording import Samples
from pipeline.signals import SIGNALS
from recognition.models import Correction, Episode, Resident, ShadowEpisode, Stay, Track

README = """Everything that harweb holds about one resident.

Each CSV file is one table. A cell that a spreadsheet would run as a formula has a ' before it.
samples/ holds raw readings as NumPy .npz files, by sensor and hour: time_us, in microseconds
since 1970, and values, with a row for each time and the columns named in columns.
"""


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


def _sensed(resident: Resident, now: datetime) -> list[Sensed]:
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


def _unnamed(resident: Resident, now: datetime) -> Iterator[QuerySet[Any]]:
    """Yield what a room's sensor recorded of them without knowing their name."""
    for stay, start, end in _alone(resident, now):
        there = Q(resident=None, room=stay.room_id)
        began = Q(started_at__range=(start, end), sensor__room=stay.room_id)
        yield Alert.objects.filter(there, occurred_at__range=(start, end), spell__isnull=False)
        for model in (Spell, Episode, ShadowEpisode, Correction):
            yield model.objects.filter(there, began)


def _tables(resident: Resident, now: datetime) -> dict[Any, list[QuerySet[Any]]]:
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
        *_unnamed(resident, now),
    ):
        tables[rows.model].append(rows)
    return tables


def export(resident: Resident, *, by: User, now: datetime) -> IO[bytes]:
    """Return a zip, in a temporary file that goes when it is closed."""
    audit.record(audit.Kind.EXPORT, "Exported all of a resident's data", resident, by=by, now=now)
    file = tempfile.TemporaryFile()  # noqa: SIM115
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("README.txt", README)
        for model, parts in _tables(resident, now).items():
            columns = _columns(model)
            rows = (row for p in parts for row in p.order_by("pk").values_list(*columns).iterator())
            name = model._meta.verbose_name_plural.replace(" ", "_")
            with archive.open(f"{name}.csv", "w", force_zip64=True) as member:
                downloads.write(member, columns, rows)
        for number, sensed in enumerate(_sensed(resident, now), 1):
            for name, samples in _hours(sensed):
                path = f"samples/{number}-{sensed.sensor.serial.replace(':', '-')}/{name}.npz"
                with archive.open(path, "w", force_zip64=True) as member:
                    _save(member, samples, sensed.sensor)
    file.seek(0)
    return file


def _columns(model: Any) -> list[str]:
    """Name the table's columns, with staff, rooms and sensors in words rather than by number."""
    words = {"user": "__username", "room": "__name", "ward": "__name", "sensor": "__serial"}
    return [
        field.name + words.get(field.related_model and field.related_model._meta.model_name, "")
        for field in model._meta.concrete_fields
        if not isinstance(field, BinaryField)
    ]


def _hours(sensed: Sensed) -> Iterator[tuple[str, Samples]]:
    def hour(batch: ReadingBatch) -> str:
        return f"{timezone.localtime(batch.last_at):%Y-%m-%dT%H%z}"

    for name, batches in groupby(sensed.batches.order_by("last_at").iterator(100), hour):
        shapes = defaultdict(list)
        for batch in batches:
            own = batch.samples
            own = own[(own.time_us >= as_us(sensed.start)) & (own.time_us < as_us(sensed.end))]
            shapes[batch.kind, own.values.shape[1:]].append(own)
        for (kind, shape), parts in shapes.items():
            yield f"{name}-{kind}-{'x'.join(map(str, shape))}", Samples.join(parts)


def _save(file: IO[bytes], samples: Samples, sensor: Sensor) -> None:
    values, columns = samples.values, SIGNALS[sensor.signal].names
    if values.dtype == object:
        values, columns = values.astype(str), ["activity", "confidence", "abnormal", "note"]
    np.savez(file, time_us=samples.time_us, values=values, columns=np.array(columns, str))


def erase(resident: Resident, confirmation: str, *, by: User, now: datetime) -> None:
    """Erase a discharged resident for good. ``confirmation`` is their name, typed again."""
    if confirmation.casefold().split() != resident.name.casefold().split():
        raise InputError("That is not their name, so nothing was erased.")
    _check_discharged(resident)
    audit.record(audit.Kind.ERASURE, "Began to erase a resident", resident, by=by, now=now)
    # The bulk goes first, in short steps. If this is cut off, erasing again finishes the job.
    for sensed in _sensed(resident, now):
        delete_in_steps(sensed.batches)
        Track.objects.filter(sensor=sensed.sensor, last_at__lte=sensed.end).delete()
    for rows in (*_unnamed(resident, now), resident.episodes.all(), resident.alerts.all()):
        delete_in_steps(rows)
    with transaction.atomic():
        Resident.objects.select_for_update().get(pk=resident.pk)
        _check_discharged(resident)
        audit.record(audit.Kind.ERASURE, "Erased a resident", resident, by=by, now=now)
        feed.announce_erasure(resident, now=now)
        refresh_on_commit([resident.ward_id])
        resident.delete()
        transaction.on_commit(scrubbing.empty_the_log)


def _check_discharged(resident: Resident) -> None:
    if resident.stay:
        raise InputError("They are still staying here. Discharge them first.")
