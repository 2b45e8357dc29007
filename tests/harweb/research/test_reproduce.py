"""harweb reproduce, and the commands that show what the papers' models do."""

import io
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from harweb.research.papers import PAPERS
from pipeline.formats.opportunity import opportunity_channels
from pipeline.recogniser import quietly
from pipeline.simulation.radar import uwb_clips
from pipeline.wearable.wgf_ln import bd_geo, cleaning, optimisers
from tests import needs
from tests.tagging import trial, write_trial
from tests.wearing import write_hapt

PUBLISHED = Path(__file__).parents[3] / "docs/papers"
SETS = {
    "smart-har": "older-people",
    "uwb": "uwb-exercises",
    "mmwave-fusion": "fmcw-exercises",
    "wgf-ln": "hapt",
    "sd-hmm": "hapt",
}


def cells(file):
    return pd.read_csv(file, index_col=["table", "row", "measure"]).sort_index()


def write_opportunity(file, seed):
    """Each column holds its own number, and moves with the activity."""
    rng, codes = np.random.default_rng(seed), np.repeat([0, 1, 2, 4, 5], [10, 400, 200, 200, 100])
    rows = np.arange(250) + np.random.default_rng(0).normal(0, 0.1, (6, 250))[codes]
    rows += rng.normal(0, 0.01, rows.shape)
    rows[:, 243], rows[:, 34:37], rows[20:30, 1:4] = codes, np.nan, np.nan
    file.parent.mkdir(parents=True, exist_ok=True)
    np.savetxt(file, rows, "%g")
    return file


def test_a_paper_gives_a_page_and_a_table_from_an_archive(harweb, tmp_path):
    for seed, name in enumerate(["d1p01F", "d1p08F", "d2p01M"]):
        write_trial(tmp_path / "made/older-people" / name, trial(seed))
    shutil.make_archive(tmp_path / "DATA/older-people", "xztar", tmp_path / "made")

    result = harweb("reproduce", "smart-har", tmp_path / "DATA", "--quick", "--out", tmp_path)

    best = cells(tmp_path / "smart-har-quick.csv").xs(("S-RF", "Test accuracy"), level=[1, 2])
    page = (tmp_path / "smart-har-quick.html").read_text()
    assert best["paper"].tolist() == [0.9978] * 2
    assert best.iloc[0].between(0.7, 1).all()
    assert "Blocks held out, fold 3" in result.stderr
    assert all(words in page for words in ("A quick run", "Departures", "The elbow", "0.998"))


@pytest.mark.parametrize("paper", PAPERS)
def test_missing_data_says_which_set_and_where_it_is(harweb, paper, tmp_path):
    for module in ("torch", "niapy", "imblearn"):
        needs.module(module)

    result = harweb("reproduce", paper, tmp_path, "--out", tmp_path)

    error = result.stderr.splitlines()[-1]
    assert result.exit_code == 2
    assert f"{SETS[paper]} does not exist" in error
    assert "harweb datasets" in error or "github.com" in error


def test_opportunitys_channels_are_the_worn_ones_with_their_gaps(tmp_path):
    values, labels = opportunity_channels(write_opportunity(tmp_path / "S1-ADL1.dat", 0))

    assert values.shape == (900, 108)
    assert values[0, [0, 36, 44, 45, 81, 107]].round().tolist() == [1, 37, 45, 50, 102, 128]
    assert np.isnan(values).sum(axis=0)[[0, 3, 33]].tolist() == [10, 0, 900]
    assert labels[[0, -1]].tolist() == ["standing", "lying"]


@pytest.mark.parametrize("name", ["bd-geo", "geo", "gwo", "ga", "pso"])
def test_every_optimiser_gets_as_many_tries_and_returns_its_best(name):
    needs.module("niapy")
    cost = bd_geo.Logged(lambda mask: np.mean(mask != (np.arange(20) < 5)))

    mask = optimisers.search(name, cost, 20, np.random.default_rng(0), quietly, 15)

    curve = cost.curve()
    assert len(curve) == 16 * bd_geo.EAGLES
    assert cost(mask) == curve[-1] < curve[bd_geo.EAGLES]


@pytest.mark.parametrize(
    ("binning", "expected"), [("equal-width", 2), ("equal-frequency", 1.1), ("plain", 3)]
)
def test_each_binning_fills_a_gap_in_its_own_way(binning, expected):
    spread = np.linspace(1.8, 2.2, 128)
    row = np.concatenate([[3] * 8, spread, [1.1] * 56, np.linspace(4, 9.1, 64)])
    values, measured = np.tile(row, (1, 6, 1)), np.arange(256)[None] != 0
    values[:, :, 8:16] = 3

    mended = cleaning.mend(values, measured, binning)

    assert mended[0, 0, 0] == pytest.approx(expected, abs=0.2)
    assert (mended[:, :, 1:] == values[:, :, 1:]).all()


def test_a_rule_model_shows_its_rules_in_csv_in_predict_and_in_the_report(harweb, tmp_path):
    for clip in uwb_clips(2, 1):
        (file := tmp_path / f"{clip.name}.npy").parent.mkdir(parents=True, exist_ok=True)
        np.save(file, clip.samples.values)
    given = ("--format", "uwb-npy", "-f", "rate_hz=25", "-f", "axes=frame,antenna,tap")
    model, report, folder = tmp_path / "uwb.harweb", tmp_path / "report.html", file.parents[1]
    some = ("--activities", "walking,no_activity")
    harweb("train", "--method", "ppsa", *some, *given, "--out", model, folder)

    rules = pd.read_csv(io.StringIO(harweb("rules", model).stdout))
    said = harweb("predict", "--model", model, "--explain", *given, folder / "walking").stdout
    harweb("evaluate", "--model", model, *some, *given, "--report", report, folder)

    note = pd.read_csv(io.StringIO(said))["note"].iloc[-1]
    first_rule = note.partition(": ")[2].partition(" (")[0]
    assert set(rules["activity"]) == {"walking", "no_activity"}
    assert first_rule in rules["conditions"][rules["activity"] == "walking"].tolist()
    assert "Rule network" in report.read_text()


@pytest.mark.long
def test_opportunity_is_used_where_it_is_there(harweb, tmp_path):
    write_hapt(tmp_path / "hapt", 4)
    for seed, name in enumerate(["S1-ADL1", "S1-ADL2", "S2-ADL1", "S2-ADL2"]):
        write_opportunity(tmp_path / f"opportunity/dataset/{name}.dat", seed)

    harweb("reproduce", "sd-hmm", tmp_path, "--quick", "--out", tmp_path)

    found = cells(tmp_path / "sd-hmm-quick.csv").loc["OPPORTUNITY, run 1 (Table 3)"]
    assert (found["ours_held_out"] > 0.95).all()
    assert "HAPT stands in" not in (tmp_path / "sd-hmm-quick.html").read_text()


@pytest.mark.long
@pytest.mark.parametrize("paper", PAPERS)
def test_a_quick_run_has_the_published_tables(harweb, dataset, paper, tmp_path):
    result = harweb("reproduce", paper, dataset(SETS[paper]), "--quick", "--out", tmp_path)

    assert result.exit_code == 0, result.stderr
    quick, full = cells(tmp_path / f"{paper}-quick.csv"), cells(PUBLISHED / f"{paper}.csv")
    assert quick["paper"].dropna().tolist() == full["paper"].dropna().tolist()
