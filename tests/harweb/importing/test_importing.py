import io
import re
from datetime import date
from itertools import permutations

import openpyxl
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse
from django.utils import timezone
from hypothesis import given
from hypothesis import strategies as st

from devices.models import Sensor
from harweb.importing import resident_list, spreadsheet
from harweb.records.models import AuditEntry
from harweb.residents import admissions
from pipeline.errors import InputError
from recognition.models import Assignment, Resident
from tests.harweb.access.test_routes import stored
from tests.home import Home

CLEAN = """ID,Name,Room,Admitted,Sensor,Sensor type
R1,Zoë Müller,1,2025-03-14,tag-1,rfid
R2,"Lefèvre, André",2,2025-04-03,wear-2,imu
,,3,,radar-3,uwb
"""
SEMICOLONS = CLEAN.replace(",", ";").replace('"Lefèvre; André"', "Lefèvre, André")


def dated(one, other):
    return CLEAN.replace("2025-03-14", one).replace("2025-04-03", other).encode()


def workbook():
    book = openpyxl.Workbook()
    for row in (
        ["Residents of Linden"],
        [],
        ["id", "NAME", "Room no.", "Admission date", "Serial", "Signal"],
        ["R1", "Zoë Müller", 1, date(2025, 3, 14), "tag-1", "rfid"],
        ["R2", "Lefèvre, André", 2.0, "3 April 2025", "wear-2", "imu"],
        [None, None, 3, None, "radar-3", "uwb"],
    ):
        book.active.append(row)
    book.save(file := io.BytesIO())
    return file.getvalue()


SAVED = {
    "semicolons": SEMICOLONS.encode(),
    "tabs in UTF-16": SEMICOLONS.replace(";", "\t").encode("utf-16"),
    "a BOM": CLEAN.encode("utf-8-sig"),
    "Windows": SEMICOLONS.replace("\n", "\r\n").encode("cp1252"),
    "a title": f"sep=;\nResidents, March 2025;;\nWard;Linden\n\n{SEMICOLONS}".encode(),
    "blank rows": CLEAN.replace("\n", "\n\n,,,,,\n").encode(),
    "capitals": CLEAN.replace("ID,Name,Room", "id, NAME ,ROOM").replace("rfid", "RFID").encode(),
    "loose accents": CLEAN.replace("ë", "e\N{COMBINING DIAERESIS}").encode(),
    "the word room": CLEAN.replace(",1,", ",Room 1,").encode(),
    "full stops": dated("14.03.2025", "3.4.25"),
    "day first": dated("14/03/2025", "03/04/2025"),
    "month first": dated("3/14/2025", "4/3/2025"),
    "month names": dated("14-Mar-25", '"April 3rd, 2025"'),
    "with times": dated("2025/03/14 00:00", "20250403"),
    "xlsx": workbook(),
}


def bring_in(home, content):
    rows, _ = spreadsheet.read(content)
    return resident_list.apply(home.ward, rows, preview=False, by=home.nurse, now=timezone.now())


@pytest.mark.parametrize("content", [CLEAN.encode(), *SAVED.values()], ids=["clean", *SAVED])
def test_a_list_as_people_save_it_imports_as_a_clean_one_and_only_once(home, content):
    bring_in(home, content)
    before = stored()

    assert [
        (
            r.external_id,
            r.name,
            r.stay.room.name,
            timezone.localdate(r.stay.started_at),
            r.assignments.get().sensor.serial,
        )
        for r in Resident.objects.order_by("external_id")
    ] == [
        ("R1", "Zoë Müller", "1", date(2025, 3, 14), "tag-1"),
        ("R2", "Lefèvre, André", "2", date(2025, 4, 3), "wear-2"),
    ]
    assert Sensor.objects.get(signal="uwb").room.name == "3"
    assert not any(line.changes for line in bring_in(home, CLEAN.encode()))
    assert stored() == before


@pytest.mark.parametrize(
    "name", ["Zoë", "Ørjan Ås", "Ç", "D\N{RIGHT SINGLE QUOTATION MARK}Arcy", "Weiß Jürgen", "José"]
)
@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_accents_survive_in_a_very_short_file(name, encoding):
    [row], _ = spreadsheet.read(f"ID;Name;Room\n1;{name};1\n".encode(encoding), encoding)

    assert row.name == name


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (dated("05/03/2025", "03/04/2025"), "Row 2: The date 05/03/2025 could have its day or"),
        (dated("Wed 05/03/2025", ""), "could have its day or its month first"),
        (dated("05 03 2025", ""), "could have its day or its month first"),
        (dated("March 2025", ""), "March 2025 is not a whole date"),
        (dated("31.02.2025", ""), "31.02.2025 is not a whole date"),
        (dated("2199-01-01", ""), "in the future"),
        (CLEAN.replace("R2", "r1").encode(), "also in row 2"),
        (CLEAN.replace("R2", "").encode(), "Row 3: The ID is missing"),
        (CLEAN.replace("uwb", "sonar").encode(), "Row 4: A new sensor needs a sensor type"),
        (CLEAN.replace('"', "").encode(), "Row 3 has more cells"),
        (b"just some words", "needs a header row"),
        (workbook()[:500], "cannot be read"),
        (b"Room\n" + b"1\n" * 1001, "more than 1,000 rows"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_list_names_its_cause_and_changes_nothing(home, content, cause):
    before = stored()

    with pytest.raises(InputError, match=cause):
        bring_in(home, content)

    assert stored() == before


@given(st.binary(max_size=200) | st.text(max_size=40).map(lambda t: f"Name,Since\nA,{t}".encode()))
def test_any_file_is_read_or_refused_in_words(content):
    try:
        rows, _ = spreadsheet.read(content)
    except InputError:
        return
    assert rows


def test_a_later_list_renames_and_moves_but_brings_nobody_back_or_twice(home):
    by_hand = home.resident("ZOË MÜLLER", signal=None)
    bring_in(home, CLEAN.encode())
    admissions.discharge(Resident.objects.get(external_id="R2"), now=timezone.now())

    bring_in(home, CLEAN.replace("Müller,1", "Meier,7").encode())

    by_hand.refresh_from_db()
    assert (by_hand.name, by_hand.stay.room.name) == ("Zoë Meier", "7")
    assert [resident.stay for resident in Resident.objects.exclude(pk=by_hand.pk)] == [None]


def test_a_list_of_ids_and_rooms_moves_people(home):
    bring_in(home, CLEAN.encode())

    bring_in(home, b"ID,Room\nR1,7")

    assert Resident.objects.get(external_id="R1").stay.room.name == "7"


def test_two_residents_of_one_name_are_told_apart_by_their_rooms_or_not_at_all(home):
    first, second = (home.resident("Mary Smith", signal=None) for _ in range(2))

    with pytest.raises(InputError, match="Several residents have this name"):
        bring_in(home, b"ID,Name,Room\nB,Mary Smith,9")
    bring_in(home, b"ID,Name,Room\nB,Mary Smith,2\nA,Mary Smith,1")

    assert dict(Resident.objects.values_list("external_id", "pk")) == {
        "A": first.pk,
        "B": second.pk,
    }


@pytest.mark.parametrize(
    "order", list(permutations(["A,Ann,1,r1,uwb", "B,Bo,1,,", "C,Cy,2,,", ",,2,r2,uwb"]))
)
def test_radars_watch_the_same_people_in_any_order_of_rows(home, order):
    content = "\n".join(["ID,Name,Room,Sensor,Signal", *order]).encode()

    bring_in(home, content)

    given = Assignment.objects.filter(ended_at=None)
    assert list(given.values_list("resident__name", "sensor__serial")) == [("Cy", "r2")]
    assert not any(line.changes for line in bring_in(home, content))
    with pytest.raises(InputError, match="r2 is not fixed in Room 3"):
        bring_in(home, b"Room,Sensor\n3,r2")


def test_another_wards_resident_is_neither_taken_nor_named(home):
    bring_in(Home("Oak"), b"ID,Name,Room\nR1,Someone Else,1")

    with pytest.raises(InputError, match=r"Row 2: The ID R1 is in use outside this ward\.$"):
        bring_in(home, CLEAN.encode())


def test_the_preview_changes_nothing_until_it_is_confirmed(home, client):
    client.force_login(home.staff("manager"))
    url = reverse("import_list", args=[home.ward.pk])

    preview = client.post(url, {"file": SimpleUploadedFile("list.csv", CLEAN.encode())}).text
    assert "Admit to Room 1, since 2025-03-14" in preview
    assert not Resident.objects.exists()

    client.post(url, {"rows": re.search(r'name="rows" value="([^"]+)"', preview)[1]})
    assert Resident.objects.count() == 2
    entries = AuditEntry.objects.filter(kind="change").order_by("pk")
    assert entries.filter(resident__external_id="R1").first().text == (
        "Admitted a resident to Room 1, from 2025-03-14 00:00"
    )
    touched = "room sensor resident assignment ward"
    assert {entry.subject.split()[0] for entry in entries} == set(touched.split())
    assert (len(entries), entries.filter(by=None).count()) == (11, 0)
