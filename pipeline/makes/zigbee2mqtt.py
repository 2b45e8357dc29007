"""Zigbee devices behind Zigbee2MQTT, which publishes all that one exposes as a JSON object."""

from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from typing import Any

import msgspec
from msgspec import json, structs

from pipeline.errors import InputError
from pipeline.makes.base import Make
from pipeline.makes.finding import Bridge, Finder, Offer, Probe
from pipeline.makes.mapping import Mapping, as_text, is_topic
from pipeline.power.plugs import Reading, availability, measured
from pipeline.rooms.sensors import BED, BUTTON, DOOR, FALL, MOTION, PRESENCE

MOST_LIST_BYTES, MOST_VALUES = 2**25, 50
SETTABLE = 0b10
BINARY = {
    "contact": DOOR,
    "occupancy": MOTION,
    "presence": PRESENCE,
    "pressure": BED,
    "sos": BUTTON,
}
ABOUT_ITSELF = ("battery_low", "tamper", "trouble", "test", "supervision_reports")
# The values of a field that mean on, for each sensor that it gives. All its others mean off.
CHOICES: dict[str, dict[str, tuple[str, ...]]] = {
    "pressure_state": {BED: ("sit", "sedentary")},
    "fall_down_status": {FALL: ("fall",)},
    "fall_status": {FALL: ("fall_alarm",)},
    "status": {BED: ("on_the_bed",), FALL: ("falling",)},
}
# Not "fall", which Aqara's devices say when they are dropped.
PRESSES = {"emergency", "sos", "single", "double", "triple", "quadruple", "many", "hold", "long"}
NOTES = {
    "presence_delay": "Set its presence_delay to 0 in Zigbee2MQTT, or each exit is late by that.",
    "fall_down_status": "It waits 1 to 5 minutes before it reports a fall.",
}


def _plug(text: str) -> Reading:
    said = json.decode(text)
    on = said.get("state", said.get("state_l1"))
    reading = measured(said, "voltage", "current", "power", "ac_frequency", on=on)
    seen = said.get("last_seen")
    # It is set to be an ISO date, or milliseconds.
    heard_s = (
        datetime.fromisoformat(seen).timestamp() if isinstance(seen, str) else seen and seen / 1000
    )
    return structs.replace(reading, heard_s=heard_s)


PLUG = Make(
    "zigbee2mqtt",
    "Zigbee2MQTT plug",
    {"zigbee2mqtt/{}": _plug, "zigbee2mqtt/{}/availability": availability},
    relayed=True,
)


class _Exposed(msgspec.Struct):
    type: str = ""
    name: str = ""
    property: str = ""
    access: int = 1
    category: str = ""
    value_on: Any = True
    value_off: Any = False
    values: list[Any] = []


class _Definition(msgspec.Struct):
    vendor: str = ""
    model: str = ""
    description: str = ""
    exposes: list[_Exposed] = []


class _Device(msgspec.Struct):
    ieee_address: str
    friendly_name: str
    power_source: str | None = None
    definition: _Definition | None = None


def _meanings(one: _Exposed, about: str) -> Iterator[tuple[str, list[str], list[str]]]:
    """Yield the kind of each sensor that a field gives, with its values for on and for off."""
    name, values = one.name or one.property, [as_text(v) for v in one.values[:MOST_VALUES]]
    if one.type == "binary":
        kind = BINARY.get(name, "")
        if kind in (MOTION, DOOR) and {"bed", "pressure", "sleep", "sleeping"} & {*about.split()}:
            kind = BED
        on, off = as_text(one.value_on), as_text(one.value_off)
        if kind == DOOR and on == "true":
            on, off = off, on
        if kind or not (one.access & SETTABLE or one.category or name in ABOUT_ITSELF):
            yield kind, [on], [off]
    elif one.type == "enum":
        presses = [v for v in values if PRESSES & {*v.split("_")} and "release" not in v]
        choices = {BUTTON: tuple(presses)} if name == "action" else CHOICES.get(name, {})
        for kind, wanted in choices.items():
            if ons := [value for value in values if value in wanted]:
                yield kind, ons, [v for v in values if v not in ons and v.lower() != "unknown"]


def _offers(device: _Device, base: str) -> Iterator[Offer]:
    own, topic = device.definition or _Definition(), f"{base}/{device.friendly_name}"
    if not is_topic(f"{topic}/availability"):
        raise InputError("Its name can't be part of a topic.")
    name = "Zigbee2MQTT" if base == "zigbee2mqtt" else as_text(f"Zigbee2MQTT on {base}")
    note = " ".join(NOTES[one.name] for one in own.exposes if one.name in NOTES)
    for one in filter(lambda one: one.property, own.exposes):
        field, meanings = as_text(one.property), list(_meanings(one, own.description.lower()))
        for kind, on, off in meanings:
            mapping = Mapping(
                topic,
                field,
                tuple(on),
                tuple(off),
                events=(is_action := one.type == "enum" and kind == BUTTON),
                cached=not is_action,
                seen_field="last_seen",
                battery_field="battery",
                battery_low_field="battery_low",
                link_field="linkquality",
                availability_topic=f"{topic}/availability",
                is_pinged=(device.power_source or "").startswith(("Mains", "DC")),
            )
            part = [field, kind] if len(meanings) > 1 else [field]
            yield Offer(
                ":".join([as_text(device.ieee_address, 40), *part]),
                as_text(device.friendly_name),
                ", ".join(part),
                mapping,
                Bridge("zigbee2mqtt", name, f"{base}/bridge/state"),
                as_text(f"{own.vendor} {own.model}"),
                kind,
                note[:300],
            )


def _devices(topic: str, payload: bytes, skipped: Counter[str]) -> list[Offer]:
    if len(payload) > MOST_LIST_BYTES:
        raise InputError("The list of devices is too large.")
    offers: list[Offer] = []
    # An empty message is no list: somebody has cleared the topic, and the devices are still there.
    listed, bad = json.decode(payload, type=list[msgspec.Raw]), 0
    for raw in listed:
        try:
            offers += _offers(json.decode(raw, type=_Device), topic.removesuffix("/bridge/devices"))
        except (InputError, msgspec.DecodeError):
            bad += 1
    if listed and bad == len(listed):
        raise InputError("It is not a list of devices.")
    if bad:
        skipped["devices not understood"] += bad
    return offers


def _probe(status_topic: str) -> Probe:
    bridge = status_topic.removesuffix("/state")
    return Probe(f"{bridge}/request/health_check", f"{bridge}/response/health_check")


FINDER = Finder(("+/bridge/devices", "+/+/bridge/devices"), _devices, {"zigbee2mqtt": _probe})
