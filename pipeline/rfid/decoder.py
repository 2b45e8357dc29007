"""From each reading's probabilities to decisions that are steady enough to alarm on.

Being in bed and being in the chair are latches: hard to set, so that one exit gives one alarm,
and released at a threshold that is chosen for the room. A table then turns the belief in a decision
into how often such decisions are right.
"""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from pipeline.activities import IN_BED, IN_CHAIR, LYING, SITTING_ON_BED
from pipeline.recording import BoolArray, FloatArray, IntArray
from pipeline.rfid.batched_scan import Lockstep
from pipeline.rfid.rounding import exp

QUICK_S, SLOW_S = 0.5, 3
# The bed's latch is set when belief is this far above the threshold that releases it.
QUICK_MARGIN, SLOW_MARGIN = 0.4, 0.35
# Or above this: no exit is announced from a stay in bed that never set the latch.
SURELY_IN_BED = 0.8
SURELY_LYING = 0.8
BELIEFS = np.linspace(0, 1, 11)
# Neighbouring readings are near copies, so it takes many of them to move a point far.
PRIOR_READINGS = 50
IN_THE_CHAIR = 0.55
# Nobody gets from the chair to the bed without standing, so sitting is more likely misplaced.
BED_AGAINST_CHAIR = 0.3


class Thresholds(NamedTuple):
    """A place is left when belief in it falls below these."""

    bed: float = 0.4
    chair: float = 0.3


class Beliefs(NamedTuple):
    """Probabilities averaged over the recent past, each of shape (n_readings, n_activities)."""

    quick: FloatArray
    slow: FloatArray


class Decoded(NamedTuple):
    chosen: IntArray
    belief: FloatArray
    """In the chosen activity."""
    moved: BoolArray
    """This reading entered or left the bed or the chair."""


def believe(
    lockstep: Lockstep, probabilities: FloatArray, gap_s: FloatArray, weight: FloatArray
) -> Beliefs:
    fades = exp(-gap_s / np.array([QUICK_S, SLOW_S], np.float32))[:, :, None]
    sums = lockstep.scan("beliefs", fades, np.stack([weight * probabilities] * 2, axis=1))
    return Beliefs(*(sums / sums.sum(axis=2, keepdims=True)).swapaxes(0, 1))


def decode(
    lockstep: Lockstep, beliefs: Beliefs, activities: Sequence[str], leave: ArrayLike
) -> Decoded:
    """``leave`` is one `Thresholds`, or a row of them for each reading."""

    def total(belief: FloatArray, among: Collection[str]) -> FloatArray:
        summed: FloatArray = (belief * [name in among for name in activities]).sum(axis=1)
        return summed

    quick, slow = beliefs
    leave_bed, leave_chair = np.transpose(leave)
    bed, chair = total(quick, IN_BED), total(quick, IN_CHAIR)
    discount = (1 - BED_AGAINST_CHAIR) * total(slow, {SITTING_ON_BED})
    sat_down = chair > IN_THE_CHAIR
    got_up = (total(slow, IN_CHAIR) < leave_chair * (1 - discount)) & ~sat_down
    in_chair = lockstep.latch(
        "in_chair", sat_down, got_up | (total(quick, {LYING}) > SURELY_LYING), start=sat_down
    )
    settled = bed > np.minimum(leave_bed + QUICK_MARGIN, SURELY_IN_BED)
    settled |= total(slow, IN_BED) > leave_bed + SLOW_MARGIN
    in_bed = lockstep.latch("in_bed", settled & ~in_chair, bed < leave_bed, start=settled)

    place = np.select([in_bed, in_chair], [1, 2], 0)
    places = np.array([1 if a in IN_BED else 2 if a in IN_CHAIR else 0 for a in activities])
    allowed = places == place[:, None]
    if places.all():
        # The room was taught nothing that is done between the bed and the chair.
        allowed[place == 0] = places != 1
    chosen = (quick + allowed).argmax(axis=1)
    moved = place != lockstep.previous("place", place)
    return Decoded(chosen, quick[np.arange(len(chosen)), chosen], moved)


def uncalibrated(n_activities: int) -> FloatArray:
    """Return a table of confidence, by activity and by each of `BELIEFS`, that changes nothing."""
    return np.tile(BELIEFS, (n_activities, 1))


def calibrate(
    chosen: IntArray, belief: FloatArray, right: BoolArray, n_activities: int
) -> FloatArray:
    """Return that table from decisions on held-out readings."""
    from scipy.optimize import isotonic_regression

    table = uncalibrated(n_activities)
    for activity, row in enumerate(table):
        own = chosen == activity
        nearness = np.maximum(0, 1 - np.abs(belief[own, None] - BELIEFS) / BELIEFS[1])
        counts = nearness.sum(axis=0) + PRIOR_READINGS
        shares = (right[own] @ nearness + PRIOR_READINGS * BELIEFS) / counts
        row[:] = isotonic_regression(shares, weights=counts).x
    return table


def confidence(table: FloatArray, chosen: IntArray, belief: FloatArray) -> FloatArray:
    """Interpolate each belief in its ``chosen`` row of ``table``."""
    place = belief / BELIEFS[1]
    below = place.astype(int).clip(0, len(BELIEFS) - 2)
    low, high = table[chosen, below], table[chosen, below + 1]
    confidences: FloatArray = (low + (place - below) * (high - low)).clip(0, 1)
    return confidences
