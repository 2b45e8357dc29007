"""Samples for an edge, on the wall clock: from a device, or from a file at its own pace."""

import csv
import logging
import time
from collections.abc import Iterable, Iterator, Mapping
from math import isnan
from typing import TextIO

import numpy as np

from pipeline.errors import InputError
from pipeline.recording import US_PER_S, Samples, to_us
from pipeline.signals import Signal

logger = logging.getLogger(__name__)

PIECE_US = US_PER_S // 2
MOST_DRIFT_US = 2 * US_PER_S
MOST_TIME_S = 1e11
# After the clock goes back by up to this much, time runs a little slow until the two agree.
# After more, the edge starts afresh.
SET_BACK_US, CATCHING_UP = 30 * US_PER_S, 0.98


def now_us() -> int:
    return time.time_ns() // 1000


def from_device(pieces: Iterable[Samples]) -> Iterator[Samples]:
    """Date each piece by its arrival, keeping the device's own spacing until its clock drifts."""
    offset_us, last_us, own_last_us = None, 0, 0
    for piece in pieces:
        own_us = piece.time_us
        measured_us = now_us() - int(own_us[-1])
        if offset_us is None or abs(measured_us - offset_us) > MOST_DRIFT_US:
            offset_us = measured_us
        time_us = own_us + offset_us
        if time_us[0] <= last_us <= now_us() + SET_BACK_US:
            # Dated like those before, these would pass for repeats, and they may hold a fall.
            gap_us = np.clip(own_us[0] - own_last_us, 1000, MOST_DRIFT_US)
            time_us = last_us + ((own_us - own_us[0] + gap_us) * CATCHING_UP).astype(np.int64)
        last_us, own_last_us = int(time_us[-1]), int(own_us[-1])
        yield Samples(time_us, piece.values)


def from_file(pieces: Iterable[Samples], start_us: int) -> Iterator[Samples]:
    """Play a recording that starts at ``start_us``. What is already past comes at once."""
    offset_us = None
    for piece in pieces:
        offset_us = start_us - int(piece.time_us[0]) if offset_us is None else offset_us
        dated = Samples(piece.time_us + offset_us, piece.values)
        edges = np.flatnonzero(np.diff((dated.time_us - start_us) // PIECE_US)) + 1
        for rows in np.split(np.arange(len(dated)), edges):
            time.sleep(max(int(dated.time_us[rows[-1]]) - now_us(), 0) / US_PER_S)
            yield dated[rows]


def from_lines(lines: TextIO, signal: Signal) -> Iterator[Samples]:
    """Read a program's output: the CSV that ``harweb convert`` prints, a row at a time.

    A resident is being watched, so a garbled row is skipped and a clock that restarts is followed.
    """
    reader = csv.DictReader(lines)
    needed = ["time_s", *(column.name for column in signal.columns if not column.optional)]
    if not signal.columns or not set(needed) <= set(reader.fieldnames or ()):
        raise InputError(f"Standard input must start with a header that has {', '.join(needed)}.")
    rows: list[list[float]] = []
    for fields in reader:
        try:
            row = _numbers(fields, signal)
        except ValueError as error:
            logger.warning("Line %d of standard input is skipped: %s.", reader.line_num, error)
            continue
        if rows and not 0 <= row[0] - rows[-1][0] <= MOST_DRIFT_US / US_PER_S:
            yield _samples(rows)
            rows = []
        rows.append(row)
        if row[0] - rows[0][0] >= PIECE_US / US_PER_S:
            yield _samples(rows)
            rows = []
    if rows:
        yield _samples(rows)


def _numbers(fields: Mapping[str, str | None], signal: Signal) -> list[float]:
    time_s, *values = (float(fields.get(name) or "nan") for name in ("time_s", *signal.names))
    if not abs(time_s) < MOST_TIME_S:
        raise ValueError("time_s is not a time in seconds")
    for column, value in zip(signal.columns, values, strict=True):
        if not (column.low <= value <= column.high or (column.optional and isnan(value))):
            raise ValueError(column.refusal(value))
    return [time_s, *values]


def _samples(rows: list[list[float]]) -> Samples:
    table = np.array(rows)
    return Samples(to_us(table[:, 0]), table[:, 1:].astype(np.float32))
