"""The one list of activities. A model may also be trained on labels that are not here."""

LYING = "lying"
SITTING_ON_BED = "sitting_on_bed"
SITTING_ON_CHAIR = "sitting_on_chair"
SITTING = "sitting"
STANDING = "standing"
WALKING = "walking"
UPRIGHT = "upright"
FALL = "fall"
NO_ACTIVITY = "no_activity"
UNKNOWN = "unknown"

WORDS = {
    LYING: "Lying",
    SITTING_ON_BED: "Sitting on bed",
    SITTING_ON_CHAIR: "In chair",
    SITTING: "Sitting",
    STANDING: "Standing",
    WALKING: "Walking",
    UPRIGHT: "Upright",
    FALL: "Fall",
    NO_ACTIVITY: "No movement",
    UNKNOWN: "Not known",
}

IN_BED = frozenset({LYING, SITTING_ON_BED})
IN_CHAIR = frozenset({SITTING_ON_CHAIR})
ON_FEET = frozenset({STANDING, WALKING, "walking_upstairs", "walking_downstairs"})


def in_words(activity: str) -> str:
    """Return what staff call ``activity``."""
    return WORDS.get(activity) or activity.replace("_", " ").capitalize()
