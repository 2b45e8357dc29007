"""The methods on the public older-people trials, with the last blocks of room 2 held out."""

from dataclasses import replace

import numpy as np
import pytest

from pipeline import bundles
from pipeline.formats import reader_named
from pipeline.rfid.decoder import Thresholds
from pipeline.rfid.posture import Posture
from tests.pipeline.scoring import score


@pytest.fixture(scope="module")
def trials(dataset):
    reader = reader_named("older-people", {})
    files = reader.find([dataset("older-people") / "S2_Dataset"])
    return [reader.read(file, labels=True) for file in files]


def test_bed_exits_of_new_people_are_caught_with_few_false_alarms(trials):
    model = bundles.train("rfid", trials[:17], {}).models["room 2"]

    scores = score(model, trials[17:])

    assert scores.events["bed_exit"].recall > 0.7
    assert scores.events["bed_exit"].precision > 0.7
    assert scores.calibration_error < 0.05
    assert 0 < scores.unknown_share < 0.1
    assert model.thresholds != Thresholds()


@pytest.mark.parametrize("method", ["rfid", "bagging"])
def test_shuffled_labels_give_chance(trials, method):
    random, names = np.random.default_rng(0), np.unique(trials[5].labels)
    noise = [replace(t, labels=random.choice(names, len(t.samples))) for t in trials[5:12]]

    model = bundles.train(method, noise[:2], {}).models["room 2"]

    assert score(model, noise[2:]).accuracy < 0.32
    assert score(model, trials[17:]).macro_f1 < 0.35


def test_posture_warns_of_sitting_up_without_training(trials):
    sitting_up = score(Posture.untrained(), trials).events["sitting_up"]

    assert min(sitting_up.recall, sitting_up.precision) > 0.9
