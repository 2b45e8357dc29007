"""Hear one ESPHome device over its native API."""

import asyncio
import math
import time
from datetime import datetime, timedelta
from functools import partial
from typing import Any

from django.db.models import Max, QuerySet
from django.utils import timezone

from devices.models import Gateway, Listener
from harweb.core.limits import DATABASE_DOWN
from harweb.core.threads import in_thread
from harweb.listeners.arrivals import Arrival, Sent
from harweb.listeners.base import Runner
from harweb.listeners.sources import Sources
from harweb.monitoring import health
from pipeline.errors import InputError
from pipeline.makes import esphome
from pipeline.makes.changes import SAME_EVERY_S
from pipeline.makes.finding import Offer
from pipeline.makes.mapping import as_text

PROBE_EVERY_S, MOST_ENTITIES, MOST_WAITING = 3, 200, 1000
ORIGIN = "esphome"
LATE_AFTER = timedelta(seconds=5)


class EsphomeRunner(Runner):
    def __init__(self, listener: Listener, urgent: asyncio.Event) -> None:
        super().__init__(listener, urgent)
        self.sources = Sources(listener.pk, self.counts)
        self.offered: dict[tuple[int, int], Offer] = {}
        self.waiting: asyncio.Queue[tuple[str, bytes, datetime]] = asyncio.Queue(MOST_WAITING)
        self.present: dict[str, bytes] = {}
        self.placed: list[object] = []
        self.repeated_s = -math.inf

    async def listen(self) -> None:
        try:
            from aioesphomeapi import client as api
            from aioesphomeapi import core, model
        except ImportError:
            why = "ESPHome needs an extra: pip install '.[esphome]' in the clone"
            raise InputError(why) from None
        own = self.listener
        client = api.APIClient(
            own.host, own.port, client_info="harweb", noise_psk=own.password or None
        )
        try:
            await client.connect(login=True, log_errors=False)
            await self._list(client, model.BinarySensorInfo | model.EventInfo)
            client.subscribe_states(self._take)
            await self._follow(client)
        except core.RequiresEncryptionAPIError:
            raise InputError("It needs its encryption key; give that as the password") from None
        except core.EncryptionPlaintextAPIError:
            raise InputError("It has no encryption key; add it again, with no password") from None
        except core.InvalidEncryptionKeyAPIError:
            raise InputError("Its encryption key is not the one given as the password") from None
        except core.APIConnectionError as error:
            raise OSError from error
        finally:
            await client.disconnect(force=True)

    async def _list(self, client: Any, wanted: Any) -> None:
        device = await client.device_info()
        entities, _ = await client.list_entities_services()
        usable = (
            one
            for one in entities[:MOST_ENTITIES]
            if isinstance(one, wanted) and not one.entity_category
        )
        self.present, self.placed = {}, []
        self.offered = {
            (one.device_id, one.key): esphome.offer(
                mac=device.mac_address,
                device=device.friendly_name or device.name,
                model=device.project_name or device.model,
                object_id=f"{one.object_id}_{one.device_id}" if one.device_id else one.object_id,
                name=one.name,
                device_class=one.device_class,
                event_types=getattr(one, "event_types", None),
            )
            for one in usable
        }
        found = {ORIGIN: list(self.offered.values())}
        await in_thread(partial(self.sources.found, found, [ORIGIN], now=timezone.now()))

    def _take(self, state: Any) -> None:
        if not (offer := self.offered.get((state.device_id, state.key))):
            return
        if hasattr(state, "event_type"):
            value = state.event_type
        else:
            value = None if state.missing_state else state.state
        try:
            self.waiting.put_nowait((offer.key, as_text(value).encode(), timezone.now()))
        except asyncio.QueueFull:
            self.counts["messages over the limit"] += 1

    async def _follow(self, client: Any) -> None:
        probed_s, heard_at = -math.inf, await in_thread(self._last_heard)
        while True:
            # Its heartbeat is its answer to a question, never just an open socket.
            if time.monotonic() - probed_s >= PROBE_EVERY_S:
                await client.device_info()
                probed_s = time.monotonic()
                self.works()
                await self._store(self._beat)
            try:
                key, value, at = await asyncio.wait_for(self.waiting.get(), PROBE_EVERY_S)
            except TimeoutError:
                continue
            is_state = any(o.key == key and not o.mapping.events for o in self.offered.values())
            # A state that it gives on connecting may have changed at any time while it was away.
            since = min(heard_at or at, at) if is_state and key not in self.present else at
            await self._store(partial(self._hear, key, value, (since, at)))
            self.counts["messages"] += 1
            if is_state:
                self.present[key] = value

    async def _store(self, work: Any) -> None:
        while True:
            try:
                return await in_thread(work)
            except DATABASE_DOWN:
                health.note_failed_store(now=timezone.now())
                await asyncio.sleep(1)

    def _hear(self, key: str, value: bytes, changed: Sent | None = None) -> None:
        # The device itself is speaking, of the present. There is no cache between it and harweb.
        now = timezone.now()
        is_late = changed and now - changed[0] > LATE_AFTER
        self.sources.hear(
            key, value, Arrival(now, changed=changed if is_late else None), start=None
        )

    def _gateways(self) -> QuerySet[Gateway]:
        return Gateway.objects.filter(listener=self.listener).exclude(bridge="")

    def _last_heard(self) -> datetime | None:
        at: datetime | None = self._gateways().aggregate(at=Max("seen_at"))["at"]
        return at

    def _beat(self) -> None:
        """Say that it is alive, and give its present states to sensors that may lack them."""
        now, placed = timezone.now(), self.sources.all().order_by("pk")
        own = self._gateways()
        own.update(seen_at=now)
        rows: list[object] = list(placed.values_list("pk", "stored_mapping", "test_until"))
        if rows != self.placed or time.monotonic() - self.repeated_s > SAME_EVERY_S:
            for key, value in self.present.items():
                # One that has no reading is not working, however well the device is.
                if value:
                    self._hear(key, value)
            self.sources.vouch([gateway.pk for gateway in own], now=now, events_only=True)
            self.placed, self.repeated_s = rows, time.monotonic()
