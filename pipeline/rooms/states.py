"""What a sensor that reports changes can say, as it is stored, and what each kind can show."""

from enum import IntEnum
from itertools import pairwise

from pipeline.activities import ON_BED
from pipeline.conditions import Change, Kind
from pipeline.rooms import sensors
from pipeline.rooms.durations import QUIET_US
from pipeline.rooms.sensors import Lag
from pipeline.rooms.whereabouts import Verdict
from pipeline.sightings import Sighting


class Said(IntEnum):
    OFF = 0
    ON = 1
    SAME = 2
    """It is alive, and nothing has changed."""
    UNKNOWN = 3
    """What it last said may no longer be true. That is no sign of life."""
    OFFLINE = 4
    """Its bridge can't reach it."""
    QUEUED = 5
    """The next word waited on its way. It was said between this one's time and its own."""


PERSONAL = (sensors.BED, sensors.CHAIR, sensors.BUTTON)
"""One of these can be one resident's, even in a shared room."""
LOCATING = (sensors.BED, sensors.PRESENCE, sensors.CHAIR, sensors.MOTION)
"""With one of these, someone is monitored. The surest comes first."""


def moment_of(kind: str, place: str) -> Kind | None:
    """Return what it is, by itself, when such a sensor goes on."""
    if place == sensors.EXIT and kind in (sensors.DOOR, sensors.CONTACT):
        return Kind.EXIT_OPENED
    return {sensors.BUTTON: Kind.CALLED, sensors.FALL: Kind.DOWN}.get(kind)


def visible_to(kind: str, place: str) -> set[Kind]:
    """Return the conditions that such a sensor can report."""
    moves = kind in (sensors.MOTION, sensors.PRESENCE)
    passed = moves or kind in (sensors.DOOR, sensors.CONTACT)
    can_see = {
        Kind.OUT_OF_BED: kind == sensors.BED or (kind, place) == (sensors.MOTION, sensors.BEDROOM),
        Kind.OUT_OF_CHAIR: (kind, place) == (sensors.CHAIR, sensors.BEDROOM),
        # A door alone can't tell going in from coming out.
        Kind.IN_BATHROOM: moves and place == sensors.BATHROOM,
        Kind.OUT_OF_ROOM: (passed and place in (sensors.ELSEWHERE, sensors.EXIT))
        or (kind, place) == (sensors.DOOR, sensors.BEDROOM),
        Kind.NO_LIFE: kind in LOCATING,
    }
    return {seen for seen, can in can_see.items() if can} | {
        *filter(None, [moment_of(kind, place)])
    }


def sightings_of(was: Verdict, verdicts: list[Verdict]) -> list[Sighting]:
    """Return verdicts, which follow ``was``, as evidence for the resident's account."""
    found = []
    for before, now in pairwise([was, *verdicts]):
        if now.rest_us is None or now.rest_us != before.rest_us:
            (place, is_guess), at_us = _for_alarms(now), now.time_us
            seen = Sighting(place, at_us, _for_alarms(before)[0], at_us, doubtful=is_guess)
            found.append(seen._replace(moved_us=now.rest_us))
    return found


def backdated(seen: Sighting, lag: Lag, not_before_us: int) -> Sighting:
    """Date evidence that came of a queued message: by its latest time, with the rest as leeway."""
    at_us = min(max(seen.at_us - lag.least_us, not_before_us), seen.at_us)
    back_us = seen.at_us - at_us
    return seen._replace(
        at_us=at_us,
        before_us=at_us,
        moved_us=seen.moved_us and seen.moved_us - back_us,
        leeway_us=lag.most_us - back_us,
    )


def _for_alarms(verdict: Verdict) -> tuple[str, bool]:
    """Return where they are, and whether that is a guess. Any rest may be a nap in bed."""
    return (verdict.where, not verdict.sure) if verdict.rest_us is None else (ON_BED, True)


def life_changes(
    is_quiet: bool, before_us: int | None, life_us: int | None, now_us: int
) -> list[Change]:
    """Return how the spell without a sign of life changes, as the last sign moves to ``life_us``.

    Where they are thought to be plays no part: in bed and outside may both be wrong guesses.
    """
    changes = []
    if is_quiet and life_us != before_us:
        changes.append(Change(Kind.NO_LIFE, False, life_us or now_us, life_us or now_us))
    if life_us and (changes or not is_quiet) and life_us + QUIET_US <= now_us:
        changes.append(Change(Kind.NO_LIFE, True, life_us, life_us))
    return changes
