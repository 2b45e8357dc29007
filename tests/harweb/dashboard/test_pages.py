import pytest
import time_machine
from django.urls import reverse

from harweb.access import stations
from harweb.alerts import actions
from harweb.alerts.models import CarePlan
from harweb.alerts.presets import PRESETS
from harweb.alerts.states import Outcome
from harweb.dashboard.plan_form import as_typed
from recognition.models import Correction, Resident
from tests.home import GETS_UP, NIGHT, Home, later


@pytest.fixture
def manager(client, home):
    with time_machine.travel(later(60), tick=False):
        client.force_login(home.staff("manager"))
        yield client


def test_signing_in_leads_to_the_board(client, home):
    home.nurse.set_password("a long night")
    home.nurse.save()

    page = client.post(
        "/login/", {"username": home.nurse.username, "password": "a long night"}, follow=True
    )

    assert page.request["PATH_INFO"] == reverse("board", args=[home.ward.pk])
    assert "script-src 'self'" in page.headers["Content-Security-Policy"]
    assert "unsafe" not in page.headers["Content-Security-Policy"]
    assert "no-store" in page.headers["Cache-Control"]


def test_a_resident_is_admitted_given_a_sensor_moved_and_discharged(manager, home):
    first, second, sensor = home.room(), home.room(), home.sensor()

    manager.post(reverse("admit", args=[home.ward.pk]), {"name": "New Resident", "room": first.pk})
    resident = Resident.objects.get()
    manager.post(reverse("stay", args=[resident.pk]), {"sensor": sensor.pk})
    manager.post(reverse("move", args=[resident.pk]), {"room": second.pk})
    assert (resident.stay.room, resident.assignments.get(ended_at=None).sensor) == (second, sensor)
    manager.post(reverse("discharge", args=[resident.pk]))

    assert resident.stay is None
    assert resident.assignments.get().ended_at == later(60)


def test_forms_refuse_another_wards_room_and_someone_elses_sensor(manager, home):
    resident, other, oak = home.resident(signal=None), home.resident(), Home("Oak")

    moved = manager.post(reverse("move", args=[resident.pk]), {"room": oak.room().pk})
    for sensor in (other.sensor, oak.sensor()):
        manager.post(reverse("stay", args=[resident.pk]), {"sensor": sensor.pk})

    assert moved.context["form"].errors
    assert not resident.assignments.exists()


def plan_form(preset):
    return as_typed(PRESETS[preset].settings)


def test_a_plan_shows_its_effect_and_blind_spots_before_it_is_saved(manager, home):
    resident = home.resident()
    home.act(resident, GETS_UP)
    url = reverse("care_plan", args=[resident.pk])

    preview = manager.get(url, plan_form("low"))
    assert (preview.context["would_total"], preview.context["saved_total"]) == (0, 1)
    assert "by their sensors: Fall, Still down after a fall." in preview.text
    assert not CarePlan.objects.exists()

    manager.post(url, plan_form("low"))
    assert CarePlan.objects.get().settings == PRESETS["low"].settings


@pytest.mark.parametrize("delay", ["-1", "nan", "1e9", ""])
def test_a_plan_with_an_impossible_delay_is_not_saved(manager, home, delay):
    url = reverse("care_plan", args=[home.resident().pk])

    page = manager.post(url, plan_form("high") | {"fall-delay": delay})

    assert "out of range" in page.text
    assert not CarePlan.objects.exists()


def test_a_correction_stands_beside_what_the_model_said(manager, home):
    resident = home.resident()
    home.act(resident, GETS_UP)
    before = list(resident.episodes.values())
    said = {
        "start": "2026-01-14T02:00:05",
        "end": "2026-01-14T02:00:15",
        "activity": "sitting_on_chair",
    }

    manager.post(reverse("resident", args=[resident.pk]), said)

    assert (Correction.objects.get().started_at, list(resident.episodes.values())) == (
        later(5),
        before,
    )
    lanes = manager.get(reverse("timeline", args=[resident.pk])).json()["figures"]["day"]["layout"][
        "yaxis"
    ]
    assert {"Lying", "No data", "Staff said"} <= set(lanes["categoryarray"])


@pytest.mark.parametrize("day", ["yesterday", "2026-02-30", "0001-01-01", "9999-12-31"])
def test_an_impossible_day_is_not_found(manager, home, day):
    assert (
        manager.get(reverse("timeline", args=[home.resident().pk]), {"day": day}).status_code == 404
    )


def test_the_handover_tells_the_night_and_keeps_a_note_as_text(client, home):
    resident = home.resident("<i>Name</i>")
    home.act(resident, GETS_UP)
    actions.resolve_alert(
        resident.alerts.get().pk, Outcome.ASSISTED, "=1+1\n<script>", by=home.nurse, now=later(90)
    )

    with time_machine.travel(later(hours=5, minutes=5)):
        client.force_login(home.nurse)
        page = client.get(reverse("handover", args=[home.ward.pk])).text

    assert "<b>Bed exit</b></a>: Assisted (Nurse). =1+1<br>&lt;script&gt;" in page
    assert "&lt;i&gt;Name&lt;/i&gt;" in page


@pytest.mark.parametrize(
    ("address", "kept"),
    [("a@example.org", 1), ("ntfys://u:secret@example.org/t", 1), ("nope", 0), ("nope://x", 0)],
)
def test_a_contact_needs_a_real_address_whose_password_is_never_shown(manager, home, address, kept):
    given = {"name": "On call", "address": address, "minutes": 2, "lowest_priority": "low"}

    manager.post(reverse("add_contact", args=[home.ward.pk]), given)

    assert home.ward.contacts.filter(after_s=120).count() == kept
    assert "secret" not in manager.get(reverse("reach", args=[home.ward.pk])).text


def test_a_pairing_code_works_once_however_it_is_typed_and_not_for_long(client, home):
    code = stations.add_station(home.ward, "Corridor", now=NIGHT)

    with time_machine.travel(later(minutes=16)):
        assert "too old" in client.post("/pair/", {"code": code}).text
    with time_machine.travel(later(minutes=1)):
        assert client.post("/pair/", {"code": code.lower().replace("-", " ")}).status_code == 302
        assert "used" in client.post("/pair/", {"code": code}).text


def test_a_paired_display_outlives_a_nurses_login(client, home):
    with time_machine.travel(NIGHT):
        client.post("/pair/", {"code": stations.add_station(home.ward, "Corridor", now=NIGHT)})
        client.force_login(home.nurse)
        client.post("/logout/")

    with time_machine.travel(later(hours=24 * 200)):
        page = client.get("/", follow=True)

    assert (page.status_code, str(page.context["user"])) == (200, "Corridor")
