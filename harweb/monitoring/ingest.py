"""Store what a gateway sent. Once this returns, the good batches are stored for good."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from operator import itemgetter
from typing import TypedDict

import msgspec
from django.db import transaction
from django.db.models import Count

from devices.bulk import upsert
from devices.models import Gateway, ReadingBatch, Sensor
from harweb.faults.screening import Notices
from harweb.monitoring import payloads
from harweb.monitoring.wakeup import wake_recogniser
from harweb.records.agreements import permitted
from pipeline.errors import InputError
from pipeline.signals import SIGNALS

# Past both of these, a gateway is asked to wait. It has its own buffer, and ours is not draining.
MOST_WAITING, MOST_WAITING_EACH = 300, 30


class BusyError(Exception):
    pass


class Refusal(TypedDict):
    batch: int
    detail: str


@dataclass
class Receipt:
    accepted: int = 0
    errors: list[Refusal] = field(default_factory=list)

    def refuse(self, index: int, error: InputError) -> None:
        self.errors.append({"batch": index, "detail": str(error)})


def ingest(
    gateway: Gateway,
    batches: Sequence[msgspec.Raw],
    *,
    now: datetime,
    binary: bool = False,
    may_defer: bool = False,
) -> Receipt:
    """Store the good batches and refuse the bad ones. No batches at all is a heartbeat."""
    receipt, decoded, rows = Receipt(), {}, []
    for index, raw in enumerate(batches):
        try:
            decoded[index] = payloads.decode(raw, binary=binary)
        except InputError as error:
            receipt.refuse(index, error)
    named = Sensor.objects.filter(serial__in={batch.sensor for batch in decoded.values()})
    sensors = {
        serial: (pk, SIGNALS[signal], reports)
        for serial, pk, signal, reports in named.in_wards([gateway.ward_id]).values_list(
            "serial", "pk", "signal", "reports"
        )
    }
    if may_defer and _is_swamped([pk for pk, *_ in sensors.values()]):
        Gateway.objects.filter(pk=gateway.pk).update(seen_at=now)
        raise BusyError
    now_report = {}
    notices = Notices(now)
    for index, batch in decoded.items():
        try:
            if batch.sensor not in sensors:
                raise InputError(f"This gateway's ward has no sensor {batch.sensor}.")
            sensor_id, signal, reports = sensors[batch.sensor]
            notices.battery(sensor_id, batch.battery_percent)
            if batch.fault:
                notices.refused(sensor_id, batch.fault.kind, batch.fault.reason)
                continue
            samples = payloads.samples_of(batch, signal, now=now)
            rows.append(ReadingBatch.of(sensor_id, samples, kind=batch.kind, now=now))
            if not batch.clip and batch.reports != reports:
                now_report[sensor_id] = batch.reports
        except InputError as error:
            receipt.refuse(index, error)
            if isinstance(error, payloads.SymptomError):
                notices.refused(sensor_id, error.kind, str(error))
    receipt.accepted = len(batches) - len(receipt.errors)
    receipt.errors.sort(key=itemgetter("batch"))

    news: dict[str, object] = {"seen_at": now}
    if receipt.errors:
        news |= {"refusal": receipt.errors[0]["detail"][:300], "refused_at": now}
    # What a resident refused still counts as accepted, so that the gateway does not keep it.
    rows = permitted(rows, now=now)
    # In one order, so that a retry that overtakes its original cannot deadlock with it.
    rows.sort(key=lambda row: (row.sensor_id, row.key))
    with transaction.atomic():
        upsert(rows, unique=["sensor", "last_at", "key"])
        notices.save()
        for sensor_id in sorted(now_report):
            Sensor.objects.filter(pk=sensor_id).update(reports=now_report[sensor_id])
        Gateway.objects.filter(pk=gateway.pk).update(**news)
    if rows:
        wake_recogniser()
    return receipt


def _is_swamped(sensor_ids: list[int]) -> bool:
    """Say whether most of these sensors have a backlog. One alone must not hold up the rest."""
    pending = ReadingBatch.objects.filter(sensor__in=sensor_ids, pending=True)
    counts = pending.values("sensor").annotate(count=Count("pk")).values_list("count", flat=True)
    backlogs = [count for count in counts if count > MOST_WAITING_EACH]
    return sum(backlogs) > MOST_WAITING and 2 * len(backlogs) > len(sensor_ids)
