"""What the recent past of a tag looks like, at each reading.

The past is kept as sums that fade with time rather than as a window of readings, so a sensor's
state has the same small size whether its tag answers once a minute or forty times a second.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from pipeline.recording import US_PER_S, FloatArray, Samples
from pipeline.rfid.batched_scan import Lockstep
from pipeline.rfid.rounding import arctan2, exp, log, log1p

FADES_S = (0.7, 3, 10, 40)
LONGEST_AGE_S = 60
FLOOR_DBM = -75
# An antenna that has gone quiet fades towards the floor, instead of keeping its last strength.
QUIET_WEIGHT = 0.02
LYING_UNDER_G = 0.5
JOLT_G = 0.3
PAUSE_S = 5


class Described(NamedTuple):
    features: FloatArray
    """Shape (n_readings, n_features)."""
    gap_s: FloatArray
    """Shape (n_readings, 1): the time since the reading before."""
    weight: FloatArray
    """Shape (n_readings, 1): 1, or less for a reading that only repeats the one before."""


def describe(lockstep: Lockstep, parts: Sequence[Samples], antennas: ArrayLike) -> Described:
    """Describe the readings of all ``parts``, which are the sensors of ``lockstep``.

    ``antennas`` has shape (n_antennas,), or (n_readings, n_antennas) where rooms differ.
    """
    time_us = np.concatenate([part.time_us for part in parts])
    values = np.concatenate([part.values for part in parts], dtype=np.float32)
    gap_us = time_us - lockstep.previous("time_us", time_us)
    gap_s = np.minimum(gap_us / US_PER_S, 600).astype(np.float32)[:, None]
    change = values - lockstep.previous("values", values)
    # Some readers report each reply several times over, which is no further evidence.
    is_new = change.any(axis=1, keepdims=True) | (gap_s == 0)
    weight = np.where(is_new, 1, np.minimum(gap_s, 1))

    front, up, side = np.ascontiguousarray(values[:, :3].T)
    strength = values[:, 4:5] - FLOOR_DBM
    size = np.sqrt(front * front + up * up + side * side)
    body = np.column_stack([front, up, side, arctan2(front, up), size, strength])
    heard = (values[:, 3:4] == np.array(antennas, np.float32)).astype(np.float32)
    jolt = np.abs(change[:, :3]).sum(axis=1, keepdims=True)
    # A tag that is short of power sends its old acceleration again.
    measured = jolt > 0
    lying = up[:, None] < LYING_UNDER_G

    happened = np.hstack([heard, measured, lying, ~lying, jolt > JOLT_G, gap_s > PAUSE_S])
    age_s = lockstep.scan("age_s", 1 - happened, (1 - happened) * gap_s, start=LONGEST_AGE_S)
    age_s = np.minimum(age_s, LONGEST_AGE_S)
    last = lockstep.scan("strength", 1 - heard, heard * strength)
    before = lockstep.previous("strength", last)
    rise = (heard * (strength - before) * (before > 0)).sum(axis=1, keepdims=True)
    columns = [body, heard, heard * strength, log(np.minimum(gap_s, LONGEST_AGE_S) + 0.05)]
    columns += [change[:, :3], jolt, rise, log1p(age_s)]
    columns.append(last * exp(age_s[:, : heard.shape[1]] / -10))

    stir = np.hstack([jolt, measured, np.abs(rise)])
    terms = [np.ones_like(gap_s), stir, body, body * body, heard, heard * strength]
    edges = np.cumsum([term.shape[1] for term in terms[:-1]])
    fades = exp(-gap_s / np.array(FADES_S, np.float32))[:, :, None]
    add = np.repeat((weight * np.hstack(terms))[:, None], len(FADES_S), axis=1)
    for sums in lockstep.scan("sums", fades, add).swapaxes(0, 1):
        count, stirred, total, squares, hearings, strengths = np.split(sums, edges, axis=1)
        mean, usual = total / count, strengths / (hearings + QUIET_WEIGHT)
        spread = np.sqrt(np.maximum(squares / count - mean * mean, 0))
        above = (heard * (strength - usual)).sum(axis=1, keepdims=True)
        columns += [log(count), stirred / count, mean, body - mean, spread]
        columns += [hearings / count, usual, above]
    return Described(np.hstack(columns), gap_s, weight)


def names(antennas: Sequence[int]) -> list[str]:
    """Name the columns of `describe`. A name that ends in seconds fades over that long."""
    body = ["front", "up", "side", "tilt", "size", "strength"]
    each = [f"antenna_{number}" for number in antennas]
    columns = [*body, *each, *(f"{name}_strength" for name in each), "gap"]
    columns += [*(f"{name}_change" for name in body[:3]), "jolt", "rise"]
    columns += [
        f"since_{name}" for name in (*each, "measured", "lying", "upright", "jolt", "pause")
    ]
    columns += [f"{name}_last_strength" for name in each]
    fading = ["readings", "jolt", "measured", "rise"]
    fading += [f"{name}_{what}" for what in ("mean", "from_mean", "spread") for name in body]
    fading += [f"{name}_{what}" for what in ("share", "usual_strength") for name in each]
    return columns + [
        f"{name}_{fade_s}_s" for fade_s in FADES_S for name in (*fading, "above_usual")
    ]
