"""The default activity model: a small neural network on a window's course and rhythm.

Untrained, it gives the plain posture. Trained, it has one network for the accelerometer
alone and, if the recordings had a gyroscope, one for both.
"""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

import msgspec
import numpy as np

from pipeline.activities import LYING, UPRIGHT, WALKING
from pipeline.classifiers import Classifier, to_onnx
from pipeline.options import Options, Seed, parse_options
from pipeline.recogniser import Feed, Parts, Progress, Result
from pipeline.recording import FloatArray, IntArray, Recording
from pipeline.wearable.classifier import WindowClassifier
from pipeline.wearable.examples import examples
from pipeline.wearable.features import describe, has_gyroscope
from pipeline.wearable.posture import WINDOWS, postures
from pipeline.wearable.windows import Windows

COPIES = 6
ALONE, BOTH = "accelerometer", "with_gyroscope"


class _Options(msgspec.Struct):
    seed: Seed = 0


@dataclass(frozen=True)
class Imu(WindowClassifier):
    activities: tuple[str, ...] = (LYING, UPRIGHT, WALKING)
    ups: FloatArray = field(default_factory=lambda: np.empty((0, 3)))
    networks: dict[str, Classifier] = field(default_factory=dict)

    @classmethod
    def untrained(cls) -> Self:
        return cls()

    @classmethod
    def fit(cls, recordings: Sequence[Recording], options: Options, progress: Progress) -> Self:
        seed = parse_options(options, _Options).seed
        progress("Cutting windows", 0)
        taught = examples(recordings)
        rng = np.random.default_rng(seed)
        everything = np.ones(len(taught.classes), bool)
        networks = {}
        for done, (name, rows) in enumerate(
            {ALONE: everything, BOTH: has_gyroscope(taught.values)}.items()
        ):
            if len(np.unique(taught.classes[rows])) < len(taught.activities):
                continue
            progress("Training a network", 0.1 + 0.45 * done)
            width = 6 if name == BOTH else 3
            parts = [describe(part[:, :width]) for part in taught.copies(COPIES, rng)]
            features = np.concatenate(parts)[np.tile(rows, COPIES)]
            networks[name] = _train(features, np.tile(taught.classes[rows], COPIES), seed)
        return cls(taught.activities, taught.ups, networks)

    def step(self, feeds: Sequence[Feed]) -> list[Result]:
        if self.networks:
            return super().step(feeds)
        windows, states = WINDOWS.cut(feeds)
        plain, wearers = postures(windows, [feed.state.get("wearer", {}) for feed in feeds])
        decisions = windows.decisions(plain.activity, plain.confidence)
        return [
            Result(own, {**state, "wearer": wearer})
            for own, state, wearer in zip(decisions, states, wearers, strict=True)
        ]

    def chances(self, windows: Windows) -> FloatArray:
        both = has_gyroscope(windows.values) & (BOTH in self.networks)
        chances = np.empty((len(windows), len(self.activities)))
        for name, rows, width in ((ALONE, ~both, 3), (BOTH, both, 6)):
            if rows.any():
                own = windows.values if rows.all() else windows.values[rows]
                chances[rows] = self.networks[name].probabilities(describe(own[:, :width]))
        return chances

    def save(self) -> Parts:
        graphs = {name: network.graph for name, network in self.networks.items()}
        return Parts({"activities": self.activities}, {"ups": self.ups}, graphs)

    @classmethod
    def load(cls, parts: Parts) -> Self:
        networks = {name: Classifier(graph) for name, graph in parts.graphs.items()}
        return cls(tuple(parts.settings["activities"]), parts.arrays["ups"], networks)


def _train(features: FloatArray, classes: IntArray, seed: int) -> Classifier:
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.neural_network import MLPClassifier
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler
    from threadpoolctl import threadpool_limits

    # About 4,000 steps, however much there is to learn from. More only learns the people.
    batch = min(256, len(features))
    epochs = int(np.clip(4000 * batch / len(features), 4, 60))
    network = MLPClassifier(
        (256,), alpha=0.05, batch_size=batch, max_iter=epochs, random_state=seed
    )
    model = make_pipeline(StandardScaler(), network)
    # Threads gain little on matrices so small, and on a busy machine they wait for each other.
    with (
        threadpool_limits(1),
        warnings.catch_warnings(action="ignore", category=ConvergenceWarning),
    ):
        model.fit(features, classes)
    return Classifier(to_onnx(model, features.shape[1]))
