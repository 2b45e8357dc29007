"""Samples for an edge, on the wall clock: from a device, or from a file at its own pace."""

import csv
import time
from collections.abc import Iterable, Iterator
from typing import TextIO

import numpy as np

from pipeline.errors import InputError
from pipeline.recording import US_PER_S, Samples, to_us
from pipeline.signals import Signal

PIECE_US = US_PER_S // 2
MOST_DRIFT_US = 2 * US_PER_S


def now_us() -> int:
    return time.time_ns() // 1000


def from_device(pieces: Iterable[Samples]) -> Iterator[Samples]:
    """Date each piece by its arrival, keeping the device's own spacing until its clock drifts."""
    offset_us = None
    for piece in pieces:
        measured_us = now_us() - int(piece.time_us[-1])
        if offset_us is None or abs(measured_us - offset_us) > MOST_DRIFT_US:
            offset_us = measured_us
        yield Samples(piece.time_us + offset_us, piece.values)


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
    """Read a program's output: the CSV that ``harweb convert`` prints, a row at a time."""
    reader = csv.DictReader(lines)
    needed = ["time_s", *(column.name for column in signal.columns if not column.optional)]
    if not signal.columns or not set(needed) <= set(reader.fieldnames or ()):
        raise InputError(f"Standard input must start with a header that has {', '.join(needed)}.")
    rows: list[list[float]] = []
    for row in reader:
        try:
            rows.append([float(row.get(name) or "nan") for name in ("time_s", *signal.names)])
        except ValueError as error:
            raise InputError(f"Standard input, line {reader.line_num}: {error}.") from error
        if not rows[-1][0] >= rows[0][0]:
            raise InputError(
                f"Standard input, line {reader.line_num}: time_s is missing or runs backward."
            )
        if rows[-1][0] - rows[0][0] >= PIECE_US / US_PER_S:
            yield _samples(rows)
            rows = []
    if rows:
        yield _samples(rows)


def _samples(rows: list[list[float]]) -> Samples:
    table = np.array(rows)
    return Samples(to_us(table[:, 0]), table[:, 1:].astype(np.float32))
