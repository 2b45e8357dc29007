"""Take sensor tags' reads from an RFID reader, as its gateway's batches."""

import asyncio
import math
import time
from collections import defaultdict, deque
from contextlib import aclosing
from functools import partial
from typing import Any

import msgspec
import numpy as np
from django.utils import timezone

from devices.models import Gateway, Listener
from harweb.core.limits import DATABASE_DOWN
from harweb.core.threads import in_thread
from harweb.gateway.client import batch_of
from harweb.listeners.base import MOST_OFFERS, Runner
from harweb.monitoring import health, payloads
from harweb.monitoring.ingest import ingest
from pipeline.errors import InputError
from pipeline.recording import Samples
from pipeline.rfid.epc import Layout
from pipeline.signals import RFID

STORE_EVERY_S, PROBE_EVERY_S = 0.25, 5
# Shorter than the time between probes, each of which may start its count again.
KEEPALIVE_MS, MOST_MISSED_KEEPALIVES = 3000, 4
MOST_WAITING, MOST_AT_ONCE = 200_000, payloads.MAX_BATCHES
# For a reader that does not say which channel it used.
USUAL_MHZ = 915.0

Read = tuple[str, int, list[float]]


class LlrpRunner(Runner):
    def __init__(self, listener: Listener, urgent: asyncio.Event) -> None:
        super().__init__(listener, urgent)
        self.layout = Layout.parse(listener.tag_layout)
        self.waiting: deque[Read] = deque()
        self.channels_mhz: dict[int, float] = {}

    async def listen(self) -> None:
        try:
            from llrpkit import Reader
        except ImportError:
            raise InputError("LLRP needs an extra: pip install '.[llrp]' in the clone") from None
        if len(gateways := list(self.listener.gateways.all())) != 1:
            raise InputError("Enrol the reader as one gateway that names this listener")
        async with Reader(self.listener.host, self.listener.port) as reader:
            self.channels_mhz = _channels_mhz(reader.capabilities)
            if reader.impinj_extensions_enabled:
                await _monitor_link(reader)
            reading = asyncio.create_task(self._read(reader))
            try:
                await self._store(reader, gateways[0], reading)
            finally:
                reading.cancel()
                await asyncio.gather(reading, return_exceptions=True)

    async def _read(self, reader: Any) -> None:
        # In session 0 a tag answers again and again, which is what a sensor tag must do.
        async with aclosing(reader.inventory(session=0, include_phase=True)) as reports:
            async for report in reports:
                self.counts[self.take(report)] += 1

    def take(self, report: Any) -> str:
        """Queue a read, timed by its arrival, and return what to count it as."""
        if not (decoded := self.layout.decode(report.epc)):
            return "other tags"
        serial, values = decoded
        values += [
            report.antenna or 0,
            math.nan if report.rssi_dbm is None else report.rssi_dbm,
            math.radians(report.phase_deg or 0),
            self.channels_mhz.get(report.channel_index, USUAL_MHZ),
        ]
        if not all(c.low <= value <= c.high for c, value in zip(RFID.columns, values, strict=True)):
            return "unusable reads"
        if len(self.waiting) >= MOST_WAITING:
            return "reads lost while the database was away"
        if serial not in self.offers:
            self.offers = [serial, *self.offers][:MOST_OFFERS]
        self.waiting.append((serial, time.time_ns() // 1000, values))
        return "reads"

    async def _store(self, reader: Any, gateway: Gateway, reading: "asyncio.Task[None]") -> None:
        probed_s = -math.inf
        while not reading.done():
            # A quiet reader's heartbeat is its answer to a question, never just an open socket.
            if probing := time.monotonic() - probed_s > PROBE_EVERY_S:
                await reader.set_keepalive(KEEPALIVE_MS)
                probed_s = time.monotonic()
                self.works()
            reads = [self.waiting.popleft() for _ in range(min(len(self.waiting), MOST_AT_ONCE))]
            try:
                if reads or probing:
                    await in_thread(partial(_ingest, gateway, reads))
            except DATABASE_DOWN:
                health.note_failed_store(now=timezone.now())
                self.waiting.extendleft(reversed(reads))
            await asyncio.sleep(STORE_EVERY_S)
        reading.result()


async def _monitor_link(reader: Any) -> None:
    """A reader takes one client. Unless told to, it never lets go of one that a network lost."""
    from llrpkit.client import check_status
    from llrpkit.protocol import impinj, messages

    request = messages.SET_READER_CONFIG(reset_to_factory_default=False)
    request.custom.append(
        impinj.ImpinjLinkMonitorConfiguration(
            link_monitor_mode=1, link_down_threshold=MOST_MISSED_KEEPALIVES
        )
    )
    check_status(await reader.client.transact(request))


def _ingest(gateway: Gateway, reads: list[Read]) -> None:
    by_tag = defaultdict(list)
    for serial, time_us, values in sorted(reads, key=lambda read: read[1]):
        by_tag[serial].append((time_us, values))
    batches = [
        batch_of(serial, RFID, Samples(*map(np.array, zip(*own, strict=True))))
        for serial, own in by_tag.items()
    ]
    ingest(gateway, payloads.split(msgspec.json.encode({"batches": batches})), now=timezone.now())


def _channels_mhz(capabilities: Any) -> dict[int, float]:
    listed = capabilities.fixed_frequencies
    if capabilities.hopping:
        band = capabilities.raw.regulatory_capabilities.uhf_band_capabilities
        tables = band.frequency_information.frequency_hop_tables
        listed = tables[0].frequency if tables else []
    return {index: khz / 1000 for index, khz in enumerate(listed, 1)}
