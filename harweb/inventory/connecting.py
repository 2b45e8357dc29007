"""Place a device that a listener has found, or one that a technician has mapped, and test it."""

import hashlib
import re
from collections.abc import Iterable
from datetime import datetime, timedelta

import msgspec
from django.core.exceptions import ValidationError
from django.db import transaction
from msgspec.structs import replace

from devices.models import Discovery, Gateway, Listener, Sensor, Source
from harweb.accounts.models import User
from harweb.core import words
from harweb.faults.actions import log
from harweb.inventory import enrolment
from harweb.monitoring.ingest import ingest_state
from pipeline.errors import InputError
from pipeline.makes.changes import check_fits
from pipeline.makes.finding import Bridge, Offer
from pipeline.rooms.states import Said
from pipeline.signals import STATE

TEST_LASTS, WATCH_LASTS = timedelta(minutes=20), timedelta(minutes=10)
PLACING = ["kind", "place", "room", "alerts_from", "alerts_until"]


def serial_of(key: str) -> str:
    """Return a valid serial that is as like ``key`` as it can be, and is no other key's."""
    serial = re.sub(r"[^A-Za-z0-9_.:-]+", "-", key)
    if serial == key and len(serial) <= 64:
        return serial
    return f"{serial[:55]}-{hashlib.sha256(key.encode()).hexdigest()[:8]}"


def _offers(listener: Listener) -> list[tuple[str, Offer]]:
    discovery = Discovery.objects.filter(listener=listener).first()
    return discovery.offers if discovery else []


def offered(listener: Listener, key: str) -> tuple[str, Offer] | None:
    """Return where it was announced and what it is, while it is listed."""
    return next((row for row in _offers(listener) if row[1].key == key), None)


def unplaced(listeners: Iterable[Listener], wanted: str = "") -> list[tuple[Listener, Offer]]:
    """Return what they have found with ``wanted`` in its name, those of a known kind first."""
    taken = set(Source.objects.exclude(key="").values_list("key", flat=True))
    found = [
        (listener, offer)
        for listener in listeners
        for _, offer in _offers(listener)
        if offer.key not in taken
        and wanted.casefold() in f"{offer.device} {offer.what} {offer.model} {offer.key}".casefold()
    ]
    return sorted(found, key=lambda r: (not r[1].kind, words.naturally(r[1].device), r[1].what))


@transaction.atomic
def place(
    listener: Listener,
    offer: Offer,
    where: Sensor,
    *,
    origin: str = "",
    instead_of: Sensor | None = None,
    by: User,
    now: datetime,
) -> Sensor:
    """Enrol ``offer`` with the kind, place and room of ``where``, and start its test."""
    Listener.objects.select_for_update().get(pk=listener.pk)
    check_fits(offer.mapping, where.kind)
    if where.room and where.room.ward_id != listener.ward_id:
        raise InputError("That room is in another ward.")
    if instead_of and instead_of.gateway.ward_id != listener.ward_id:
        raise InputError("The sensor that it replaces is in another ward.")
    old = Sensor.named(serial := serial_of(offer.key))
    if old and old.gateway.ward_id != listener.ward_id:
        raise InputError("It has been placed in another ward.")
    if old:
        again = "Put it back in use on its page" if old.retired_at else "Change it on its page"
        raise InputError(f"It has been placed already, as {old}. {again}.")
    gateway = gateway_for(listener, offer.bridge)
    sensor = Sensor(serial=serial, name=offer.title, signal=STATE.name, gateway=gateway)
    for name in PLACING:
        setattr(sensor, name, getattr(where, name))
    try:
        sensor.full_clean()
    except ValidationError as error:
        raise InputError(error.messages[0]) from error
    if instead_of:
        if any(getattr(instead_of, name) != getattr(sensor, name) for name in PLACING[:3]):
            raise InputError(
                f"To take the place of {instead_of}, give it its kind, place and room."
            )
        sensor = enrolment.swap_sensor(instead_of, serial, gateway=gateway, by=by, now=now)
        sensor.name = offer.title
        sensor.save(update_fields=["name"])
    else:
        enrolment.save_device(sensor, by=by, now=now)
    source = Source(sensor=sensor, origin=origin, name=offer.device, test_until=now + TEST_LASTS)
    source.key, source.mapping = offer.key if origin else "", offer.mapping
    source.save()
    return sensor


def gateway_for(listener: Listener, bridge: Bridge) -> Gateway:
    alike = listener.gateways.exclude(bridge="").filter(status_topic=bridge.status_topic)
    own = {"name": bridge.name, "bridge": bridge.make, "status_topic": bridge.status_topic}
    return alike.first() or listener.gateways.create(ward_id=listener.ward_id, **own)


@transaction.atomic
def change_values(sensor: Sensor, *, by: User, now: datetime, **changes: object) -> None:
    """Change how its messages are read. It then needs a new test."""
    source = Source.objects.select_for_update().get(sensor=sensor)
    if (mapping := replace(source.mapping, **changes)) == source.mapping:
        return
    check_fits(mapping, sensor.kind)
    memory, is_missing = source.memory, not source.topic
    memory.forget()
    source.mapping, source.stored_memory = mapping, msgspec.to_builtins(memory)
    if is_missing:
        source.topic = source.availability_topic = ""
    source.tested_at, source.test_until, source.test_heard = None, now + TEST_LASTS, []
    source.save()
    # What it last said was read the old way.
    ingest_state(sensor, Said.UNKNOWN, now=now)
    log(sensor, "Changed: how its messages are read", by, now)


@transaction.atomic
def reverse(sensor: Sensor, seen_on: str, *, by: User, now: datetime) -> None:
    """Swap on and off, unless a colleague has since ``seen_on`` were the values for on."""
    mapping = Source.objects.select_for_update().get(sensor=sensor).mapping
    if mapping.events or ",".join(mapping.on) != seen_on:
        raise InputError("Its values have been changed meanwhile. Test it again.")
    change_values(sensor, on=mapping.off, off=mapping.on, by=by, now=now)


@transaction.atomic
def start_test(sensor: Sensor, *, by: User, now: datetime) -> None:
    Source.objects.filter(sensor=sensor).update(test_until=now + TEST_LASTS, test_heard=[])
    log(sensor, "Test started", by, now)


def has_reacted(source: Source) -> bool:
    """Say whether, in this test, it has shown all that it must be able to say."""
    mapping = source.mapping
    said = [mapping.is_on(heard["value"]) for heard in source.test_heard]
    if mapping.events:
        return True in said
    # A button that stays "on" after its first press would never call again.
    return False in said and said.count(True) >= (2 if source.sensor.kind == "button" else 1)


@transaction.atomic
def pass_test(sensor: Sensor, *, by: User, now: datetime) -> None:
    source = Source.objects.select_for_update().get(sensor=sensor)
    if not has_reacted(source):
        raise InputError("It has not reacted yet. Set it off first.")
    source.tested_at, source.test_until, source.test_heard = now, None, []
    source.save()
    log(sensor, "Test passed", by, now)


def check_is_broker(listener: Listener) -> None:
    if listener.protocol != Listener.Protocol.MQTT:
        raise InputError("Only an MQTT broker has topics.")


@transaction.atomic
def watch(listener: Listener, topic: str, *, by: User, now: datetime) -> None:
    """Have the listener keep the last messages on ``topic``, for a few minutes."""
    check_is_broker(listener)
    asked = {"watch_topic": topic, "watch_until": now + WATCH_LASTS, "messages": []}
    Discovery.objects.update_or_create(asked, listener=listener)
    log(listener, f"Looked at the messages on {topic}", by, now)
