"""Only evidence of the person counts as watching them, and trouble that lasts is heard again."""

from datetime import timedelta

import numpy as np
import pytest

from harweb.alerts import actions
from harweb.alerts.models import Alert
from harweb.alerts.rules.base import Reason
from harweb.faults.actions import start_maintenance
from harweb.reports.timeline import gaps_by_cause, monitored_share, timelines
from pipeline.errors import InputError
from pipeline.recording import Samples
from tests.home import NIGHT, acted, cut, later, starting

HOUR = timedelta(hours=1)


def on_a_table(minutes, start):
    like = acted([("lying", 2)], NIGHT, "imu").values
    count = minutes * 60 * 20
    noise = np.random.default_rng(0).normal(0, 0.004, (count, like.shape[1]))
    values = (np.median(like, axis=0) + noise).astype(like.dtype)
    return starting(Samples(np.arange(count) * 50_000, values), start)


def test_a_wearable_on_a_table_is_not_monitoring_anyone_until_it_is_picked_up(home):
    wearer = home.resident(signal="imu")
    for samples in cut(on_a_table(60, NIGHT), 90):
        now = home.send(wearer.sensor, samples)

    tile = home.tile(wearer, now)
    assert (tile["status"], tile["detail"]) == ("unmonitored", "Not worn, or very still")
    [spans] = timelines([wearer.pk], NIGHT, now, now=now).values()
    assert monitored_share(spans) < 0.01
    home.sweep(now)
    home.sweep(now := home.send(wearer.sensor, on_a_table(15, now + timedelta(seconds=0.05))))
    assert "not_monitored" in home.kinds()

    assert "Not worn" not in home.tile(wearer, home.act(wearer, [("walking", 3)], now))["detail"]
    now = home.act(wearer, [("walking", 25)], now + timedelta(seconds=3))
    assert home.tile(wearer, now)["headline"] == "Walking"


@pytest.mark.parametrize(
    ("word", "cause"), [("no_activity", "Nobody seen"), ("state_7", "Activity not recognised")]
)
def test_a_device_that_shows_nobody_is_not_monitoring(home, word, cause):
    resident = home.resident(signal="uwb")
    seen_until = home.say(resident.sensor, [("lying", 20)])

    home.sweep(now := home.say(resident.sensor, [(word, 1800)], seen_until))

    assert home.tile(resident, now)["status"] == "unmonitored"
    assert home.kinds() == ["not_monitored"]
    [spans] = timelines([resident.pk], seen_until, now, now=now).values()
    assert gaps_by_cause(spans) == [(cause, 1800)]


def reminders():
    return list(Alert.objects.filter(reminder=True).values_list("kind", flat=True))


def test_not_monitored_is_heard_again_until_someone_gives_a_reason_and_an_end(home):
    resident = home.resident(signal=None)
    home.sweep(NIGHT)
    home.resolve(Alert.objects.get(), NIGHT)

    home.sweep(later(minutes=10))
    assert reminders() == []
    home.sweep(now := later(hours=2))
    [card] = home.cards(now)
    assert (card["reminder"], card["sounds"]) == (True, True)

    with pytest.raises(InputError, match="Say why"):
        actions.pause_alerts(resident, Reason.IN_PERSON, 6 * HOUR, by=home.nurse, now=now)
    actions.pause_alerts(resident, Reason.IN_PERSON, 6 * HOUR, "Tag lost", by=home.nurse, now=now)
    home.resolve(Alert.objects.get(reminder=True), now)
    home.sweep(now := later(hours=7))
    assert (home.cards(now), home.tile(resident, now)["status"]) == ([], "unmonitored")
    home.sweep(later(hours=8))
    assert reminders() == ["not_monitored"] * 2


def test_an_offline_gateway_is_heard_again_unless_it_is_under_maintenance(home):
    resident = home.resident(signal="imu")
    home.say(resident.sensor, [("lying", 20)])
    home.sweep(now := later(minutes=5), heartbeat=False)
    home.resolve(Alert.objects.get(kind="gateway_offline"), now)

    home.sweep(now := later(hours=1), heartbeat=False)
    assert reminders() == ["gateway_offline"]

    home.resolve(Alert.objects.get(reminder=True), now)
    start_maintenance(home.gateway, 180, "New switch", by=home.nurse, now=now)
    home.sweep(later(hours=3), heartbeat=False)
    assert reminders() == ["gateway_offline"]


@pytest.fixture
def away(home):
    resident = home.resident(signal="imu")
    actions.pause_alerts(resident, Reason.AWAY, timedelta(days=14), by=home.nurse, now=NIGHT)
    return resident


def test_an_away_ends_when_they_are_seen_and_staff_are_asked(home, away):
    home.say(away.sensor, [("walking", 10), ("lying", 20), ("walking", 10)], later(hours=5))

    assert home.kinds() == ["seen_while_away", "bed_exit"]


def test_an_away_goes_on_if_staff_say_that_they_are_not_back(home, away):
    now = home.say(away.sensor, [("walking", 10)], later(hours=5))

    home.resolve(Alert.objects.get(), now, "false")

    assert away.pauses.last().ends_at == NIGHT + timedelta(days=14)


def test_being_with_them_does_not_cancel_an_away(home, away):
    actions.pause_alerts(away, Reason.WITH_THEM, HOUR / 4, by=home.nurse, now=later(60))

    assert home.tile(away, later(hours=3))["headline"] == "Away"
