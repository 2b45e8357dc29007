"""Which model runs for a wearable, given where it is worn."""

from pipeline.activities import FALL
from pipeline.placements import LIMBS, Placement
from pipeline.recogniser import Recogniser
from pipeline.wearable.falls import Falls
from pipeline.wearable.movement import Movement

MOVEMENT = Movement()


def placed(model: Recogniser, placement: str) -> Recogniser:
    """Return what runs in the place of ``model``. With no placement, that is the model itself."""
    if not placement:
        return model
    if isinstance(model, Falls):
        return model.worn_at[Placement(placement)]
    return MOVEMENT if placement in LIMBS and FALL not in model.activities else model
