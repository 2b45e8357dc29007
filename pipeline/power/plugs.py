"""What smart plugs publish over MQTT."""

import math
from typing import Any

import msgspec

from pipeline.errors import InputError

MOST_BYTES = 2**16
# Each maker's topics, around the name that the plug was given.
TOPICS = {
    "shelly1": ("shellies/{}/relay/0", "shellies/{}/relay/0/power", "shellies/{}/online"),
    "shelly2": ("{}/status/switch:0", "{}/events/rpc", "{}/online"),
    "tasmota": ("tele/{}/SENSOR", "tele/{}/STATE", "stat/{}/POWER", "tele/{}/LWT"),
    "zigbee2mqtt": ("zigbee2mqtt/{}", "zigbee2mqtt/{}/availability"),
}


class Reading(msgspec.Struct, frozen=True):
    """What one message said. A plug sends only some of this at a time."""

    volts: float | None = None
    amps: float | None = None
    watts: float | None = None
    frequency_hz: float | None = None
    on: bool | None = None
    tripped: bool = False
    """The plug's own protection switched it off."""
    offline: bool = False


def topics(maker: str, name: str) -> list[str]:
    return [topic.format(name) for topic in TOPICS[maker]]


def parse(maker: str, name: str, topic: str, payload: bytes) -> Reading:
    """Read a message on one of `topics`. Its own time is ignored: plugs' clocks are unreliable."""
    if len(payload) > MOST_BYTES:
        raise InputError("The message is too large for a plug's.")
    pattern = TOPICS[maker][topics(maker, name).index(topic)]
    try:
        return _parse(pattern.rpartition("/")[2], payload.decode().strip())
    except (ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError):
        raise InputError(f"The message on {topic} is not what this plug should send.") from None


def _parse(ending: str, text: str) -> Reading:
    if ending in ("online", "LWT", "availability"):
        word = (msgspec.json.decode(text)["state"] if text.startswith("{") else text).lower()
        return Reading(offline={"true": 0, "online": 0, "false": 1, "offline": 1}[word] == 1)
    if ending in ("0", "POWER"):
        return Reading(on=_switch(text), tripped=text == "overpower")
    if ending == "power":
        return Reading(watts=_number(float(text)))
    said = msgspec.json.decode(text)
    if ending == "STATE":
        return Reading(on=_switch(said.get("POWER")))
    if ending == "SENSOR":
        return _measured(said.get("ENERGY", {}), "Voltage", "Current", "Power", "Frequency")
    if ending == "{}":
        reading = _measured(said, "voltage", "current", "power", "ac_frequency")
        return msgspec.structs.replace(reading, on=_switch(said.get("state")))
    if ending == "rpc":
        said = said["params"].get("switch:0", {})
    tripped = bool({"overpower", "overcurrent"} & set(said.get("errors") or ()))
    reading = _measured(said, "voltage", "current", "apower", "freq")
    return msgspec.structs.replace(reading, on=_switch(said.get("output")), tripped=tripped)


def _measured(said: dict[str, Any], *names: str) -> Reading:
    volts, amps, watts, frequency_hz = (_number(said.get(name)) for name in names)
    return Reading(volts, amps, watts, frequency_hz)


def _number(value: Any) -> float | None:
    if value is None:
        return None
    if isinstance(value, bool) or not math.isfinite(value) or abs(value) > 1e7:
        raise ValueError
    return abs(float(value))


def _switch(value: object) -> bool | None:
    words = {"on": True, "true": True, "off": False, "false": False, "overpower": False}
    return None if value is None else words[str(value).lower()]
