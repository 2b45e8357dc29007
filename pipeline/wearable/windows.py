"""Put wearables' samples on one 50 Hz time base, and cut them into trailing windows.

The grid starts at the first sample after a gap, and its arithmetic uses whole microseconds,
so a window is bit for bit the same however the samples were cut into feeds.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from pipeline.recogniser import Decisions, Feed, State
from pipeline.recording import US_PER_S, BoolArray, FloatArray, IntArray, Recording, Samples
from pipeline.streams import PIECE_SAMPLES
from pipeline.wearable import geometry
from pipeline.wearable.moments import mean

RATE_HZ = 50
STEP_US = US_PER_S // RATE_HZ
# A grid point is the mean of the signal at these instants, so that fast sensors don't alias.
INSTANTS_US = (-15_000, -10_000, -5_000, 0)
# Between samples further apart than this, a point is a guess and not a measurement.
MEASURED_WITHIN_US = 150_000


@dataclass(frozen=True)
class Windows:
    """The windows of several feeds: each feed's together, oldest first."""

    values: FloatArray
    """Shape (n_windows, n_columns, length)."""
    measured: BoolArray
    """Shape (n_windows, length): false inside a dropout, and before the samples began."""
    time_us: IntArray
    """The newest sample that each window used."""
    starts: IntArray
    """Shape (n_feeds + 1,): where each feed's windows start."""

    def __len__(self) -> int:
        return len(self.time_us)

    def by_feed(self) -> list[slice]:
        return [slice(start, stop) for start, stop in pairwise(self.starts.tolist())]

    def usable(self, last: int) -> BoolArray:
        """Say whose ``last`` points are mostly measured, by a sensor that feels gravity."""
        size_g = mean(geometry.lengths(self.values[:, :3, -last:]))
        measured = self.measured[:, -last:].mean(axis=1)
        usable: BoolArray = (measured >= 0.5) & (size_g > 0.5) & (size_g < 4)
        return usable

    def decisions(self, activity: Any, confidence: Any, abnormal: Any = None) -> list[Decisions]:
        """Return each feed's rows, given one activity and confidence for each window."""
        rows = Decisions.of(self.time_us, activity, confidence, abnormal)
        return [rows[feed] for feed in self.by_feed()]


class _Run(NamedTuple):
    """Samples without a long gap, and how far the grid has come through them."""

    feed: int
    time_us: IntArray
    values: NDArray[Any]
    next_us: int
    phase: int
    tail: NDArray[np.float16] | None


@dataclass(frozen=True)
class Windower:
    length: int
    hop: int
    columns: int = 6
    bridge_s: float = 2.0
    """A longer gap starts the grid afresh; a shorter one is interpolated."""

    def cut(self, feeds: Sequence[Feed]) -> tuple[Windows, list[State]]:
        """Return the windows that ``feeds`` complete, and each feed's new state.

        The states hold this windower's keys alone, and a feed's state may hold others.
        """
        runs = [run for index, feed in enumerate(feeds) for run in self._runs(index, feed)]
        counts = np.array([(run.time_us.item(-1) - run.next_us) // STEP_US + 1 for run in runs])
        points, newest_us = _resample(runs, counts)

        kept = self.length - 1
        states: list[State] = [{}] * len(feeds)
        pieces, ends, times, sizes = [], list[int](), list[int](), [0] * (len(feeds) + 1)
        first = offset = 0
        for run, count in zip(runs, counts.tolist(), strict=True):
            tail = run.tail
            if tail is None:
                tail = np.repeat(points[first : first + 1], kept, axis=0)
                tail[:, -1] = 0
            pieces.append(np.concatenate([tail, points[first : first + count]]))
            due = range(first + self.hop - 1 - run.phase, first + count, self.hop)
            # One sample can complete several windows across a dropout; the last speaks.
            speaking = {newest_us.item(point): point for point in due}.values()
            ends += [offset - first + point for point in speaking]
            times += speaking
            sizes[run.feed + 1] += len(speaking)
            next_us = run.next_us + count * STEP_US
            needed = max(int(run.time_us.searchsorted(next_us + INSTANTS_US[0])) - 1, 0)
            states[run.feed] = {
                "time_us": run.time_us[needed:].copy(),
                "values": run.values[needed:].copy(),
                "next_us": next_us,
                "phase": (run.phase + count) % self.hop,
                "tail": pieces[-1][-kept:].copy(),
            }
            first += count
            offset += kept + count

        # One point more makes a whole window's length, even if a lone feed completed none.
        pieces.append(pieces[-1][-1:])
        # Column by column, a window is one stretch of memory, which is quick to copy.
        columns, rows = np.concatenate(pieces).T.astype(np.float32, "C"), np.array(ends, np.int64)
        values = sliding_window_view(columns[:-1], self.length, axis=1).transpose(1, 0, 2)[rows]
        measured = sliding_window_view(columns[-1] > 0, self.length)[rows]
        time_us = newest_us[np.array(times, np.int64)]
        return Windows(np.ascontiguousarray(values), measured, time_us, np.cumsum(sizes)), states

    def over(self, recording: Recording) -> Iterator[Windows]:
        """Yield the windows that a live ward would cut from ``recording``, some at a time."""
        state: State = {}
        _, distinct = np.unique(recording.samples.time_us, return_index=True)
        for start in range(0, len(distinct), PIECE_SAMPLES):
            piece: Samples = recording.samples[distinct[start : start + PIECE_SAMPLES]]
            windows, [state] = self.cut([Feed(state, piece)])
            yield windows

    def _runs(self, index: int, feed: Feed) -> Iterator[_Run]:
        state, time_us = feed.state, feed.samples.time_us
        values = feed.samples.values[:, : self.columns]
        if "tail" in state:
            time_us = np.concatenate([state["time_us"], time_us])
            values = np.concatenate([state["values"], values])
        gaps, bridge_us = list[int](), self.bridge_s * US_PER_S
        if time_us.item(-1) - time_us.item(0) > bridge_us:
            gaps = (np.flatnonzero(time_us[1:] - time_us[:-1] > bridge_us) + 1).tolist()
        for start, stop in pairwise([0, *gaps, len(time_us)]):
            grid = (time_us.item(start), 0, None)
            if start == 0 and "tail" in state:
                grid = (state["next_us"], state["phase"], state["tail"])
            yield _Run(index, time_us[start:stop], values[start:stop], *grid)


def _resample(runs: Sequence[_Run], counts: IntArray) -> tuple[NDArray[np.float16], IntArray]:
    """Return every run's new grid points, and the newest sample that each used.

    A point's last column is 1 where it was measured.
    """
    lengths = np.array([len(run.time_us) for run in runs])
    firsts = np.cumsum(lengths) - lengths
    time_us = np.concatenate([run.time_us for run in runs])
    values = np.concatenate([run.values for run in runs], dtype=np.float32)
    # Laid end to end on one clock, all the runs are searched at once.
    spans_us = time_us[firsts + lengths - 1] - time_us[firsts] + 1
    shifts_us = np.cumsum(spans_us) - spans_us - time_us[firsts]
    line_us = time_us + np.repeat(shifts_us, lengths)

    run = np.repeat(np.arange(len(runs)), counts)
    nth = np.arange(len(run)) - (np.cumsum(counts) - counts)[run]
    grid_us = (np.array([r.next_us for r in runs]) + shifts_us)[run] + nth * STEP_US
    earliest = firsts[run]
    total = np.zeros((len(run), values.shape[1]), np.float32)
    earliest_us, after_us = line_us[earliest], None
    for instant_us in INSTANTS_US:
        at_us = np.maximum(grid_us + instant_us, earliest_us)
        # At a steady rate, the next instant often lies between the same two samples.
        if after_us is None or (at_us > after_us).any():
            after = line_us.searchsorted(at_us)
            before, after_us = np.maximum(after - 1, earliest), line_us[after]
            apart_us = after_us - line_us[before]
            later = values.take(after, axis=0)
            back = values.take(before, axis=0) - later
        share = ((after_us - at_us) / np.maximum(apart_us, 1)).astype(np.float32)
        total += later + share[:, None] * back
    points = np.column_stack([total / len(INSTANTS_US), apart_us <= MEASURED_WITHIN_US])
    return points.astype(np.float16), time_us[after]
