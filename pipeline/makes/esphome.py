"""What an ESPHome device lists over its native API, which its stock firmware speaks."""

from collections.abc import Sequence

from pipeline.makes.finding import Bridge, Offer
from pipeline.makes.home_assistant import KINDS
from pipeline.makes.mapping import Mapping, as_text
from pipeline.rooms.sensors import BED, BUTTON, FALL, PRESENCE

# How the stock firmware of Seeed's fall radar and of Elevated's bed sensor name things.
OBJECTS = {"falling_information": FALL, "person_information": PRESENCE, "bed_occupied": BED}


def offer(
    *,
    mac: str,
    device: str,
    model: str,
    object_id: str,
    name: str,
    device_class: str,
    event_types: Sequence[str] | None,
) -> Offer:
    """Describe a binary sensor or, with ``event_types``, an event. Its key stands for a topic."""
    key = as_text(f"{mac.replace(':', '').lower()}:{object_id}")
    kind = next((kind for part, kind in OBJECTS.items() if part in object_id), "")
    mapping = Mapping(key, on=("true",), off=("false",), cached=True, is_pinged=True)
    if event_types is not None:
        presses = tuple(map(as_text, event_types[:50]))
        kind, mapping = BUTTON, Mapping(key, on=presses, events=True, is_pinged=True)
    bridge = Bridge("esphome_api", as_text(device))
    kind = kind or KINDS.get(device_class, "")
    return Offer(
        key, bridge.name, as_text(name or object_id), mapping, bridge, as_text(model), kind
    )
