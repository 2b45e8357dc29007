"""The default RFID method: trees on the tag's recent past, and a decoder that is slow to flap."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from pipeline.classifiers import Classifier, to_onnx
from pipeline.options import NoOptions, Options, parse_options
from pipeline.recogniser import Decisions, Feed, Parts, Progress, Recogniser, Result
from pipeline.recording import US_PER_S, Recording
from pipeline.rfid.clusters import Clusters
from pipeline.rfid.decoder import Decoder
from pipeline.rfid.features import describe
from pipeline.rfid.labels import learnable
from pipeline.signals import RFID


@dataclass
class Rfid(Recogniser):
    signals = (RFID,)
    per_room = True
    marks_abnormal = True

    activities: tuple[str, ...]
    antennas: list[int]
    classifier: Classifier
    clusters: Clusters

    @classmethod
    def fit(cls, recordings: Sequence[Recording], options: Options, progress: Progress) -> Self:
        from sklearn.ensemble import ExtraTreesClassifier

        parse_options(options, NoOptions)
        activities = learnable(recordings)
        taught = [r for r in recordings if r.labels is not None and len(r.samples)]
        values = np.concatenate([r.samples.values for r in taught])
        labels = np.concatenate([r.labels for r in taught if r.labels is not None])
        antennas = np.unique(values[:, 3]).astype(int).tolist()
        progress("Learning the room", 0)
        features, _ = describe([Feed({}, r.samples) for r in taught], antennas)
        known = np.isin(labels, activities)
        forest = ExtraTreesClassifier(40, min_samples_leaf=3, random_state=0)
        forest.fit(features[known], np.searchsorted(activities, labels[known]))
        clusters = Clusters.fit(values[known, :3], outlier_share=0.001, margin=1.25)
        return cls(activities, antennas, Classifier(to_onnx(forest, features.shape[1])), clusters)

    def step(self, feeds: Sequence[Feed]) -> list[Result]:
        pasts = [Feed(feed.state.get("past", {}), feed.samples) for feed in feeds]
        features, states = describe(pasts, self.antennas)
        probabilities = self.classifier.probabilities(features).tolist()
        abnormal = self.clusters.abnormal(features[:, :3])
        names, results, start = np.array(self.activities), [], 0
        for feed, past, state in zip(feeds, pasts, states, strict=True):
            time_us = feed.samples.time_us
            rows = slice(start, start := start + len(time_us))
            gaps_s = np.diff(time_us, prepend=past.state.get("time_us", time_us[0])) / US_PER_S
            chosen, confidence, belief = Decoder().decode(
                self.activities, gaps_s.tolist(), probabilities[rows], feed.state.get("belief")
            )
            decisions = Decisions.of(time_us, names[chosen], confidence, abnormal[rows])
            results.append(Result(decisions, {"past": state, "belief": belief}))
        return results

    def save(self) -> Parts:
        settings = {"activities": self.activities, "antennas": self.antennas}
        return Parts(settings, self.clusters.arrays(), {"classifier": self.classifier.graph})

    @classmethod
    def load(cls, parts: Parts) -> Self:
        return cls(
            tuple(parts.settings["activities"]),
            parts.settings["antennas"],
            Classifier(parts.graphs["classifier"]),
            Clusters.from_arrays(parts.arrays),
        )
