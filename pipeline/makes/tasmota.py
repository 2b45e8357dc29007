"""Devices that run Tasmota, with its default topics."""

from msgspec import json

from pipeline.makes.base import Make
from pipeline.power.plugs import Reading, availability, is_on, measured, relay


def _energy(text: str) -> Reading:
    return measured(json.decode(text).get("ENERGY", {}), "Voltage", "Current", "Power", "Frequency")


PLUG = Make(
    "tasmota",
    "Tasmota plug",
    {
        "tele/{}/SENSOR": _energy,
        "tele/{}/STATE": lambda text: Reading(on=is_on(json.decode(text).get("POWER"))),
        "stat/{}/POWER": relay,
        "tele/{}/LWT": availability,
    },
)
