"""Reduce each frame to a short row as it arrives, and cut the rows into trailing windows."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from math import prod
from typing import Any, ClassVar, NamedTuple, Self

import msgspec
import numpy as np

from pipeline.activities import UNKNOWN, is_fall
from pipeline.errors import InputError, TooFewLabels
from pipeline.radar.frames import Frames
from pipeline.recogniser import Progress, State
from pipeline.recording import US_PER_S, FloatArray, IntArray, Recording, Samples, StrArray

LONGEST_GAP_US = 3 * US_PER_S
# Frame times jitter, and would otherwise push every decision to the frame after.
SLACK_US = 5_000
PIECE_VALUES = 2**21
STAY_DOWN_S = 2.0
# Until then a fall looks like whatever came before it, so it is not taught as one.
FALL_TAKES_US = 1_500_000
PROBE_FRAMES = 64
PROBES = 24
SPREAD = ("mean", "deviation", "low", "median", "high")
"""The rows of `spread`."""


class FrontEnd(msgspec.Struct, frozen=True):
    """How one radar's frames become features. Its fields are kept in the trained model."""

    frame_shape: tuple[int, ...]
    frame_s: float

    window_s: ClassVar[float] = 4.0
    hop_s: ClassVar[float] = 0.5
    first_s: ClassVar[float] = 0.5
    """How much signal the first decision waits for."""
    fall_leads_s: ClassVar[float] = STAY_DOWN_S
    """How long a fall must be the likeliest activity before it is said."""

    @classmethod
    def fit(cls, recordings: Sequence[Recording]) -> Self:
        return cls(*frame_facts(recordings))

    def reduce(self, frames: Frames, carry: State) -> tuple[FloatArray, State]:
        """Return a row for each frame, and what the next call needs. ``carry`` starts empty."""
        raise NotImplementedError

    def describe(self, rows: FloatArray) -> FloatArray:
        """Return the features of one window, from its rows, oldest first."""
        raise NotImplementedError

    def names(self) -> list[str]:
        """Name the features of `describe`."""
        raise NotImplementedError

    def is_frozen(self, rows: FloatArray) -> bool:
        """Say whether the radar repeats one frame, which no working radar does."""
        return len(rows) > 4 and bool((rows[-4:, 0] == SILENCE).all())

    def is_empty(self, rows: FloatArray) -> bool:
        """Say whether the radar itself reports that nothing moves."""
        return False

    def stays_down(self, rows: FloatArray) -> bool:
        """Say whether the signal allows that someone has been down for `STAY_DOWN_S`."""
        return True

    def blank_frames(self) -> Frames:
        return np.ones((8, *self.frame_shape), np.float32)

    def check(self, frames: Frames) -> None:
        if frames.shape[1:] != self.frame_shape:
            raise InputError(
                f"The model reads frames of shape {self.frame_shape}, "
                f"but these have the shape {frames.shape[1:]}."
            )


SILENCE = -20.0
"""The `level` of no power at all."""


def level(power: Any) -> FloatArray:
    levels: FloatArray = np.log10(power + 10**SILENCE)
    return levels


def frame_facts(recordings: Sequence[Recording]) -> tuple[tuple[int, ...], float]:
    """Return the recordings' one frame shape, and the usual time between frames."""
    shape = recordings[0].samples.values.shape[1:]
    for recording in recordings:
        if (own := recording.samples.values.shape[1:]) != shape:
            raise InputError(
                f"{recording.name} has frames of shape {own}, but {recordings[0].name} has "
                f"{shape}; one model reads one kind of radar."
            )
    steps_us = np.concatenate([np.diff(recording.samples.time_us) for recording in recordings])
    steps_us = steps_us[(steps_us > 0) & (steps_us <= LONGEST_GAP_US)]
    if not len(steps_us):
        raise InputError("The recordings hold no two frames within 3 s of each other.")
    # The mean, because some drivers hand frames over in bunches.
    return shape, float(steps_us.mean()) / US_PER_S


def probes(recordings: Sequence[Recording]) -> Iterator[Frames]:
    """Yield a few short runs of frames, from evenly through the recordings."""
    count = max(2, min(PROBE_FRAMES, PIECE_VALUES // prod(recordings[0].samples.values.shape[1:])))
    runs = [
        recording.samples.values[start : start + count]
        for recording in recordings
        for start in range(0, len(recording.samples) - 1, count)
    ]
    yield from runs[:: -(-len(runs) // PROBES)]


class Window(NamedTuple):
    time_us: int
    rows: FloatArray


class Slider:
    """One sensor's windows. Where they fall depends only on the times of its frames."""

    def __init__(self, front: FrontEnd, state: State) -> None:
        self.front = front
        self.state = state

    def feed(self, samples: Samples) -> Iterator[Window]:
        self.front.check(samples.values)
        most = max(1, PIECE_VALUES // prod(self.front.frame_shape))
        gaps = np.flatnonzero(np.diff(samples.time_us) > LONGEST_GAP_US) + 1
        edges = sorted({*range(0, len(samples), most), *gaps.tolist(), len(samples)})
        for start, stop in pairwise(edges):
            yield from self._unbroken(samples[start:stop])

    def _unbroken(self, samples: Samples) -> Iterator[Window]:
        front, state, time_us = self.front, self.state, samples.time_us
        if state and time_us[0] - state["time_us"][-1] > LONGEST_GAP_US:
            state = {}
        rows, carry = front.reduce(samples.values, state.get("carry", {}))
        # Half precision halves the stored state, and is applied alike in training.
        rows = rows.clip(-6e4, 6e4).astype(np.float16)
        due_us = state.get("due_us", int(time_us[0]) + round(front.first_s * US_PER_S))
        if state:
            time_us = np.concatenate([state["time_us"], time_us])
            rows = np.concatenate([state["rows"], rows])
        span_us = round(front.window_s * US_PER_S) - SLACK_US
        while (last := int(np.searchsorted(time_us, due_us - SLACK_US))) < len(time_us):
            first = np.searchsorted(time_us, time_us[last] - span_us)
            own = rows[first : last + 1].astype(np.float32)
            # Features count time in rows, so another rate is brought to the model's.
            usual = 1 + round((time_us[last] - time_us[first]) / US_PER_S / front.frame_s)
            if not 0.8 < len(own) / usual < 1.25:
                own = stretches(own, usual)
            yield Window(int(time_us[last]), own)
            due_us = int(time_us[last]) + round(front.hop_s * US_PER_S)
        kept = np.searchsorted(time_us, time_us[-1] - span_us)
        self.state = {"time_us": time_us[kept:], "rows": rows[kept:], "carry": carry}
        self.state["due_us"] = due_us


class Examples(NamedTuple):
    features: FloatArray
    labels: StrArray
    recording: IntArray
    """Which recording each window is from; windows are in time order."""


def examples(front: FrontEnd, recordings: Sequence[Recording], progress: Progress) -> Examples:
    """Describe the windows whose newest frame has a label."""
    features, labels, sources = [], [], []
    for index, recording in enumerate(recordings):
        progress("Reading frames", 0.5 * index / len(recordings))
        given, time_us = recording.given_labels, recording.samples.time_us
        if not (given != "").any():
            continue
        changes = np.concatenate([[True], given[1:] != given[:-1]])
        began_us = time_us[changes][np.cumsum(changes) - 1]
        fresh = np.concatenate([[True], np.diff(time_us) > 0])
        samples = recording.samples if fresh.all() else recording.samples[fresh]
        for window in Slider(front, {}).feed(samples):
            row = np.searchsorted(time_us, window.time_us)
            label = str(given[row])
            too_soon = is_fall(label) and window.time_us - began_us[row] < FALL_TAKES_US
            if not (too_soon or label in ("", UNKNOWN)):
                features.append(front.describe(window.rows))
                labels.append(label)
                sources.append(index)
    if len(found := set(labels)) < 2:
        raise TooFewLabels(
            "A model needs a few labelled seconds of at least two activities, but the "
            f"recordings show {f'only {found.pop()}' if found else 'none'}."
        )
    return Examples(np.array(features, np.float32), np.array(labels), np.array(sources))


def stretches(rows: FloatArray, count: int) -> FloatArray:
    """Average the rows over ``count`` equal stretches; too few rows are repeated."""
    starts = np.arange(count) * len(rows) // count
    lengths = np.maximum(np.diff(starts, append=len(rows)), 1).astype(np.float32)
    means: FloatArray = np.add.reduceat(rows, starts) / lengths[:, None]
    return means


def named(columns: Sequence[str], *measures: str) -> list[str]:
    """Name a table that has a row of ``columns`` for each measure, once it is flattened."""
    return [f"{column}_{measure}" for measure in measures for column in columns]


def spread(rows: FloatArray) -> FloatArray:
    """Return each column's mean, deviation, and its low, middle and high value."""
    ranks = np.rint(np.array([0.1, 0.5, 0.9]) * (len(rows) - 1)).astype(int)
    return np.vstack([rows.mean(axis=0), rows.std(axis=0), np.sort(rows, axis=0)[ranks]])
