"""With no working mat, a fall beside the bed looks like turning over. So somebody is asked."""

from datetime import timedelta

import pytest

from harweb.alerts import actions, plan_preview
from harweb.alerts.models import Alert
from harweb.alerts.presets import PRESETS
from harweb.care.checks import record_check
from tests.flat import Flat
from tests.harweb.monitoring.test_guesses import asleep, checks, minutes_pass, moves


def looks(home, flat, within_minutes):
    """Say whether a look is asked for in the last three of those minutes, and not before."""
    flat.now += timedelta(minutes=within_minutes - 6)
    minutes_pass(flat, 3)
    before = home.kinds().count("look_in")
    minutes_pass(flat, 3)
    return (before, home.kinds().count("look_in")) == (0, 1)


@pytest.mark.parametrize(
    ("preset", "hours", "minutes"),
    [("low", 0, 30), ("standard", 0, 20), ("high", 0, 10), ("standard", 11, 60)],
)
def test_a_moment_of_movement_and_then_stillness_gets_a_look(home, preset, hours, minutes):
    flat = asleep(home, hours)
    home.plan(flat.resident, **PRESETS[preset].settings)

    moves(flat, flat.motion, for_s=2)

    assert looks(home, flat, minutes)


def test_someone_who_goes_still_before_going_to_bed_gets_a_look_when_the_hours_begin(home):
    flat = Flat(home, mat=False)
    home.plan(flat.resident, **PRESETS["night"].settings)
    flat.now += timedelta(hours=19)

    moves(flat, flat.motion)

    assert looks(home, flat, 60 + 20)


def test_one_look_serves_all_their_turns_and_the_next_turn_gets_another(home):
    flat = asleep(home)
    for _ in range(5):
        moves(flat, flat.motion)
        minutes_pass(flat, 6)
    assert home.kinds() == ["look_in"]
    preview = plan_preview.rehearse(flat.resident, PRESETS["standard"].settings, now=flat.now)
    assert preview == {"look_in": 1}

    home.resolve(Alert.objects.get(), flat.now)
    minutes_pass(flat, 36)
    assert home.kinds() == ["look_in"]

    moves(flat, flat.motion)
    minutes_pass(flat, 21)
    assert home.kinds() == ["look_in"] * 2


@pytest.mark.parametrize("word", ["a round", "the bathroom"])
def test_a_round_after_the_turn_or_a_walk_to_the_bathroom_settles_it(home, word):
    flat = asleep(home)
    home.plan(flat.resident, long_in_bathroom=["off"])
    moves(flat, flat.motion)
    minutes_pass(flat, 9)

    checks(home, flat) if word == "a round" else moves(flat, flat.motion, flat.bathroom)
    minutes_pass(flat, 18)

    assert "look_in" not in home.kinds()


def test_a_round_from_before_the_fall_closes_no_look_by_being_recorded_late(home):
    flat = asleep(home)
    moves(flat, flat.motion)
    minutes_pass(flat, 3)
    seen_at = flat.now
    minutes_pass(flat, 6)
    moves(flat, flat.motion)
    minutes_pass(flat, 21)

    record_check(flat.resident, at=seen_at, by=home.nurse, now=flat.now)
    minutes_pass(flat, 3)

    assert [(card["kind"], card["sounds"]) for card in home.cards(flat.now)] == [("look_in", True)]


def test_a_nurse_who_finds_them_in_bed_after_a_false_exit_is_not_asked_again(home):
    flat = asleep(home)
    moves(flat, *[flat.motion] * 5, for_s=80)
    actions.claim_alert(Alert.objects.get().pk, by=home.nurse, now=flat.now)
    home.resolve(Alert.objects.get(), flat.now, "false")
    moves(flat, flat.motion)

    minutes_pass(flat, 24)

    assert home.kinds() == ["bed_exit"]


def test_leaving_with_a_visitor_gets_a_look(home):
    flat = asleep(home)

    moves(flat, flat.door, flat.motion, flat.door)

    assert looks(home, flat, 20)


def test_a_chattering_mat_does_not_put_the_look_off(home):
    flat = Flat(home)
    home.plan(flat.resident, bed_exit=["off"])

    def chatters(times, every_s):
        for _ in range(times):
            flat.says(flat.mat, "off", every_s)
            flat.says(flat.mat, "on", 5)

    chatters(7, 5)
    checks(home, flat)
    minutes_pass(flat, 6)
    moves(flat, flat.motion)
    chatters(20, 55)
    flat.wait(1)

    assert [kind for kind in home.kinds() if "sensor" not in kind][-1:] == ["look_in"]


@pytest.mark.parametrize(("used_tonight", "kinds"), [(False, ["look_in", "bed_exit"]), (True, [])])
def test_a_mat_that_never_comes_on_hides_neither_the_floor_nor_an_exit(home, used_tonight, kinds):
    flat = Flat(home, mat=False)
    mat = home.fit(flat.room, "bed")
    for state in ["on"] * used_tonight + ["off"]:
        flat.says(mat, state, 70)
    moves(flat, flat.motion)
    before = len(home.kinds()) + used_tonight

    minutes_pass(flat, 63)
    assert "bed" not in flat.tile["headline"]
    moves(flat, flat.motion, flat.bathroom)

    assert home.kinds()[before:] == kinds


def test_a_stay_in_a_flats_bathroom_that_ends_in_doubt_gets_a_look(home):
    flat = Flat(home)
    home.plan(flat.resident, bed_exit=["off"], not_back_in_bed=["off"], left_room=["off"])
    hall, door = home.fit(flat.room, "motion", "elsewhere"), home.fit(flat.room, "door", "bathroom")
    flat.says(flat.mat, "off", 70)

    moves(flat, hall, door, for_s=2)

    assert looks(home, flat, 30)
    assert "bathroom" in Alert.objects.get(kind="look_in").detail


def test_the_tile_says_that_a_bathrooms_door_alone_cannot_see_a_long_stay(home):
    resident = home.resident(signal=None)
    room, now = resident.stay.room, Flat(home).now
    for sensor in (home.fit(room, "bed"), home.fit(room, "door", "bathroom")):
        home.switch(sensor, "on", now)

    assert "long_in_bathroom" in home.tile(resident, now)["blind_spots"]


def test_walking_out_past_a_mat_that_has_just_stuck_gets_a_look(home):
    flat = Flat(home)
    flat.wait(1500)

    flat.says(flat.motion, "on")
    flat.says(flat.door, "on", 30)

    assert looks(home, flat, 20)
