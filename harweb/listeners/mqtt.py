"""Hear smart plugs, gateways and room sensors through an MQTT broker."""

import asyncio
import logging
import math
import time
from collections import defaultdict
from contextlib import suppress
from datetime import datetime
from functools import partial
from itertools import chain
from threading import Event
from typing import Any

from django.db import connection
from django.utils import timezone
from django.utils.crypto import salted_hmac
from paho.mqtt.client import Client, MQTTMessage

from devices import metering
from devices.models import Circuit, Listener
from devices.models.supply import SLOWEST_METER
from harweb.core import limits
from harweb.core.limits import DATABASE_DOWN
from harweb.core.threads import in_thread
from harweb.listeners.base import Runner
from harweb.listeners.bridges import ANNOUNCEMENTS, Bridges
from harweb.listeners.broker import KEEPALIVE_S, Watcher, client_for
from harweb.listeners.catching_up import CatchingUp
from harweb.monitoring import health, payloads
from harweb.monitoring.device_checks import check_devices
from harweb.monitoring.ingest import ingest
from pipeline.errors import InputError
from pipeline.makes import PLUGS

logger = logging.getLogger(__name__)

TICK_EVERY_S, HEARS_WITHIN_S = 1, 60
ASK_PLUGS_EVERY_S = 60
DEAF = (
    "It is connected, but has heard none of its devices. Check that they are on, and that the "
    "broker's access list lets harweb read their topics"
)
BINARY = "/msgpack"


class MqttRunner(Runner):
    """Messages are handled one at a time, on the client's own thread."""

    is_a_device = False

    def __init__(self, listener: Listener, urgent: asyncio.Event) -> None:
        super().__init__(listener, urgent)
        self.gateways = {
            gateway.ingest_topic + ending: gateway
            for gateway in listener.gateways.all()
            if not gateway.bridge
            for ending in ("", BINARY)
        }
        self.plugs: dict[str, list[Circuit]] = defaultdict(list)
        for circuit in listener.circuits.all():
            for topic in PLUGS[circuit.meter].topics(circuit.address):
                self.plugs[topic].append(circuit)
        self.stopping, self.bridges = Event(), Bridges(listener.pk, self.counts)
        self.subscribed: dict[str, Any] = {}
        self.asked_s = -math.inf
        self.finding: int | None = None
        self.refusal, self.has_heard = "", False
        self.catching_up = CatchingUp(listener.pk)

    @property
    def is_well(self) -> bool:
        return self.connected and self.error != DEAF and not self.refusal

    async def listen(self) -> None:
        own, self.stopping = self.listener, Event()
        self.bridges, self.has_heard = Bridges(own.pk, self.counts), False
        # The same name each time, so that the broker keeps what comes while harweb is away.
        name = f"harweb{salted_hmac('mqtt', str(own.pk)).hexdigest()[:16]}"
        client = client_for(own, name, clean_session=False, manual_ack=True)
        client.on_connect, client.on_subscribe = self._on_connect, self._on_subscribe
        client.on_disconnect, client.on_message = self._on_disconnect, self._on_message
        watcher = Watcher(own)
        try:
            # What the broker has kept comes at once, so its topics must be known by then.
            await in_thread(partial(self.bridges.load, timezone.now()))
            await asyncio.to_thread(client.connect, own.host, own.port, KEEPALIVE_S)
            client.loop_start()
            ticked_s = began_s = time.monotonic()
            while not self.stopping.is_set():
                await asyncio.sleep(0.1)
                if self.connected and time.monotonic() - ticked_s >= TICK_EVERY_S:
                    ticked_s = time.monotonic()
                    with suppress(*DATABASE_DOWN):
                        await in_thread(partial(self._tick, client, watcher))
                    began_s = began_s if self._patience_s() else ticked_s
                    self.error = self._trouble(ticked_s - began_s)
            raise ConnectionError(self.refusal or "The broker closed the connection")
        finally:
            self.stopping.set()
            client.disconnect()
            await asyncio.to_thread(client.loop_stop)
            await asyncio.to_thread(watcher.stop)

    def _tick(self, client: Client, watcher: Watcher) -> None:
        questions = self.bridges.tick(now := timezone.now(), is_behind=self.catching_up.is_behind)
        if self.subscribed is not (wanted := self.bridges.topics):
            if new := wanted.keys() - self.subscribed:
                client.subscribe([(topic, 1) for topic in new])
            if old := self.subscribed.keys() - wanted.keys() - self.plugs.keys():
                client.unsubscribe(list(old))
            self.subscribed = wanted
        for topic in questions:
            client.publish(topic)
        self._ask_plugs(client)
        watcher.tick(now)

    def _patience_s(self) -> float | None:
        """Return how soon something must be heard, if anything must."""
        if self.gateways or self.bridges.expects_a_status:
            return HEARS_WITHIN_S
        return SLOWEST_METER.total_seconds() if self.plugs else None

    def _trouble(self, waited_s: float) -> str:
        """Mosquitto grants a subscription that its access list denies, and then sends nothing."""
        if not self.has_heard and waited_s > (self._patience_s() or math.inf):
            return DEAF
        return self.refusal or (self.bridges.doubt[:200] if waited_s > HEARS_WITHIN_S / 2 else "")

    def _on_connect(self, client: Client, _: Any, flags: Any, reason: Any, more: Any) -> None:
        if reason.is_failure:
            self.error = self.refusal = f"The broker refused: {reason}"
            return
        self.refusal, self.subscribed = "", self.bridges.topics
        self.asked_s, self.catching_up = -math.inf, CatchingUp(self.listener.pk)
        if flags.session_present and (self.subscribed or self.gateways):
            self.catching_up.begin(client)
            self.catching_up.waits()
        # A plug's messages are not to be queued: they are judged by when they arrive.
        wanted = dict.fromkeys(self.plugs, 0) | dict.fromkeys([*self.gateways, *self.subscribed], 1)
        if wanted:
            client.subscribe(list(wanted.items()))
        self.finding = client.subscribe([(topic, 0) for topic in ANNOUNCEMENTS])[1]

    def _on_subscribe(self, client: Client, _: Any, mid: int, reasons: Any, more: Any) -> None:
        # A broker may well keep harweb from looking for devices, and all else still work.
        if mid == self.finding:
            self.finding = None
            if not self.refusal:
                self.works()
        elif mid in self.catching_up.subscriptions:
            self.catching_up.subscriptions.remove(mid)
        elif any(reason.is_failure for reason in reasons):
            self.error = self.refusal = "The broker refused a subscription; check its access list"

    def _on_disconnect(self, *_: Any) -> None:
        self.stopping.set()

    def _on_message(self, client: Client, _: Any, message: MQTTMessage) -> None:
        self.catching_up.takes(message.topic, bytes(message.payload))
        while True:
            try:
                if message.topic != self.catching_up.topic:
                    self.counts[self._handle(message)] += 1
            except DATABASE_DOWN:
                # This one waits, and so do all behind it.
                if self.subscribed or self.gateways:
                    self.catching_up.begin(client)
                health.note_failed_store(now=timezone.now())
                # Unacknowledged, it stays with the broker if this process goes.
                if self.stopping.wait(1):
                    return
                if message.qos or message.topic in self.subscribed:
                    continue
            except (InputError, UnicodeError):
                self.counts["junk"] += 1
            except Exception:
                logger.exception("Listener %s could not handle a message", self.listener.pk)
                self.counts["failures"] += 1
            finally:
                connection.close()
            client.ack(message.mid, message.qos)
            self.catching_up.waits()
            return

    def _handle(self, message: MQTTMessage) -> str:
        """Store a message, and return what to count it as."""
        topic, payload, now = message.topic, bytes(message.payload), timezone.now()
        self.has_heard |= (
            topic in self.bridges.topics or topic in self.plugs or topic in self.gateways
        )
        retained, queued = bool(message.retain), self.catching_up.is_behind
        counted = self.bridges.hear(topic, payload, retained=retained, queued=queued, now=now)
        if counted and topic not in self.plugs:
            return counted
        if message.retain:
            self._hear_plugs(message, now)
            return "retained messages"
        if gateway := self.gateways.get(topic):
            if len(payload) > limits.MAX_BODY_BYTES:
                raise InputError("The message is too large.")
            binary = topic.endswith(BINARY)
            batches = payloads.split(payload, binary=binary)
            receipt = ingest(gateway, batches, now=now, binary=binary, proves_life=not queued)
            if receipt.errors:
                return "messages with refused batches"
            return "queued messages" if queued else "messages"
        self._hear_plugs(message, now)
        return "messages" if topic in self.plugs else "junk"

    def _hear_plugs(self, message: MQTTMessage, now: datetime) -> None:
        for circuit in self.plugs.get(message.topic, ()):
            make, payload = PLUGS[circuit.meter], bytes(message.payload)
            reading = make.read(circuit.address, message.topic, payload)
            if reading.online:
                self.asked_s = -math.inf
            if metering.record(circuit.pk, reading, now=now, retained=bool(message.retain)):
                check_devices(now=now, ward_id=circuit.ward_id)

    def _ask_plugs(self, client: Client) -> None:
        """Some plugs tell only of changes, and harweb may have missed one."""
        if time.monotonic() - self.asked_s >= ASK_PLUGS_EVERY_S:
            self.asked_s = time.monotonic()
            for circuit in set(chain(*self.plugs.values())):
                if ask := PLUGS[circuit.meter].ask:
                    client.publish(*ask(circuit.address))
