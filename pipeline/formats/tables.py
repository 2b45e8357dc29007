"""Tables of numbers in text files, as programs write them and as spreadsheets save them."""

import csv
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from charset_normalizer import from_bytes

from pipeline.errors import InputError
from pipeline.recording import FloatArray

MAX_FILE_BYTES = 512 * 2**20
# Left to choose among every code page, the detector misreads short UTF-8 files.
ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_32", "cp1252", "latin_1"]
SEPARATORS = "\t;|, "
# The first rows are enough to tell the separator, even below a title and a header.
PROBE_LINES = 200


@dataclass(frozen=True)
class Table:
    path: Path
    header: list[str]
    """The last row of text above the numbers that is as wide as they are, if there is one."""
    rows: list[list[str]]
    lines: list[int]
    """The line number of each row."""
    above: list[list[str]] = field(default_factory=list)
    """Every row above the numbers: titles, the header, a row of units."""

    def error(self, row: int, problem: str) -> InputError:
        return InputError(f"{self.path}, line {self.lines[row]}: {problem}.")

    def texts(self, column: int) -> list[str]:
        return [cells[column] if column < len(cells) else "" for cells in self.rows]

    def numbers(self, column: int, name: str) -> FloatArray:
        texts = self.texts(column)
        values = [_number(text) for text in texts]
        if None in values:
            row = values.index(None)
            found = f"is {texts[row][:40]!r}, not a number" if texts[row] else "is missing"
            raise self.error(row, f"{name} {found}")
        return np.array(values, dtype=np.float64)


def read_table(path: Path, *, min_numbers: int) -> Table:
    """Read the table that starts at the first row with at least ``min_numbers`` numbers."""
    lines = _read_lines(path)
    try:
        probe = [line for line in lines if line.strip()][:PROBE_LINES]
        separator = max(SEPARATORS, key=lambda s: _rows_of_numbers(probe, s, min_numbers))
        filled = [(line, row) for line, row in enumerate(_split(lines, separator), 1) if row]
    except csv.Error as error:
        raise InputError(f"{path} is not a table: {error}.") from error
    numeric = (i for i, (_, row) in enumerate(filled) if _count_numbers(row) >= min_numbers)
    first = next(numeric, None)
    if first is None:
        raise InputError(f"{path} has no row with {min_numbers} or more numbers.")
    # A damaged first row is an error to report, not a title to skip.
    while first and 2 * _count_numbers(filled[first - 1][1]) >= min_numbers:
        first -= 1
    header = next((row for _, row in reversed(filled[:first]) if len(row) >= min_numbers), [])
    body = [(line, row) for line, row in filled[first:] if row != header]
    above = [row for _, row in filled[:first]]
    return Table(path, header, [row for _, row in body], [line for line, _ in body], above)


def read_named_columns(path: Path, headings: Mapping[str, str]) -> Table:
    """Read columns of text, in the order of ``headings``: a name, and a pattern for its header."""
    lines = _read_lines(path)
    try:
        for separator in SEPARATORS:
            for above, header in enumerate(_split(lines[:PROBE_LINES], separator), 1):
                places = [_place(header, pattern) for pattern in headings.values()]
                if -1 in places:
                    continue
                below = enumerate(_split(lines[above:], separator), above + 1)
                body = {line: row for line, row in below if row and row != header}
                rows = [[row[i] if i < len(row) else "" for i in places] for row in body.values()]
                return Table(path, list(headings), rows, list(body))
    except csv.Error as error:
        raise InputError(f"{path} is not a table: {error}.") from error
    raise InputError(f"{path} needs a header row that names the columns {' and '.join(headings)}.")


def _place(header: list[str], pattern: str) -> int:
    return next((i for i, name in enumerate(header) if re.fullmatch(pattern, name.lower())), -1)


def _read_lines(path: Path) -> list[str]:
    if path.stat().st_size > MAX_FILE_BYTES:
        raise InputError(f"{path} is larger than {MAX_FILE_BYTES // 2**20} MB; split it.")
    decoded = from_bytes(path.read_bytes(), cp_isolation=ENCODINGS, threshold=5).best()
    if decoded is None:
        raise InputError(f"{path} is not a text file; save it as CSV.")
    return str(decoded).splitlines()


def _split(lines: Iterable[str], separator: str) -> Iterator[list[str]]:
    """Yield each line's cells, less the empty ones at its end."""
    for line in lines:
        [cells] = csv.reader([line], delimiter=separator, skipinitialspace=True)
        cells = [cell.strip() for cell in cells]
        while cells and not cells[-1]:
            cells.pop()
        yield cells


def _rows_of_numbers(lines: list[str], separator: str, min_numbers: int) -> int:
    return sum(_count_numbers(row) >= min_numbers for row in _split(lines, separator))


def _count_numbers(cells: list[str]) -> int:
    return sum(_number(cell) is not None for cell in cells)


def _number(text: str) -> float | None:
    try:
        return float(text.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        return None
