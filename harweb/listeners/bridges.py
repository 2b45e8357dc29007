"""Hear room sensors on a broker: find their devices, and know which bridges are really alive."""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from datetime import datetime
from threading import Lock
from typing import Any

from django.db.models import Count, Exists, OuterRef, QuerySet, Sum
from paho.mqtt.client import topic_matches_sub

from devices.models import Gateway, Sensor
from harweb.core.precompiled import Precompiled
from harweb.listeners.arrivals import Arrival
from harweb.listeners.base import lose
from harweb.listeners.sources import Sources
from pipeline.errors import InputError
from pipeline.makes import FINDERS, PROBES
from pipeline.makes.base import MISSHAPEN
from pipeline.makes.changes import Start
from pipeline.makes.finding import MOST_OFFERS, Finder, Offer, Probe
from pipeline.makes.mapping import is_online, is_topic

ANNOUNCEMENTS = [topic for finder in FINDERS for topic in finder.topics]
# A bridge that starts sends each device's cached state once, with no mark, within this time.
REPLAYS_WITHIN_S = 30
# Zigbee2MQTT saves its cache every five minutes, and may pass for alive for one after a crash.
SAVES_WITHIN_S = 360
BEAT_EVERY_S, ANSWERS_WITHIN_S, VOUCH_EVERY_S = 10, 35, 900
NEVER = Start(-math.inf, -math.inf)


def _within(seconds: float, then_s: float, now: datetime) -> bool:
    return abs(now.timestamp() - then_s) < seconds


@Precompiled
def _placed(now: datetime, listener_id: int) -> QuerySet[Sensor, Any]:
    """Return something cheap that changes when a sensor is placed, retired or put back."""
    own = Sensor.objects.filter(gateway__listener=listener_id, retired_at=None)
    return own.values_list("gateway").annotate(Count("pk"), Sum("pk")).order_by("gateway")


def _last_seen_s(gateway_id: int) -> float:
    seen_at = Gateway.objects.filter(pk=gateway_id).values_list("seen_at", flat=True).first()
    return seen_at.timestamp() if seen_at else math.inf


@dataclass
class _Bridge:
    """What has been heard of one on this connection."""

    name: str
    status_topic: str
    probe: Probe | None
    online: bool | None = None
    """Its status, which may be a retained one that has outlived it."""
    is_proven: bool = False
    """It has been heard live, so the broker will send its last will when it goes."""
    answered_s: float | None = None
    start: Start = NEVER
    heard: set[str] = field(default_factory=set)
    """The topics that it has sent on since then."""

    def may_replay(self, topic: str, now: datetime) -> bool:
        return _within(REPLAYS_WITHIN_S, self.start.at_s, now) and topic not in self.heard

    def is_alive(self, now: datetime) -> bool:
        if not self.status_topic:
            return True
        if self.answered_s is not None and not _within(ANSWERS_WITHIN_S, self.answered_s, now):
            return False
        # One that cannot be asked has to be taken at its word.
        return self.online is not False and (self.is_proven or bool(self.online and not self.probe))


class Bridges:
    """It lasts for one connection. `hear` and `tick` may be called from different threads."""

    def __init__(self, listener_id: int, counts: Counter[str]) -> None:
        self.sources, self.counts, self.lock = Sources(listener_id, counts), counts, Lock()
        self.bridges: dict[int, _Bridge] = {}
        self.topics: dict[str, dict[str, set[int]]] = {}
        """For each topic and what it is to them, the gateways that it concerns."""
        self.offers: dict[str, list[Offer]] = {}
        self.offered: Counter[tuple[str, ...]] = Counter()
        self.changed: set[str] = set()
        self.placed: object = None
        self.beat_s = -math.inf
        self.vouched_s: float | None = None

    def tick(self, now: datetime, *, is_behind: bool = False) -> list[str]:
        """Follow what has been found and placed. Return the topics on which to ask for life."""
        with self.lock:
            if self.changed:
                self.sources.found(self.offers, self.changed, now=now)
                self.changed, self.placed = set(), None
            if self.placed != _placed.values(now, self.sources.listener_id):
                self.load(now)
            if is_behind or _within(BEAT_EVERY_S, self.beat_s, now):
                return []
            alive = [pk for pk, bridge in self.bridges.items() if bridge.is_alive(now)]
            # One that answers is seen when it does so, and no later.
            if unasked := [pk for pk in alive if self.bridges[pk].answered_s is None]:
                Gateway.objects.filter(pk__in=unasked).update(seen_at=now)
            if self.vouched_s is None:
                self.vouched_s = now.timestamp()
            elif not _within(VOUCH_EVERY_S, self.vouched_s, now):
                # A bridge that has only just started has not yet asked its devices.
                settled = [pk for pk in alive if self.bridges[pk].start.at_s < self.vouched_s]
                self.sources.vouch(settled, now=now)
                self.vouched_s = now.timestamp()
            self.beat_s = now.timestamp()
            return [bridge.probe.ask_topic for bridge in self.bridges.values() if bridge.probe]

    def load(self, now: datetime) -> None:
        placed = _placed.values(now, self.sources.listener_id)
        topics: dict[str, dict[str, set[int]]] = defaultdict(lambda: defaultdict(set))
        own, bridges = self.sources.all(), {}
        for gateway in Gateway.objects.filter(Exists(own.filter(sensor__gateway=OuterRef("pk")))):
            pk, status = gateway.pk, gateway.status_topic
            if not (bridge := self.bridges.get(pk)) or bridge.status_topic != status:
                probe = PROBES[gateway.bridge](status) if gateway.bridge in PROBES else None
                bridge, self.beat_s = _Bridge(gateway.name, status, probe), -math.inf
            bridges[pk] = bridge
            topics[status]["status"].add(pk)
            topics[bridge.probe.answer_topic if bridge.probe else ""]["answer"].add(pk)
        for pk, state, available in own.values_list(
            "sensor__gateway", "topic", "availability_topic"
        ):
            if pk in bridges:
                topics[state]["state"].add(pk)
                topics[available]["availability"].add(pk)
        topics.pop("", None)
        self.bridges, self.topics, self.placed = bridges, dict(topics), placed

    @property
    def expects_a_status(self) -> bool:
        """A status is retained, so it comes as soon as it is subscribed to."""
        return any(bridge.status_topic for bridge in self.bridges.values())

    @property
    def doubt(self) -> str:
        """Say what to check, if a bridge is said to be online but has never shown it."""
        for bridge in self.bridges.values():
            if bridge.probe and bridge.online and not bridge.is_proven:
                topic = bridge.probe.ask_topic
                return f"{bridge.name} does not answer. If it runs, let harweb publish to {topic}"
        return ""

    def hear(
        self, topic: str, payload: bytes, *, retained: bool, queued: bool = False, now: datetime
    ) -> str | None:
        """Take in a message, and return what to count it as, or None if it is not for this.

        One that was ``queued`` has waited at the broker, and says nothing of the present.
        """
        with self.lock:
            if roles := self.topics.get(topic):
                for role, gateway_ids in roles.items():
                    self._hear(role, gateway_ids, topic, payload, Arrival(now, retained, queued))
                if retained:
                    return "retained messages"
                return "queued messages" if queued else "messages"
            for finder in FINDERS:
                if any(topic_matches_sub(wanted, topic) for wanted in finder.topics):
                    return self._announced(finder, topic, payload)
            return None

    def _hear(self, role: str, ids: set[int], topic: str, payload: bytes, came: Arrival) -> None:
        bridges, now = [self.bridges[pk] for pk in ids], came.at
        start = next((bridge.start for bridge in bridges if bridge.may_replay(topic, now)), None)
        if role == "state":
            if self.sources.hear(topic, payload, came, start=start) and came.is_live:
                self._prove(bridges, now, answered=False)
        elif role == "answer":
            if came.is_live:
                self._prove(bridges, now, answered=True)
                Gateway.objects.filter(pk__in=ids).update(seen_at=now)
        elif (online := is_online(payload)) is None:
            return
        elif role == "availability":
            self.sources.availability(topic, online, came, restarted=bool(start))
        else:
            for pk in ids:
                self._status(pk, online, came)
        for bridge in bridges if start and not came.retained else ():
            bridge.heard.add(topic)

    def _prove(self, bridges: list[_Bridge], now: datetime, *, answered: bool) -> None:
        for bridge in bridges:
            if not bridge.is_proven:
                self.beat_s = -math.inf
            bridge.online = bridge.is_proven = True
            if answered or bridge.answered_s is not None:
                bridge.answered_s = now.timestamp()

    def _status(self, pk: int, online: bool, came: Arrival) -> None:
        bridge, now = self.bridges[pk], came.at
        # Some devices repeat that they are online, which is no start.
        if online and not came.retained and (bridge.probe or not bridge.online):
            self.sources.bridge_started(pk, now=now)
            # Zigbee2MQTT says it twice, and by then it has been seen again.
            again = _within(REPLAYS_WITHIN_S, bridge.start.at_s, now)
            saved_s = bridge.start.saved_s if again else _last_seen_s(pk) - SAVES_WITHIN_S
            bridge.start, bridge.heard = Start(now.timestamp(), saved_s), set()
            self._prove([bridge] if came.is_live else [], now, answered=False)
        elif not online:
            lose(Gateway.objects.filter(pk=pk), now=now)
        bridge.online, bridge.is_proven = online, bridge.is_proven and online

    def _announced(self, finder: Finder, topic: str, payload: bytes) -> str:
        try:
            if not is_topic(topic):
                raise InputError("The topic is too long.")
            offers = finder.read(topic, payload, self.counts)
        except MISSHAPEN:
            return "announcements not understood"
        more = len(offers) - len(self.offers.get(topic, ()))
        # Each make has its own limit, so that a flood of one hides none of another's devices.
        if self.offered[finder.topics] + more > MOST_OFFERS:
            return "announcements over the limit"
        self.offered[finder.topics] += more
        if offers != self.offers.get(topic) and (offers or len(self.changed) < MOST_OFFERS):
            self.changed.add(topic)
        if offers:
            self.offers[topic] = offers
        else:
            self.offers.pop(topic, None)
        return "announcements"
