import json
import zipfile
from dataclasses import replace

import numpy as np
import pytest

from pipeline import bundles, streams
from pipeline.errors import TooFewLabels
from pipeline.placements import Placement
from pipeline.recogniser import quietly
from pipeline.wearable.fall_signs import Signs
from pipeline.wearable.falls import Falls
from tests.wearing import DAY, shaken, softened, turned, with_values, without, worn

FALL = [("walking", 10), ("fall", 20)]


def falls(recording, model=None):
    """Return the time and the note of each fall."""
    decisions = streams.predict(model or Falls.untrained(), recording)
    said = decisions[decisions.activity == "fall"]
    return list(zip((said.time_us / 1e6).tolist(), said.note.tolist(), strict=True))


def falls_s(recording):
    return [at_s for at_s, _ in falls(recording)]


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


def test_a_soft_fall_is_only_possible_and_counts_though_they_rest_just_a_moment():
    soft = softened(worn(FALL), 1.8)

    [(at_s, level)] = falls(soft)

    assert (level, at_s < 13.5) == ("possible", True)
    assert falls(shaken(soft, 12.2, 30)) == falls(soft)


def test_a_doubtful_fall_waits_for_stillness():
    [(at_s, level)] = falls(shaken(worn(FALL), 10.8, 18))

    assert (level, 18 < at_s < 19.5) == ("possible", True)
    assert falls(shaken(worn(FALL), 10.8, 30)) == []


def test_a_sure_fall_does_not_wait_and_counts_though_they_get_up():
    assert [
        level for _, level in falls(worn([("walking", 10), ("fall", 2.6), ("walking", 9)]))
    ] == [""]


def test_a_hard_fall_just_after_a_soft_one_is_said_as_sure():
    day = worn([("walking", 10), ("fall", 3.5), ("standing", 3), ("fall", 6)])
    values = np.where(
        day.time_s[:, None] < 14, softened(day, 1.8).samples.values, day.samples.values
    )

    assert [level for _, level in falls(with_values(day, values))] == ["possible", ""]


@pytest.mark.parametrize("placement", Placement)
def test_a_plain_fall_is_sure_wherever_the_sensor_is_said_to_be(placement):
    assert [level for _, level in falls(worn(FALL), Falls(placement))] == [""]


def test_training_teaches_softer_falls_and_harder_lying_down_at_one_placement():
    softer, soft = (softened(worn(FALL), most_g) for most_g in (1.6, 1.8))
    flop = replace(soft, labels=np.where(soft.labels == "fall", "lying", ""))

    keener = Falls.fit([softer] * 5, {}, quietly)
    wiser = Falls.load(Falls.fit([flop, worn(FALL)] * 10, {"placement": "neck"}, quietly).save())

    assert (len(falls(softer)), len(falls(softer, keener))) == (0, 1)
    assert (len(falls(flop)), len(falls(flop, wiser))) == (1, 0)
    assert len(falls(flop, wiser.worn_at[Placement.WAIST])) == 1


def test_no_training_loses_a_sure_fall_even_if_they_never_rest():
    firm = shaken(softened(worn(FALL), 2.2), 12.2, 30)
    deaf = Falls(learnt={"waist": np.array(Signs(-100))})

    assert [level for _, level in falls(firm)] == [""]
    assert [level for _, level in falls(firm, deaf)] == ["possible"]
    assert [level for _, level in falls(worn(FALL), deaf)] == [""]


@pytest.mark.parametrize(("constant", "count"), [(0.0, 1), (-2.0, 0)])
def test_a_bundle_of_the_first_release_keeps_what_it_had_learnt(tmp_path, constant, count):
    manifest = {"format_version": 1, "method": "falls", "signal": "imu", "simulated": False}
    manifest |= {"trained_on": {}, "models": [{"room": "", "settings": {}, "graphs": []}]}
    with zipfile.ZipFile(tmp_path / "old", "w") as archive:
        archive.writestr("manifest.json", json.dumps(manifest))
        with archive.open("0/arrays.npz", "w") as arrays:
            np.savez(arrays, weights=np.array([constant, 4.0, 3.0, -1.0]))

    [model] = bundles.read(tmp_path / "old").models.values()

    assert len(falls(softened(worn(FALL), 1.8), model)) == count
    assert len(falls(worn(FALL), model)) == 1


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


@pytest.mark.parametrize(
    ("words", "says"),
    [
        ("--method imu", {"walking", "upright", "lying", "unknown"}),
        ("--method imu -o placement=wrist", {"moving", "resting", "unknown"}),
        ("--method falls -o placement=pocket", {"fall", "daily_activity"}),
    ],
)
def test_predict_takes_a_placement(harweb, tmp_path, words, says):
    day = worn([("walking", 10), ("fall", 40)])
    np.savetxt(tmp_path / "a.csv", np.column_stack([day.time_s, day.samples.values[:, :3]]))

    printed = harweb("predict", *words.split(), "--format", "imu-csv", tmp_path).stdout

    said = {line.split(",")[2] for line in printed.splitlines()[1:]}
    assert says - {"unknown", "upright"} <= said <= says


@pytest.mark.parametrize(
    ("option", "cause"),
    [("placement=ankle", "waist, chest, neck, pocket, wrist"), ("seed=1", "no option seed")],
)
def test_a_wrong_option_says_what_is_right(harweb, tmp_path, option, cause):
    result = harweb("predict", "--method", "falls", "-o", option, "--format", "imu-csv", tmp_path)

    assert (result.exit_code, cause in result.stderr) == (2, True)


def test_real_falls_are_caught_and_daily_life_is_not(harweb, dataset):
    command = ("evaluate", "--method", "falls", "--untrained", "--format", "sisfall", "--json")

    scores = json.loads(harweb(*command, dataset("sisfall")).stdout)["rooms"]["all"]

    assert scores["falls_by_recording"]["with_fall"] == 270
    assert scores["falls_by_recording"]["sensitivity"] >= 0.98
    assert scores["falls_by_recording"]["specificity"] >= 0.99
    assert 0.95 < scores["falls_by_recording"]["sure_sensitivity"] < 1
