import json
from dataclasses import replace

import msgspec
import numpy as np
import pytest
from sklearn import metrics

from pipeline.errors import TooFewLabels
from pipeline.evaluation import figures
from pipeline.evaluation.report import html_report
from pipeline.evaluation.results import Evaluation, Scores
from pipeline.evaluation.scores import score_trials
from pipeline.recogniser import Decisions
from pipeline.recording import Recording, Samples
from pipeline.signals import RFID
from pipeline.trials import Trial

NAMES = {
    "L": "lying",
    "C": "sitting_on_chair",
    "W": "walking",
    "F": "fall",
    "?": "unknown",
    ".": "",
}


def told(truth, said, confidence=0.9, names=NAMES):
    """Return a trial from one letter a second."""
    time_us = np.arange(len(truth)) * 1_000_000
    labels, activities = (np.array([names[letter] for letter in text]) for text in (truth, said))
    recording = Recording(RFID, Samples(time_us, np.zeros((len(truth), 7))), "trial", labels)
    decisions = Decisions.of(time_us, activities, np.broadcast_to(confidence, len(truth)))
    return Trial(recording, decisions, labels, tuple(set(activities) - {"unknown"}))


def bed_exits(truth, said):
    event = score_trials([told(truth, said)]).events["bed_exit"]
    return event.events, event.caught, event.false_alarms


def test_scores_per_reading_agree_with_scikit_learn():
    random = np.random.default_rng(0)
    trials = [told(random.choice([*"LCW"], 200), random.choice([*"LCW?"], 200)) for _ in range(5)]
    truth = np.concatenate([trial.truth for trial in trials])
    said = np.concatenate([trial.decisions.activity for trial in trials])

    scores = score_trials(trials)

    macro_f1 = metrics.f1_score(truth, said, labels=np.unique(truth), average="macro")
    assert scores.accuracy == pytest.approx(metrics.accuracy_score(truth, said))
    assert scores.macro_f1 == pytest.approx(macro_f1)
    assert scores.confusion == metrics.confusion_matrix(truth, said, labels=scores.labels).tolist()
    assert scores.intervals["accuracy"][0] < scores.accuracy < scores.intervals["accuracy"][1]
    assert scores.calibration_error == pytest.approx(
        0.9 - (truth == said)[said != "unknown"].mean()
    )


@pytest.mark.parametrize(("alarm_s", "caught"), [(13, 0), (14, 1), (30, 1), (31, 0)])
def test_an_alarm_is_right_from_5_s_before_an_exit_to_10_s_after(alarm_s, caught):
    said = "L" * alarm_s + "W" * (40 - alarm_s)

    assert bed_exits("L" * 20 + "W" * 20, said) == (1, caught, 1 - caught)


def test_a_second_alarm_for_one_exit_is_false():
    assert bed_exits("LLLLWWWW", "LLLLWLWW") == (1, 1, 1)


def test_unknown_neither_raises_nor_hides_an_alarm():
    assert bed_exits("LLLLWWWW", "L?L???WW") == (1, 1, 0)


def test_nothing_is_held_against_a_model_where_nobody_labelled():
    assert bed_exits("LL" + "." * 30 + "WW", "L" * 10 + "WL" * 5 + "W" * 14) == (0, 0, 0)


def test_recordings_without_labels_are_refused():
    with pytest.raises(TooFewLabels, match="no labelled reading"):
        score_trials([told("...", "LLL")])


def test_the_curve_drops_the_least_confident_alarms_first():
    trials = [told("LLWW", "LLWW", 0.95), told("LLLL", "LLWW", 0.55)]

    curve = {p.least_confidence: p for p in score_trials(trials).events["bed_exit"].curve}

    assert (curve[0].recall, curve[0].false_alarms_per_hour) == (1, pytest.approx(600))
    assert (curve[0.6].recall, curve[0.6].false_alarms_per_hour) == (1, 0)
    assert curve[0.99].recall == 0


def test_clips_are_judged_by_their_last_decision_and_by_any_fall():
    clips = [("FFF", "WFW"), ("FFF", "WWW"), ("FFF", "WWF"), ("WWW", "WWW"), ("WWW", "FWW")]

    scores = score_trials([told(*clip) for clip in clips])

    assert scores.by_last_decision.accuracy == 3 / 5
    assert scores.falls_by_recording.sensitivity == 2 / 3
    assert scores.falls_by_recording.specificity == 1 / 2
    assert (scores.events["fall"].caught, scores.events["fall"].false_alarms) == (2, 1)


def test_a_model_that_says_nothing_scores_zero():
    silent = replace(told("LLWW", "LLWW"), decisions=Decisions.of([], [], []))

    scores = score_trials([silent])

    assert (scores.accuracy, scores.unknown_share) == (0, 1)


def test_scores_survive_being_stored_as_json():
    scores = score_trials([told("LLWWCCW", "LLLWCCW"), told("LW", "LW")])

    assert msgspec.json.decode(msgspec.json.encode(scores), type=Scores) == scores


def test_names_stay_text_in_charts_and_the_report():
    markup = '<a href="x">y<script>alert(1)'
    trial = told("LLXX", "LXXX", names=NAMES | {"X": markup})
    scores = score_trials([replace(trial, recording=replace(trial.recording, name="<b>bold"))])

    report = html_report(
        Evaluation(markup, {markup: markup}, markup, True, False, {markup: scores})
    )

    assert "<script>alert" not in report
    assert "Leaky split" in report
    for figure in (figures.confusion_figure(scores), figures.timeline_figure(scores)):
        drawn = str(json.loads(figure.to_json()))
        assert "&lt;a href" in drawn
        assert "<a " not in drawn
        assert "<b>" not in drawn


def test_a_warning_counts_for_the_exit_that_it_came_before_and_held_until():
    def early(said):
        truth = "L" * 30 + "S" * 10 + "W" * 20
        score = score_trials([told(truth, said, names=NAMES | {"S": "sitting_on_bed"})])
        own = score.early_warning
        return own.warned, own.warned_or_caught, own.warnings, own.median_lead_s

    assert early("L" * 32 + "S" * 28) == (1, 1, 1, 8)
    assert early("L" * 41 + "W" * 19) == (0, 1, 0, None)
    assert early("L" * 10 + "S" * 5 + "L" * 45) == (0, 0, 1, None)
    assert early("L" * 45 + "S" * 15) == (0, 0, 1, None)
