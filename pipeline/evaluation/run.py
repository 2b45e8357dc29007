"""Train and test a method fold by fold."""

from collections import defaultdict
from collections.abc import Callable, Sequence

from pipeline.bundles import check_reads, fit_of
from pipeline.errors import TooFewLabels
from pipeline.evaluation.splits import Split
from pipeline.methods import method_named
from pipeline.options import Options
from pipeline.recogniser import Fit, Progress, Recogniser, quietly
from pipeline.recording import Recording
from pipeline.trials import Trial

EVERYWHERE = "all"


class KeepingLast:
    """A `Fit` that keeps its newest model, whose charts a report shows."""

    last: Recogniser

    def __init__(self, fit: Fit) -> None:
        self._fit = fit

    def __call__(self, recordings: Sequence[Recording], progress: Progress) -> Recogniser:
        self.last = self._fit(recordings, progress)
        return self.last


def held_out(
    method: str,
    recordings: Sequence[Recording],
    split: Split,
    options: Options,
    progress: Progress = quietly,
) -> dict[str, list[Trial]]:
    return held_out_with(fit_of(method, options), method, recordings, split, progress)


def held_out_with(
    fit: Fit, method: str, recordings: Sequence[Recording], split: Split, progress: Progress
) -> dict[str, list[Trial]]:
    """Return, by room, each tested recording with the decisions of a model that never saw it."""
    check_reads(method, recordings[0].signal)
    recogniser = method_named(method)
    folds = [
        (room, fold)
        for room, own in _rooms(recordings, recogniser.per_room).items()
        for fold in split.folds(own)
        if fold.test
    ]
    for room, fold in folds:
        if not fold.train:
            where = "" if room == EVERYWHERE else f" in {room}"
            raise TooFewLabels(
                f"Nothing is left to train on{where} once {fold.test[0].name} is held out; "
                "give recordings of more people or groups."
            )
    trials: dict[str, list[Trial]] = defaultdict(list)
    for index, (room, fold) in enumerate(folds):

        def tell(stage: str, done: float, index: int = index) -> None:
            progress(f"Fold {index + 1} of {len(folds)}: {stage}", (index + done) / len(folds))

        model = fit(fold.train, tell)
        trials[room] += [Trial.run(model, recording) for recording in fold.test]
    order = {recording.name: index for index, recording in enumerate(recordings)}
    return {
        room: sorted(own, key=lambda trial: order[trial.recording.name])
        for room, own in trials.items()
    }


def as_given(
    model_for: Callable[[Recording], Recogniser],
    recordings: Sequence[Recording],
    progress: Progress = quietly,
) -> dict[str, list[Trial]]:
    """Return, by room, every recording with the decisions of a model that is not trained here."""
    trials = defaultdict(list)
    for index, recording in enumerate(recordings):
        progress("Predicting", index / len(recordings))
        trials[recording.room or EVERYWHERE].append(Trial.run(model_for(recording), recording))
    return dict(trials)


def _rooms(recordings: Sequence[Recording], per_room: bool) -> dict[str, list[Recording]]:
    rooms = defaultdict(list)
    for recording in recordings:
        rooms[(per_room and recording.room) or EVERYWHERE].append(recording)
    return rooms
