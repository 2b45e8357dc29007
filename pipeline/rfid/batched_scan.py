"""Run a recurrence over many sensors' readings at once."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pipeline.recogniser import State
from pipeline.recording import BoolArray, FloatArray


class Lockstep:
    """Recurrences over arrays that hold several sensors' rows, one sensor after another.

    Each recurrence has a name, under which it finds where each sensor left off and remembers
    where it ends. A sensor goes through the same operations whatever its neighbours are and
    wherever its feed was cut, so results agree to the last bit.
    """

    def __init__(self, lengths: Sequence[int], states: Sequence[State] | None = None) -> None:
        counts = np.array(lengths)
        self._states = states or [{}] * len(counts)
        self._remembered: dict[str, NDArray[Any]] = {}
        self._stops = np.cumsum(counts)
        self._starts = self._stops - counts
        # A scan takes every sensor's first row, then every second row, and so on. With busier
        # sensors first, each step is one slice, whose sensors are a prefix of the step before.
        self._busiest = np.argsort(-counts, kind="stable")
        step = np.arange(self._stops[-1]) - np.repeat(self._starts, counts)
        edges = np.concatenate([[0], np.cumsum(np.bincount(step))])
        self._steps = list(pairwise(edges.tolist()))
        self._place = edges[step] + np.repeat(np.argsort(self._busiest), counts)
        self._source = np.argsort(self._place)

    def scan(self, name: str, keep: FloatArray, add: FloatArray, start: float = 0) -> FloatArray:
        """Return ``y[i] = keep[i] * y[i - 1] + add[i]``; a new sensor begins from ``start``."""
        last = self._recall(name, np.full_like(add[self._starts], start))[self._busiest]
        keep, stepped = keep[self._source], add[self._source]
        for first, stop in self._steps:
            now = stepped[first:stop]
            now += keep[first:stop] * last[: stop - first]
            last = now
        return self._remember(name, stepped[self._place])

    def previous(self, name: str, rows: NDArray[Any]) -> NDArray[Any]:
        """Return the row before each row; a new sensor's first row precedes itself."""
        before = np.roll(self._remember(name, rows), 1, axis=0)
        before[self._starts] = self._recall(name, rows[self._starts])
        return before

    def latch(self, name: str, on: BoolArray, off: BoolArray, start: BoolArray) -> BoolArray:
        """Hold the last ``on`` or ``off``, of which ``off`` wins; a new sensor takes ``start``."""
        decided, value = on | off, on & ~off
        firsts = self._starts
        value[firsts] = np.where(decided[firsts], value[firsts], self._recall(name, start[firsts]))
        decided[firsts] = True
        latest = np.maximum.accumulate(np.where(decided, np.arange(len(on)), 0))
        return self._remember(name, value[latest])

    def slices(self) -> list[slice]:
        """Return where each sensor's rows are."""
        return list(map(slice, self._starts.tolist(), self._stops.tolist()))

    def new_states(self) -> list[State]:
        """Return where each sensor's recurrences ended, as bytes, which are quick to store."""
        ends = zip(*map(_bytes_by_row, self._remembered.values()), strict=True)
        return [dict(zip(self._remembered, own, strict=True)) for own in ends]

    def _recall(self, name: str, fresh: NDArray[Any]) -> NDArray[Any]:
        kept = (s[name] if name in s else fresh[row] for row, s in enumerate(self._states))
        # Version 0.1.0 stored numbers and arrays.
        rows = [k if isinstance(k, bytes) else np.asarray(k, fresh.dtype).tobytes() for k in kept]
        return np.frombuffer(b"".join(rows), fresh.dtype).reshape(fresh.shape)

    def _remember(self, name: str, rows: NDArray[Any]) -> NDArray[Any]:
        self._remembered[name] = rows[self._stops - 1]
        return rows


def _bytes_by_row(rows: NDArray[Any]) -> list[bytes]:
    whole: list[bytes] = np.frombuffer(rows.tobytes(), f"V{rows[0].nbytes}").tolist()
    return whole
