"""A guess at where someone is must never pass for knowing that they are well."""

from datetime import timedelta

import pytest

from devices.models import Fault
from harweb.reports import days
from harweb.reports.timeline import timelines
from harweb.training import labelling
from pipeline.errors import InputError
from recognition.training import scheduling
from recognition.training.labels import correctable
from tests.flat import Flat
from tests.home import NIGHT, later


@pytest.fixture
def flat(home):
    flat = Flat(home, mat=False)
    flat.says(flat.motion, "on", 5)
    flat.says(flat.motion, "off", 60)
    return flat


def hours_pass(flat, hours):
    for _ in range(hours):
        flat.now += timedelta(hours=1)
        flat.home.sweep(flat.now)
        flat.home.sweep(flat.now)


@pytest.mark.parametrize("guess", ["Probably in bed", "Probably outside"])
def test_no_guess_silences_no_sign_of_life(home, flat, guess):
    home.plan(flat.resident, no_sign_of_life=["high", 2 * 3600], left_room=["off"])
    if guess == "Probably outside":
        flat.says(home.fit(flat.room, "door", "exit"), "on", 5)

    hours_pass(flat, 1)
    assert flat.tile["headline"] == guess
    hours_pass(flat, 2)

    assert home.ward.alerts.get(kind="no_sign_of_life").cause_ended_at is None


def test_on_the_standard_plan_twelve_still_hours_alert_and_end_the_guess(home, flat):
    hours_pass(flat, 13)

    assert home.ward.alerts.get(kind="no_sign_of_life").cause_ended_at is None
    assert flat.tile["status"] == "unmonitored"


def test_a_guess_at_the_bed_does_not_end_a_fall(home, flat):
    sensor = home.fit(flat.room, "fall")
    for state in ("on", "off"):
        flat.says(sensor, state, 10)

    hours_pass(flat, 1)

    assert "bed" not in flat.tile["headline"]
    assert home.ward.alerts.get(kind="fall").cause_ended_at is None


def test_a_flapping_door_is_one_fault(home, flat):
    for _ in range(12):
        flat.says(flat.door, "on", 110)
        flat.says(flat.door, "off", 5)
    flat.wait(1)

    assert (Fault.objects.get().sensor, Fault.objects.get().kind) == (flat.door, "flapping")


def test_staff_can_correct_a_place_which_trains_nothing(home, flat):
    flat.wait(600)
    worn = home.resident()
    assert ("in_bathroom" in correctable(flat.resident), "in_bed" in correctable(worn)) == (1, 0)
    said = {"start": later(400), "end": later(500), "by": home.nurse, "now": flat.now}

    labelling.correct(flat.resident, "in_bathroom", **said)

    [spans] = timelines([flat.resident.pk], later(410), later(490), now=flat.now).values()
    assert [span.activity for span in spans] == ["in_bathroom"]
    scheduling.ask_for_all(home.ward, by=None, now=flat.now)
    with pytest.raises(InputError, match="no room sensor"):
        labelling.correct(worn, "in_bathroom", **said)


def test_the_api_gives_no_figure_for_their_time_on_their_feet(client, home, flat):
    flat.wait(600)
    days.summarise(flat.resident, NIGHT.date(), now=flat.now).save()

    [day] = client.get("/api/v1/days/", headers=home.bearer(home.nurse)).json()["results"]

    assert (day["active_minutes"], day["in_bed_hours"] > 0) == (None, True)
