"""How the trunk moves up and down and leans, from an accelerometer worn any way round."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import pairwise

import numpy as np

from pipeline.recording import US_PER_S, FloatArray, IntArray, Samples
from pipeline.wearable.geometry import angle_deg, unit

RATE_HZ = 25
# A longer dropout could hide a step, so nothing is measured across it.
LONGEST_DROPOUT_US = US_PER_S // 2
SHORTEST_RUN_US = 3 * US_PER_S


@dataclass(frozen=True)
class Trunk:
    """One unbroken run, at `RATE_HZ`."""

    start_s: float
    acceleration_g: FloatArray
    """Shape (n_points, 3)."""
    up: FloatArray
    """Shape (n_points, 3): the direction of gravity, which follows a lean but not a step."""
    vertical_g: FloatArray
    """Shape (n_points,), with gravity."""

    def __len__(self) -> int:
        return len(self.vertical_g)

    def time_s(self, point: int) -> float:
        return self.start_s + point / RATE_HZ

    def turn_deg(self, points: IntArray, within_s: float) -> FloatArray:
        """Return how far the trunk tilts between ``within_s`` before and after each point."""
        reach = round(within_s * RATE_HZ)
        before, after = (self.up.take(points + by, 0, mode="clip") for by in (-reach, reach))
        return angle_deg(before, after)


def trunks(samples: Samples) -> Iterator[Trunk]:
    samples = samples[np.isfinite(samples.values[:, :3]).all(axis=1)]
    time_us = samples.time_us
    gaps = np.flatnonzero(np.diff(time_us) > LONGEST_DROPOUT_US) + 1
    for start, stop in pairwise([0, *gaps.tolist(), len(time_us)]):
        if start < stop and time_us[stop - 1] - time_us[start] >= SHORTEST_RUN_US:
            acceleration_g = _on_the_grid(samples[start:stop])
            up = np.ascontiguousarray(unit(filtered(acceleration_g, 0, 0.5)))
            vertical_g = np.einsum("ij,ij->i", acceleration_g, up)
            yield Trunk(time_us[start] / US_PER_S, acceleration_g, up, vertical_g)


def _on_the_grid(samples: Samples) -> FloatArray:
    """Return the mean over each point's own stretch of time, so that no rate aliases."""
    time_s = (samples.time_us - samples.time_us[0]) / US_PER_S
    edges_s = np.arange(-0.5, int(time_s[-1] * RATE_HZ) + 1) / RATE_HZ
    edges_s = edges_s.clip(0, time_s[-1])
    steps_s, columns = np.diff(time_s), []
    for values in samples.values[:, :3].T:
        area = np.concatenate([[0], np.cumsum(steps_s * (values[1:] + values[:-1]) / 2)])
        columns.append(np.diff(np.interp(edges_s, time_s, area)))
    means: FloatArray = np.column_stack(columns) / np.diff(edges_s)[:, None]
    return means


def filtered(values: FloatArray, low_hz: float, high_hz: float) -> FloatArray:
    """Keep a band, without delay. With ``low_hz`` of 0, keep all that is slow."""
    from scipy import signal

    # As filtfilt does, but that works out the starting state anew for each of a day's walks.
    above, below, settled = _band(low_hz, high_hz)
    pad = min(len(values) - 1, 6 * RATE_HZ)
    kept = np.concatenate([values[pad:0:-1], values, values[-2 : -pad - 2 : -1]])
    for _ in range(2):
        kept = signal.lfilter(above, below, kept, 0, np.multiply.outer(settled, kept[0]))[0][::-1]
    return np.asarray(kept[pad:-pad])


@cache
def _band(low_hz: float, high_hz: float) -> tuple[FloatArray, FloatArray, FloatArray]:
    from scipy import signal

    band, kind = ((low_hz, high_hz), "bandpass") if low_hz else (high_hz, "lowpass")
    above, below = signal.butter(2, band, kind, fs=RATE_HZ)
    return above, below, signal.lfilter_zi(above, below)
