"""Hear smart plugs and gateways through an MQTT broker."""

import asyncio
import logging
from collections import defaultdict
from threading import Event
from typing import Any

from django.db import connection
from django.utils import timezone
from django.utils.crypto import salted_hmac
from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion

from devices import metering
from devices.models import Circuit, Listener
from harweb.core import limits
from harweb.core.limits import DATABASE_DOWN
from harweb.listeners.base import Runner
from harweb.monitoring import health, payloads
from harweb.monitoring.device_checks import check_devices
from harweb.monitoring.ingest import ingest
from pipeline.errors import InputError
from pipeline.makes import PLUGS

logger = logging.getLogger(__name__)

KEEPALIVE_S = 10
BINARY = "/msgpack"


class MqttRunner(Runner):
    """Messages are handled one at a time, on the client's own thread."""

    is_a_device = False

    def __init__(self, listener: Listener, urgent: asyncio.Event) -> None:
        super().__init__(listener, urgent)
        self.gateways = {
            gateway.ingest_topic + ending: gateway
            for gateway in listener.gateways.all()
            for ending in ("", BINARY)
        }
        self.plugs: dict[str, list[Circuit]] = defaultdict(list)
        for circuit in listener.circuits.all():
            for topic in PLUGS[circuit.meter].topics(circuit.address):
                self.plugs[topic].append(circuit)
        self.stopping = Event()

    async def listen(self) -> None:
        own, self.stopping = self.listener, Event()
        # The same name each time, so that the broker keeps what comes while harweb is away.
        name = f"harweb{salted_hmac('mqtt', str(own.pk)).hexdigest()[:16]}"
        client = Client(CallbackAPIVersion.VERSION2, name, clean_session=False, manual_ack=True)
        if own.username:
            client.username_pw_set(own.username, own.password or None)
        if own.tls:
            client.tls_set()
        client.on_connect, client.on_subscribe = self._on_connect, self._on_subscribe
        client.on_disconnect, client.on_message = self._on_disconnect, self._on_message
        try:
            await asyncio.to_thread(client.connect, own.host, own.port, KEEPALIVE_S)
            client.loop_start()
            while not self.stopping.is_set():
                await asyncio.sleep(0.2)
            raise ConnectionError(self.error or "The broker closed the connection")
        finally:
            self.stopping.set()
            client.disconnect()
            await asyncio.to_thread(client.loop_stop)

    def _on_connect(self, client: Client, _: Any, flags: Any, reason: Any, more: Any) -> None:
        # A plug's messages are not to be queued: they are judged by when they arrive.
        wanted = [*((topic, 1) for topic in self.gateways), *((topic, 0) for topic in self.plugs)]
        if reason.is_failure:
            self.error = f"The broker refused: {reason}"
        elif wanted:
            client.subscribe(wanted)
        else:
            self.works()

    def _on_subscribe(self, client: Client, _: Any, mid: int, reasons: Any, more: Any) -> None:
        if any(reason.is_failure for reason in reasons):
            self.error = "The broker refused a subscription; check its access list"
        else:
            self.works()

    def _on_disconnect(self, *_: Any) -> None:
        self.stopping.set()

    def _on_message(self, client: Client, _: Any, message: MQTTMessage) -> None:
        while True:
            try:
                self.counts[self._handle(message)] += 1
            except DATABASE_DOWN:
                health.note_failed_store(now=timezone.now())
                # Unacknowledged, it stays with the broker if this process goes.
                if self.stopping.wait(1):
                    return
                if message.qos:
                    continue
            except (InputError, UnicodeError):
                self.counts["junk"] += 1
            except Exception:
                logger.exception("Listener %s could not handle a message", self.listener.pk)
                self.counts["failures"] += 1
            finally:
                connection.close()
            client.ack(message.mid, message.qos)
            return

    def _handle(self, message: MQTTMessage) -> str:
        """Store a message, and return what to count it as."""
        topic, payload, now = message.topic, bytes(message.payload), timezone.now()
        if message.retain:
            return "retained messages"
        if gateway := self.gateways.get(topic):
            if len(payload) > limits.MAX_BODY_BYTES:
                raise InputError("The message is too large.")
            binary = topic.endswith(BINARY)
            receipt = ingest(
                gateway, payloads.split(payload, binary=binary), now=now, binary=binary
            )
            return "messages with refused batches" if receipt.errors else "messages"
        for circuit in self.plugs.get(topic, ()):
            reading = PLUGS[circuit.meter].read(circuit.address, topic, payload)
            if metering.record(circuit.pk, reading, now=now):
                check_devices(now=now, ward_id=circuit.ward_id)
        return "messages" if topic in self.plugs else "junk"
