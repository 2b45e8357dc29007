"""Devices that run Tasmota, with its default topics."""

from msgspec import json

from pipeline.makes.base import Make
from pipeline.power.plugs import Reading, availability, is_on, measured, relay


def _energy(text: str) -> Reading:
    said = json.decode(text).get("ENERGY", {})
    # A device with several channels gives a list. The circuit is the first, as with its relay.
    first = {name: own[0] if isinstance(own, list) else own for name, own in said.items()}
    return measured(first, "Voltage", "Current", "Power", "Frequency")


def _state(text: str) -> Reading:
    said = json.decode(text)
    return Reading(on=is_on(said.get("POWER", said.get("POWER1"))))


PLUG = Make(
    "tasmota",
    "Tasmota plug",
    {
        "tele/{}/SENSOR": _energy,
        "tele/{}/STATE": _state,
        "stat/{}/POWER": relay,
        "stat/{}/POWER1": relay,
        "tele/{}/LWT": availability,
    },
)
