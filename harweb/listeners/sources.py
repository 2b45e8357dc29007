"""Turn what a listener hears of its room sensors into their gateways' batches."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable
from datetime import datetime, timedelta

import msgspec
from django.db import transaction
from django.db.models import Q, QuerySet
from msgspec.structs import replace

from devices.models import Discovery, Sensor, Source
from harweb.inventory.connecting import gateway_for
from harweb.listeners.arrivals import Arrival, Sent, store_queued
from harweb.monitoring.ingest import ingest_state
from pipeline.errors import InputError
from pipeline.makes.changes import Memory, Start
from pipeline.makes.finding import Offer
from pipeline.makes.mapping import Message
from pipeline.rooms.states import Said

MOST_IN_A_TEST = 12
VOUCH_AFTER = timedelta(hours=1)
NO_MESSAGE = Message()
HEALTH = ("battery_percent", "battery_low", "link_quality")


class Sources:
    """The sensors of one listener. What is known of them is in the database, not here."""

    def __init__(self, listener_id: int, counts: Counter[str]) -> None:
        self.listener_id, self.counts = listener_id, counts

    def all(self) -> QuerySet[Source]:
        ours = Source.objects.filter(sensor__gateway__listener=self.listener_id)
        return ours.filter(sensor__retired_at=None)

    def _locked(self, which: Q) -> QuerySet[Source]:
        rows = self.all().filter(which).select_related("sensor__gateway").order_by("pk")
        return rows.select_for_update(of=["self"])

    @transaction.atomic
    def hear(self, topic: str, payload: bytes, came: Arrival, *, start: Start | None) -> bool:
        """Take in a message, and say whether it was new.

        ``start`` is given with a topic's first message after its bridge has just connected.
        """
        is_new, now, retained = False, came.at, came.retained
        for source in self._locked(Q(topic=topic)):
            mapping, memory, kind = source.mapping, source.memory, source.sensor.kind
            try:
                message = mapping.read(payload)
            except InputError:
                message = None
                self.counts["junk"] += 1
            if not message:
                continue
            sent = came.sent(source.sensor.gateway, message.seen_s)
            now_s = (sent[1] if sent else now).timestamp()
            cached = start is not None and memory.may_be_replay(mapping, message, start, now_s)
            replayed = retained or cached
            memory.is_retained |= retained and mapping.events
            was, on = memory.value, mapping.is_on(message.value)
            said = memory.hear(mapping, kind, message, replayed=replayed, now_s=now_s)
            is_new |= not replayed
            is_change = mapping.events or mapping.is_on(was) not in (None, on)
            if came.changed and is_change and said in (Said.ON, Said.OFF):
                sent = came.changed
            if message.value and on is None:
                self.counts["unknown values"] += 1
            elif on and replayed and mapping.events:
                self.counts["presses ignored as replays"] += 1
            is_news = said == Said.ON if mapping.events and on else message.value != was
            if message.value and is_news and not replayed and source.is_being_tested(now):
                heard = {"at": now.isoformat(), "value": message.value}
                source.test_heard = [*source.test_heard, heard][-MOST_IN_A_TEST:]
                source.save(update_fields=["test_heard"])
            _tell(source, memory, said, now, NO_MESSAGE if replayed else message, sent)
        return is_new

    @transaction.atomic
    def availability(self, topic: str, online: bool, came: Arrival, *, restarted: bool) -> None:
        for source in self._locked(Q(availability_topic=topic)):
            memory, said = source.memory, None
            if not online:
                memory.available, said = False, memory.forget(Said.OFFLINE)
            elif not came.retained:
                memory.available = True
                said = None if restarted else memory.alive(came.at.timestamp())
            _tell(source, memory, said, came.at, sent=came.sent(source.sensor.gateway))

    @transaction.atomic
    def bridge_started(self, gateway_id: int, *, now: datetime) -> None:
        """It may no longer check its devices. If it does, it now says so again."""
        self._each(Q(sensor__gateway=gateway_id, stored_memory__available=True), _unvouched, now)

    @transaction.atomic
    def vouch(
        self, gateway_ids: Collection[int], *, now: datetime, events_only: bool = False
    ) -> None:
        """Speak for the quiet sensors that these live bridges know to be there."""

        def alive(source: Source, memory: Memory) -> Said | None:
            is_there = memory.available or not source.availability_topic
            is_due = abs(now.timestamp() - memory.told_s) >= VOUCH_AFTER.total_seconds()
            knows = source.mapping.events or (bool(memory.value) and not events_only)
            return memory.alive(now.timestamp()) if is_there and is_due and knows else None

        pinged = Q(sensor__gateway__in=gateway_ids, stored_mapping__is_pinged=True)
        self._each(pinged & ~Q(topic=""), alive, now)

    def _each(self, which: Q, step: Callable[[Source, Memory], Said | None], now: datetime) -> None:
        for source in self._locked(which):
            said = step(source, memory := source.memory)
            _tell(source, memory, said, now)

    @transaction.atomic
    def found(
        self, offers: dict[str, list[Offer]], changed: Iterable[str], *, now: datetime
    ) -> None:
        """Store all that is on offer, and follow the devices whose announcement has changed."""
        stored = {"found": msgspec.to_builtins(offers)}
        Discovery.objects.update_or_create(stored, listener_id=self.listener_id)
        by_key, changed = defaultdict[str, dict[str, Offer]](dict), set(changed)
        for origin, own in offers.items():
            for offer in own:
                by_key[offer.key][origin] = offer
        for source in self._locked(~Q(key="")):
            if origins := by_key.get(source.key):
                origin = source.origin if source.origin in origins else min(origins)
                _follow(source, origin, origins[origin])
            elif source.origin in changed and source.topic:
                # Another device may take its name, and must not speak for it.
                source.topic = source.availability_topic = ""
                source.save(update_fields=["topic", "availability_topic"])
                _tell(source, memory := source.memory, memory.forget(Said.OFFLINE), now)


def _unvouched(source: Source, memory: Memory) -> None:
    memory.available = False


def _follow(source: Source, origin: str, offer: Offer) -> None:
    topics = offer.mapping.topic, offer.mapping.availability_topic
    announced = (*topics, offer.device, origin)
    if announced != (source.topic, source.availability_topic, source.name, source.origin):
        # A name that staff have given it is kept.
        as_found = replace(offer, device=source.name).title
        Sensor.objects.filter(pk=source.pk, name=as_found).update(name=offer.title)
        source.mapping = replace(source.mapping, topic=topics[0], availability_topic=topics[1])
        source.name, source.origin = offer.device, origin
        source.save()
    sensor = source.sensor
    if sensor.gateway.status_topic != offer.bridge.status_topic and sensor.gateway.listener:
        sensor.gateway = gateway_for(sensor.gateway.listener, offer.bridge)
        sensor.save(update_fields=["gateway"])


def _tell(
    source: Source,
    memory: Memory,
    said: Said | None,
    now: datetime,
    message: Message = NO_MESSAGE,
    sent: Sent | None = None,
) -> None:
    """The memory and the batch are stored together, so a crash loses both or neither."""
    if (stored := msgspec.to_builtins(memory)) != source.stored_memory:
        source.stored_memory = stored
        source.save(update_fields=["stored_memory"])
    if said is not None and sent:
        store_queued(source.sensor, said, sent, now=now)
    elif said is not None:
        health = {name: getattr(message, name) for name in HEALTH}
        ingest_state(source.sensor, said, now=now, **health)
