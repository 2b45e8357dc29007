"""Read a list of residents, rooms and sensors as people really save it."""

import csv
import io
import re
import unicodedata
import zipfile
from collections.abc import Iterable, Iterator
from datetime import date, datetime
from itertools import islice
from typing import Any

import msgspec
from dateutil import parser
from django.core.exceptions import ValidationError

from harweb.core.dates import check_year
from pipeline.errors import InputError
from pipeline.formats import tables

MAX_BYTES = 2 * 2**20
MAX_UNPACKED_BYTES = 20 * 2**20
MAX_ROWS = 1000
MAX_COLUMNS = 100
# Blank rows included.
MAX_LINES = 20_000
HEADER_WITHIN = 30
# A workbook stores a text once, however many cells show it. So these count what is shown.
MAX_CHARACTERS = 2 * MAX_BYTES
MAX_CELL = 32_767
TOO_LARGE = "The workbook is too large. Save only the list."
# Each column, and its headings in lower case without spaces or punctuation.
HEADINGS = {
    "id": r"(external|resident|patient|client)?(id|ref|reference)|(resident|patient)(no|number)",
    "name": r"(full|residents?|patient)?name|resident|patient",
    "first_name": r"(first|given|fore)names?",
    "last_name": r"(last|family|sur)name",
    "ward": r"ward(name)?",
    "room": r"room(no|number|name|id)?",
    "admitted": r"admitted(on|at|date)?|admission(date)?|dateofadmission|dateadmitted|since",
    "sensor": r"sensor(id|serial|no|number)?|serial(no|number)?",
    "signal": r"signal|sensor(type|kind)",
    "placement": r"(sensor)?placement|worn(at|on|where)?|where(itis)?worn",
    "gateway": r"gateway(name)?",
}
NUMERIC_DATE = re.compile(r"(?<![\d:])(\d{1,2}) ?([./ -]) ?(\d{1,2}) ?\2 ?(\d{4}|\d{2})\b")


class Row(msgspec.Struct, omit_defaults=True):
    where: str
    id: str = ""
    name: str = ""
    ward: str = ""
    room: str = ""
    admitted: date | None = None
    sensor: str = ""
    signal: str = ""
    placement: str = ""
    gateway: str = ""
    has_sensor_cell: bool = False
    """Its sheet has that column, so that an empty cell means no sensor."""


def plain(text: str) -> str:
    return re.sub(r"[\W_]", "", text.casefold())


def read(content: bytes) -> tuple[list[Row], list[str]]:
    """Return the rows of a CSV or xlsx file, and the headings that were not understood."""
    if len(content) > MAX_BYTES:
        raise InputError(f"The file is larger than {MAX_BYTES // 2**20} MB.")
    found: list[tuple[str, dict[str, str]]] = []
    ignored: list[str] = []
    for sheet, lines in _workbook(content) if content.startswith(b"PK\3\4") else _text(content):
        if len(lines) > MAX_LINES:
            raise InputError(f"The file has more than {MAX_LINES:,} lines; split it.")
        if (start := _header(lines)) is None:
            continue
        header, columns = lines[start], _columns(lines[start])
        ignored += [text for i, text in enumerate(header) if text and i not in columns]
        if twice := [c for c in HEADINGS if list(columns.values()).count(c) > 1]:
            both = " and ".join(header[i] for i, name in columns.items() if name == twice[0])
            raise InputError(f"The columns {both} mean the same; keep one.")
        for number, cells in enumerate(lines[start + 1 :], start + 2):
            where = f"{sheet}, row {number}" if sheet else f"Row {number}"
            own = {name: cells[i] for i, name in columns.items() if i < len(cells) and cells[i]}
            if own and cells != header:
                if any(cells[len(header) :]):
                    raise InputError(f"{where} has more cells than the header has columns.")
                blank = {"sensor": ""} if "sensor" in columns.values() else {}
                found.append((where, blank | own))
    if not found:
        raise InputError("No list was found. It needs a header row, such as: ID, Name, Room.")
    if len(found) > MAX_ROWS:
        raise InputError(f"The list has more than {MAX_ROWS:,} rows; split it.")
    day_first = _day_first(cells.get("admitted", "") for _, cells in found)
    return [_row(where, cells, day_first) for where, cells in found], ignored


def _tidy(value: Any) -> str:
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    text = "" if value is None else str(value).replace("\0", "")
    text = " ".join(unicodedata.normalize("NFC", text).split())
    # People type a dash for "none", which would otherwise become a sensor or a room.
    return text if text.strip("-\N{EN DASH}\N{EM DASH}") else ""


def _text(content: bytes) -> list[tuple[str, list[list[str]]]]:
    decoded = tables.decoded(content)
    if decoded is None or content.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError("This is neither CSV nor xlsx. Save it as one of them.")

    def split(separator: str, most: int) -> list[list[str]]:
        text = io.StringIO(str(decoded), newline="")
        lines = csv.reader(text, delimiter=separator, skipinitialspace=True)
        return [list(map(_tidy, cells)) for cells in islice(lines, most)]

    def headings(separator: str) -> int:
        return max((len(_columns(cells)) for cells in split(separator, HEADER_WITHIN)), default=0)

    try:
        return [("", split(max(",;\t|", key=headings), MAX_LINES + 1))]
    except csv.Error as error:
        raise InputError(f"The file is not a table: {error}.") from error


def _workbook(content: bytes) -> list[tuple[str, list[list[str]]]]:
    import openpyxl  # Slow to import, and rarely needed.

    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise InputError(TOO_LARGE)
        book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
        sheets = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"][:10]
        return list(_sheets(sheets))
    except InputError:
        raise
    except Exception as error:
        # openpyxl has no error of its own for a damaged file.
        raise InputError("The workbook cannot be read. Save it again as xlsx or CSV.") from error


def _sheets(sheets: list[Any]) -> Iterator[tuple[str, list[list[str]]]]:
    left = MAX_CHARACTERS
    for sheet in sheets:
        sheet.reset_dimensions()
        lines = []
        for row in islice(sheet.iter_rows(), MAX_LINES + 1):
            cells = row[:MAX_COLUMNS]
            sizes = [len(cell.value) for cell in cells if isinstance(cell.value, str)]
            # Like a separator in a CSV file, an empty cell has its cost too.
            left -= sum(sizes) + 2 * len(cells)
            if left < 0 or max(sizes, default=0) > MAX_CELL:
                raise InputError(TOO_LARGE)
            lines.append([_shown(cell) for cell in cells])
        # No longer than Excel allows, since every row's place repeats it.
        yield sheet.title[:31], lines


def _shown(cell: Any) -> str:
    if cell.value is None:
        return ""
    # An ID typed as 0042 is stored as 42, with a format that pads it.
    padded = isinstance(cell.value, int) and re.fullmatch("0{1,64}", cell.number_format)
    return _tidy(cell.value).zfill(len(cell.number_format) if padded else 0)


def _columns(cells: list[str]) -> dict[int, str]:
    return {
        index: name
        for index, text in enumerate(cells[:MAX_COLUMNS])
        for name, pattern in HEADINGS.items()
        if re.fullmatch(pattern, plain(text))
    }


def _header(lines: list[list[str]]) -> int | None:
    counts = [len(_columns(cells)) for cells in lines[:HEADER_WITHIN]]
    return counts.index(max(counts)) if any(counts) else None


def _day_first(texts: Iterable[str]) -> bool | None:
    """Say which way round the list writes its dates, if some of them can be read only one way."""
    found = filter(None, map(NUMERIC_DATE.search, texts))
    ways = {int(m[1]) > 12 for m in found if m[2] != "." and max(int(m[1]), int(m[3])) > 12}
    return ways.pop() if len(ways) == 1 else None


def _date(text: str, where: str, day_first: bool | None) -> date:
    if numeric := NUMERIC_DATE.search(text):
        one, two = int(numeric[1]), int(numeric[3])
        # Wherever dates are written with full stops, the day comes first.
        day_first = True if numeric[2] == "." else day_first
        if day_first is None and one != two and max(one, two) <= 12:
            raise InputError(
                f"{where}: the date {text} could have its day or its month first. "
                "Write it as year-month-day."
            )
    try:
        # With two different defaults, a date that lacks a part comes out two ways.
        [day] = {
            parser.parse(
                text, default=default, dayfirst=bool(numeric and day_first), ignoretz=True
            ).date()
            for default in (datetime(2001, 1, 1), datetime(2002, 3, 3))  # noqa: DTZ001
        }
        if re.fullmatch(r"\d{1,7}", text):
            raise ValueError
    except (ValueError, OverflowError):
        raise InputError(f"{where}: {text[:40]} is not a whole date.") from None
    try:
        check_year(day)
    except ValidationError as error:
        raise InputError(f"{where}: {error.message}") from None
    return day


def _row(where: str, cells: dict[str, str], day_first: bool | None) -> Row:
    parts = [cells.pop("first_name", ""), cells.pop("last_name", "")]
    if whole := cells.pop("name", ""):
        # Beside a column of first names or of surnames, "Name" holds the other half.
        parts = (
            [p or whole for p in parts]
            if sum(map(bool, parts)) == 1 and "".join(parts) not in whole
            else [whole]
        )
    admitted = cells.pop("admitted", "")
    day = _date(admitted[:60], where, day_first) if admitted else None
    name = " ".join(filter(None, parts))
    return Row(where, name=name, admitted=day, has_sensor_cell="sensor" in cells, **cells)
