"""Rows of cells from a text file, and their numbers. `layouts` reads them."""

import logging
import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.errors import InputError
from pipeline.recording import BoolArray, FloatArray, IntArray

logger = logging.getLogger(__name__)

Texts = Any
"""An Arrow array of strings. Python's own take ten times the time and the memory."""

MISSING = frozenset({"", "na", "n/a", "#n/a", "nan", "null", "none", "-"})
THOUSANDS = r"^\W?[1-9]\d?[.,]\d{3}$"


class Skipped:
    """Counts the rows of one file that are left out, so that none goes without a word."""

    def __init__(self, path: Path) -> None:
        self.path, self.found = path, dict[str, tuple[int, int]]()

    def add(self, why: str, lines: IntArray | FloatArray) -> None:
        if len(lines):
            count, first = self.found.get(why, (0, int(lines[0])))
            self.found[why] = count + len(lines), first

    def report(self) -> None:
        for why, (count, first) in self.found.items():
            rows = f"{count:,} rows" if count > 1 else "1 row"
            logger.warning("%s: skipped %s %s, from line %d.", self.path, rows, why, first)


@dataclass(frozen=True)
class Table:
    path: Path
    header: list[str]
    width: int
    cells: Texts
    """Every cell, row by row or column by column, and an empty one at the end."""
    rows: IntArray
    """Shape (n_rows, 5): each row's line, how many rows came before it (skipped ones too), its
    first place in `cells`, its number of cells, and how far apart in `cells` they are."""
    title: str = ""
    """Whatever stands above the header."""
    units: list[list[str]] = field(default_factory=list)
    """The rows between the header and the numbers."""

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, rows: slice | BoolArray) -> Self:
        return replace(self, rows=self.rows[rows])

    @property
    def lines(self) -> IntArray:
        return self.rows[:, 0]

    @property
    def ordinals(self) -> IntArray:
        return self.rows[:, 1]

    def error(self, row: int | np.integer[Any], problem: str) -> InputError:
        return InputError(f"{self.path}, line {self.lines[row]}: {problem}.")

    def place(self, pattern: str) -> int:
        """Return the column that `layouts.read_named` has found by ``pattern``."""
        name = self.header[column := place(self.header, pattern) or 0]
        if list(map(words, self.header)).count(words(name)) > 1:
            raise InputError(f"{self.path} has the column {name} twice.")
        return column

    def heading(self, column: int) -> str:
        """Return all that is said above a column: its name, and perhaps a unit below that."""
        said = (row[column] for row in (self.header, *self.units) if column < len(row))
        return " ".join(said).strip()

    def column(self, column: int) -> Texts:
        starts, counts, steps = self.rows.T[2:]
        places = np.where(column < counts, starts + column * steps, len(self.cells) - 1)
        if len(places) and (places[1:] - places[:-1] == 1).all():
            return self.cells.slice(places[0], len(places))
        return self.cells.take(places)

    def texts(self, column: int) -> list[str]:
        return list(self.column(column).to_pylist())

    def row(self, row: int) -> list[str]:
        *_, start, count, step = self.rows[row].tolist()
        own = self.cells.take(start + step * np.arange(count))
        return [*own.to_pylist(), *[""] * (self.width - count)]

    def numbers(self, column: int, name: str = "", *, gaps: bool = False) -> FloatArray:
        """Return a column's numbers. Only with ``gaps`` may a cell be `MISSING`: it gives NaN."""
        texts, name = self.column(column), name or self.heading(column) or f"column {column + 1}"
        try:
            # Arrow is slow to fail on a whole column, so its start goes first.
            texts[:100].cast(pa.float64())
            values: FloatArray = as_array(texts.cast(pa.float64()))
        except pa.ArrowInvalid:
            values = self._spelled_numbers(texts, name, gaps)
        if not (gaps or (possible := np.abs(values) < 1e20).all()):
            raise self.error(row := possible.argmin(), f"{name} is {values[row]:g}, not a number")
        self._check_marks(texts, values, name)
        return values

    def block(self, columns: Iterable[int], *, gaps: bool = False) -> FloatArray:
        """Return the `numbers` of several columns, shape (n_rows, n_columns)."""
        # With each column together in memory, a test across a row's few cells is far quicker.
        return np.array([self.numbers(column, gaps=gaps) for column in columns]).T

    def _spelled_numbers(self, texts: Texts, name: str, gaps: bool) -> FloatArray:
        """Read each different text once: a sensor has few values."""
        coded = texts.dictionary_encode()
        spellings, which = coded.dictionary.to_pylist(), as_array(coded.indices)
        numbers = [np.nan if gaps and t.lower() in MISSING else as_number(t) for t in spellings]
        if None in numbers:
            text = spellings[wrong := numbers.index(None)]
            found = f"is {text[:40]!r}, not a number" if text else "is missing"
            raise self.error((which == wrong).argmax(), f"{name} {found}")
        values: FloatArray = np.array(numbers, float)[which]
        return values

    def _check_marks(self, texts: Texts, values: FloatArray, name: str) -> None:
        """Refuse a column such as 987, 1,024, whose marks are more likely between thousands."""
        hundreds = np.abs(values) >= 100
        if not hundreds.any() or hundreds.all():
            return
        for mark in ",.":
            marked = as_array(pc.match_substring(texts, mark))
            alike = pc.match_substring_regex(texts.filter(marked), THOUSANDS)
            if hundreds[~marked].any() and pc.all(alike).as_py():
                raise self.error(
                    row := int(marked.argmax()),
                    f"{name} is {texts[row].as_py()!r}, which may be thousands or a fraction; "
                    "save the numbers without a mark between thousands",
                )


def as_array(column: Any) -> Any:
    return column.to_numpy(zero_copy_only=False)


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
