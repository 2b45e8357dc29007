"""The one list of activities. A model may also be trained on labels that are not here."""

import re

import numpy as np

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
FALL = "fall"
NO_FALL = "daily_activity"
"""Anything but a fall, in a name that no search for "fall" finds."""
NO_ACTIVITY = "no_activity"
UNKNOWN = "unknown"

WORDS = {
    LYING: "Lying",
    SITTING_ON_BED: "Sitting on bed",
    SITTING_ON_CHAIR: "In chair",
    SITTING: "Sitting",
    STANDING: "Standing",
    WALKING: "Walking",
    WALKING_UPSTAIRS: "Going upstairs",
    WALKING_DOWNSTAIRS: "Going downstairs",
    UPRIGHT: "Upright",
    STAND_TO_SIT: "Sitting down",
    SIT_TO_STAND: "Standing up",
    SIT_TO_LIE: "Lying down",
    LIE_TO_SIT: "Sitting up",
    STAND_TO_LIE: "Lying down from standing",
    LIE_TO_STAND: "Getting up from lying",
    BENDING: "Bending",
    SQUATTING: "Squatting",
    FALL: "Fall",
    NO_ACTIVITY: "No movement",
    UNKNOWN: "Not known",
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
    FALL: "#d92d3a",
    UNKNOWN: "#8b93a3",
}
OTHER_COLOUR = "#6f86a8"

# What staff can act out for a room, or name on a timeline.
TEACHABLE = (LYING, SITTING_ON_BED, SITTING_ON_CHAIR, WALKING, STANDING)

IN_BED = frozenset({LYING, SITTING_ON_BED})
IN_CHAIR = frozenset({SITTING_ON_CHAIR})
ON_FEET = frozenset({STANDING, WALKING, WALKING_UPSTAIRS, WALKING_DOWNSTAIRS})
TRANSITIONS = frozenset(
    {STAND_TO_SIT, SIT_TO_STAND, SIT_TO_LIE, LIE_TO_SIT, STAND_TO_LIE, LIE_TO_STAND}
)


def pair(one: str, other: str) -> str:
    """Name what two people in one room are doing. A radar can't tell who does which."""
    return "+".join(sorted((one, other)))


def is_fall(activity: str) -> bool:
    """Say whether it is a fall, alone or as one of a pair such as ``fall+walking``."""
    words = re.split(r"[\W_]+", activity.lower())
    return any(
        word in (FALL, "falls", "falling") and before not in ("no", "non", "not", "near")
        for before, word in zip(["", *words], words, strict=False)
    )


def fallen(labels: StrArray) -> BoolArray:
    """Apply `is_fall` to each of many labels."""
    return np.isin(labels, [name for name in np.unique(labels).tolist() if is_fall(name)])


def in_words(activity: str) -> str:
    """Return what staff call ``activity``."""
    one, _, other = activity.partition("+")
    if one and other:
        return f"{in_words(one)} and {in_words(other).lower()}"
    return WORDS.get(activity) or activity.replace("_", " ").capitalize()


def colour_of(activity: str) -> str:
    return COLOURS.get(FALL if is_fall(activity) else activity, OTHER_COLOUR)
