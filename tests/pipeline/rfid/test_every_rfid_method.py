"""The promises of the recogniser interface, for each method that reads RFID tags."""

import subprocess
import sys
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest

from pipeline import bundles, streams
from pipeline.errors import TooFewLabels
from pipeline.recogniser import Decisions, Feed
from pipeline.recording import Samples
from pipeline.rfid.posture import Posture
from pipeline.signals import RFID
from tests import tagging
from tests.pipeline.scoring import score
from tests.tagging import assert_same, trial

PAPER = [(m, v) for m in ("stacking", "bagging") for v in ("logistic", "forest", "tree")]
TRAINED = ["rfid", "stacking", "bagging"]


@pytest.fixture(params=[("rfid", ""), ("posture", ""), *PAPER], ids=" ".join)
def model(request):
    method, variant = request.param
    if method == "posture":
        return Posture.untrained()
    return tagging.model(method, **({"model": variant} if variant else {}))


def irregular(seed):
    """Return a trial whose tag answers anywhere from 40 times a second to once in minutes."""
    recording = trial(seed)
    gaps_us = [25_000, 250_000, 2_000_000, 200_000_000]
    drawn = np.random.default_rng(seed).choice(
        gaps_us, len(recording.samples), p=[0.5, 0.4, 0.09, 0.01]
    )
    return replace(recording, samples=Samples(np.cumsum(drawn), recording.samples.values))


def test_a_new_person_is_recognised(model):
    assert score(model, [trial(9)]).accuracy > 0.8


def test_decisions_are_the_same_however_readings_are_cut_and_whoever_is_alongside(model):
    recordings = [irregular(seed) for seed in (5, 6, 7)]
    random = np.random.default_rng(0)
    cuts = [
        [0, 1, 2, *np.sort(random.integers(2, len(r.samples), 40)), len(r.samples)]
        for r in recordings
    ]
    stored, told = [b""] * 3, [[], [], []]
    for spans in zip(*map(pairwise, cuts), strict=True):
        feeds = [
            Feed(streams.unpack_state(state), recording.samples[start:stop])
            for state, recording, (start, stop) in zip(stored, recordings, spans, strict=True)
        ]
        for sensor, (decisions, state) in enumerate(streams.advance(model, RFID, feeds)):
            told[sensor].append(decisions)
            stored[sensor] = streams.pack_state(state)

    for parts, recording in zip(told, recordings, strict=True):
        assert_same(Decisions.join(parts), streams.predict(model, recording))
    assert max(map(len, stored)) < 2000


def test_the_clock_s_origin_changes_nothing(model):
    recording, shift_us = irregular(5), 1_800_000_000_123_457
    later = Samples(recording.samples.time_us + shift_us, recording.samples.values)

    shifted = streams.predict(model, replace(recording, samples=later))

    expected = streams.predict(model, recording)
    assert_same(replace(shifted, time_us=shifted.time_us - shift_us), expected)


def test_cutting_off_the_end_changes_no_earlier_decision(model):
    recording = trial(5)
    whole = streams.predict(model, recording)

    for stop in (1, 70, len(recording.samples) - 1):
        cut = streams.predict(model, replace(recording, samples=recording.samples[:stop]))
        assert_same(cut, whole[:stop])


def test_extreme_readings_give_sound_confidences(model):
    low, high = np.array([(column.low, column.high) for column in RFID.columns], np.float32).T
    values = np.where(np.random.default_rng(0).random((200, 7)) < 0.5, low, high)
    recording = replace(trial(0), samples=Samples(np.arange(200) * 25_000, values))

    confidence = streams.predict(model, recording).confidence

    assert ((confidence >= 0) & (confidence <= 1)).all()


@pytest.mark.parametrize("method", TRAINED)
def test_hanging_upside_down_is_abnormal_and_an_ordinary_day_is_not(method):
    recording = trial(9)
    values = recording.samples.values.copy()
    values[-50:, :3] = [-0.7, -0.7, 0.5]
    odd = replace(recording, samples=Samples(recording.samples.time_us, values))

    abnormal = streams.predict(tagging.model(method), odd).abnormal

    assert tagging.model(method).marks_abnormal
    assert abnormal[-50:].all()
    assert abnormal[:-50].mean() < 0.03


@pytest.mark.parametrize("method", TRAINED)
def test_a_room_can_be_taught_two_activities_among_unlabelled_readings(method):
    def partly(recording):
        values = recording.samples.values.copy()
        values[:, 3] += 28
        labels = np.where(np.isin(recording.labels, ["lying", "walking"]), recording.labels, "")
        return replace(recording, samples=Samples(recording.samples.time_us, values), labels=labels)

    taught = bundles.train(method, [partly(trial(0)), replace(trial(1), labels=None)], {})

    assert taught.models[""].activities == ("lying", "walking")
    assert score(taught.models[""], [partly(trial(9))]).accuracy > 0.9


@pytest.mark.parametrize("method", TRAINED)
def test_too_few_labels_are_refused_with_their_count(method):
    recording = trial(0)
    labels = np.where(recording.labels == "lying", "lying", "").astype("U20")
    labels[-3:] = "walking"

    with pytest.raises(TooFewLabels, match=r"too few labels.* 3 of walking"):
        bundles.train(method, [replace(recording, labels=labels)], {})


@pytest.mark.parametrize("method", TRAINED)
def test_a_saved_model_decides_as_a_second_training_does(method):
    reopened = bundles.unpack(bundles.pack(tagging.bundle(method))).models[""]
    again = bundles.train(method, [trial(seed) for seed in range(3)], {}).models[""]

    assert_same(streams.predict(reopened, trial(9)), streams.predict(again, trial(9)))


def test_serving_imports_no_training_library(tmp_path):
    for method in TRAINED:
        (tmp_path / method).write_bytes(bundles.pack(tagging.bundle(method)))
    program = (
        "import pathlib, sys; from pipeline import bundles;"
        "[bundles.read(path) for path in pathlib.Path(sys.argv[1]).iterdir()];"
        "print(sorted({'sklearn', 'skl2onnx', 'scipy'} & set(sys.modules)))"
    )

    run = subprocess.run([sys.executable, "-c", program, tmp_path], capture_output=True, text=True)

    assert run.stdout == "[]\n", run.stderr
