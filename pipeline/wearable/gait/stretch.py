"""All that is measured in one stretch of time, from its samples and a margin on both sides."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from pipeline.recording import FloatArray, Samples
from pipeline.wearable.gait.rises import Lift, Rise, find_lifts
from pipeline.wearable.gait.trunk import RATE_HZ, Trunk, trunks
from pipeline.wearable.gait.walks import SURE_STEPS, Walk, cadence_spm, find_steps
from pipeline.wearable.geometry import angle_deg
from pipeline.wearable.wear_limits import MOST_DEVIATION_G, STILL_AXES

MARGIN_S = 60
# A long walk shows which way is up, until the sensor may have been put on differently.
SURE_FOR_S = 15 * 60
UPRIGHT_DEG = 45
# With no walk to go by, a turn by more than this is to or from lying.
MOST_TURN_DEG = 65

Times = list[tuple[float, float]]


class Gait(NamedTuple):
    """Times are in seconds, on the samples' own clock."""

    walks: list[Walk]
    rises: list[Rise]
    sensed: Times
    """When there were samples."""
    still: Times
    """When the sensor lay as still as on a table."""


def measure_between(samples: Samples, first_s: float, last_s: float) -> Gait:
    """A walk that goes on past either time is cut there."""
    walks, lifts, sure, sensed, still = [], list[Lift](), [], [], Times()
    for trunk in trunks(samples):
        found = list(find_steps(trunk))
        for steps in found:
            up, time_s = np.median(trunk.up[steps], axis=0), trunk.start_s + steps / RATE_HZ
            if len(steps) >= SURE_STEPS:
                sure.append([time_s[0], time_s[-1], *up])
            if own := time_s[(first_s <= time_s) & (time_s < last_s)].tolist():
                walks.append((Walk(own[0], own[-1], len(own), cadence_spm(steps)), up))
        lifts += find_lifts(trunk, np.concatenate([np.empty(0, np.int64), *found]))
        sensed.append((trunk.start_s, trunk.time_s(len(trunk) - 1)))
        still += _still(trunk)
    known = np.array(sure).reshape(-1, 5)

    def is_upright(up: FloatArray, time_s: float, *, if_unknown: bool) -> bool:
        near = (known[:, 0] - SURE_FOR_S < time_s) & (time_s < known[:, 1] + SURE_FOR_S)
        return angle_deg(known[near, 2:], up).min() < UPRIGHT_DEG if near.any() else if_unknown

    def stands_up(lift: Lift) -> bool:
        keeps_tilt = bool(angle_deg(lift.before, lift.after) < MOST_TURN_DEG)
        return is_upright(lift.after, lift.rise.start_s, if_unknown=keeps_tilt)

    def cut(times: Times) -> Times:
        return [(max(a, first_s), min(b, last_s)) for a, b in times if a < last_s and b > first_s]

    return Gait(
        [walk for walk, up in walks if is_upright(up, walk.start_s, if_unknown=True)],
        [lift.rise for lift in lifts if first_s <= lift.rise.start_s < last_s and stands_up(lift)],
        cut(sensed),
        cut(still),
    )


def _still(trunk: Trunk) -> Iterator[tuple[float, float]]:
    """Yield the runs of minutes that are as quiet as the live path asks of an unworn sensor."""
    edges = np.linspace(0, len(trunk), max(len(trunk) // (60 * RATE_HZ), 1) + 1).astype(int)
    sizes = np.diff(edges)[:, None]
    means, squares = (np.add.reduceat(trunk.acceleration_g**n, edges[:-1]) / sizes for n in (1, 2))
    quiet = (squares - means**2 < MOST_DEVIATION_G**2).sum(axis=1) >= STILL_AXES
    changes = np.flatnonzero(np.diff(quiet, prepend=False, append=False))
    for start, stop in edges[changes].reshape(-1, 2).tolist():
        yield trunk.time_s(start), trunk.time_s(stop - 1)
