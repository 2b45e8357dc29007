"""Tables in text files, as programs write them and as spreadsheets save them."""

import csv
import io
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import chain, islice, zip_longest
from pathlib import Path
from typing import Any, Self

import numpy as np
from charset_normalizer import CharsetMatch, from_bytes
from numpy.dtypes import StringDType
from numpy.typing import NDArray

from pipeline.errors import InputError
from pipeline.recording import BoolArray, FloatArray, IntArray

Texts = NDArray[Any]
"""Of NumPy's ``StringDType``, which takes a quarter of the memory of Python's strings."""

MAX_FILE_BYTES = 512 * 2**20
MOST_CELLS = 2**27
MOST_LINE_CHARACTERS = 2**20
BLOCK_CELLS = 400_000
# Left to choose among every code page, the detector misreads short UTF-8 files.
ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_32", "cp1252", "latin_1"]
SEPARATORS = "\t;|, "
# The start of a file is enough to tell its encoding and its layout, even below a title.
PROBE_BYTES = 4 * 2**20
PROBE_LINES = 300
MISSING = frozenset({"", "na", "n/a", "#n/a", "nan", "null", "none", "-"})
THOUSANDS = re.compile(r"\W?[1-9]\d?[.,]\d{3}")


@dataclass(frozen=True)
class Table:
    path: Path
    header: list[str]
    cells: Texts
    """Shape (n_rows, n_columns), without blank rows or the header again."""
    lines: IntArray
    """The line number of each row."""
    above: list[list[str]] = field(default_factory=list)
    """Every row above the numbers: titles, the header, a row of units."""

    def __len__(self) -> int:
        return len(self.lines)

    def __getitem__(self, rows: slice | BoolArray) -> Self:
        return replace(self, cells=self.cells[rows], lines=self.lines[rows])

    @property
    def width(self) -> int:
        return int(self.cells.shape[1])

    def error(self, row: int, problem: str) -> InputError:
        return InputError(f"{self.path}, line {self.lines[row]}: {problem}.")

    def heading(self, column: int) -> str:
        return self.header[column] if column < len(self.header) else ""

    def texts(self, column: int) -> Texts:
        return self.cells[:, column] if column < self.width else np.full(len(self), "")

    def numbers(self, column: int, name: str, *, gaps: bool = False) -> FloatArray:
        """Return a column's numbers. With ``gaps``, a cell that is `MISSING` gives NaN."""
        texts = self.texts(column)
        try:
            values: FloatArray = texts.astype(np.float64)
        except ValueError:
            values = np.empty(len(texts))
            for row, text in enumerate(texts.tolist()):
                number = np.nan if gaps and text.lower() in MISSING else as_number(text)
                if number is None:
                    found = f"is {text[:40]!r}, not a number" if text else "is missing"
                    raise self.error(row, f"{name} {found}") from None
                values[row] = number
        self._check_marks(texts, values, name)
        return values

    def _check_marks(self, texts: Texts, values: FloatArray, name: str) -> None:
        """Refuse a column such as 987, 1,024, whose marks are more likely between thousands."""
        if not (hundreds := np.abs(values) >= 100).any():
            return
        for mark in ",.":
            marked = np.strings.find(texts, mark) >= 0
            rows = np.flatnonzero(marked)
            if len(rows) and hundreds[~marked].any() and all(map(THOUSANDS.fullmatch, texts[rows])):
                raise self.error(
                    rows[0],
                    f"{name} is {texts[rows[0]]!r}, which may be thousands or a fraction; "
                    "save the numbers without a mark between thousands",
                )


def read_table(path: Path, *, min_numbers: int) -> Table:
    """Read the table that starts at the first row with at least ``min_numbers`` numbers.

    Its header is the last row above the numbers that is that wide, if there is one.
    """
    if path.stat().st_size > MAX_FILE_BYTES:
        raise InputError(f"{path} is larger than {MAX_FILE_BYTES // 2**20} MB; split it.")
    lines = text_lines(path)
    probe = list(islice(lines, PROBE_LINES))

    def numeric(row: list[str]) -> bool:
        return _count_numbers(row) >= min_numbers

    ways = {separator: _rows(path, probe, separator) for separator in SEPARATORS}
    separator = max(ways, key=lambda way: sum(map(numeric, ways[way].values())))
    places, rows = list(ways[separator]), list(ways[separator].values())
    first = next((index for index, row in enumerate(rows) if numeric(row)), None)
    if first is None:
        raise InputError(f"{path} has no row with {min_numbers} or more numbers.")
    # A damaged first row is an error to report, not a title to skip.
    while first and 2 * _count_numbers(rows[first - 1]) >= min_numbers:
        first -= 1
    header = next((row for row in reversed(rows[:first]) if len(row) >= min_numbers), [])
    width = max(map(len, [header, *rows[first:]]))
    blocks, skipped = [], places[first]
    for block in _blocks(path, chain(probe[skipped:], lines), skipped, separator, header, width):
        if (block.lines[-1] - skipped) * width > MOST_CELLS:
            raise InputError(f"{path} has over {MOST_CELLS:,} cells; split it.")
        blocks.append(block)
    cells = np.concatenate([block.cells for block in blocks])
    return Table(path, header, cells, np.concatenate([b.lines for b in blocks]), rows[:first])


def read_blocks(path: Path, needed: Mapping[str, str]) -> Iterator[Table]:
    """Yield, some at a time, the rows below the first line that has every ``needed`` column.

    ``needed`` maps a column's name in messages to a pattern for `place`.
    """
    lines = text_lines(path)
    for skipped, line in enumerate(islice(lines, PROBE_LINES), 1):
        for separator in SEPARATORS:
            header = _cells(path, line, separator)
            if any(place(header, pattern) is None for pattern in needed.values()):
                continue
            for block in _blocks(path, lines, skipped, separator, header, len(header) + 1):
                if (beyond := block.texts(len(header)) != "").any():
                    raise block.error(beyond.argmax(), "the row has more cells than the header")
                yield block
            return
    raise InputError(f"{path} needs a header row that names the columns {', '.join(needed)}.")


def words(heading: str) -> str:
    """Return ``heading`` as lower-case words: ``accX_g`` gives ``acc x g``."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[a-zA-Z])(?=\d)", " ", heading)
    return " ".join(re.findall(r"[^\W_]+|°", spaced.lower()))


def place(header: list[str], pattern: str) -> int | None:
    """Return the first column whose heading, as `words`, matches ``pattern``."""
    return next((i for i, name in enumerate(header) if re.fullmatch(pattern, words(name))), None)


def as_number(text: str) -> float | None:
    try:
        # Some loggers end each row with a semicolon.
        return float(text.replace(",", ".").replace("\N{MINUS SIGN}", "-").rstrip(";"))
    except ValueError:
        return None


def decoded(content: bytes) -> CharsetMatch | None:
    """Return a file's text with its ``encoding``, or None if it is not text."""
    return from_bytes(content, cp_isolation=ENCODINGS, threshold=5).best()


def text_lines(path: Path) -> Iterator[str]:
    with io.BufferedReader(io.FileIO(path), PROBE_BYTES) as raw:
        if (start := decoded(raw.peek())) is None:
            raise InputError(f"{path} is not a text file; save it as CSV.")
        text = io.TextIOWrapper(raw, start.encoding, errors="replace")
        while line := text.readline(MOST_LINE_CHARACTERS):
            yield line.strip("\N{BYTE ORDER MARK} \n")


def _cells(path: Path, line: str, separator: str) -> list[str]:
    try:
        [cells] = csv.reader([line], delimiter=separator, skipinitialspace=True)
    except csv.Error as error:
        raise InputError(f"{path} is not a table: {error}.") from error
    return [cell.strip() for cell in cells]


def _rows(path: Path, lines: list[str], separator: str) -> dict[int, list[str]]:
    """Return the cells of each line that has any, by its index, less empty ones at its end."""
    rows = {}
    for index, line in enumerate(lines):
        cells = _cells(path, line, separator)
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            rows[index] = cells
    return rows


def _count_numbers(cells: list[str]) -> int:
    return sum(as_number(cell) is not None for cell in cells)


def _blocks(
    path: Path, lines: Iterator[str], skipped: int, separator: str, header: list[str], width: int
) -> Iterator[Table]:
    """Yield ``lines``, which follow ``skipped`` others, as tables that are never empty."""
    # Strictly, or a quote that is never closed would swallow the rest of the file.
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    numbered = ((skipped + reader.line_num, *row) for row in reader)
    heading = np.array([*header, *[""] * (width - len(header))], StringDType())
    try:
        while block := list(islice(numbered, max(1, BLOCK_CELLS // width))):
            line_numbers, *columns = islice(zip_longest(*block, fillvalue=""), 1 + width)
            columns += [("",) * len(block)] * (width - len(columns))
            cells = np.strings.strip(np.array(columns, StringDType())).T
            if (kept := (cells != "").any(axis=1) & (cells != heading).any(axis=1)).any():
                yield Table(path, header, cells, np.array(line_numbers))[kept]
    except csv.Error as error:
        line = skipped + reader.line_num
        raise InputError(f"{path}, line {line}: this is not a table ({error}).") from error
