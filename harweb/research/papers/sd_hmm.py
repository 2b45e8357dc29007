"""The scaled Dirichlet HMM paper: three kinds of emission, on the paper's two kinds of input."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from harweb.research.papers.common import (
    HAPT,
    HAPT_TEST_USERS,
    Figures,
    Reproduction,
    Run,
    Table,
    percent,
    scored,
)
from harweb.research.scores import evaluate
from pipeline import datasets
from pipeline.activities import LYING, SITTING, STANDING, WALKING
from pipeline.evaluation.splits import only_activities
from pipeline.formats.opportunity import opportunity_channels
from pipeline.recording import US_PER_S, FloatArray, Recording, StrArray
from pipeline.wearable import uci_features
from pipeline.wearable.hmm import learning
from pipeline.wearable.hmm.estimator import ScaledDirichletHmm
from pipeline.wearable.hmm.shares import Ranges
from pipeline.wearable.posture import RECENT, WINDOWS
from pipeline.wearable.windows import RATE_HZ

FOUR = (LYING, SITTING, STANDING, WALKING)
MODELS: dict[str, learning.Emissions] = {
    "SD-HMM": "scaled-dirichlet",
    "D-HMM": "dirichlet",
    "GMM-HMM": "gaussian",
}
# Tables 5, 3 and 4, in the order of the models.
UCI_HAR = [(86.17, 85.05, 86.83, 85.93), (85.22, 84.38, 85.57, 84.97), (84.31, 82.47, 82.33, 82.39)]
OPPORTUNITY = [
    [(89.33, 86.54, 85.51, 86.02), (85.96, 86.28, 85.18, 85.72), (86.08, 83.54, 82.37, 82.95)],
    [(87.12, 87.28, 85.44, 86.35), (85.96, 86.28, 85.18, 85.72), (85.14, 82.24, 83.75, 82.99)],
]


class Rows(NamedTuple):
    values: FloatArray
    labels: StrArray
    lengths: list[int]

    @classmethod
    def of(cls, sequences: Sequence[tuple[FloatArray, StrArray]]) -> "Rows":
        values, labels = zip(*sequences, strict=True)
        return cls(np.concatenate(values), np.concatenate(labels), list(map(len, labels)))

    def balanced(self) -> "Rows":
        """Fill the gaps with medians, and add SMOTE's rows as one more sequence."""
        filled = Ranges.of(self.values).filled(self.values)
        more, labels = learning.smote(filled, self.labels)
        values, labels = np.concatenate([filled, more]), np.concatenate([self.labels, labels])
        return Rows(values, labels, [*self.lengths, len(more)])


def reproduce(run: Run) -> Reproduction:
    learning.check_smote_installed()
    recordings, iterations = only_activities(run.hapt(), FOUR), 5 if run.quick else 30
    run.progress("Computing the 561 features", 0.05)
    windows = [(own.group in HAPT_TEST_USERS, _windows(own)) for own in recordings]
    everyone = Rows.of([own for _, own in windows])
    train, test = (Rows.of([own for out, own in windows if out == held]) for held in (False, True))
    uci = Table(
        "UCI HAR's 561 features (Table 5)",
        f"{len(everyone.labels):,} half-overlapping windows of 2.56 s, computed from HAPT. These "
        "are the paper's people and signal, but not its table of features, so it is nearly like "
        "for like.",
    )
    for (name, emissions), paper in zip(run.each(MODELS, 0.15, 0.45), UCI_HAR, strict=True):
        hmm = ScaledDirichletHmm(emissions=emissions, max_iter=iterations)
        uci.add(
            name, percent(*paper), _matched(hmm, everyone, everyone), _matched(hmm, train, test)
        )
    hmm = ScaledDirichletHmm(max_iter=iterations)
    balanced = everyone.balanced()
    uci.add(
        "SD-HMM, after SMOTE",
        {},
        _matched(hmm, balanced, balanced),
        _matched(hmm, train.balanced(), test),
    )

    runs, note = _opportunity(run) if run.has("opportunity") else _stand_ins(recordings)
    tables = [uci]
    for number, ((own, other), printed) in enumerate(zip(runs, OPPORTUNITY, strict=True)):
        tables.append(Table(f"OPPORTUNITY, run {number + 1} (Table {number + 3})", note))
        balanced = own.balanced()
        for (name, emissions), paper in zip(run.each(MODELS, 0.5, 0.6), printed, strict=True):
            hmm = ScaledDirichletHmm(emissions=emissions, max_iter=iterations)
            fitted = _named(hmm, balanced)
            tables[-1].add(
                name, percent(*paper), *(_score(*fitted, rows) for rows in (balanced, other))
            )
    return Reproduction(
        "The scaled Dirichlet HMM",
        "Manouchehri and Bouguila, Human Activity Recognition with an HMM-Based Generative Model, "
        "Sensors 23:1390, 2023.",
        f"{HAPT} Only lying, sitting, standing and walking are scored. OPPORTUNITY is "
        + ("by Roggen and others." if run.has("opportunity") else "absent, and HAPT stands in."),
        "Ours, fitted without labels to all the rows, and scored on those same rows. After SMOTE, "
        "its made-up rows are scored too.",
        "Ours, with the states fitted and named on other people. For HAPT, the test users are "
        "2, 4, 9, 10, 12, 13, 18, 20 and 24.",
        [
            "Scaled to 0..1, features do not sum to 1, which a Dirichlet density needs and the "
            "paper omits. A last share takes up the slack.",
            "The updates are derived afresh. A state has two components, and all three models "
            "start from the same k-means and run for at most 30 iterations.",
            "Four states are matched one to one with the activities. Precision, recall and F1 are "
            "means over those.",
            "The paper does not name its runs of OPPORTUNITY or their 108 channels. We take "
            "S1-ADL1 and S1-ADL2, the first 108 of the 113 worn channels, and S2 as the other "
            "person.",
        ],
        [*tables, _live(run, recordings)],
        {},
    )


def _windows(recording: Recording) -> tuple[FloatArray, StrArray]:
    """Describe every other window whose last 2.56 s lie within one labelled stretch."""
    time_us, given = recording.samples.time_us, recording.given_labels
    values, labels = [], []
    for windows in WINDOWS.over(recording):
        first, last = (
            given[time_us.searchsorted(windows.time_us - back_us)]
            for back_us in (RECENT * US_PER_S // RATE_HZ, 0)
        )
        rows = np.flatnonzero((first == last) & (last != ""))[::2]
        values.append(windows.values[rows])
        labels.append(last[rows])
    return uci_features.describe(np.concatenate(values)), np.concatenate(labels)


def _opportunity(run: Run) -> tuple[list[tuple[Rows, Rows]], str]:
    with run.folder("opportunity") as folder:

        def read(name: str) -> Rows:
            if not (path := next(folder.rglob(name), None)):
                raise datasets.missing(folder / name, "opportunity")
            values, labels = opportunity_channels(path)
            kept = slice(None, None, 10 if run.quick else 1)
            return Rows.of([(values[kept], labels[kept])])

        runs = [(read(f"S1-ADL{n}.dat"), read(f"S2-ADL{n}.dat")) for n in (1, 2)]
    return runs, "Each labelled reading of 108 channels, with gaps filled by medians, after SMOTE."


def _stand_ins(recordings: Sequence[Recording]) -> tuple[list[tuple[Rows, Rows]], str]:
    def rows(recording: Recording) -> Rows:
        known = recording.given_labels != ""
        return Rows.of([(recording.samples.values[known], recording.given_labels[known])])

    own = [r for r in recordings if r.group not in HAPT_TEST_USERS]
    others = [r for r in recordings if r.group in HAPT_TEST_USERS]
    note = (
        "Not like for like: DATA has no opportunity (harweb datasets opportunity gets it). One "
        "HAPT recording stands in, reading by reading and after SMOTE, with 6 channels for 108 "
        "and no gaps. Another person's is held out."
    )
    return [(rows(own[n]), rows(others[n])) for n in (0, min(len(own), len(others), 2) - 1)], note


def _named(hmm: Any, rows: Rows) -> tuple[Any, StrArray]:
    """Fit without labels, and then give each state the one activity that suits it best."""
    states = hmm.fit_predict(rows.values, lengths=rows.lengths)
    shared = [np.bincount(states[rows.labels == name], minlength=len(FOUR)) for name in FOUR]
    return hmm, np.array(FOUR)[linear_sum_assignment(np.transpose(shared), maximize=True)[1]]


def _score(hmm: Any, names: StrArray, rows: Rows) -> Figures:
    return scored(rows.labels, names[hmm.predict(rows.values, rows.lengths)])


def _matched(hmm: Any, train: Rows, test: Rows) -> Figures:
    return _score(*_named(hmm, train), test)


def _live(run: Run, recordings: Sequence[Recording]) -> Table:
    table = Table(
        "The method sd-hmm, as a ward runs it",
        "What harweb evaluate --method sd-hmm --activities lying,sitting,standing,walking prints "
        "for the test users. It is fitted to whole recordings, with their stairs and "
        "transitions, looks only backward, and calls each state by its commonest label. Its five "
        "features were chosen on the training users' labels. The means are by reading.",
    )
    variants = {f"{name}, five features": {"emissions": own} for name, own in MODELS.items()}
    options: dict[str, Any] = {**variants, "SD-HMM, 561 features": {"features": "uci-har"}}
    people = sorted({own.group for own in recordings}.intersection(HAPT_TEST_USERS))
    for name, own in run.each(options, 0.6, 1):
        scores = evaluate("sd-hmm", recordings, test_groups=people, options=own)
        overall, means = scores.iloc[0], scores.activities.mean()
        figures = {"Accuracy by window": overall.window_accuracy, "By reading": overall.accuracy}
        table.add(
            name,
            {},
            {},
            figures | {"Precision": means.precision, "Recall": means.recall, "F1": means.f1},
        )
    return table
