"""Past capacity, falls and calls go first, and the rest is asked to wait."""

import msgspec
import pytest

from devices.models import Jolt, ReadingBatch
from harweb.gateway.client import batch_of
from harweb.monitoring import backlog, health, overload, payloads, shares
from harweb.monitoring.ingest import BusyError, ingest
from harweb.monitoring.recognise import recognise_pending
from pipeline.signals import SIGNALS
from recognition.models import Track
from tests.home import FALLS, NIGHT, acted, cut, end_of, later


def resting(sensor, second, lasting_s=1):
    samples = acted([("lying", lasting_s)], later(second - lasting_s), sensor.signal)
    return batch_of(sensor.serial, SIGNALS[sensor.signal], samples)


def is_taken(home, *batches, second):
    wire = payloads.split(msgspec.json.encode({"batches": batches}))
    try:
        return not ingest(home.gateway, wire, now=later(second), may_defer=True).errors
    except BusyError:
        return False


@pytest.fixture
def queue(home, monkeypatch):
    """Three rounds of tags and quiet wearables, which have waited longest."""
    monkeypatch.setattr(backlog, "SENSORS_AT_ONCE", 2)
    sensors = [home.resident(signal=signal, taught=False).sensor for signal in ["rfid", "imu"] * 3]
    assert is_taken(home, *(resting(sensor, 0) for sensor in sensors), second=0)
    return sensors


def test_a_fall_goes_before_the_queue_and_so_do_the_quiet_seconds_that_confirm_it(home, queue):
    faller = home.resident(signal="imu")

    for samples in cut(acted(FALLS, NIGHT, "imu"), 1)[10:19]:
        ReadingBatch.objects.filter(sensor__in=queue).update(pending=True)
        Track.objects.filter(sensor__in=queue).delete()
        home.post(faller.sensor, samples, now=end_of(samples))
        recognise_pending(now=end_of(samples))

    assert home.kinds() == ["fall"]
    assert backlog.pending().filter(sensor__in=queue).count() == 4


def test_a_call_goes_before_the_queue(home, queue):
    button = home.fit(home.resident(signal=None).stays.get().room, "button")
    press = {"sensor": button.serial, "start": later(1), "time_s": [0], "states": ["on"]}
    assert is_taken(home, press, second=1)

    recognise_pending(now=later(1))

    assert (home.kinds(), backlog.pending().count()) == (["call"], 4)


def test_tags_are_asked_to_wait_once_five_seconds_behind_but_never_a_wearable(home, queue):
    tags, wearables = queue[::2], queue[1::2]
    health.beat(now=later(4))

    assert is_taken(home, *(resting(tag, 4) for tag in tags), second=4)
    assert not is_taken(home, *(resting(tag, 6) for tag in tags), second=6)
    assert is_taken(home, *(resting(own, 6) for own in [*tags, wearables[0]]), second=6)
    while recognise_pending(now=later(6)):
        pass
    assert is_taken(home, *(resting(tag, 7) for tag in tags), second=7)


def test_nobody_is_asked_to_wait_for_a_worker_that_is_away(home, queue):
    health.beat(now=NIGHT)

    assert is_taken(home, *(resting(tag, 20) for tag in queue[::2]), second=20)


def test_a_jolt_is_kept_until_its_batches_are_recognised_and_then_forgotten(home):
    home.post(home.resident(signal="imu").sensor, acted(FALLS, NIGHT, "imu"), now=later(25))

    overload.forget_jolts(now=later(600))
    assert Jolt.objects.exists()
    recognise_pending(now=later(600))
    overload.forget_jolts(now=later(600))
    assert not Jolt.objects.exists()


def test_each_bad_batch_among_like_ones_is_refused_alone_with_its_own_cause(home):
    batches = [resting(home.resident(taught=False).sensor, 0, 10) for _ in range(7)]
    batches[1]["values"]["ax_g"][0] = None
    batches[4]["time_s"] = [20.0, *batches[4]["time_s"][:-1]]
    # Together these two have as many values as times.
    batches[5]["values"]["ay_g"].append(batches[6]["values"]["ay_g"].pop())

    errors = {own["batch"]: own["detail"] for own in home.deliver(*batches, now=NIGHT).errors}

    assert list(errors) == [1, 4, 5, 6]
    assert errors[1].startswith("At sample 0, ax_g is nan")
    assert "backward" in errors[4]
    assert errors[6].startswith("ay_g has")
    assert ReadingBatch.objects.count() == 3


@pytest.fixture
def another_worker(home, monkeypatch):
    """It has the home's gateway in its share, and does nothing."""
    monkeypatch.setattr(shares, "_heard_s", {})
    monkeypatch.setattr(shares, "GONE_AFTER_S", 3600)
    shares.note_worker("z" if home.gateway.pk % 2 else "")


def test_another_workers_sensors_are_left_to_it_for_a_moment_but_never_a_jolted_one(
    home, another_worker
):
    tag, wearable = (home.resident(signal=s, taught=False).sensor for s in ("rfid", "imu"))

    assert is_taken(home, resting(tag, 30), second=30)
    home.send(wearable, acted(FALLS, later(2), "imu"), now=later(30))
    assert (home.kinds(), backlog.pending().get().sensor) == (["fall"], tag)
    assert recognise_pending(now=later(31)) == 0
    assert recognise_pending(now=later(32.1)) == 1


def test_the_share_of_a_worker_that_has_gone_is_taken_at_once(home, another_worker, monkeypatch):
    assert is_taken(home, resting(home.resident(taught=False).sensor, 30), second=30)
    assert recognise_pending(now=later(30)) == 0

    monkeypatch.setattr(shares, "GONE_AFTER_S", 0)
    assert recognise_pending(now=later(30)) == 1


@pytest.mark.parametrize("count", [1, 2, 7, 32])
def test_each_gateway_is_in_the_share_of_one_worker(monkeypatch, count):
    monkeypatch.setattr(shares, "_heard_s", {})
    names, parts = [f"worker {number}" for number in range(count)], []
    for name in names:
        shares.note_worker(name)
    for name in names:
        monkeypatch.setattr(shares, "NAME", name)
        parts += shares.own_parts()

    assert sorted(parts) == list(range(shares.PARTS))
