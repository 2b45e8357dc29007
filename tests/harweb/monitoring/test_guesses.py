"""A guess from stillness never ends a wait: staff are asked to look in."""

from datetime import time, timedelta

import pytest

from devices.models import Fault
from harweb.alerts import actions, plan_preview
from harweb.alerts.models import Alert
from harweb.alerts.presets import PRESETS
from harweb.alerts.rules.base import Reason
from harweb.care.checks import record_check
from tests.flat import Flat

MINUTE = 60


def moves(flat, *sensors, for_s=20):
    for sensor in sensors:
        flat.says(sensor, "on", 5)
        flat.says(sensor, "off", for_s)


def minutes_pass(flat, minutes):
    """The server looks only now and then, which is quicker."""
    for _ in range(minutes // 3):
        flat.now += timedelta(minutes=3)
        flat.home.sweep(flat.now)


def asleep(home, hours=0):
    flat = Flat(home, mat=False)
    flat.now += timedelta(hours=hours)
    moves(flat, flat.motion)
    checks(home, flat)
    minutes_pass(flat, 9)
    return flat


def to_the_bathroom_and_back(flat):
    moves(flat, flat.motion, flat.bathroom, flat.motion)


@pytest.fixture
def flat(home):
    """They got up at night, staff said that was real, and they went still in the bedroom."""
    flat = asleep(home)
    to_the_bathroom_and_back(flat)
    home.resolve(Alert.objects.get(kind="bed_exit"), flat.now)
    return flat


def test_someone_still_after_getting_up_gets_a_look_and_then_the_plans_own_alert(home, flat):
    minutes_pass(flat, 18)
    assert (flat.tile["headline"], home.cards(flat.now)) == ("Probably in bed", [])
    assert flat.tile["detail"].endswith("Not confirmed")

    minutes_pass(flat, 3)
    [card] = home.cards(flat.now)
    assert (card["title"], card["priority"], card["sounds"]) == ("Look in on them", "low", True)
    assert "cannot tell the bed from the floor" in card["detail"]

    minutes_pass(flat, 15)
    [card] = home.cards(flat.now)
    assert (card["kind"], card["priority"], card["over"]) == ("not_back_in_bed", "medium", None)
    assert plan_preview.rehearse(flat.resident, PRESETS["standard"].settings, now=flat.now) == (
        dict.fromkeys(home.kinds(), 1)
    )


def checks(home, flat):
    record_check(flat.resident, by=home.nurse, now=flat.now)


def is_with_them(home, flat):
    length = timedelta(minutes=1)
    actions.pause_alerts(flat.resident, Reason.WITH_THEM, length, by=home.nurse, now=flat.now)


def answers(home, flat):
    home.resolve(Alert.objects.latest("pk"), flat.now)


def corrects(home, flat):
    start = flat.now - timedelta(minutes=1)
    actions.correct_timeline(flat.resident, "in_bed", start, flat.now, by=home.nurse, now=flat.now)


@pytest.mark.parametrize(
    ("word", "after_minutes"),
    [(checks, 0), (corrects, 9), (checks, 21), (is_with_them, 21), (answers, 21)],
)
def test_staff_who_see_them_after_they_went_still_settle_it(home, flat, word, after_minutes):
    minutes_pass(flat, after_minutes)
    word(home, flat)

    minutes_pass(flat, 39 - after_minutes)

    assert home.kinds() == ["bed_exit", "look_in"][: 1 + (after_minutes > 20)]
    assert home.cards(flat.now) == []


def test_a_check_from_before_their_last_movement_settles_nothing(home, flat):
    checks(home, flat)
    minutes_pass(flat, 3)
    moves(flat, flat.motion)

    minutes_pass(flat, 18)

    assert home.kinds() == ["bed_exit", "look_in"]


@pytest.mark.parametrize(("outcome", "looks"), [("assisted", 0), (None, 1)])
def test_helping_them_settles_it_and_a_claim_from_the_desk_does_not(home, outcome, looks):
    flat = asleep(home)
    to_the_bathroom_and_back(flat)
    actions.claim_alert(Alert.objects.get().pk, by=home.nurse, now=flat.now)
    if outcome:
        home.resolve(Alert.objects.get(), flat.now, outcome)

    minutes_pass(flat, 21)

    assert home.kinds().count("look_in") == looks
    assert not Alert.objects.get(kind="bed_exit").cause_ended_at


def test_struggling_on_the_floor_does_not_start_the_wait_afresh(home):
    flat = asleep(home)
    home.plan(flat.resident, **PRESETS["low"].settings)
    to_the_bathroom_and_back(flat)
    for _ in range(2):
        minutes_pass(flat, 6)
        moves(flat, *[flat.motion] * 4, for_s=100)

    minutes_pass(flat, 6)

    assert [card["kind"] for card in home.cards(flat.now)] == ["look_in"]


@pytest.mark.parametrize(
    ("setting", "priorities"),
    [(["high", 600], ["medium"]), (["off"], []), (["high", 600, time(12), time(13)], [])],
)
def test_the_look_follows_the_plan_at_one_priority_less(home, flat, setting, priorities):
    home.plan(flat.resident, not_back_in_bed=setting)

    minutes_pass(flat, 12)

    assert [card["priority"] for card in home.cards(flat.now)] == priorities


def test_getting_up_from_a_nap_by_day_is_a_bed_exit_that_says_it_is_a_guess(home):
    flat = asleep(home, hours=13)
    assert "bed" not in flat.tile["headline"]

    moves(flat, flat.motion, flat.bathroom)

    [card] = home.cards(flat.now)
    assert (card["kind"], card["priority"]) == ("bed_exit", "medium")
    assert "in bed or in a chair" in card["detail"]


@pytest.mark.parametrize(("comes_in", "kinds"), [(False, ["look_in"]), (True, [])])
def test_a_mat_that_stays_on_does_not_hide_someone_in_the_bathroom(home, comes_in, kinds):
    flat = Flat(home)
    minutes_pass(flat, 3)
    moves(flat, *[flat.door] * comes_in, flat.motion, flat.bathroom)

    minutes_pass(flat, 21)

    assert home.kinds() == kinds


def test_a_mat_that_was_doubted_once_is_doubted_again(home):
    flat = Flat(home)
    moves(flat, flat.motion, flat.bathroom)
    checks(home, flat)
    minutes_pass(flat, 9)
    moves(flat, flat.motion, flat.bathroom)

    minutes_pass(flat, 21)

    assert home.kinds() == ["look_in"]


def test_a_mat_that_never_comes_on_is_a_fault_and_exits_are_heard_again(home):
    flat = Flat(home)
    flat.says(flat.mat, "off", 5)
    for hours in [1] * 4 + [17] + [1] * 7:
        flat.now += timedelta(hours=hours)
        home.sweep(flat.now)
        flat.says(flat.mat, "same")
        flat.says(flat.bathroom, "same")
        moves(flat, flat.motion)
    minutes_pass(flat, 6)
    exits = home.kinds().count("bed_exit")

    moves(flat, flat.motion, flat.bathroom)

    assert Fault.objects.get(sensor=flat.mat).kind == "unchanging"
    assert home.kinds().count("bed_exit") == exits + 1


@pytest.mark.parametrize(("clears", "kinds"), [(False, ["look_in"]), (True, [])])
def test_a_bedroom_sensor_that_never_clears_does_not_end_a_stay_in_the_bathroom(
    home, clears, kinds
):
    flat = Flat(home)
    home.plan(flat.resident, bed_exit=["off"], not_back_in_bed=["off"])
    moves(flat, flat.motion)
    flat.gets_up()
    moves(flat, flat.bathroom)
    minutes_pass(flat, 3)
    if clears:
        flat.says(flat.motion, "off")

    minutes_pass(flat, 30)

    assert home.kinds() == kinds


def test_someone_who_is_taken_for_staff_on_the_way_to_the_bathroom_is_still_timed_there(home):
    flat = Flat(home)
    home.plan(flat.resident, not_back_in_bed=["off"])
    flat.says(flat.mat, "off", 60)
    actions.claim_alert(Alert.objects.get().pk, by=home.nurse, now=flat.now)
    moves(flat, flat.motion, flat.bathroom)

    minutes_pass(flat, 36)

    assert home.kinds() == ["bed_exit", "long_in_bathroom"]


@pytest.mark.parametrize("mat", [False, True])
def test_the_tile_and_the_plan_say_that_the_floor_looks_like_the_bed(client, home, mat):
    flat = Flat(home, mat=mat)
    client.force_login(home.nurse)

    page = client.get(f"/residents/{flat.resident.pk}/plan/").text

    assert ("lying on the floor" in page, "lying on the floor" in flat.tile["guess"]) == (
        (not mat,) * 2
    )
