"""Steps and walks, from the bounce of the trunk.

Every step lifts the trunk once. A first pass finds the walker's own pace, and a second counts the
bounces with a filter and limits that are scaled to that pace and to how hard they step. So a slow
or a soft walker is measured by the same rules as a brisk one.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from pipeline.recording import BoolArray, FloatArray, IntArray
from pipeline.wearable.gait.trunk import RATE_HZ, Trunk, filtered
from pipeline.wearable.geometry import angle_deg

# Two strides with each foot, as the Mobilise-D consortium defines a walking bout.
FEWEST_STEPS = 6
# Nothing but walking goes on for this many.
SURE_STEPS = 12
# From the trough to the peak of a bounce: of any step, and of the middle one of a walk.
FAINTEST_G, FAINTEST_WALK_G = 0.012, 0.03
# Against the hard steps around it. A walk begins and ends with a clear step.
FAINT, CLEAR = 0.25, 0.3
# Sitting down and bending bounce too, but the trunk tilts by more than this as they do.
CLEAR_TILT_DEG, MOST_TILT_DEG = 25, 40
# In the walker's own step times.
PAUSE_STEPS, CLOSEST_STEPS = 3.5, 0.55
QUICKEST_STEP_S, SLOWEST_STEP_S = 0.3, 1.6
PACE_WITHIN_S = 30


class Walk(NamedTuple):
    start_s: float
    end_s: float
    steps: int
    cadence_spm: float


def find_steps(trunk: Trunk) -> Iterator[IntArray]:
    """Yield the points of each walk's steps."""
    from scipy import ndimage

    peaks, sizes_g = _bounces(filtered(trunk.vertical_g, 0.5, 2), step=RATE_HZ / 2)
    # A slow step has a second, smaller bounce, which says nothing of the pace.
    main = sizes_g >= 0.4 * ndimage.maximum_filter1d(sizes_g, 3)
    beats = peaks[main]
    weights = sizes_g[main] / (1 + (trunk.turn_deg(beats, 0.5) / 10) ** 2)
    for busy in _groups(peaks, 3 * RATE_HZ):
        first, last = peaks[busy][[0, -1]]
        if len(sizes_g[busy]) < FEWEST_STEPS - 1 or sizes_g[busy].max() < FAINTEST_WALK_G:
            continue
        reach = PACE_WITHIN_S * RATE_HZ
        near = slice(*beats.searchsorted([first - reach, last + reach]))
        if step := _usual_step(beats[near], weights[near]):
            yield from _steps_in(trunk, max(first - 2 * RATE_HZ, 0), last + 2 * RATE_HZ, step)


def cadence_spm(steps: IntArray) -> float:
    """Return the geometric mean over the strides, each of which is two steps."""
    strides_s = (steps[2:] - steps[:-2]) / RATE_HZ
    return float(120 / np.exp(np.log(strides_s).mean()))


def _bounces(bounce_g: FloatArray, step: float) -> tuple[IntArray, FloatArray]:
    """Return the peaks and their sizes, given about how many points a ``step`` takes."""
    from scipy import signal

    peaks, found = signal.find_peaks(
        bounce_g, prominence=FAINTEST_G, wlen=round(3 * step), distance=CLOSEST_STEPS * step
    )
    return peaks, found["prominences"]


def _groups(points: IntArray, gap: float) -> list[slice]:
    edges = [0, *(np.flatnonzero(np.diff(points) > gap) + 1).tolist(), len(points)]
    return list(map(slice, edges, edges[1:])) if len(points) else []


def _usual_step(beats: IntArray, weights: FloatArray) -> int | None:
    """Return the points between two steps. Pauses only lengthen it, so it is below the median."""
    apart = np.diff(beats)
    weights = np.minimum(weights[1:], weights[:-1]) * (apart <= SLOWEST_STEP_S * RATE_HZ)
    if not weights.any():
        return None
    usual = np.quantile(apart, 0.4, weights=weights, method="inverted_cdf")
    return max(int(usual), round(QUICKEST_STEP_S * RATE_HZ))


def _steps_in(trunk: Trunk, start: int, stop: int, step: int) -> Iterator[IntArray]:
    from scipy import ndimage

    step_hz = RATE_HZ / step
    bounce_g = filtered(trunk.vertical_g[start:stop], 0.35 * step_hz, 1.5 * step_hz)
    peaks, sizes_g = _bounces(bounce_g, step)
    if len(peaks) < FEWEST_STEPS:
        return
    peaks += start
    hard_g = ndimage.percentile_filter(np.pad(sizes_g, 15, "symmetric"), 75, 31)[15:-15]
    tilt_deg = trunk.turn_deg(peaks, 0.8 / step_hz)
    possible = (sizes_g >= FAINT * hard_g) & (tilt_deg < MOST_TILT_DEG)
    clear = np.flatnonzero((sizes_g >= CLEAR * hard_g) & (tilt_deg < CLEAR_TILT_DEG))
    for group in _groups(peaks[clear], PAUSE_STEPS * step):
        rows = np.arange(clear[group][0], clear[group][-1] + 1)
        rows = rows[possible[rows]]
        rows = rows[_held_one_way(trunk.up[peaks[rows]])]
        if _is_walk(peaks[rows], sizes_g[rows]):
            yield peaks[rows]


def _held_one_way(ups: FloatArray) -> BoolArray:
    """Steps to a chair or a bed run on into settling there, which is at another tilt."""
    if len(ups) < SURE_STEPS:
        return angle_deg(ups, ups[:3].mean(axis=0)) < CLEAR_TILT_DEG
    return angle_deg(ups, np.median(ups, axis=0)) < MOST_TILT_DEG


def _is_walk(steps: IntArray, sizes_g: FloatArray) -> bool:
    if len(steps) < FEWEST_STEPS or np.median(sizes_g) < FAINTEST_WALK_G:
        return False
    # Strides are compared too, because someone who limps has a short step and a long one.
    changes = (np.diff(np.log(steps[by:] - steps[:-by])) * by for by in (1, 2))
    return any((np.abs(change) < 0.3).sum() >= 2 for change in changes)
