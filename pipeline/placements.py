"""Where on the body a wearable is. That chooses how falls are told, and what else it can see."""

from enum import StrEnum

import msgspec


class Placement(StrEnum):
    WAIST = "waist"
    CHEST = "chest"
    NECK = "neck"
    POCKET = "pocket"
    WRIST = "wrist"


class Placed(msgspec.Struct):
    """The option by which a user says where recordings were made."""

    placement: Placement | None = None


LIMBS = frozenset({Placement.POCKET, Placement.WRIST})
"""These give no posture: an arm points anywhere, and a thigh lies flat in a chair as in a bed."""
