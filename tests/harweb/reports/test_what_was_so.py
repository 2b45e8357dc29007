"""A record says what was so at the time, whatever is entered afterward."""

from datetime import date
from importlib import import_module

import pytest
import time_machine
from django.apps import apps
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from harweb.alerts import actions
from harweb.alerts.states import Outcome
from harweb.inventory import drills
from harweb.monitoring.recognise import recognise_pending
from harweb.reports import days, figures, handover
from harweb.reports.period import Period
from harweb.reports.timeline import timelines
from harweb.residents import admissions
from recognition.models import Resident
from tests.home import FALLS, GETS_UP, NIGHT, Home, acted, later

JANUARY = Period(date(2026, 1, 1), date(2026, 1, 31))
NIGHT_SHIFT = (later(hours=-4), later(hours=5))


@pytest.fixture
def oak(home):
    return Home("Oak")


def falls(ward, now):
    return figures.report(ward, JANUARY, now=now).falls[-1].falls


def watched(resident, start, end):
    seen = {"sensor": resident.sensor, "room": resident.stay.room, "confidence": 1}
    resident.episodes.create(activity="lying", started_at=start, ended_at=end, **seen)


@pytest.mark.parametrize("closed_before_the_move", [True, False])
def test_a_fall_counts_where_it_happened_and_both_wards_can_open_it(
    client, home, oak, closed_before_the_move
):
    resident = home.resident(signal="imu")
    now, fall = home.act(resident, FALLS), resident.alerts.get()
    steps = [
        lambda: actions.resolve_alert(fall.pk, Outcome.REAL, by=home.nurse, now=now),
        lambda: admissions.move(resident, oak.room(), now=now),
    ]
    for step in steps if closed_before_the_move else reversed(steps):
        step()

    assert (falls(home.ward, now), falls(oak.ward, now), falls(resident, now)) == (1, 0, 1)
    for ward, other in ((home, oak), (oak, home)):
        client.force_login(ward.nurse)
        page = client.get(reverse("alert", args=[fall.pk]))
        assert page.context["ward"] == ward.ward
        assert f"/wards/{other.ward.pk}/" not in page.text
        assert client.get(f"/api/v1/alerts/{fall.pk}/incident/").status_code == 200
    client.force_login(home.nurse)
    assert list(client.get(reverse("alerts", args=[home.ward.pk])).context["page"]) == [fall]
    client.force_login(Home("Elm").nurse)
    assert client.get(reverse("alert", args=[fall.pk])).status_code == 404


def test_the_old_ward_neither_answers_an_alert_that_has_left_nor_opens_a_later_one(
    client, home, oak
):
    resident = home.resident(signal="imu")
    admissions.move(resident, oak.room(), now=home.act(resident, FALLS))
    fall = resident.alerts.get()
    new = actions.record_missed_fall(resident, later(100), "", by=oak.nurse, now=later(200))
    client.force_login(home.nurse)

    assert client.post(f"/api/v1/alerts/{fall.pk}/claim/").status_code == 404
    assert "Answer it on the board" not in client.get(reverse("alert", args=[fall.pk])).text
    assert client.get(reverse("alert", args=[new.pk])).status_code == 404
    assert [row["id"] for row in client.get("/api/v1/alerts/").json()["results"]] == [fall.pk]


def test_a_move_changes_no_finished_day_and_its_own_day_is_shared_by_the_hour(client, home, oak):
    resident = home.resident()
    watched(resident, later(hours=-14), later(hours=4))
    days.bring_up_to_date(resident, now=NIGHT)

    def monitored(ward, *days_of_january):
        period = Period(*(date(2026, 1, day) for day in days_of_january))
        rows = figures.report(ward, period, now=later(hours=50)).monitored
        return [(row.staying_hours, row.monitored_hours) for row in rows]

    assert monitored(home.ward, 1, 13) == [(22, 12)]
    admissions.move(resident, oak.room(), now=later(hours=8))
    days.bring_up_to_date(resident, now=later(hours=50))

    assert (monitored(home.ward, 1, 13), monitored(oak.ward, 1, 13)) == ([(22, 12)], [])
    assert (monitored(home.ward, 14, 14), monitored(oak.ward, 14, 14)) == ([(10, 6)], [(14, 0)])
    assert (monitored(home.ward, 1, 31), monitored(oak.ward, 1, 31)) == ([(32, 18)], [(38, 0)])
    assert monitored(resident, 1, 31) == [(70, 18)]
    client.force_login(home.staff("manager"))
    page = client.get(
        reverse("reports", args=[home.ward.pk]), {"part": "sensors"} | JANUARY._asdict()
    ).text
    assert resident.name in page
    assert reverse("pack", args=[resident.pk]) not in page


def test_each_wards_handover_has_its_own_part_of_the_shift(client, home, oak):
    resident = home.resident()
    watched(resident, later(hours=-4), later(hours=-1))
    now = home.act(resident, GETS_UP)
    left_bed = actions.resolve_alert(resident.alerts.get().pk, Outcome.REAL, by=home.nurse, now=now)
    admissions.move(resident, oak.room(), now=later(hours=2))
    fall = actions.record_missed_fall(
        resident, later(hours=3), "", by=oak.nurse, now=later(hours=3)
    )

    [old], [new] = (handover.lines(h.ward, *NIGHT_SHIFT, now=later(hours=6)) for h in (home, oak))

    assert (old.alerts, len(old.risings)) == ([left_bed], 1)
    assert old.monitored == pytest.approx(0.5, abs=0.01)
    assert (new.alerts, new.risings, new.monitored) == ([fall], [], 0)
    with time_machine.travel(later(hours=6)):
        client.force_login(home.nurse)
        page = client.get(reverse("handover", args=[home.ward.pk])).text
    assert "Since moved to another ward" in page
    assert reverse("resident", args=[resident.pk]) not in page


def admit_by_page(client, ward, room):
    sent = {"name": "Old Hand", "room": room.pk, "at": "2019-05-06T00:00"}
    client.post(reverse("admit", args=[ward.pk]), sent)


def admit_by_api(client, ward, room):
    sent = {"name": "Old Hand", "room": room.pk, "at": "2019-05-06T00:00:00+02:00"}
    client.post("/api/v1/residents/", sent, "application/json")


def admit_by_list(client, ward, room):
    file = SimpleUploadedFile("l.csv", b"ID,Name,Room,Admitted\n7,Old Hand,1,2019-05-06")
    client.post(f"/api/v1/wards/{ward.pk}/import/", {"file": file, "confirm": True})


@pytest.mark.parametrize("admit", [admit_by_page, admit_by_api, admit_by_list])
def test_monitoring_begins_when_harweb_is_told_and_not_when_they_moved_in(client, home, admit):
    with time_machine.travel(NIGHT, tick=False):
        client.force_login(home.staff("manager"))
        admit(client, home.ward, home.room())
    resident = Resident.objects.get()
    assert resident.stay.started_at.year == 2019

    for seconds in (40, 60, 120):
        home.sweep(later(seconds))
    assert home.kinds() == []
    home.sweep(later(minutes=16))
    assert resident.alerts.get().occurred_at == later(minutes=15)

    days.bring_up_to_date(resident, now=(now := later(hours=24)))
    winter = Period(date(2025, 12, 1), JANUARY.last)
    report = figures.report(home.ward, winter, now=now)
    assert [(row.resident_days, row.per_1000_days) for row in report.falls[:2]] == [
        (0, None),
        (1, 0),
    ]
    assert [row.staying_hours for row in report.monitored] == [22]
    assert sum(shift.alerts for shift in report.responses) == 1
    assert handover.lines(home.ward, later(hours=-12), later(hours=-4), now=now) == []
    client.force_login(home.staff("manager"))
    assert (
        "No records" in client.get(reverse("reports", args=[home.ward.pk]), winter._asdict()).text
    )


def test_readings_from_before_they_were_entered_count_once_the_sensor_is_said_to_be_theirs(home):
    sensor = home.sensor("imu")
    home.send(sensor, acted([("walking", 30)], NIGHT, "imu"))
    resident = admissions.admit("New", home.room(), at=later(600), here_since=later(hours=-900))

    admissions.assign_sensor(resident, sensor, at=later(hours=-900))
    while recognise_pending(now=later(600)):
        pass

    [spans] = timelines([resident.pk], later(hours=-9), later(600), now=later(600)).values()
    assert spans[0].start == sensor.batches.get().first_at
    assert "walking" in {span.activity for span in spans}


@pytest.mark.parametrize(("outcome", "counted"), [(Outcome.REAL, 1), (Outcome.FALSE, 0), (None, 0)])
def test_a_fall_during_a_drill_is_in_every_report_if_it_was_real(client, home, outcome, counted):
    resident = home.resident(signal="imu")
    drills.start(resident.sensor, resident.stay.room, by=home.staff("technician"), now=NIGHT)
    now, fall = home.act(resident, FALLS), resident.alerts.get()
    assert fall.drill
    if outcome:
        actions.resolve_alert(fall.pk, outcome, by=home.nurse, now=now)
    client.force_login(home.staff("manager"))

    total = figures.report(home.ward, JANUARY, now=now).falls[-1]
    [line] = handover.lines(home.ward, *NIGHT_SHIFT, now=now)
    pack = client.get(reverse("pack", args=[resident.pk]), JANUARY._asdict())
    told = client.get("/api/v1/fhir/Observation", {"code": "1912002"}).json()

    assert (total.falls, total.unconfirmed) == (counted, 0)
    assert len(line.alerts) == len(pack.context["incidents"]) == counted
    assert len(told.get("entry", [])) == counted


def test_the_upgrade_dates_old_admissions_and_places_old_days(home, oak):
    migration = import_module("harweb.reports.migrations.0003_date_what_was_so")
    resident = admissions.admit("Old Hand", home.room(), at=later(hours=-9000))
    home.agree(resident)
    admissions.move(resident, oak.room(), now=later(hours=4))
    days.bring_up_to_date(resident, now=(now := later(hours=50)))
    # As the first release stored them.
    resident.stays.update(known_since=None)
    resident.days.update(ward=None, by_ward={})

    migration.date_admissions(apps, None)
    migration.place_days(apps, None)

    assert resident.stays.first().monitored_from == home.since
    reports = [figures.report(ward.ward, JANUARY, now=now) for ward in (home, oak)]
    assert [report.monitored[0].staying_hours for report in reports] == [24 + 6, 18 + 24]
