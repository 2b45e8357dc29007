import csv
import json
from dataclasses import replace

import numpy as np
import pytest

from pipeline import bundles, streams
from pipeline.formats import reader_named
from tests.pipeline.scoring import score


def scores(harweb, *words):
    return json.loads(harweb("evaluate", "--json", *words).stdout)["rooms"]["all"]


@pytest.mark.parametrize(
    ("method", "signal", "least"),
    [("uwb", "uwb", 0.93), ("ppsa", "uwb", 0.4), ("mmwave", "fmcw", 0.9)],
)
def test_later_exercises_are_recognised(harweb, dataset, method, signal, least):
    words = ["--method", method, "--format", f"{signal}-npy", "--split", "time"]
    found = scores(harweb, *words, dataset(f"{signal}-exercises"))
    assert found["by_last_decision"]["accuracy"] >= least


def test_rules_learn_nothing_from_shuffled_labels(dataset):
    reader = reader_named("uwb-npy", {})
    clips = [reader.read(path, labels=True) for path in reader.find([dataset("uwb-exercises")])]
    order = np.random.default_rng(0).permutation(len(clips))
    clips = [replace(clip, labels=clips[i].labels) for clip, i in zip(clips, order, strict=True)]

    model = bundles.train("cpe-ipca", clips[::2], {}).models[""]

    assert score(model, clips[1::2]).by_last_decision.accuracy < 0.33


def test_falls_of_a_person_held_out_are_told_from_other_movements(harweb, dataset):
    words = ["--method", "point-cloud", "--format", "points-csv", dataset("point-cloud-falls")]
    falls = scores(harweb, *words)["falls_by_recording"]
    assert min(falls["sensitivity"], falls["specificity"]) >= 0.85


def test_a_trained_model_calls_real_falls_and_none_in_six_minutes_of_walking(
    harweb, dataset, tmp_path
):
    falls, model = dataset("point-cloud-falls"), tmp_path / "model"
    harweb("train", "--method", "point-cloud", "--format", "points-csv", "--out", model, falls)
    walk = dataset("radar-captures") / "ti_tlv_falls/dataset/people_tracking/walking.bin"

    rows = harweb("predict", "--model", model, "--format", "points-csv", falls / "fall")
    pieces = reader_named("ti-uart", {"rate_hz": "18.18"}).pieces(walk)
    said = [own.activity for own in streams.follow(bundles.read(model).models[""], pieces)]

    called = {
        row["file"] for row in csv.DictReader(rows.stdout.splitlines()) if row["activity"] == "fall"
    }
    assert len(called) >= 44
    assert len(said) > 10
    assert not any("fall" in own for own in said)
