"""Find the table in a text file, as programs write it and as spreadsheets save it, and read it."""

import csv
import gzip
import io
import re
import zlib
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from itertools import chain, dropwhile
from pathlib import Path
from statistics import multimode
from typing import NamedTuple

import chardet
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.errors import InputError
from pipeline.formats.splitting import SPACE, split
from pipeline.formats.tables import Skipped, Table, as_array, as_number, place
from pipeline.recording import BoolArray

IsHeader = Callable[[list[str]], bool]

# Of a table that is held whole. One that is read in blocks has no limit.
MOST_CELLS = 2**26
BLOCK_CHARACTERS = MOST_LINE_CHARACTERS = 2**20
SEPARATORS = "\t;|, "
PROBE_LINES = 300
STARTS_WITH_A_DIGIT = re.compile(r"[-+\N{MINUS SIGN}(\[.]*\d")
TERMINAL_TIME = re.compile(r"\d:\d\d:\d\d([.,:]\d+)?(\] *-?\d| ?-?> *-?\d|:? +-?\d+\.\d+[,;\t])")


class _Layout(NamedTuple):
    empty: Table
    separator: str
    first_line: int
    """From 0."""
    least_cells: int
    """A shorter row has lost one of its numbers, so the others may have moved."""


def read_blocks(
    path: Path,
    is_header: IsHeader | None,
    min_numbers: int,
    needs: str = "",
    skipped: Skipped | None = None,
) -> Iterator[Table]:
    """Yield a table's rows, some at a time and never none.

    They begin below the header or, if there is none, at the first row with ``min_numbers``. A row
    with the wrong number of cells goes to ``skipped``, and without that is an error. If the
    header is a must, ``needs`` says so in words.
    """
    texts = text_blocks(path)
    start = ""
    while start.count("\n") < PROBE_LINES and len(start) < MOST_LINE_CHARACTERS:
        if not (text := next(texts, "")):
            break
        start += text
    probe = start.split("\n", PROBE_LINES)[:PROBE_LINES]
    empty, separator, line, least_cells = _layout(path, probe, is_header, min_numbers, needs)
    ordinal = 0
    for text in filter(None, chain(start.split("\n", line)[line:], texts)):
        cells, lines, starts, counts, steps, used = split(path, text, separator, line)
        line = int(lines[-1])
        table = replace(empty, cells=cells, rows=np.array([lines, lines, starts, counts, steps]).T)
        kept = (used > 0) & ~_repeats_the_head(table)
        table.rows[:, 1] = ordinal + np.cumsum(kept) - 1
        ordinal += int(kept.sum())
        if (wrong := kept & ((used > table.width) | (counts < least_cells))).any():
            if not skipped:
                row = wrong.argmax()
                how = "more cells than the header" if used[row] > table.width else "too few cells"
                raise table.error(row, f"the row has {how}")
            skipped.add("with the wrong number of cells", lines[wrong])
        if (kept := kept & ~wrong).any():
            yield table if kept.all() else table[kept]


def read_named(path: Path, needed: Mapping[str, str], *, min_numbers: int = 0) -> Iterator[Table]:
    """Like `read_blocks`, for a table whose header has every ``needed`` column.

    ``needed`` maps a column's name in messages to a pattern for `place`.
    """

    def is_header(row: list[str]) -> bool:
        return all(place(row, pattern) is not None for pattern in needed.values())

    wanted = f"a header row that names the columns {', '.join(needed)}"
    return read_blocks(path, is_header, min_numbers, wanted)


def whole(path: Path, blocks: Iterator[Table]) -> Table:
    tables, offset, size = [], 0, 0
    for block in blocks:
        if (size := size + max(len(block) * block.width, len(block.cells))) > MOST_CELLS:
            raise InputError(f"{path} has over {MOST_CELLS:,} cells; split it.")
        tables.append(replace(block, rows=block.rows + np.array([0, 0, offset, 0, 0])))
        offset += len(block.cells)
    if not tables:
        raise InputError(f"{path} has no rows below its header.")
    cells = pa.concat_arrays([table.cells for table in tables])
    return replace(tables[0], cells=cells, rows=np.concatenate([table.rows for table in tables]))


def read_table(path: Path, *, min_numbers: int) -> Table:
    return whole(path, read_blocks(path, None, min_numbers))


def text_blocks(path: Path) -> Iterator[str]:
    """Yield a file's text in whole lines."""
    file = gzip.GzipFile(path) if path.suffix.lower() == ".gz" else io.FileIO(path)
    try:
        with io.BufferedReader(file, MOST_LINE_CHARACTERS) as raw:
            if not (encoding := chardet.detect(raw.peek())["encoding"]):
                raise InputError(f"{path} is compressed or is not a text file; save it as CSV.")
            # Accents may come later.
            text = io.TextIOWrapper(raw, encoding.replace("ascii", "utf-8"), errors="replace")
            while block := text.read(BLOCK_CHARACTERS) + text.readline(MOST_LINE_CHARACTERS):
                # A quoted cell may span lines.
                for _ in range(100 * ('"' in block and block.count('"') % 2)):
                    block += (line := text.readline(MOST_LINE_CHARACTERS // 100))
                    if line.count('"') % 2:
                        break
                yield block
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InputError(f"{path} is compressed, and cannot be unpacked: {error}.") from error


def _repeats_the_head(table: Table) -> BoolArray:
    found, firsts = np.zeros(len(table), bool), table.column(0)
    for head in filter(None, (table.header, *table.units)):
        alike = as_array(pc.equal(firsts, head[0]))
        for column in range(1, len(head) * alike.any()):
            alike = alike & as_array(pc.equal(table.column(column), head[column]))
        found |= alike
    return found


def _layout(
    path: Path, probe: list[str], is_header: IsHeader | None, min_numbers: int, needs: str
) -> _Layout:
    if 2 * sum(bool(TERMINAL_TIME.search(line[:60])) for line in probe) > sum(map(bool, probe)):
        raise InputError(
            f"In {path} the time and the first value share a cell, as when a terminal stamps each "
            "line; put a separator between them, or turn the terminal's stamps off."
        )
    used = [separator for separator in SEPARATORS if separator in "".join(probe)]
    ways = {separator: _rows(path, probe, separator) for separator in used or ","}
    found = {s: _head(list(rows.values()), is_header, min_numbers) for s, rows in ways.items()}
    separator = max(found, key=lambda way: found[way][0])
    ((is_named, fit), top, first), rows = found[separator], list(ways[separator].values())
    if needs and not is_named:
        raise InputError(f"{path} needs {needs}.")
    if not (fit or is_named):
        raise InputError(f"{path} has no row with {min_numbers} or more numbers.")
    header, body = _trimmed(rows[top]) if top >= 0 else [], rows[first:]
    usual = max(multimode(len(_trimmed(row)) for row in body), default=0)
    # One more may be a column that has no heading.
    if is_named and usual > len(header) + bool(min_numbers):
        raise InputError(
            f"{path}, line {list(ways[separator])[first] + 1}: the rows have more cells than the "
            f"header, {usual} for {len(header)}. Is there a comma inside the numbers?"
        )
    # Without a header, a column that is mostly empty shows only in its separators.
    width = max(len(header), usual, *multimode(map(len, body * (not header))))
    numeric = (
        2 * sum(as_number(row[column]) is not None for row in body if column < len(row)) > len(body)
        for column in reversed(range(usual * bool(min_numbers)))
    )
    least_cells = len(list(dropwhile(lambda is_numeric: not is_numeric, numeric)))
    title = " ".join(chain(*rows[: top if top >= 0 else first]))
    units = rows[top + 1 : first] if top >= 0 else []
    empty = Table(path, header, width, None, np.empty((0, 5), np.int64), title, units)
    return _Layout(empty, separator, [*ways[separator], len(probe)][first], least_cells)


def _head(
    rows: list[list[str]], is_header: IsHeader | None, min_numbers: int
) -> tuple[tuple[bool, int], int, int]:
    """Return how well ``rows`` look like a table, its header's index or -1, and its first row's."""
    counts = [sum(as_number(cell) is not None for cell in row) for row in rows]
    for top, row in enumerate(rows):
        if is_header and 2 * counts[top] < len(row) and is_header(row):
            below = range(top + 1, len(rows))
            body = [i for i in below if any(map(STARTS_WITH_A_DIGIT.match, rows[i]))]
            first = body[0] if body and min_numbers else top + 1
            fit = sum(count >= min_numbers for count in counts[first:])
            return (True, fit), top, first
    body = [index for index, count in enumerate(counts) if count >= min_numbers]
    first = body[0] if body else 0
    # A damaged first row is an error to report, not a title to skip.
    while first and 2 * counts[first - 1] >= min_numbers:
        first -= 1
    wide = (i for i in reversed(range(first)) if len(_trimmed(rows[i])) >= min_numbers)
    return (False, len(body)), next(wide, -1), first


def _rows(path: Path, lines: list[str], separator: str) -> dict[int, list[str]]:
    """Return the cells of each line that has any, by its index."""
    try:
        read = (
            next(csv.reader([line.strip(" ")], delimiter=separator, skipinitialspace=True))
            for line in lines
        )
        rows = ([cell.strip(SPACE) for cell in row] for row in read)
        return {index: row for index, row in enumerate(rows) if any(row)}
    except csv.Error as error:
        raise InputError(f"{path} is not a table: {error}.") from error


def _trimmed(cells: list[str]) -> list[str]:
    return cells[: max(index for index, cell in enumerate(cells) if cell) + 1]
