"""A resident's conditions outlive sensors, rooms and late data, and every reader agrees on them."""

from datetime import timedelta

import numpy as np
import pytest
from django.utils import timezone

from harweb.alerts import actions
from harweb.alerts.models import Alert
from harweb.alerts.rules.base import Reason
from harweb.inventory import drills
from harweb.reports import days, handover
from harweb.reports.timeline import gaps_by_cause, timelines
from harweb.residents import admissions
from pipeline.conditions import Kind, conditions_in
from pipeline.recogniser import Decisions
from pipeline.signals import IMU
from tests.home import FALLS, NIGHT, acted, cut, end_of, later

LEAVES_BED = [("lying", 20), ("walking", 10)]
FALLS_AND_LIES = [("walking", 10), ("fall", 2), ("lying", 18)]
MINUTE = timedelta(minutes=1)


@pytest.fixture
def wearer(home):
    return home.resident(signal="imu")


def line_of(home, now):
    [line] = handover.lines(home.ward, later(hours=-1), now, now=now)
    return line


def move(home, resident, now):
    admissions.move(resident, home.room(), now=now)


def swap(home, resident, now):
    admissions.take_back(resident.assignments.get(ended_at=None), now=now)
    resident.sensor = home.sensor("imu")
    admissions.assign_sensor(resident, resident.sensor, at=now)


@pytest.mark.parametrize("change", [move, swap])
def test_someone_stays_down_through_a_move_or_a_new_sensor(home, wearer, change):
    now = home.say(wearer.sensor, FALLS_AND_LIES)
    change(home, wearer, now)

    home.sweep(now := home.say(wearer.sensor, [("lying", 600)], now))

    assert home.kinds() == ["fall", "still_down"]
    assert home.tile(wearer, now)["headline"] == "Down after a fall"


@pytest.mark.parametrize("change", [move, swap])
def test_not_back_in_bed_survives_a_move_or_a_new_sensor(home, wearer, change):
    home.plan(wearer, not_back_in_bed=["medium", 300])
    now = home.say(wearer.sensor, LEAVES_BED)
    change(home, wearer, now)

    home.sweep(home.say(wearer.sensor, [("walking", 400)], now))

    assert home.kinds() == ["bed_exit", "not_back_in_bed"]


@pytest.mark.parametrize("held", range(13, 19))
def test_someone_stays_down_whichever_second_of_the_fall_comes_late(home, wearer, held):
    batches = cut(acted([*FALLS, ("fall", 15)], NIGHT, "imu"), 1)
    batches.insert(held + 5, batches.pop(held))
    now = NIGHT
    for samples in batches:
        now = home.send(wearer.sensor, samples, max(now, end_of(samples)))

    assert home.tile(wearer, now)["headline"] == "Down after a fall"
    home.sweep(later(minutes=10))
    assert [kind for kind in home.kinds() if kind != "not_monitored"] == ["fall", "still_down"]


@pytest.mark.parametrize(("lying_s", "exits"), [(2, 0), (20, 1)])
def test_a_stoop_is_no_exit_live_or_in_scoring_or_in_the_handover(home, wearer, lying_s, exits):
    script = [("walking", 10), ("lying", lying_s), ("walking", 10)]
    now = home.say(wearer.sensor, script, every_s=1)

    words = [word for word, seconds in script for _ in range(seconds)]
    decisions = Decisions.of(np.arange(len(words)) * 10**6, words, np.ones(len(words)))
    scored = [c for c in conditions_in(decisions, IMU) if c.kind == Kind.OUT_OF_BED]
    assert (len(home.kinds()), len(scored), len(line_of(home, now).risings)) == (exits,) * 3


def test_the_handover_and_the_day_agree_with_the_alerts_and_the_corrections(home, wearer):
    sensor = wearer.sensor
    false_at = home.say(sensor, [("lying", 600)])
    back_at = home.say(sensor, [("walking", 60)], false_at)
    now = home.say(sensor, [("lying", 540)], back_at)
    home.resolve(Alert.objects.get(), now, "false")
    actions.correct_timeline(wearer, "lying", false_at, back_at, by=home.nurse, now=now)
    left_at = now
    now = home.say(sensor, [("walking", 30), ("fall", 2), ("lying", 2698)], now)
    now = home.say(sensor, [("lying", 2700), ("walking", 60)], now)

    line = line_of(home, now)
    day = days.summarise(wearer, timezone.localdate(now), now=now)

    assert line.risings == [left_at]
    assert line.in_bed_s == pytest.approx(20 * 60, abs=2)
    assert (day.night_risings, day.in_bed_hours) == (1, pytest.approx(1 / 3, abs=0.001))
    [spans] = timelines([wearer.pk], NIGHT, now, now=now).values()
    assert sum(span.seconds for span in spans if span.activity == "down_after_fall") == 5400


def test_an_exit_that_only_staff_saw_is_in_the_handover(home, wearer):
    now = home.say(wearer.sensor, [("lying", 600)])

    actions.correct_timeline(wearer, "walking", later(200), later(260), by=home.nurse, now=now)

    assert line_of(home, now).risings == [later(200)]


def test_a_correction_reaches_a_day_that_was_summed_up_long_ago(home, wearer):
    home.say(wearer.sensor, [("lying", 600), ("walking", 60), ("lying", 60)])
    days.bring_up_to_date(wearer, now=(now := later(hours=24 * 5)))
    night = wearer.days.filter(date=timezone.localdate(NIGHT))
    assert night.get().night_risings == 1

    actions.correct_timeline(wearer, "lying", later(590), later(670), by=home.nurse, now=now)
    days.bring_up_to_date(wearer, now=now)

    assert night.get().night_risings == 0


def test_a_drill_is_not_the_residents_activity(home, wearer):
    drills.start(wearer.sensor, wearer.stay.room, by=home.nurse, now=NIGHT)

    line = line_of(home, home.say(wearer.sensor, [("lying", 120), ("walking", 120)]))

    assert (line.risings, line.in_bed_s, line.on_feet_s) == ([], 0, 0)
    assert ("Sensor used in a drill", 240) in line.gaps


@pytest.mark.parametrize(("after_s", "named"), [(70, [False, True]), (4, [True])])
def test_falls_in_a_shared_room_merge_only_when_they_are_one_event(home, wearer, after_s, named):
    room = wearer.stay.room
    admissions.admit("Room-mate", room, at=home.since)
    radar = home.sensor("uwb", room=room)

    home.say(radar, FALLS_AND_LIES)
    home.say(wearer.sensor, FALLS_AND_LIES, later(after_s))

    falls = Alert.objects.filter(kind="fall").order_by("pk")
    assert [fall.resident == wearer for fall in falls] == named


def test_someone_who_is_hoisted_into_bed_after_a_fall_is_back_in_bed(home, wearer):
    home.plan(wearer, not_back_in_bed=["medium", 300])
    now = home.say(wearer.sensor, [*LEAVES_BED, *FALLS_AND_LIES])
    home.resolve(Alert.objects.get(kind="fall"), now)

    home.sweep(now := home.say(wearer.sensor, [("lying", 1800)], now))
    assert home.cards(now) == []

    home.say(wearer.sensor, [("walking", 10)], now)
    assert home.kinds() == ["bed_exit", "fall", "bed_exit"]


def test_someone_left_sitting_by_staff_raises_nothing_until_they_get_up(home, wearer):
    home.plan(wearer, chair_exit=["medium"])
    now = home.say(wearer.sensor, [("lying", 20)])
    actions.pause_alerts(wearer, Reason.WITH_THEM, 15 * MINUTE, by=home.nurse, now=now)

    now = home.say(wearer.sensor, [("sitting", 20), ("walking", 20), ("sitting", 1000)], now)
    home.sweep(now)
    assert home.kinds() == []

    home.say(wearer.sensor, [("walking", 10)], now)
    assert home.kinds() == ["chair_exit"]


def test_someone_who_is_moved_in_their_bed_raises_their_next_exit(home, wearer):
    now = home.say(wearer.sensor, [("lying", 20)])
    move(home, wearer, now)

    home.say(wearer.sensor, [("sitting", 10), ("walking", 10)], now)

    assert home.kinds() == ["bed_exit"]


def test_after_a_long_gap_time_counts_from_when_they_were_seen_again(home):
    home.act(wearer := home.resident(), [("lying", 20)])

    now = home.act(wearer, [("lying", 130)], later(hours=15))

    assert home.tile(wearer, now)["detail"] == "for 2 min"
    [spans] = timelines([wearer.pk], NIGHT, now, now=now).values()
    assert gaps_by_cause(spans)[0] == ("Sensor silent", pytest.approx(15 * 3600, abs=60))


def test_one_incident_is_one_card_that_rises_and_takes_one_claim_and_one_outcome(home, wearer):
    home.plan(wearer, sitting_up=["low"], bed_exit=["medium"])
    now, seen = home.say(wearer.sensor, [("lying", 20)]), []
    for step in ([("sitting", 10)], [("walking", 10)], [("fall", 2)], [("lying", 600)]):
        home.sweep(now := home.say(wearer.sensor, step, now))
        [card] = home.cards(now)
        seen.append((card["kind"], card["priority"], card["sounds"], card["incident"]))
        actions.claim_alert(card["id"], by=home.nurse, now=now)
        assert not home.cards(now)[0]["sounds"]

    first = Alert.objects.earliest("pk").pk
    assert seen == [
        ("sitting_up", "low", True, first),
        ("bed_exit", "medium", True, first),
        ("fall", "high", True, first),
        ("still_down", "high", True, first),
    ]
    steps = " ".join(card["steps"].split())
    assert steps == "Also: Sitting up 02:00, Bed exit 02:00, Fall 02:00"
    home.resolve(Alert.objects.get(pk=card["id"]), now, "assisted")
    assert list(Alert.objects.values_list("outcome", flat=True)) == ["assisted"] * 4


def test_answering_a_card_that_has_since_risen_leaves_the_fall_sounding(home, wearer):
    now = home.say(wearer.sensor, [*LEAVES_BED, *FALLS_AND_LIES])

    home.resolve(Alert.objects.get(kind="bed_exit"), now, "false")

    [card] = home.cards(now)
    assert (card["kind"], card["sounds"]) == ("fall", True)
