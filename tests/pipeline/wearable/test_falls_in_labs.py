"""Falls on real recordings. benchmarks/falls.py has every laboratory."""

import numpy as np
import pytest

from pipeline import streams
from pipeline.formats import reader_named
from pipeline.placements import Placement
from pipeline.recogniser import quietly
from pipeline.wearable import falls
from pipeline.wearable.fall_rules import Rule, Term
from pipeline.wearable.falls import Falls

# What benchmarks/falls.py chooses from the wrists of the other two laboratories.
WITHOUT_WEDA = Rule(
    0.1,
    {
        "turn": Term(0.3, -4, 0),
        "unrest": Term(-1.3, -4, 4),
        "drop": Term(0.2, -4, 4),
        "tumble": Term(1.1, -4, 2),
        "alone": Term(1.1, -4, 4),
        "swing": Term(-0.4, -4, 4),
        "to_and_fro": Term(-0.8, -4, 4),
        "unturned": Term(-1.3, 0, 4),
        "roll": Term(1.4, -4, 1),
        "rattle": Term(2.0, -4, 1),
        "knock": Term(0.6, -4, 1),
    },
    still_g=0.08,
)
NONE, POSSIBLE, SURE = range(3)


@pytest.fixture(scope="module")
def trials(dataset):
    reader = reader_named("imu-csv", {})
    return [reader.read(f, labels=True) for f in reader.find([dataset("fall-labs") / "weda-wrist"])]


def levels(model, trials):
    def level(trial):
        said = streams.predict(model, trial)
        notes = said.note[said.activity == "fall"]
        return max((POSSIBLE if note else SURE for note in notes), default=NONE)

    return np.array(list(map(level, trials)))


def fell(trials):
    return np.array([trial.labels[0] == "fall" for trial in trials])


def test_a_wrist_catches_falls_and_not_clapping_or_hitting_a_table(trials):
    called = levels(Falls(Placement.WRIST), trials) > NONE

    assert called[fell(trials)].mean() >= 0.90
    assert (~called[~fell(trials)]).mean() >= 0.94


def test_a_loose_pendant_catches_falls_and_doubts_one_jump_at_most(dataset):
    reader, neck = reader_named("imu-csv", {}), dataset("fall-labs") / "fallalld-neck"
    acted, jumps = (
        [reader.read(path, labels=False) for path in sorted(neck.glob(pattern))]
        for pattern in ("fall/fa05_*", "daily_activity/*_A02[67]_*")
    )

    assert (levels(Falls(Placement.NECK), acted) > NONE).mean() >= 0.75
    assert len(jumps) == 64
    assert sorted(levels(Falls(Placement.NECK), jumps))[-2:] <= [NONE, POSSIBLE]


def test_shaking_a_phone_on_its_belt_is_no_fall(dataset):
    [day] = dataset("hapt").rglob("acc_exp12_user06.txt")
    recording = reader_named("hapt", {}).read(day, labels=False)

    assert levels(Falls(), [recording]).tolist() == [NONE]


def test_three_dozen_outcomes_improve_it_in_a_new_laboratory_and_lose_no_sure_fall(
    trials, monkeypatch
):
    monkeypatch.setitem(falls.RULES, Placement.WRIST, WITHOUT_WEDA)
    truth, before = fell(trials), levels(Falls(Placement.WRIST), trials)
    after, people = before.copy(), sorted({trial.group for trial in trials})

    for half in (people[::2], people[1::2]):
        known = np.isin([trial.group for trial in trials], half)
        # Staff give an outcome for each alert, and record the falls that raised none.
        rows = np.random.default_rng(0).permutation(
            np.flatnonzero(known & (truth | (before > NONE)))
        )
        model = Falls.fit([trials[row] for row in rows[:36]], {"placement": "wrist"}, quietly)
        after[~known] = levels(model, [trials[row] for row in np.flatnonzero(~known)])

    wrong_before, wrong_after = (np.sum((own > NONE) != truth) for own in (before, after))
    assert wrong_after < wrong_before
    assert after[truth & (before == SURE)].min() > NONE
