"""Smart HAR and the smart grid: six ensembles on single RFID readings of both rooms."""

import re
from pathlib import PurePath

import numpy as np
import plotly.graph_objects as go
from sklearn.model_selection import StratifiedKFold
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from harweb.research.papers.common import (
    Reproduction,
    Run,
    Table,
    at_random,
    check_both_sides,
    scored,
)
from pipeline import charts
from pipeline.errors import InputError
from pipeline.recording import BoolArray, FloatArray, Recording, StrArray
from pipeline.rfid import clusters, ensembles

BLOCK_STARTS = {1: (1, 8, 18, 27, 36, 41, 44, 49, 54), 2: (1, 6, 13, 18, 23)}
"""The set names no people. These trials begin what we guess, from sex and signal, to be each."""
FOLDS = 3
MODELS = {"logistic": "LR", "forest": "RF", "tree": "DC"}
MOST_SVM_ROWS = 6000
PLOTTED = 3000
PAPER = {"S-RF": {"Training accuracy": 0.9981, "Test accuracy": 0.9978}}


def reproduce(run: Run) -> Reproduction:
    trials = run.load("older-people", "older-people")
    rows = np.vstack([np.column_stack([own.time_s, own.samples.values]) for own in trials])
    labels = np.concatenate([own.given_labels for own in trials])
    blocks = np.repeat(list(map(_block, trials)), [len(own.samples) for own in trials])
    distinct = np.sort(np.unique(rows, axis=0, return_index=True)[1])[:: 12 if run.quick else 1]
    rows, labels = rows[distinct], labels[distinct]
    fold = np.unique(blocks[distinct], return_inverse=True)[1] % FOLDS
    check_both_sides(fold == 0, "older-people")

    run.progress("Shuffled rows", 0.05)
    tested = at_random(len(rows), 0.2)
    shuffled = _predictions(rows, labels, tested, np.ones(len(rows), bool))
    unseen = {name: np.empty_like(labels) for name in shuffled}
    folds = {f"Blocks held out, fold {n + 1}": fold == n for n in np.unique(fold)}
    for _, held in run.each(folds, 0.3, 1):
        for name, said in _predictions(rows, labels, held, held).items():
            unseen[name][held] = said

    note = "S is stacking and BAG bagging, with logistic regression, a forest or a tree. "
    test = Table(
        "Test scores (Figure 8, Table 3)",
        note + "Our copy of the paper lacks these; its text gives only the best accuracy.",
    )
    training = Table("Training beside test scores (Figure 7, Table 3)", "On the shuffled rows.")
    for name, said in shuffled.items():
        paper, own = PAPER.get(name, {}), scored(labels[tested], said[tested], "Test")
        test.add(
            name,
            {"Test accuracy": paper.get("Test accuracy")},
            own,
            scored(labels, unseen[name], "Test"),
        )
        seen = scored(labels[~tested], said[~tested], "Training")
        training.add(name, paper, seen | {key: own[key] for key in ("Test accuracy", "Test F1")})
    elbow, figures = _clusters(rows, labels)
    return Reproduction(
        "Smart HAR and the smart grid",
        "Stacking and bagging for older people's activities, after cleaning by k-means++.",
        "The paper's own: older people with a batteryless RFID tag, recorded and labelled by "
        f"Shinmoto Torres, Ranasinghe and others. {len(rows):,} distinct readings, both rooms "
        "pooled.",
        "Ours, with the rows shuffled 80:20. Neighbouring readings fall on both sides, which "
        "leaks.",
        f"Ours, with each of {len(np.unique(blocks))} blocks of trials held out, in {FOLDS} folds. "
        "The set names no people; a block is our guess at one.",
        [
            "The inputs are the set's eight columns, with the time since the trial began. The "
            "methods stacking and bagging leave the time out, and fit each room apart.",
            "The furthest 0.1% of readings leave the training rows only. Every test row is scored.",
            "Targets are the true labels, never cluster numbers.",
            f"The SVM learns from {MOST_SVM_ROWS:,} of the training rows, and hands on its "
            "margins. A forest has 30 trees, and a bag has ten models. Its text gives no "
            "settings.",
            "Precision, recall and F1 are means over the four activities.",
        ],
        [test, training, elbow],
        figures,
    )


def _block(trial: Recording) -> int:
    if not (name := re.match(r"d([12])p(\d+)", PurePath(trial.name).name.lower())):
        raise InputError(f"{trial.name} is not one of the trials of the set older-people.")
    room, number = map(int, name.groups())
    return 100 * room + int(np.searchsorted(BLOCK_STARTS[room], number, "right"))


def _measures(rows: FloatArray) -> FloatArray:
    return np.delete(rows, [0, 1 + ensembles.ANTENNA], axis=1)


def _predictions(
    rows: FloatArray, labels: StrArray, held: BoolArray, asked: BoolArray
) -> dict[str, StrArray]:
    """Train the six models on what is not ``held``. The three stacks share their members."""
    found = clusters.Clusters.fit(_measures(rows[~held]), outlier_share=ensembles.OUTLIER_SHARE)
    taught = ~held & ~found.abnormal(_measures(rows))
    scaler = StandardScaler().fit(rows[taught])
    X, y, new = scaler.transform(rows[taught]), labels[taught], scaler.transform(rows[asked])
    stacked = _members(X, y, new)
    out_of_fold = np.empty((len(X), stacked.shape[1]))
    for inner, outer in StratifiedKFold(3, shuffle=True, random_state=0).split(X, y):
        out_of_fold[outer] = _members(X[inner], y[inner], X[outer])
    said = {}
    for model, short in MODELS.items():
        said[f"S-{short}"] = ensembles.meta_model(model).fit(out_of_fold, y).predict(stacked)
    for model, short in MODELS.items():
        said[f"BAG-{short}"] = ensembles.Bagging.estimator(model).fit(X, y).predict(new)
    return said


def _members(X: FloatArray, y: StrArray, new: FloatArray) -> FloatArray:
    outputs = [ensembles.member(name).fit(X, y).predict_proba(new) for name in MODELS]
    some = slice(None, None, -(-len(X) // MOST_SVM_ROWS))
    return np.column_stack(
        [*outputs, SVC(C=3, tol=0.01).fit(X[some], y[some]).decision_function(new)]
    )


def _clusters(rows: FloatArray, labels: StrArray) -> tuple[Table, dict[str, go.Figure]]:
    measures = StandardScaler().fit_transform(_measures(rows))
    fits = clusters.fits_by_size(measures)
    inertias = np.array([fit.inertia_ for fit in fits])
    best = clusters.elbow(inertias)
    table = Table(
        "Clusters (Figure 6)", "Of the standardised acceleration, RSSI, phase and frequency."
    )
    table.add("At the elbow", {"Clusters": 4}, {"Clusters": best + 1})
    line, mark = {"color": charts.SPARE_COLOURS[0]}, {"size": 14, "color": charts.SPARE_COLOURS[2]}
    elbow = charts.figure(
        [
            go.Scatter(x=np.arange(len(fits)) + 1, y=inertias, name="Squared distances", line=line),
            go.Scatter(x=[best + 1], y=[inertias[best]], name="Elbow", mode="markers", marker=mark),
        ],
        xaxis={"title": "Clusters", "dtick": 1},
    )
    shown = slice(None, None, 1 + len(rows) // PLOTTED)
    numbered = np.char.add("cluster_", (fits[best].predict(measures[shown]) + 1).astype(str))
    return table, {
        "The elbow": elbow,
        "Readings by cluster": _scatter(rows[shown], numbered),
        "The same readings by activity": _scatter(rows[shown], labels[shown]),
    }


def _scatter(rows: FloatArray, groups: StrArray) -> go.Figure:
    names = np.unique(groups).tolist()
    traces = [
        go.Scatter(
            x=rows[groups == name, 1],
            y=rows[groups == name, 2],
            name=charts.words(name),
            mode="markers",
            marker={"size": 5, "opacity": 0.6, "color": colour},
        )
        for name, colour in zip(names, charts.colours(names), strict=True)
    ]
    titles = {"xaxis_title": "Frontal acceleration (g)", "yaxis_title": "Vertical acceleration (g)"}
    return charts.figure(traces, height=420, **titles)
