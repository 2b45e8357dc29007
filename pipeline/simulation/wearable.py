"""A simulated wearable on the front of the waist: x to the left, y to the head, z forward."""

import numpy as np

from pipeline.activities import FALL, LYING, SITTING_ON_BED, SITTING_ON_CHAIR, STANDING, WALKING
from pipeline.recording import FloatArray, IntArray, Samples, StrArray

# How far the trunk leans back, and how much it sways.
LEAN_DEG = {
    LYING: 88,
    SITTING_ON_BED: 14,
    SITTING_ON_CHAIR: 30,
    STANDING: 0,
    WALKING: -4,
    FALL: -85,
}
SWAY_DEG = {SITTING_ON_BED: 0.6, STANDING: 1.2}
STEP_HZ = 1.6
DROP_S = 0.3
IMPACT_G = 3.5


def wearable_samples(
    time_us: IntArray, activity: StrArray, since_s: FloatArray, rng: np.random.Generator
) -> Samples:
    """Return what the sensor reads, given each sample's activity and the seconds it has lasted.

    A fall is a short drop and an impact, and then lying face down.
    """
    kinds, which = np.unique(activity, return_inverse=True)
    lean = np.radians([LEAN_DEG[kind] for kind in kinds])[which]
    sway = np.radians([SWAY_DEG.get(kind, 0.15) for kind in kinds])[which]
    walking, fallen = activity == WALKING, activity == FALL

    slow, step = 2 * np.pi * 0.3 * since_s, 2 * np.pi * STEP_HZ * since_s
    lean = lean + sway * np.sin(slow)
    pitch_rad_s = sway * 2 * np.pi * 0.3 * np.cos(slow)
    dropping = fallen & (since_s < DROP_S)
    pitch_rad_s = np.where(dropping, lean / DROP_S, pitch_rad_s)
    lean = np.where(dropping, lean * since_s / DROP_S, lean)

    size_g = 1 + walking * (0.2 * np.sin(step) + 0.06 * np.sin(2 * step)) - 0.6 * dropping
    size_g += fallen * IMPACT_G * np.exp(-(((since_s - DROP_S - 0.08) / 0.06) ** 2))
    columns = [
        walking * 0.08 * np.sin(step / 2),
        size_g * np.cos(lean),
        size_g * np.sin(lean) + walking * 0.1 * np.cos(step),
        -pitch_rad_s + walking * 0.15 * np.sin(step),
        walking * 0.35 * np.cos(step / 2),
        walking * 0.2 * np.sin(step / 2),
    ]
    values = np.column_stack(columns) + rng.normal(0, 0.006, (len(time_us), 6))
    return Samples(time_us, values.astype(np.float32))
