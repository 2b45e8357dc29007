"""Tables with a header that are too long to hold as text, read a block of rows at a time."""

import csv
import re
from collections.abc import Iterator, Mapping
from datetime import datetime
from itertools import islice
from pathlib import Path

import numpy as np
from charset_normalizer import from_bytes

from pipeline.errors import InputError
from pipeline.formats.tables import PROBE_LINES, SEPARATORS, Table
from pipeline.recording import FloatArray

BLOCK_CELLS = 400_000
MOST_LINE_CHARACTERS = 2**20
DAY_S = 86_400


def place(header: list[str], pattern: str) -> int | None:
    """Return the first column whose name matches ``pattern``."""
    return next((i for i, name in enumerate(header) if re.fullmatch(pattern, name)), None)


def blocks(path: Path, needed: Mapping[str, str]) -> Iterator[Table]:
    """Yield the rows below the first line that matches every pattern in ``needed``.

    The header's names come in lower case, as words joined by ``_``.
    """
    with path.open("rb") as raw:
        start = raw.read(2**16)
    guess = from_bytes(start).best()
    if guess is None:
        raise InputError(f"{path} is not a text file; save it as CSV.")
    with path.open(encoding=guess.encoding, errors="replace") as file:
        lines = iter(lambda: file.readline(MOST_LINE_CHARACTERS), "")
        try:
            above, separator, header = _header(path, lines, needed)
            reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
            body = (
                (above + reader.line_num, [cell.strip() for cell in row])
                for row in reader
                if any(map(str.strip, row)) and not _is_heading(row, header, reader.line_num)
            )
            while block := list(islice(body, max(1, BLOCK_CELLS // len(header)))):
                table = Table(path, header, [row for _, row in block], [line for line, _ in block])
                for index, row in enumerate(table.rows):
                    if any(row[len(header) :]):
                        raise table.error(index, "the row has more cells than the header")
                yield table
        except csv.Error as error:
            raise InputError(f"{path} is not a table: {error}.") from error


def _name(cell: str) -> str:
    return "_".join(re.findall(r"[^\W_]+", cell.lower()))


def _is_heading(row: list[str], header: list[str], below: int) -> bool:
    """The header again, or a row of units under it. Other units than ours are an error."""
    if below == 1 and not re.search(r"\d|\b(mm|cm|ms)\b", " ".join(row)):
        return True
    return _name(row[0]) == (header[0] or None)


def _header(
    path: Path, lines: Iterator[str], needed: Mapping[str, str]
) -> tuple[int, str, list[str]]:
    for number, line in enumerate(islice(lines, PROBE_LINES), 1):
        for separator in SEPARATORS:
            [cells] = csv.reader([line], delimiter=separator, skipinitialspace=True)
            header = [_name(cell) for cell in cells]
            if all(place(header, pattern) is not None for pattern in needed.values()):
                return number, separator, header
    raise InputError(f"{path} needs a header row that names the columns {', '.join(needed)}.")


def finite_numbers(table: Table, column: int) -> FloatArray:
    values = table.numbers(column, table.header[column])
    if not (possible := np.abs(values) < 1e13).all():
        row = int(possible.argmin())
        raise table.error(row, f"{table.header[column]} is {values[row]:g}, which it can't be")
    return values


def seconds(table: Table, column: int, last_s: float | None) -> FloatArray:
    """Read seconds, ``HH:MM:SS.fff`` or ISO dates, which must not run backward from ``last_s``."""
    texts = table.texts(column)
    if ":" not in texts[0]:
        time_s = finite_numbers(table, column)
        if table.header[column].endswith("_ms"):
            time_s = time_s / 1000
        elif time_s.max() > 1e11:
            raise table.error(int(time_s.argmax()), "the time is not in seconds; call it time_ms")
    else:
        time_s = np.array([_clock_s(table, row, text) for row, text in enumerate(texts)])
        steps_s = np.diff(time_s, prepend=time_s[0] if last_s is None else last_s)
        if time_s.max() <= DAY_S:
            time_s = time_s + DAY_S * np.cumsum(np.floor(0.5 - steps_s / DAY_S).clip(0))
    backward = np.diff(time_s, prepend=time_s[0] if last_s is None else last_s) < 0
    if backward.any():
        raise table.error(int(backward.argmax()), "time runs backward; sort the rows by time")
    return time_s


def _clock_s(table: Table, row: int, text: str) -> float:
    if clock := re.fullmatch(r"(\d\d?):(\d\d):(\d\d(?:[.,]\d*)?)", text):
        return int(clock[1]) * 3600 + int(clock[2]) * 60 + float(clock[3].replace(",", "."))
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise table.error(row, f"the time {text[:40]!r} is not like 14:05:09.250") from None
    return (moment - datetime(1970, 1, 1, tzinfo=moment.tzinfo)).total_seconds()
