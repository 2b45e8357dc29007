"""A simulated person as eleven point scatterers, and how they move.

The room's x runs along the radar's wall, y away from it and z up, in metres.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from pipeline import activities as act
from pipeline.recording import FloatArray

# Head, chest, pelvis, elbows, hands, knees, feet.
STRENGTHS = np.array([0.45, 1.0, 0.8, 0.25, 0.25, 0.15, 0.15, 0.35, 0.35, 0.2, 0.2])
QUARTER = np.pi / 2


@dataclass(frozen=True)
class Person:
    height_m: float
    echo: float
    pace: float
    """How quickly they move; 1 is usual."""
    breaths_hz: float
    stoop_rad: float
    phase_rad: float

    @classmethod
    def seeded(cls, seed: int) -> Self:
        low, high = (1.5, 0.7, 0.8, 0.2, 0, 0), (1.9, 1.3, 1.2, 0.33, 0.25, 2 * np.pi)
        return cls(*np.random.default_rng([seed, 1]).uniform(low, high).tolist())


class Spot(NamedTuple):
    x_m: float
    y_m: float
    heading_rad: float
    """0 faces the radar's wall."""


def _postures(person: Person) -> dict[str, tuple[float, float, float, float]]:
    """Return each posture's hip height, and the forward tilt of trunk, thighs and shins."""
    tall, stoop = person.height_m, person.stoop_rad
    return {
        "upright": (0.53 * tall, stoop, 0, 0),
        "bent": (0.52 * tall, 1.35, 0.1, 0),
        "squat": (0.27 * tall, 0.45, 1.5, -0.6),
        "seated": (0.52, stoop, QUARTER, 0),
        "in bed": (0.65, -QUARTER, QUARTER, QUARTER),
        "on back": (0.12, -QUARTER, QUARTER, QUARTER),
        "on front": (0.12, QUARTER, -QUARTER, -QUARTER),
    }


# The posture before, the posture after, and the seconds between them at the usual pace.
CHANGES = {
    act.STANDING: ("upright", "upright", 1.0),
    act.WALKING: ("upright", "upright", 1.0),
    act.NO_ACTIVITY: ("seated", "seated", 1.0),
    act.LYING: ("seated", "in bed", 2.0),
    act.SITTING_ON_BED: ("upright", "seated", 1.5),
    act.SITTING_ON_CHAIR: ("upright", "seated", 1.5),
    act.STAND_TO_SIT: ("upright", "seated", 1.6),
    act.SIT_TO_STAND: ("seated", "upright", 1.6),
    act.STAND_TO_LIE: ("upright", "on back", 2.6),
    act.LIE_TO_STAND: ("on back", "upright", 2.6),
    act.FALL: ("upright", "on front", 0.9),
    act.BENDING: ("upright", "bent", 1.5),
    act.SQUATTING: ("upright", "squat", 1.5),
}
REPEATED = (act.BENDING, act.SQUATTING)


def scatterers(person: Person, activity: str, spot: Spot, since_s: FloatArray) -> FloatArray:
    """Return where each scatterer is, shape (n_times, 11, 3), ``since_s`` into ``activity``."""
    before, after, lasts_s = CHANGES[activity]
    done = since_s * person.pace / lasts_s
    done = done if activity in REPEATED else done.clip(0, 1)
    eased = (1 - np.cos(np.pi * done)) / 2
    if activity == act.FALL:
        eased = done**2
    postures = _postures(person)
    start, end = np.array(postures[before]), np.array(postures[after])
    hip, trunk, thigh, shin = (start + eased[:, None] * (end - start)).T

    tall, phase = person.height_m, person.phase_rad
    # The feet stay where they are, unless the person walks.
    ahead = -0.25 * tall * (np.sin(thigh) + np.sin(shin))
    swing = np.zeros_like(since_s)
    if activity == act.WALKING:
        ahead = 0.8 * np.sin(0.9 * person.pace * since_s)
        swing = 0.35 * np.sin(2 * np.pi * 0.85 * person.pace * since_s + phase)
    sway_m = 0.006 if after == "upright" else 0.001
    ahead = ahead + sway_m * (np.sin(1.9 * since_s + phase) + 0.5 * np.sin(4.3 * since_s))
    breath = 0.004 * np.sin(2 * np.pi * person.breaths_hz * since_s + phase)

    def reach(origin: FloatArray, length: float, tilt: FloatArray, up: int = -1) -> FloatArray:
        return origin + length * tall * np.column_stack([0 * tilt, np.sin(tilt), up * np.cos(tilt)])

    pelvis = np.column_stack([0 * hip, ahead, hip])
    shoulders = reach(pelvis, 0.29, trunk, up=1)
    outward = np.column_stack([0 * trunk, np.cos(trunk), -np.sin(trunk)])
    chest = reach(pelvis, 0.2, trunk, up=1) + breath[:, None] * outward
    left_right = [(np.array([0.18 * side, 0, 0]), swing * side) for side in (-1, 1)]
    elbows = [reach(shoulders + out, 0.17, -trunk - own) for out, own in left_right]
    hands = [reach(shoulders + out, 0.35, 0.2 - trunk - own) for out, own in left_right]
    knees = [reach(pelvis + out / 2, 0.25, thigh + own) for out, own in left_right]
    feet = [reach(k, 0.25, shin + 1.4 * own) for k, (_, own) in zip(knees, left_right, strict=True)]
    head = reach(pelvis, 0.41, trunk, up=1)
    across, forward, up = np.stack([head, chest, pelvis, *elbows, *hands, *knees, *feet], axis=1).T
    cos, sin = np.cos(spot.heading_rad), np.sin(spot.heading_rad)
    x, y = spot.x_m + across * cos + forward * sin, spot.y_m + across * sin - forward * cos
    return np.stack([x, y, np.maximum(up, 0.05)]).T
