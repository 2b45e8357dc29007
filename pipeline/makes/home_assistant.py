"""Devices that announce themselves for Home Assistant, as ESPHome's and Tasmota's do over MQTT."""

import re
from collections import Counter
from typing import Any

from msgspec import json

from pipeline.errors import InputError
from pipeline.makes.base import MOST_BYTES
from pipeline.makes.finding import Bridge, Finder, Offer, Probe
from pipeline.makes.mapping import MOST_TEXT, Mapping, as_text, is_topic
from pipeline.rooms.sensors import BUTTON, CONTACT, DOOR, MOTION, PRESENCE

# "safety" may be a fall or a button, and "occupancy" a bed, a radar or a motion sensor.
KINDS = {"motion": MOTION, "presence": PRESENCE, "door": DOOR, "opening": DOOR, "window": CONTACT}
ABOUT_ITSELF = ("battery", "battery_charging", "connectivity", "problem", "tamper", "update")
SHORT = {
    "avty": "availability",
    "avty_t": "availability_topic",
    "cmps": "components",
    "dev": "device",
    "dev_cla": "device_class",
    "ent_cat": "entity_category",
    "evt_typ": "event_types",
    "ids": "identifiers",
    "mdl": "model",
    "mf": "manufacturer",
    "off_dly": "off_delay",
    "p": "platform",
    "pl_off": "payload_off",
    "pl_on": "payload_on",
    "stat_t": "state_topic",
    "sw": "sw_version",
    "t": "topic",
    "uniq_id": "unique_id",
    "val_tpl": "value_template",
}
# A template is Jinja, which is only ever matched, never run.
STEP = r"""\.([A-Za-z_]\w*)|\[\s*(?:"([^".]+)"|'([^'.]+)')\s*\]"""
TEMPLATE = re.compile(rf"\s*\{{\{{\s*(?:value|value_json(?P<path>(?:{STEP})*))\s*\}}\}}\s*")
MOST_PARTS = 200


class _TemplateError(InputError):
    pass


def _spelt_out(said: dict[str, Any]) -> dict[str, Any]:
    return {SHORT.get(key, key): value for key, value in said.items()}


def _field(template: str | None) -> str:
    if not template:
        return ""
    if len(template) > MOST_TEXT or not (match := TEMPLATE.fullmatch(template)):
        raise _TemplateError
    return as_text(".".join("".join(step) for step in re.findall(STEP, match["path"] or "")))


def _topic(text: str, base: str) -> str:
    if text.startswith("~"):
        text = base + text[1:]
    elif text.endswith("~"):
        text = text[:-1] + base
    if not is_topic(text):
        raise InputError("That is not one topic.")
    return text


def _bridge(own: dict[str, Any], device: dict[str, Any], name: str) -> tuple[Bridge, str]:
    """Return what its first availability topic speaks for, and any second one."""
    listed = own.get("availability") or []
    listed = [listed] if isinstance(listed, dict) else listed
    topics = [own.get("availability_topic"), *(_spelt_out(one)["topic"] for one in listed[:2])]
    status, second, *_ = [_topic(topic, own.get("~", "")) for topic in topics if topic] + ["", ""]
    if not status:
        return Bridge("other", "Devices with no status topic"), ""
    is_esphome = "esphome" in str(device.get("sw_version")).lower()
    answers = is_esphome and re.fullmatch(r"[\w-]+/status", status)
    return Bridge("esphome" if answers else "other", name, status), second


def _offer(place: str, own: dict[str, Any]) -> Offer | None:
    device, is_event = _spelt_out(own.get("device") or {}), own["platform"] == "event"
    # Zigbee2MQTT's own list says more of its devices than this does.
    if "zigbee2mqtt_" in str(device.get("identifiers")) or own.get("entity_category"):
        return None
    if own.get("device_class") in ABOUT_ITSELF or own["platform"] not in ("binary_sensor", "event"):
        return None
    what = as_text(own.get("name") or own.get("device_class") or place.rpartition("/")[2])
    name = as_text(device.get("name")) or what
    (bridge, availability), field = _bridge(own, device, name), _field(own.get("value_template"))
    on: tuple[str, ...] = (as_text(own.get("payload_on", "ON")),)
    off: tuple[str, ...] = (as_text(own.get("payload_off", "OFF")),)
    if is_event:
        field, on, off = field or "event_type", tuple(map(as_text, own["event_types"][:50])), ()
    mapping = Mapping(
        _topic(own["state_topic"], own.get("~", "")),
        field,
        on,
        off,
        # With a delay, Home Assistant makes up the "off", which the device never sends.
        events=is_event or "off_delay" in own,
        availability_topic=availability,
        is_pinged=bridge.make == "esphome",
    )
    # ESPHome's unique ids, as it makes them by default, are unique only within one device.
    key = as_text(f"{device.get('identifiers') or ''}:{own.get('unique_id') or place}", 200)
    model = as_text(f"{device.get('manufacturer') or ''} {device.get('model') or ''}")
    kind = BUTTON if is_event else KINDS.get(own.get("device_class") or "", "")
    return Offer(re.sub(r"[\[\]' ]", "", key).lstrip(":"), name, what, mapping, bridge, model, kind)


def _announced(topic: str, payload: bytes, skipped: Counter[str]) -> list[Offer]:
    if not payload:
        return []
    if len(payload) > MOST_BYTES:
        raise InputError("The announcement is too large.")
    _, platform, place = topic.removesuffix("/config").split("/", 2)
    said = _spelt_out(json.decode(payload, type=dict))
    parts = {place: said | {"platform": platform}}
    if platform == "device":
        listed = list(said["components"].items())[:MOST_PARTS]
        parts = {f"{place}/{name}": said | _spelt_out(own) for name, own in listed}
    offers: list[Offer] = []
    for name, own in parts.items():
        try:
            offers += filter(None, [_offer(name, own)])
        except _TemplateError:
            skipped["templates that are not a plain field"] += 1
    return offers


def _ping(status_topic: str) -> Probe:
    node = status_topic.removesuffix("/status")
    return Probe(f"esphome/ping/{node}", f"esphome/discover/{node}")


FINDER = Finder(
    tuple(
        f"homeassistant/{platform}/{place}/config"
        for platform in ("binary_sensor", "event", "device")
        for place in ("+", "+/+")
    ),
    _announced,
    {"esphome": _ping},
)
