"""Where a room sensor's messages come, and which of their values mean on and off."""

import re
import zlib
from collections.abc import Iterator
from datetime import datetime
from typing import Any, NamedTuple

import msgspec

from pipeline.errors import InputError
from pipeline.makes.base import MISSHAPEN, MOST_BYTES

MOST_TEXT, MOST_TOPIC = 100, 250
# A broker drops a client that subscribes to a topic with a control character or a non-character.
TOPIC = re.compile(
    rf"[^+#\x00-\x1f\x7f-\x9f\ufdd0-\ufdef\ufffe\uffff\ud800-\udfff]{{1,{MOST_TOPIC}}}"
)
ONLINE = ("online", "true", "1", "connected", "available")
OFFLINE = ("offline", "false", "0", "disconnected", "unavailable")


class Message(NamedTuple):
    value: str | None = None
    """None if the message lacks the field. Empty if the device does not know."""
    event_id: str = ""
    seen_s: float | None = None
    """When the bridge last heard the device, by its own clock."""
    battery_percent: float | None = None
    link_quality: int | None = None
    digest: int = 0
    battery_low: bool | None = None


class Mapping(msgspec.Struct, frozen=True, omit_defaults=True):
    """A field is a path such as ``object.events.alarm_type``. An empty one is the whole message."""

    topic: str
    field: str = ""
    on: tuple[str, ...] = ()
    off: tuple[str, ...] = ()
    events: bool = False
    """Each message with an ``on`` value is a new press, movement or fall."""
    cached: bool = False
    """Messages repeat the last value, however old it is."""
    id_field: str = ""
    """Messages that agree in this field are copies of one."""
    only_field: str = ""
    only_value: str = ""
    """Other messages on the topic are another device's, or of another type."""
    seen_field: str = ""
    battery_field: str = ""
    battery_low_field: str = ""
    link_field: str = ""
    availability_topic: str = ""
    is_pinged: bool = False
    """It is asked every few minutes whether it is there, so it need not speak to be alive."""

    def is_on(self, value: str | None) -> bool | None:
        word = (value or "").casefold()
        if word in map(str.casefold, self.on):
            return True
        return False if word in map(str.casefold, self.off) else None

    def read(self, payload: bytes) -> Message | None:
        """Return what a message says, or None if it is not meant for this sensor."""
        if len(payload) > MOST_BYTES:
            raise InputError("The message is too large for a device's.")
        try:
            return self._read(payload)
        except MISSHAPEN:
            raise InputError(f"The message on {self.topic} is not what it should send.") from None

    def _read(self, payload: bytes) -> Message | None:
        if not self.field:
            return Message(as_text(payload.decode().strip().strip('"')), digest=zlib.crc32(payload))
        # An empty message only clears what the broker has retained.
        if not payload:
            return None
        said = msgspec.json.decode(payload, type=dict)
        others = (text.casefold() for text in _values(said, self.only_field))
        if self.only_field and self.only_value.casefold() not in others:
            return None
        values = list(_values(said, self.field))
        quality = _number(said, self.link_field, 255)
        return Message(
            next(filter(self.is_on, values), values[0] if values else None),
            next(_values(said, self.id_field), ""),
            _time_s(next(_values(said, self.seen_field), "")),
            _number(said, self.battery_field, 100),
            None if quality is None else round(quality),
            zlib.crc32(payload),
            {"true": True, "false": False}.get(next(_values(said, self.battery_low_field), "")),
        )


def is_topic(text: object) -> bool:
    """Say whether it names one topic, which it is safe to subscribe to."""
    return (
        isinstance(text, str)
        and bool(TOPIC.fullmatch(text))
        and all(ord(letter) & 0xFFFE != 0xFFFE for letter in text)
        and text.count("/") < 50
        and not text.startswith("$")
    )


def as_text(value: object, most: int = MOST_TEXT) -> str:
    """Return a JSON value as a technician would type it, and as any database can store it."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    text = "" if value is None else str(value)[:most]
    return "".join(letter if letter.isprintable() else " " for letter in text).strip()


def is_online(payload: bytes) -> bool | None:
    """Read a last will or an availability: a bare word, or ``{"state": "online"}``."""
    if not payload:
        return None
    word = Mapping("its status topic", "state" if payload.startswith(b"{") else "", ONLINE, OFFLINE)
    message = word.read(payload)
    if not message or (online := word.is_on(message.value)) is None:
        raise InputError("The message says neither online nor offline.")
    return online


def _values(said: Any, field: str) -> Iterator[str]:
    """A list on the way gives a value for each of its items."""
    found = [said] if field else []
    for key in field.split("."):
        found = [one[key] for one in found if isinstance(one, dict) and key in one]
        found = [item for one in found for item in (one if isinstance(one, list) else [one])]
    return map(as_text, found)


def _number(said: Any, field: str, most: float) -> float | None:
    try:
        number = float(next(_values(said, field), ""))
    except ValueError:
        return None
    return number if 0 <= number <= most else None


def _time_s(text: str) -> float | None:
    """Read ISO text, or milliseconds since 1970."""
    try:
        return int(text) / 1000 if text.isdigit() else datetime.fromisoformat(text).timestamp()
    except (ValueError, OverflowError):
        return None
