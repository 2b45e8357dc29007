import json
from dataclasses import replace

import numpy as np
import pytest

from pipeline import streams
from pipeline.errors import TooFewLabels
from pipeline.recogniser import quietly
from pipeline.wearable.falls import Falls
from tests.wearing import DAY, turned, with_values, without, worn

FALL = [("walking", 10), ("fall", 20)]


def falls_s(recording, model=None):
    decisions = streams.predict(model or Falls.untrained(), recording)
    return (decisions.time_us[decisions.activity == "fall"] / 1e6).tolist()


@pytest.mark.parametrize("rate_hz", [15, 50, 200])
@pytest.mark.parametrize("degrees", [(0, 0, 0), (90, 0, 0), (40, 170, -65)])
def test_a_fall_is_said_once_and_soon_however_the_sensor_is_worn(rate_hz, degrees):
    [at_s] = falls_s(turned(worn(FALL, rate_hz=rate_hz), degrees))

    assert 11 < at_s < 13


def test_a_second_fall_is_said_too():
    assert len(falls_s(worn([("walking", 10), ("fall", 6), ("standing", 5), ("fall", 6)]))) == 2


def test_a_fall_survives_the_radio_dropping_out_after_the_impact():
    assert len(falls_s(without(worn(FALL), 10.6, 14.5))) == 1


def test_neither_lying_down_nor_a_knock_is_a_fall():
    day = worn([*DAY, ("standing", 10), ("lying", 10)])
    knock = 1 + 3 * (np.abs(day.time_s - 30) < 0.1)

    assert falls_s(with_values(day, day.samples.values * knock[:, None])) == []


def softened(recording, most_g):
    values = recording.samples.values.copy()
    values[:, :3] /= np.maximum(np.linalg.norm(values[:, :3], axis=1, keepdims=True) / most_g, 1)
    return with_values(recording, values)


def test_training_teaches_softer_falls_and_harder_lying_down():
    soft, firm = (softened(worn(FALL), most_g) for most_g in (1.6, 1.9))
    flop = replace(firm, labels=np.where(firm.labels == "fall", "lying", ""))

    assert falls_s(soft) == []
    assert len(falls_s(soft, Falls.fit([soft] * 5, {}, quietly))) == 1
    assert len(falls_s(flop)) == 1
    wiser = Falls.load(Falls.fit([flop, worn(FALL)] * 10, {}, quietly).save())
    assert falls_s(flop, wiser) == []
    assert len(falls_s(worn(FALL), wiser)) == 1


def test_training_without_a_fall_is_refused():
    with pytest.raises(TooFewLabels, match="No labelled fall"):
        Falls.fit([worn(DAY)], {}, quietly)


def test_folders_of_falls_and_of_anything_else_train_and_score(harweb, tmp_path):
    for folder, script in {"Falls": FALL, "Walk": [("walking", 20)]}.items():
        (tmp_path / folder).mkdir()
        for name in ("a", "b"):
            day = worn(script)
            rows = np.column_stack([day.time_s, day.samples.values[:, :3]])
            np.savetxt(tmp_path / folder / f"{name}.csv", rows)
    (groups := tmp_path / "groups.csv").write_text("file,group\na,Ann\nb,Bo")
    command = ("evaluate", "--method", "falls", "--format", "imu-csv", "--groups", groups)

    scores = json.loads(harweb(*command, "--json", tmp_path).stdout)["rooms"]["all"]

    assert scores["falls_by_recording"]["sensitivity"] == 1
    assert scores["activities"]["daily_activity"]["recall"] > 0.9


def test_real_falls_are_caught_and_daily_life_is_not(harweb, dataset):
    command = ("evaluate", "--method", "falls", "--untrained", "--format", "sisfall", "--json")

    scores = json.loads(harweb(*command, dataset("sisfall")).stdout)["rooms"]["all"]

    assert scores["falls_by_recording"]["with_fall"] == 270
    assert scores["falls_by_recording"]["sensitivity"] >= 0.98
    assert scores["falls_by_recording"]["specificity"] >= 0.99
