"""Cut whole lines of text into cells."""

import csv
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from pipeline.errors import InputError
from pipeline.formats.tables import Texts, as_array
from pipeline.recording import IntArray

SPACE = " \t\N{NO-BREAK SPACE}\N{BYTE ORDER MARK}"
# Arrow's own reader pays for each column, so it is the quicker only on a narrow table.
MOST_EVEN_COLUMNS = 100


class Split(NamedTuple):
    """What a `Table` is made of. Each array has shape (n_rows,)."""

    cells: Texts
    lines: IntArray
    starts: IntArray
    counts: IntArray
    steps: IntArray
    used: IntArray
    """A row's cells up to the last that holds anything. A blank row has 0 or less."""


def split(path: Path, text: str, separator: str, line: int) -> Split:
    """Split ``text``, which follows ``line`` lines of its file."""
    return _even(text, separator, line) or _ragged(path, text, separator, line)


def _even(text: str, separator: str, line: int) -> Split | None:
    """Read unquoted rows of one length, as most are, column by column."""
    width = text.count(separator, 0, text.find("\n")) + 1
    if separator == " " or '"' in text or not 1 < width <= MOST_EVEN_COLUMNS:
        return None
    names, raw = list(map(str, range(width))), text.encode()
    try:
        table = arrow_csv.read_csv(
            pa.py_buffer(raw),
            arrow_csv.ReadOptions(use_threads=False, column_names=names, block_size=len(raw) + 1),
            arrow_csv.ParseOptions(delimiter=separator, quote_char=False, ignore_empty_lines=False),
            arrow_csv.ConvertOptions(
                check_utf8=False, column_types=dict.fromkeys(names, pa.large_string())
            ),
        )
    except pa.ArrowInvalid:
        return None
    cells = _finished([part for column in table.columns for part in column.chunks], text, separator)
    rows = np.arange(len(table))
    filled = _sizes(cells).reshape(width, -1) > 0
    counts = np.full(len(rows), width)
    used = counts if filled.all() else (filled * np.arange(1, width + 1)[:, None]).max(axis=0)
    return Split(cells, line + 1 + rows, rows, counts, np.full(len(rows), len(rows)), used)


def _ragged(path: Path, text: str, separator: str, line: int) -> Split:
    texts = pc.split_pattern(pa.array([text.removesuffix("\n")], pa.large_string()), "\n").values
    if separator == " ":
        texts = pc.utf8_trim(texts, SPACE)
    rows = (
        pc.utf8_split_whitespace(texts) if separator == " " else pc.split_pattern(texts, separator)
    )
    cells, lines = rows.values, line + 1 + np.arange(len(rows))
    if '"' in text:
        quoted = pc.and_(pc.starts_with(cells, '"'), pc.ends_with(cells, '"'))
        if 2 * quoted.true_count == text.count('"') and not pc.equal(cells, '"').true_count:
            cells = pc.utf8_trim(cells, '"')
        else:
            # Strictly, or a quote that is never closed would swallow the rest of the file.
            reader = csv.reader(
                (own + "\n" for own in texts.to_pylist()),
                delimiter=separator,
                skipinitialspace=True,
                strict=True,
            )
            try:
                ends, found = zip(*((reader.line_num, row) for row in reader), strict=True)
            except csv.Error as error:
                line += reader.line_num
                raise InputError(f"{path}, line {line}: this is not a table ({error}).") from error
            rows = pa.array(found, pa.list_(cells.type))
            cells, lines = rows.values, line + np.array(ends)
    cells = _finished([cells], text, separator)
    used = counts = as_array(rows.value_lengths()).astype(np.int64)
    starts = np.cumsum(counts) - counts
    if not (sizes := _sizes(cells)).all():
        filled = np.append(-1, np.flatnonzero(sizes))
        used = filled[np.searchsorted(filled, starts + counts) - 1] + 1 - starts
    return Split(cells, lines, starts, counts, np.ones_like(counts), used)


def _finished(parts: list[Texts], text: str, separator: str) -> Texts:
    cells = pa.concat_arrays([*parts, pa.array([""], pa.large_string())])
    is_padded = any(space in text for space in SPACE.replace(separator, ""))
    return pc.utf8_trim(cells, SPACE) if is_padded else cells


def _sizes(cells: Texts) -> IntArray:
    return np.asarray(as_array(pc.binary_length(cells))[:-1])
