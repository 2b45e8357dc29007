"""Scores that leave out the moments just after an activity changes, as published ones do."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from pipeline.activities import TRANSITIONS, UNKNOWN
from pipeline.evaluation.results import WindowScore
from pipeline.recording import US_PER_S, BoolArray
from pipeline.trials import Trial

WINDOW_US = 2_560_000
SETTLED_US = 3 * US_PER_S


def window_score(trials: Sequence[Trial]) -> WindowScore | None:
    """Judge the decision in force at the end of each half-overlapping window of 2.56 s.

    Windows lie inside one labelled stretch; a shorter stretch counts once, at its end.
    """
    truths, guesses, settled = [], [], []
    for trial in trials:
        time_us = trial.recording.samples.time_us
        said = np.append(UNKNOWN, trial.decisions.activity)
        for start, stop in _stretches(trial):
            truth, first_us, last_us = trial.truth[start], time_us[start], time_us[stop - 1]
            ends_us = np.arange(min(first_us + WINDOW_US, last_us), last_us + 1, WINDOW_US // 2)
            guesses += said[trial.decisions.time_us.searchsorted(ends_us, "right")].tolist()
            truths += [str(truth)] * len(ends_us)
            if truth not in TRANSITIONS:
                late_us = time_us[start:stop][time_us[start:stop] >= first_us + SETTLED_US]
                settled.append(
                    said[trial.decisions.time_us.searchsorted(late_us, "right")] == truth
                )
    true, guess = np.array(truths), np.array(guesses)
    lasting = ~np.isin(true, sorted(TRANSITIONS))
    if not sum(map(len, settled)):
        return None
    return WindowScore(
        windows=len(true),
        accuracy=float(np.mean(true[lasting] == guess[lasting])),
        macro_f1=float(np.mean([_f1(true == name, guess == name) for name in np.unique(true)])),
        settled_accuracy=float(np.concatenate(settled).mean()),
    )


def _f1(true: BoolArray, said: BoolArray) -> float:
    return float(2 * (true & said).sum() / (true.sum() + said.sum()))


def _stretches(trial: Trial) -> Iterator[tuple[int, int]]:
    """Yield the start and stop of each unbroken run of one label."""
    truth = trial.truth
    broken = (truth[1:] != truth[:-1]) | (np.diff(trial.recording.samples.time_us) > WINDOW_US)
    edges = [0, *(np.flatnonzero(broken) + 1).tolist(), len(truth)]
    return ((start, stop) for start, stop in pairwise(edges) if truth[start])
