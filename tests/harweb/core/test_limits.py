"""Small requests that would take much memory, sent while the process is allowed little more."""

import io
import resource
import zipfile
from contextlib import contextmanager

import openpyxl
import psutil
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from harweb.importing import spreadsheet

SPARE_BYTES = 200 * 2**20
MAIN = 'xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"'
STRINGS = (
    b'<Override PartName="/xl/sharedStrings.xml" ContentType="application/'
    b'vnd.openxmlformats-officedocument.spreadsheetml.sharedStrings+xml"/></Types>'
)


@contextmanager
def little_memory():
    soft, hard = resource.getrlimit(resource.RLIMIT_AS)
    resource.setrlimit(resource.RLIMIT_AS, (psutil.Process().memory_info().vms + SPARE_BYTES, hard))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_AS, (soft, hard))


def workbook(text, rows, columns):
    """Return a list whose other cells all show one shared text."""
    book, plain, packed = openpyxl.Workbook(), io.BytesIO(), io.BytesIO()
    book.active["A1"] = "Room"
    book.save(plain)
    room, shared = '<c t="s"><v>0</v></c>', '<c t="s"><v>1</v></c>'
    head = f"<row>{room}{shared * columns}</row>"
    line = f"<row><c><v>7</v></c>{shared * columns}</row>"
    with zipfile.ZipFile(plain) as source:
        parts = {name: source.read(name) for name in source.namelist()}
    parts["[Content_Types].xml"] = parts["[Content_Types].xml"].replace(b"</Types>", STRINGS)
    parts["xl/sharedStrings.xml"] = f"<sst {MAIN}><si><t>Room</t></si><si><t>{text}</t></si></sst>"
    parts["xl/worksheets/sheet1.xml"] = (
        f"<worksheet {MAIN}><sheetData>{head}{line * rows}</sheetData></worksheet>"
    )
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return packed.getvalue()


@pytest.mark.parametrize(("words", "rows", "columns"), [(10_000, 1000, 90), (3_000_000, 10, 10)])
def test_a_workbook_whose_cells_share_a_long_text_is_refused(home, client, words, rows, columns):
    client.force_login(home.staff("manager"))
    url, content = (
        reverse("import_list", args=[home.ward.pk]),
        workbook("ab " * words, rows, columns),
    )
    client.get(url)
    assert len(content) < 30_000

    with little_memory():
        page = client.post(url, {"file": SimpleUploadedFile("list.xlsx", content)})

    assert "The workbook is too large" in page.text


def test_a_full_list_with_long_notes_is_read():
    rows, _ = spreadsheet.read(workbook("A note. " * 60, spreadsheet.MAX_ROWS, 5))

    assert len(rows) == spreadsheet.MAX_ROWS


@pytest.mark.parametrize(
    "items", [["x"] * 1_000_000, ["x"] * 1000, ["x" * 5_000_000]], ids=["many", "most", "long"]
)
@pytest.mark.parametrize(("route", "field"), [("tokens", "scopes"), ("webhooks", "types")])
def test_a_long_list_of_bad_choices_gets_a_short_answer(home, client, route, field, items):
    headers, url = home.bearer(home.staff("manager")), f"/api/v1/{route}/"
    client.get(url, headers=headers)

    with little_memory():
        answer = client.post(url, {field: items}, "application/json", headers=headers)

    assert answer.status_code == 400
    assert field in answer.json()["detail"]
    assert len(answer.content) < 5000
