"""Guess where a device is from its name, such as "room12/bathroom". A person confirms it."""

import re
from collections.abc import Iterable

from devices.models import Room, Sensor

ROOM_WORDS = "room|rm|zimmer|raum"
PLACE_WORDS = {
    Sensor.Place.BATHROOM: "bath|bathroom|ensuite|shower|toilet|wc|bad|badezimmer|toilette",
    Sensor.Place.EXIT: "exit|ausgang",
}


def _spaced(name: str) -> str:
    """Return its words and numbers, with one space between them and no leading zeros."""
    return " ".join(re.findall(r"[^\W\d_]+|[1-9]\d*|0(?!\d)", name.casefold()))


def place_in(name: str) -> str:
    said = (p for p, words in PLACE_WORDS.items() if re.search(rf"\b({words})\b", _spaced(name)))
    return next(said, Sensor.Place.BEDROOM)


def room_in(name: str, rooms: Iterable[Room]) -> Room | None:
    """Return the one room that is named. The 2 of "motion 2" is none."""
    text, named = _spaced(name), []
    for room in rooms:
        own = _spaced(room.name)
        before = rf"(^|\b({ROOM_WORDS}) )" if own[:1].isdigit() else r"\b"
        if own and re.search(rf"{before}{own}\b", text):
            named.append((own, room))
    # "Room 14a" also has the name of room 14 in it.
    best = [room for own, room in named if not any(own != o and own in o for o, _ in named)]
    return best[0] if len(best) == 1 and not name.startswith("0x") else None
