"""Shelly's second and later generations, which publish a component's status as JSON.

A notification holds only what has changed, so one that is missed is made up for by asking.
"""

from typing import Any

from msgspec import json, structs

from pipeline.makes.base import Make
from pipeline.power.plugs import Reading, availability, measured

# A relay with a meter, a meter alone, and a clamp.
COMPONENTS = ("switch:0", "pm1:0", "em1:0")


def _component(said: dict[str, Any]) -> Reading:
    watts = "act_power" if "act_power" in said else "apower"
    reading = measured(said, "voltage", "current", watts, "freq", on=said.get("output"))
    tripped = bool({"overpower", "overcurrent"} & set(said.get("errors") or ()))
    return structs.replace(reading, tripped=tripped)


def _status(text: str) -> Reading:
    return _component(json.decode(text))


def _frame(text: str) -> Reading:
    """Read a notification, or the answer to a question."""
    frame = json.decode(text)
    said = frame["params"] if "params" in frame else frame["result"]
    return _component(next((said[name] for name in COMPONENTS if name in said), {}))


def _ask(device: str) -> tuple[str, bytes]:
    question = {"id": 1, "src": f"{device}/harweb", "method": "Shelly.GetStatus"}
    return f"{device}/rpc", json.encode(question)


PLUG = Make(
    "shelly2",
    "Shelly plug, Gen2 or later",
    {
        **{f"{{}}/status/{name}": _status for name in COMPONENTS},
        "{}/events/rpc": _frame,
        "{}/harweb/rpc": _frame,
        "{}/online": availability,
    },
    ask=_ask,
)
