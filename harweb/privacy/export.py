"""Hand over everything that is held about one resident."""

import tempfile
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from itertools import groupby
from typing import IO, Any

import numpy as np
from django.db.models import BinaryField
from django.utils import timezone

from devices.clock import as_us
from devices.models import ReadingBatch, Sensor
from harweb.accounts.models import User
from harweb.alerts.details import detail_words
from harweb.core import downloads
from harweb.privacy.held_data import Sensed, sensed_times, tables_of
from harweb.records import audit
from pipeline.recording import Samples
from pipeline.signals import SIGNALS
from recognition.models import Resident

README = """Everything that harweb holds about one resident.

Each CSV file is one table. A cell that a spreadsheet would run as a formula has a ' before it.
samples/ holds raw readings as NumPy .npz files, by sensor and hour: time_us, in microseconds
since 1970, and values, with a row for each time and the columns named in columns.
"""


def export(resident: Resident, *, by: User, now: datetime) -> IO[bytes]:
    """Return a zip, in a temporary file that goes when it is closed."""
    audit.record(audit.Kind.EXPORT, "Exported all of a resident's data", resident, by=by, now=now)
    file = tempfile.TemporaryFile()  # noqa: SIM115
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("README.txt", README)
        for model, parts in tables_of(resident, now).items():
            columns = _columns(model)
            tables = [part.order_by("pk").values_list(*columns) for part in parts]
            rows: Iterator[Any] = (row for table in tables for row in table.iterator())
            if "phrase" in columns:
                rows = _in_words(rows, at := columns.index("phrase"))
                columns = [*columns[:at], "detail", *columns[at + 1 :]]
            name = model._meta.verbose_name_plural.replace(" ", "_")
            with archive.open(f"{name}.csv", "w", force_zip64=True) as member:
                downloads.write(member, columns, rows)
        for number, sensed in enumerate(sensed_times(resident, now), 1):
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


def _in_words(rows: Iterator[Any], at: int) -> Iterator[Any]:
    return ((*row[:at], detail_words(row[at]), *row[at + 1 :]) for row in rows)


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
