"""When not to guess at the bed, and when not to believe a sensor. A night begins at 0:00."""

import pytest

from tests.pipeline.rooms.night import FLAT, HOUR, KIT, MINUTE, NO_MAT, Night, S


def test_by_day_someone_still_is_not_guessed_into_bed_until_the_evening():
    night = Night(NO_MAT).wait(14 * HOUR).fire("pir")

    assert night.wait(4 * HOUR).says == "probably in_room"
    assert night.wait(HOUR).says == "probably in_bed"


def test_the_day_is_that_of_the_homes_clock():
    night = Night(NO_MAT)
    night.state.utc_offset_us = -10 * HOUR * S

    assert night.fire("pir").wait(HOUR).says == "probably in_room"


def test_a_late_sleeper_goes_back_to_bed_by_day():
    night = Night(NO_MAT).wait(5 * HOUR).fire("pir").wait(7 * HOUR).fire("pir", "wc", "pir")

    assert night.wait(6 * MINUTE).says == "probably in_bed"


@pytest.mark.parametrize(
    ("hour", "way", "where"),
    [
        (0, "kitchen hall pir hall", "in_bed"),
        (8, "kitchen hall pir hall", "elsewhere"),
        (0, "kitchen hall pir hall kitchen", "elsewhere"),
        (0, "kitchen pir hall", "elsewhere"),
    ],
)
def test_at_bedtime_the_hall_may_see_them_through_the_bedroom_door(hour, way, where):
    night = Night(FLAT + " kitchen").wait(hour * HOUR).fire(*way.split())

    assert night.wait(15 * MINUTE).state.where == "elsewhere"
    assert night.wait(10 * MINUTE).state.where == where


@pytest.mark.parametrize("way", ["pir hall", "pir hall pir hall"])
def test_someone_who_gets_up_and_goes_still_in_the_hall_is_not_guessed_back_into_bed(way):
    night = Night(FLAT).fire("hall", "pir").wait(HOUR).fire(*way.split())

    assert night.wait(3 * HOUR).state.where == "elsewhere"


@pytest.mark.parametrize(("names", "last"), [("wc hall", "wc"), (FLAT + " flush", "flush")])
def test_in_a_flat_silence_after_a_flush_or_beside_an_unseen_bedroom_is_unknown(names, last):
    assert Night(names).fire("hall", "wc", last).wait(25 * MINUTE).state.where == "unknown"


@pytest.mark.parametrize(("name", "minutes"), [("pir", 180), ("door", 20)])
def test_a_sensor_that_never_rests_is_a_fault_and_no_sign_of_life_until_it_calms(name, minutes):
    night = Night(NO_MAT)
    for _ in range(minutes + 2):
        assert not night.state.faults
        night.fire(name).wait(55)
    life_us = night.state.last_life_us
    for _ in range(30):
        night.fire(name).wait(55)

    assert (night.state.faults, night.state.last_life_us) == ({name: "chattering"}, life_us)
    assert night.state.where == "unknown"
    assert night.wait(20 * MINUTE).fire(name).state.faults == {}


def test_a_flapping_door_does_not_take_a_sleeper_off_their_mat():
    night = Night(KIT).on("mat")
    for _ in range(40):
        night.fire("door").wait(55)

    assert (night.says, night.state.faults) == ("in_bed", {"door": "chattering"})


@pytest.mark.parametrize(("reacts", "faults"), [(True, {}), (False, {"radar": "blind"})])
def test_a_radar_that_froze_at_nobody_is_found_by_the_motion_sensor_beside_it(reacts, faults):
    night = Night("pir radar")
    for _ in range(10):
        night.fire("pir").send(("radar", reacts)).wait(5 * MINUTE).off("radar")

    assert night.state.faults == faults
    assert night.on("radar").state.faults == {}


@pytest.mark.parametrize("name", ["fall", "button"])
def test_an_alarm_that_stays_on_for_a_day_is_stuck_since_it_could_not_go_off_again(name):
    night = Night(f"pir {name}").on(name).wait(24 * HOUR)

    assert night.state.faults == {name: "stuck"}
    assert night.off(name).state.faults == {}


@pytest.mark.parametrize(("way", "where"), [("door", "in_bathroom"), ("wc", "elsewhere")])
def test_someone_who_only_looks_into_the_bedroom_does_not_end_a_stay_in_the_bathroom(way, where):
    night = Night(KIT).fire("pir", "wc").wait(10 * MINUTE)

    assert night.fire("door", "pir", way, "pir", "door").wait(HOUR).state.where == where


def test_going_back_into_the_bathroom_before_its_sensor_has_cleared_is_noticed():
    night = Night(NO_MAT).fire("pir", "wc").on("wc").wait(MINUTE).fire("pir").wait(MINUTE)

    assert night.off("wc").wait(HOUR).state.where == "in_bathroom"


@pytest.mark.parametrize(("moves", "where"), [(["pir"], "elsewhere"), ([], "in_bed")])
def test_with_no_mat_a_radar_that_empties_after_movement_ends_the_guess(moves, where):
    night = Night("pir radar").on("radar").fire("pir").wait(HOUR)

    assert night.fire(*moves).off("radar").wait(3 * MINUTE).state.where == where


def test_a_visit_to_someone_on_their_mat_does_not_hide_that_they_then_leave():
    night = Night(KIT).on("mat").wait(HOUR).fire("door").off("mat").fire("pir", "door")

    assert night.wait(3 * MINUTE).state.where == "elsewhere"


def test_someone_who_looks_in_is_no_sign_of_life():
    night = Night(NO_MAT).fire("pir").wait(HOUR).fire("door", "pir", "door")

    assert night.state.last_life_us == 0


@pytest.mark.parametrize(("sleeps", "faults"), [(False, {"mat": "blind"}), (True, {})])
def test_a_bed_that_stays_empty_through_two_nights_in_the_bedroom_is_blind(sleeps, faults):
    night = Night("mat mat2 pir")
    for _ in range(30):
        night.fire("pir").send(("mat2", sleeps)).wait(HOUR).off("mat2")

    assert night.state.faults == faults
    assert night.on("mat").says == "in_bed"


@pytest.mark.parametrize("fault", ["chattering", "stuck", "blind"])
def test_beside_a_faulty_mat_one_movement_puts_the_rest_in_doubt(fault):
    night = Night(KIT)
    if fault == "chattering":
        night.chatter("mat")
    elif fault == "stuck":
        night.on("mat").wait(25 * HOUR)
    for _ in range(30 if fault == "blind" else 1):
        night.fire("pir").wait(HOUR + MINUTE)
    moved_s = night.now_s

    night.on("pir").wait(2).off("pir").wait(6 * MINUTE)

    assert (night.state.faults, night.state.rest_us) == ({"mat": fault}, moved_s * S)


@pytest.mark.parametrize(
    ("came_in_s", "stirred_s", "says"),
    [(None, 30, "probably in_bed"), (600, 30, "in_bed"), (None, 0, "in_bed")],
    ids=["from the bed to the door", "a visitor leaves", "someone comes in"],
)
def test_a_mat_that_stays_on_as_they_walk_out_is_doubted(came_in_s, stirred_s, says):
    night = Night(KIT).on("mat").wait(2 * HOUR)
    if came_in_s:
        night.fire("door", "pir").wait(came_in_s)

    night.fire("pir").wait(stirred_s).fire("door").wait(5 * MINUTE)

    assert night.says == says
