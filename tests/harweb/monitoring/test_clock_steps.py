"""A fall alerts, and timers run, whatever a clock says."""

from datetime import timedelta

import msgspec
import pytest

from devices.models import Fault
from harweb.board.state import View, live_state
from harweb.gateway.client import batch_of
from harweb.monitoring import health
from harweb.monitoring.sweep import sweep_deadlines
from harweb.residents import admissions
from pipeline.signals import IMU
from tests.home import FALLS, NIGHT, acted, cut, decided, end_of, later


def fall_dated_wrongly(home, sensor, start, wrong_by):
    """Send a fall a second at a time, from a gateway whose clock is ``wrong_by``."""
    for samples in cut(acted([("standing", 10), *FALLS], start + wrong_by, "imu"), 1):
        batch = msgspec.to_builtins(batch_of(sensor.serial, IMU, samples))
        home.deliver(batch, now=(now := end_of(samples) - wrong_by))
    return now


@pytest.mark.parametrize("step_s", [-25, -600, -40 * 86400, 600])
def test_a_fall_alerts_after_the_gateways_clock_steps_and_the_clock_is_a_fault(home, step_s):
    wearer = home.resident(signal="imu")
    for samples in cut(acted([("walking", 700)], NIGHT, "imu"), 35):
        now = home.send(wearer.sensor, samples)

    now = fall_dated_wrongly(home, wearer.sensor, now, timedelta(seconds=step_s))
    home.sweep(now)

    [fall] = wearer.alerts.filter(kind="fall")
    assert abs(fall.occurred_at - now) < timedelta(seconds=40)
    assert "wrong_clock" in Fault.objects.values_list("kind", flat=True)


def test_a_fall_from_a_slow_clock_on_a_sensor_just_handed_out_alerts(home):
    resident, sensor = home.resident(signal=None), home.sensor("imu")
    admissions.assign_sensor(resident, sensor, at=NIGHT)

    fall_dated_wrongly(home, sensor, NIGHT, timedelta(minutes=-10))

    assert home.kinds() == ["fall"]


def test_when_the_servers_clock_goes_back_screens_warn_and_timers_go_on(home, client):
    wearer, other = home.resident(signal="imu"), home.resident(signal="imu")
    home.plan(wearer, still_down=["high", 120])
    home.say(other.sensor, [("lying", 30)])
    home.sweep(was := home.say(wearer.sensor, [("walking", 20), ("fall", 2), ("lying", 8)]))
    now, view = was - timedelta(hours=1), View((home.ward.pk,), home.ward.pk)

    assert live_state(view, now=now)["trouble"]
    assert home.tile(other, now)["status"] != "live"

    for passed_s in range(0, 130, 10):
        batch = decided(other.sensor, [("lying", 10)], was + timedelta(seconds=passed_s - 10))
        assert home.deliver(batch, now=now + timedelta(seconds=passed_s)).errors
        sweep_deadlines(now=now + timedelta(seconds=passed_s))
    now += timedelta(seconds=120)

    assert "clock has gone back" in live_state(view, now=now)["trouble"]
    assert health.stoppage(now=now)
    assert home.tile(other, now)["status"] != "live"
    assert wearer.alerts.filter(kind="still_down").exists()
    assert now < later(0)


def test_a_clock_that_starts_in_1970_changes_no_record(home):
    wearer = home.resident(signal="imu")
    home.sweep(home.say(wearer.sensor, [("lying", 30)]))

    sweep_deadlines(now=NIGHT.replace(year=1970))

    assert wearer.stay.started_at == home.since
    assert wearer.spells.get(kind="in_bed").started_at >= NIGHT
