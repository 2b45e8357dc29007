"""Whatever fails for one resident, the others are served, and the failure is seen."""

from datetime import timedelta

import pytest
import time_machine

from devices.models import Fault, ReadingBatch
from harweb.alerts import delivery, messages, timers
from harweb.alerts.models import Contact, Delivery
from harweb.faults.detection import Survey
from harweb.monitoring import health, silence
from harweb.monitoring.models import Uptime
from harweb.monitoring.sweep import sweep_deadlines
from harweb.privacy import retention
from harweb.reports import days, new_samples, nights, tasks
from harweb.reports.models import WaitingHour
from recognition import whereabouts
from recognition.models import RoomTrack
from tests.home import NIGHT, acted, later


@pytest.fixture
def fails_for_one(monkeypatch):
    """Have a function always fail for the first resident that it is called for."""

    def spoil(module, name, whose, place=0):
        real, unlucky = getattr(module, name), []

        def spoilt(*given, **named):
            unlucky.append(whose(given[place]))
            if unlucky[-1] == unlucky[0]:
                raise ZeroDivisionError
            return real(*given, **named)

        monkeypatch.setattr(module, name, spoilt)

    return spoil


def sweep_and_fail(home, now):
    Uptime.objects.all().delete()
    before = now - timedelta(seconds=1)
    Uptime.objects.create(started_at=home.since, seen_at=before)
    home.deliver(now=now)
    sweep_deadlines(now=now)
    assert health.last_run(now).seen_at == before


def three(home, signal="imu"):
    return [home.resident(signal=signal) for _ in range(3)]


def test_timers_fire_for_the_others(home, fails_for_one):
    for resident in three(home):
        home.plan(resident, not_back_in_bed=("medium", 60))
        home.say(resident.sensor, [("lying", 20), ("walking", 4)])
    fails_for_one(timers, "_raise", lambda spell: spell.resident_id)

    sweep_and_fail(home, later(90))

    assert home.kinds().count("not_back_in_bed") == 2


def test_the_others_are_found_to_be_unmonitored(home, fails_for_one):
    residents = three(home)
    fails_for_one(silence, "_flag", lambda resident: resident.pk)

    sweep_and_fail(home, NIGHT)

    assert sum(resident.spells.count() for resident in residents) == 2


def test_time_passes_in_the_other_rooms(home, fails_for_one):
    for resident in three(home, signal=None):
        home.switch(home.fit(resident.stay.room, "bed"), "on", NIGHT)
    fails_for_one(whereabouts, "advance", lambda rooms: rooms[0].pk)

    sweep_and_fail(home, now := later(minutes=5))

    assert RoomTrack.objects.filter(checked_at=now).count() == 2


def test_the_other_falls_escalate(home, fails_for_one, monkeypatch):
    Contact.objects.create(ward=home.ward, name="Desk", address="desk@example.org", after_s=0)
    monkeypatch.setattr(delivery, "send_due", lambda now: None)
    for resident in three(home):
        now = home.say(resident.sensor, [("walking", 4), ("fall", 2)])
    fails_for_one(messages, "about", lambda alert: alert.resident_id)

    sweep_and_fail(home, now)

    assert (
        Delivery.objects.count() == home.ward.alerts.filter(events__move="escalated").count() == 2
    )


@pytest.mark.parametrize(
    ("task", "module", "name"),
    [
        (tasks.summarise_days, days, "bring_up_to_date"),
        (tasks.summarise_last_night, nights, "store"),
    ],
)
def test_the_others_are_summed_up(home, fails_for_one, task, module, name):
    residents = three(home)
    fails_for_one(module, name, lambda resident: resident.pk)

    with time_machine.travel(later(hours=12)), pytest.raises(ExceptionGroup):
        task()

    assert sum(resident.nights.exists() for resident in residents) == 2


def test_the_other_sensors_faults_are_found_and_its_own_is_kept(home, monkeypatch):
    mats = [home.fit(resident.stay.room, "bed") for resident in three(home, signal=None)]
    home.switch(mats[0], "offline", NIGHT)
    home.sweep(NIGHT)
    real = Survey._troubles

    def troubles(survey, sensor, *rest):
        return 1 / 0 if sensor == mats[0] else real(survey, sensor, *rest)

    monkeypatch.setattr(Survey, "_troubles", troubles)
    for mat in mats[1:]:
        home.switch(mat, "offline", later(1))

    sweep_and_fail(home, later(2))

    assert Fault.objects.filter(ended_at=None).count() == 3


def test_the_others_old_samples_are_measured_and_expire(home, fails_for_one):
    for resident in three(home):
        now = home.say(resident.sensor, [("lying", 20)])
        home.post(resident.sensor, acted([("lying", 20)], now, "imu"), now=later(60))
    ReadingBatch.objects.update(pending=False)
    fails_for_one(new_samples, "_wearers", lambda sensor: sensor.pk)

    with pytest.raises(ExceptionGroup):
        retention.expire(now=later(hours=24 * 31))

    assert len(set(ReadingBatch.objects.values_list("sensor"))) == 1
    assert WaitingHour.objects.get().sensor == ReadingBatch.objects.first().sensor


def test_an_hour_that_cannot_be_measured_keeps_only_its_own_samples(home, fails_for_one):
    sensor = home.resident(signal="imu").sensor
    for hours in (0, 3):
        samples = acted([("lying", 20)], later(600, hours=hours), "imu")
        home.post(sensor, samples, now=later(660, hours=hours))
    ReadingBatch.objects.update(pending=False)
    fails_for_one(new_samples, "_wearers", lambda hour: hour, place=1)

    with pytest.raises(ExceptionGroup):
        retention.expire(now=later(hours=24 * 31))

    assert {at.hour for at in sensor.batches.values_list("first_at", flat=True)} == {
        WaitingHour.objects.get().hour.hour
    }
