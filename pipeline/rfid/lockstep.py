"""Run a recurrence over many sensors' readings at once."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pipeline.recording import FloatArray


class Lockstep:
    """A layout of rows: every sensor's first reading, then every second reading, and so on.

    Busier sensors come first, so each step is one slice, and its sensors are a prefix of the
    previous step's. Each sensor goes through the same operations whatever its neighbours are
    and wherever its feed was cut, so results agree to the last bit.
    """

    def __init__(self, lengths: Sequence[int]) -> None:
        counts = np.array(lengths)
        self._ends = np.cumsum(counts)
        self._busiest = np.argsort(-counts, kind="stable")
        rank = np.argsort(self._busiest)
        step = np.arange(self._ends[-1]) - np.repeat(self._ends - counts, counts)
        edges = np.concatenate([[0], np.cumsum(np.bincount(step))])
        self._steps = list(pairwise(edges.tolist()))
        self._place = edges[step] + np.repeat(rank, counts)
        self._source = np.argsort(self._place)
        self._starts = self._ends - counts

    def scan(self, start: FloatArray, keep: FloatArray, add: FloatArray) -> FloatArray:
        """Return ``y[i] = keep[i] * y[i - 1] + add[i]``, from ``start``, one row per sensor.

        ``keep``, ``add`` and the result hold the sensors' rows one sensor after another.
        """
        keep, result = keep[self._source], add[self._source]
        last = start[self._busiest]
        for first, stop in self._steps:
            now = result[first:stop]
            now += keep[first:stop] * last[: stop - first]
            last = now
        in_order: FloatArray = result[self._place]
        return in_order

    def previous(self, start: NDArray[Any], rows: NDArray[Any]) -> NDArray[Any]:
        """Return the row before each row, which for a sensor's first is its row of ``start``."""
        before = np.roll(rows, 1, axis=0)
        before[self._starts] = start
        return before

    def last(self, rows: NDArray[Any]) -> NDArray[Any]:
        """Return each sensor's last row."""
        return np.take(rows, self._ends - 1, axis=0)

    def slices(self) -> list[slice]:
        """Return where each sensor's rows are."""
        return list(map(slice, self._starts.tolist(), self._ends.tolist()))
