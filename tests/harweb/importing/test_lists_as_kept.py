"""A real list holds more than today's residents, and a spreadsheet has been at its cells."""

import html
import io
import re
from datetime import date

import openpyxl
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse
from django.utils import timezone
from openpyxl.styles import Font

from harweb.importing import resident_list, spreadsheet
from recognition.models import Resident
from tests.harweb.importing.test_importing import bring_in

HEAD, INES = ["ID", "Name", "Room"], ["K1", "Ines Falk", 4]


def book(**sheets):
    made = openpyxl.Workbook()
    made.remove(made.active)
    for name, rows in sheets.items():
        sheet = made.create_sheet(name)
        for row in rows:
            sheet.append(row)
    return made


def saved(made):
    made.save(file := io.BytesIO())
    return file.getvalue()


def preview(home, content):
    rows, _ = spreadsheet.read(content)
    return resident_list.apply(home.ward, rows, preview=True, by=home.nurse, now=timezone.now())


def admitted():
    return sorted((r.external_id, r.name, r.stay.room.name) for r in Resident.objects.all())


@pytest.mark.parametrize(
    ("columns", "row", "why"),
    [
        ("Date of death", "K2,Olaf Berg,5,3 March 2024", "They have left: 3 March 2024."),
        ("Discharged", "K2,Olaf Berg,5,yes", "They have left: yes."),
        ("Status", "K2,Olaf Berg,5,Waiting list", "Their status is Waiting list."),
        ("Active", "K2,Olaf Berg,5,FALSE", "They are marked as not here."),
        ("Notes", "K2,Olaf Berg (deceased),5,", "The name says that they have left."),
        (
            "Notes",
            "Former residents\nK2,Olaf Berg,5,",
            "It stands under the heading Former residents.",
        ),
        ("Notes", ",Total:,1,", "It is a total or a footer."),
    ],
)
def test_someone_who_is_not_here_is_left_out_with_the_reason(home, columns, row, why):
    lines = bring_in(home, f"ID,Name,Room,{columns}\nK1,Ines Falk,4,\n{row}".encode())

    assert (admitted(), lines[-1].row.left_out) == ([("K1", "Ines Falk", "4")], why)


def test_someone_who_will_leave_or_came_back_is_admitted(home):
    rows = "K1,Ines,4,2024-01-05,2099-01-01,\nK2,Olaf,5,2024-06-01,2024-02-01,In hospital"

    lines = bring_in(home, f"ID,Name,Room,Admitted,Leaving date,Status\n{rows}".encode())

    assert len(admitted()) == 2
    assert "Their status is In hospital" in lines[1].warnings[0]


def test_hidden_rows_empty_beds_and_other_sheets_admit_nobody(home):
    made = book(
        Team=[["Name", "Full name", "Role"], ["Pia", "Pia Roth", "Nurse"]],
        Ward=[HEAD, INES, ["K2", "Hidden", 5], ["K3", "Struck", 6], [None, "(empty bed)", 7]],
        Leavers=[HEAD, ["K4", "Gone", 8]],
        Copy=[HEAD, ["K5", "Earlier", 4]],
        Secret=[HEAD, ["K6", "Unseen", 9]],
        Upstairs=[HEAD, ["K7", "Uwe Lang", 21]],
    )
    made["Ward"].row_dimensions[3].hidden = True
    made["Secret"].sheet_state = "hidden"
    for cell in made["Ward"][4]:
        cell.font = Font(strike=True)

    lines = bring_in(home, saved(made))

    assert admitted() == [("K1", "Ines Falk", "4"), ("K7", "Uwe Lang", "21")]
    assert sorted(home.ward.rooms.values_list("name", flat=True)) == ["21", "4", "7"]
    left_out = [line.about for line in lines if line.row.left_out]
    assert left_out == ["Team", "Hidden", "Struck", "Leavers", "Copy", "Secret"]
    assert "further sheet" in lines[-1].warnings[0]


@pytest.mark.parametrize(
    ("value", "layout", "shown"),
    [
        (2.1, "0.00", "2.10"),
        (3, "0.0#", "3.0"),
        (42, '"B-"0000', "B-0042"),
        (1234567, r"000\-000\-00", "012-345-67"),
        (123456, "000", "123456"),
        (123456789012, "0.00E+00", "123456789012"),
        (7, "[Blue]#,##0_);(#,##0)", "7"),
    ],
)
def test_a_number_is_read_as_its_cell_shows_it(value, layout, shown):
    made = book(Ward=[HEAD, [value, "Ines Falk", 4]])
    made["Ward"]["A2"].number_format = layout

    assert spreadsheet.read(saved(made))[0][0].id == shown


def test_merged_cells_and_headings_in_two_rows_are_read_as_they_look(home):
    made = book(
        Ward=[
            ["Room", "Resident", None, None, "Sensor"],
            [None, "No.", "Surname", "Forename", "ID", "Type"],
            ["East wing"],
            [4, "K1", "Falk", "Ines", "w1", "imu"],
            [None, "K2", "Falk", "Olaf", "None"],
        ]
    )
    for cells in ("A1:A2", "B1:D1", "E1:F1", "A3:F3", "A4:A5"):
        made["Ward"].merge_cells(cells)

    lines = bring_in(home, saved(made))

    assert admitted() == [("K1", "Ines Falk", "4"), ("K2", "Olaf Falk", "4")]
    assert [line.sensor and line.sensor.serial for line in lines] == [None, "w1", None]
    assert "read as no sensor" in lines[2].warnings[0]


@pytest.mark.parametrize(
    ("row", "problem"),
    [
        (["K2", "#VALUE!", 5], "a spreadsheet's error"),
        (["K2", "Olaf Berg", date(2025, 3, 4)], "The room is a date, 2025-03-04"),
        (["K2", "Olaf Berg", "04-Mar"], "The room is a date"),
        (["4,5E+11", "Olaf Berg", 5], "has rounded the ID"),
        ([12345678901234567, "Olaf Berg", 5], "has rounded the ID"),
        ([815, "Ines Falk", 4], "Is the ID 815 the same as 00815?"),
        (["K2", "Olaf Berg", "04"], "Is room 04 the same as room 4?"),
        (["K2", "Olaf Berg", 5, 45000], "Format that cell as a date"),
    ],
)
def test_a_cell_that_a_spreadsheet_has_spoilt_is_a_problem(home, row, problem):
    bring_in(home, b"ID,Name,Room\n00815,Ines Falk,4")

    [line] = preview(home, saved(book(Ward=[[*HEAD, "Admitted"], row])))

    assert problem in line.problem


@pytest.mark.parametrize(
    ("name", "encoding"),
    [("Şükrü Doğan", "cp1254"), ("Bożena Śliwa", "iso8859_2"), ("Søren Ærø", "mac_roman")],
)
def test_the_manager_picks_how_accents_are_spelt(home, client, name, encoding):
    client.force_login(home.staff("manager"))
    url, content = reverse("import_list", args=[home.ward.pk]), f"ID,Name,Room\nK1,{name},4"

    def value(page, field):
        return re.search(rf'name="{field}" value="([^"]+)"', page)[1]

    page = client.post(url, {"file": SimpleUploadedFile("a.csv", content.encode(encoding))}).text
    chosen = re.search(rf'<option value="([^"]+)">{name} ', html.unescape(page))[1]
    page = client.post(url, {"content": value(page, "content"), "encoding": chosen}).text
    client.post(url, {"rows": value(page, "rows")})

    assert "ID K1" in page
    assert admitted() == [("K1", name, "4")]
    unicode = client.post(url, {"file": SimpleUploadedFile("a.csv", content.encode())}).text
    assert "<select" not in unicode.partition("<main")[2]


def test_a_program_must_name_an_encoding_that_is_in_doubt(home, client):
    def post(**more):
        file = SimpleUploadedFile("a.csv", "ID,Name,Room\nK1,Bożena Śliwa,4".encode("cp1250"))
        return client.post(
            f"/api/v1/wards/{home.ward.pk}/import/",
            {"file": file, "confirm": True, **more},
            headers=home.bearer(home.staff("manager")),
        )

    assert "accents are in doubt" in post().json()["detail"]
    assert post(encoding="rot13").status_code == 400
    assert post(encoding="cp1250").status_code == 200
    assert admitted() == [("K1", "Bożena Śliwa", "4")]
