"""Samples, and recordings of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pipeline.signals import Signal

FloatArray = NDArray[np.floating[Any]]
IntArray = NDArray[np.int64]
BoolArray = NDArray[np.bool_]
StrArray = NDArray[np.str_]

US_PER_S = 1_000_000


def to_us(time_s: FloatArray) -> IntArray:
    return np.rint(np.asarray(time_s, dtype=np.float64) * US_PER_S).astype(np.int64)


@dataclass
class Samples:
    """One sensor's readings, oldest first.

    Time is in whole microseconds and values are float32, from a file or from the wire alike.
    Rounding therefore never makes a live decision differ from the same one made offline.
    """

    time_us: IntArray
    """Shape (n_samples,). The origin is arbitrary: only differences may be used."""
    values: NDArray[Any]
    """Shape (n_samples, n_columns), in the order of the signal's columns."""

    def __len__(self) -> int:
        return len(self.time_us)

    def __getitem__(self, rows: slice | BoolArray | IntArray) -> "Samples":
        return Samples(self.time_us[rows], self.values[rows])

    @staticmethod
    def join(parts: Sequence["Samples"]) -> "Samples":
        """Return the samples of all ``parts`` in time order; equal times keep their order."""
        if len(parts) == 1:
            return parts[0]
        time_us = np.concatenate([part.time_us for part in parts])
        values = np.concatenate([part.values for part in parts])
        return Samples(time_us, values)[np.argsort(time_us, kind="stable")]


NO_SAMPLES = Samples(np.empty(0, np.int64), np.empty((0, 0), np.float32))


@dataclass(frozen=True)
class Recording:
    signal: Signal
    samples: Samples
    name: str
    """The file's path as found, or another name that a person would recognise."""
    labels: StrArray | None = None
    """The true activity, shape (n_samples,); empty where nobody gave one."""
    group: str = ""
    """Who was recorded, where that is known. A group is never split by an evaluation."""
    room: str = ""
    """Where it was recorded, for signals whose meaning depends on the room."""
    placement: str = ""
    """Where a wearable was worn, if that is known."""
    began_at: datetime | None = None
    """When its first sample was taken, if the file says so. Naive if it names no zone."""

    @property
    def given_labels(self) -> StrArray:
        """`labels`, or empty text throughout if there are none."""
        return np.full(len(self.samples), "") if self.labels is None else self.labels

    @property
    def time_s(self) -> FloatArray:
        """Seconds since the first sample."""
        time_s: FloatArray = (self.samples.time_us - self.samples.time_us[0]) / US_PER_S
        return time_s
