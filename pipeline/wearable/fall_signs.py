"""What can be measured around an impact, to tell a fall from sitting down hard or clapping.

Only lengths and angles are used, so the sensor may be worn any way round. Sizes are taken as
logarithms of means, which change little with a sensor's rate and range. Each sign is about zero
for a borderline fall, and about one for a telling difference. A `Rule` limits and weighs them.
"""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from pipeline.recording import BoolArray, FloatArray, IntArray
from pipeline.wearable.geometry import lengths
from pipeline.wearable.windows import RATE_HZ, STEP_US, Windower, Windows

# A radio often drops out as a body lands on it.
WINDOWS = Windower(length=375, hop=25, columns=3, bridge_s=5)


class Signs(NamedTuple):
    """A number for each sign."""

    constant: float = 0
    impact: float = 0
    """The mean acceleration over 0.1 s. A single peak would follow the sensor's rate."""
    turn: float = 0
    """How far gravity's direction has turned across the impact, and stayed turned."""
    unrest: float = 0
    """Movement in the last moments. Whoever stumbles or jumps goes on moving."""
    drop: float = 0
    """The speed gained in the second before, while the sensor felt less than gravity."""
    sideways: float = 0
    """The push across what was the vertical. A chair pushes straight up."""
    tumble: float = 0
    """Shaking beside its main direction. A gesture keeps to a line, and a fall does not."""
    jolts: float = 0
    """How sharply the acceleration changes around the impact."""
    alone: float = 0
    """The impact's share of the last seconds' jolts. Clapping and running repeat theirs."""
    swing: float = 0
    """Mean acceleration above gravity. A drop and its landing cancel out, and a swing does not."""
    to_and_fro: float = 0
    """All the turning around the impact, there and back."""
    unturned: float = 0
    """Ending almost the same way up. A pendant that bounces hard soon hangs as it did."""
    flight: float = 0
    """Being almost weightless for 0.3 s. A jump is, and a body that topples is not."""
    roll: float = 0
    """Slow movement out of one plane. An arm that is raised or lowered stays in one."""
    rattle: float = 0
    """Jolts out of one plane."""
    knock: float = 0
    """The sharpest jolt. The floor stops a hand faster than its muscles do."""
    stop: float = 0
    """The speed lost in landing. A knock can be as hard as a fall, but is too short for this."""


def _span(start_s: float, stop_s: float) -> slice:
    return slice(BEFORE + round(start_s * RATE_HZ), BEFORE + round(stop_s * RATE_HZ))


# Lengths count grid points. An impact is judged three times, from 1.2 to 2.7 s after it.
BEFORE, AFTER, LAST_LOOK = 200, 60, 135
IMPACT_POINTS, LATELY_POINTS, TURN_POINTS, FLIGHT_POINTS = 5, 35, 15, 15
# No training can make a fall of less than this.
LEAST_IMPACT_G = 1.3
M_S_PER_G = 9.81 / RATE_HZ


class Impacts(NamedTuple):
    rows: IntArray
    """The windows that hold one."""
    ago_us: IntArray
    signs: FloatArray
    """Shape (n_impacts, n_signs), in the order of `Signs`."""


def impacts_in(windows: Windows) -> Impacts:
    """Measure the hardest impact of each window, among those that are due to be judged."""
    rows, at, impact_g = _hardest(windows)
    if not len(rows):
        return Impacts(rows, at, np.empty((0, len(Signs._fields))))
    stretches = sliding_window_view(windows.values, BEFORE + AFTER, axis=2)
    around = np.ascontiguousarray(stretches[rows, :, np.maximum(at - BEFORE, 0)])
    # After a dropout, little may be left of the time before. Its oldest point stands for the rest.
    for short in np.flatnonzero(at < BEFORE).tolist():
        points = np.arange(at[short] - BEFORE, at[short] + AFTER).clip(0)
        around[short] = windows.values[rows[short]][:, points]
    signs = _signs(around, windows.values[rows, :, -LATELY_POINTS:], impact_g)
    ago_us = (WINDOWS.length - 1 - at) * STEP_US
    return Impacts(rows, ago_us, signs)


def is_plain_fall(signs: FloatArray) -> BoolArray:
    """Say where a long drop, a hard landing, a full turn and rest all came together.

    That is a fall wherever the sensor is, and whatever it has been taught.
    """
    own = dict(zip(Signs._fields, signs.T, strict=True))
    landed = (own["drop"] > 1) & (own["impact"] > 0.8)
    plain: BoolArray = landed & (own["turn"] > -0.3) & (own["unrest"] < 0.5)
    return plain


def is_shaken(signs: FloatArray) -> BoolArray:
    """Say where the mean was over 1.5 g for seconds. No trunk does that: a hand has the sensor."""
    shaken: BoolArray = signs[:, Signs._fields.index("swing")] > 4
    return shaken


def stirring_g(windows: Windows, rows: slice) -> FloatArray:
    """Return the size of the steps or jolts that end each window. Slowly turning over has none."""
    spread_g = lengths(windows.values[rows, :, -LATELY_POINTS:]).std(axis=1)
    return np.where(_is_heard(windows.measured[rows]), spread_g, np.inf)


def _is_heard(measured: BoolArray) -> BoolArray:
    """What is filled in across a dropout looks still, so it proves nothing."""
    heard: BoolArray = measured[:, -LATELY_POINTS:].mean(axis=1) > 0.5
    return heard


def _hardest(windows: Windows) -> tuple[IntArray, IntArray, FloatArray]:
    """Return the windows with an impact, its place in each, and its size."""
    sizes_g = lengths(windows.values)
    rows = np.flatnonzero(sizes_g[:, :-AFTER].max(axis=1, initial=0) > LEAST_IMPACT_G)
    rows = rows[_is_heard(windows.measured[rows])]
    pushes_g = _means(sizes_g[rows], IMPACT_POINTS)
    middle = IMPACT_POINTS // 2
    # Only measured time counts, so an impact just before a dropout is judged after it.
    ages = np.cumsum(windows.measured[rows, ::-1], axis=1, dtype=np.int16)[:, ::-1]
    ages = ages[:, middle + 1 : -middle - 1]
    inner = pushes_g[:, 1:-1]
    due = (ages > AFTER) & (ages <= LAST_LOOK)
    peaks_g = inner * (due & (inner >= pushes_g[:, :-2]) & (inner >= pushes_g[:, 2:]))
    at, impact_g = peaks_g.argmax(axis=1) + middle + 1, peaks_g.max(axis=1)
    hard = impact_g > LEAST_IMPACT_G
    return rows[hard], at[hard], impact_g[hard]


def _signs(around: FloatArray, lately: FloatArray, impact_g: FloatArray) -> FloatArray:
    """``around`` has shape (n, 3, BEFORE + AFTER), and ``lately`` ends at the newest point."""
    before, long_before = (around[:, :, s].mean(axis=2) for s in (_span(-2.5, -1.2), _span(-4, -2)))
    now = lately.mean(axis=2)
    # Someone who bends down and straightens up has turned from one of the two only.
    turn_deg = np.minimum(_angle_deg(before, now), _angle_deg(long_before, now))

    sizes_g = lengths(around[:, :, _span(-1.5, 1.2)])
    drop_m_s, stop_m_s = _gain_m_s(1 - sizes_g[:, 25:75]), _gain_m_s(sizes_g[:, 60:100] - 1)
    lightest_g = _means(sizes_g[:, 18:82], FLIGHT_POINTS).min(axis=1)

    pushes = _means(around[:, :, _span(-0.34, 0.34)], IMPACT_POINTS)
    along_g = (pushes * (before / (lengths(before)[:, None] + 1e-6))[:, :, None]).sum(axis=1)
    sideways_g = np.sqrt(np.maximum(lengths(pushes) ** 2 - along_g**2, 0).max(axis=1))

    jolts = around[:, :, 2:] - around[:, :, :-2]
    least_g, second_g, _ = _spreads(around[:, :, _span(-0.7, 0.7)])
    roll_g, _, _ = _spreads(_means(around[:, :, _span(-1.24, 1.2)], IMPACT_POINTS, every=2))
    rattle_g, _, _ = _spreads(jolts[:, :, _span(-0.7, 0.7)])

    jolts_g = lengths(jolts)
    energy = jolts_g**2
    ways = _means(around[:, :, _span(-1.14, 1.04)], TURN_POINTS, every=5)
    unrest_g = lengths(np.diff(_means(lately, 3, every=2), axis=2)).mean(axis=1)
    columns = [
        np.ones(len(around)),
        np.log(impact_g / 1.7) / np.log(1.4),
        (turn_deg - 70) / 20,
        np.log((unrest_g + 0.01) / 0.02),
        (drop_m_s - 1) / 0.5,
        np.log((sideways_g + 0.1) / 1.5) / 0.4,
        np.log((least_g + 0.02) * (second_g + 0.02) / 0.2**2) / 0.8,
        np.log((jolts_g[:, _span(-0.5, 0.5)].mean(axis=1) + 0.01) / 0.4) / 0.4,
        (energy[:, _span(-0.5, 0.6)].sum(axis=1) / (energy.sum(axis=1) + 1e-6) - 0.8) / 0.25,
        (sizes_g.mean(axis=1) - 1.1) / 0.1,
        np.log((_angle_deg(ways[:, :, :-1], ways[:, :, 1:]).sum(axis=1) + 5) / 150) / 0.5,
        (30 - turn_deg) / 10,
        (0.45 - lightest_g) / 0.15,
        np.log((roll_g + 0.02) / 0.17) / 0.4,
        np.log((rattle_g + 0.02) / 0.25) / 0.5,
        np.log((jolts_g[:, _span(-0.3, 0.3)].max(axis=1) + 0.05) / 2) / 0.5,
        (stop_m_s - 2) / 0.8,
    ]
    return np.column_stack(columns)


def _gain_m_s(pushes_g: FloatArray) -> FloatArray:
    """Return the most speed that any stretch of each row adds."""
    speed_m_s = np.cumsum(pushes_g, axis=1) * M_S_PER_G
    gain_m_s: FloatArray = (speed_m_s - np.minimum.accumulate(speed_m_s, axis=1)).max(axis=1)
    return gain_m_s


def _spreads(vectors: FloatArray) -> FloatArray:
    """Return the standard deviations along the three main directions, the least first."""
    centred = vectors - vectors.mean(axis=2, keepdims=True)
    variances = np.linalg.eigvalsh(centred @ centred.transpose(0, 2, 1) / centred.shape[2])
    spreads: FloatArray = np.sqrt(np.maximum(variances, 0)).T
    return spreads


def _angle_deg(first: FloatArray, second: FloatArray) -> FloatArray:
    cosine = (first * second).sum(axis=1) / (lengths(first) * lengths(second) + 1e-6)
    angle: FloatArray = np.degrees(np.arccos(np.clip(cosine, -1, 1)))
    return angle


def _means(values: FloatArray, points: int, every: int = 1) -> FloatArray:
    """Return the means of ``points`` neighbours along the last axis."""
    count = values.shape[-1] - points + 1
    total = values[..., :count:every].copy()
    for start in range(1, points):
        total += values[..., start : start + count : every]
    return total / points
