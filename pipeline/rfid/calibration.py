"""Turn a model's belief in its decision into how often such decisions are right."""

import numpy as np

from pipeline.recording import BoolArray, FloatArray, IntArray

BELIEFS = np.linspace(0, 1, 11)
# Neighbouring readings are near copies, so it takes many of them to move a point far.
PRIOR_READINGS = 50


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
