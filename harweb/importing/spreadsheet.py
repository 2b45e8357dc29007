"""Read a list of residents, rooms and sensors as people really keep it."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from datetime import date
from itertools import accumulate, zip_longest

import msgspec
from django.utils import timezone

from harweb.importing import dates, doubts, sheets
from harweb.importing.sheets import MAX_COLUMNS, Sheet
from pipeline.errors import InputError

MAX_ROWS = 1000
HEADER_WITHIN = 30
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
    # These only say whether the person is here, and a list may have several.
    "left": r"(dateof|date)?(discharged?|death|died|deceased|left|leaving|departed|departure|end"
    r"|movedout|moveout)(on|at|date)?",
    "status": r"(resident|patient|bed|occupancy)?status",
    "present": r"(is)?(active|current|present)",
}
PRESENCE = ("left", "status", "present")
STAFF_HEADING = r"role|job(title)?|position|(staff|employee|payroll)(id|no|number|name)"
Cells = dict[str, str]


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
    left_out: str = ""
    """Why it is not imported."""
    problem: str = ""
    warnings: list[str] = []


def plain(text: str) -> str:
    return re.sub(r"[\W_]", "", text.casefold())


def read(content: bytes, encoding: str = "") -> tuple[list[Row], list[str]]:
    """Return the rows of a CSV or xlsx file, and the columns that were not understood."""
    rows: list[Row] = []
    ignored: list[str] = []
    book = sheets.read(content, encoding, lambda lines: len(_columns(_header(lines)[2])))
    for sheet in book:
        top, start, header = _header(sheet.lines)
        if not (why := _other_list(sheet, top, header, is_alone=len(book) == 1)):
            own = list(_rows(sheet, top, start, header))
            why = _clash(rows, own)
        if not why:
            rows += own
            ignored += _ignored(sheet.lines[start:], header)
        elif sheet.name and (sheet.hidden or any(map(any, sheet.lines))):
            rows.append(Row("The whole sheet", name=sheet.name, left_out=why))
    if all(row.where == "The whole sheet" for row in rows):
        why = "".join(f" {row.name}: {row.left_out}" for row in rows if len(book) > 1)
        raise InputError(f"No list was found. It needs a header row, such as: ID, Name, Room.{why}")
    if len(kept := [row for row in rows if not row.left_out]) > MAX_ROWS:
        raise InputError(f"The list has more than {MAX_ROWS:,} rows; split it.")
    _note_short_ids(kept)
    return rows, ignored


def _columns(cells: list[str]) -> dict[int, str]:
    return {
        index: name
        for index, text in enumerate(map(plain, cells[:MAX_COLUMNS]))
        for name, pattern in HEADINGS.items()
        if re.fullmatch(pattern, text)
    }


def _header(lines: list[list[str]]) -> tuple[int, int, list[str]]:
    """Return the index of its first line, that of the line below it, and its headings."""

    def count(cells: list[str]) -> int:
        return len(set(_columns(cells).values()))

    if not any(counts := list(map(count, lines[:HEADER_WITHIN]))):
        return 0, 0, []
    best = counts.index(max(counts))
    for below in lines[best + 1 : best + 2]:
        both = _two_rows(lines[best], below)
        if count(both) >= counts[best] and any(below[i] for i in _columns(both) if i < len(below)):
            return best, best + 2, both
    if best and count(both := _two_rows(lines[best - 1], lines[best])) > counts[best]:
        return best - 1, best + 1, both
    return best, best + 1, lines[best]


def _two_rows(upper: list[str], lower: list[str]) -> list[str]:
    """Join headings such as Sensor, which spans two columns, with ID and Type below it."""
    pairs = list(zip_longest(upper[:MAX_COLUMNS], lower[:MAX_COLUMNS], fillvalue=""))
    spans: Iterator[str] = accumulate([above for above, _ in pairs], lambda left, own: own or left)
    return [
        next((t for t in (f"{span} {own}", f"{own} {span}") if _columns([t])), own)
        if own
        else above
        for span, (above, own) in zip(spans, pairs, strict=True)
    ]


def _other_list(sheet: Sheet, top: int, header: list[str], *, is_alone: bool) -> str:
    """Say why a sheet is not a list for this ward, if it is not."""
    columns = set(_columns(header).values())
    if sheet.hidden:
        return "It is hidden."
    if not columns:
        return "It has no header row."
    if is_alone:
        return ""
    titles = [sheet.name, *(line[0] for line in sheet.lines[:top] if line and not any(line[1:]))]
    is_staff = any(re.fullmatch(STAFF_HEADING, plain(text)) for text in header)
    if any(map(doubts.OTHER_LIST.search, titles)) or is_staff:
        return "It seems to list staff, or people who do not live here now."
    return "" if columns & {"room", "sensor"} else "It has no column of rooms or of sensors."


def _clash(earlier: list[Row], rows: list[Row]) -> str:
    """A later sheet may be another floor, or it may be last year's list."""
    people = [row for row in earlier if row.name and not row.left_out]
    known, taken = {row.id.casefold() for row in people}, {row.room for row in people} - {""}
    new = [row for row in rows if row.name and not row.left_out and row.id.casefold() not in known]
    if any(row.room in taken for row in new):
        return (
            "It puts other people in an earlier sheet's rooms. If they live here, list them there."
        )
    for row in new if people else ():
        row.warnings.append("This is a further sheet. Check that they live in this ward now.")
    return ""


def _ignored(lines: list[list[str]], header: list[str]) -> Iterator[str]:
    columns = _columns(header)
    for index, text in enumerate(header):
        if index not in columns and (text or any(any(line[index : index + 1]) for line in lines)):
            yield text or f"column {index + 1}, which has no heading"


def _rows(sheet: Sheet, top: int, start: int, header: list[str]) -> Iterator[Row]:
    columns = _columns(header)
    for name, count in Counter(columns.values()).items():
        if count > 1 and name not in PRESENCE:
            both = " and ".join(header[i] for i in columns if columns[i] == name)
            raise InputError(f"The columns {both} mean the same; keep one.")
    dated = [i for i, name in columns.items() if name in ("admitted", "left")]
    lines = sheet.lines[start:]
    day_first = dates.is_day_first(line[i][:60] for line in lines for i in dated if i < len(line))
    section, heads = "", [list(filter(None, line)) for line in sheet.lines[top:start]]
    for index, line in enumerate(lines, start):
        where = f"{sheet.name}, row {index + 1}" if sheet.name else f"Row {index + 1}"
        if not (filled := list(filter(None, line))) or filled in heads:
            continue
        why = sheet.left_out.get(index, "")
        if len(filled) == 1 and doubts.OTHER_LIST.search(filled[0][:40]) and line[0]:
            section, why = f"It stands under the heading {filled[0][:40]}.", "It is a heading."
        elif len(filled) == 1 and (why or re.match(r"(?i)current|residents$", filled[0])):
            section, why = "", why or "It is a heading."
        said = [(name, line[i]) for i, name in columns.items() if i < len(line) and line[i]]
        if not (cells := {name: text for name, text in said if name not in PRESENCE}):
            continue
        if any(
            map(
                doubts.SUMMARY.fullmatch,
                [filled[0], *(cells.get(n, "") for n in ("id", "name", "room"))],
            )
        ):
            why = why or "It is a total or a footer."
        if any(line[len(header) :]) and not (why or section):
            raise InputError(f"{where} has more cells than the header has columns.")
        row = _row(where, cells, day_first)
        row.has_sensor_cell = "sensor" in columns.values()
        row.left_out = why or section or _absence(row, said, day_first)
        yield row


def _row(where: str, cells: Cells, day_first: bool | None) -> Row:
    problem = next(filter(None, (doubts.spoilt(*cell) for cell in cells.items())), "")
    parts = [cells.pop("first_name", ""), cells.pop("last_name", "")]
    if whole := cells.pop("name", ""):
        # Beside a column of first names or of surnames, "Name" holds the other half.
        is_half = sum(map(bool, parts)) == 1 and "".join(parts) not in whole
        parts = [part or whole for part in parts] if is_half else [whole]
    admitted, name = cells.pop("admitted", ""), " ".join(filter(None, parts))
    row = msgspec.convert(cells | {"where": where, "name": name, "problem": problem}, Row)
    if doubts.EMPTY_BED.fullmatch(name) or (not name and doubts.EMPTY_BED.fullmatch(row.id)):
        row.warnings.append(f"“{name or row.id}” is read as an empty bed: nobody is admitted.")
        row.id = row.name = admitted = ""
        row.problem = doubts.spoilt("room", row.room) or doubts.spoilt("sensor", row.sensor)
    if doubts.NO.fullmatch(row.sensor) or doubts.EMPTY_BED.fullmatch(row.sensor):
        row.warnings.append(f"“{row.sensor}” is read as no sensor.")
        row.sensor = ""
    for label, text in (("ID", row.id), ("room", row.room)):
        if text != "0" and doubts.NO.fullmatch(text) and len(text) > 1:
            row.problem = row.problem or f"“{text}” is no {label}. Give one, or empty the cell."
    try:
        row.admitted = dates.day_of(admitted[:60], day_first) if admitted else None
    except InputError as error:
        row.problem = row.problem or str(error)
    return row


def _absence(row: Row, said: list[tuple[str, str]], day_first: bool | None) -> str:
    """Say how the row shows that its person does not live here now, if it does."""
    if doubts.NOTED_AS_GONE.search(row.name):
        return "The name says that they have left."
    for column, text in ((c, t[:60]) for c, t in said if row.name or row.id):
        if column == "left" and not doubts.NO.fullmatch(text):
            with suppress(InputError):
                day = dates.day_of(text, day_first)
                # They may be yet to leave, or have come back since.
                if day > timezone.localdate() or (row.admitted and row.admitted > day):
                    continue
            if not doubts.ERROR.fullmatch(text):
                return f"They have left: {text.removesuffix(' 00:00:00')}."
            row.problem = row.problem or doubts.spoilt("date of leaving", text)
        elif column in ("status", "present"):
            says_no = column == "present" and doubts.NO.fullmatch(text)
            if says_no or doubts.NOT_HERE.search(text) or doubts.EMPTY_BED.fullmatch(text):
                return "They are marked as not here." if says_no else f"Their status is {text}."
            if column == "status" and not doubts.IS_HERE.fullmatch(text):
                row.warnings.append(f"Their status is {text}. Check that they live here now.")
    return ""


def _note_short_ids(rows: list[Row]) -> None:
    numbered = [row for row in rows if row.id.isdecimal()]
    for length, count in Counter(len(row.id) for row in numbered).most_common(1):
        for row in numbered if length > 4 and count > 1 else ():
            if len(row.id) < length:
                row.warnings.append("The ID is shorter than most. Has it lost zeros at its start?")
