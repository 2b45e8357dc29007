"""A radar's falls count as cover only where it was taught them, or where a drill has shown one."""

from datetime import timedelta
from functools import cache

import pytest
import time_machine
from django.urls import reverse

from harweb.alerts.models import Alert
from harweb.inventory import drills
from harweb.inventory.enrolment import save_device, swap_sensor
from pipeline import bundles
from pipeline.errors import InputError
from pipeline.signals import UWB
from pipeline.simulation.radar import RadarRoom
from recognition.training import labels, registry, retraining, scheduling
from tests.home import FALLS, NIGHT, decided, later

LESSON = [("lying", 12), ("walking", 12), ("fall", 12), ("standing", 12)]


@cache
def from_elsewhere():
    lesson = RadarRoom(UWB, seed=0).recording(LESSON)
    return bundles.train("uwb", [lesson], {}, simulated=True)


@pytest.fixture
def resident(home):
    resident = home.resident(signal=None)
    radar = {"signal": "uwb", "room": resident.stay.room, "simulated": True}
    resident.sensor = home.gateway.sensors.model(gateway=home.gateway, serial="radar", **radar)
    save_device(resident.sensor, by=home.nurse, now=home.since)
    return resident


def is_covered(home, resident, now):
    return "fall" not in home.tile(resident, now)["blind"].lower()


def edge_says(home, sensor, script, start=NIGHT):
    batch = decided(sensor, script, start)
    batch["decisions"]["own_model"] = True
    now = start + timedelta(seconds=2 * len(batch["time_s"]))
    assert home.deliver(batch, now=now).errors == []
    return now


def drill_a_fall(home, resident, start):
    drill = drills.start(resident.sensor, resident.stay.room, by=home.nurse, now=start)
    now = home.act(resident, FALLS, start)
    return drills.check(drill.pk, "fall", by=home.nurse, now=now), now


def test_a_model_from_elsewhere_alerts_but_is_cover_only_after_a_drill(home, resident):
    home.deploy(from_elsewhere(), resident.stay.room)

    now = home.act(resident, FALLS)
    assert Alert.objects.get(kind="fall").priority == "high"
    assert not is_covered(home, resident, now)

    drill, now = drill_a_fall(home, resident, later(minutes=2))
    assert drill.spots["fall"]["passed"]
    assert is_covered(home, resident, now)

    home.deploy(from_elsewhere(), resident.stay.room)
    assert not is_covered(home, resident, now)


def test_a_fall_from_before_the_drill_or_long_before_the_check_confirms_nothing(home, resident):
    def check(now):
        return drills.check(drill.pk, "fall", by=home.nurse, now=now).spots["fall"]["passed"]

    now = edge_says(home, resident.sensor, [("walking", 4), ("fall", 4)])
    resident.sensor.refresh_from_db()
    drill = drills.start(resident.sensor, resident.stay.room, by=home.nurse, now=now)
    now = edge_says(home, resident.sensor, [("walking", 10)], now)
    assert not check(now)

    now = edge_says(home, resident.sensor, [("fall", 4), ("walking", 70)], now)
    assert (check(now), is_covered(home, resident, now)) == (False, False)


def test_the_drill_waits_for_the_fall_and_a_swapped_radar_needs_its_own(home, resident, client):
    client.force_login(home.staff("technician"))
    drill = drills.start(resident.sensor, resident.stay.room, by=home.nurse, now=(now := NIGHT))
    for spot in (*drill.SPOTS, "fall"):
        now = edge_says(home, resident.sensor, [("fall" if spot == "fall" else "walking", 12)], now)
        with time_machine.travel(now, tick=False):
            assert drills.awaits_fall(drill.sensor.gateway.sensors.get())
            page = client.post(reverse("drill", args=[drill.pk]), {"spot": spot}, follow=True)
        assert page.context["going_on"] == (spot != "fall")
    assert is_covered(home, resident, now)

    new = swap_sensor(resident.sensor, "radar-2", by=home.nurse, now=now)
    now = edge_says(home, new, [("walking", 4)], now + timedelta(seconds=1))
    assert not is_covered(home, resident, now)


def test_a_model_that_was_taught_falls_in_the_room_is_cover_at_once(home, resident):
    home.act(resident, LESSON * 2)
    for nth, (activity, _) in enumerate([*LESSON * 2, (None, 0)]):
        labels.teach(
            resident.sensor, resident.stay.room, activity, by=home.nurse, now=later(12 * nth)
        )
    with time_machine.travel(now := later(minutes=5)):
        scheduling.ask_for_room(resident.stay.room, "uwb", by=home.nurse, now=now)
        retraining.carry_out(run := retraining.take_next(now=now))

    registry.promote(run.candidate, [resident.stay.room], by=None, now=now)

    assert is_covered(home, resident, now)


def test_only_a_radar_is_tested_with_a_fall(home):
    with pytest.raises(InputError, match="Only a radar"):
        drill_a_fall(home, home.resident(signal="imu"), NIGHT)
