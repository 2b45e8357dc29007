"""Point clouds as CSV, one row for each point: a frame number or a time, x, y, z and speed."""

import logging
import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

import msgspec
import numpy as np

from pipeline.errors import InputError
from pipeline.formats import clocks
from pipeline.formats.layouts import read_named
from pipeline.formats.radar.reader import TIME, RadarReader, Rate
from pipeline.formats.tables import Skipped, Table, as_array, place, words
from pipeline.radar.frames import point_frame
from pipeline.recording import FloatArray, IntArray, Samples, to_us
from pipeline.signals import POINTS

logger = logging.getLogger(__name__)

FRAME = r"frame( ?(id|no|num|number|index))?"
PACE = clocks.Pace(0.01, 10)
M_PER_UNIT = {"mm": 0.001, "cm": 0.01, "km": 1 / 3.6, "ft": 0.3048, "in": 0.0254}
M_PER_UNIT |= {"m": 1, "mph": 0.44704}
POINT = {
    "x": r"x( (m|cm|mm|ft))?",
    "y": r"y( (m|cm|mm|ft))?",
    "z": r"z( (m|cm|mm|ft))?",
    "v": r"(v|velocity|doppler|speed)( ((m|cm|mm|ft) ?p?s|km h))?",
}
NEEDED = {"frame or time_s": f"{FRAME}|{TIME}", **POINT}
SNR = r"snr( ?d ?b)?|intensity"
USUAL_RATE_HZ = 5
MOST_EMPTY_FRAMES = 100
# A logger may read the clock anew for each point of a frame.
SAME_FRAME_S = 0.002


class Settings(msgspec.Struct):
    rate_hz: Rate | None = None
    time_unit: clocks.Unit | None = None


class PointsCsv(RadarReader):
    file_name = r".+\.[ct]sv$"
    looks_for = ".csv file of points"
    settings: Settings
    signal = POINTS

    def decode(self, path: Path, *, labels: bool) -> Iterator[Samples]:
        held, numbered, skipped = np.zeros((0, 7)), False, Skipped(path)
        clock: clocks.Clock | None = None
        for table in read_named(path, NEEDED, min_numbers=1):
            time, frame = place(table.header, TIME), place(table.header, FRAME)
            numbered = frame is not None and (time is None or self.settings.rate_hz is not None)
            clock = clock or clocks.Clock(time or 0, PACE, self.settings.time_unit)
            ticks = _numbers(table, held[-1:, 0]) if numbered else clock.rising(table)
            names = ticks if frame is None else table.numbers(frame)
            if frame is not None and len(np.unique(names)) > 2 * len(np.unique(ticks)):
                raise InputError(
                    f"Most frames of {path} share their time with another; "
                    "give --format-option rate_hz=N."
                )
            held = np.concatenate([held, np.column_stack([ticks, names, _points(table, skipped)])])
            # The last frame may go on in the next block.
            if whole := _starts(held)[-1]:
                yield from self._frames(held[:whole], held[whole, 0], numbered)
                held = held[whole:]
        if len(held):
            yield from self._frames(held, held[-1, 0] + 1, numbered)
        skipped.report()

    @cached_property
    def _numbered_rate_hz(self) -> float:
        if self.settings.rate_hz is None:
            logger.warning("These files have no times: taking rate_hz=%d.", USUAL_RATE_HZ)
        return self.settings.rate_hz or USUAL_RATE_HZ

    def _frames(self, rows: FloatArray, then: float, numbered: bool) -> Iterator[Samples]:
        starts = _starts(rows)
        ticks = rows[starts, 0]
        times, frames = [], []
        each = zip(ticks, [*ticks[1:], then], np.split(rows[:, 2:], starts[1:]), strict=True)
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
    """A frame's number says where it starts. Only without one does the time."""
    return np.flatnonzero(np.abs(np.diff(rows[:, 1], prepend=-np.inf)) > SAME_FRAME_S)


def _numbers(table: Table, last: FloatArray) -> FloatArray:
    numbers = table.numbers(table.place(FRAME))
    wrong = np.diff(numbers, prepend=last if len(last) else numbers[0]) < 0
    if (wrong := wrong | (numbers % 1 != 0) | (np.abs(numbers) > 2**32)).any():
        raise table.error(int(wrong.argmax()), "frames must be whole numbers that never fall")
    return numbers


def _points(table: Table, skipped: Skipped) -> FloatArray:
    """Return (n_rows, 5), with NaN for a row that only says that a frame had no point."""
    columns = list(map(table.place, POINT.values()))
    used = np.any([as_array(table.column(column)) != "" for column in columns], axis=0)
    filled = table[used]
    snr_db = np.zeros(len(filled))
    if (snr := place(table.header, SNR)) is not None:
        # TI's parser, which numbers its rows "DetObj#", writes tenths of a decibel.
        in_tenths = place(table.header, "det ?obj") is not None
        snr_db = filled.numbers(snr) / (10 if in_tenths else 1)
    points = np.full((len(table), 5), np.nan)
    points[used, :4] = filled.block(columns) * [_scale(table, column) for column in columns]
    points[used, 4] = snr_db
    # Some loggers fill each frame up to a fixed size. No point lies inside the radar.
    filler = ~points[:, :4].any(axis=1)
    skipped.add("of zeros", table.lines[filler])
    points[filler] = np.nan
    return points


def _scale(table: Table, column: int) -> float:
    stated = re.findall(rf" ({'|'.join(M_PER_UNIT)})(p?s|ch(es)?)?\b", words(table.heading(column)))
    return M_PER_UNIT[stated[-1][0]] if stated else 1
