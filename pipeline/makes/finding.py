"""What a make of room sensor declares: how its devices are found, and how its bridge is checked."""

import re
from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

import msgspec

from pipeline.makes.mapping import MOST_TEXT, Mapping

MOST_OFFERS = 10_000


class Bridge(msgspec.Struct, frozen=True):
    """What passes a sensor's messages on: a hub, or the device itself."""

    make: str
    name: str
    status_topic: str = ""


class Offer(msgspec.Struct, frozen=True, omit_defaults=True):
    """Something that a device reports, which could be a sensor. One device may give several."""

    key: str
    """It stays the same when the device is renamed."""
    device: str
    what: str
    mapping: Mapping
    bridge: Bridge
    model: str = ""
    kind: str = ""
    """A guess, which a person confirms."""
    note: str = ""

    @property
    def title(self) -> str:
        """What to call it. A device that nobody has named goes by its model and its last digits."""
        if re.fullmatch("0x[0-9a-f]{16}", self.device):
            return f"{self.model} {self.device[-4:]}".strip()[-MOST_TEXT:]
        if self.bridge.make == "zigbee2mqtt" or self.what == self.device:
            return self.device
        return (f"{self.device}, {self.what}" if self.device else self.mapping.topic)[:MOST_TEXT]


class Probe(NamedTuple):
    """A live bridge answers any message on the one topic with a message on the other."""

    ask_topic: str
    answer_topic: str


class Finder(NamedTuple):
    topics: tuple[str, ...]
    """Filters for the retained topics on which devices are announced."""
    read: Callable[[str, bytes, Counter[str]], list[Offer]]
    """Return all that a topic's message offers, and count what it had to leave out."""
    probes: dict[str, Callable[[str], Probe]]
    """For each `Bridge.make` that can be asked, its probe, given its status topic."""
