"""The UWB paper: variance by component, rules by threshold, and classifying by rules."""

from typing import Any

import numpy as np
import pandas as pd
from mlxtend.frequent_patterns import apriori, association_rules
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier
from sklearn.preprocessing import MultiLabelBinarizer, scale

from harweb.research.papers.common import (
    EXERCISES,
    Figures,
    Reproduction,
    Run,
    Table,
    at_random,
    later_clips,
    percent,
    scored,
)
from pipeline.radar.recogniser import MOST_LEAVES
from pipeline.radar.uwb import figures
from pipeline.radar.uwb.default import UwbFrontEnd
from pipeline.radar.uwb.projection import knee
from pipeline.radar.uwb.reducers import CpeIpca, Ppsa, Reducer
from pipeline.radar.uwb.rule_features import RuleFeatures, VectorSpaceModel
from pipeline.radar.windows import examples
from pipeline.recogniser import quietly
from pipeline.recording import BoolArray, FloatArray, StrArray

DISTURBED_FRAMES = 3
THRESHOLD = 0.5
MOST_RULE_SAMPLES = 10_000
MINED_FAIRLY = (
    "Rules are mined from the training rows alone. The paper's figures are of its own test, above."
)
REDUCERS = {"CPE-IPCA": CpeIpca(variance=1), "PPSA": Ppsa(), "Plain PCA": Ppsa(standardise=False)}
CLASSIFIERS = {
    "forest": RandomForestClassifier(
        50, max_leaf_nodes=MOST_LEAVES, class_weight="balanced", random_state=0
    ),
    "vector space": VectorSpaceModel(),
}
# Tables II and III, in per cent: the first 20 components, and all together.
VARIANCE = {
    "CPE-IPCA": (
        *(12.98, 10.34, 9.02, 8.51, 7.43, 6.81, 5.73, 5.04, 4.23, 3.85),
        *(3.61, 3.72, 4.63, 3.07, 2.55, 2.36, 2.19, 1.78, 1.17, 0.78, 0.20),
    ),
    "PPSA": (
        *(17.48, 17.24, 9.61, 9.46, 4.66, 4.55, 3.70, 3.62, 2.96, 2.86),
        *(1.95, 1.88, 1.62, 1.57, 1.51, 1.48, 1.45, 1.41, 1.39, 1.38, 7.99),
    ),
}
ALL_COMPONENTS = {"CPE-IPCA": 1.0, "PPSA": 0.9907}
MIN_SUPPORT = {"PPSA": 0.03, "CPE-IPCA": 0.0181}
# Tables IV and V: a measure and its threshold, and the rules' count, mean and deviation.
RULES: dict[str, dict[tuple[str, float], tuple[float, ...]]] = {
    "PPSA": {
        ("confidence", 0.1): (39_851, 0.254, 0.110),
        ("confidence", 0.3): (16_340, 0.359, 0.045),
        ("confidence", 0.5): (26, 0.516, 0.018),
        ("lift", 0): (45_150, 1.086, 0.122),
        ("support", 0.1): (376, 0.112, 0.011),
        ("support", 0.3): (0,),
    },
    "CPE-IPCA": {
        ("confidence", 0.05): (59_022, 0.22),
        ("confidence", 0.2): (30_797, 0.33),
        ("confidence", 0.4): (4_770, 0.46),
        ("lift", 0): (59_166, 1.42),
        ("support", 0.05): (2_218, 0.07),
        ("support", 0.2): (0,),
    },
}
# Tables VI and IX: accuracy, and the macro averages.
SCORES = {
    "CPE-IPCA, forest": percent(100, 100, 97, 98),
    "CPE-IPCA, vector space": percent(100, 100, 100, 100),
    "PPSA, forest": percent(99, 100, 83, 87),
    "PPSA, vector space": percent(100, 100, 100, 100),
}


def reproduce(run: Run) -> Reproduction:
    clips = run.load("uwb-exercises", "uwb-npy")[:: 2 if run.quick else 1]
    later = later_clips(clips, "uwb-exercises")
    kept = slice(DISTURBED_FRAMES, None, 4 if run.quick else 1)
    frames = [clip.samples.values[kept] for clip in clips]
    flat = np.concatenate(frames).reshape(sum(map(len, frames)), -1)
    raw = np.hstack([flat.real, flat.imag])
    labels = np.concatenate([clip.given_labels[kept] for clip in clips])

    variance, counts, charts = [], [], {}
    summary = Table("Components", "The knee is where the summed variance bends most.")
    as_samples = Table(
        "Classifying the rules themselves (Tables VI and IX)",
        "The paper's test: its samples are rules, split 70:30. Here a rule is described by its "
        "items, and labelled by the activity that it names. The label is among the items, so a "
        "high score says nothing about a new recording.",
    )
    for name, reducer in run.each({name: REDUCERS[name] for name in VARIANCE}, 0.05, 0.45):
        scores = (fitted := clone(reducer)).fit_transform(raw)
        shares = fitted.explained_variance_ratio_
        variance.append(_variance(name, fitted))
        summary.add(
            f"{name}: at the knee",
            {"Components": 13} if name == "CPE-IPCA" else {},
            {"Components": knee(shares)},
        )
        charts[f"Variance, {name}"] = figures.variance(shares, fitted.signal_variance_ratio_)
        rules = _all_rules(scores, labels, MIN_SUPPORT[name], 2 if run.quick else 3)
        counts.append(_by_threshold(name, rules))
        for row, own in _classify_rules(rules, np.unique(labels)).items():
            as_samples.add(f"{name}, {row}", SCORES[f"{name}, {row}"], own)
    summed = np.cumsum(PCA().fit(scale(raw.astype(np.float64))).explained_variance_ratio_)
    summary.add(
        "Plain PCA: for 90%", {"Components": 723}, {"Components": int(summed.searchsorted(0.9)) + 1}
    )

    windows = examples(
        UwbFrontEnd.fit([c for c, out in zip(clips, later, strict=True) if not out]), clips, quietly
    )
    inputs = {
        "Classifying single responses by their rules": (
            raw,
            labels,
            np.repeat(later, list(map(len, frames))),
        ),
        "Classifying windows of movement by their rules": (
            windows.features,
            windows.labels,
            later[windows.recording],
        ),
    }
    notes = ("The paper's input.", "The default input of cpe-ipca and ppsa: 0.5 to 4 s of change.")
    tables = []
    for (title, (X, y, held)), note in zip(run.each(inputs, 0.5, 1), notes, strict=True):
        tables.append(table := Table(title, f"{note} {MINED_FAIRLY}"))
        for name, reducer in REDUCERS.items():
            shuffled, _ = _classify(reducer, X, y, at_random(len(X), 0.3))
            unseen, mined = _classify(reducer, X, y, held)
            for row in CLASSIFIERS:
                table.add(
                    f"{name}, {row}", SCORES.get(f"{name}, {row}"), shuffled[row], unseen[row]
                )
            if name == "CPE-IPCA":
                shown = (mined.rules_, mined.classes_.tolist())
                charts["Rules of windows, CPE-IPCA"] = figures.strength(*shown)
                charts["Their network"] = figures.network(*shown)
    return Reproduction(
        "UWB: dimensionality reduction and rules",
        "Sahel Gozin, Sedaghat and Siddavaatam, Human Activity Recognition via Ultra-Wideband "
        "Data.",
        f"Its 17,063 x 2,040 responses could not be had. In their place are {len(raw):,} x "
        f"{raw.shape[1]:,}, from UWB {EXERCISES} Chance is 0.2.",
        "Ours, on all the rows; for classifying, on rows shuffled 70:30, which leaks.",
        "Ours, on each activity's last quarter of clips. The same people are on both sides.",
        [
            "Equation 8 is not a correct update of a covariance, so IncrementalPCA is used.",
            "CPE-IPCA has 20 clusters. Opposite features in one get the same sign before "
            "averaging.",
            f"The paper does not say how it binarises. Here an item is a score above {THRESHOLD}; "
            "for classifying responses and windows, a score as far below zero is an item too.",
            "An itemset has at most three items, and a rule for classifying at most two "
            "conditions.",
            "The paper does not list the ten features of a rule, so that test is our reading.",
        ],
        [*variance, summary, *counts, as_samples, *tables],
        charts,
    )


def _variance(name: str, reducer: Reducer) -> Table:
    number, paper = "II" if name == "CPE-IPCA" else "III", np.array(VARIANCE[name]) / 100
    table = Table(
        f"Variance by component, {name} (Table {number})",
        "Shares of what PCA was given. For CPE-IPCA that is the expanded features, not the signal.",
    )
    shares, signal = reducer.explained_variance_ratio_, reducer.signal_variance_ratio_
    for n in range(min(len(paper) - 1, len(shares))):
        summed = {"Summed": shares[: n + 1].sum(), "Summed, of the signal": signal[: n + 1].sum()}
        theirs = {"Share": paper[n], "Summed": paper[: n + 1].sum()}
        table.add(f"PC{n + 1}", theirs, {"Share": shares[n], **summed})
    summed = {"Summed": shares.sum(), "Summed, of the signal": signal.sum()}
    table.add(f"All {len(shares)}", {"Summed": ALL_COMPONENTS[name]}, summed)
    return table


def _all_rules(scores: FloatArray, labels: StrArray, support: float, most_items: int) -> Any:
    """Mine as the paper does: any item, an activity too, may stand on either side of a rule."""
    high = pd.DataFrame(scores > THRESHOLD).add_prefix("PC")
    items = high.join(pd.get_dummies(labels))
    found = apriori(items, support, use_colnames=True, max_len=most_items, low_memory=True)
    measures = ["support", "confidence", "lift"]
    return association_rules(found, len(items), min_threshold=0, return_metrics=measures)


def _by_threshold(name: str, rules: Any) -> Table:
    table = Table(
        f"Rules by threshold, {name} (Table {'IV' if name == 'PPSA' else 'V'})",
        f"Apriori, at a support of {MIN_SUPPORT[name]}. The mean is of the row's own measure.",
    )
    for (measure, least), paper in RULES[name].items():
        own = rules[measure][rules[measure] >= least]
        ours = (len(own), own.mean(), own.std()) if len(own) > 1 else (len(own),)
        row = f"{measure.capitalize()} from {least}" if least else "Lift, all rules"
        names = ("Rules", "Mean", "Deviation")
        table.add(row, *(dict(zip(names, side, strict=False)) for side in (paper, ours)))
    return table


def _classify_rules(rules: Any, activities: StrArray) -> dict[str, Figures]:
    rules = rules.sample(min(len(rules), MOST_RULE_SAMPLES), random_state=0)
    items = [one | other for one, other in zip(rules.antecedents, rules.consequents, strict=True)]
    y = np.array([min(own & set(activities), default="none") for own in items])
    X, held = MultiLabelBinarizer().fit_transform(items), at_random(len(y), 0.3)
    return _with_each_classifier(X, y, held)


def _with_each_classifier(X: FloatArray, y: StrArray, held: BoolArray) -> dict[str, Figures]:
    return {
        name: scored(y[held], clone(classifier).fit(X[~held], y[~held]).predict(X[held]))
        for name, classifier in CLASSIFIERS.items()
    }


def _classify(
    reducer: Reducer, X: FloatArray, y: StrArray, held: BoolArray
) -> tuple[dict[str, Figures], RuleFeatures]:
    scores = clone(reducer).fit(X[~held]).transform(X)
    mined = RuleFeatures(THRESHOLD).fit(scores[~held], y[~held])
    return _with_each_classifier(mined.transform(scores), y, held), mined
