"""One resident with two sensors: neither may double, hide or vouch for the other."""

import pytest

from harweb.alerts import actions
from harweb.alerts.states import Outcome
from harweb.board.state import View, live_state
from harweb.residents import admissions
from tests.home import FALLS, GETS_UP, IN_BED, NIGHT, acted, later


def give(home, resident, signal, **fields):
    admissions.assign_sensor(resident, sensor := home.sensor(signal, **fields), at=home.since)
    return sensor


def tile(home, now):
    [own] = live_state(View((home.ward.pk,), home.ward.pk), now=now)["residents"]
    return own


def test_resolving_a_fall_ends_it_for_every_sensor_that_saw_it(home):
    resident = home.resident(signal="imu")
    second = give(home, resident, "imu")
    home.act(resident, FALLS)
    now = home.send(second, acted(FALLS, later(1), "imu"))

    actions.resolve_alert(resident.alerts.get().pk, Outcome.REAL, by=home.nurse, now=now)
    home.sweep(later(minutes=6))

    assert home.kinds() == ["fall"]


def test_resolving_one_fall_leaves_a_later_one_running(home):
    resident = home.resident(signal="imu")
    home.plan(resident, bed_exit=["off"])
    home.act(resident, [*FALLS, ("walking", 30)])
    now = home.act(resident, FALLS, later(55))

    actions.resolve_alert(resident.alerts.last().pk, Outcome.REAL, by=home.nurse, now=now)
    home.sweep(later(minutes=7))

    assert home.kinds() == ["fall", "fall", "still_down"]


def test_an_exit_that_is_long_over_does_not_hide_one_seen_after_a_silence(home):
    resident = home.resident()
    second = give(home, resident, "rfid")
    home.act(resident, [IN_BED])
    home.send(second, acted([*GETS_UP, ("sitting_on_bed", 6), IN_BED], later(30)))

    home.act(resident, [("walking", 15)], later(hours=2))

    assert home.kinds() == ["bed_exit", "bed_exit"]


def test_an_alert_from_a_sensor_that_was_taken_back_hides_nothing(home):
    resident = home.resident()
    now = home.act(resident, GETS_UP)
    admissions.take_back(resident.assignments.get(), now=now)
    admissions.assign_sensor(resident, new := home.sensor(), at=now)

    home.send(new, acted(GETS_UP, later(minutes=2)))

    assert home.kinds() == ["bed_exit", "bed_exit"]


def test_a_dead_wearable_is_not_hidden_by_a_tag_that_works(home):
    resident = home.resident()
    home.send(give(home, resident, "imu"), acted([IN_BED], NIGHT, "imu"))
    assert "fall" not in tile(home, home.act(resident, [IN_BED]))["blind_spots"]

    home.sweep(now := home.act(resident, [IN_BED], later(minutes=6)))

    assert "fall" in tile(home, now)["blind_spots"]
    assert home.kinds() == ["device_fault"]


def test_a_wearable_that_has_never_been_heard_covers_nothing(home):
    resident = home.resident()
    give(home, resident, "imu")

    assert "fall" in tile(home, home.act(resident, [IN_BED]))["blind_spots"]


@pytest.mark.parametrize(("tag_until_min", "raised"), [(0, []), (60, ["not_monitored"])])
def test_an_old_fault_of_one_sensor_does_not_excuse_the_silence_of_the_other(
    home, tag_until_min, raised
):
    resident = home.resident()
    wearable = give(home, resident, "imu", gateway=home.ward.gateways.create(name="Hub"))
    home.send(wearable, acted([IN_BED], NIGHT, "imu"))
    home.act(resident, [IN_BED], later(minutes=tag_until_min))

    home.sweep(later(minutes=62))
    home.sweep(later(minutes=80))

    assert home.kinds() == ["gateway_offline", *raised]
