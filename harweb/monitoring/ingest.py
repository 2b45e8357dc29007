"""Store what a gateway sent. Once this returns, the good batches are stored for good."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from operator import attrgetter, itemgetter
from typing import Any, NamedTuple, TypedDict

import msgspec
from django.db import transaction
from django.db.models import QuerySet
from django.db.models.expressions import RawSQL

from devices import bulk
from devices.clock import as_us
from devices.models import FaultKind, Gateway, ReadingBatch, Sensor
from devices.readings import MAX_AGE
from harweb.faults.screening import Notices
from harweb.monitoring import backlog, overload, payloads
from harweb.monitoring.wakeup import wake_recogniser
from pipeline.errors import InputError
from pipeline.recording import Samples
from pipeline.rooms.states import Said
from pipeline.signals import SIGNALS, Signal
from recognition.refusals import permitted

FAULT_IS_NEWS_S = 120


class BusyError(Exception):
    pass


class _Sensor(NamedTuple):
    id: int
    signal: Signal
    reports: dict[str, object] | None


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
    sensors = _named(gateway, {batch.sensor for batch in decoded.values()})
    for index in [index for index, batch in decoded.items() if batch.sensor not in sensors]:
        serial = decoded.pop(index).sensor
        receipt.refuse(index, InputError(f"This gateway's ward has no sensor {serial}."))
    sent = [(batch, sensors[batch.sensor].signal) for batch in decoded.values()]
    if may_defer and overload.must_wait(sent, [own.id for own in sensors.values()], now=now):
        Gateway.objects.filter(pk=gateway.pk).update(seen_at=now)
        raise BusyError
    now_report, notices, now_us, jolted = {}, Notices(now), as_us(now), set[int]()
    for (index, batch), samples in zip(
        decoded.items(), payloads.samples_of_each(sent), strict=True
    ):
        sensor_id, signal, reports = sensors[batch.sensor]
        notices.battery(sensor_id, batch.battery_percent, batch.battery_low)
        notices.link(sensor_id, batch.link_quality)
        if batch.fault:
            continue
        try:
            if isinstance(samples, InputError):
                raise samples
            wrong = payloads.misdating(batch.start, samples.time_us, now_us=now_us)
            if not wrong or batch.may_show_a_fall(signal):
                rows += _rows(sensor_id, samples, batch, misdated=bool(wrong), now=now)
                if overload.has_jolt(batch, signal, samples):
                    jolted.add(sensor_id)
            if wrong:
                raise payloads.SymptomError(FaultKind.WRONG_CLOCK, wrong)
            if not batch.clip and batch.reports != reports:
                now_report[sensor_id] = batch.reports
        except InputError as error:
            receipt.refuse(index, error)
            if isinstance(error, payloads.SymptomError):
                notices.refused(sensor_id, error.kind, str(error))
    for serial, fault in _faults_of_now(decoded.values(), sensors, now):
        notices.refused(sensors[serial].id, fault.kind, fault.reason)
    receipt.accepted = len(batches) - len(receipt.errors)
    receipt.errors.sort(key=itemgetter("batch"))

    news: dict[str, object] = {"seen_at": now} if proves_life else {}
    if receipt.errors:
        news |= {"refusal": receipt.errors[0]["detail"][:300], "refused_at": now}
    # What a resident refused still counts as accepted, so that the gateway does not keep it.
    rows = permitted(rows, now=now)
    # In one order, so that a retry that overtakes its original cannot deadlock with it.
    rows.sort(key=attrgetter("sensor_id", "key"))
    with transaction.atomic():
        bulk.upsert(rows, unique=["sensor", "last_at", "key"])
        if jolted:
            overload.note_jolts(jolted & {row.sensor_id for row in rows}, now=now)
        notices.save()
        for sensor_id in sorted(now_report):
            Sensor.objects.filter(pk=sensor_id).update(reports=now_report[sensor_id])
        if news:
            bulk.update([bulk.instance(Gateway, {"id": gateway.pk, **news})], list(news))
    if rows:
        wake_recogniser()
    return receipt


def _faults_of_now(
    batches: Collection[payloads.Batch], sensors: dict[str, _Sensor], now: datetime
) -> Iterator[tuple[str, payloads.Fault]]:
    """An old report may only have a slow clock, so it counts unless newer data has come."""
    if not (reports := {(b.sensor, b.fault.kind): (b, b.fault) for b in batches if b.fault}):
        return
    data_age_s = {batch.sensor: batch.age_s(now) for batch in batches if not batch.fault}
    for (serial, _), (report, fault) in reports.items():
        if (age_s := report.age_s(now)) > FAULT_IS_NEWS_S:
            since = now - timedelta(seconds=min(age_s - FAULT_IS_NEWS_S, MAX_AGE.total_seconds()))
            stored = ReadingBatch.objects.filter(sensor=sensors[serial].id, last_at__gt=since)
            if data_age_s.get(serial, age_s) < age_s or stored.filter(error="").exists():
                continue
        yield serial, fault


def ingest_state(sensor: Sensor, said: Said, *, now: datetime, **health: float | None) -> None:
    """Store what harweb itself has heard of a room sensor, in the caller's transaction."""
    batch = {"sensor": sensor.serial, "start": now, "time_s": [0], "states": [said.name.lower()]}
    batches = [msgspec.Raw(msgspec.json.encode(batch | health))]
    ingest(sensor.gateway, batches, now=now, proves_life=said not in (Said.UNKNOWN, Said.OFFLINE))
    transaction.on_commit(wake_recogniser)


@bulk.Query
def _with_serials(serials: RawSQL, _: datetime) -> QuerySet[Sensor, Any]:
    found = Sensor.objects.filter(serial__in=serials).order_by()
    return found.values_list("serial", "gateway__ward", "pk", "signal", "reports")


def _named(gateway: Gateway, serials: set[str]) -> dict[str, _Sensor]:
    return {
        serial: _Sensor(pk, SIGNALS[signal], reports)
        for serial, ward_id, pk, signal, reports in _with_serials.rows(serials)
        if ward_id == gateway.ward_id
    }


def _rows(
    sensor_id: int, samples: Samples, batch: payloads.Batch, *, misdated: bool, now: datetime
) -> Iterator[ReadingBatch]:
    most = backlog.most_samples(
        batch.kind, frames=batch.frames is not None, states=bool(batch.states)
    )
    for start in range(0, len(samples), most):
        part = samples[start : start + most] if len(samples) > most else samples
        yield ReadingBatch.of(sensor_id, part, kind=batch.kind, misdated=misdated, now=now)
