"""What a device's circuit and sensors were doing over some minutes."""

from collections import Counter
from datetime import datetime, timedelta
from typing import NamedTuple

from django.db.models import Sum
from django.db.models.functions import Length, TruncSecond

from devices.clock import EPOCH, MICROSECOND, as_us
from devices.merging import MINUTE
from devices.models import Circuit, Device, Fault, Gateway, PowerDetail, ReadingBatch, Sensor
from harweb.faults.watched import behind
from pipeline.signals import STREAMS

BEFORE, SPAN = timedelta(minutes=10), timedelta(minutes=30)
STEP = timedelta(seconds=10)
TIME_BYTES = 8


class Evidence(NamedTuple):
    start: datetime
    end: datetime
    circuit: Circuit | None
    power: list[tuple[datetime, float | None, float | None, float | None, float | None]]
    """The time, least and most volts, most amps, and frequency."""
    detail: PowerDetail | None
    read_rate: list[tuple[datetime, float]]
    """Samples a second, over the streaming sensors behind the device."""


def around(device: Device, fault: Fault | None, *, now: datetime) -> Evidence:
    """Return the half hour around a fault, or else the last one."""
    start = fault.since - BEFORE if fault else now - SPAN
    end = min(start + SPAN, now)
    gateway = device.gateway if isinstance(device, Sensor) else device
    circuit = gateway.circuit if isinstance(gateway, Gateway) else gateway
    if not isinstance(circuit, Circuit):
        return Evidence(start, end, None, [], None, _read_rate(device, start, end))
    summaries = circuit.summaries.filter(at__range=(start, end)).order_by("at")
    power = summaries.values_list("at", "least_volts", "most_volts", "most_amps", "frequency_hz")
    near = (fault.since - STEP / 2, fault.since + STEP / 2) if fault else (start, end)
    details = circuit.details.filter(at__range=near).order_by("at" if fault else "-at")
    return Evidence(
        start, end, circuit, list(power), details.first(), _read_rate(device, start, end)
    )


def _read_rate(device: Device, start: datetime, end: datetime) -> list[tuple[datetime, float]]:
    streaming = Sensor.objects.filter(behind(device), signal__in=list(STREAMS))
    if not (sensors := list(streaming.values_list("pk", flat=True))):
        return []
    batches = ReadingBatch.objects.filter(sensor__in=sensors, last_at__range=(start, end))
    seconds = batches.filter(count=None).values(at=TruncSecond("last_at", tzinfo=EPOCH.tzinfo))
    counts: Counter[int] = Counter()
    for row in seconds.annotate(size=Sum(Length("times"))):
        counts[(row["at"] - start) // STEP] += row["size"] // TIME_BYTES
    merged = ReadingBatch.objects.filter(sensor__in=sensors, last_at__range=(start, end + MINUTE))
    for batch in merged.exclude(count=None):
        counts.update(((batch.samples.time_us - as_us(start)) // (STEP // MICROSECOND)).tolist())
    steps = range((end - start) // STEP)
    return [(start + (n + 1) * STEP, counts[n] / STEP.seconds) for n in steps]
