"""A CSV or xlsx file's cells, as a spreadsheet shows them."""

import codecs
import csv
import io
import re
import unicodedata
import zipfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, NamedTuple

import chardet

from pipeline.errors import InputError

MAX_BYTES = 2 * 2**20
MAX_UNPACKED_BYTES = 20 * 2**20
MAX_SHEETS, MAX_COLUMNS = 30, 100
# Blank rows included.
MAX_LINES = 20_000
# A workbook stores a text once, however many cells show it. So these count what is shown.
MAX_CHARACTERS = 2 * MAX_BYTES
MAX_CELL = 32_767
TOO_LARGE = "The workbook is too large. Save only the list."
ZIP, OLD_WORKBOOK = b"PK\3\4", b"\xd0\xcf\x11\xe0"
FORMAT_PART = re.compile(r'"[^"]*"|[\\_*].|\[[^]]*\]|.')


@dataclass
class Sheet:
    name: str
    lines: list[list[str]] = field(default_factory=list)
    hidden: bool = False
    left_out: dict[int, str] = field(default_factory=dict)
    """Why a line, by its index, does not count as a row of the list."""


class Spelling(NamedTuple):
    encoding: str
    names: str
    """Some of the cells with accents, as this encoding reads them."""


def read(content: bytes, encoding: str, fit: Callable[[list[list[str]]], int]) -> list[Sheet]:
    """``fit`` says how much lines look like a list, which tells a CSV file's separator."""
    if len(content) > MAX_BYTES:
        raise InputError(f"The file is larger than {MAX_BYTES // 2**20} MB.")
    sheets = _workbook(content) if content.startswith(ZIP) else [_text(content, encoding, fit)]
    if any(len(sheet.lines) > MAX_LINES for sheet in sheets):
        raise InputError(f"The file has more than {MAX_LINES:,} lines; split it.")
    return sheets


def _encodings(content: bytes) -> list[str]:
    """Return those that the file may be in, the likeliest first. Unicode leaves no doubt."""
    found = chardet.detect_all(content, ignore_threshold=True, max_bytes=MAX_BYTES)
    return [guess["encoding"] for guess in found if guess["encoding"]]


def spellings(content: bytes) -> list[Spelling]:
    """Return each encoding that the accents may be in, the likeliest first, if there is doubt."""
    encodings = [] if content.startswith(ZIP) else _encodings(content)
    accented = dict.fromkeys(c for c in re.split(rb'[,;\t"\r\n]', content) if not c.isascii())
    found = []
    for encoding in encodings if len(encodings) > 1 else []:
        with suppress(UnicodeError):
            names = ", ".join(cell.decode(encoding)[:40] for cell in islice(accented, 5))
            if b"ID, name".decode(encoding) == "ID, name" and names:
                found.append(Spelling(encoding, tidy(names)))
    return found


def tidy(text: str) -> str:
    text = " ".join(unicodedata.normalize("NFC", text.replace("\0", "")).split())
    # People type a dash for "none", which would otherwise become a sensor or a room.
    return text if text.strip("-\N{EN DASH}\N{EM DASH}") else ""


def _text(content: bytes, encoding: str, fit: Callable[[list[list[str]]], int]) -> Sheet:
    if not (known := _encodings(content)) or content.startswith(OLD_WORKBOOK):
        raise InputError("This is neither CSV nor xlsx. Save it as one of them.")
    try:
        if encoding and len(known) > 1:
            known = [
                {codecs.lookup(name).name: name for name in known}[codecs.lookup(encoding).name]
            ]
        decoded = content.decode(known[0])
    except (LookupError, ValueError):
        raise InputError("The file is not in that encoding. Save it as CSV UTF-8.") from None

    def split(separator: str, most: int) -> list[list[str]]:
        text = io.StringIO(decoded, newline="")
        lines = csv.reader(text, delimiter=separator, skipinitialspace=True)
        return [list(map(tidy, cells)) for cells in islice(lines, most)]

    try:
        return Sheet("", split(max(",;\t|", key=lambda way: fit(split(way, 50))), MAX_LINES + 1))
    except csv.Error as error:
        raise InputError(f"The file is not a table: {error}.") from error


def _workbook(content: bytes) -> list[Sheet]:
    import openpyxl  # Slow to import, and rarely needed.

    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise InputError(TOO_LARGE)
        book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
        if len(book.worksheets) > MAX_SHEETS:
            raise InputError(TOO_LARGE)
        return list(_sheets(book.worksheets))
    except InputError:
        raise
    except Exception as error:
        # openpyxl has no error of its own for a damaged file.
        raise InputError("The workbook cannot be read. Save it again as xlsx or CSV.") from error


def _sheets(worksheets: list[Any]) -> Iterator[Sheet]:
    left = MAX_CHARACTERS

    def spend(*sizes: int) -> None:
        nonlocal left
        # Like a separator in a CSV file, an empty cell has its cost too.
        left -= sum(sizes) + 2 * len(sizes)
        if left < 0 or max(sizes, default=0) > MAX_CELL:
            raise InputError(TOO_LARGE)

    for worksheet in worksheets:
        # No longer than Excel allows, since every row's place repeats it.
        sheet = Sheet(worksheet.title[:31], hidden=worksheet.sheet_state != "visible")
        worksheet.reset_dimensions()
        for index, row in enumerate(
            islice(worksheet.iter_rows(), 0 if sheet.hidden else MAX_LINES + 1)
        ):
            cells = row[:MAX_COLUMNS]
            spend(*(len(cell.value) if isinstance(cell.value, str) else 0 for cell in cells))
            sheet.lines.append([_shown(cell) for cell in cells])
            struck = [cell.font.strike for cell in cells if cell.value is not None]
            if 2 * sum(map(bool, struck)) > len(struck):
                sheet.left_out[index] = "It is struck through."
        if sheet.lines:
            _hide_and_merge(worksheet, sheet, spend)
        yield sheet


def _hide_and_merge(worksheet: Any, sheet: Sheet, spend: Callable[[int], None]) -> None:
    """openpyxl tells of these only outside read-only mode, where one merge can fill the memory."""
    from defusedxml.ElementTree import iterparse
    from openpyxl.utils import range_boundaries

    number = 0
    with worksheet._get_source() as source:
        for _, element in iterparse(source):
            if element.tag.endswith("}row"):
                number = int(element.get("r", number + 1))
                if element.get("hidden") in ("1", "true") or element.get("ht") == "0":
                    sheet.left_out[number - 1] = "It is hidden, or filtered out."
            elif element.tag.endswith("}mergeCell"):
                left, top, right, bottom = (n or 1 for n in range_boundaries(element.attrib["ref"]))
                lines = sheet.lines[top - 1 : bottom] if left <= MAX_COLUMNS else []
                for line in lines:
                    line += [""] * (left - len(line))
                    line[left - 1] = lines[0][left - 1]
                    spend(len(line[left - 1]))
                if right - left > 1 and lines and sum(map(bool, lines[0])) == 1:
                    sheet.left_out |= dict.fromkeys(
                        range(top - 1, top - 1 + len(lines)), "It is a heading."
                    )
            element.clear()


def _shown(cell: Any) -> str:
    value = cell.value
    if isinstance(value, int | float) and not isinstance(value, bool):
        return tidy(_number_shown(value, cell.number_format[:64].split(";")[0]))
    return "" if value is None else tidy(str(value))


def _number_shown(value: float, layout: str) -> str:
    """An ID typed as 012 345 is stored as 12345, with a layout that pads and parts it."""
    parts = [p for p in FORMAT_PART.findall(layout) if p[0] not in "[_*,"]
    if abs(value) >= 1e15:
        # A spreadsheet keeps 15 digits.
        return f"{value:E}"
    if value < 0 or not {*parts} & {*"0#"} or {*parts} & {*"%Ee/"}:
        return f"{value:.15g}"
    point = parts.index(".") if "." in parts else len(parts)
    places = [part for part in parts[point:] if part in "0#?"]
    whole, _, fraction = f"{value:.{len(places)}f}".partition(".")
    fraction = fraction.rstrip("0").ljust(places.count("0"), "0")
    digits, shown = list(whole), ""
    first = next((i for i, part in enumerate(parts[:point]) if part in "0#?"), None)
    for index, part in reversed(list(enumerate(parts[:point]))):
        if part not in "0#?":
            shown = part.strip('"\\') + shown
        elif index == first:
            shown = ("".join(digits) or part.strip("#?")) + shown
        else:
            shown = (digits.pop() if digits else part.strip("#?")) + shown
    after = "".join(part.strip('"\\') for part in parts[point + 1 :] if part not in "0#?")
    return whole * (first is None) + shown + f".{fraction}" * bool(fraction) + after
