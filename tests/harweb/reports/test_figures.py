from datetime import date, timedelta

import pytest
from django.urls import reverse

from devices.models import Fault, about
from harweb.alerts import actions
from harweb.alerts.models import Alert
from harweb.alerts.states import Outcome
from harweb.reports import days, figures
from harweb.reports.alert_accuracy import Errors
from harweb.reports.period import Period
from harweb.reports.responses import Shift
from harweb.residents import admissions
from tests.home import FALLS, GETS_UP, NIGHT, Home, later

JANUARY = Period(date(2026, 1, 1), date(2026, 1, 31))


def alert(resident, at, wait_s=None, kind="bed_exit", **fields):
    answered = {"state": "claimed", "claimed_at": at + timedelta(seconds=wait_s)} if wait_s else {}
    fields = {"state": "open", "priority": "medium"} | answered | fields
    return Alert.objects.create(
        kind=kind, ward=resident.ward, resident=resident, occurred_at=at, raised_at=at, **fields
    )


def test_response_times_go_by_the_shift_on_the_homes_clock(home):
    resident = home.resident(signal=None)
    for wait_s in (10, 20, 90, None):
        alert(resident, NIGHT, wait_s)
    alert(resident, later(hours=5), 7)
    alert(resident, NIGHT, 999, drill=True)
    alert(resident, NIGHT, state="logged")

    assert figures.report(home.ward, JANUARY, now=later(hours=9)).responses == [
        Shift("07:00 to 14:00", 1, 0, 7, 7, 7),
        Shift("14:00 to 22:00", 0, 0, None, None, None),
        Shift("22:00 to 07:00", 4, 1, 20, 76, 90),
    ]


def test_falls_count_against_the_days_spent_in_this_ward(home):
    staying, leaving = home.resident(signal=None), home.resident(signal=None)
    for outcome in ("real", "assisted", "false", ""):
        alert(staying, NIGHT, kind="fall", outcome=outcome)
    alert(staying, NIGHT, kind="fall", outcome="false", drill=True)
    admissions.move(leaving, Home("Oak").room(), now=home.since + timedelta(6))

    total = figures.report(home.ward, JANUARY, now=home.since + timedelta(10)).falls[-1]

    assert total == figures.Falls("Whole period", 2, 1, 16, 125)


def test_false_and_missed_alerts_are_laid_at_the_model_in_force(home):
    tagged, wearing = home.resident(), home.resident(signal="imu")
    home.act(tagged, GETS_UP)
    home.act(wearing, FALLS)
    now = later(hours=2)
    for resident, outcome in ((tagged, Outcome.FALSE), (wearing, Outcome.REAL)):
        actions.resolve_alert(resident.alerts.get().pk, outcome, by=home.nurse, now=now)
        actions.record_missed_fall(resident, later(hours=1), "", by=home.nurse, now=now)

    assert figures.report(home.ward, JANUARY, now=now).models == [
        Errors("Built-in rules, untrained", "Fall", 1, 1, 0, 1),
        Errors("No sensor that sees falls", "Fall", 0, 0, 0, 1),
        Errors(str(tagged.stay.room.deployments.get().model), "Bed exit", 1, 0, 1, None),
    ]


def test_monitored_time_is_the_share_of_finished_days_with_a_known_activity(home):
    resident = home.resident()
    seen = {"sensor": resident.sensor, "room": resident.stay.room, "confidence": 1}
    resident.episodes.create(activity="lying", started_at=NIGHT, ended_at=later(hours=6), **seen)
    days.bring_up_to_date(resident, now=later(hours=30))

    [row] = figures.report(resident, Period(*[NIGHT.date()] * 2), now=later(hours=30)).monitored

    assert (row.share, row.main_gap) == (pytest.approx(0.25), "Sensor silent")


def test_an_incident_shows_what_was_in_force_then_and_joins_the_pack(home, client):
    resident = home.resident(signal="imu")
    home.plan(resident, fall=("medium", 0))
    battery = {
        "kind": "low_battery",
        "blinds": False,
        "started_at": home.since,
        "since": home.since,
    }
    Fault.objects.create(**about(resident.sensor), **battery, ended_at=later(hours=1))
    now = home.act(resident, FALLS)
    fall = actions.resolve_alert(
        resident.alerts.get().pk, Outcome.REAL, "Bruised", by=home.nurse, now=now
    )
    home.plan(resident, now, fall=("high", 0))
    client.force_login(home.staff("manager"))

    page = client.get(reverse("alert", args=[fall.pk])).text
    pack = client.get(reverse("pack", args=[resident.pk]), JANUARY._asdict()).text

    told = client.get(f"/api/v1/alerts/{fall.pk}/incident/").json()
    assert told["faults"] == [Fault.objects.get().pk]
    assert len(told["acceleration_g"]) == len(told["time_us"]) > 100
    assert "acceleration, g" in page
    assert "Has fallen at night." in pack
    for shown in ("Fall: Medium, all day", "Built-in rules", "Low battery", "(Nurse)", "Bruised"):
        assert shown in page
        assert shown in pack
