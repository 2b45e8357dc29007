"""The one list of activities. A model may also be trained on labels that are not here."""

import re
from collections.abc import Callable
from functools import lru_cache

import numpy as np

from pipeline.phrases import gettext_noop as _
from pipeline.recording import BoolArray, StrArray

LYING = "lying"
SITTING_ON_BED = "sitting_on_bed"
SITTING_ON_CHAIR = "sitting_on_chair"
SITTING = "sitting"
STANDING = "standing"
WALKING = "walking"
WALKING_UPSTAIRS = "walking_upstairs"
WALKING_DOWNSTAIRS = "walking_downstairs"
UPRIGHT = "upright"
STAND_TO_SIT = "stand_to_sit"
SIT_TO_STAND = "sit_to_stand"
SIT_TO_LIE = "sit_to_lie"
LIE_TO_SIT = "lie_to_sit"
STAND_TO_LIE = "stand_to_lie"
LIE_TO_STAND = "lie_to_stand"
BENDING = "bending"
SQUATTING = "squatting"
# All that a sensor on a wrist or in a pocket can tell.
MOVING, RESTING = "moving", "resting"
FALL = "fall"
POSSIBLE = "possible"
"""The note on a ``fall`` that is doubtful. Without it, a fall is sure."""
DOWN = "down_after_fall"
"""No sensor says this: it comes from the resident's account."""
NO_FALL = "daily_activity"
"""Anything but a fall, in a name that no search for "fall" finds."""
# Where room sensors say that someone is.
ON_BED, ON_CHAIR, IN_ROOM = "in_bed", "in_chair", "in_room"
IN_BATHROOM, ELSEWHERE, OUTSIDE = "in_bathroom", "elsewhere", "outside"
NO_ACTIVITY = "no_activity"
NOT_WORN = "not_worn"
UNKNOWN = "unknown"
PROBABLY = "probably_"

WORDS = {
    LYING: _("Lying"),
    SITTING_ON_BED: _("Sitting on bed"),
    SITTING_ON_CHAIR: _("In chair"),
    SITTING: _("Sitting"),
    STANDING: _("Standing"),
    WALKING: _("Walking"),
    WALKING_UPSTAIRS: _("Going upstairs"),
    WALKING_DOWNSTAIRS: _("Going downstairs"),
    UPRIGHT: _("Upright"),
    STAND_TO_SIT: _("Sitting down"),
    SIT_TO_STAND: _("Standing up"),
    SIT_TO_LIE: _("Lying down"),
    LIE_TO_SIT: _("Sitting up"),
    STAND_TO_LIE: _("Lying down from standing"),
    LIE_TO_STAND: _("Getting up from lying"),
    BENDING: _("Bending"),
    SQUATTING: _("Squatting"),
    MOVING: _("Moving"),
    RESTING: _("At rest"),
    ON_BED: _("In bed"),
    ON_CHAIR: _("In chair"),
    IN_ROOM: _("In the room"),
    IN_BATHROOM: _("In the bathroom"),
    ELSEWHERE: _("Out of the room"),
    OUTSIDE: _("Outside"),
    FALL: _("Fall"),
    DOWN: _("Down after a fall"),
    NO_ACTIVITY: _("No movement"),
    NOT_WORN: _("Not worn, or very still"),
    UNKNOWN: _("Not known"),
}

# Red, yellow and cyan are kept for alarm priorities. These show on light and dark pages alike.
COLOURS = {
    LYING: "#5b72e0",
    SITTING_ON_BED: "#a672d9",
    SITTING_ON_CHAIR: "#2f9e74",
    SITTING: "#5a9367",
    STANDING: "#8c9a3a",
    WALKING: "#b5804f",
    UPRIGHT: "#b56fa8",
    MOVING: "#b5804f",
    RESTING: "#5a9367",
    ON_BED: "#5b72e0",
    ON_CHAIR: "#2f9e74",
    IN_ROOM: "#b5804f",
    IN_BATHROOM: "#a672d9",
    ELSEWHERE: "#8c9a3a",
    OUTSIDE: "#b56fa8",
    FALL: "#d92d3a",
    UNKNOWN: "#8b93a3",
}
OTHER_COLOUR = "#6f86a8"

# What staff can act out for a room, or name on a timeline.
TEACHABLE = (LYING, SITTING_ON_BED, SITTING_ON_CHAIR, WALKING, STANDING)
PLACES = (ON_BED, ON_CHAIR, IN_ROOM, IN_BATHROOM, ELSEWHERE, OUTSIDE)
"""What staff can name on the timeline of someone who has room sensors."""

IN_BED = frozenset({LYING, SITTING_ON_BED, ON_BED})
IN_CHAIR = frozenset({SITTING_ON_CHAIR, ON_CHAIR})
ON_FEET = frozenset({STANDING, WALKING, WALKING_UPSTAIRS, WALKING_DOWNSTAIRS})
ABOUT = frozenset({IN_ROOM, IN_BATHROOM, ELSEWHERE, OUTSIDE})
"""Out of bed and chair, though nothing shows whether they are on their feet."""
SEATED_UP = frozenset({SITTING_ON_BED, SITTING, UPRIGHT})
SEATED = IN_CHAIR | {SITTING, UPRIGHT}
"""A wearable that was never trained says "upright" of someone in a chair."""
PLACED = IN_BED | IN_CHAIR | ON_FEET | SEATED_UP | ABOUT
"""These say where someone is."""
UNPLACED = frozenset({MOVING, RESTING})
"""These show the person, but not where they are."""
RECOVERED = ON_FEET | IN_CHAIR | {SITTING_ON_BED}
"""Nobody does these on the floor."""
# The last few are what data sets and makers of radars call an empty room.
NOBODY = frozenset(
    {UNKNOWN, NO_ACTIVITY, NOT_WORN, NO_FALL}
    | {"empty", "empty_room", "absent", "vacant", "nobody", "no_person", "none", "background"}
)
TRANSITIONS = frozenset(
    {STAND_TO_SIT, SIT_TO_STAND, SIT_TO_LIE, LIE_TO_SIT, STAND_TO_LIE, LIE_TO_STAND}
)


def pair(one: str, other: str) -> str:
    """Name what two people in one room are doing. A radar can't tell who does which."""
    return "+".join(sorted((one, other)))


@lru_cache(maxsize=1024)
def is_fall(activity: str) -> bool:
    """Say whether it is a fall, alone or as one of a pair such as ``fall+walking``."""
    words = re.split(r"[\W_]+", activity.lower())
    return any(
        word in (FALL, "falls", "falling") and before not in ("no", "non", "not", "near")
        for before, word in zip(["", *words], words, strict=False)
    )


@lru_cache(maxsize=1024)
def shows_someone(activity: str, *, taught: bool) -> bool:
    """Say whether a word is evidence of a person.

    One that harweb doesn't know counts only from a model that was ``taught`` it by people.
    """
    words = set(activity.lower().split("+")) - NOBODY
    return any(taught or word in WORDS or is_fall(word) for word in words)


def fallen(labels: StrArray) -> BoolArray:
    """Apply `is_fall` to each of many labels."""
    return np.isin(labels, [name for name in np.unique(labels).tolist() if is_fall(name)])


def probably(activity: str) -> str:
    return f"{PROBABLY}{activity}"


def in_words(activity: str, translate: Callable[[str], str] = str) -> str:
    """Return what staff call ``activity``."""

    def within(part: str) -> str:
        words = in_words(part, translate)
        return words[:1].lower() + words[1:]

    if activity.startswith(PROBABLY):
        return translate(_("Probably %(place)s")) % {"place": within(activity[len(PROBABLY) :])}
    one, other = activity.partition("+")[::2]
    if one and other:
        both = {"one": in_words(one, translate), "other": within(other)}
        return translate(_("%(one)s and %(other)s")) % both
    if activity in WORDS:
        return translate(WORDS[activity])
    return activity.replace("_", " ").capitalize()


def colour_of(activity: str) -> str:
    return COLOURS.get(FALL if is_fall(activity) else activity, OTHER_COLOUR)
