"""Where a wearable is worn: how that is said, what it changes, and when it is plainly wrong."""

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from devices.models import Fault
from harweb.alerts.models import Alert
from harweb.inventory.enrolment import swap_sensor
from harweb.reports import days
from harweb.residents import admissions
from pipeline.recogniser import quietly
from pipeline.wearable.falls import Falls
from recognition.models import Episode
from recognition.training import training_data, uploads
from tests.home import FALLS, NIGHT, cut, later, starting
from tests.wearing import flipping, worn

UP_AND_DOWN = [("walking", 15), ("lying", 40), ("walking", 15)]


def wearer(home, placement):
    resident = home.resident(signal=None)
    resident.sensor = home.sensor("imu")
    admissions.assign_sensor(resident, resident.sensor, placement, at=home.since)
    return resident


def said(resident):
    return set(Episode.objects.filter(resident=resident).values_list("activity", flat=True))


@pytest.mark.parametrize("placement", ["wrist", "pocket"])
def test_a_limb_gives_movement_and_falls_and_no_posture_or_exit(home, placement):
    resident = wearer(home, placement)

    now = home.act(resident, UP_AND_DOWN)

    tile = home.tile(resident, now)
    assert (tile["status"], tile["headline"], home.kinds()) == ("live", "Moving", [])
    assert ("bed exit" in tile["blind"].lower(), "fall" in tile["blind"].lower()) == (True, False)
    assert said(resident) - {"unknown"} == {"moving", "resting"}
    now = home.act(resident, FALLS, now)
    home.resolve(Alert.objects.get(kind="fall"), now)
    assert not resident.spells.filter(ended_at=None).exists()


def test_a_bed_mat_says_more_than_a_wrist_and_a_moving_arm_is_no_exit(home):
    resident = wearer(home, "wrist")
    home.switch(home.fit(resident.stay.room, "bed"), "on", NIGHT)

    now = home.act(resident, [("walking", 20)])
    home.sweep(now)

    assert (home.tile(resident, now)["headline"], home.kinds()) == ("In bed", [])


def test_a_day_on_the_wrist_is_no_day_without_sleep(home):
    resident = wearer(home, "wrist")
    seen = {"sensor": resident.sensor, "room": resident.stay.room, "confidence": 1}
    for hour in range(-2, 24):
        times = {"started_at": later(hours=hour), "ended_at": later(hours=hour + 1)}
        Episode.objects.create(resident=resident, activity="resting", **times, **seen)

    day = days.summarise(resident, NIGHT.date(), now=later(hours=30))

    assert (day.monitored_share, day.well_watched) == (1, False)


def test_late_samples_are_read_as_from_where_it_was_then(home):
    resident = wearer(home, "wrist")
    admissions.change_placement(resident.sensor, "waist", now=later(minutes=5), by=home.nurse)

    home.act(resident, UP_AND_DOWN, now=later(minutes=6))
    assert (home.kinds(), "lying" in said(resident)) == ([], False)

    home.act(resident, UP_AND_DOWN, later(minutes=6))
    assert home.kinds() == ["bed_exit"]
    assert [given.placement for given in resident.assignments.all()] == ["wrist", "waist"]


def test_a_fall_as_the_placement_changes_is_not_lost(home):
    resident = wearer(home, "waist")
    admissions.change_placement(resident.sensor, "wrist", now=later(15.8), by=home.nurse)

    home.act(resident, FALLS)

    assert home.kinds() == ["fall"]


def test_outcomes_teach_falls_at_their_placement_and_teach_no_posture(home):
    resident = wearer(home, "wrist")
    now = home.act(resident, FALLS)
    home.resolve(Alert.objects.get(), now)

    falls, postures = (
        training_data.gather(home.ward, None, "imu", m, now=now) for m in ("falls", "imu")
    )

    assert ([lesson.placement for lesson in falls.learn], postures.learn) == (["wrist"], [])


def test_a_swap_keeps_the_placement(home):
    new = swap_sensor(wearer(home, "neck").sensor, "new-one", by=home.nurse, now=NIGHT)

    assert new.assignments.get().placement == "neck"


def test_the_page_asks_where_a_wearable_is_worn_and_lets_that_change(home, client):
    resident, band, tag = home.resident(signal=None), home.sensor("imu"), home.sensor("rfid")
    client.force_login(home.nurse)
    page = reverse("stay", args=[resident.pk])

    assert "Say where they wear it" in client.post(page, {"sensor": band.pk, "placement": ""}).text
    client.post(page, {"sensor": tag.pk, "placement": "wrist"})
    client.post(page, {"sensor": band.pk, "placement": "wrist"})
    client.post(reverse("placement", args=[band.assignments.get().pk]), {"placement": "chest"})

    assert [given.placement for given in resident.assignments.all()] == ["", "wrist", "chest"]
    assert "On the chest" in client.get(page).text


def test_the_api_takes_and_shows_a_placement(home, client):
    resident, band, tag = home.resident(signal=None), home.sensor("imu"), home.sensor("rfid")
    json = {"content_type": "application/json", "headers": home.bearer(home.staff("administrator"))}
    assign, sensor = f"/api/v1/residents/{resident.pk}/assign/", f"/api/v1/sensors/{band.pk}/"
    assert client.get(sensor, **json).json()["placement"] == "waist"

    for wrong in ({"sensor": tag.pk, "placement": "neck"}, {"sensor": band.pk, "placement": "ear"}):
        assert client.post(assign, wrong, **json).status_code == 400
    given = client.post(assign, {"sensor": band.pk, "placement": "wrist"}, **json).json()
    changed = client.patch(sensor, {"placement": "neck"}, **json).json()

    assert (given["placement"], changed["placement"]) == ("wrist", "neck")
    assert [one.placement for one in resident.assignments.all()] == ["wrist", "neck"]


def test_a_wrist_that_is_said_to_be_a_waist_is_a_fault_and_still_raises_falls(home):
    resident = wearer(home, "waist")
    for samples in cut(starting(flipping(130).samples, NIGHT), 10):
        now = home.send(resident.sensor, samples)
    home.sweep(now)

    fault = Fault.objects.get()
    assert (fault.kind, fault.blinds, "like a wrist" in fault.reason) == ("misplaced", False, True)
    now = home.act(resident, FALLS, now)
    assert home.ward.alerts.get(kind="fall").priority == "high"

    admissions.change_placement(resident.sensor, "wrist", now=now, by=home.nurse)
    home.sweep(home.send(resident.sensor, starting(worn([("standing", 5)]).samples, now)))
    assert Fault.objects.get().ended_at


def test_imported_recordings_teach_falls_at_the_placement_that_is_given(home):
    day = worn(FALLS)
    rows = (
        f"{t},{x},{y},{z},fall"
        for t, (x, y, z) in zip(day.time_s, day.samples.values[:, :3], strict=True)
    )
    file = SimpleUploadedFile("ann.csv", "\n".join(["time_s,x,y,z,label", *rows]).encode())

    uploads.add_recordings([file], "imu-csv", {"placement": "wrist"}, home.ward, None, now=NIGHT)

    lessons = training_data.gather(home.ward, None, "imu", "falls", now=NIGHT)
    assert list(Falls.fit(lessons.learn, {}, quietly).learnt) == ["wrist"]
