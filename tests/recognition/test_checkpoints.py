"""A worker that has lost what it kept in memory comes to the same as one that has not."""

import random

import pytest
from django.db import transaction

from harweb.alerts.models import Spell
from harweb.monitoring.recognise import recognise_pending
from pipeline.streams import pack_state
from recognition import checkpoints
from recognition.models import Track
from tests.home import FALLS, GETS_UP, NIGHT, acted, cut, end_of

SCRIPTS = {"rfid": GETS_UP, "imu": FALLS}


def crash(resident):
    checkpoints._kept.pop(resident.sensor.pk)


def record_of(resident):
    episodes = resident.episodes.order_by("pk")
    spells = Spell.objects.filter(resident=resident).order_by("pk")
    return (
        list(episodes.values_list("activity", "started_at", "ended_at", "confidence", "decisions")),
        list(spells.values_list("kind", "started_at", "ended_at")),
        list(resident.alerts.values_list("kind", "occurred_at")),
    )


def models_of(resident):
    [own] = checkpoints.recall({resident.sensor.pk: resident.sensor}).values()
    return pack_state({key: own.state[key] for key in ("activity", "falls", "spells", "stillness")})


@pytest.mark.parametrize("signal", SCRIPTS)
def test_a_crash_between_two_stored_states_changes_nothing(home, signal):
    steady, crashing = home.resident(signal=signal), home.resident(signal=signal)
    rng, rebuilt = random.Random(0), 0

    for samples in cut(acted(SCRIPTS[signal], NIGHT, signal), 1):
        home.post(steady.sensor, samples, now=end_of(samples))
        home.send(crashing.sensor, samples)
        track = Track.objects.get(sensor=crashing.sensor)
        if track.state_at and rng.random() < 0.5:
            crash(crashing)
            rebuilt += 1

    assert rebuilt >= 2
    assert record_of(crashing) == record_of(steady)
    assert len(record_of(steady)[2]) == 1
    assert models_of(crashing) == models_of(steady)


def test_a_resting_wearer_has_a_state_stored_every_ten_seconds(home):
    resident, stored = home.resident(signal="imu"), set()

    for second, samples in enumerate(cut(acted([("lying", 30)], NIGHT, "imu"), 1)):
        home.send(resident.sensor, samples)
        track = Track.objects.get()
        if second >= 10:
            stored.add(bytes(track.state))
            assert (end_of(samples) - track.seen_at).total_seconds() < 0.01

    assert 2 <= len(stored) <= 3


def test_a_round_that_is_rolled_back_leaves_nothing_in_memory(home):
    steady, undone = home.resident(), home.resident()

    for second, samples in enumerate(cut(acted(GETS_UP, NIGHT), 1)):
        home.send(steady.sensor, samples)
        home.post(undone.sensor, samples, now=end_of(samples))
        if second % 9 == 8:
            with transaction.atomic():
                recognise_pending(now=end_of(samples))
                transaction.set_rollback(True)
        recognise_pending(now=end_of(samples))

    assert record_of(undone) == record_of(steady)
    assert models_of(undone) == models_of(steady)


def test_what_a_worker_kept_is_not_used_once_another_has_had_the_sensor(home, monkeypatch):
    steady, shared = home.resident(), home.resident()
    memories = [{}, {}]

    for second, samples in enumerate(cut(acted(GETS_UP, NIGHT), 1)):
        home.send(steady.sensor, samples)
        with monkeypatch.context() as other:
            other.setattr(checkpoints, "_kept", memories[second // 8 % 2])
            home.send(shared.sensor, samples)

    assert record_of(shared) == record_of(steady)
    assert models_of(shared) == models_of(steady)
