from datetime import UTC, datetime, time, timedelta

import numpy as np
import pytest

from harweb.alerts import actions, plan_preview
from harweb.alerts.models import Alert, CarePlan
from harweb.alerts.presets import PRESETS
from harweb.alerts.rules.base import Reason, Setting, due_at
from harweb.alerts.rules.watching import NO_MOVEMENT
from harweb.residents import admissions
from pipeline.recording import Samples
from tests.home import FALLS, GETS_UP, IN_BED, NIGHT, Home, acted, cut, later

MINUTES = timedelta(minutes=1)
BACK_TO_BED = [("sitting_on_bed", 6), IN_BED]


def pause(home, resident, minutes=15, reason=Reason.WITH_THEM):
    actions.pause_alerts(resident, reason, minutes * MINUTES, "Why", by=home.nurse, now=NIGHT)


def test_a_bed_exit_and_a_chair_exit_raise_one_alert_each(home):
    home.act(home.resident(), [*GETS_UP, ("sitting_on_chair", 20), ("walking", 10)])

    assert home.kinds() == ["bed_exit", "chair_exit"]


def test_sitting_up_and_then_getting_up_is_one_card(home):
    resident = home.resident()
    home.plan(resident, sitting_up=["high"], bed_exit=["medium"])

    home.act(resident, GETS_UP)

    [card] = home.cards(later(40))
    assert (card["kind"], card["priority"]) == ("bed_exit", "high")


def test_a_logged_exit_is_kept_and_calls_nobody(home):
    resident = home.resident()
    home.plan(resident, bed_exit=["log"])

    home.act(resident, GETS_UP)

    assert (Alert.objects.get().state, Alert.objects.get().calls_for_someone) == ("logged", False)


@pytest.mark.parametrize(("start", "end", "raised"), [(22, 7, 1), (1, 3, 1), (7, 22, 0), (3, 1, 0)])
def test_a_rule_holds_only_in_its_hours(home, start, end, raised):
    resident = home.resident()
    home.plan(resident, bed_exit=["medium", 0, time(start), time(end)])

    home.act(resident, GETS_UP)

    assert len(home.kinds()) == raised


@pytest.mark.parametrize(("walk_s", "raised"), [(15, []), (45, ["bed_exit"])])
@pytest.mark.parametrize("arrives", ["live", "all at once, late"])
def test_a_delay_spares_a_short_rising(home, walk_s, raised, arrives):
    resident = home.resident()
    home.plan(resident, bed_exit=["medium", 30])
    batches = cut(acted([*GETS_UP[:2], ("walking", walk_s), *BACK_TO_BED], NIGHT), 2)

    if arrives == "live":
        for samples in batches:
            home.sweep(home.send(resident.sensor, samples))
    else:
        home.post(resident.sensor, *batches[:-1], now=later(minutes=3))
        home.send(resident.sensor, batches[-1], later(minutes=3))

    assert home.kinds() == raised


def test_not_back_in_bed_fires_by_the_clock_even_if_the_tag_is_silent(home):
    resident = home.resident()
    home.plan(resident, not_monitored=["off"])
    home.act(resident, GETS_UP)

    home.sweep(later(minutes=20))
    assert home.kinds() == ["bed_exit"]
    home.sweep(later(minutes=21))
    home.sweep(later(minutes=22))
    assert home.kinds() == ["bed_exit", "not_back_in_bed"]


def test_a_fall_stays_until_a_person_closes_it_even_if_they_got_up(home):
    resident = home.resident(signal="imu")

    home.sweep(home.act(resident, [*FALLS, ("walking", 20)]))

    fall = resident.alerts.get(kind="fall")
    assert fall.cause_ended_at
    assert (fall.state, fall.priority, fall.calls_for_someone) == ("open", "high", True)


@pytest.mark.parametrize("attended", [False, True])
def test_still_down_follows_a_fall_unless_someone_has_seen_to_it(home, attended):
    resident = home.resident(signal="imu")
    now = home.act(resident, FALLS)
    if attended:
        actions.resolve_alert(
            resident.alerts.get().pk, actions.Outcome.REAL, by=home.nurse, now=now
        )

    home.sweep(later(minutes=6))

    assert home.kinds() == ["fall"] + ["still_down"] * (not attended)


def test_lying_on_the_floor_after_a_fall_is_not_back_in_bed(home):
    resident = home.resident(signal="imu")

    home.act(resident, [("walking", 15), *GETS_UP, ("fall", 30)])

    assert list(resident.alerts.values_list("kind", "cause_ended_at")) == [
        ("fall", None),
        ("bed_exit", None),
    ]


def test_bending_down_is_not_a_bed_exit_for_a_wearable(home):
    home.act(home.resident(signal="imu"), [("walking", 15), ("lying", 3), ("walking", 10)])

    assert "bed_exit" not in home.kinds()


def test_one_fall_seen_by_two_sensors_is_one_alert(home):
    resident, second = home.resident(signal="imu"), home.sensor("imu")
    admissions.assign_sensor(resident, second, at=home.since)

    home.act(resident, FALLS)
    home.send(second, acted(FALLS, later(1), "imu"))

    assert home.kinds() == ["fall"]


def lying_for(minutes, turn_at_s=None, twitch_at_s=None):
    time_s = np.arange(0, minutes * 60, 5)
    values = np.tile(np.array([1, 0.1, 0, 1, -55, 1, 922], np.float32), (len(time_s), 1))
    # The radio's phase varies however still they lie. Without that, the tag would be frozen.
    values[:, 5] = np.random.default_rng(0).uniform(0, 6, len(time_s))
    if turn_at_s:
        values[time_s >= turn_at_s, :3] = [0.1, 0.1, 1]
    values[time_s == twitch_at_s, 2] = 0.4
    return Samples(round(NIGHT.timestamp() * 1e6) + time_s * 10**6, values)


@pytest.mark.parametrize(
    ("movement", "raised"),
    [
        ({}, {"no_movement", "not_repositioned"}),
        ({"twitch_at_s": 1200}, {"not_repositioned"}),
        ({"turn_at_s": 1200}, set()),
    ],
)
def test_a_twitch_is_movement_but_only_a_turn_is_repositioning(home, movement, raised):
    resident = home.resident(taught=False)
    home.plan(resident, no_movement=["low", 1800], not_repositioned=["low", 1800])

    for samples in cut(lying_for(40, **movement), 120):
        home.sweep(home.send(resident.sensor, samples))

    assert set(home.kinds()) == raised


@pytest.mark.parametrize(("seconds", "raised"), [(40, False), (75, True)])
def test_a_run_of_abnormal_readings_is_unusual_activity(home, seconds, raised):
    resident, samples = home.resident(), acted([("lying", 90)], NIGHT)
    upside_down = samples.time_us < samples.time_us[0] + seconds * 10**6
    samples.values[upside_down, :3] = [0, -0.7, 0.7]

    home.send(resident.sensor, samples)

    assert ("unusual_activity" in home.kinds()) == raised


@pytest.mark.parametrize("reason", [Reason.WITH_THEM, Reason.AWAY])
def test_a_pause_never_hides_a_fall_or_another_resident(home, reason):
    paused, neighbour = home.resident(signal="imu"), home.resident()
    pause(home, paused, reason=reason)

    home.act(paused, [("walking", 15), *GETS_UP, *FALLS])
    home.act(neighbour, GETS_UP)

    assert [alert.kind for alert in paused.alerts.all()] == ["fall"]
    assert [alert.kind for alert in neighbour.alerts.all()] == ["bed_exit"]


@pytest.mark.parametrize(
    ("then", "raised"), [([], ["bed_exit"]), (BACK_TO_BED, []), ([("sitting_on_chair", 20)], [])]
)
def test_when_a_pause_expires_the_present_is_judged_again(home, then, raised):
    resident = home.resident()
    pause(home, resident, minutes=2)
    home.sweep(home.act(resident, [*GETS_UP, *then]))
    assert home.kinds() == []

    home.sweep(later(minutes=2))

    assert home.kinds() == raised


def test_ending_a_pause_early_judges_the_present_at_once(home):
    resident = home.resident()
    pause(home, resident)
    now = home.act(resident, GETS_UP)

    actions.resume_alerts(resident, by=home.nurse, now=now)
    home.sweep(now)

    assert home.kinds() == ["bed_exit"]


def test_away_holds_not_monitored_until_it_ends(home):
    resident = home.resident()
    home.act(resident, [IN_BED])
    pause(home, resident, minutes=120, reason=Reason.AWAY)

    home.sweep(later(minutes=119))
    assert home.kinds() == []
    home.sweep(later(minutes=120))
    assert home.kinds() == ["not_monitored"]


def test_turning_a_rule_on_does_not_raise_an_exit_from_before(home):
    resident = home.resident()
    home.plan(resident, bed_exit=["off"])
    now = home.act(resident, GETS_UP)

    home.plan(resident, now=now, bed_exit=["high"])
    home.sweep(now)

    assert home.kinds() == []


def test_trying_a_plan_on_the_past_counts_what_it_would_really_have_raised(home):
    tried, lived = home.resident(), home.resident()
    home.plan(tried, bed_exit=["off"])
    home.plan(lived, sitting_up=["off"], bed_exit=["high", 25])
    script = [
        *GETS_UP,
        *BACK_TO_BED,
        *GETS_UP,
        ("walking", 30),
        *BACK_TO_BED,
        *GETS_UP,
        ("walking", 30),
    ]
    for resident in (tried, lived):
        now = home.act(resident, script)
    home.sweep(now)

    would = plan_preview.rehearse(tried, CarePlan.objects.get(resident=lived).settings, now=now)

    assert would == {"bed_exit": lived.alerts.count()} == {"bed_exit": 2}


def test_every_preset_sets_every_rule():
    assert len({frozenset(preset.settings) for preset in PRESETS.values()}) == 1


@pytest.mark.parametrize(
    ("began", "due"),
    [
        # In Berlin 02:30 never comes on 29 March 2026, and comes twice on 25 October.
        (datetime(2026, 3, 28, 22, tzinfo=UTC), datetime(2026, 3, 29, 1, tzinfo=UTC)),
        (datetime(2026, 10, 24, 22, tzinfo=UTC), datetime(2026, 10, 25, 0, 30, tzinfo=UTC)),
        (datetime(2026, 10, 25, 1, 5, tzinfo=UTC), datetime(2026, 10, 25, 1, 30, tzinfo=UTC)),
    ],
)
def test_hours_that_start_as_the_clocks_change_are_not_missed(began, due):
    setting = Setting("low", 300, time(2, 30), time(6))

    assert due_at(NO_MOVEMENT, setting, began, []) == due


@pytest.mark.parametrize("hours", [(time(2, 30), time(6)), (time(22), time(2, 30))])
@pytest.mark.parametrize(
    "night", [datetime(2026, 3, 28, 22, tzinfo=UTC), datetime(2026, 10, 24, 22, tzinfo=UTC)]
)
def test_a_rule_waits_for_the_first_minute_that_the_wall_clock_is_in_its_hours(night, hours):
    setting = Setting("low", 0, *hours)
    minutes = [night + n * MINUTES for n in range(26 * 60)]
    covered = [minute for minute in minutes if setting.covers(minute)]

    for moment in minutes[:360:7]:
        assert setting.next_covered(moment) == next(c for c in covered if c >= moment)


@pytest.mark.parametrize(
    "change", [datetime(2026, 3, 29, 1, tzinfo=UTC), datetime(2026, 10, 25, 1, tzinfo=UTC)]
)
def test_a_timer_across_a_change_of_the_clocks_fires_once_and_on_time(db, change):
    home = Home(since=change - timedelta(days=1))
    resident = home.resident()
    home.plan(resident, not_monitored=["off"])
    home.act(resident, GETS_UP, change - 10 * MINUTES)

    for minutes in range(-5, 90, 5):
        home.sweep(change + minutes * MINUTES)

    left, not_back = resident.alerts.order_by("pk")
    assert not_back.occurred_at - left.occurred_at == 20 * MINUTES
    assert not_back.raised_at == change + 15 * MINUTES


def test_someone_on_the_floor_never_seems_back_in_bed(home):
    resident = home.resident(signal="imu")

    home.act(resident, [("walking", 15), *GETS_UP, *FALLS, ("lying", 20)])

    assert resident.alerts.get(kind="bed_exit").cause_ended_at is None
