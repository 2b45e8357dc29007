"""Sensors with different models are watched together exactly as each would be alone."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest

from pipeline import streams
from pipeline.live.runner import ACTIVITY, SHADOW, Watcher, watch_each
from pipeline.recogniser import Feed, quietly
from pipeline.recording import Samples
from pipeline.rfid import default
from pipeline.rfid.clusters import Clusters
from pipeline.rfid.decoder import Thresholds
from pipeline.rfid.default import Rfid
from pipeline.rfid.posture import Posture
from pipeline.signals import RFID
from tests.tagging import assert_same, model, trial


def rewired(recording, renumber):
    values = recording.samples.values.copy()
    values[:, 3] = renumber(values[:, 3])
    return replace(recording, samples=Samples(recording.samples.time_us, values))


def taught(recording):
    return Rfid.fit([recording], {}, quietly)


@pytest.fixture(scope="module")
def home():
    """Return a watcher and a recording for each sensor of a home whose rooms all differ."""

    def shifted(seed):
        return rewired(trial(seed), lambda antenna: antenna + 9)

    def two_antennas(seed):
        return rewired(trial(seed), lambda antenna: antenna % 2 + 1)

    labels = trial(4).labels
    no_chair = replace(trial(4), labels=np.where(labels == "sitting_on_chair", "", labels))
    wary = replace(
        model(),
        thresholds=Thresholds(0.15, 0.5),
        calibration=model().calibration ** 6,
        clusters=Clusters(np.ones(3), np.array([[0.0, 1, 0]]), np.array(0.5)),
    )
    rooms = [
        ({ACTIVITY: model()}, trial(10)),
        ({ACTIVITY: model(), SHADOW: wary}, trial(11)),
        ({ACTIVITY: taught(shifted(3))}, shifted(12)),
        ({ACTIVITY: Posture(), SHADOW: model()}, trial(13)),
        ({ACTIVITY: wary}, trial(14)),
        ({ACTIVITY: taught(no_chair)}, trial(15)),
        ({ACTIVITY: model("bagging")}, trial(16)),
        ({ACTIVITY: taught(two_antennas(5))}, two_antennas(17)),
        ({ACTIVITY: model("bagging", model="logistic")}, trial(18)),
        ({ACTIVITY: model()}, trial(19)),
    ]
    return [(Watcher(RFID, models), recording) for models, recording in rooms]


@pytest.mark.parametrize("n_cuts", [1, 30])
def test_watching_rooms_together_equals_watching_each_alone(home, n_cuts):
    random = np.random.default_rng(0)
    watchers, recordings = zip(*home, strict=True)
    cuts = [
        [0, *np.sort(random.integers(0, len(r.samples), n_cuts)), len(r.samples)]
        for r in recordings
    ]
    states, changes = [b""] * len(home), 0
    for spans in zip(*map(pairwise, cuts), strict=True):
        feeds = [
            Feed(streams.unpack_state(state), r.samples[start : max(stop, start + 1)])
            for state, r, (start, stop) in zip(states, recordings, spans, strict=True)
        ]

        together = watch_each(watchers, feeds)

        states = [streams.pack_state(watched.state) for watched in together]
        for watcher, feed, watched, state in zip(watchers, feeds, together, states, strict=True):
            [alone] = watcher.watch([feed])
            assert_same(watched.decisions, alone.decisions)
            assert_same(watched.shadow, alone.shadow)
            assert (watched.sightings, watched.changes) == (alone.sightings, alone.changes)
            assert state == streams.pack_state(alone.state)
            changes += len(watched.sightings)
    assert changes > len(home)


def test_rooms_of_one_shape_share_the_work(home, monkeypatch):
    calls, describe = [], default.describe
    monkeypatch.setattr(default, "describe", lambda *args: calls.append(args) or describe(*args))
    alike = [home[index] for index in (0, 2, 4)]

    watch_each([watcher for watcher, _ in alike], [Feed({}, r.samples[:10]) for _, r in alike])

    assert len(calls) == 1


def test_a_failing_shadow_costs_no_alert_and_no_other_shadow():
    class Broken(Posture):
        def step(self, feeds):
            raise RuntimeError

    watchers = [Watcher(RFID, {ACTIVITY: model(), SHADOW: s}) for s in (Broken(), Posture())]

    failed, sound = watch_each(watchers, [Feed({}, trial(10).samples)] * 2)

    assert failed.sightings == sound.sightings != []
    assert set(failed.shadow.activity) == {"unknown"}
    assert "lying" in sound.shadow.activity
