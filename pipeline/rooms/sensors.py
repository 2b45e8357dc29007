"""What a room's sensors are, and what they say."""

from typing import NamedTuple

from pipeline.activities import ELSEWHERE as ELSEWHERE

BED, CHAIR, MOTION, PRESENCE = "bed", "chair", "motion", "presence"
DOOR, CONTACT, BUTTON, FALL = "door", "contact", "button", "fall"
KINDS = (BED, CHAIR, MOTION, PRESENCE, DOOR, CONTACT, BUTTON, FALL)

BEDROOM, BATHROOM, EXIT = "bedroom", "bathroom", "exit"
PLACES = (BEDROOM, BATHROOM, ELSEWHERE, EXIT)


class Device(NamedTuple):
    id: str
    kind: str
    place: str


class Event(NamedTuple):
    time_us: int
    device: str
    """The `Device.id`."""
    on: bool
    """Occupied, moving, open, pressed or fallen."""


class Lag(NamedTuple):
    """How long a message waited before it arrived."""

    least_us: int
    most_us: int
