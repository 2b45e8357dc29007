"""Store what a gateway sent. Once this returns, the good batches are stored for good."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from operator import itemgetter
from typing import TypedDict

import msgspec
from django.db import transaction
from django.db.models import Count

from devices.bulk import upsert
from devices.models import FaultKind, Gateway, ReadingBatch, Sensor
from harweb.faults.screening import Notices
from harweb.monitoring import backlog, payloads
from harweb.monitoring.wakeup import wake_recogniser
from pipeline.errors import InputError
from pipeline.recording import Samples
from pipeline.rooms.states import Said
from pipeline.signals import SIGNALS, Signal
from recognition.refusals import permitted

# Past both of these, a gateway is asked to wait. It has its own buffer, and ours is not draining.
MOST_WAITING, MOST_WAITING_EACH = 300, 30
PRESENT_S = backlog.PRESENT.total_seconds()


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
    proves_life: bool = True,
) -> Receipt:
    """Store the good batches and refuse the bad ones. No batches at all is a heartbeat."""
    receipt, decoded, rows = Receipt(), {}, list[ReadingBatch]()
    for index, raw in enumerate(batches):
        try:
            decoded[index] = payloads.decode(raw, binary=binary)
        except InputError as error:
            receipt.refuse(index, error)
    serials = {batch.sensor for batch in decoded.values()}
    named = Sensor.objects.filter(serial__in=serials).order_by()
    sensors = {
        serial: (pk, SIGNALS[signal], reports)
        for serial, pk, signal, reports in named.in_wards([gateway.ward_id]).values_list(
            "serial", "pk", "signal", "reports"
        )
    }
    if (
        may_defer
        and _all_old(decoded.values(), now)
        and _is_swamped([pk for pk, *_ in sensors.values()])
    ):
        Gateway.objects.filter(pk=gateway.pk).update(seen_at=now)
        raise BusyError
    now_report = {}
    notices = Notices(now)
    for index, batch in decoded.items():
        try:
            if batch.sensor not in sensors:
                raise InputError(f"This gateway's ward has no sensor {batch.sensor}.")
            sensor_id, signal, reports = sensors[batch.sensor]
            notices.battery(sensor_id, batch.battery_percent, batch.battery_low)
            notices.link(sensor_id, batch.link_quality)
            if batch.fault:
                notices.refused(sensor_id, batch.fault.kind, batch.fault.reason)
                continue
            samples = payloads.samples_of(batch, signal)
            wrong = payloads.misdating(batch.start, samples.time_us, now=now)
            if not wrong or _may_show_a_fall(batch, signal):
                rows += _rows(sensor_id, samples, batch, misdated=bool(wrong), now=now)
            if wrong:
                raise payloads.SymptomError(FaultKind.WRONG_CLOCK, wrong)
            if not batch.clip and batch.reports != reports:
                now_report[sensor_id] = batch.reports
        except InputError as error:
            receipt.refuse(index, error)
            if isinstance(error, payloads.SymptomError):
                notices.refused(sensor_id, error.kind, str(error))
    receipt.accepted = len(batches) - len(receipt.errors)
    receipt.errors.sort(key=itemgetter("batch"))

    news: dict[str, object] = {"seen_at": now} if proves_life else {}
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


def ingest_state(sensor: Sensor, said: Said, *, now: datetime, **health: float | None) -> None:
    """Store what harweb itself has heard of a room sensor, in the caller's transaction."""
    batch = {"sensor": sensor.serial, "start": now, "time_s": [0], "states": [said.name.lower()]}
    batches = [msgspec.Raw(msgspec.json.encode(batch | health))]
    ingest(sensor.gateway, batches, now=now, proves_life=said not in (Said.UNKNOWN, Said.OFFLINE))
    transaction.on_commit(wake_recogniser)


def _may_show_a_fall(batch: payloads.Batch, signal: Signal) -> bool:
    return not batch.clip and (signal.sees_falls or batch.decisions is not None)


def _rows(
    sensor_id: int, samples: Samples, batch: payloads.Batch, *, misdated: bool, now: datetime
) -> Iterator[ReadingBatch]:
    most = backlog.most_samples(
        batch.kind, frames=batch.frames is not None, states=bool(batch.states)
    )
    for start in range(0, len(samples), most):
        part = samples[start : start + most] if len(samples) > most else samples
        yield ReadingBatch.of(sensor_id, part, kind=batch.kind, misdated=misdated, now=now)


def _all_old(batches: Iterable[payloads.Batch], now: datetime) -> bool:
    """The present is never asked to wait: it may hold a fall."""
    return all((now - b.start).total_seconds() - b.time_s[-1] > PRESENT_S for b in batches)


def _is_swamped(sensor_ids: list[int]) -> bool:
    """Say whether most of these sensors have a backlog. One alone must not hold up the rest."""
    pending = ReadingBatch.objects.filter(sensor__in=sensor_ids, pending=True)
    counts = pending.values("sensor").annotate(rows=Count("pk")).values_list("rows", flat=True)
    backlogs = [count for count in counts if count > MOST_WAITING_EACH]
    return sum(backlogs) > MOST_WAITING and 2 * len(backlogs) > len(sensor_ids)
