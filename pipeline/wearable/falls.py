"""Falls: an impact, a turn of the trunk across it, and stillness after it.

Only lengths and angles are used, so the sensor may be worn any way round. The three signs
add up to a score, so a hard impact makes up for a smaller turn. Training moves the score's
weights, and holds them near the built-in ones as far as the examples allow.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from pipeline.activities import FALL, NO_FALL, UNKNOWN, fallen
from pipeline.errors import TooFewLabels
from pipeline.options import NoOptions, Options, parse_options
from pipeline.recogniser import Feed, Parts, Progress, Recogniser, Result
from pipeline.recording import US_PER_S, BoolArray, FloatArray, Recording
from pipeline.signals import IMU
from pipeline.wearable.geometry import angle_deg
from pipeline.wearable.windows import Windower, Windows

# Lengths count grid points, 50 to the second. A radio often drops out as a body lands on it.
WINDOWS = Windower(length=375, hop=25, columns=3, bridge_s=5)
# An impact is judged from 1.3 s after it, and again until 5 s for someone who struggles.
IMPACT_AT = slice(125, 310)
# The mean over 0.1 s follows the body's change of speed. A single peak follows the sensor's
# rate, range and mounting.
IMPACT_POINTS = 5
BEFORE = np.arange(-125, -60)
AFTER = np.arange(35, 65)
STILL_POINTS = 35

# No training can make a fall of less than this.
MIN_IMPACT_G = 1.4
MIN_TURN_DEG = 35
MAX_MOTION_G = 0.35
# For the constant, the impact, the turn and the motion, as `_signs` scales them.
WEIGHTS = (0.0, 4.0, 3.0, -1.0)
HOLD_OFF_US = 8 * US_PER_S
# A labelled fall also explains what is seen this long after its label ends.
LABEL_SLACK_US = 6 * US_PER_S
PRIOR_STRENGTH = 1.0


@dataclass(frozen=True)
class Falls(Recogniser):
    signals = (IMU,)
    activities = (FALL, NO_FALL)

    weights: FloatArray = field(default_factory=lambda: np.array(WEIGHTS))

    @classmethod
    def untrained(cls) -> Self:
        return cls()

    @classmethod
    def fit(cls, recordings: Sequence[Recording], options: Options, progress: Progress) -> Self:
        from scipy.optimize import minimize

        parse_options(options, NoOptions)
        examples = []
        for done, recording in enumerate(recordings):
            progress("Finding impacts", done / len(recordings))
            examples += _examples(recording)
        if not any(fell for _, fell in examples):
            raise TooFewLabels(
                "No labelled fall shows an impact and a turn, so there is nothing to refine "
                "falls with; it also works untrained."
            )
        signs = np.array([row for row, _ in examples])
        sides = np.array([1 if fell else -1 for _, fell in examples])
        # Falls and other movements weigh the same, however many of each were recorded.
        shares = np.array([len(sides) / 2 / np.sum(sides == side) for side in sides])

        def cost(weights: FloatArray) -> float:
            misfit = shares @ np.logaddexp(0, -sides * (signs @ weights))
            return float(misfit + PRIOR_STRENGTH * np.sum((weights - WEIGHTS) ** 2) / 2)

        return cls(minimize(cost, np.array(WEIGHTS)).x)

    def step(self, feeds: Sequence[Feed]) -> list[Result]:
        windows, states = WINDOWS.cut(feeds)
        possible, signs = _signs(windows)
        score = np.where(possible, (signs * self.weights).sum(axis=1), -20)
        chance = (1 + np.tanh(score / 2)) / 2
        usable = windows.usable(last=WINDOWS.hop)
        activity = np.where(usable, NO_FALL, UNKNOWN)
        confidence = np.where(usable, np.maximum(chance, 1 - chance), 0)
        for feed, state in zip(feeds, states, strict=True):
            state["fell_us"] = feed.state.get("fell_us")
        for row in np.flatnonzero(score > 0).tolist():
            state = states[int(windows.starts.searchsorted(row, "right")) - 1]
            time_us = int(windows.time_us[row])
            if state["fell_us"] is None or time_us - state["fell_us"] > HOLD_OFF_US:
                activity[row], confidence[row], state["fell_us"] = FALL, chance[row], time_us
        return list(map(Result, windows.decisions(activity, confidence), states))

    def save(self) -> Parts:
        return Parts(arrays={"weights": self.weights})

    @classmethod
    def load(cls, parts: Parts) -> Self:
        return cls(np.asarray_chkfinite(parts.arrays["weights"]).reshape(len(WEIGHTS)))


def _signs(windows: Windows) -> tuple[BoolArray, FloatArray]:
    """Return which windows could hold a fall, and the terms of their scores, shape (n, 4)."""
    values = windows.values
    size_g = np.sqrt((values[:, :, IMPACT_AT] ** 2).sum(axis=1))
    pushes_g = sum(np.moveaxis(sliding_window_view(size_g, IMPACT_POINTS, axis=1), 2, 0))
    impact_g = np.max(pushes_g, axis=1) / IMPACT_POINTS
    at = np.argmax(pushes_g, axis=1) + IMPACT_AT.start + IMPACT_POINTS // 2
    before, after = (
        np.take_along_axis(values, at[:, None, None] + span, axis=2).mean(axis=2)
        for span in (BEFORE, AFTER)
    )
    now = values[:, :, -STILL_POINTS:]
    # The trunk must turn with the impact, and stay turned.
    turn_deg = np.minimum(angle_deg(before, after), angle_deg(before, now.mean(axis=2)))
    motion_g = np.sqrt(now.var(axis=2).sum(axis=1))
    possible = (impact_g > MIN_IMPACT_G) & (turn_deg > MIN_TURN_DEG) & (motion_g < MAX_MOTION_G)
    signs = [
        np.ones(len(windows)),
        np.log(np.clip(impact_g, 1, 4) / 1.7) / np.log(1.4),
        (np.minimum(turn_deg, 80) - 80) / 20,
        (motion_g - 0.01) / 0.05,
    ]
    return possible, np.column_stack(signs)


def _examples(recording: Recording) -> list[tuple[FloatArray, bool]]:
    """Return the most fall-like window of each labelled fall, and of each other impact."""
    if recording.labels is None:
        return []
    time_us, fell = recording.samples.time_us, fallen(recording.labels)
    falls_so_far = np.cumsum(fell & ~np.append(False, fell[:-1]))
    last_fall_us = np.maximum.accumulate(np.where(fell, time_us, time_us[0] - LABEL_SLACK_US))
    events: dict[tuple[bool, int], list[FloatArray]] = {}
    for windows in WINDOWS.over(recording):
        possible, signs = _signs(windows)
        for row, at_us in zip(signs[possible], windows.time_us[possible].tolist(), strict=True):
            sample = time_us.searchsorted(at_us)
            if at_us - last_fall_us[sample] < LABEL_SLACK_US:
                events.setdefault((True, falls_so_far[sample]), []).append(row)
            elif recording.labels[sample]:
                events.setdefault((False, (at_us - time_us[0]) // HOLD_OFF_US), []).append(row)
    return [(max(rows, key=lambda r: r @ WEIGHTS), fell) for (fell, _), rows in events.items()]
