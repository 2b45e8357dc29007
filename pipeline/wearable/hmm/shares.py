"""A wearable's windows as rows of shares, which is what a Dirichlet distribution describes."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from pipeline.recording import FloatArray
from pipeline.wearable.geometry import angle_deg, unit
from pipeline.wearable.posture import RECENT
from pipeline.wearable.windows import Windows

LEAN_G = 0.4
STEPS_G = 0.05
# Room on either side of the training range, as a multiple of it, for what is new.
MARGIN = 0.5


def measure(windows: Windows) -> FloatArray:
    """Return gravity's direction and the least bounce in g, shape (n_windows, 4)."""
    acceleration = windows.values[:, :3, -RECENT:].astype(np.float64)
    size_g = np.sqrt((acceleration**2).sum(axis=1))
    # The quietest quarter tells lasting movement from a shift in the seat.
    bounce_g = size_g.reshape(len(windows), 4, RECENT // 4).std(axis=2).min(axis=1)
    return np.column_stack([unit(acceleration.mean(axis=2)), bounce_g])


@dataclass(frozen=True)
class Scale:
    up: FloatArray
    """Gravity's direction while the wearer is liveliest."""
    low: FloatArray
    high: FloatArray

    @classmethod
    def of(cls, measures: FloatArray) -> Self:
        bounce_g = measures[:, 3]
        # Some residents walk for only minutes a day.
        lively = bounce_g >= max(np.quantile(bounce_g, 0.98), min(STEPS_G, bounce_g.max() / 2))
        up = unit(np.median(measures[lively, :3], axis=0))
        low, high = np.quantile(_features(measures, up), [0.01, 0.99], axis=0)
        # A feature that hardly varies holds only noise, which must not be magnified.
        slack = np.maximum(1 - (high - low), 0) / 2
        return cls(up, low - slack, high + slack)

    def tilt_deg(self, measures: FloatArray) -> FloatArray:
        return angle_deg(measures[:, :3], self.up)

    def shares(self, measures: FloatArray) -> FloatArray:
        """Return rows that are positive and sum to 1."""
        scaled = (_features(measures, self.up) - self.low) / (self.high - self.low)
        inside = (np.clip(scaled, -0.8 * MARGIN, 1 + 0.8 * MARGIN) + MARGIN) / (1 + 2 * MARGIN)
        parts = inside / (2 * inside.shape[1])
        return np.column_stack([parts, 1 - parts.sum(axis=1)])


def _features(measures: FloatArray, up: FloatArray) -> FloatArray:
    gravity, bounce_g = measures[:, :3], measures[:, 3]
    return np.column_stack(
        [np.tanh((gravity - up) / LEAN_G), np.sqrt(angle_deg(gravity, up)), np.log(bounce_g + 0.02)]
    )
