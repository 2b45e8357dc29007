"""The present comes before any backlog, and the most urgent before the rest."""

from datetime import timedelta

import msgspec
import pytest

from devices.models import ReadingBatch
from harweb.alerts.models import Alert
from harweb.board.cards import cards
from harweb.monitoring import payloads
from harweb.monitoring.ingest import ingest
from harweb.monitoring.recognise import recognise_pending
from tests.home import FALLS, NIGHT, acted, cut, decided, end_of, later


def store(home, batch, now):
    body = msgspec.json.encode({"batches": [batch]})
    assert ingest(home.gateway, payloads.split(body), now=now).errors == []


@pytest.mark.parametrize("own_backlog", [False, True])
def test_a_live_fall_alerts_in_the_first_round_of_a_backlog(home, own_backlog):
    behind, other = home.resident(signal="imu"), home.resident(signal="imu")
    faller, fall = behind if own_backlog else other, acted(FALLS, NIGHT, "imu")
    now = end_of(fall)
    home.post(behind.sensor, *cut(acted([("walking", 1800)], later(-1800), "imu"), 60), now=now)
    home.post(faller.sensor, fall, now=now)

    recognise_pending(now=now)

    assert (home.kinds(), ReadingBatch.objects.filter(pending=True).exists()) == (["fall"], True)
    while recognise_pending(now=now):
        pass
    assert home.kinds() == ["fall"]


def test_one_huge_batch_of_decisions_is_taken_a_little_at_a_time(home):
    resident = home.resident(signal="uwb")
    script = [("lying", 0.1), ("walking", 0.1)] * 10_000
    store(home, decided(resident.sensor, script, NIGHT, every_s=0.1), later(2000))

    recognise_pending(now=later(2000))

    assert 0 < resident.episodes.count() <= 100


def test_an_exit_that_was_long_over_is_low_even_if_its_end_comes_in_the_next_request(home):
    wearer, now = home.resident(signal="imu"), later(hours=1)

    left = home.say(wearer.sensor, [("lying", 20), ("walking", 20)], now=now)
    home.say(wearer.sensor, [("walking", 20), ("lying", 20)], left, now=now + timedelta(seconds=1))
    home.sweep(now + timedelta(seconds=11))

    assert wearer.alerts.get(kind="bed_exit").priority == "low"


def test_a_new_fall_is_the_first_card_of_hundreds_and_the_rest_are_counted(home):
    wearer = home.resident(signal="imu")
    exit_ = {"kind": "bed_exit", "priority": "high", "state": "open", "ward": home.ward}
    Alert.objects.bulk_create(
        Alert(**exit_, occurred_at=NIGHT, raised_at=NIGHT) for _ in range(250)
    )

    now = home.say(wearer.sensor, [("walking", 10), ("fall", 2)])

    shown, more, _ = cards([home.ward.pk], now=now)
    assert (shown[0]["kind"], len(shown)) == ("fall", 100)
    assert more == 151
