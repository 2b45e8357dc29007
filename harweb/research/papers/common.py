"""What the papers' runs have in common: finding their data, and scoring windows."""

import shutil
import tarfile
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np
from plotly.graph_objects import Figure
from sklearn.metrics import precision_recall_fscore_support

from harweb.research.data import load
from pipeline.errors import InputError
from pipeline.evaluation.splits import by_time
from pipeline.recogniser import Progress
from pipeline.recording import BoolArray, Recording

HAPT_TEST_USERS = tuple(f"user{number:02}" for number in (2, 4, 9, 10, 12, 13, 18, 20, 24))
HAPT = (
    "HAPT, recorded and labelled by Reyes-Ortiz, Oneto, Samà, Parra and Anguita: the raw signal of "
    "the 30 people of UCI HAR, with a phone at the waist."
)
EXERCISES = (
    "recordings of five exercises by Marrone and Rault. Two people made them on one afternoon, and "
    "each movement is by one of them, so no person can be held out. The activities, the radar and "
    "the amount of data all differ from the paper's: no figure here is like for like."
)
MEASURES = ("Accuracy", "Precision", "Recall", "F1")

T = TypeVar("T")
Figures = Mapping[str, float | None]
"""By measure."""


class Cell(NamedTuple):
    paper: float | None
    by_protocol: float | None
    held_out: float | None


@dataclass
class Table:
    title: str
    note: str
    rows: dict[str, dict[str, Cell]] = field(default_factory=dict)

    def add(
        self,
        row: str,
        paper: Figures | None = None,
        by_protocol: Figures | None = None,
        held_out: Figures | None = None,
    ) -> None:
        sides = [side or {} for side in (paper, by_protocol, held_out)]
        measures = dict.fromkeys(name for side in (*sides[1:], sides[0]) for name in side)
        cells = {name: Cell(*(side.get(name) for side in sides)) for name in measures}
        self.rows.setdefault(row, {}).update(cells)


class Reproduction(NamedTuple):
    title: str
    source: str
    data: str
    """What was measured on, and how that differs from the paper's."""
    protocol: str
    held_out: str
    departures: Sequence[str]
    tables: Sequence[Table]
    figures: Mapping[str, Figure]


@dataclass(frozen=True)
class Run:
    data: Path
    quick: bool
    progress: Progress

    def has(self, name: str) -> bool:
        return (self.data / name).is_dir() or (self.data / f"{name}.tar.xz").is_file()

    @contextmanager
    def folder(self, name: str) -> Iterator[Path]:
        """Give a set's folder: in DATA, or DATA itself, or unpacked from NAME.tar.xz for now."""
        if not self.has(name) or (self.data / name).is_dir():
            yield self.data if self.data.resolve().name == name else self.data / name
            return
        with tempfile.TemporaryDirectory() as scratch:
            try:
                shutil.unpack_archive(self.data / f"{name}.tar.xz", scratch, filter="data")
            except (shutil.ReadError, tarfile.TarError, EOFError) as error:
                raise InputError(f"{self.data / name}.tar.xz cannot be unpacked.") from error
            yield Path(scratch)

    def load(self, name: str, format: str) -> list[Recording]:
        self.progress(f"Reading {name}", 0)
        with self.folder(name) as folder:
            return load(format, folder)

    def hapt(self) -> list[Recording]:
        recordings = self.load("hapt", "hapt")
        people = sorted({recording.group for recording in recordings})[: 8 if self.quick else None]
        check_both_sides(np.isin(people, HAPT_TEST_USERS), "hapt")
        return [recording for recording in recordings if recording.group in people]

    def each(self, items: Mapping[str, T], start: float, stop: float) -> Iterator[tuple[str, T]]:
        """Yield the items, telling each one's name as progress goes from ``start`` to ``stop``."""
        for done, (name, item) in enumerate(items.items()):
            self.progress(name, start + (stop - start) * done / len(items))
            yield name, item


def check_both_sides(held: BoolArray, name: str) -> None:
    if held.all() or not held.any():
        raise InputError(f"There is too little of the set {name} to hold some out; get all of it.")


def scored(truth: Any, said: Any, prefix: str = "") -> dict[str, float]:
    """Return accuracy, and the means of precision, recall and F1 over the true activities."""
    means = precision_recall_fscore_support(
        truth, said, labels=np.unique(truth), average="macro", zero_division=0
    )
    values = (np.mean(np.asarray(truth) == said), *means[:3])
    names = [
        f"{prefix} {name.lower() if name != 'F1' else name}" if prefix else name
        for name in MEASURES
    ]
    return dict(zip(names, map(float, values), strict=True))


def percent(*values: float | None) -> Figures:
    """Take a paper's accuracy, precision, recall and F1, printed as percentages."""
    return {name: own and own / 100 for name, own in zip(MEASURES, values, strict=False)}


def at_random(count: int, share: float) -> BoolArray:
    """Return which of ``count`` rows are in a random test set."""
    return np.random.default_rng(0).permutation(count) < share * count


def later_clips(clips: Sequence[Recording], name: str) -> BoolArray:
    """Return which clips are each activity's last quarter, as ``--split time`` has it."""
    tested = {clip.name for clip in by_time().folds(clips)[0].test}
    held = np.array([clip.name in tested for clip in clips])
    check_both_sides(held, name)
    return held
