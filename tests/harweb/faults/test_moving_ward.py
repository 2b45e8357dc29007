"""A faulty sensor stays in its ward when its resident moves to another."""

import pytest

from harweb.alerts.models import Alert
from harweb.residents import admissions
from tests.home import NIGHT, Home, later


@pytest.fixture
def sleeper(home):
    sleeper = home.resident(signal=None)
    sleeper.sensor = home.fit(sleeper.stay.room, "bed")
    runs_low(home, sleeper, NIGHT)
    assert sleeper.alerts.get().kind == "device_fault"
    return sleeper


def runs_low(home, sleeper, now):
    home.switch(sleeper.sensor, "on", now, battery_percent=3)
    home.sweep(now)


def showing(home):
    return list(home.ward.alerts.filter(state="open").values_list("kind", "resident"))


def test_the_old_ward_keeps_the_fault_and_the_new_one_hears_they_have_no_sensor(home, sleeper):
    other = Home("Oak")

    admissions.move(sleeper, other.room(), now=later(1))
    runs_low(home, sleeper, later(2))
    assert (showing(home), showing(other)) == ([("device_fault", None)], [])

    runs_low(home, sleeper, later(minutes=20))
    assert showing(other) == [("not_monitored", sleeper.pk)]


def test_a_reminder_of_the_fault_does_not_name_someone_who_has_left(home, sleeper):
    home.resolve(Alert.objects.get(), later(1))
    admissions.move(sleeper, Home("Oak").room(), now=later(2))

    runs_low(home, sleeper, later(hours=9))

    assert showing(home) == [("device_fault", None)]
