"""convert, train, predict and evaluate, on simulated trials in two rooms."""

import csv
import json
import shutil
from itertools import pairwise

import pytest

from tests.tagging import trial, write_trial

FORMAT = ("--format", "older-people")


@pytest.fixture(scope="module")
def trials(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trials")
    for seed, name in enumerate(["a/d1p01F", "a/d1p02F", "a/d1p03M", "b/d2p01F", "b/d2p02M"]):
        write_trial(folder / name, trial(seed))
    (folder / "README.txt").write_text("Not a trial")
    return folder


@pytest.fixture(scope="module")
def model(harweb, trials, tmp_path_factory):
    path = tmp_path_factory.mktemp("models") / "rooms.harweb"
    assert harweb("train", "--method", "rfid", *FORMAT, "--out", path, trials).exit_code == 0
    return path


@pytest.fixture
def evaluate(harweb):
    def run(*words):
        result = harweb("evaluate", *FORMAT, "--json", *words)
        assert result.exit_code == 0, result.stderr
        return json.loads(result.stdout)

    return run


def rows(text):
    return list(csv.DictReader(text.splitlines()))


def test_converted_samples_read_back_the_same(harweb, trials, tmp_path):
    converted = harweb("convert", *FORMAT, trials / "a/d1p01F").stdout
    (tmp_path / "again.csv").write_text(converted)

    assert converted.startswith("time_s,ax_g,ay_g,az_g,antenna,")
    assert len(rows(converted)) == len(trial(0).samples)
    assert harweb("convert", *FORMAT, tmp_path / "again.csv").stdout == converted


def test_predict_needs_neither_labels_nor_the_end_of_the_file(harweb, model, trials, tmp_path):
    file = shutil.copy(trials / "a/d1p01F", tmp_path / "d1p01F")
    whole = harweb("predict", "--model", model, *FORMAT, file).stdout.splitlines()
    file.write_text("\n".join(line[:-2] for line in file.read_text().splitlines()[:100]))

    cut = harweb("predict", "--model", model, *FORMAT, file).stdout.splitlines()

    assert whole[0] == "file,time_s,activity,confidence"
    assert cut == whole[:101]


@pytest.mark.parametrize(
    "command", ["predict --method posture", "evaluate --method posture", "train --method bagging"]
)
def test_refused_files_are_named_and_the_rest_of_the_folder_is_done(harweb, tmp_path, command):
    folder, out = tmp_path / "trials", tmp_path / "model.harweb"
    words = [*command.split(), *FORMAT, *(["--out", out] if "train" in command else []), folder]
    for seed in (1, 3):
        write_trial(folder / f"d1p0{seed}F", trial(seed))
    clean = harweb(*words)
    out.unlink(missing_ok=True)
    for name in ("d1p00F", "d1p02F"):
        (folder / name).write_text("The battery was flat")

    result = harweb(*words)

    assert (clean.exit_code, result.exit_code) == (0, 2)
    first, second, *_ = result.stderr.splitlines()
    assert ("d1p00F" in first, "d1p02F" in second) == (True, True)
    assert result.stdout == clean.stdout
    assert result.stdout or out.exists()


def test_a_file_s_name_is_no_formula_in_a_spreadsheet(harweb, tmp_path, monkeypatch):
    write_trial(tmp_path / "=1+1", trial(0))
    monkeypatch.chdir(tmp_path)

    result = harweb("predict", "--method", "posture", *FORMAT, "=1+1")

    assert rows(result.stdout)[0]["file"] == "./=1+1"


def test_evaluate_scores_the_predictions_that_it_writes(evaluate, trials, tmp_path):
    groups, out, report = (tmp_path / name for name in ("groups.csv", "out.csv", "report.html"))
    groups.write_text("file,group\nd1p01F,a\nd1p02F,a\nd1p03M,b\nd2p01F,c\nd2p02M,d\n")

    result = evaluate(
        "--method", "rfid", "--groups", groups, "--predictions", out, "--report", report, trials
    )

    said = [row["activity"] for row in rows(out.read_text()) if "d2p" in row["file"]]
    truth = [*trial(3).labels, *trial(4).labels]
    in_bed = [name in ("lying", "sitting_on_bed") for name in said if name != "unknown"]
    room, exits = result["rooms"]["room 2"], result["rooms"]["room 2"]["events"]["bed_exit"]
    assert (result["leaky"], list(result["rooms"])) == (False, ["room 1", "room 2"])
    assert room["accuracy"] == sum(map(str.__eq__, said, truth)) / len(truth)
    assert exits["caught"] + exits["false_alarms"] == sum(a > b for a, b in pairwise(in_bed))
    assert exits["caught"] == exits["events"] == 2
    assert "Confusion matrix" in report.read_text()


def test_the_paper_s_split_is_called_leaky(harweb, trials):
    words = ("--method", "bagging", "-o", "model=tree", "--split", "shuffled")

    printed = harweb("evaluate", *FORMAT, *words, trials).stdout

    assert "leaky" in printed.splitlines()[0]
    assert "Macro F1" in printed
    assert "Bed exit" not in printed


def test_test_files_inside_the_training_folder_are_left_out_of_training(harweb, evaluate, trials):
    result = evaluate("--method", "bagging", "--test", trials / "a/d1p03M", trials)
    refused = harweb("evaluate", *FORMAT, "--method", "bagging", "--test", trials / "a", trials)

    assert [room["recordings"] for room in result["rooms"].values()] == [1]
    assert "Nothing is left to train on in room 1" in refused.stderr


def test_a_bundle_and_an_untrained_method_are_scored_as_they_are(evaluate, model, trials):
    assert evaluate("--model", model, trials)["rooms"]["room 1"]["accuracy"] > 0.9
    assert list(evaluate("--method", "posture", trials)["rooms"]["room 1"]["events"]) == [
        "sitting_up"
    ]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("predict {trials}", "either --model or --method"),
        ("predict --method rfid {trials}", "needs training"),
        ("predict --model {trials}/README.txt {trials}", "damaged or is not one"),
        ("predict --model {model} -f room=attic {trials}", "knows only room 1 and room 2"),
        ("predict --model {model} {model.parent}", "holds no older-people trial"),
        ("convert {trials}/README.txt", "no row with 8 or more numbers"),
        ("convert {trials}/absent", "does not exist"),
        ("train --method posture --out {trials}/m {trials}", "needs no training"),
        ("train --method bagging -o model=svm --out {trials}/m {trials}", "'svm'"),
        ("train --method rfid -o depth=3 --out {trials}/m {trials}", "no option depth"),
        ("train --method rfid --out {trials}/absent/m {trials}", "does not exist"),
        ("train --method rfid --out {trials}/a/d1p01F {trials}", "write to another file"),
        ("evaluate --method rfid --split time --test {trials} {trials}", "one way to split"),
        ("evaluate --method rfid {trials}/a/d1p01F", "Nothing is left to train on"),
        ("evaluate --method rfid --test-groups 7 {trials}", "pass --groups"),
        ("evaluate --method imu {trials}", "cannot read rfid"),
    ],
)
def test_bad_input_exits_2_with_one_line(harweb, trials, model, words, message):
    result = harweb(*(word.format(trials=trials, model=model) for word in words.split()), *FORMAT)

    assert (result.exit_code, result.stdout) == (2, "")
    [line] = result.stderr.splitlines()
    assert message in line
