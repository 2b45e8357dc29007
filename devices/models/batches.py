import hashlib
from datetime import datetime
from functools import cached_property
from typing import Self

import msgspec
import numpy as np
from django.db import models
from django.db.models import Q

from devices import bulk
from devices.clock import as_datetime
from devices.compression import compress, compress_bytes, expand
from devices.models.hardware import Sensor
from pipeline.live.sensor_health import WRONG_CLOCK
from pipeline.recording import Samples

SAMPLES, DECISIONS, CLIP = "samples", "decisions", "clip"


class ReadingBatch(models.Model):
    """Some of one sensor's samples, as packed little-endian arrays."""

    class Kind(models.TextChoices):
        SAMPLES = SAMPLES
        DECISIONS = DECISIONS, "Decisions that the device made itself"
        CLIP = CLIP, "Samples to learn from or look at, which are not recognised"

    sensor = models.ForeignKey(Sensor, models.CASCADE, related_name="batches", db_index=False)
    key = models.BigIntegerField(help_text="A digest of the samples, so a retry adds nothing.")
    first_at = models.DateTimeField()
    last_at = models.DateTimeField()
    received_at = models.DateTimeField()
    kind = models.CharField(max_length=10, choices=Kind, default=Kind.SAMPLES)
    layout = models.CharField(
        max_length=40, blank=True, help_text="For radar: the type and the axes of a frame."
    )
    times = models.BinaryField()
    values = models.BinaryField()
    count = models.PositiveIntegerField(
        null=True, help_text="How many samples it has, if times and values are compressed."
    )
    pending = models.BooleanField(default=True)
    error = models.CharField(max_length=200, blank=True)

    class Meta:
        verbose_name_plural = "reading batches"
        constraints = [
            models.UniqueConstraint(fields=["sensor", "last_at", "key"], name="batch_stored_once")
        ]
        indexes = [
            models.Index(fields=["sensor", "first_at"], condition=Q(pending=True), name="pending")
        ]

    def __str__(self) -> str:
        return f"Batch {self.pk}"

    @classmethod
    def of(
        cls,
        sensor_id: int,
        samples: Samples,
        *,
        kind: str = SAMPLES,
        misdated: bool = False,
        compressed: bool = False,
        now: datetime,
    ) -> Self:
        """Samples that are ``misdated`` are filed under their arrival, and set aside."""
        time_us, array, layout = samples.time_us.astype("<i8", copy=False), samples.values, ""
        if kind == DECISIONS:
            values = msgspec.msgpack.encode(array.tolist())
        else:
            dtype = "<c8" if array.dtype.kind == "c" else "<f4"
            values = (array := array.astype(dtype, copy=False)).tobytes()
            layout = " ".join(map(str, [dtype, *array.shape[1:]])) if array.ndim > 2 else ""
        key = hashlib.blake2b((times := time_us.tobytes()) + values, digest_size=8).digest()
        if compressed:
            times = compress(time_us)
            values = compress_bytes(values) if kind == DECISIONS or layout else compress(array)
        columns = {
            "id": None,
            "sensor_id": sensor_id,
            "key": int.from_bytes(key, signed=True),
            "first_at": now if misdated else as_datetime(time_us.item(0)),
            "last_at": now if misdated else as_datetime(time_us.item(-1)),
            "error": WRONG_CLOCK * misdated,
            "received_at": now,
            "kind": kind,
            "layout": layout,
            "times": times,
            "values": values,
            "count": len(samples) if compressed else None,
            "pending": kind != CLIP,
        }
        return bulk.instance(cls, columns)

    @cached_property
    def samples(self) -> Samples:
        times, values = bytes(self.times), bytes(self.values)
        if self.count is not None:
            times, values = expand(times), expand(values)
        time_us = np.frombuffer(times, "<i8")
        if self.kind == DECISIONS:
            return Samples(time_us, np.array(msgspec.msgpack.decode(values), object))
        if not self.layout:
            return Samples(time_us, np.frombuffer(values, "<f4").reshape(len(time_us), -1))
        dtype, *axes = self.layout.split()
        return Samples(time_us, np.frombuffer(values, dtype).reshape(len(time_us), *map(int, axes)))


class Jolt(models.Model):
    """A wearable has lately felt an impact. It may have been a fall, so its batches go first."""

    sensor = models.OneToOneField(Sensor, models.CASCADE, primary_key=True, related_name="jolt")
    at = models.DateTimeField(help_text="When that batch arrived.")

    def __str__(self) -> str:
        return f"Jolt of sensor {self.pk}"
