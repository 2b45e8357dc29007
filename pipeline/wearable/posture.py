"""Lying, upright or walking, from a sensor that is worn on the trunk any way round.

Nothing in a still sensor tells sitting from lying on one side. So "up" is learnt from two
things that only upright people do: walking, and rising from or sinking into a seat. Until
one has been seen, the posture is unknown.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pipeline.activities import LYING, UNKNOWN, UPRIGHT, WALKING
from pipeline.recogniser import State
from pipeline.recording import US_PER_S, BoolArray, FloatArray, StrArray
from pipeline.wearable.geometry import angle_deg, unit
from pipeline.wearable.windows import RATE_HZ, Windower, Windows

WINDOWS = Windower(length=256, hop=32)
RECENT = 128
"""The newest 2.56 s of a window, which its decision is about."""

# The trunk's angle from up. Between the two, the last posture holds.
UPRIGHT_UNDER_DEG = 55
LYING_OVER_DEG = 68
# Nobody lies this far head down: the sensor has been turned over.
UPSIDE_DOWN_DEG = 140
# Windows of unbroken walking that teach up, and that overrule an up already learnt.
STEPS_TO_LEARN = 3
STEPS_TO_RELEARN = 8
# Half the speed gained in 0.7 s, less half that gained in the next: the speed between them.
SURGE = np.repeat([0.5, -0.5], 35)
# A sensor that was away for this long may have been put on differently.
FORGET_AFTER_US = 300 * US_PER_S


@dataclass(frozen=True)
class Postures:
    """One row for each window."""

    activity: StrArray
    confidence: FloatArray
    up: FloatArray
    """Shape (n_windows, 3): the direction of gravity when upright, or NaN."""
    walked: BoolArray
    """Up was learnt from walking, the surer sign."""


def postures(windows: Windows, states: Sequence[State]) -> tuple[Postures, list[State]]:
    """Follow each feed through its windows, from its state; return the new states too."""
    acceleration = windows.values[:, :3]
    usable = windows.usable(RECENT)
    stepping = (usable & _stepping(acceleration[:, :, -RECENT:])).tolist()
    standing = _standing_end(acceleration, usable)
    lately = unit(acceleration[:, :, -RECENT:].mean(axis=2)).astype(np.float64)
    now = unit(acceleration[:, :, -RATE_HZ:].mean(axis=2)).astype(np.float64)

    activity, ups, followed = [], np.full((len(windows), 3), np.nan), []
    walked = np.zeros(len(windows), bool)
    for rows, state in zip(windows.by_feed(), states, strict=True):
        wearer = _Wearer(**state)
        for row in range(rows.start, rows.stop):
            if usable[row]:
                wearer.seen_at(int(windows.time_us[row]))
                wearer.learn(lately[row] if stepping[row] else None, standing.get(row))
            activity.append(wearer.decide(now[row], stepping[row]) if usable[row] else UNKNOWN)
            if wearer.up is not None:
                ups[row], walked[row] = wearer.up, wearer.walked
        followed.append(vars(wearer))

    decided = np.array(activity, dtype=np.str_)
    margin_deg = np.abs(angle_deg(now, ups) - (UPRIGHT_UNDER_DEG + LYING_OVER_DEG) / 2)
    confidence = np.select(
        [decided == UNKNOWN, decided == WALKING], [0, 0.9], np.minimum(0.5 + margin_deg / 60, 1)
    )
    return Postures(decided, confidence, ups, walked), followed


@dataclass
class _Wearer:
    up: FloatArray | None = None
    walked: bool = False
    steps: int = 0
    posture: str = UNKNOWN
    seen_us: int | None = None

    def seen_at(self, time_us: int) -> None:
        if self.seen_us is not None and time_us - self.seen_us > FORGET_AFTER_US:
            self.up, self.walked, self.steps, self.posture = None, False, 0, UNKNOWN
        self.seen_us = time_us

    def learn(self, walking: FloatArray | None, standing: FloatArray | None) -> None:
        self.steps = 0 if walking is None else self.steps + 1
        if walking is not None and self.steps >= STEPS_TO_LEARN:
            agrees = self.up is not None and _tilt_deg(self.up, walking) < 30
            if self.up is not None and agrees and self.walked:
                self.up = unit(0.9 * self.up + 0.1 * walking)
            elif agrees or self.up is None or self.steps >= STEPS_TO_RELEARN:
                self.up, self.walked = walking, True
        elif standing is not None and not self.walked:
            # Of two such signs that disagree, either may be the wrong one.
            agrees = self.up is None or _tilt_deg(self.up, standing) < UPRIGHT_UNDER_DEG
            self.up = standing if agrees else None

    def decide(self, gravity: FloatArray, stepping: bool) -> str:
        if self.up is None:
            self.posture = UNKNOWN
            return WALKING if stepping else UNKNOWN
        tilt_deg = _tilt_deg(self.up, gravity)
        if tilt_deg < UPRIGHT_UNDER_DEG:
            self.posture = UPRIGHT
            return WALKING if stepping else UPRIGHT
        if stepping or tilt_deg > UPSIDE_DOWN_DEG:
            self.posture = UNKNOWN
        elif tilt_deg > LYING_OVER_DEG:
            self.posture = LYING
        return self.posture


def _tilt_deg(up: FloatArray, gravity: FloatArray) -> float:
    return math.degrees(math.acos(max(-1.0, min(1.0, up.dot(gravity)))))


def _stepping(acceleration: FloatArray) -> BoolArray:
    """Say which windows bounce steadily, at the pace of steps, with the trunk held one way."""
    count, _, length = acceleration.shape
    halves = acceleration.reshape(count, 3, 2, length // 2).mean(axis=3)
    bounce = (acceleration * unit(halves.sum(axis=2))[:, :, None]).sum(axis=1)
    bounce -= bounce.mean(axis=1, keepdims=True)
    thirds = bounce[:, length % 3 :].reshape(count, 3, length // 3).std(axis=2)
    stepping: BoolArray = (thirds.min(axis=1) > 0.035) & (
        thirds.min(axis=1) > 0.35 * thirds.max(axis=1)
    )
    stepping &= angle_deg(halves[:, :, 0], halves[:, :, 1]) < 12
    power = np.abs(np.fft.rfft(bounce[stepping], 2 * length)) ** 2
    hertz = np.fft.rfftfreq(2 * length, 1 / RATE_HZ)
    # Tremor and a vehicle's shaking are faster than steps.
    paced = power[:, (hertz > 0.9) & (hertz < 3.3)].sum(axis=1) > 0.2 * power.sum(axis=1)
    lags = np.arange(15, 70)
    echo = np.fft.irfft(power * (hertz < 6))
    rhythmic = (echo[:, lags] * length / (length - lags)).max(axis=1) > 0.5 * echo[:, 0]
    stepping[stepping] = paced & rhythmic
    return stepping


def _standing_end(acceleration: FloatArray, usable: BoolArray) -> dict[int, FloatArray]:
    """Find the windows that hold a whole rise from a seat, or a descent into one.

    Return gravity's direction at the higher end of each, by row.
    """
    edge = 20
    first, last = acceleration[:, :, :edge], acceleration[:, :, -edge:]
    size_g = np.sqrt((acceleration**2).sum(axis=1))
    at_rest = np.maximum(first.var(axis=2).sum(axis=1), last.var(axis=2).sum(axis=1)) < 0.055**2
    moved = (size_g.std(axis=1) > 0.025) & (size_g.max(axis=1) < 2)
    found: dict[int, FloatArray] = {}
    for row in np.flatnonzero(usable & at_rest & moved).tolist():
        # Rising is a push and then a brake; sinking is the reverse. Over so short a time, a
        # sensor's offset, which differs with its tilt, adds little.
        surge_m_s = np.correlate(size_g[row], SURGE) * 9.81 / RATE_HZ
        speed_m_s = surge_m_s[np.abs(surge_m_s).argmax()]
        if abs(speed_m_s) <= 0.25:
            continue
        start, end = unit(first[row].mean(axis=1)), unit(last[row].mean(axis=1))
        # A lift changes height too, but without the lean.
        lean_deg = angle_deg(acceleration[row].T, start).max()
        one_way = -(surge_m_s * np.sign(speed_m_s)).min() < 0.75 * abs(speed_m_s)
        leant = 15 < lean_deg < 80 and angle_deg(start, end) < 50
        higher = end if speed_m_s > 0 else start
        # Hips are lifted in bed too, mostly with gravity through the sensor's face, along z.
        if one_way and leant and abs(higher[2]) < 0.7:
            found[row] = higher.astype(np.float64)
    return found
