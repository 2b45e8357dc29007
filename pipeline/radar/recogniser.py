"""What every radar method does around its own features and classifier."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar, NamedTuple, Self

import msgspec
import numpy as np

from pipeline.activities import (
    LYING,
    NO_ACTIVITY,
    SITTING,
    SITTING_ON_BED,
    SITTING_ON_CHAIR,
    STANDING,
    UNKNOWN,
)
from pipeline.classifiers import Classifier, to_onnx
from pipeline.options import NoOptions, Options, parse_options
from pipeline.radar.frames import check_shape
from pipeline.radar.verdicts import Verdicts
from pipeline.radar.windows import FrontEnd, Slider, examples
from pipeline.recogniser import Decisions, Feed, Parts, Progress, Recogniser, Result, State
from pipeline.recording import FloatArray, IntArray, Recording, StrArray

MOST_LEAVES = 256
# A model that was taught one of these knows what a room without movement means.
AT_REST = {LYING, SITTING, SITTING_ON_BED, SITTING_ON_CHAIR, STANDING}


class Seen(NamedTuple):
    time_us: int
    features: FloatArray
    frozen: bool
    empty: bool
    stays_down: bool


class RadarRecogniser(Recogniser):
    """A model that is kept as its `Parts`, so a fresh one and a loaded one are the same."""

    front_end: ClassVar[type[FrontEnd]]

    def __init__(self, parts: Parts) -> None:
        self.parts = parts
        self.front = msgspec.convert(parts.settings["front_end"], self.front_end)
        self.activities = tuple(parts.settings["activities"])

    @staticmethod
    def settings(front: FrontEnd, labels: StrArray) -> dict[str, Any]:
        return {"front_end": msgspec.to_builtins(front), "activities": np.unique(labels).tolist()}

    @abstractmethod
    def probabilities(self, features: FloatArray) -> FloatArray:
        """Map (n_windows, n_features) to (n_windows, n_activities)."""

    def note(self, features: FloatArray, activity: str) -> str:
        """Say why one window was called ``activity``."""
        return ""

    def step(self, feeds: Sequence[Feed]) -> list[Result]:
        front = self.front
        sliders = [Slider(front, feed.state.get("windows", {})) for feed in feeds]
        tests = (front.is_frozen, front.is_empty, front.stays_down)
        seen = [
            [
                Seen(time_us, front.describe(rows), *(test(rows) for test in tests))
                for time_us, rows in slider.feed(feed.samples)
            ]
            for slider, feed in zip(sliders, feeds, strict=True)
        ]
        features = np.array([window.features for own in seen for window in own], np.float32)
        chances = self.probabilities(features) if len(features) else np.zeros((0, 0))
        shares = np.split(chances, np.cumsum([len(own) for own in seen])[:-1])
        results = []
        for feed, slider, own, share in zip(feeds, sliders, seen, shares, strict=True):
            decisions, verdicts = self._decide(own, share, feed.state.get("verdicts", {}))
            results.append(Result(decisions, {"windows": slider.state, "verdicts": verdicts}))
        return results

    def _decide(self, seen: list[Seen], chances: FloatArray, state: State) -> Result:
        verdicts = Verdicts((*self.activities, NO_ACTIVITY), self.front.fall_leads_s, state)
        rows = []
        for window, taught in zip(seen, chances, strict=True):
            resting = window.empty and AT_REST.isdisjoint(self.activities)
            chance = np.append(taught * (not resting), resting)
            activity, confidence = UNKNOWN, 0.0
            if not window.frozen:
                activity, confidence = verdicts.next(window.time_us, chance, window.stays_down)
            note = self.note(window.features, activity)
            rows.append((window.time_us, activity, confidence, False, note))
        columns = zip(*rows, strict=True) if rows else ([], [], [])
        return Result(Decisions.of(*columns), verdicts.state)

    def save(self) -> Parts:
        return self.parts

    @classmethod
    def load(cls, parts: Parts) -> Self:
        return cls(parts).tried()

    def tried(self) -> Self:
        """Parts that don't fit each other must fail here, and not live."""
        check_shape(self.signals[0], self.front.frame_shape)
        rows, _ = self.front.reduce(self.front.blank_frames(), {})
        chances = self.probabilities(self.front.describe(rows.astype(np.float32))[None])
        if chances.shape != (1, len(self.activities)):
            raise ValueError("its classifier does not fit its activities")
        return self


def numbered(labels: StrArray) -> IntArray:
    """Return each label's place among the model's activities."""
    return np.unique(labels, return_inverse=True)[1]


def trees_and_plane() -> Any:
    """Trees find what goes together; a linear model reaches people unlike those it has seen."""
    from sklearn.ensemble import ExtraTreesClassifier, VotingClassifier
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    trees = ExtraTreesClassifier(
        100, max_leaf_nodes=MOST_LEAVES, max_features=0.1, class_weight="balanced", random_state=0
    )
    plane = LogisticRegression(C=0.03, class_weight="balanced", max_iter=1000, tol=1e-3)
    both = [("trees", trees), ("plane", plane)]
    vote = VotingClassifier(both, voting="soft", flatten_transform=False)
    return make_pipeline(StandardScaler(), vote)


class DefaultRecogniser(RadarRecogniser):
    """A front end's features, classified by `trees_and_plane`."""

    def __init__(self, parts: Parts) -> None:
        super().__init__(parts)
        self.classifier = Classifier(parts.graphs["classifier"])

    @classmethod
    def fit(cls, recordings: Sequence[Recording], options: Options, progress: Progress) -> Self:
        parse_options(options, NoOptions)
        front = cls.front_end.fit(recordings)
        features, labels, _ = examples(front, recordings, progress)
        progress("Growing trees", 0.5)
        graph = to_onnx(trees_and_plane().fit(features, numbered(labels)), features.shape[1])
        return cls(Parts(cls.settings(front, labels), graphs={"classifier": graph}))

    def probabilities(self, features: FloatArray) -> FloatArray:
        return self.classifier.probabilities(features)
