"""Evaluate a classifier or a method as ``harweb evaluate`` does, and give data frames."""

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
import pandas as pd

from harweb.research.data import Place, Recordings, listed
from harweb.research.models import Model, as_text, decisions_frame, how_to_fit
from pipeline import bundles
from pipeline.errors import InputError
from pipeline.evaluation import results, run, splits
from pipeline.evaluation.scores import score_trials
from pipeline.methods import method_named
from pipeline.recogniser import Progress, quietly
from pipeline.trials import Trial

if TYPE_CHECKING:
    from plotly.graph_objects import Figure


class Scores(pd.DataFrame):  # type: ignore[misc]
    """A row for each room, or one row called ``all``. Its properties hold the detail."""

    _metadata = ["evaluation", "trials"]
    evaluation: results.Evaluation
    trials: list[Trial]

    @property
    def activities(self) -> pd.DataFrame:
        """Recall, precision and F1 of each activity."""
        return self._each("activity", lambda scores: scores.activities)

    @property
    def alarms(self) -> pd.DataFrame:
        """Bed exits, chair exits and falls, scored as events."""
        return self._each("event", lambda scores: scores.events)

    @property
    def decisions(self) -> pd.DataFrame:
        """What was scored, as `Model.predict` gives it."""
        frames = [decisions_frame(trial.recording, trial.decisions) for trial in self.trials]
        return pd.concat(frames, ignore_index=True)

    def figures(self) -> "dict[str, Figure]":
        """Return the confusion matrix, recall against false alarms, and the worst timelines."""
        from pipeline.evaluation.figures import score_figures

        return {
            title if room == run.EVERYWHERE else f"{title}, {room}": figure
            for room, scores in self.evaluation.rooms.items()
            for title, figure in score_figures(scores).items()
        }

    def save_report(self, path: Place) -> None:
        """Write the page that ``harweb evaluate --report`` writes."""
        from pipeline.evaluation.report import html_report

        Path(path).expanduser().write_text(html_report(self.evaluation), encoding="utf-8")

    def _each(self, name: str, pick: Any) -> pd.DataFrame:
        rows = [
            {"room": room, name: key, **_numbers(own)}
            for room, scores in self.evaluation.rooms.items()
            for key, own in pick(scores).items()
        ]
        return pd.DataFrame(rows or {"room": [], name: []}).set_index(["room", name])


def evaluate(
    estimator: Any,
    recordings: Recordings,
    *,
    folds: int | None = None,
    test_groups: Collection[str] | None = None,
    split: str | None = None,
    features: str | None = None,
    options: Mapping[str, object] | None = None,
    untrained: bool = False,
    progress: Progress = quietly,
) -> Scores:
    """Score the live decisions of a classifier, or of a named method, on people held out.

    A classifier is fitted afresh in each fold. A `Model` is scored as it is, and so is a method
    that is asked for ``untrained``.
    """
    own = listed(recordings)
    if split and (folds or test_groups):
        raise InputError("Give one way to split: folds, test_groups or split.")
    how = splits.chosen(own, folds=folds, test_groups=test_groups, split=split)
    if isinstance(estimator, str) and (untrained or not method_named(estimator).learns):
        estimator = Model(bundles.untrained(estimator, own[0].signal))
    elif untrained:
        raise InputError("Only a method, given by its name, can be scored untrained.")
    if given := isinstance(estimator, Model):
        if features or options:
            raise InputError("features and options set how to train, and nothing is trained here.")
        name, tested = estimator.bundle.method, how.folds(own)[0].test
        trials = run.as_given(
            estimator.bundle.model_for, tested if test_groups or split else own, progress
        )
    else:
        name, fit = how_to_fit(estimator, own, features, options)
        trials = run.held_out_with(fit, name, own, how, progress)
        name = getattr(fit, "name", name)
    evaluation = results.Evaluation(
        name,
        as_text(options),
        "the model as given" if given else how.words,
        leaky=how.leaky and not given,
        simulated=given and estimator.bundle.simulated,
        rooms={room: score_trials(its, alarms=not how.leaky) for room, its in trials.items()},
    )
    rows = [_summary(evaluation, scores) for scores in evaluation.rooms.values()]
    scores = Scores(rows, index=pd.Index(list(trials), name="room"))
    scores.evaluation, scores.trials = evaluation, [t for its in trials.values() for t in its]
    return scores


def _numbers(score: Any, prefix: str = "") -> dict[str, float]:
    fields = msgspec.structs.asdict(score) if score else {}
    return {prefix + key: own for key, own in fields.items() if isinstance(own, int | float)}


def _summary(evaluation: results.Evaluation, scores: results.Scores) -> dict[str, Any]:
    row: dict[str, Any] = {"method": evaluation.method, **_numbers(scores)}
    for name, (low, high) in scores.intervals.items():
        row |= {f"{name}_low": low, f"{name}_high": high}
    for kind, event in scores.events.items():
        row |= {f"{kind}_recall": event.recall, f"{kind}_precision": event.precision}
    row |= _numbers(scores.by_window, "window_") | _numbers(scores.by_last_decision, "clip_")
    return row | _numbers(scores.falls_by_recording) | {"split": evaluation.split}
