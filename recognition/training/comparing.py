"""Hold one model against another, on recordings that neither learnt from."""

from collections.abc import Sequence
from datetime import datetime

import numpy as np

from pipeline import alarm_matching
from pipeline.activities import in_words
from pipeline.errors import InputError
from pipeline.evaluation.results import Scores
from pipeline.evaluation.scores import score_trials
from pipeline.recogniser import Recogniser
from pipeline.recording import Recording
from pipeline.streams import predict
from pipeline.trials import Trial
from pipeline.wearable.placing import placed
from recognition import active_models
from recognition.models import ModelVersion
from recognition.training import training_data


def score(model: Recogniser, recordings: Sequence[Recording]) -> Scores:
    """Score against the labels as given: "upright" earns nothing where people said "walking"."""
    return score_trials(
        [
            Trial(r, predict(placed(model, r.placement), r), np.asarray(r.labels), model.activities)
            for r in recordings
        ]
    )


def score_together(versions: list[ModelVersion], *, now: datetime) -> list[Scores]:
    """Return each version's scores on the same held-out recordings, or none if there are none."""
    if len({(version.signal, version.ward_id) for version in versions}) > 1:
        raise InputError("Only models of one ward and one signal can be compared.")
    first = versions[0]
    room = next((version.room for version in versions if version.room), None)
    found = training_data.gather(first.ward, room, first.signal, first.method, now=now)
    seen = {name for version in versions for name in version.learned_from}
    held_out = [recording for recording in found.held_out if recording.name not in seen]
    return [score(active_models.loaded(version.pk), held_out) for version in versions if held_out]


def untested(scores: Scores, says: list[str]) -> str:
    """Name the events that a model will raise alarms for, and its scores had no example of."""
    tested = {kind for kind, event in scores.events.items() if event.events}
    kinds = [kind for kind in alarm_matching.kinds_for(says) if kind not in tested]
    return " or ".join(f"a {in_words(kind).lower()}" for kind in kinds)


def objection(new: Scores, says: list[str], old: Scores | None, old_says: list[str]) -> str:
    """Return why a candidate may not take over by itself, or nothing."""
    if set(old_says) - set(says):
        return "it knows fewer activities than the current model"
    if set(says) - set(new.activities):
        return "the held-out recordings do not test all of its activities"
    if kinds := untested(new, says):
        return f"it was never tested on {kinds}"
    if old is None:
        return "there is no current model to measure it against"
    for kind, before in old.events.items():
        after = new.events.get(kind)
        if after is None or after.caught < before.caught:
            return f"it catches fewer of the events of kind {kind.replace('_', ' ')}"
        if after.false_alarms > before.false_alarms:
            return f"it raises more false alarms of kind {kind.replace('_', ' ')}"
    return "" if new.macro_f1 > old.macro_f1 else "it is no better than the current model"
