"""Tell the messages that a broker kept while harweb was away from those of the present."""

from time import monotonic
from uuid import uuid4

from paho.mqtt.client import Client

# A broker hands its queue over without a pause, so this much waiting shows that it is empty.
MOST_WAITING_S = 2


class CatchingUp:
    """The listener sends itself a marker, which joins the end of its queue.

    A broker's access list may swallow that, so time spent waiting for messages counts too.
    """

    def __init__(self, listener_id: int) -> None:
        self.topic, self._marker = f"harweb/listeners/{listener_id}", b""
        self.subscriptions: set[int | None] = set()
        """The ids of its own, which a broker is free to refuse."""
        self._waited_s = 0.0
        self._waits_since_s: float | None = None

    def begin(self, client: Client) -> None:
        self._waited_s, self._marker = 0.0, uuid4().hex.encode()
        self.subscriptions.add(client.subscribe(self.topic, 1)[1])
        client.publish(self.topic, self._marker, 1)

    def waits(self) -> None:
        self._waits_since_s = monotonic()

    def takes(self, topic: str, payload: bytes) -> None:
        self._waited_s, self._waits_since_s = self._waiting_s(), None
        if (topic, payload) == (self.topic, self._marker):
            self._marker = b""

    @property
    def is_behind(self) -> bool:
        return bool(self._marker) and self._waiting_s() < MOST_WAITING_S

    def _waiting_s(self) -> float:
        since_s = self._waits_since_s
        return self._waited_s + (0 if since_s is None else monotonic() - since_s)
