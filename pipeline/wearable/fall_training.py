"""Move the weights of the signs of a fall, as far as labelled examples call for."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pipeline.activities import fallen
from pipeline.recording import US_PER_S, FloatArray, Recording
from pipeline.wearable.fall_rules import Rule
from pipeline.wearable.fall_signs import WINDOWS, Signs, impacts_in

# A labelled fall also explains what is seen this long after its label ends.
LABEL_SLACK_US = 6 * US_PER_S
# So much of any other movement is one example.
STRETCH_US = 20 * US_PER_S
# How far each weight is expected to differ in a home. Outcomes never show the many movements that
# rightly raised nothing, so with more leeway a few missed falls would teach false alarms.
LEEWAY = np.array([0.4] + [0.1] * (len(Signs._fields) - 1))


class Example(NamedTuple):
    """A fall, or a stretch without one. It is called a fall if any of its impacts is."""

    signs: FloatArray
    """Shape (n_impacts, n_signs)."""
    fell: bool


def examples(recording: Recording) -> list[Example]:
    if recording.labels is None or not len(recording.samples):
        return []
    time_us, fell = recording.samples.time_us, fallen(recording.labels)
    falls_so_far = np.cumsum(fell & ~np.append(False, fell[:-1]))
    last_fall_us = np.maximum.accumulate(np.where(fell, time_us, time_us[0] - LABEL_SLACK_US))
    events: dict[tuple[bool, int], list[FloatArray]] = {}
    for windows in WINDOWS.over(recording):
        impacts = impacts_in(windows)
        for row, at_us in zip(impacts.signs, windows.time_us[impacts.rows].tolist(), strict=True):
            sample = time_us.searchsorted(at_us)
            if at_us - last_fall_us[sample] < LABEL_SLACK_US:
                events.setdefault((True, falls_so_far[sample]), []).append(row)
            elif recording.labels[sample]:
                events.setdefault((False, (at_us - time_us[0]) // STRETCH_US), []).append(row)
    return [Example(np.array(rows), fell) for (fell, _), rows in events.items()]


def learnt(rule: Rule, taught: Sequence[Example]) -> FloatArray:
    """Return what to add to the rule's weights, by a logistic regression that is held near them.

    Each example counts once, except that the more common kind is scaled down, so that a month
    of false alarms does not outvote the few falls.
    """
    from scipy.optimize import minimize
    from scipy.special import expit

    start, impacts = rule.weights, [rule.limited(example.signs) for example in taught]
    sides = np.array([1 if example.fell else -1 for example in taught])
    counts = np.where(sides > 0, np.sum(sides > 0), np.sum(sides < 0))
    shares = np.minimum(3 * counts.min() / counts, 1)

    def cost(steps: FloatArray, signs: FloatArray) -> tuple[float, FloatArray]:
        margins = sides * (signs @ (start + steps * LEEWAY))
        slope = steps - LEEWAY * ((shares * sides * expit(-margins)) @ signs)
        return float(shares @ np.logaddexp(0, -margins) + steps @ steps / 2), slope

    steps = np.zeros(len(start))
    # Which impact of an example is the most like a fall depends on the weights, so ask again.
    for _ in range(3):
        weights = start + steps * LEEWAY
        signs = np.array([own[(own @ weights).argmax()] for own in impacts])
        steps = minimize(cost, steps, args=(signs,), jac=True).x
    moved: FloatArray = steps * LEEWAY
    return moved
