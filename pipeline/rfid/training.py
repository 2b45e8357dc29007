"""Fit the default RFID method to a room. Only training imports this, and so scikit-learn."""

import warnings
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from sklearn.ensemble import ExtraTreesClassifier, HistGradientBoostingClassifier, VotingClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from threadpoolctl import threadpool_limits

from pipeline import alarm_matching
from pipeline.recogniser import Decisions, Progress
from pipeline.recording import FloatArray, IntArray, Recording
from pipeline.rfid.batched_scan import Lockstep
from pipeline.rfid.decoder import Beliefs, Thresholds, believe, calibrate, decode, uncalibrated
from pipeline.rfid.examples import Examples, describe_all, examples_from
from pipeline.rfid.trees import LEAVES, MAX_DEPTH
from pipeline.rfid.vote import SHARES, Vote
from pipeline.trials import Trial

INNER_FOLDS = 3
MOST_INNER_EXAMPLES = 9000
# With fewer exits than this to judge by, a chosen threshold is noise and the default is better.
FEWEST_EXITS = 12
CANDIDATES = (0.15, 0.2, 0.25, 0.3, 0.35, 0.4, 0.45, 0.5)
MISS_COST = 1.5
"""What a missed exit costs, in false alarms."""


class Fitted(NamedTuple):
    vote: Vote
    thresholds: Thresholds
    calibration: FloatArray


def fit_room(
    stretches: Sequence[Recording],
    activities: tuple[str, ...],
    antennas: Sequence[int],
    seed: int,
    progress: Progress,
) -> Fitted:
    progress("Preparing examples", 0)
    examples = examples_from(stretches, activities, antennas, seed)
    thresholds, calibration = Thresholds(), uncalibrated(len(activities))
    # One thread: the same machine is watching a ward.
    with threadpool_limits(1):
        if _exits(stretches, "bed_exit") >= FEWEST_EXITS and len(stretches) >= INNER_FOLDS:
            rehearsal = _rehearse(stretches, activities, antennas, examples, seed, progress)
            thresholds = rehearsal.best_thresholds()
            calibration = rehearsal.calibration(thresholds)
        progress("Learning the room", 0.7)
        vote = Vote.of(learn(examples.features, examples.targets, seed))
    return Fitted(vote, thresholds, calibration)


def learn(features: FloatArray, targets: IntArray, seed: int = 0) -> Pipeline:
    boosted = HistGradientBoostingClassifier(
        max_iter=50,
        learning_rate=0.17,
        max_leaf_nodes=LEAVES,
        max_features=0.15,
        max_bins=48,
        min_samples_leaf=30,
        l2_regularization=5,
        early_stopping=False,
        random_state=seed,
    )
    forest = ExtraTreesClassifier(
        40, max_depth=MAX_DEPTH, min_samples_leaf=5, max_features=0.12, random_state=seed
    )
    linear = LogisticRegression(C=0.05, max_iter=60)
    members = [("boosted", boosted), ("forest", forest), ("linear", linear)]
    vote = VotingClassifier(members, voting="soft", weights=[SHARES[name] for name, _ in members])
    # Each processor has its own matrix kernels. In float32, their rounding moves the regression.
    widen = FunctionTransformer(np.float64)
    model = Pipeline([("scale", StandardScaler()), ("widen", widen), ("vote", vote)])
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return model.fit(features, targets)


class Rehearsal(NamedTuple):
    """The training stretches, each as seen by a model that was not trained on it."""

    stretches: Sequence[Recording]
    activities: tuple[str, ...]
    lockstep: Lockstep
    beliefs: Beliefs

    def best_thresholds(self) -> Thresholds:
        best = Thresholds()
        for place in Thresholds._fields:
            kind = f"{place}_exit"
            if _exits(self.stretches, kind) >= FEWEST_EXITS:
                tried = [best._replace(**{place: value}) for value in CANDIDATES]
                costs = np.pad([self._cost(thresholds, kind) for thresholds in tried], 2, "edge")
                # The middle of a broad valley carries over to new people; a lucky dip doesn't.
                best = tried[np.convolve(costs, [1, 2, 3, 2, 1], "valid").argmin()]
        return best

    def calibration(self, thresholds: Thresholds) -> FloatArray:
        chosen, belief, _ = decode(self.lockstep, self.beliefs, self.activities, thresholds)
        truth = np.concatenate([stretch.given_labels for stretch in self.stretches])
        right, known = np.array(self.activities)[chosen] == truth, truth != ""
        return calibrate(chosen[known], belief[known], right[known], len(self.activities))

    def _cost(self, thresholds: Thresholds, kind: str) -> float:
        chosen, belief, _ = decode(self.lockstep, self.beliefs, self.activities, thresholds)
        said, cost = np.array(self.activities)[chosen], 0.0
        for stretch, rows in zip(self.stretches, self.lockstep.slices(), strict=True):
            decisions = Decisions.of(stretch.samples.time_us, said[rows], belief[rows])
            trial = Trial(stretch, decisions, stretch.given_labels, self.activities)
            matches = alarm_matching.match(trial, kind)
            cost += MISS_COST * len(matches.missed_s) + len(matches.false_s)
        return cost


def _rehearse(
    stretches: Sequence[Recording],
    activities: tuple[str, ...],
    antennas: Sequence[int],
    examples: Examples,
    seed: int,
    progress: Progress,
) -> Rehearsal:
    lockstep, described = describe_all(stretches, antennas)
    folds = _folds(stretches)
    fold_of_reading = np.repeat(folds, [len(stretch.samples) for stretch in stretches])
    probabilities = np.full((len(fold_of_reading), len(activities)), 1e-6, np.float32)
    for fold in range(INNER_FOLDS):
        progress("Choosing thresholds", 0.1 + 0.6 * fold / INNER_FOLDS)
        used = np.flatnonzero(folds[examples.stretch] != fold)
        used = np.random.default_rng(seed).permutation(used)[:MOST_INNER_EXAMPLES]
        if len(np.unique(examples.targets[used])) > 1:
            model = learn(examples.features[used], examples.targets[used], seed)
            rows = np.flatnonzero(fold_of_reading == fold)
            predicted = model.predict_proba(described.features[rows])
            probabilities[np.ix_(rows, model.classes_)] = predicted
    beliefs = believe(lockstep, probabilities, described.gap_s, described.weight)
    return Rehearsal(stretches, activities, lockstep, beliefs)


def _folds(stretches: Sequence[Recording]) -> IntArray:
    """Keep each person in one fold or, if people aren't known, neighbouring stretches."""
    groups, index = np.unique([stretch.group for stretch in stretches], return_inverse=True)
    if len(groups) >= INNER_FOLDS:
        return index % INNER_FOLDS
    return np.arange(len(stretches)) * INNER_FOLDS // len(stretches)


def _exits(stretches: Sequence[Recording], kind: str) -> int:
    return sum(len(alarm_matching.find(s.given_labels, s, kind)) for s in stretches)
