"""What every custom model is: one of harweb's tables of windows, and a classifier of its rows."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Protocol, Self

import numpy as np

from pipeline.classifiers import Classifier, open_graph
from pipeline.errors import InputError
from pipeline.options import Options
from pipeline.recogniser import Parts, Progress, Recogniser
from pipeline.recording import FloatArray, Recording, StrArray

if TYPE_CHECKING:
    from pandas import DataFrame


class Table(NamedTuple):
    """Labelled windows, a row each, in the order of their recordings and then of time."""

    rows: FloatArray
    columns: Sequence[str]
    labels: StrArray
    groups: StrArray
    parts: Parts
    """What a model needs in order to make the same rows live."""

    def frame(self) -> "DataFrame":
        from pandas import DataFrame

        return DataFrame(self.rows, columns=list(self.columns), dtype=np.float32)


class Judge(Protocol):
    @property
    def graph(self) -> bytes: ...

    def probabilities(self, features: FloatArray) -> FloatArray: ...


class Votes:
    """An ONNX graph that names a class and gives no probabilities, as a support vector machine."""

    def __init__(self, graph: bytes, activities: Sequence[str]) -> None:
        self.graph, self._activities = graph, np.array(activities)
        self._session = open_graph(graph)
        self._input = self._session.get_inputs()[0].name

    def probabilities(self, features: FloatArray) -> FloatArray:
        # One row more, as a lone row takes another matrix kernel.
        rows = np.vstack([features, features[:1]], dtype=np.float32)
        said = self._session.run(None, {self._input: rows})[0].reshape(-1, 1)[:-1]
        chosen: FloatArray = (said == self._activities).astype(np.float32)
        return chosen


def judge_of(graph: bytes, activities: Sequence[str], *, votes: bool) -> Judge:
    return Votes(graph, activities) if votes else Classifier(graph)


class Custom(Recogniser):
    feature_sets: ClassVar[tuple[str, ...]]
    """The tables that it can make. The first is the default."""

    def __init__(self, parts: Parts, judge: Judge | None = None) -> None:
        settings = parts.settings
        self.parts, self.activities = parts, tuple(settings["activities"])
        self.judge = judge or judge_of(
            parts.graphs["classifier"], self.activities, votes=settings["votes"]
        )

    @classmethod
    @abstractmethod
    def table(cls, recordings: Sequence[Recording], features: str) -> Table: ...

    @classmethod
    def fit(cls, recordings: Sequence[Recording], options: Options, progress: Progress) -> Self:
        raise InputError("A custom model is trained in Python, with harweb.research.train.")

    @classmethod
    def around(cls, judge: Judge, activities: Sequence[str], table: Table) -> Self:
        more: dict[str, Any] = {"activities": list(activities), "votes": isinstance(judge, Votes)}
        return cls(replace(table.parts, settings=table.parts.settings | more), judge)

    def probabilities(self, features: FloatArray) -> FloatArray:
        """Map (n_windows, n_features) to (n_windows, n_activities)."""
        if not len(features):
            return np.empty((0, len(self.activities)))
        chances = np.nan_to_num(self.judge.probabilities(features)).clip(0, 1)
        if chances.shape != (len(features), len(self.activities)):
            raise ValueError("its classifier does not fit its activities")
        return chances

    def save(self) -> Parts:
        return replace(self.parts, graphs={"classifier": self.judge.graph})

    @classmethod
    def load(cls, parts: Parts) -> Self:
        return cls(parts)


def group_of(recording: Recording) -> str:
    return recording.group or recording.name
