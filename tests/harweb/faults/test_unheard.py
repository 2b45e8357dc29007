"""A sensor counts as working only once it has been heard to."""

from datetime import timedelta

import pytest

from devices.models import Fault
from harweb.alerts.actions import pause_alerts
from harweb.alerts.rules.base import Reason
from harweb.faults import actions
from harweb.inventory import enrolment
from harweb.residents import admissions
from tests.harweb.faults.test_faults import board, going_on, heard, says, stuck
from tests.home import IN_BED, NIGHT, acted, later


def frozen(home):
    resident = home.resident()
    home.send(resident.sensor, acted([IN_BED], later(-110)))
    home.sweep(home.send(resident.sensor, stuck(later(-90), 90)))
    assert home.kinds() == ["device_fault"]
    return resident


def test_a_swap_ends_a_fault_only_when_the_new_sensor_is_heard(home):
    resident = frozen(home)

    new = enrolment.swap_sensor(resident.sensor, "new-1", by=home.nurse, now=later(10))
    home.sweep(later(11))

    held = [(given.sensor, given.ended_at) for given in resident.assignments.all()]
    assert held == [(resident.sensor, later(10)), (new, None)]
    [card] = board(home, later(11))
    assert (going_on(), card["over"]) == (["frozen"], None)
    assert "the new sensor has not been heard yet" in card["detail"]
    home.sweep(now := home.send(new, acted([IN_BED], later(20))))
    assert (going_on(), board(home, now)[0]["over"]) == ([], "Working again")


def test_a_swap_for_a_sensor_that_is_never_heard_never_says_working_again(home):
    resident = frozen(home)
    new = enrolment.swap_sensor(resident.sensor, "mistyped", by=home.nurse, now=later(10))

    for minutes in (1, 5, 6, 16):
        home.sweep(now := later(minutes=minutes))
        assert len(going_on()) == 1
        assert not any(card["over"] for card in board(home, now))

    assert Fault.objects.get(ended_at=None).sensor == new
    assert [card["kind"] for card in board(home, now)] == ["not_monitored"]


@pytest.mark.parametrize("how", ["taken back", "away"])
def test_a_broken_sensor_that_is_no_longer_watched_is_not_said_to_work(home, how):
    resident = frozen(home)

    if how == "away":
        pause_alerts(resident, Reason.AWAY, timedelta(hours=1), by=home.nurse, now=later(10))
    else:
        admissions.take_back(resident.assignments.get(), now=later(10))
    home.sweep(later(11))

    assert not any(card["over"] for card in board(home, later(11)))
    assert "not seen to work" in Fault.objects.get().log.first().text


@pytest.mark.parametrize("heard_before", [False, True])
def test_a_sensor_that_is_given_out_has_five_minutes_to_be_heard(home, heard_before):
    resident, sensor = home.resident(signal=None), home.sensor()
    if heard_before:
        home.send(sensor, acted([IN_BED], later(hours=-9)))
    admissions.assign_sensor(resident, sensor, at=NIGHT)

    home.sweep(later(minutes=4))
    assert going_on() == []
    home.sweep(later(minutes=6))

    assert (Fault.objects.get().sensor, Fault.objects.get().served) == (sensor, ["Room 1"])


def test_a_gateway_that_has_never_connected_is_one_fault_for_its_sensors(home):
    residents = [home.resident(f"Resident {n}", taught=False) for n in range(3)]

    home.sweep(NIGHT, heartbeat=False)
    home.sweep(later(1), heartbeat=False)

    [card] = board(home, later(1))
    assert (Fault.objects.get().device, card["kind"]) == (home.gateway, "gateway_offline")
    assert all(resident.name in card["detail"] for resident in residents)


@pytest.mark.parametrize(("signal", "minutes"), [("imu", 7), ("rfid", 31)])
def test_a_dead_sensor_alerts_when_another_hides_it_from_the_care_plan(home, signal, minutes):
    resident = home.resident(signal=signal)
    home.act(resident, [("walking", 15)], later(-15))
    radar = home.sensor("uwb", room=resident.stay.room)
    home.sweep(later(minutes=6))
    assert home.kinds() == []

    admissions.assign_sensor(resident, radar, at=later(minutes=6))
    says(home, radar, ["lying"] * 3, 60 * minutes)

    assert home.kinds() == ["device_fault"]


def test_maintenance_of_a_broken_sensor_still_raises_not_monitored(home):
    [resident] = heard(home, 1)
    actions.start_maintenance(resident.sensor, 60, "", by=home.nurse, now=NIGHT)

    home.sweep(home.send(resident.sensor, stuck(NIGHT, 90)))
    home.sweep(later(minutes=20))

    assert (going_on(), home.kinds()) == (["frozen"], ["not_monitored"])


def test_a_device_that_says_only_lying_for_half_a_day_is_checked_and_still_watches(home):
    radar = home.sensor("uwb", room=home.room())

    says(home, radar, ["lying"] * 23, 0, every_s=1800)
    assert home.kinds() == []
    now = says(home, radar, ["lying"] * 2, 12 * 3600)

    [card] = board(home, now)
    assert (going_on(), card["priority"]) == (["unchanging"], "low")
    assert not radar.batches.exclude(error="").exists()
    says(home, radar, ["walking"], 12 * 3600 + 10)
    assert going_on() == []


@pytest.mark.parametrize(
    ("age_s", "data_age_s", "faults"),
    [(5, 80, ["frozen"]), (3600, 80, []), (3600, 3680, ["frozen"])],
    ids=["fresh", "from a backlog", "by a slow clock"],
)
def test_a_gateways_report_of_a_fault_counts_unless_it_is_old_and_newer_data_has_come(
    home, age_s, data_age_s, faults
):
    sensor, fault = home.resident().sensor, {"kind": "frozen", "reason": "Stuck"}
    home.send(sensor, acted([IN_BED], later(-data_age_s)))
    report = {"sensor": sensor.serial, "start": later(-age_s), "time_s": [0], "fault": fault}

    home.deliver(report, now=NIGHT)
    home.sweep(NIGHT)

    assert going_on() == faults
