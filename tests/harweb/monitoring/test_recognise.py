import random
from datetime import timedelta
from threading import Thread

import numpy as np
import pytest
from django.db import connection
from django.db.models import Q

from devices.models import ReadingBatch
from harweb.alerts import spells
from harweb.board.tiles import Roster
from harweb.monitoring.recognise import recognise_pending
from harweb.residents import admissions
from pipeline.rfid.posture import Posture
from recognition.models import Episode, ShadowEpisode, Stay
from recognition.training import registry
from tests import needs
from tests.comparing import exits_in, predicted_episodes, stored_episodes, stored_exits
from tests.home import (
    FALLS,
    GETS_UP,
    IN_BED,
    NIGHT,
    acted,
    cut,
    end_of,
    later,
    simulated_rfid_bundle,
    starting,
)


def tile(resident, now):
    [own] = Roster(Stay.objects.filter(Q(resident=resident)), now=now).tiles(now=now)
    return own


def activities(resident):
    return [activity for _, activity in stored_episodes(resident, NIGHT)]


@pytest.mark.parametrize("room", [1, pytest.param(2, marks=pytest.mark.long)])
@pytest.mark.parametrize("pieces", [1, 7, 120])
def test_the_live_timeline_is_what_predict_gives_however_it_is_cut(
    home, held_out, harweb, tmp_path, room, pieces
):
    bundle, trial = held_out(room)
    resident, samples = home.resident(bundle=bundle), starting(trial.samples, NIGHT)
    edges = np.random.default_rng(pieces).choice(range(1, len(samples)), pieces - 1, replace=False)

    for rows in np.split(np.arange(len(samples)), sorted(edges)):
        home.send(resident.sensor, samples[rows])

    expected = predicted_episodes(harweb, bundle, trial.name, tmp_path)
    assert stored_episodes(resident, NIGHT) == expected
    assert stored_exits(resident, NIGHT) == exits_in(expected) != []


def test_repeated_and_recut_batches_change_nothing_twice(home):
    resident, samples = home.resident(), acted(GETS_UP, NIGHT)
    now = home.send(resident.sensor, samples)
    before = list(Episode.objects.values())

    for again in [samples, *cut(samples, 7)]:
        home.send(resident.sensor, again, now)

    assert list(Episode.objects.values()) == before
    assert home.kinds() == ["bed_exit"]


@pytest.mark.parametrize("seed", range(3))
def test_shuffled_batches_end_in_the_same_timeline_and_one_alert(home, seed):
    orderly, shuffled = home.resident(), home.resident()
    batches = cut(acted([*GETS_UP, ("sitting_on_chair", 20)], NIGHT), 6)
    for samples in batches:
        home.send(orderly.sensor, samples)
    random.Random(seed).shuffle(batches)

    for samples in batches:
        home.send(shuffled.sensor, samples, later(60))

    assert stored_episodes(shuffled, NIGHT) == stored_episodes(orderly, NIGHT)
    assert [kind for _, kind in stored_exits(shuffled, NIGHT)] == ["bed_exit"]


def test_late_data_fills_a_gap_and_leaves_the_present_alone(home):
    resident = home.resident()
    home.act(resident, [IN_BED])
    now = home.act(resident, [IN_BED], later(minutes=5))
    present = tile(resident, now)
    assert activities(resident) == ["lying", "unknown", "lying"]

    home.send(resident.sensor, acted(GETS_UP, later(minutes=1)), now)

    assert "walking" in activities(resident)
    assert tile(resident, now) == present
    alert = resident.alerts.get()
    assert (alert.kind, alert.late) == ("bed_exit", True)


def test_data_that_waited_in_a_gateway_never_looks_fresh(home):
    resident = home.resident()

    home.act(resident, GETS_UP, now=later(minutes=10))

    assert tile(resident, later(minutes=10))["headline"] == "Last seen 9 min ago"
    assert resident.alerts.get().late


def test_a_late_fall_still_sounds(home):
    resident = home.resident(signal="imu")
    now = home.act(resident, [("walking", 15)], later(hours=1))

    home.send(resident.sensor, acted([*FALLS, ("walking", 20)], NIGHT, "imu"), now)

    fall = resident.alerts.get(kind="fall")
    assert (fall.late, fall.priority, fall.calls_for_someone) == (True, "high", True)


def test_in_bed_then_unknown_then_walking_is_one_bed_exit(home):
    resident = home.resident()
    home.act(resident, [IN_BED])

    home.act(resident, [("walking", 15)], later(minutes=3))

    assert activities(resident)[:2] == ["lying", "unknown"]
    assert home.kinds() == ["bed_exit"]


def test_an_exit_seen_across_a_gap_is_not_raised_again_when_the_gap_is_filled(home):
    resident = home.resident()
    first, middle, last = cut(acted([("lying", 70), *GETS_UP[1:], ("walking", 90)], NIGHT), 60)
    home.send(resident.sensor, first)
    now = home.send(resident.sensor, last)

    home.send(resident.sensor, middle, now)

    assert "unknown" not in activities(resident)
    assert home.kinds() == ["bed_exit"]


def test_a_sample_belongs_to_whoever_had_the_sensor_when_it_was_measured(home):
    first, second = home.resident(), home.resident(signal=None)
    home.deploy(simulated_rfid_bundle(), second.stay.room)
    admissions.take_back(first.assignments.get(), now=later(20))
    admissions.assign_sensor(second, first.sensor, at=later(20))

    home.send(first.sensor, acted([IN_BED, ("walking", 20)], NIGHT))

    assert activities(first) == ["lying"]
    assert activities(second) == ["walking"]
    assert home.kinds() == []


def test_a_sensor_assigned_from_an_earlier_time_brings_its_readings(home):
    resident, spare = home.resident(signal=None), home.sensor()
    now = home.send(spare, acted([IN_BED], NIGHT))
    assert activities(resident) == []

    admissions.assign_sensor(resident, spare, at=NIGHT)
    recognise_pending(now=now)

    assert activities(resident) == ["lying"]


def test_an_untaught_room_warns_of_sitting_up_in_place_of_a_bed_exit(home):
    resident = home.resident(taught=False)

    now = home.act(resident, GETS_UP)

    assert home.kinds() == ["sitting_up"]
    assert "bed_exit" in tile(resident, now)["blind_spots"]


def test_a_model_of_simulated_data_never_judges_a_real_sensor(home):
    resident = home.resident(signal=None)
    home.deploy(simulated_rfid_bundle(), resident.stay.room)
    resident.sensor = home.sensor(simulated=False)
    admissions.assign_sensor(resident, resident.sensor, at=home.since)

    now = home.act(resident, GETS_UP)

    assert activities(resident) == ["lying", "upright"]
    assert "bed_exit" in tile(resident, now)["blind_spots"]


def test_a_promotion_raises_no_alert_and_the_next_exit_is_still_seen(home):
    # The untaught room takes the walk for someone who only sat up in bed.
    resident = home.resident(taught=False)
    home.plan(resident, bed_exit=["off"])
    now = home.act(resident, [IN_BED, ("walking", 30)])
    home.plan(resident, bed_exit=["medium"])

    home.deploy(simulated_rfid_bundle(), resident.stay.room)
    now = home.act(resident, [("walking", 10)], now)
    assert home.kinds() == []

    home.act(resident, GETS_UP, now)
    assert home.kinds() == ["bed_exit"]


def test_a_shadow_is_recorded_and_raises_nothing(home):
    resident = home.resident(taught=False)
    room = resident.stay.room
    [version] = registry.register(simulated_rfid_bundle(), home.ward, room, "Test", now=NIGHT)
    registry.shadow(version, [room], by=None, now=NIGHT)

    home.act(resident, GETS_UP)

    assert ShadowEpisode.objects.filter(model=version, activity="walking").exists()
    assert "walking" not in activities(resident)
    assert "bed_exit" not in home.kinds()


def test_a_batch_that_crashes_a_recogniser_holds_up_nobody_else(home, monkeypatch):
    residents = [home.resident(taught=n != 1) for n in range(5)]
    monkeypatch.setattr(Posture, "step", lambda self, feeds: 1 / 0)
    now = end_of(samples := acted(GETS_UP, NIGHT))
    for resident in residents:
        home.post(resident.sensor, samples, now=now)

    recognise_pending(now=now)

    unlucky = residents.pop(1)
    assert [other.alerts.get().kind for other in residents] == ["bed_exit"] * 4
    assert "ZeroDivisionError" in ReadingBatch.objects.get(sensor=unlucky.sensor).error
    assert tile(unlucky, now)["headline"] == "Not monitored"


def test_an_exit_that_is_being_recognised_at_a_discharge_leaves_no_timer_running(
    transactional_db, postgres, home, monkeypatch
):
    if not postgres:
        needs.missing("the tests are not running on PostgreSQL")
    resident, record = home.resident(), spells.record

    def discharge():
        admissions.discharge(resident, now=later(40))
        connection.close()

    def record_while_they_are_discharged(reports, ward_ids, now):
        manager.start()
        manager.join(timeout=1)
        return record(reports, ward_ids, now=now)

    manager = Thread(target=discharge)
    monkeypatch.setattr(spells, "record", record_while_they_are_discharged)

    home.send(resident.sensor, acted(GETS_UP, NIGHT))
    manager.join()

    assert resident.spells.get(kind="out_of_bed").ended_at == later(40)


def test_a_long_sleep_is_found_on_each_day_that_it_covers(home):
    resident = home.resident(taught=False)
    one = acted([IN_BED], NIGHT)[:1]
    home.send(resident.sensor, one)

    home.send(resident.sensor, acted([IN_BED], later(hours=60)))

    gap = resident.episodes.filter(activity="unknown")
    assert all(e.ended_at - e.started_at <= timedelta(hours=24) for e in gap)
    assert activities(resident) == ["lying", "unknown", "unknown", "unknown", "lying"]


def test_a_fall_is_seen_when_the_batch_with_its_impact_is_overtaken(home):
    resident, batches = home.resident(signal="imu"), cut(acted(FALLS, NIGHT, "imu"), 0.5)
    hit = np.argmax([np.linalg.norm(own.values[:, :3], axis=1).max() for own in batches])
    batches.insert(hit + 1, batches.pop(hit))

    for samples in batches:
        home.send(resident.sensor, samples, later(25))

    assert home.kinds() == ["fall"]


def test_an_exit_ends_when_a_promoted_model_finds_them_back_in_bed(home):
    resident = home.resident()
    now = home.act(resident, GETS_UP)
    # The old model never hears of the return, as though it had mistaken it.
    back = acted([IN_BED], now)
    home.post(resident.sensor, back, now=(now := end_of(back)))
    ReadingBatch.objects.update(pending=False)
    resident.tracks.update(last_at=now)

    home.deploy(simulated_rfid_bundle(), resident.stay.room)
    home.act(resident, [IN_BED], now)

    assert resident.alerts.get().cause_ended_at
