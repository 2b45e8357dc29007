"""A wearable's windows as rows of shares, which is what a Dirichlet distribution describes."""

import warnings
from dataclasses import dataclass
from typing import Self

import numpy as np

from pipeline.recording import FloatArray
from pipeline.wearable import uci_features
from pipeline.wearable.geometry import angle_deg, unit
from pipeline.wearable.posture import RECENT
from pipeline.wearable.windows import Windows

PLAIN = 4
"""How many columns `measure` always gives."""
LEAN_G = 0.4
STEPS_G = 0.05
# Room on either side of the training range, as a multiple of it, for what is new.
MARGIN = 0.5


def measure(windows: Windows, *, uci_har: bool = False) -> FloatArray:
    """Return gravity's direction and the least bounce in g, and then perhaps UCI HAR's features."""
    acceleration = windows.values[:, :3, -RECENT:].astype(np.float64)
    size_g = np.sqrt((acceleration**2).sum(axis=1))
    # The quietest quarter tells lasting movement from a shift in the seat.
    bounce_g = size_g.reshape(len(windows), 4, RECENT // 4).std(axis=2).min(axis=1)
    columns = [unit(acceleration.mean(axis=2)), bounce_g]
    if uci_har:
        none = np.empty((0, uci_features.COUNT))
        columns.append(uci_features.describe(windows.values) if len(windows) else none)
    return np.column_stack(columns)


@dataclass(frozen=True)
class Ranges:
    """The paper's preparation: a gap takes its column's median, and columns run from 0 to 1."""

    low: FloatArray
    high: FloatArray
    median: FloatArray

    @classmethod
    def of(cls, rows: FloatArray) -> Self:
        # A column with nothing in it, such as an absent gyroscope's, is zero.
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
            low, median, high = np.nan_to_num(np.nanquantile(rows, [0, 0.5, 1], axis=0))
        return cls(low, np.where(high > low, high, low + 1), median)

    def filled(self, rows: FloatArray) -> FloatArray:
        return np.where(np.isnan(rows), self.median, rows)

    def shares(self, rows: FloatArray) -> FloatArray:
        """Return rows that are positive and sum to 1."""
        scaled = (self.filled(rows) - self.low) / (self.high - self.low)
        inside = (np.clip(scaled, -0.8 * MARGIN, 1 + 0.8 * MARGIN) + MARGIN) / (1 + 2 * MARGIN)
        parts = inside / (2 * inside.shape[1])
        return np.column_stack([parts, 1 - parts.sum(axis=1)])


@dataclass(frozen=True)
class Scale:
    up: FloatArray
    """Gravity's direction while the wearer is liveliest."""
    ranges: Ranges

    @classmethod
    def of(cls, measures: FloatArray) -> Self:
        bounce_g = measures[:, 3]
        # Some residents walk for only minutes a day.
        lively = bounce_g >= max(np.quantile(bounce_g, 0.98), min(STEPS_G, bounce_g.max() / 2))
        up = unit(np.median(measures[lively, :3], axis=0))
        if measures.shape[1] > PLAIN:
            return cls(up, Ranges.of(measures[:, PLAIN:]))
        low, high = np.quantile(_features(measures, up), [0.01, 0.99], axis=0)
        # A feature that hardly varies holds only noise, which must not be magnified.
        slack = np.maximum(1 - (high - low), 0) / 2
        return cls(up, Ranges(low - slack, high + slack, low))

    def tilt_deg(self, measures: FloatArray) -> FloatArray:
        return angle_deg(measures[:, :3], self.up)

    @property
    def uci_har(self) -> bool:
        return len(self.ranges.low) == uci_features.COUNT

    def shares(self, measures: FloatArray) -> FloatArray:
        rows = measures[:, PLAIN:] if self.uci_har else _features(measures, self.up)
        return self.ranges.shares(rows)


def _features(measures: FloatArray, up: FloatArray) -> FloatArray:
    gravity, bounce_g = measures[:, :3], measures[:, 3]
    return np.column_stack(
        [np.tanh((gravity - up) / LEAN_G), np.sqrt(angle_deg(gravity, up)), np.log(bounce_g + 0.02)]
    )
