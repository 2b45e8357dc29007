"""Zigbee devices behind Zigbee2MQTT, which publishes all that one exposes as a JSON object."""

from msgspec import json

from pipeline.makes.base import Make
from pipeline.power.plugs import Reading, availability, measured


def _plug(text: str) -> Reading:
    said = json.decode(text)
    return measured(said, "voltage", "current", "power", "ac_frequency", on=said.get("state"))


PLUG = Make(
    "zigbee2mqtt",
    "Zigbee2MQTT plug",
    {"zigbee2mqtt/{}": _plug, "zigbee2mqtt/{}/availability": availability},
)
