"""What a smart plug says, and the words that its makes have in common.

A plug's own time is ignored, because its clock is unreliable.
"""

import math
from typing import Any

import msgspec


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
    online: bool = False
    heard_s: float | None = None
    """When a bridge last heard the plug, in seconds since 1970."""


def availability(text: str) -> Reading:
    word = (msgspec.json.decode(text)["state"] if text.startswith("{") else text).lower()
    online = {"true": True, "online": True, "false": False, "offline": False}[word]
    return Reading(offline=not online, online=online)


def relay(text: str) -> Reading:
    return Reading(on=is_on(text), tripped=text == "overpower")


def measured(said: dict[str, Any], *names: str, on: object = None) -> Reading:
    """``names`` are the make's own for volts, amps, watts and hertz."""
    volts, amps, watts, frequency_hz = (number(said.get(name)) for name in names)
    return Reading(volts, amps, watts, frequency_hz, is_on(on))


def number(value: Any) -> float | None:
    if value is None:
        return None
    if isinstance(value, bool) or not math.isfinite(value) or abs(value) > 1e7:
        raise ValueError
    return abs(float(value))


def is_on(value: object) -> bool | None:
    words = {"on": True, "true": True, "off": False, "false": False, "overpower": False}
    return None if value is None else words[str(value).lower()]
