"""The default RFID method: an ensemble on the tag's recent past, and latches for bed and chair."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Self

import msgspec
import numpy as np

from pipeline.activities import UNKNOWN
from pipeline.classifiers import Classifier
from pipeline.options import NoOptions, Options, parse_options
from pipeline.recogniser import Decisions, Feed, Parts, Progress, Recogniser, Result
from pipeline.recording import FloatArray, Recording
from pipeline.rfid.calibration import confidence
from pipeline.rfid.clusters import Clusters
from pipeline.rfid.decoder import Thresholds, believe, decode
from pipeline.rfid.features import describe
from pipeline.rfid.labels import labels_of, learnable
from pipeline.rfid.lockstep import Lockstep
from pipeline.signals import RFID

UNSURE_BELOW = 0.3


class _Settings(msgspec.Struct):
    activities: tuple[str, ...]
    antennas: Annotated[list[int], msgspec.Meta(max_length=32)]
    thresholds: Thresholds


@dataclass
class Rfid(Recogniser):
    signals = (RFID,)
    per_room = True
    marks_abnormal = True

    activities: tuple[str, ...]
    antennas: list[int]
    thresholds: Thresholds
    classifier: Classifier
    calibration: FloatArray
    clusters: Clusters

    @classmethod
    def fit(cls, recordings: Sequence[Recording], options: Options, progress: Progress) -> Self:
        from pipeline.rfid.examples import stretches_of
        from pipeline.rfid.training import fit_room

        parse_options(options, NoOptions)
        activities = learnable(map(labels_of, recordings))
        stretches = stretches_of(recordings, activities)
        values = np.concatenate([stretch.samples.values for stretch in stretches])
        antennas = np.unique(values[:, 3]).astype(int).tolist()
        graph, thresholds, calibration = fit_room(stretches, activities, antennas, progress)
        clusters = Clusters.fit(values[:, :3], outlier_share=0.001, margin=1.25)
        return cls(activities, antennas, thresholds, Classifier(graph), calibration, clusters)

    def step(self, feeds: Sequence[Feed]) -> list[Result]:
        parts = [feed.samples for feed in feeds]
        lockstep = Lockstep(list(map(len, parts)), [feed.state for feed in feeds])
        features, gap_s, weight = describe(lockstep, parts, self.antennas)
        beliefs = believe(lockstep, self.classifier.probabilities(features), gap_s, weight)
        chosen, belief, moved = decode(lockstep, beliefs, self.activities, self.thresholds)
        sure = confidence(self.calibration, chosen, belief)
        # An exit is always announced: it has passed its own threshold, and unknown raises no alarm.
        said = np.where((sure < UNSURE_BELOW) & ~moved, UNKNOWN, np.array(self.activities)[chosen])
        abnormal = self.clusters.abnormal(features[:, :3])
        return [
            Result(Decisions(part.time_us, said[rows], sure[rows], abnormal[rows]), state)
            for part, rows, state in zip(
                parts, lockstep.slices(), lockstep.new_states(), strict=True
            )
        ]

    def save(self) -> Parts:
        return Parts(
            msgspec.to_builtins(_Settings(self.activities, self.antennas, self.thresholds)),
            {"calibration": self.calibration, **self.clusters.arrays()},
            {"classifier": self.classifier.graph},
        )

    @classmethod
    def load(cls, parts: Parts) -> Self:
        settings = msgspec.convert(parts.settings, _Settings)
        return cls(
            settings.activities,
            settings.antennas,
            settings.thresholds,
            Classifier(parts.graphs["classifier"], len(settings.activities)),
            parts.arrays["calibration"].reshape(len(settings.activities), -1),
            Clusters.from_arrays(parts.arrays),
        )
