"""The interface that every recognition method stands behind."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from pipeline.errors import InputError
from pipeline.options import Options
from pipeline.recording import BoolArray, FloatArray, IntArray, Recording, Samples, StrArray
from pipeline.signals import Signal

if TYPE_CHECKING:
    from pandas import DataFrame
    from plotly.graph_objects import Figure

State = dict[str, Any]
"""What a recogniser remembers of one sensor: arrays, numbers, text, and lists or dicts of them.
It is empty at first, and is stored after every batch, so it must stay small."""

Progress = Callable[[str, float], None]
"""Told what a long job is doing, and the share of it that is done."""


def quietly(stage: str, done: float) -> None:
    """The `Progress` for when nobody is watching."""


@dataclass
class Decisions:
    """What a sensor's wearer is doing. Each row holds until the next; shapes are (n_rows,)."""

    time_us: IntArray
    """The newest sample that the decision used; strictly increasing."""
    activity: StrArray
    confidence: FloatArray
    abnormal: BoolArray
    """The signal is unlike what the model was trained on."""
    note: StrArray = field(default_factory=lambda: np.array([], np.str_))
    """Why, in words, from a model that can say. Left out, it is empty text in every row."""

    def __post_init__(self) -> None:
        if not len(self.note):
            self.note = np.zeros(len(self.time_us), "U1")

    @classmethod
    def of(
        cls, time_us: Any, activity: Any, confidence: Any, abnormal: Any = None, note: Any = ()
    ) -> Self:
        return cls(
            np.asarray(time_us, dtype=np.int64),
            np.asarray(activity, dtype=np.str_),
            np.asarray(confidence, dtype=np.float64),
            np.zeros(len(time_us), bool) if abnormal is None else np.asarray(abnormal, bool),
            np.asarray(note, dtype=np.str_),
        )

    def __len__(self) -> int:
        return len(self.time_us)

    def __getitem__(self, rows: slice | BoolArray | IntArray) -> "Decisions":
        return Decisions(
            self.time_us[rows],
            self.activity[rows],
            self.confidence[rows],
            self.abnormal[rows],
            self.note[rows],
        )

    @staticmethod
    def join(parts: Sequence["Decisions"]) -> "Decisions":
        """Return the rows of all ``parts`` in time order."""
        joined = Decisions(
            np.concatenate([part.time_us for part in parts]),
            np.concatenate([part.activity for part in parts]),
            np.concatenate([part.confidence for part in parts]),
            np.concatenate([part.abnormal for part in parts]),
            np.concatenate([part.note for part in parts]),
        )
        return joined[np.argsort(joined.time_us, kind="stable")]


class Feed(NamedTuple):
    """One sensor's saved state, and its samples since then."""

    state: State
    samples: Samples


class Result(NamedTuple):
    decisions: Decisions
    state: State


@dataclass(frozen=True)
class Parts:
    """A trained model as plain data, from which no code can run."""

    settings: dict[str, Any] = field(default_factory=dict)
    """Anything that JSON holds."""
    arrays: dict[str, NDArray[Any]] = field(default_factory=dict)
    graphs: dict[str, bytes] = field(default_factory=dict)
    """ONNX models."""


class Decider(ABC):
    """The part of a `Recogniser` that runs."""

    @abstractmethod
    def step(self, feeds: Sequence[Feed]) -> list[Result]:
        """Decide for many sensors at once; a feed's times are new and strictly increasing.

        Decisions use no later sample, and are the same however the samples are cut into
        feeds. A feed is never empty, may yield no decision, and its state is not modified.
        """

    @classmethod
    def step_each(cls, models: Sequence[Self], feeds: Sequence[Feed]) -> list[Result]:
        """Step each feed with its own model, with exactly the results of `step`.

        A method that is fitted per room can override this to share work between its models.
        """
        return in_groups(map(id, models), models, feeds, lambda same, own: same[0].step(own))


Model = TypeVar("Model", bound=Decider)


def in_groups(
    keys: Iterable[Hashable],
    models: Sequence[Model],
    feeds: Sequence[Feed],
    step: Callable[[list[Model], list[Feed]], list[Result]],
) -> list[Result]:
    """Call ``step`` once for the feeds of each key, and return results in the order of feeds."""
    groups = defaultdict(list)
    for index, key in enumerate(keys):
        groups[key].append(index)
    results: dict[int, Result] = {}
    for group in groups.values():
        stepped = step([models[i] for i in group], [feeds[i] for i in group])
        results.update(zip(group, stepped, strict=True))
    return [results[index] for index in range(len(feeds))]


class Recogniser(Decider):
    """A method. ``predict``, ``evaluate`` and the live worker all run it through `step`."""

    signals: ClassVar[tuple[Signal, ...]]
    per_room: ClassVar[bool] = False
    """A model is fitted to one room, and means nothing in another."""
    learns: ClassVar[bool] = True
    """False for a method that has only its `untrained` form."""

    activities: tuple[str, ...]
    """What this model can say, besides ``unknown``."""
    marks_abnormal: bool = False

    @classmethod
    def untrained(cls) -> Self:
        """Return the model that needs no training, for the methods that have one."""
        raise InputError("This method needs training: run harweb train, then pass --model.")

    @classmethod
    @abstractmethod
    def fit(cls, recordings: Sequence[Recording], options: Options, progress: Progress) -> Self:
        """Learn from labelled recordings. The same input always gives the same model."""

    def figures(self) -> "dict[str, Figure]":
        """Return the charts that explain this model on its page, by title."""
        return {}

    def rule_table(self) -> "DataFrame":
        """Return the rules that it decides by."""
        raise InputError("This model has no rules; those of cpe-ipca and ppsa have.")

    @abstractmethod
    def save(self) -> Parts: ...

    @classmethod
    @abstractmethod
    def load(cls, parts: Parts) -> Self: ...


Fit = Callable[[Sequence[Recording], Progress], Recogniser]
"""Trains a model, with its options already chosen."""
