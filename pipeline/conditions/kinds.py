"""The kinds of condition, what ends each, and who can bear witness to one."""

from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from pipeline.activities import (
    ABOUT,
    IN_BATHROOM,
    IN_BED,
    IN_CHAIR,
    IN_ROOM,
    ON_FEET,
    PLACED,
    RECOVERED,
    SEATED_UP,
    SITTING,
)


class Kind(StrEnum):
    IN_BED = "in_bed"
    IN_CHAIR = "in_chair"
    SAT_UP = "sat_up"
    OUT_OF_BED = "out_of_bed"
    OUT_OF_CHAIR = "out_of_chair"
    DOWN = "down"
    STILL = "still"
    UNTURNED = "unturned"
    UNUSUAL = "unusual"
    IN_BATHROOM = "in_bathroom"
    OUT_OF_ROOM = "out_of_room"
    NO_LIFE = "no_life"
    CALLED = "called"
    EXIT_OPENED = "exit_opened"
    MAYBE_OUT_OF_BED = "maybe_out_of_bed"
    MAYBE_OUT_OF_CHAIR = "maybe_out_of_chair"
    MAYBE_IN_BATHROOM = "maybe_in_bathroom"
    MAYBE_OUT_OF_ROOM = "maybe_out_of_room"


EXIT_FROM = {Kind.IN_BED: Kind.OUT_OF_BED, Kind.IN_CHAIR: Kind.OUT_OF_CHAIR}
PLACES, EXITS = tuple(EXIT_FROM), tuple(EXIT_FROM.values())
FELT = (Kind.STILL, Kind.UNTURNED, Kind.UNUSUAL, Kind.NO_LIFE)
"""These are about what one sensor feels, and end when that sensor is taken back."""
GONE = (Kind.IN_BATHROOM, Kind.OUT_OF_ROOM)
"""These are about one room, and end when its sensors are no longer the resident's."""
DOUBTS = {Kind(f"maybe_{kind}"): kind for kind in (*EXITS, *GONE)}
"""What is left of each of these when only a guess has ended it. Its timers run on from its
``earliest_us``, until there is evidence. Unlike other conditions, several may be open at once."""
ENDED_BY = {
    Kind.IN_BED: ON_FEET | ABOUT | IN_CHAIR,
    Kind.IN_CHAIR: ON_FEET | ABOUT | IN_BED,
    Kind.SAT_UP: PLACED - SEATED_UP,
    Kind.OUT_OF_BED: IN_BED,
    Kind.OUT_OF_CHAIR: IN_BED | IN_CHAIR | {SITTING},
    Kind.DOWN: RECOVERED,
    Kind.IN_BATHROOM: IN_BED | IN_CHAIR | ABOUT - {IN_BATHROOM},
    Kind.OUT_OF_ROOM: IN_BED | IN_CHAIR | {IN_ROOM},
}
"""The activities that end each condition."""
# Movement in the bedroom may be theirs on its floor.
ENDED_BY |= {
    doubt: PLACED - {IN_ROOM} if kind in EXITS else ENDED_BY[kind] for doubt, kind in DOUBTS.items()
}


class Witness(NamedTuple):
    """A sensor, or with no id a member of staff."""

    id: int | None
    worn: bool = True


STAFF = Witness(None)


class Change(NamedTuple):
    """A sensor's word that one of the `FELT` conditions began or ended."""

    kind: Kind
    began: bool
    at_us: int
    earliest_us: int


@dataclass(eq=False)
class Condition:
    kind: Kind
    witness: Witness
    earliest_us: int
    """It began after this and by ``started_us``: the two differ when the sensor was silent."""
    started_us: int
    ended_us: int | None = None
    cut_short: bool = False
    """Nobody saw it end."""
    possible: bool = False
    """It is a fall of which no sensor is sure, a guess at a place, or an exit from that.

    Or it is a doubt with no exit before it, and ``earliest_us`` is when they last moved.
    """
    leeway_us: int = 0
    """All its times may be this much too late, so its timers start that much earlier."""

    def lasts_past(self, time_us: int) -> bool:
        return self.ended_us is None or self.ended_us > time_us
