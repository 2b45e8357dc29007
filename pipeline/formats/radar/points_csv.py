"""Point clouds as CSV, one row for each point: a frame number or a time, x, y, z and speed."""

import logging
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

import msgspec
import numpy as np

from pipeline.errors import InputError
from pipeline.formats.radar.long_tables import TIME, blocks, finite_numbers, seconds
from pipeline.formats.radar.reader import RadarReader, Rate
from pipeline.formats.tables import Table, place
from pipeline.options import Options, parse_options
from pipeline.radar.frames import point_frame
from pipeline.recording import FloatArray, IntArray, Samples, to_us
from pipeline.signals import POINTS

logger = logging.getLogger(__name__)

FRAME = r"frame( ?(id|no|num|number|index))?"
POINT = {
    "x": r"x( m)?",
    "y": r"y( m)?",
    "z": r"z( m)?",
    "v": r"(v|velocity|doppler|speed)( m ?p?s)?",
}
SNR = r"snr( ?d ?b)?|intensity"
USUAL_RATE_HZ = 5
MOST_EMPTY_FRAMES = 100
# A logger may read the clock anew for each point of a frame.
SAME_FRAME_S = 0.002


class Settings(msgspec.Struct):
    rate_hz: Rate | None = None


class PointsCsv(RadarReader):
    looks_for = ".csv file of points"
    suffixes = (".csv", ".tsv")
    signal = POINTS

    def __init__(self, options: Options) -> None:
        self.rate_hz = parse_options(options, Settings).rate_hz

    def decode(self, path: Path, *, labels: bool) -> Iterator[Samples]:
        held, numbered = np.zeros((0, 6)), False
        for table in blocks(path, {"frame or time_s": f"{FRAME}|{TIME}", **POINT}):
            time, frame = place(table.header, TIME), place(table.header, FRAME)
            numbered = frame is not None and (time is None or self.rate_hz is not None)
            last = held[-1, 0] if len(held) else None
            ticks = _numbers(table, last) if numbered else _times(table, last)
            held = np.concatenate([held, np.column_stack([ticks, _points(table)])])
            # The last frame may go on in the next block.
            if whole := _starts(held)[-1]:
                yield from self._frames(held[:whole], held[whole, 0], numbered)
                held = held[whole:]
        if len(held):
            yield from self._frames(held, held[-1, 0] + 1, numbered)

    @cached_property
    def _numbered_rate_hz(self) -> float:
        if self.rate_hz is None:
            logger.warning("These files have no times: taking rate_hz=%d.", USUAL_RATE_HZ)
        return self.rate_hz or USUAL_RATE_HZ

    def _frames(self, rows: FloatArray, then: float, numbered: bool) -> Iterator[Samples]:
        starts = _starts(rows)
        ticks = rows[starts, 0]
        times, frames = [], []
        each = zip(ticks, [*ticks[1:], then], np.split(rows[:, 1:], starts[1:]), strict=True)
        for tick, following, points in each:
            # A frame without points has no row. A long run of them may be a dead radar.
            empty = int(following - tick) - 1 if numbered else 0
            empty = empty if empty <= MOST_EMPTY_FRAMES else 0
            times += [tick + step for step in range(1 + empty)]
            frames += [point_frame(points[~np.isnan(points[:, 0])])]
            frames += [point_frame(points[:0])] * empty
            if len(frames) >= 2000 or tick == ticks[-1]:
                rate_hz = self._numbered_rate_hz if numbered else 1
                yield Samples(to_us(np.array(times) / rate_hz), np.stack(frames))
                times, frames = [], []


def _starts(rows: FloatArray) -> IntArray:
    return np.flatnonzero(np.diff(rows[:, 0], prepend=-np.inf) > SAME_FRAME_S)


def _numbers(table: Table, last: float | None) -> FloatArray:
    numbers = finite_numbers(table, place(table.header, FRAME) or 0)
    wrong = np.diff(numbers, prepend=numbers[0] if last is None else last) < 0
    if (wrong := wrong | (numbers % 1 != 0) | (np.abs(numbers) > 2**32)).any():
        raise table.error(int(wrong.argmax()), "frames must be whole numbers that never fall")
    return numbers


def _times(table: Table, last_s: float | None) -> FloatArray:
    time_s = seconds(table, place(table.header, TIME) or 0, last_s)
    frame = place(table.header, FRAME)
    if frame is not None and len(np.unique(table.texts(frame))) > 2 * len(np.unique(time_s)):
        raise InputError(
            f"Most frames of {table.path} share their time with another; "
            "give --format-option rate_hz=N."
        )
    return time_s


def _points(table: Table) -> FloatArray:
    """Return (n_rows, 5), with NaN for a row that only says that a frame had no point."""
    columns = [place(table.header, pattern) or 0 for pattern in POINT.values()]
    used = (table.cells[:, columns] != "").any(axis=1)
    filled = table[used]
    snr_db = np.zeros(len(filled))
    if (snr := place(table.header, SNR)) is not None:
        # TI's parser, which numbers its rows "DetObj#", writes tenths of a decibel.
        in_tenths = place(table.header, "det ?obj") is not None
        snr_db = finite_numbers(filled, snr) / (10 if in_tenths else 1)
    points = np.full((len(table), 5), np.nan)
    points[used] = np.column_stack([*(finite_numbers(filled, c) for c in columns), snr_db])
    return points
