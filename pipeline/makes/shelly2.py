"""Shelly's second and later generations, which publish a component's status as JSON."""

from typing import Any

from msgspec import json, structs

from pipeline.makes.base import Make
from pipeline.power.plugs import Reading, availability, measured


def _switch(said: dict[str, Any]) -> Reading:
    reading = measured(said, "voltage", "current", "apower", "freq", on=said.get("output"))
    tripped = bool({"overpower", "overcurrent"} & set(said.get("errors") or ()))
    return structs.replace(reading, tripped=tripped)


PLUG = Make(
    "shelly2",
    "Shelly plug, Gen2 or later",
    {
        "{}/status/switch:0": lambda text: _switch(json.decode(text)),
        "{}/events/rpc": lambda text: _switch(json.decode(text)["params"].get("switch:0", {})),
        "{}/online": availability,
    },
)
