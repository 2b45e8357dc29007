"""Sit-to-stands: the trunk leans forward, rises by the length of a thigh, and straightens.

The trunk's upward speed is the sum of its acceleration beyond gravity. A rise is a peak of that
speed, and lasts for as long as the trunk moves up.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from pipeline.recording import FloatArray, IntArray
from pipeline.wearable.gait.trunk import RATE_HZ, Trunk, filtered
from pipeline.wearable.geometry import angle_deg

G_M_S2 = 9.81
SLOWEST_M_S, LOWEST_M = 0.08, 0.12
LONGEST_S = 8
# It begins and ends at this share of its highest speed.
AT_REST = 0.1
# A lift has no lean. Straightening up from a bend has one that only goes one way.
LEAST_LEAN_DEG, LEAST_RETURN_DEG = 12, 4
# Someone who potters and bends bounces more than this before a move up, or during it.
SEATED_G, MOST_G_PER_M_S = 0.12, 1
STILL_G, STILL_DEG = 0.012, 5
DRIFT_HZ, DRIFT_S = 0.04, 9


class Rise(NamedTuple):
    start_s: float
    duration_s: float


class Lift(NamedTuple):
    """A rise, if it leaves them upright."""

    rise: Rise
    before: FloatArray
    after: FloatArray
    """The direction of gravity."""


def find_lifts(trunk: Trunk, steps: IntArray) -> Iterator[Lift]:
    from scipy import signal

    speed_m_s = _speed_m_s(trunk)
    peaks, _ = signal.find_peaks(speed_m_s, height=SLOWEST_M_S, distance=2 * RATE_HZ)
    # Someone who was walking a moment ago is on the stairs.
    walking = steps.searchsorted(peaks - RATE_HZ // 2) - steps.searchsorted(peaks - 3 * RATE_HZ) > 1
    bounce_g, free_from = np.abs(filtered(trunk.vertical_g, 0.8, 3)), 0
    for peak in peaks[~walking].tolist():
        if peak < free_from or not (bounds := _upward(speed_m_s, peak)):
            continue
        start, end = bounds
        reach = max(RATE_HZ, (end - start) // 2)
        leans = max(start - reach, 0)
        was_seated = bounce_g[max(leans - 2 * RATE_HZ, 0) : leans + 1].max() < SEATED_G
        is_smooth = bounce_g[start:end].max() < MOST_G_PER_M_S * speed_m_s[start:end].max()
        if not (was_seated and is_smooth):
            continue
        ups = trunk.up[leans : end + reach]
        from_first, from_last = angle_deg(ups, ups[0]), angle_deg(ups, ups[-1])
        returned_deg = (from_first + from_last).max() - from_first[-1]
        if from_first.max() >= LEAST_LEAN_DEG and returned_deg >= LEAST_RETURN_DEG:
            free_from = end
            yield Lift(Rise(trunk.time_s(start), (end - start) / RATE_HZ), ups[0], ups[-1])


def _speed_m_s(trunk: Trunk) -> FloatArray:
    """A running median takes out the drift. A filter alone would flatten a slow rise with it."""
    from scipy import ndimage

    speed_m_s = filtered(np.cumsum(_beyond_gravity(trunk)) * G_M_S2 / RATE_HZ, DRIFT_HZ, 1)
    points = np.arange(len(speed_m_s))
    drift = ndimage.median_filter(speed_m_s[::5], DRIFT_S * RATE_HZ // 5 + 1, mode="nearest")
    level: FloatArray = speed_m_s - np.interp(points, points[::5], drift)
    return level


def _upward(speed_m_s: FloatArray, peak: int) -> tuple[int, int] | None:
    """Return where the move up around ``peak`` starts and ends, if it is a real one."""
    first = max(peak - LONGEST_S * RATE_HZ, 0)
    around = speed_m_s[first : peak + LONGEST_S * RATE_HZ]
    resting = first + np.flatnonzero(around < AT_REST * speed_m_s[peak])
    after = int(resting.searchsorted(peak))
    if not 0 < after < len(resting):
        return None
    start, end = resting[after - 1 : after + 1].tolist()
    # Taking out the drift leaves an echo, upward, on both sides of sitting down.
    sinks_m_s = -speed_m_s[max(start - 2 * RATE_HZ, 0) : end + 2 * RATE_HZ].min()
    upward = speed_m_s[start:end]
    is_high = upward.sum() / RATE_HZ >= LOWEST_M and upward.max() > sinks_m_s
    return (start, end) if is_high and end - start <= LONGEST_S * RATE_HZ else None


def _beyond_gravity(trunk: Trunk) -> FloatArray:
    """A cheap sensor reads 1 g differently at each tilt. Its still moments show by how much."""
    from scipy import ndimage

    size_g = np.linalg.norm(trunk.acceleration_g, axis=1)
    tilts = np.column_stack([trunk.up, trunk.up**2])
    smooth_g = filtered(size_g, 0, 2)
    sway_g = ndimage.maximum_filter1d(smooth_g, RATE_HZ) - ndimage.minimum_filter1d(
        smooth_g, RATE_HZ
    )
    still = np.flatnonzero(sway_g < 2 * STILL_G)[::RATE_HZ]
    # A slow rise is as smooth as rest, but it leans.
    still = still[np.maximum(*(trunk.turn_deg(still + by, 0.5) for by in (-12, 12))) < STILL_DEG]
    error_g = size_g - np.median(size_g[still] if len(still) else size_g)
    # The ridge keeps the fit at nothing for tilts in which the sensor never rested.
    known = tilts[still]
    weights = np.linalg.solve(known.T @ known + 0.05 * np.eye(6), known.T @ error_g[still])
    beyond_g: FloatArray = error_g - tilts @ weights
    beyond_g -= beyond_g.mean()
    return beyond_g
