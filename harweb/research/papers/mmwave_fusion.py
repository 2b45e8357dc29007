"""The mmWave paper: classifier by image, and by feature. Each network is trained once a split."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import cast

import msgspec
import numpy as np
import plotly.graph_objects as go
from sklearn.metrics import multilabel_confusion_matrix
from sklearn.model_selection import StratifiedGroupKFold

from harweb.research.papers import mmwave_figures as printed
from harweb.research.papers.common import EXERCISES, Reproduction, Run, Table, later_clips, scored
from pipeline import charts, deep
from pipeline.radar.mmwave.fusion import finals
from pipeline.radar.mmwave.fusion.folds import Fold, inner_folds
from pipeline.radar.mmwave.fusion.sources import (
    ANGLE,
    OFFSETS,
    RANGE,
    SINGULAR_VALUES,
    FusionFrontEnd,
)
from pipeline.radar.mmwave.time_frequency import IMAGES
from pipeline.radar.recogniser import numbered
from pipeline.radar.windows import examples
from pipeline.recogniser import quietly
from pipeline.recording import BoolArray, FloatArray, IntArray

OFFSET_NAMES = ("mean", "deviation", "skewness", "kurtosis", "variance", "moment")
ANGLE_VALUES = 4


@dataclass
class _Side:
    """One way of testing: its folds, and each input of the final classifier as it comes out."""

    folds: Sequence[Fold]
    classes: IntArray
    is_last: BoolArray
    columns: dict[str, FloatArray]
    _done: dict[tuple[str, ...], dict[str, float]] = field(default_factory=dict)

    def score(self, inputs: Sequence[str], classifier: str = "forest") -> dict[str, float]:
        if (key := (classifier, *inputs)) not in self._done:
            self._done[key] = self._score(inputs, cast(finals.Name, classifier))
        return self._done[key]

    def _score(self, inputs: Sequence[str], name: finals.Name) -> dict[str, float]:
        X, y = np.column_stack([self.columns[own] for own in inputs]), self.classes
        truth, said = [], []
        for train, held in self.folds:
            final = finals.final_classifier(name, int(y.max()) + 1).fit(X[train], y[train])
            truth += y[held[self.is_last[held]]].tolist()
            said += final.predict(X[held[self.is_last[held]]]).tolist()
        means = scored(truth, said)
        (tn, fp), (_, tp) = multilabel_confusion_matrix(truth, said).transpose(1, 2, 0)
        values = (means["Recall"], means["Precision"], means["F1"])
        more = (np.mean(tn / (tn + fp)), np.mean(tn + tp) / len(truth))
        return dict(zip(printed.MEASURES, map(float, (*values, *more)), strict=True))


def reproduce(run: Run) -> Reproduction:
    deep.check_installed("mmwave-fusion")
    clips = run.load("fmcw-exercises", "fmcw-npy")[:: 2 if run.quick else 1]
    later = later_clips(clips, "fmcw-exercises")
    run.progress("Making the images", 0.02)
    front = FusionFrontEnd.fit([clip for clip, out in zip(clips, later, strict=True) if not out])
    front = msgspec.structs.replace(front, images=tuple(IMAGES))
    features, labels, clip = examples(front, clips, quietly)
    sides = _sides(run, front.apart(features), numbered(labels), clip, later[clip])

    by_image = {
        measure: Table(
            f"{measure} of each classifier, by time-frequency image (Table 5)",
            "The inputs are the six offsets, and one fused value for the range profiles, for "
            "range-azimuth-time and for each image.",
        )
        for measure in printed.BY_IMAGE
    }
    names = {title: name for name, title in printed.CLASSIFIERS.items()}
    for row, (title, name) in enumerate(run.each(names, 0.6, 0.85)):
        for column, (image, heading) in enumerate(printed.IMAGES.items()):
            inputs = (OFFSETS, RANGE, *(IMAGES if image == "all" else [image]), ANGLE)
            ours = [side.score(inputs, name) for side in sides]
            for measure, table in by_image.items():
                paper = printed.BY_IMAGE[measure][row][column]
                table.add(title, {heading: paper}, *({heading: own[measure]} for own in ours))
    note = (
        "A random forest, with the MHS image. Accuracy is the paper's: each class against the rest."
    )
    tests = Table("Sets of features (Table 6)", note)
    singles = Table("Each feature alone (Table 7)", note)
    run.progress("Features, together and alone", 0.85)
    for table, rows in ((tests, printed.TESTS), (singles, printed.SINGLES)):
        for title, (own, figures) in rows.items():
            theirs = dict(zip(printed.MEASURES, figures, strict=False))
            table.add(title, theirs, *(side.score(own) for side in sides))
    return Reproduction(
        "mmWave: feature fusion",
        "Human Multi-Activities Classification Using mmWave Radar: Feature Fusion in Time-Domain "
        "and PCANet.",
        "Its 21,000 samples of 14 pairs of actions could not be had. In their place are "
        f"{len(clips)} clips of 4 s, from FMCW {EXERCISES} Chance is 0.2, against the paper's "
        "0.07.",
        "Ours, as in its Algorithm 2: a clip's fused value is the mean of five networks, of which "
        "four trained on it, and ten folds then test the classifier. That leaks.",
        f"Ours, on each activity's last quarter: {later.sum()} clips that no network or classifier "
        f"saw, so one clip is {1 / later.sum():.2f}. The same people are on both sides.",
        [
            "Training uses a window every 0.5 s of a clip. A clip is scored once, by its last "
            "window, and is never divided between folds.",
            "The 16 largest singular values are kept, not 128.",
            "Range-azimuth is fused over time and across values by one network, not one for each "
            "value.",
            "Equations 14 to 17 are garbled, so the images take their textbook forms. This radar "
            "has four chirps a frame, so they are at 25 Hz, with a window of 31.",
            "Networks train for 20 epochs, not 100, by AdamW with noise on the inputs.",
            "Table 5 also prints accuracy and specificity, with their headings swapped, as Table 6 "
            "shows. They are left out here.",
        ],
        [*by_image.values(), tests, singles],
        {"Sensitivity of the sets of features": _bars(tests)},
    )


def _sides(
    run: Run, sources: Mapping[str, FloatArray], classes: IntArray, clip: IntArray, held: BoolArray
) -> tuple[_Side, _Side]:
    from pipeline.radar.mmwave.fusion.networks import train_committee

    epochs, inner, outer = (4, 2, 3) if run.quick else (20, 5, 10)

    def by_clip(count: int) -> list[Fold]:
        folds = StratifiedGroupKFold(count, shuffle=True, random_state=0)
        return [Fold(*fold) for fold in folds.split(classes, classes, clip)]

    plain = {OFFSETS: sources[OFFSETS], **dict(zip(OFFSET_NAMES, sources[OFFSETS].T, strict=True))}
    plain |= {f"{name} {n}": sources[name][:, :n] for name in (RANGE, "mhs") for n in (1, 10)}
    is_last, seen = np.diff(clip, append=-1) != 0, np.flatnonzero(~held)
    leaky = _Side(by_clip(outer), classes, is_last, dict(plain))
    honest = _Side([Fold(seen, np.flatnonzero(held))], classes, is_last, dict(plain))
    honest_folds = inner_folds(classes[seen], clip[seen], clip[seen], min(inner, 3), 0)

    # The paper's inputs are the first columns of ours, which go on with the images' margins.
    inputs = {name: sources[name][:, : 2 * SINGULAR_VALUES] for name in (RANGE, *IMAGES)}
    inputs[ANGLE] = sources[ANGLE][:, :, :ANGLE_VALUES]
    inputs |= {f"default {name}": sources[name] for name in (RANGE, "mhs", ANGLE)}
    for _, name in run.each({f"Fusing {name}": name for name in inputs}, 0.1, 0.6):
        values = inputs[name]
        _, committee = train_committee(values, classes, by_clip(inner), epochs)
        leaked = committee.probabilities(values)
        unseen, committee = train_committee(values[seen], classes[seen], honest_folds, epochs)
        fair = committee.probabilities(values)
        fair[seen] = unseen
        for side, chances in ((leaky, leaked), (honest, fair)):
            side.columns[name] = chances if name.startswith("default") else chances.argmax(axis=1)
    return leaky, honest


def _bars(table: Table) -> go.Figure:
    rows = [row.partition(":")[0] for row in table.rows]
    sides = zip(*(cells["Sensitivity"] for cells in table.rows.values()), strict=True)
    names = ("Paper, on its own data", "Its way", "Held out")
    bars = [
        go.Bar(x=rows, y=own, name=name, marker_color=colour)
        for own, name, colour in zip(sides, names, charts.SPARE_COLOURS, strict=False)
    ]
    return charts.figure(bars, xaxis={"title": "Test", "type": "category"})
