"""The WGF-LN paper: each stage against its rivals, and each stage left out."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import msgspec
import numpy as np
import plotly.graph_objects as go
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.neural_network import MLPClassifier

from harweb.research.papers import wgf_ln_rivals as rivals
from harweb.research.papers.common import (
    HAPT,
    HAPT_TEST_USERS,
    Reproduction,
    Run,
    Table,
    at_random,
    percent,
    scored,
)
from pipeline import charts, deep
from pipeline.classifiers import Classifier
from pipeline.evaluation.splits import only_activities
from pipeline.formats.hapt import LABELS
from pipeline.recogniser import quietly
from pipeline.recording import BoolArray, FloatArray, IntArray
from pipeline.wearable.examples import AT_ONCE, Examples, examples
from pipeline.wearable.wgf_ln import bd_geo, cleaning, optimisers
from pipeline.wearable.wgf_ln.stages import Settings, Stages, halves

STEPS, QUICK_STEPS = 500, 60
CLOSE_ENOUGH = 0.1
PLAIN_CNN = {
    "ecd": False,
    "scattering": False,
    "scatter_matrix": False,
    "filters": "plain",
    "loss": "global",
}
# Accuracy, precision, recall and F-score at "data set 100", where its text gives most of them.
NETWORKS: dict[str, tuple[dict[str, Any], tuple[float | None, ...]]] = {
    "WGF-LN": ({}, (95.329, 92.635, 89.052, None)),
    "LegoNet": ({"loss": "global"}, (88.532, 83.847, 81.325, 83.452)),
    "CNN": ({"loss": "global", "filters": "plain"}, (92.946, 89.534, 84.326, 86.543)),
}
DNN = (90.165, 86.536, 86.735, 88.643)
BINNINGS: dict[str, tuple[cleaning.Binning, float]] = {
    "MIBA": ("mode", 0.56),
    "Equal-width binning": ("equal-width", 0.5399),
    "Equal-frequency binning": ("equal-frequency", 0.5176),
    "Plain binning": ("plain", 0.5051),
}
SEARCHES: dict[str, tuple[optimisers.Name, float]] = {
    "BD-GEO": ("bd-geo", 0.75287),
    "GEO": ("geo", 0.86425),
    "GWO": ("gwo", 0.84535),
    "GA": ("ga", 0.81264),
    "PSO": ("pso", 0.78422),
}
ABLATIONS: dict[str, dict[str, Any]] = {
    "Whole": {},
    "No MIBA": {"miba": False},
    "No E-C-D": {"ecd": False},
    "No scattering, so no selection": {"scattering": False},
    "All features": {"selection": "all"},
    "Random mask of equal size": {"selection": "random"},
    "No scatter matrix": {"scatter_matrix": False},
    "Plain filters": {"filters": "plain"},
    "One global loss": {"loss": "global"},
    "Plain CNN on the raw signal": {"miba": False, **PLAIN_CNN},
}


@dataclass
class _Side:
    """One way of splitting the windows. It keeps whatever a later cell needs again."""

    windows: Examples
    held: BoolArray
    steps: int
    _kept: dict[Any, Any] = field(default_factory=dict)

    def once(self, key: Any, make: Callable[[], Any]) -> Any:
        if key not in self._kept:
            self._kept[key] = make()
        return self._kept[key]

    def described(self, settings: Settings) -> tuple[Stages, FloatArray]:
        def make() -> tuple[Stages, FloatArray]:
            stages = Stages.begun(self.windows.values[~self.held], settings)
            return stages, _features(stages, self.windows.values)

        stages, features = self.once((settings.ecd, settings.scattering), make)
        return replace(stages, settings=settings), features

    def search(self, name: optimisers.Name, seed: int) -> tuple[BoolArray, FloatArray]:
        """Return the mask that an optimiser finds, and its curve of convergence."""

        def make() -> tuple[BoolArray, FloatArray]:
            features, seen = self.described(Settings())[1], ~self.held
            known = (self.windows.classes[seen], self.windows.people[seen])
            cost = bd_geo.Logged(
                self.once("cost", lambda: bd_geo.held_out_cost(halves(features[seen]), *known))
            )
            rng, flights = np.random.default_rng(seed), bd_geo.FLIGHTS * self.steps // STEPS
            return optimisers.search(
                name, cost, features.shape[1], rng, quietly, flights
            ), cost.curve()

        found: tuple[BoolArray, FloatArray] = self.once((name, seed), make)
        return found

    def prepared(self, settings: Settings) -> tuple[Stages, FloatArray]:
        stages, features = self.described(settings)
        mask = np.ones(features.shape[1], bool)
        if settings.scattering and settings.selection != "all":
            mask = self.search("bd-geo", 0)[0]
            mask = (
                np.random.default_rng(0).permutation(mask)
                if settings.selection == "random"
                else mask
            )
        stages = stages.keeping(np.flatnonzero(mask), features[~self.held])
        return stages, stages.inputs(features)

    def network(self, **options: Any) -> tuple[Stages, Classifier]:
        from pipeline.wearable.wgf_ln import export, legonet

        settings = Settings(steps=self.steps, **options)
        # Sound windows are the same with any cleaning, and so is what is learnt from them.
        trained = msgspec.structs.replace(settings, miba=True, binning="mode")

        def make() -> tuple[Stages, Classifier]:
            stages, inputs = self.prepared(trained)
            blocks = legonet.train(
                inputs[~self.held], self.windows.classes[~self.held], trained, quietly
            )
            return stages, Classifier(export.to_onnx(blocks, *inputs.shape[1:]))

        stages, network = self.once(trained, make)
        return replace(stages, settings=settings), network

    def score(self, *, damaged: bool = False, **options: Any) -> dict[str, float]:
        stages, network = self.network(**options)
        sound = self.windows.values[self.held]
        features = (
            _features(stages, *_damaged(sound))
            if damaged
            else self.described(stages.settings)[1][self.held]
        )
        return self.scored(network.probabilities(stages.inputs(features)).argmax(axis=1))

    def scored(self, said: IntArray) -> dict[str, float]:
        return scored(self.windows.classes[self.held], said)

    def by(self, classifier: Any, features: FloatArray) -> dict[str, float]:
        rows = features.reshape(len(features), -1)
        classifier.fit(rows[~self.held], self.windows.classes[~self.held])
        return self.scored(classifier.predict(rows[self.held]))

    def linear(self, features: FloatArray) -> float:
        return self.by(LinearDiscriminantAnalysis("lsqr", shrinkage=0.01), features)["Accuracy"]


def reproduce(run: Run) -> Reproduction:
    deep.check_installed("wgf-ln")
    optimisers.check_installed()
    recordings = only_activities(run.hapt(), LABELS[:6])
    run.progress("Cutting windows", 0.02)
    cut = examples(recordings)
    windows = replace(cut, values=cut.values[::2], classes=cut.classes[::2], people=cut.people[::2])
    splits = (at_random(len(windows.classes), 0.2), np.isin(windows.people, HAPT_TEST_USERS))
    sides = [_Side(windows, held, QUICK_STEPS if run.quick else STEPS) for held in splits]

    selection, curves = _selection(run, sides)
    tables = [_networks(run, sides), _cleaning(run, sides), _extraction(run, sides), selection]
    ablation = Table(
        "Each stage left out",
        "Not in the paper. With one seed and nine test users, a point or two is not evidence.",
    )
    for name, options in run.each(ABLATIONS, 0.65, 1):
        clean, damaged = (sides[1].score(damaged=own, **options) for own in (False, True))
        size = len(sides[1].network(**options)[1].graph) // 1000
        figures = {"Accuracy": clean["Accuracy"], "F1": clean["F1"]}
        ablation.add(
            name, {}, {}, figures | {"Accuracy, damaged": damaged["Accuracy"], "Network, KB": size}
        )
    return Reproduction(
        "WGF-LN for wearables",
        "A novel WGF-LN based edge driven intelligence for wearable devices in human activity "
        "recognition. Our copy lacks its tables, so its figures here are those in its text.",
        f"{HAPT} {len(windows.classes):,} windows of six activities, one every 1.28 s. The paper "
        "lists UCI HAR among its sets, but does not say which gave these tables, or what its data "
        "sizes of 100 to 800 count. So only the order of the rivals can be compared.",
        "Ours, with the windows shuffled 80:20. They overlap, and each person is on both sides.",
        "Ours, on HAPT's test users 2, 4, 9, 10, 12, 13, 18, 20 and 24.",
        [
            "The paper is vague, so each stage is our reading of it. The manual lists them.",
            f"Each network trains for {STEPS} steps, and each window is judged alone. The method "
            "wgf-ln trains ten times as long, on varied copies, and smooths its decisions, so it "
            "scores higher.",
            "GWO, GA and PSO are NiaPy's, at their defaults. GEO is BD-GEO with uniform steps.",
            "Variants that change the features keep the mask that BD-GEO found for the whole.",
            "Precision, recall and F1 are means over the activities.",
        ],
        [*tables, ablation],
        {"Convergence, on the held-out split's training people": curves},
    )


def _features(stages: Stages, values: FloatArray, measured: BoolArray | None = None) -> FloatArray:
    measured = np.ones(values.shape[::2], bool) if measured is None else measured
    parts = (slice(at, at + AT_ONCE) for at in range(0, len(values), AT_ONCE))
    return np.concatenate([stages.features(values[own], measured[own]) for own in parts])


def _damaged(values: FloatArray) -> tuple[FloatArray, BoolArray]:
    """Lose a tenth of the half seconds, holding the last reading; corrupt one turning in 200."""
    rng, places = np.random.default_rng(0), np.arange(values.shape[2])
    measured = (rng.random((len(values), places[-1] // 25 + 1)) > 0.1)[:, places // 25]
    last = np.maximum.accumulate(measured * places, axis=1)
    damaged = np.take_along_axis(values, last[:, None], axis=2)
    damaged[:, 3:][rng.random(damaged[:, 3:].shape) < 0.005] = 99
    return damaged, measured


def _networks(run: Run, sides: list[_Side]) -> Table:
    table = Table(
        "Classifiers (Tables 6 to 9)",
        "All four read the same chosen features. The paper's figures are at its data size 100; its "
        "abstract gives an accuracy of 0.9882.",
    )
    for name, (options, paper) in run.each(NETWORKS, 0.3, 0.55):
        table.add(name, percent(*paper), *(side.score(**options) for side in sides))
    dense = MLPClassifier((rivals.HIDDEN,) * 2, max_iter=rivals.EPOCHS, random_state=0)
    table.add(
        "DNN", percent(*DNN), *(side.by(dense, side.prepared(Settings())[1]) for side in sides)
    )
    return table


def _cleaning(run: Run, sides: list[_Side]) -> Table:
    table = Table(
        "Cleaning (Table 3)",
        "A tenth of the half seconds are lost, and one gyroscope reading in 200 is corrupt. The "
        "paper does not define its efficiency. Ours is the share of those values put back to "
        f"within {CLOSE_ENOUGH} g or rad/s. Its rivals' figures are 56% less the gains that it "
        "states.",
    )
    for name, (binning, paper) in run.each(BINNINGS, 0.55, 0.6):
        ours = []
        for side in sides:
            damaged, measured = _damaged(sound := side.windows.values[side.held])
            errors = np.abs(cleaning.mend(damaged, measured, binning) - sound)[damaged != sound]
            accuracy = side.score(damaged=True, binning=binning)["Accuracy"]
            ours.append(
                {"Efficiency": np.mean(errors < CLOSE_ENOUGH), "Accuracy, damaged": accuracy}
            )
        table.add(name, {"Efficiency": paper}, *ours)
    return table


def _extraction(run: Run, sides: list[_Side]) -> Table:
    table = Table(
        "Feature extraction (Table 4)",
        "Each kind of feature goes to a linear discriminant. The paper's are at its data size 400.",
    )
    values, classes = sides[0].windows.values, sides[0].windows.classes
    parts = np.array_split(values, 1 + len(values) // AT_ONCE)
    morlet = np.concatenate(list(map(rivals.morlet_scattering, parts)))
    kinds: dict[str, tuple[Callable[[_Side], FloatArray], float]] = {
        "HS-WSFE": (lambda side: halves(side.described(Settings())[1]), 0.97435),
        "Wavelet scattering (Morlet)": (lambda side: morlet, 0.93726),
        "DNN": (lambda side: rivals.hidden_layer(values, classes, ~side.held), 0.90627),
        "Autoencoder": (lambda side: rivals.hidden_layer(values, None, ~side.held), 0.88435),
    }
    for name, (extract, paper) in run.each(kinds, 0.6, 0.65):
        ours = ({"Accuracy": side.linear(extract(side))} for side in sides)
        table.add(name, {"Accuracy": paper}, *ours)
    return table


def _selection(run: Run, sides: list[_Side]) -> tuple[Table, go.Figure]:
    seeds = range(1 if run.quick else 3)
    table = Table(
        "Feature selection (Table 5)",
        f"Means over seeds ({len(seeds)}), each trying as many masks. The paper's convergence, at "
        "its data size 200, is not defined, so it has no like here. Our cost is a linear "
        "discriminant's error on inner folds of people, plus 0.04 for keeping all 128 features: "
        "lower is better.",
    )
    lines = []
    for (title, (name, paper)), colour in zip(
        run.each(SEARCHES, 0.05, 0.3), charts.SPARE_COLOURS, strict=False
    ):
        ours = []
        for side in sides:
            features = halves(side.described(Settings())[1])
            masks, curves = zip(*(side.search(name, seed) for seed in seeds), strict=True)
            curve = np.mean(curves, axis=0)
            accuracy = np.mean([side.linear(features[:, mask]) for mask in masks])
            kept = round(float(np.mean(masks)) * len(masks[0]))
            ours.append({"Cost": curve[-1], "Features kept": kept, "Accuracy": accuracy})
        table.add(title, {"Convergence": paper}, *ours)
        lines.append(go.Scatter(y=curve, x0=1, name=title, line={"color": colour, "shape": "hv"}))
    return table, charts.figure(
        lines, height=420, xaxis_title="Masks tried", yaxis_title="Least cost"
    )
