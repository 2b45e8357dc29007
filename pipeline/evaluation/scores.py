"""Scores of a model's decisions against the labels that people gave."""

from collections.abc import Callable, Sequence
from statistics import median

import numpy as np

from pipeline import alarm_matching
from pipeline.activities import POSSIBLE, UNKNOWN, fallen
from pipeline.errors import TooFewLabels
from pipeline.evaluation.early_warnings import warning_score
from pipeline.evaluation.results import (
    ActivityScore,
    ClipScore,
    CurvePoint,
    EventScore,
    FallScore,
    Interval,
    Scores,
    Timeline,
)
from pipeline.evaluation.windows import window_score
from pipeline.recording import BoolArray, FloatArray, StrArray
from pipeline.signals import IMU
from pipeline.trials import Trial

RESAMPLES = 1000
CURVE_CONFIDENCES = (0, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99)
MOST_TIMELINES = 12
MOST_SPANS = 1000

Figures = dict[str, FloatArray]


def score_trials(trials: Sequence[Trial], *, alarms: bool = True) -> Scores:
    trials = [trial for trial in trials if (trial.truth != "").any()]
    if not trials:
        raise TooFewLabels("The recordings to score hold no labelled reading.")
    true = {name for trial in trials for name in np.unique(trial.truth).tolist()} - {""}
    said = {name for trial in trials for name in np.unique(trial.decisions.activity).tolist()}
    labels = [*sorted((true | said) - {UNKNOWN}), UNKNOWN]
    confusion = np.zeros((len(labels), len(labels)), int)
    counts, bins = [], np.zeros(10)
    for trial in trials:
        truth, guess, confidence = trial.scored()
        own = _confusion(truth, guess, labels)
        confusion += own
        counts.append([own.diagonal(), own.sum(axis=1), own.sum(axis=0)])
        excess = np.where(guess == UNKNOWN, 0, confidence - (truth == guess))
        bins += np.bincount(np.clip(confidence * 10, 0, 9).astype(int), excess, 10)
    totals = np.sum(counts, axis=0)
    _, actual, named = totals
    figures = _reading_figures(totals)
    hours = sum(trial.labelled_s() for trial in trials) / 3600
    can_say = {name for trial in trials for name in trial.can_say}
    kinds = _kinds(true, can_say) if alarms else []
    matches = {kind: [alarm_matching.match(trial, kind) for trial in trials] for kind in kinds}
    wearable = trials[0].recording.signal == IMU
    return Scores(
        recordings=len(trials),
        readings=int(actual.sum()),
        hours=hours,
        accuracy=float(figures["accuracy"]),
        macro_f1=float(figures["macro_f1"]),
        unknown_share=float(named[-1] / actual.sum()),
        calibration_error=float(np.abs(bins).sum() / max(named[:-1].sum(), 1)),
        intervals=_intervals(np.array(counts), _reading_figures),
        activities={
            label: ActivityScore(n, hits / n, hits / max(calls, 1), 2 * hits / (n + calls))
            for label, (hits, n, calls) in zip(labels, totals.T.tolist(), strict=True)
            if n
        },
        labels=labels,
        confusion=confusion.tolist(),
        events={kind: _event_score(trials, kind, matches[kind], hours) for kind in kinds},
        by_last_decision=_clip_score(trials),
        falls_by_recording=_fall_score(trials) if "fall" in kinds else None,
        timelines=_timelines(trials, list(matches.values())),
        by_window=window_score(trials) if wearable and kinds != ["fall"] else None,
        early_warning=warning_score(trials, matches["bed_exit"]) if "bed_exit" in kinds else None,
    )


def _kinds(true: set[str], can_say: set[str]) -> list[str]:
    """Return the events that the labels can show or, for a fall, that may be called falsely."""
    kinds = alarm_matching.kinds_for(true)
    if "fall" not in kinds and "fall" in alarm_matching.kinds_for(can_say):
        kinds.append("fall")
    # A model that only calls falls is not judged on exits.
    return ["fall"] if alarm_matching.kinds_for(can_say) == ["fall"] else kinds


def _confusion(truth: StrArray, guess: StrArray, labels: list[str]) -> np.ndarray:
    order = np.argsort(labels)
    rows, columns = (order[np.searchsorted(labels, side, sorter=order)] for side in (truth, guess))
    size = len(labels)
    return np.bincount(rows * size + columns, minlength=size * size).reshape(size, size)


def _reading_figures(counts: FloatArray) -> Figures:
    """From right, true and named readings of each activity, shape (..., 3, n_labels)."""
    right, actual, named = np.moveaxis(counts, -2, 0)
    f1 = 2 * right / np.maximum(actual + named, 1)
    return {
        "accuracy": right.sum(axis=-1) / actual.sum(axis=-1),
        "macro_f1": f1.sum(axis=-1) / (actual > 0).sum(axis=-1),
    }


def _event_figures(counts: FloatArray) -> Figures:
    """From caught, missed and false alarms, shape (..., 3)."""
    caught, missed, false = np.moveaxis(counts, -1, 0)
    return {
        "recall": caught / np.maximum(caught + missed, 1),
        "precision": caught / np.maximum(caught + false, 1),
        "f1": 2 * caught / np.maximum(2 * caught + missed + false, 1),
    }


def _intervals(counts: FloatArray, figures: Callable[[FloatArray], Figures]) -> dict[str, Interval]:
    """Bootstrap over recordings, whose counts are the first axis."""
    if (n := len(counts)) < 2:
        return {}
    draws = np.random.default_rng(0).multinomial(n, np.full(n, 1 / n), RESAMPLES)
    return {
        name: (float(np.quantile(values, 0.025)), float(np.quantile(values, 0.975)))
        for name, values in figures(np.tensordot(draws, counts, 1)).items()
    }


def _tally(matches: Sequence[alarm_matching.Matches]) -> np.ndarray:
    return np.array([list(map(len, match)) for match in matches])


def _event_score(
    trials: Sequence[Trial], kind: str, matches: list[alarm_matching.Matches], hours: float
) -> EventScore:
    def per_hour(count: int) -> float:
        return count / hours if hours else 0.0

    curve = []
    for least in CURVE_CONFIDENCES:
        left = _tally([alarm_matching.match(trial, kind, least) for trial in trials]).sum(axis=0)
        recall = float(_event_figures(left)["recall"])
        curve.append(CurvePoint(float(least), recall, per_hour(int(left[2]))))
    counts = _tally(matches)
    caught, missed, false = counts.sum(axis=0).tolist()
    delays_s = [delay_s for match in matches for delay_s in match.delays_s]
    return EventScore(
        events=caught + missed,
        caught=caught,
        false_alarms=false,
        **{name: float(value) for name, value in _event_figures(counts.sum(axis=0)).items()},
        false_alarms_per_hour=per_hour(false),
        median_delay_s=median(delays_s) if delays_s else None,
        intervals=_intervals(counts, _event_figures),
        curve=curve,
    )


def _clip_score(trials: Sequence[Trial]) -> ClipScore | None:
    if not all((trial.truth == trial.truth[0]).all() for trial in trials):
        return None
    right = sum(trial.decisions.activity[-1:].tolist() == [trial.truth[0]] for trial in trials)
    return ClipScore(len(trials), right / len(trials))


def _fall_score(trials: Sequence[Trial]) -> FallScore:
    def share(flags: BoolArray) -> float | None:
        return float(flags.mean()) if len(flags) else None

    fell = np.array([fallen(trial.truth).any() for trial in trials])
    called = np.array([fallen(trial.decisions.activity).any() for trial in trials])
    said = (trial.decisions for trial in trials)
    sure = np.array([(fallen(own.activity) & (own.note != POSSIBLE)).any() for own in said])
    shares = (share(right) for level in (called, sure) for right in (level[fell], ~level[~fell]))
    return FallScore(int(fell.sum()), int((~fell).sum()), *shares)


def _timelines(
    trials: Sequence[Trial], matches: list[list[alarm_matching.Matches]]
) -> list[Timeline]:
    timelines = []
    for index, trial in enumerate(trials):
        time_s = trial.recording.time_s
        truth, guess, _ = trial.scored()
        missed_s = sorted(at for kind in matches for at in kind[index].missed_s)
        false_s = sorted(at for kind in matches for at in kind[index].false_s)
        timeline = Timeline(
            trial.recording.name,
            spans(time_s, trial.truth, time_s[-1]),
            spans(trial.decided_s, trial.decisions.activity, time_s[-1]),
            missed_s[:MOST_SPANS],
            false_s[:MOST_SPANS],
        )
        timelines.append((len(missed_s) + len(false_s), (truth != guess).mean(), timeline))
    timelines.sort(key=lambda ranked: ranked[:2], reverse=True)
    return [timeline for *_, timeline in timelines[:MOST_TIMELINES]]


def spans(time_s: FloatArray, names: StrArray, end_s: float) -> list[tuple[float, float, str]]:
    first = np.flatnonzero(np.concatenate([[True], names[1:] != names[:-1]])[: len(names)])
    edges_s = np.append(time_s[first], end_s).round(3).tolist()
    runs = zip(edges_s, edges_s[1:], names[first].tolist(), strict=False)
    return [span for span in runs if span[2]][:MOST_SPANS]
