"""A client for a listener's broker, and a look at the messages on a topic, to help map a device."""

from collections import deque
from datetime import datetime
from typing import Any

from django.db.models import QuerySet
from django.utils import timezone
from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion

from devices.models import Discovery, Listener
from harweb.core.precompiled import Precompiled
from pipeline.makes.mapping import MOST_TOPIC, as_text

KEEPALIVE_S = 10
MOST_MESSAGES, MOST_SHOWN = 20, 1000


def client_for(listener: Listener, name: str = "", **how: Any) -> Client:
    client = Client(CallbackAPIVersion.VERSION2, name, **how)
    if listener.username:
        client.username_pw_set(listener.username, listener.password or None)
    if listener.tls:
        client.tls_set()
    return client


@Precompiled
def _asked(now: datetime, listener_id: int) -> QuerySet[Discovery]:
    return Discovery.objects.filter(listener=listener_id).exclude(watch_topic="")


class Watcher:
    """It has a connection of its own, so that a busy topic holds up no alert."""

    def __init__(self, listener: Listener) -> None:
        self.listener, self.topic = listener, ""
        self.client: Client | None = None
        self.messages: deque[dict[str, Any]] = deque(maxlen=MOST_MESSAGES)

    def tick(self, now: datetime) -> None:
        if not (self.topic or _asked.exists(now, self.listener.pk)):
            return
        asked = _asked(now, self.listener.pk)
        row = asked.values_list("watch_topic", "watch_until", "messages").first()
        topic, until, stored = row or ("", None, [])
        if until and until <= now:
            asked.filter(watch_until=until).update(watch_topic="", messages=[])
            topic = ""
        if topic != self.topic:
            self.stop()
            if topic:
                self._start(topic)
        elif topic and (messages := list(self.messages.copy())) != stored:
            asked.filter(watch_topic=topic).update(messages=messages)

    def _start(self, topic: str) -> None:
        self.topic, self.client = topic, client_for(self.listener)
        self.client.on_connect = lambda client, *_: client.subscribe(topic)
        self.client.on_message = self._on_message
        self.client.connect_async(self.listener.host, self.listener.port, KEEPALIVE_S)
        self.client.loop_start()

    def _on_message(self, client: Client, _: Any, message: MQTTMessage) -> None:
        # Gateways' batches are residents' readings, perhaps of another ward.
        if message.topic.startswith("harweb/gateways/"):
            return
        text = message.payload[:MOST_SHOWN].decode(errors="replace")
        heard = {
            "at": timezone.now().isoformat(),
            "topic": as_text(message.topic, MOST_TOPIC),
            "text": as_text(text, MOST_SHOWN),
            "retained": bool(message.retain),
        }
        self.messages.appendleft(heard)

    def stop(self) -> None:
        if self.client:
            self.client.disconnect()
            self.client.loop_stop()
        self.topic, self.client = "", None
        self.messages.clear()
