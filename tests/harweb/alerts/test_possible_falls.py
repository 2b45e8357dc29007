"""A doubtful fall, from the wearable to the board and the reports."""

import pytest
from django.utils import timezone

from harweb.alerts.models import Alert
from harweb.alerts.rules.base import LOG, MEDIUM, OFF
from harweb.gateway.client import batch_of
from harweb.reports import figures
from harweb.reports.period import Period
from harweb.reports.timeline import timelines
from pipeline.signals import IMU
from tests.home import NIGHT, cut, decided, end_of, later, starting
from tests.wearing import softened, worn

SOFT_FALL = softened(worn([("walking", 15), ("fall", 10)]), 1.8).samples


@pytest.fixture
def resident(home):
    return home.resident(signal="imu")


def fall_softly(home, resident):
    for samples in cut(starting(SOFT_FALL, NIGHT), 5):
        now = home.send(resident.sensor, samples)
    return now


def decide(home, resident, *script):
    """Have an edge say each word for two seconds. "fall?" is a possible fall."""
    batch = decided(resident.sensor, [(word.strip("?"), 2) for word in script], NIGHT)
    batch["decisions"]["note"] = ["possible" * word.endswith("?") for word in script]
    for row in range(len(script)):
        one = {name: own[row : row + 1] for name, own in batch["decisions"].items()}
        one["can_say"] = batch["decisions"]["can_say"]
        sent = batch | {"time_s": [2.0 * row], "decisions": one}
        assert home.deliver(sent, now=later(2 * row)).errors == []
    return later(2 * len(script))


def counted(home, now):
    day = timezone.localdate(NIGHT)
    total = figures.report(home.ward, Period(day, day), now=now).falls[-1]
    return total.falls, total.unconfirmed


def test_it_alerts_as_possible_and_then_as_still_down(home, resident):
    now = fall_softly(home, resident)

    [card] = home.cards(now)
    assert (card["title"], card["priority"]) == ("Possible fall", "medium")
    assert home.tile(resident, now)["headline"] == "Possible fall"
    home.sweep(later(minutes=5.5))
    assert home.ward.alerts.get(kind="still_down").priority == "high"


@pytest.mark.parametrize(
    ("outcome", "falls", "label"), [("real", 1, "fall"), ("false", 0, "daily_activity")]
)
def test_its_outcome_decides_the_figures_the_timeline_and_the_label(
    home, resident, outcome, falls, label
):
    now = fall_softly(home, resident)

    home.resolve(Alert.objects.get(), now, outcome)

    [spans] = timelines([resident.pk], NIGHT, now, now=now).values()
    taught = resident.corrections.get()
    assert counted(home, now) == (falls, 0)
    assert any(span.activity == "down_after_fall" for span in spans) == bool(falls)
    assert (taught.activity, taught.started_at < later(14)) == (label, True)


@pytest.mark.parametrize(
    "plan", [{"possible_fall": (OFF,)}, {"fall": (OFF,)}, {"possible_fall": (LOG,)}]
)
def test_turned_off_it_neither_alerts_nor_hides_the_next_exit(home, resident, plan):
    home.plan(resident, **plan)

    now = decide(home, resident, *["lying"] * 4, "fall?", *["lying"] * 4, "walking")

    assert [card["kind"] for card in home.cards(now)] == ["bed_exit"]
    assert resident.spells.filter(kind="down", possible=True).count() == 1


@pytest.mark.parametrize("priority", [MEDIUM, OFF])
@pytest.mark.parametrize("between", [0, 6])
def test_a_sure_fall_after_a_possible_one_alerts_high_and_counts_once(
    home, resident, priority, between
):
    home.plan(resident, possible_fall=(priority,))

    now = decide(home, resident, "walking", "fall?", *["lying"] * between, "fall")

    [card] = home.cards(now)
    assert (card["kind"], card["priority"], card["sounds"]) == ("fall", "high", True)
    home.resolve(Alert.objects.get(kind="fall"), now)
    assert counted(home, now) == (1, 0)


def test_struggling_after_a_sure_fall_adds_no_possible_one(home, resident):
    decide(home, resident, "walking", "fall", *["lying"] * 18, "fall?")

    assert home.kinds() == ["fall"]


def test_it_keeps_its_level_when_it_comes_late(home, resident):
    rest = starting(worn([("lying", 10)]).samples, later(minutes=3))
    home.send(resident.sensor, rest)

    home.send(resident.sensor, starting(SOFT_FALL, NIGHT), now=end_of(rest))

    assert (home.kinds(), Alert.objects.get().late) == (["possible_fall"], True)


def test_it_keeps_its_level_under_a_wrong_clock(home, resident):
    samples = starting(SOFT_FALL, later(hours=5))

    home.deliver(batch_of(resident.sensor.serial, IMU, samples), now=NIGHT)

    assert home.kinds() == ["possible_fall"]
