"""Run the listeners that no other process has, and store what they hold in memory.

A listener is leased: any number of processes may do this, and one takes over from another.
"""

import asyncio
import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime, timedelta
from functools import partial
from threading import Event, Thread
from uuid import uuid4

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from devices.metering import STATUS
from devices.models import Circuit, Listener, PowerDetail, PowerSummary, key_of
from harweb.core.threads import in_thread
from harweb.inventory.enrolment import SETTINGS
from harweb.listeners.base import Runner
from harweb.listeners.esphome import EsphomeRunner
from harweb.listeners.llrp import LlrpRunner
from harweb.listeners.mqtt import MqttRunner
from harweb.listeners.pmu import PmuRunner
from harweb.monitoring.device_checks import check_devices

logger = logging.getLogger(__name__)

EVERY_S = 2
LEASE = timedelta(seconds=10)
RUNNERS: dict[str, type[Runner]] = {
    Listener.Protocol.PMU_TCP: PmuRunner,
    Listener.Protocol.PMU_UDP: PmuRunner,
    Listener.Protocol.MQTT: MqttRunner,
    Listener.Protocol.LLRP: LlrpRunner,
    Listener.Protocol.ESPHOME: EsphomeRunner,
}


def _setup(listener: Listener) -> list[object]:
    """Return all that a runner was built from, so that a change can restart it."""
    devices: list[Listener | Circuit] = [listener, *listener.circuits.all()]
    settings = [[d.pk, *map(d.serializable_value, SETTINGS[key_of(d)[0]])] for d in devices]
    # A runner follows its bridges as it goes, and would miss messages while it restarted.
    return [settings, [gateway.pk for gateway in listener.gateways.all() if not gateway.bridge]]


class Supervisor:
    def __init__(self) -> None:
        self.name, self.stopping = uuid4().hex, Event()
        self.runners: dict[int, Runner] = {}
        self.tasks: dict[int, asyncio.Task[None]] = {}
        self.urgent = asyncio.Event()
        self.stored: dict[int, tuple[str, str, datetime | None]] = {}

    async def run(self) -> None:
        due_s = 0.0
        try:
            while not self.stopping.is_set():
                try:
                    if is_due := time.monotonic() >= due_s:
                        due_s = time.monotonic() + EVERY_S
                        await self._staff(await in_thread(self._lease))
                    if is_due or self.urgent.is_set():
                        await self._store(everything=is_due)
                except Exception as error:
                    logger.warning("The listeners could not use the database: %r", error)
                with suppress(TimeoutError):
                    async with asyncio.timeout(0.2):
                        await self.urgent.wait()
        finally:
            await self._staff([])
            with suppress(Exception):
                await in_thread(partial(Listener.objects.filter(owner=self.name).update, owner=""))

    def _lease(self) -> list[Listener]:
        now, enabled = timezone.now(), Listener.objects.filter(enabled=True)
        ours = enabled.filter(Q(owner__in=["", self.name]) | Q(beat_at__lt=now - LEASE))
        if not (self.runners or ours.exists()):
            return []
        ours.update(owner=self.name, beat_at=now)
        return list(enabled.filter(owner=self.name).prefetch_related("circuits", "gateways"))

    async def _staff(self, listeners: list[Listener]) -> None:
        wanted = {listener.pk: listener for listener in listeners}
        stale = [
            pk
            for pk, runner in self.runners.items()
            if pk not in wanted or _setup(wanted[pk]) != _setup(runner.listener)
        ]
        for pk in stale:
            del self.runners[pk]
            self.tasks[pk].cancel()
        await asyncio.gather(*(self.tasks.pop(pk) for pk in stale), return_exceptions=True)
        for pk in wanted.keys() - self.runners.keys():
            self.runners[pk] = runner = RUNNERS[wanted[pk].protocol](wanted[pk], self.urgent)
            self.tasks[pk] = asyncio.create_task(runner.run())

    async def _store(self, *, everything: bool) -> None:
        """Copy what there is to store here, on the loop, which is the only writer of meters."""
        self.urgent.clear()
        now, runners = timezone.now(), list(self.runners.values())
        meters = [meter for runner in runners for meter in runner.meters]
        circuits, verdicts, wards = [], {}, set()
        for meter in meters:
            if circuit := meter.status(now.timestamp()):
                verdicts[circuit.pk] = verdict = (circuit.state, circuit.kind, circuit.changed_at)
                if changed := verdict != self.stored.get(circuit.pk):
                    wards.add(meter.circuit.ward_id)
                if changed or everything:
                    circuits.append(circuit)
        summaries = [[m.summaries.popleft() for _ in range(len(m.summaries))] for m in meters]
        details = [[m.details.popleft() for _ in range(len(m.details))] for m in meters]
        reports = {r.listener.pk: _report(r, now) for r in runners if everything}

        def write() -> None:
            with transaction.atomic():
                for circuit in circuits:
                    circuit.save(update_fields=STATUS)
                PowerSummary.objects.bulk_create(row for own in summaries for row in own)
                PowerDetail.objects.bulk_create(row for own in details for row in own)
                for pk, report in reports.items():
                    Listener.objects.filter(pk=pk).update(**report)

        try:
            if runners:
                await in_thread(write)
        except Exception:
            for meter, own, detailed in zip(meters, summaries, details, strict=True):
                meter.summaries.extend(own)
                meter.details.extend(detailed)
            raise
        self.stored = verdicts
        for ward_id in wards:
            # The sweep would find it within a second, but could miss a brief outage altogether.
            await in_thread(partial(check_devices, now=timezone.now(), ward_id=ward_id))


def _report(runner: Runner, now: datetime) -> dict[str, object]:
    report = {"error": runner.error, "counts": dict(runner.counts), "offers": runner.offers}
    return report | ({"ok_at": now} if runner.is_well else {})


@contextmanager
def running() -> Iterator[Supervisor]:
    """Run the listeners on a thread of their own."""
    supervisor = Supervisor()
    thread = Thread(target=lambda: asyncio.run(supervisor.run()), name="listeners", daemon=True)
    thread.start()
    try:
        yield supervisor
    finally:
        supervisor.stopping.set()
        thread.join(timeout=5)
