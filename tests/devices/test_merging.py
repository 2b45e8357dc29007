from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import numpy as np
import pytest
from django.db import connection

from devices import merging
from devices.clock import as_us
from devices.merging import merge_old
from devices.readings import samples_between, usable_batches
from harweb.faults.evidence import _read_rate
from harweb.privacy.erasure import erase
from harweb.residents import admissions
from recognition.models import Episode
from tests import needs
from tests.home import FALLS, NIGHT, acted, cut, later

MORNING = later(hours=6)


def stored(sensor, **how):
    found = samples_between(usable_batches(sensor.pk, **how), later(hours=-1), MORNING)
    return found.time_us.tolist(), found.values.tolist() if how else found.values.tobytes()


def timeline():
    return list(Episode.objects.order_by("started_at").values_list("activity", "started_at"))


def wear(home, script=(("lying", 130),), without=()):
    """Return a resident whose wearable has sent each second of ``script``, and those seconds."""
    resident, seconds = home.resident(signal="imu"), cut(acted(script, NIGHT, "imu"), 1)
    home.post(
        resident.sensor,
        *(s for n, s in enumerate(seconds[:-1]) if n not in without),
        now=later(200),
    )
    home.send(resident.sensor, seconds[-1], later(200))
    return resident, seconds


def test_old_batches_become_a_row_a_minute_with_no_sample_changed(home):
    sensor = wear(home)[0].sensor
    before = stored(sensor)

    merge_old(now=later(hours=2))
    assert sensor.batches.count() == 130
    merge_old(now=MORNING)

    assert sensor.batches.count() == 3
    assert stored(sensor) == before
    assert {round(rate) for _, rate in _read_rate(sensor, NIGHT, later(120))} == {50}


def test_a_devices_own_decisions_are_merged_too(home):
    sensor = home.resident(signal="imu").sensor
    for second in range(0, 60, 10):
        home.say(sensor, [("lying", 6), ("sitting", 4)], later(second))
    before = stored(sensor, ready_made=True)

    merge_old(now=MORNING)

    assert (sensor.batches.count(), stored(sensor, ready_made=True)) == (1, before)


def test_a_batch_sent_again_after_merging_changes_nothing(home):
    resident, seconds = wear(home, FALLS)
    merge_old(now=MORNING)
    before = stored(resident.sensor), timeline()

    home.post(resident.sensor, *seconds[:-1], now=MORNING)
    home.send(resident.sensor, seconds[-1], MORNING)

    assert (stored(resident.sensor), timeline()) == before
    assert resident.alerts.filter(kind="fall").count() == 1


def test_a_fall_that_arrives_late_in_a_merged_minute_is_found(home):
    resident, seconds = wear(home, FALLS, without=range(14, 18))
    merge_old(now=MORNING)
    assert not resident.alerts.filter(kind="fall").exists()

    home.post(resident.sensor, *seconds[14:17], now=MORNING)
    home.send(resident.sensor, seconds[17], MORNING)

    assert resident.alerts.filter(kind="fall").count() == 1


@pytest.mark.parametrize("pending", [True, False])
def test_what_is_waiting_or_has_only_just_come_is_left(home, pending):
    sensor = wear(home, [("lying", 5)])[0].sensor
    sensor.batches.update(**{"pending": True} if pending else {"received_at": MORNING})

    merge_old(now=MORNING + timedelta(minutes=1))

    assert sensor.batches.count() == 5


def test_an_erasure_takes_only_their_part_of_a_merged_minute(home):
    resident, seconds = wear(home, [("lying", 50)])
    admissions.discharge(resident, by=home.nurse, now=later(20))
    merge_old(now=MORNING)

    erase(resident, resident.name, by=home.nurse, now=MORNING)

    time_us = np.concatenate([second.time_us for second in seconds])
    assert stored(resident.sensor)[0] == time_us[time_us >= as_us(later(20))].tolist()


def test_a_damaged_batch_keeps_no_other_sensor_from_being_merged(home):
    damaged, sound = (wear(home, [("lying", 5)])[0].sensor for _ in range(2))
    damaged.batches.filter(pk=damaged.batches.earliest("pk").pk).update(values=b"odd")

    merge_old(now=MORNING)

    assert (damaged.batches.count(), sound.batches.count()) == (5, 1)


def test_a_fall_alerts_while_its_sensors_old_batches_are_being_merged(
    transactional_db, postgres, home, monkeypatch
):
    if not postgres:
        needs.missing("SQLite has one writer at a time")
    resident, replace, falls = wear(home, [("lying", 5)])[0], merging._replace, []

    def fall():
        home.act(resident, FALLS, MORNING)
        falls.append(resident.alerts.filter(kind="fall").count())
        connection.close()

    def replace_and_stall(old, new):
        replace(old, new)
        with ThreadPoolExecutor() as worker:
            worker.submit(fall).result(60)

    monkeypatch.setattr(merging, "_replace", replace_and_stall)

    merge_old(now=MORNING)

    assert falls == [1]
