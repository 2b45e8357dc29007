"""``wgf-ln``, after "A novel WGF-LN based edge driven intelligence for wearable devices in
human activity recognition". The paper is vague, so these readings are ours:

- MIBA takes the mode within each window, so a dropout keeps the posture around it.
- Integration puts every source on a 50 Hz grid. The paper's 1 Hz would erase steps and falls.
- E-C-D takes k from the entropy, and a value becomes its interval's centre.
- BD-GEO judges a subset by a linear discriminant on held-out people.
- The scatter matrix whitens the chosen features; it is not itself the network's input.
- Each block of the LegoNet is trained by its own Sinkhorn loss.
- Training sees varied copies of each window, and live decisions follow a Markov chain, as
  they do for ``imu``.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import msgspec
import numpy as np

from pipeline import deep
from pipeline.classifiers import Classifier
from pipeline.options import Options, parse_options
from pipeline.recogniser import Parts, Progress
from pipeline.recording import FloatArray, IntArray, Recording
from pipeline.wearable.classifier import WindowClassifier
from pipeline.wearable.examples import examples
from pipeline.wearable.wgf_ln.stages import Settings, Stages
from pipeline.wearable.windows import Windows

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

POINTS_EACH = 40
# So many windows at a time stay in the processor's cache.
AT_ONCE = 32


@dataclass(frozen=True)
class WgfLn(WindowClassifier):
    activities: tuple[str, ...]
    ups: FloatArray
    stages: Stages
    network: Classifier
    points: FloatArray
    """For the scatter plots: the chosen features' means in some training windows."""
    point_classes: IntArray

    @classmethod
    def fit(cls, recordings: Sequence[Recording], options: Options, progress: Progress) -> Self:
        settings = parse_options(options, Settings)
        deep.check_installed("wgf-ln")
        from pipeline.wearable.wgf_ln import export, legonet

        progress("Cutting windows", 0)
        taught = examples(recordings)
        stages, inputs, classes = Stages.fit(
            taught, settings, lambda stage, done: progress(stage, 0.3 * done)
        )
        blocks = legonet.train(
            inputs, classes, settings, lambda stage, done: progress(stage, 0.3 + 0.7 * done)
        )
        network = Classifier(export.to_onnx(blocks, *inputs.shape[1:]))

        members = [np.flatnonzero(taught.classes == i) for i in range(len(taught.activities))]
        shown = np.concatenate([own[:: 1 + len(own) // POINTS_EACH] for own in members])
        values = taught.values[shown]
        features = stages.features(values, np.ones(values.shape[::2], bool))[:, stages.chosen]
        points = features[:, :, features.shape[2] // 2 :].mean(axis=2).astype(np.float16)
        return cls(taught.activities, taught.ups, stages, network, points, taught.classes[shown])

    def chances(self, windows: Windows) -> FloatArray:
        parts = (slice(start, start + AT_ONCE) for start in range(0, len(windows), AT_ONCE))
        features = (self.stages.features(windows.values[p], windows.measured[p]) for p in parts)
        return np.concatenate([self.network.probabilities(self.stages.inputs(f)) for f in features])

    def figures(self) -> "dict[str, Figure]":
        from pipeline.wearable.wgf_ln.figures import chosen_figure, matrix_figure

        names, chosen = self.stages.names, self.stages.chosen
        return {
            "Chosen features": chosen_figure(names, chosen),
            "Scatter-plot matrix": matrix_figure(
                [names[i] for i in chosen], self.points, self.point_classes, self.activities
            ),
        }

    def save(self) -> Parts:
        stages = self.stages
        settings = {
            "activities": self.activities,
            "stages": msgspec.to_builtins(stages.settings),
            "has_gyroscope": stages.has_gyroscope,
        }
        arrays = {
            "ups": self.ups,
            "chosen": stages.chosen,
            "mean": stages.mean,
            "whitening": stages.whitening,
            "points": self.points,
            "point_classes": self.point_classes,
            **{f"centres_{channel}": own for channel, own in enumerate(stages.centres)},
        }
        return Parts(settings, arrays, {"legonet": self.network.graph})

    @classmethod
    def load(cls, parts: Parts) -> Self:
        settings, arrays = parts.settings, parts.arrays
        stages = Stages(
            msgspec.convert(settings["stages"], Settings),
            [arrays[f"centres_{channel}"] for channel in range(6)],
            arrays["chosen"],
            arrays["mean"],
            arrays["whitening"],
            settings["has_gyroscope"],
        )
        return cls(
            tuple(settings["activities"]),
            arrays["ups"],
            stages,
            Classifier(parts.graphs["legonet"]),
            arrays["points"],
            arrays["point_classes"],
        )
