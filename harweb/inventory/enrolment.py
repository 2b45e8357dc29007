"""Enrol, change, swap and retire devices: each is one transaction, and a line in its history."""

from datetime import datetime
from itertools import count

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import Q, QuerySet

from devices.models import (
    Circuit,
    Device,
    Gateway,
    Listener,
    Phone,
    Sensor,
    Ward,
    key_of,
)
from harweb.accounts.models import User
from harweb.faults.actions import log
from harweb.faults.watched import in_use
from harweb.residents import admissions
from pipeline.errors import InputError
from pipeline.makes.changes import check_fits
from pipeline.signals import IMU
from recognition.actions import has_twin
from recognition.models import Stay

# What people set on each type of device. The rest is what harweb has found out.
SETTINGS = {
    "listener": [
        "name",
        "protocol",
        "host",
        "port",
        "stream_id",
        "username",
        "password",
        "tls",
        "tag_layout",
        "enabled",
    ],
    "circuit": [
        "name",
        "nominal_volts",
        "rated_amps",
        "least_watts",
        "meter",
        "listener",
        "address",
        "channels",
    ],
    "gateway": ["name", "circuit", "listener"],
    "sensor": [
        "serial",
        "name",
        "signal",
        "gateway",
        "room",
        "kind",
        "place",
        "placement",
        "alerts_from",
        "alerts_until",
    ],
}


@transaction.atomic
def save_device(
    device: Device, password_given: bool = False, *, by: User, now: datetime
) -> str | None:
    """Enrol a device, or store its changed settings. A new gateway's key is returned."""
    if device.pk:
        _change(device, password_given, by, now)
        return None
    device.save()
    log(device, "Enrolled", by, now)
    if isinstance(device, Sensor):
        _fix_in_room(device, by, now)
    return device.issue_key() if isinstance(device, Gateway) else None


@transaction.atomic
def add_phone(ward: Ward, *, by: User, now: datetime) -> tuple[Phone, str]:
    """Enrol a phone as a gateway with one wearable. Its key is returned too."""
    number = next(n for n in count(Phone.objects.count() + 1) if not Sensor.named(f"phone-{n}"))
    gateway = Gateway(ward=ward, name=f"Phone {number}")
    key = save_device(gateway, by=by, now=now)
    assert key
    sensor = Sensor(gateway=gateway, serial=f"phone-{number}", signal=IMU.name)
    save_device(sensor, by=by, now=now)
    return Phone.objects.create(gateway=gateway, sensor=sensor), key


def _change(device: Device, password_given: bool, by: User, now: datetime) -> None:
    old = type(device).objects.get(pk=device.pk)
    names = SETTINGS[key_of(device)[0]]
    if isinstance(device, Sensor) and isinstance(old, Sensor) and old.worn_at and device.worn_at:
        device.placement = device.placement or old.worn_at
    if not (changed := [name for name in names if getattr(old, name) != getattr(device, name)]):
        return
    if isinstance(device, Sensor) and "placement" in changed:
        admissions.change_placement(device, device.placement, now=now, by=by)
    device.save(update_fields=changed)
    log(device, f"Changed: {', '.join(changed).replace('_', ' ')}", by, now)
    if isinstance(device, Sensor):
        _sensor_changed(device, set(changed), by, now)
    elif isinstance(device, Listener):
        _listener_changed(device, set(changed), password_given, now)
    elif isinstance(device, Circuit) and {"meter", "listener", "address", "channels"} & {*changed}:
        unheard = {"state": "unknown", "kind": "", "phrase": "", "latest": {}, "memory": {}}
        Circuit.objects.filter(pk=device.pk).update(seen_at=None, **unheard)


def _sensor_changed(sensor: Sensor, changed: set[str], by: User, now: datetime) -> None:
    if "signal" in changed:
        raise InputError("A sensor's signal cannot change, since its stored readings have it.")
    if source := getattr(sensor, "source", None):
        check_fits(source.mapping, sensor.kind)
        if {"serial", "gateway"} & changed:
            raise InputError("Its serial and its gateway come from its bridge, and cannot change.")
    # A bed sensor that becomes a motion sensor can no longer be one sleeper's in a shared room.
    if "room" in changed or ("kind" in changed and not sensor.is_personal):
        given = sensor.assignments.filter(ended_at=None).first()
        stays = Stay.objects.filter(room=sensor.room_id, ended_at=None)
        if given and [stay.resident_id for stay in stays] != [given.resident_id]:
            raise InputError("It is assigned to a resident; ask a nurse to take it back first.")
        _fix_in_room(sensor, by, now)


def _listener_changed(
    listener: Listener, changed: set[str], password_given: bool, now: datetime
) -> None:
    if {"host", "port", "tls"} & changed and listener.password and not password_given:
        # Otherwise anyone who may edit it could have the password sent to a broker of theirs.
        raise InputError("Give the password again when you change where it is sent.")
    if "protocol" in changed and (listener.circuits.exists() or listener.gateways.exists()):
        raise InputError("Its circuits or gateways rely on its protocol; add another listener.")
    Listener.objects.filter(pk=listener.pk).update(ok_at=now)


def _fix_in_room(sensor: Sensor, by: User, now: datetime) -> None:
    """From now on a radar speaks for whoever has its room to themselves."""
    if sensor.room and not sensor.retired_at:
        sensor.fixed_at = now
        sensor.save(update_fields=["fixed_at"])
        stays = sensor.room.stays.filter(ended_at=None)
        is_clear = len(stays) == 1 and not (sensor.is_personal and has_twin(sensor))
        if is_clear and not sensor.assignments.filter(ended_at=None).exists():
            admissions.assign_sensor(stays[0].resident, sensor, at=now, by=by)


@transaction.atomic
def rotate_key(gateway: Gateway, *, by: User, now: datetime) -> str:
    log(gateway, "Key replaced", by, now)
    return gateway.issue_key()


@transaction.atomic
def revoke_key(gateway: Gateway, *, by: User, now: datetime) -> None:
    log(gateway, "Key revoked", by, now)
    gateway.revoke_key()


@transaction.atomic
def swap_gateway(gateway: Gateway, label: str, *, by: User, now: datetime) -> str:
    """New hardware takes the gateway's place and sensors. The old one's key stops working."""
    log(gateway, f"Swapped for {label}, with a new key", by, now)
    return gateway.issue_key()


def spares_for(sensor: Sensor) -> QuerySet[Sensor]:
    alike = Sensor.objects.in_wards([sensor.gateway.ward_id]).filter(
        signal=sensor.signal, kind=sensor.kind
    )
    return alike.filter(retired_at=None).exclude(Q(pk=sensor.pk) | Q(pk__in=in_use()))


@transaction.atomic
def swap_sensor(
    old: Sensor, serial: str, *, gateway: Gateway | None = None, by: User, now: datetime
) -> Sensor:
    """A new or spare sensor takes the old one's place and wearer. Its readings stay its own."""
    if old.gateway.bridge and not gateway:
        raise InputError("Place the new one under Find devices, and say that it replaces this one.")
    if (new := Sensor.named(serial)) == old:
        raise InputError("That is the one that you are swapping. Correct a serial under Settings.")
    if new and new.gateway.ward_id != old.gateway.ward_id:
        raise InputError(f"The serial {serial} is in use outside this ward.")
    if new and (new.signal, new.kind) != (old.signal, old.kind):
        raise InputError(f"{new} is another kind of sensor.")
    if new and not new.retired_at and new not in spares_for(old):
        raise InputError(f"{new} is in use.")
    new = new or Sensor(serial=serial, signal=old.signal, simulated=old.simulated)
    new.gateway, new.room = gateway or old.gateway, old.room
    new.retired_at, new.replaced_by = None, None
    new.fixed_at = now if old.room else None
    for name in ("kind", "place", "alerts_from", "alerts_until"):
        setattr(new, name, getattr(old, name))
    try:
        new.full_clean()
    except ValidationError as error:
        raise InputError(error.messages[0]) from error
    if not Sensor.objects.filter(pk=old.pk, retired_at=None).update(retired_at=now):
        raise InputError(f"{old} has already been taken out of use.")
    new.save()
    if old.worn_at:
        admissions.change_placement(new, old.worn_at, now=now, by=by)
    Sensor.objects.filter(Q(pk=old.pk) | Q(replaced_by=old)).update(replaced_by=new)
    for given in old.assignments.filter(ended_at=None):
        admissions.take_back(given, now=now, by=by)
        admissions.assign_sensor(given.resident, new, at=now, by=by)
    log(old, f"Swapped for {new.serial}", by, now)
    log(new, f"Took the place of {old.serial}", by, now)
    return new


@transaction.atomic
def retire_sensor(sensor: Sensor, *, by: User, now: datetime) -> None:
    if sensor.assignments.filter(ended_at=None).exists():
        raise InputError("It is assigned to a resident. Swap it, or ask a nurse to take it back.")
    if Sensor.objects.filter(pk=sensor.pk, retired_at=None).update(retired_at=now):
        log(sensor, "Taken out of use", by, now)


@transaction.atomic
def restore_sensor(sensor: Sensor, *, by: User, now: datetime) -> None:
    """Put a sensor back in use: a worn one as a spare, and a radar in its room."""
    retired = Sensor.objects.filter(pk=sensor.pk).exclude(retired_at=None)
    if retired.update(retired_at=None, replaced_by=None):
        sensor.refresh_from_db()
        log(sensor, "Put back in use", by, now)
        _fix_in_room(sensor, by, now)
