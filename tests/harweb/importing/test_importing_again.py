"""A later list says who has which sensor now."""

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from devices.models import Sensor
from harweb.residents import admissions
from pipeline.errors import InputError
from recognition.models import Assignment, Resident
from tests.harweb.access.test_routes import stored
from tests.harweb.importing.test_importing import bring_in

HEADER = "ID,Name,Room,Sensor,Signal"
ANN, BO, CY = "A,Ann,1,t1,imu", "B,Bo,2,t2,imu", "C,Cy,3,r3,uwb"


def listed(*rows):
    return "\n".join([HEADER, *rows]).encode()


def held():
    given = Assignment.objects.filter(ended_at=None)
    return sorted(" ".join(row) for row in given.values_list("resident__name", "sensor__serial"))


@pytest.fixture
def ward(home):
    bring_in(home, listed(ANN, BO, CY))
    return home


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        (["A,Ann,1,t9,imu"], ["Ann t9", "Bo t2", "Cy r3"]),
        (["A,Ann,1,,", BO], ["Bo t2", "Cy r3"]),
        (["A,Ann,1"], ["Bo t2", "Cy r3"]),
        (["A,Ann,1,-,imu"], ["Bo t2", "Cy r3"]),
        (["A,Ann,1,t2,", "B,Bo,2,T1,"], ["Ann t2", "Bo t1", "Cy r3"]),
        (["A,Ann,1,t2,", "B,Bo,2,,"], ["Ann t2", "Cy r3"]),
        (["A,Ann,1,t9,rfid", ANN], ["Ann t1", "Ann t9", "Bo t2", "Cy r3"]),
        (["C,Cy,3,r9,uwb"], ["Ann t1", "Bo t2", "Cy r9"]),
        (["C,Cy,3,r9,uwb", ",,3,r3,"], ["Ann t1", "Bo t2", "Cy r3", "Cy r9"]),
    ],
    ids=[
        "changed",
        "emptied",
        "cut short",
        "a dash",
        "swapped",
        "passed on",
        "added",
        "radar changed",
        "radar added",
    ],
)
def test_those_in_the_list_end_up_with_the_sensors_that_it_names(ward, rows, expected):
    bring_in(ward, listed(*rows))

    assert held() == expected
    assert not any(line.changes for line in bring_in(ward, listed(*rows)))


def test_a_list_without_a_sensor_column_takes_nothing_back(ward):
    bring_in(ward, b"ID,Room\nA,1")

    assert "Ann t1" in held()


def test_a_sensor_is_not_taken_from_someone_whom_the_list_leaves_out(ward):
    before = stored()

    with pytest.raises(InputError, match="t2 is with Bo"):
        bring_in(ward, listed("A,Ann,1,t2,"))

    assert stored() == before


def test_an_emptied_cell_leaves_a_radar_in_its_room_and_says_so(ward):
    [line] = bring_in(ward, listed("C,Cy,3,,"))

    assert "r3 stays in Room 3" in line.warnings[0]
    assert Sensor.objects.get(serial="r3").retired_at is None


def test_the_preview_says_who_would_be_left_unmonitored(ward, client):
    client.force_login(ward.staff("manager"))
    file = SimpleUploadedFile("list.csv", listed("A,Ann,1,,", "D,Di,3,,"))

    preview = client.post(reverse("import_list", args=[ward.ward.pk]), {"file": file}).text

    assert "Take back Wearable t1" in preview
    assert "Ann would have no sensor" in preview
    assert "Cy would have no sensor" in preview
    assert "r3 cannot tell people apart" in preview


def test_a_radar_needs_its_room(home):
    with pytest.raises(InputError, match="needs its room"):
        bring_in(home, listed(",,,r1,uwb"))


@pytest.mark.parametrize("words", ["wrist", "On the wrist", " Left Wrist ", "WRISTBAND"])
def test_a_list_says_where_a_wearable_is_worn_and_an_empty_cell_changes_nothing(ward, words):
    def placements(cell):
        bring_in(ward, f"{HEADER},Worn at\n{ANN},{cell}\n{BO},".encode())
        return [given.placement for given in Assignment.objects.filter(sensor__serial="t1")]

    assert placements(words) == placements("") == placements(words) == ["waist", "wrist"]


@pytest.mark.parametrize("row", [f"{ANN},ankle", f"{CY},wrist"])
def test_a_placement_that_cannot_be_is_refused(ward, row):
    with pytest.raises(InputError):
        bring_in(ward, f"{HEADER},Placement\n{row}".encode())

    assert set(Sensor.objects.values_list("placement", flat=True)) == {"waist", ""}


def test_a_list_of_wearables_and_radars_leaves_mats_and_call_buttons_alone(ward):
    cy = Resident.objects.get(name="Cy")
    mat, pendant = ward.fit(cy.stay.room, "bed"), ward.fit(None, "button")
    admissions.assign_sensor(cy, pendant, at=cy.stay.started_at)

    bring_in(ward, listed("C,Cy,3,r9,uwb"))

    assert held() == ["Ann t1", "Bo t2", f"Cy {mat.serial}", f"Cy {pendant.serial}", "Cy r9"]
