"""A long list goes in parts, so that no alert waits for it. Here a part is two rows."""

import pytest
from django.db import connection
from django.utils import timezone

from harweb.importing import resident_list, spreadsheet
from harweb.importing.parts import parts_of
from harweb.residents import admissions
from pipeline.errors import InputError
from recognition.models import Assignment, Resident

PEOPLE = [f"R{n},Name {name},{n},wear-{n},imu" for n, name in enumerate("ABCDE", 1)]


@pytest.fixture(autouse=True)
def _short_parts(monkeypatch):
    monkeypatch.setattr("harweb.importing.parts.ROWS_AT_ONCE", 2)


def rows_of(*lines):
    return spreadsheet.read("\n".join(["ID,Name,Room,Sensor,Sensor type", *lines]).encode())[0]


def apply(home, *lines, preview=False):
    rows, now = rows_of(*lines), timezone.now()
    return resident_list.apply(home.ward, rows, preview=preview, by=home.nurse, now=now)


@pytest.mark.parametrize("preview", [True, False])
def test_no_transaction_admits_more_than_a_part(home, monkeypatch, preview):
    admit, outer, within = admissions.admit, len(connection.savepoint_ids), []

    def noted(*given, **named):
        within.append(connection.savepoint_ids[outer])
        return admit(*given, **named)

    monkeypatch.setattr(admissions, "admit", noted)

    lines = apply(home, *PEOPLE, preview=preview)

    assert max(map(within.count, within)) == 2
    assert [line.changes[1] for line in lines] == [f"Admit to Room {n}" for n in range(1, 6)]
    assert Resident.objects.count() == (0 if preview else 5)


def test_a_problem_in_the_last_part_imports_nothing(home):
    with pytest.raises(InputError, match=r"Nothing was imported\. Row 7: The room is missing"):
        apply(home, *PEOPLE, "R6,Name F,,,")

    assert not Resident.objects.exists()


def test_people_at_either_end_of_a_list_can_swap_sensors(home):
    apply(home, *PEOPLE)
    swapped = ["R1,Name A,1,wear-5,imu", *PEOPLE[1:4], "R5,Name E,5,wear-1,imu"]

    assert not any(line.problem for line in apply(home, *swapped, preview=True))
    apply(home, *swapped)

    held = Assignment.objects.filter(ended_at=None, sensor__serial="wear-5")
    assert held.get().resident.external_id == "R1"


@pytest.mark.parametrize(
    ("first", "last"),
    [
        ("07,Name X,7,,", "7,Name Y,8,,"),
        ("X,Name X,1.10,,", "Y,Name Y,Room 1.1,,"),
        ("X,Name X,7,tag,rfid", "Y,Name Y,8,TAG,rfid"),
        ("X,Test Resident,7,,", "Y,Test Resident,8,,"),
    ],
)
def test_rows_that_may_be_about_the_same_thing_are_in_one_part(home, first, last):
    home.resident(signal=None)

    assert parts_of(rows_of(first, *PEOPLE[1:], last), home.ward) == [[0, 5], [1, 2], [3, 4]]
