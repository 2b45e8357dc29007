import os
import platform
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy.signal import lfilter
from sklearn.datasets import make_blobs, make_classification

from pipeline import streams
from pipeline.classifiers import Classifier, to_onnx
from pipeline.recording import Samples
from pipeline.rfid import examples, training, vote
from pipeline.rfid.batched_scan import Lockstep
from pipeline.rfid.clusters import Clusters
from pipeline.rfid.decoder import Thresholds, believe, calibrate, confidence, decode
from pipeline.rfid.ensembles import Bagging, Stacking
from pipeline.rfid.posture import Posture
from pipeline.rfid.trees import LEAF, Forest
from pipeline.simulation.actors import record
from tests.tagging import model, trial

ACTIVITIES = ("lying", "sitting_on_bed", "sitting_on_chair", "walking")
ON_BED, IN_CHAIR, WALKS = np.eye(4)[1:]


def test_a_scan_is_each_sensor_s_own_linear_filter():
    lengths = [3, 40, 1, 17]
    rows = np.random.default_rng(0).normal(size=(sum(lengths), 2))
    lockstep = Lockstep(lengths)

    scanned = lockstep.scan("sum", np.full((len(rows), 1), 0.8), rows)

    for own in lockstep.slices():
        np.testing.assert_allclose(scanned[own], lfilter([1], [1, -0.8], rows[own], axis=0))


def decoded(rows, **thresholds):
    """Return the runs of activity that are decided from one row of probabilities a second."""
    lockstep, ones = Lockstep([len(rows)]), np.ones((len(rows), 1))
    beliefs = believe(lockstep, np.array(rows), ones, ones)
    chosen = decode(lockstep, beliefs, ACTIVITIES, Thresholds(**thresholds)).chosen
    return [ACTIVITIES[index] for index in chosen[np.diff(chosen, prepend=-1) != 0]]


def test_one_clear_reading_is_enough_for_a_bed_exit():
    assert decoded([ON_BED] * 30 + [WALKS]) == ["sitting_on_bed", "walking"]


def test_hovering_at_the_bedside_is_one_exit():
    hovering = [0.65 * ON_BED + 0.35 * WALKS, 0.2 * ON_BED + 0.8 * WALKS] * 10

    assert decoded([ON_BED] * 30 + [WALKS] * 3 + hovering) == ["sitting_on_bed", "walking"]


def test_a_short_return_to_bed_counts_in_a_room_that_alarms_early():
    rows = [WALKS] * 30 + [0.85 * ON_BED + 0.15 * WALKS] * 3 + [WALKS]

    assert decoded(rows, bed=0.5) == ["walking", "sitting_on_bed", "walking"]


def test_a_stray_reading_does_not_move_someone_from_the_chair_to_the_bed():
    assert decoded([IN_CHAIR] * 30 + [ON_BED] * 2 + [IN_CHAIR] * 5) == ["sitting_on_chair"]


def test_confidence_becomes_the_share_of_such_decisions_that_were_right():
    random = np.random.default_rng(0)
    belief, chosen = random.random(40_000), random.integers(0, 2, 40_000)
    right = random.random(40_000) < np.where(chosen, belief**2, belief)

    table = calibrate(chosen, belief, right, 2)

    calibrated = confidence(table, np.array([0, 1]), np.array([0.6, 0.6]))
    np.testing.assert_allclose(calibrated, [0.6, 0.36], atol=0.03)


def test_the_elbow_finds_four_blobs():
    rows, _ = make_blobs(800, centers=np.eye(4) * 20, random_state=0)

    clusters = Clusters.fit(rows, outlier_share=0.01)

    assert len(clusters.centres) == 4
    assert clusters.abnormal(rows).sum() == 8


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("method", [Stacking, Bagging])
def test_the_exported_ensemble_agrees_with_scikit_learn(method, n_classes):
    rows, targets = make_classification(
        400, 8, n_informative=5, n_classes=n_classes, random_state=0
    )
    rows = rows.astype(np.float32)
    estimator = method.estimator("logistic").fit(rows[:300], targets[:300])

    served = Classifier(to_onnx(estimator, 8)).probabilities(rows[300:])

    np.testing.assert_allclose(served, estimator.predict_proba(rows[300:]), atol=1e-3)


@pytest.mark.parametrize("n_classes", [2, 5])
def test_the_vote_agrees_with_scikit_learn(n_classes):
    rows, targets = make_classification(
        3000, 12, n_informative=6, n_classes=n_classes, flip_y=0.2, random_state=0
    )
    # Many real features are often exactly 0, and a threshold can then fall on that very value.
    rows = np.maximum(rows, 0).astype(np.float32)
    fitted = training.learn(rows[:2000], targets[:2000])

    served = vote.probabilities([vote.Vote.of(fitted)], [1000], rows[2000:])

    np.testing.assert_allclose(served, fitted.predict_proba(rows[2000:]), atol=1e-5)


@pytest.mark.parametrize("feature", [[0, LEAF] * 65 + [LEAF], [LEAF] * 201], ids=["deep", "wide"])
def test_a_forest_that_would_hold_up_the_ward_is_refused(feature):
    with pytest.raises(ValueError, match="malformed"):
        Forest(np.array(feature, np.int16), np.zeros(len(feature), np.float32), np.ones((1, 1)))


def test_a_rare_activity_survives_the_limit_on_training_data(monkeypatch):
    monkeypatch.setattr(examples, "MOST_READINGS", 3 * len(trial(0).samples))
    night = replace(trial(0), labels=np.full(len(trial(0).samples), "lying"))

    kept = examples.stretches_of([night] * 50 + [trial(1)], ACTIVITIES)

    assert len(kept) <= 3
    assert any("walking" in stretch.labels for stretch in kept)


def test_a_tag_handed_to_someone_who_is_walking_raises_no_bed_exit():
    for seed in range(10, 30):
        walk = record("rfid", [("walking", 5)], seed=seed)

        assert set(streams.predict(model(), walk).activity) <= {"walking", "unknown"}


def postures(*gravity):
    values = np.tile(trial(0).samples.values[0], (len(gravity), 1))
    values[:, :3] = gravity
    recording = replace(trial(0), samples=Samples(np.arange(len(gravity)) * 500_000, values))
    return streams.predict(Posture.untrained(), recording).activity.tolist()


def test_lying_on_the_back_or_either_side_is_lying():
    assert postures((1, 0, 0), (0, 0, 1), (0, 0, -1), (0, 1, 0)) == ["lying"] * 3 + ["upright"]


def test_a_half_raised_trunk_keeps_the_last_posture():
    half = (0.86, 0.51, 0)

    assert postures(half, (1, 0, 0), half, (0, 1, 0), half) == [
        "unknown",
        *["lying"] * 2,
        *["upright"] * 2,
    ]


ELSEWHERE = """
import hashlib
from tests.tagging import model
arrays = model().vote.arrays()
print(hashlib.sha256(b"".join(array.tobytes() for array in arrays.values())).hexdigest())
"""


@pytest.mark.long
@pytest.mark.skipif(platform.machine() != "x86_64", reason="The switches are for x86.")
def test_an_older_processor_learns_the_same_model():
    def digest(**env):
        words, checkout = [sys.executable, "-c", ELSEWHERE], Path(__file__).parents[3]
        return subprocess.check_output(words, env=os.environ | env, cwd=checkout)

    assert digest() == digest(NPY_DISABLE_CPU_FEATURES="X86_V3", OPENBLAS_CORETYPE="Nehalem")
