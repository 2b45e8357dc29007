"""Radars' tables, which are too long to hold as text and are read a block of rows at a time."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np

from pipeline.formats import clocks
from pipeline.formats.tables import Table, read_blocks
from pipeline.recording import FloatArray

TIME = r"t|time ?(stamp)?( [mun]?s)?"
SLOWEST_FRAME_S = 10


def blocks(path: Path, needed: Mapping[str, str]) -> Iterator[Table]:
    """Like `read_blocks`, but pass over a row of units. Other units than ours are an error."""
    for index, table in enumerate(read_blocks(path, needed)):
        has_units = not index and not re.search(r"\d|\b(mm|cm|ms)\b", " ".join(table.cells[0]))
        if len(table) > has_units:
            yield table[int(has_units) :]


def finite_numbers(table: Table, column: int) -> FloatArray:
    values = table.numbers(column, table.header[column])
    if not (possible := np.abs(values) < 1e20).all():
        row = int(possible.argmin())
        raise table.error(row, f"{table.header[column]} is {values[row]:g}, which it can't be")
    return values


def seconds(table: Table, column: int, last_s: float | None) -> FloatArray:
    """Read a block's times, which must not run backward from ``last_s`` in the block before."""
    if ":" in table.texts(column)[0]:
        time_s = clocks.dates(table, column)
        if last_s is not None and time_s[0] < last_s:
            # A time of day alone starts again at midnight.
            time_s += clocks.DAY_S * round((last_s - time_s[0]) / clocks.DAY_S)
    else:
        unit = clocks.stated_unit(table.header[column])
        time_s = finite_numbers(table, column) * clocks.S_PER_UNIT[unit or "s"]
        steps_s = np.diff(np.unique(time_s))
        slow = last_s is None and len(steps_s) and np.median(steps_s) > SLOWEST_FRAME_S
        if np.abs(time_s).max() > 1e11 or (slow and not unit):
            raise table.error(0, "the time is not in seconds; call it time_ms, time_us or time_ns")
    backward = np.diff(time_s, prepend=time_s[0] if last_s is None else last_s) < 0
    if backward.any():
        raise table.error(int(backward.argmax()), "time runs backward; sort the rows by time")
    return time_s
