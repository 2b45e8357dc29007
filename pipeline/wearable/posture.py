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
from pipeline.wearable.geometry import along, angle_deg, lengths, unit
from pipeline.wearable.moments import centred, mean, variance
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

Direction = Sequence[float]
"""x, y and z. One at a time, plain floats are five times quicker than an array."""
NO_DIRECTION = (math.nan,) * 3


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
    lately = unit(mean(acceleration[:, :, -RECENT:])).tolist()
    now = unit(mean(acceleration[:, :, -RATE_HZ:])).astype(np.float64)

    gravity, time_us, is_usable = now.tolist(), windows.time_us.tolist(), usable.tolist()
    activity, known_ups, walked, followed = [], [], [], []
    for rows, state in zip(windows.by_feed(), states, strict=True):
        wearer = _Wearer(**state)
        for row in range(rows.start, rows.stop):
            if is_usable[row]:
                wearer.seen_at(time_us[row])
                wearer.learn(lately[row] if stepping[row] else None, standing.get(row))
                activity.append(wearer.decide(gravity[row], stepping[row]))
            else:
                activity.append(UNKNOWN)
            known_ups.append(NO_DIRECTION if wearer.up is None else wearer.up)
            walked.append(wearer.walked)
        followed.append(vars(wearer))

    decided, ups = np.array(activity, dtype=np.str_), np.array(known_ups).reshape(-1, 3)
    margin_deg = np.abs(angle_deg(now, ups) - (UPRIGHT_UNDER_DEG + LYING_OVER_DEG) / 2)
    confidence = np.select(
        [decided == UNKNOWN, decided == WALKING], [0, 0.9], np.minimum(0.5 + margin_deg / 60, 1)
    )
    return Postures(decided, confidence, ups, np.array(walked, bool)), followed


@dataclass
class _Wearer:
    up: Direction | None = None
    walked: bool = False
    steps: int = 0
    posture: str = UNKNOWN
    seen_us: int | None = None

    def seen_at(self, time_us: int) -> None:
        if self.seen_us is not None and time_us - self.seen_us > FORGET_AFTER_US:
            self.up, self.walked, self.steps, self.posture = None, False, 0, UNKNOWN
        self.seen_us = time_us

    def learn(self, walking: Direction | None, standing: Direction | None) -> None:
        self.steps = 0 if walking is None else self.steps + 1
        if walking is not None and self.steps >= STEPS_TO_LEARN:
            agrees = self.up is not None and _tilt_deg(self.up, walking) < 30
            if self.up is not None and agrees and self.walked:
                self.up = _nudged(self.up, walking)
            elif agrees or self.up is None or self.steps >= STEPS_TO_RELEARN:
                self.up, self.walked = walking, True
        elif standing is not None and not self.walked:
            # Of two such signs that disagree, either may be the wrong one.
            agrees = self.up is None or _tilt_deg(self.up, standing) < UPRIGHT_UNDER_DEG
            self.up = standing if agrees else None

    def decide(self, gravity: Direction, stepping: bool) -> str:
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


def _tilt_deg(up: Direction, gravity: Direction) -> float:
    cosine = up[0] * gravity[0] + up[1] * gravity[1] + up[2] * gravity[2]
    return math.degrees(math.acos(-1.0 if cosine < -1 else cosine if cosine < 1 else 1.0))


def _nudged(up: Direction, toward: Direction) -> Direction:
    x = 0.9 * up[0] + 0.1 * toward[0]
    y = 0.9 * up[1] + 0.1 * toward[1]
    z = 0.9 * up[2] + 0.1 * toward[2]
    size = math.sqrt(x * x + y * y + z * z) + 1e-6
    return [x / size, y / size, z / size]


def _stepping(acceleration: FloatArray) -> BoolArray:
    """Say which windows bounce steadily, at the pace of steps, with the trunk held one way."""
    count, _, length = acceleration.shape
    halves = mean(acceleration.reshape(count, 3, 2, length // 2))
    bounce = centred(along(acceleration, unit(halves.sum(axis=2))))
    thirds = np.sqrt(variance(bounce[:, length % 3 :].reshape(count, 3, length // 3)))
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


def _standing_end(acceleration: FloatArray, usable: BoolArray) -> dict[int, Direction]:
    """Find the windows that hold a whole rise from a seat, or a descent into one.

    Return gravity's direction at the higher end of each, by row.
    """
    edge = 20
    rows = np.flatnonzero(usable)
    for end in (slice(edge), slice(-edge, None)):
        rows = rows[variance(acceleration[rows, :, end]).sum(axis=1) < 0.055**2]
    size_g = lengths(acceleration[rows])
    moved = (variance(size_g) > 0.025**2) & (size_g.max(axis=1) < 2)
    if not moved.any():
        return {}
    # Rising is a push and then a brake; sinking is the reverse. Over so short a time, a
    # sensor's offset, which differs with its tilt, adds little.
    surges_m_s = np.array([np.correlate(own, SURGE) for own in size_g[moved]]) * 9.81 / RATE_HZ
    up_m_s, down_m_s = surges_m_s.max(axis=1), -surges_m_s.min(axis=1)
    speed_m_s = np.maximum(up_m_s, down_m_s)
    one_way = (speed_m_s > 0.25) & (np.minimum(up_m_s, down_m_s) < 0.75 * speed_m_s)
    rows, rose = rows[moved][one_way], (up_m_s > down_m_s)[one_way]

    own = acceleration[rows]
    first, last = unit(own[:, :, :edge].mean(axis=2)), unit(own[:, :, -edge:].mean(axis=2))
    # A lift changes height too, but without the lean.
    lean_deg = angle_deg(own.transpose(0, 2, 1), first[:, None]).max(axis=1)
    leant = (lean_deg > 15) & (lean_deg < 80) & (angle_deg(first, last) < 50)
    higher = np.where(rose[:, None], last, first)
    # Hips are lifted in bed too, mostly with gravity through the sensor's face, along z.
    found = leant & (np.abs(higher[:, 2]) < 0.7)
    return dict(zip(rows[found].tolist(), higher[found].tolist(), strict=True))
