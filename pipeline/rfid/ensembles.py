"""The stacked and bagged classifiers of the paper on smart HAR and the smart grid.

They judge single readings. Duplicates are dropped, k-means++ with k at the elbow finds the
outliers, and what is left trains one of six ensembles.

Departures: outliers leave the training rows only, and live they are marked abnormal; the targets
are the true labels, never cluster numbers; the time since a trial began is not a feature; and the
antenna is one column per antenna, since its number is a name.
"""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Annotated, Any, Literal, Self

import msgspec
import numpy as np

from pipeline.classifiers import Classifier, to_onnx
from pipeline.options import Options, parse_options
from pipeline.recogniser import Decisions, Feed, Parts, Progress, Recogniser, Result
from pipeline.recording import FloatArray, Recording, StrArray
from pipeline.rfid.clusters import Clusters
from pipeline.rfid.labels import learnable
from pipeline.signals import RFID

ANTENNA = RFID.names.index("antenna")
OUTLIER_SHARE = 0.001
# A support vector machine's training time grows with the square of the rows.
MOST_ROWS = 30_000


class _Options(msgspec.Struct):
    model: Literal["logistic", "forest", "tree"] = "forest"


class _Settings(msgspec.Struct):
    activities: tuple[str, ...]
    antennas: Annotated[list[int], msgspec.Meta(max_length=32)]


@dataclass
class _Ensemble(Recogniser):
    signals = (RFID,)
    per_room = True
    marks_abnormal = True

    activities: tuple[str, ...]
    antennas: list[int]
    classifier: Classifier
    clusters: Clusters

    @staticmethod
    @abstractmethod
    def estimator(model: str) -> Any:
        """Return the unfitted scikit-learn ensemble around ``model``."""

    @classmethod
    def fit(cls, recordings: Sequence[Recording], options: Options, progress: Progress) -> Self:
        from sklearn.pipeline import make_pipeline
        from sklearn.preprocessing import StandardScaler

        model = parse_options(options, _Options).model
        progress("Cleaning", 0)
        values, labels = _distinct(recordings)
        clusters = Clusters.fit(_measures(values), outlier_share=OUTLIER_SHARE)
        ordinary = np.flatnonzero(~clusters.abnormal(_measures(values)))
        rows = np.sort(np.random.default_rng(0).permutation(ordinary)[:MOST_ROWS])
        activities = learnable([labels[rows]])
        rows = rows[np.isin(labels[rows], activities)]

        progress("Learning the room", 0.1)
        antennas = np.unique(values[:, ANTENNA]).astype(int).tolist()
        features = features_of(values[rows], antennas)
        estimator = make_pipeline(StandardScaler(), cls.estimator(model))
        estimator.fit(features, np.searchsorted(activities, labels[rows]))
        return cls(
            activities, antennas, Classifier(to_onnx(estimator, features.shape[1])), clusters
        )

    def step(self, feeds: Sequence[Feed]) -> list[Result]:
        values = np.concatenate([feed.samples.values for feed in feeds])
        probabilities = self.classifier.probabilities(features_of(values, self.antennas))
        decisions = Decisions.of(
            np.concatenate([feed.samples.time_us for feed in feeds]),
            np.array(self.activities)[probabilities.argmax(axis=1)],
            probabilities.max(axis=1).clip(0, 1),
            self.clusters.abnormal(_measures(values)),
        )
        edges = accumulate((len(feed.samples) for feed in feeds), initial=0)
        return [Result(decisions[start:stop], {}) for start, stop in pairwise(edges)]

    def save(self) -> Parts:
        settings = msgspec.to_builtins(_Settings(self.activities, self.antennas))
        return Parts(settings, self.clusters.arrays(), {"classifier": self.classifier.graph})

    @classmethod
    def load(cls, parts: Parts) -> Self:
        settings = msgspec.convert(parts.settings, _Settings)
        classifier = Classifier(parts.graphs["classifier"], len(settings.activities))
        clusters = Clusters.from_arrays(parts.arrays)
        return cls(settings.activities, settings.antennas, classifier, clusters)


class Stacking(_Ensemble):
    """Four classifiers, whose out-of-fold outputs train ``model``."""

    @staticmethod
    def estimator(model: str) -> Any:
        from sklearn.ensemble import StackingClassifier
        from sklearn.model_selection import StratifiedKFold

        members = [(name, member(name)) for name in ("logistic", "svm", "forest", "tree")]
        return StackingClassifier(
            members, meta_model(model), cv=StratifiedKFold(3, shuffle=True, random_state=0)
        )


class Bagging(_Ensemble):
    """Ten of ``model``, each trained on a bootstrap sample."""

    @staticmethod
    def estimator(model: str) -> Any:
        from sklearn.ensemble import BaggingClassifier

        return BaggingClassifier(member(model, trees=5), n_estimators=10, random_state=0)


def meta_model(name: str) -> Any:
    # Its inputs are nearly answers already; small leaves would only learn their noise.
    return member(name) if name == "logistic" else member(name).set_params(min_samples_leaf=10)


def member(name: str, trees: int = 30) -> Any:
    from sklearn.calibration import CalibratedClassifierCV
    from sklearn.ensemble import RandomForestClassifier
    from sklearn.linear_model import LogisticRegression
    from sklearn.svm import SVC
    from sklearn.tree import DecisionTreeClassifier

    return {
        "logistic": LogisticRegression(max_iter=1000),
        "svm": CalibratedClassifierCV(SVC(C=3, tol=0.01), cv=2),
        "forest": RandomForestClassifier(trees, random_state=0),
        "tree": DecisionTreeClassifier(random_state=0),
    }[name]


def _distinct(recordings: Sequence[Recording]) -> tuple[FloatArray, StrArray]:
    """Return the labelled readings, without those that repeat another in all but time."""
    labels = np.concatenate([recording.given_labels for recording in recordings])
    values = np.concatenate([recording.samples.values for recording in recordings])
    known = np.flatnonzero(np.isin(labels, learnable([labels])))
    first = known[np.sort(np.unique(values[known], axis=0, return_index=True)[1])]
    return values[first], labels[first]


def _measures(values: FloatArray) -> FloatArray:
    return np.delete(values, ANTENNA, axis=1)


def features_of(values: FloatArray, antennas: Sequence[int]) -> FloatArray:
    return np.hstack([_measures(values), values[:, [ANTENNA]] == antennas], dtype=np.float32)


def feature_names(antennas: Sequence[int]) -> list[str]:
    measures = [name for name in RFID.names if name != "antenna"]
    return measures + [f"antenna_{number}" for number in antennas]
