"""``mmwave-fusion``: offsets, and a CNN-BiLSTM for each kind of image, into a final forest.

From "Human Multi-Activities Classification Using mmWave Radar: Feature Fusion in Time-Domain
and PCANet".

Departures:

- Algorithm 2 averages a sample's outputs over five folds, four of which trained on it. Here the
  final classifier learns from out-of-fold outputs only; new windows get the folds' mean.
- A network hands on its probabilities. The paper's one value each is ``fused=label``.
- Singular values say nothing of where or which way, so each image also gives its margins.
  ``margins=false`` is the paper's input. The 16 largest values are kept, not 128.
- Algorithm 5 trains a network over time for each singular value, and then one over their
  outputs. Here the two stages are one network.
- Training is short: AdamW on a one-cycle schedule, with noise on the inputs.
- Equations 14 to 17 are garbled, so the images take their textbook forms.
"""

from collections.abc import Mapping, Sequence
from typing import Annotated, Literal, Self

import msgspec
import numpy as np
from msgspec import Meta

from pipeline import deep
from pipeline.classifiers import Classifier, to_onnx
from pipeline.errors import InputError
from pipeline.options import Options, parse_options
from pipeline.radar.mmwave.fusion import finals
from pipeline.radar.mmwave.fusion.folds import inner_folds
from pipeline.radar.mmwave.fusion.sources import (
    ANGLE,
    OFFSETS,
    RANGE,
    SINGULAR_VALUES,
    FusionFrontEnd,
)
from pipeline.radar.mmwave.time_frequency import IMAGES
from pipeline.radar.recogniser import RadarRecogniser, numbered
from pipeline.radar.windows import examples
from pipeline.recogniser import Parts, Progress
from pipeline.recording import FloatArray, Recording
from pipeline.signals import FMCW

TIME_FREQUENCY = "tf"
SOURCES = (OFFSETS, RANGE, TIME_FREQUENCY, ANGLE)


class Settings(msgspec.Struct):
    classifier: finals.Name = "forest"
    image: Literal["mhs", "stft", "cw", "spwv", "all"] = "mhs"
    sources: str = ",".join(SOURCES)
    fused: Literal["probabilities", "label"] = "probabilities"
    unfused: Annotated[int, Meta(ge=0, le=2 * SINGULAR_VALUES)] = 0
    margins: bool = True
    folds: Annotated[int, Meta(ge=2, le=10)] = 3
    epochs: Annotated[int, Meta(ge=1, le=1000)] = 20


def _final_inputs(
    sources: Mapping[str, FloatArray], outputs: Mapping[str, FloatArray], chosen: Settings
) -> FloatArray:
    def columns(name: str) -> FloatArray:
        if name not in outputs:
            return sources[name] if name == OFFSETS else sources[name][:, : chosen.unfused]
        return outputs[name].argmax(axis=1)[:, None] if chosen.fused == "label" else outputs[name]

    return np.hstack([columns(name) for name in sources], dtype=np.float32)


def _used(front: FusionFrontEnd, chosen: Settings) -> list[str]:
    """Return the sources that were asked for and that this radar supplies."""
    asked = {name.strip() for name in chosen.sources.split(",")}
    if unknown := sorted(asked.difference(SOURCES)):
        raise InputError(f"There is no source {unknown[0]!r}; they are {', '.join(SOURCES)}.")
    used = [name for name in front.shapes if (TIME_FREQUENCY if name in IMAGES else name) in asked]
    if not used:
        raise InputError("A radar with one antenna can't supply the source angle.")
    return used


class Fusion(RadarRecogniser):
    signals = (FMCW,)
    front_end = FusionFrontEnd
    front: FusionFrontEnd

    def __init__(self, parts: Parts) -> None:
        super().__init__(parts)
        self.chosen = msgspec.convert(parts.settings["options"], Settings)
        self.sources = _used(self.front, self.chosen)
        self.networks = {name: Classifier(graph) for name, graph in parts.graphs.items()}
        self.final = self.networks.pop("final")

    @classmethod
    def fit(cls, recordings: Sequence[Recording], options: Options, progress: Progress) -> Self:
        chosen = parse_options(options, Settings)
        deep.check_installed("mmwave-fusion")
        from pipeline.radar.mmwave.fusion.networks import fuse

        images = tuple(IMAGES) if chosen.image == "all" else (chosen.image,)
        front = FusionFrontEnd.fit(recordings)
        front = msgspec.structs.replace(front, images=images, margins=chosen.margins)
        used = _used(front, chosen)
        features, labels, recording = examples(front, recordings, progress)
        classes, people = numbered(labels), np.array([own.group for own in recordings])[recording]
        overlap = round(front.window_s / front.hop_s)
        folds = inner_folds(classes, recording, people, chosen.folds, overlap)
        sources = {name: own for name, own in front.apart(features).items() if name in used}
        fused = [name for name in used if name == ANGLE or not (name == OFFSETS or chosen.unfused)]
        outputs, graphs = {}, {}
        for index, name in enumerate(fused):

            def tell(done: float, index: int = index) -> None:
                progress(f"Fusing {fused[index]}", 0.5 + 0.5 * (index + done) / len(fused))

            outputs[name], graphs[name] = fuse(sources[name], classes, folds, chosen.epochs, tell)
        inputs = _final_inputs(sources, outputs, chosen)
        final = finals.final_classifier(chosen.classifier, int(classes.max()) + 1)
        graphs["final"] = to_onnx(final.fit(inputs, classes), inputs.shape[1])
        settings = cls.settings(front, labels) | {"options": msgspec.to_builtins(chosen)}
        return cls(Parts(settings, graphs=graphs))

    def probabilities(self, features: FloatArray) -> FloatArray:
        apart = self.front.apart(features)
        sources = {name: apart[name] for name in self.sources}
        # One window at a time: rounding would otherwise depend on how frames were batched.
        outputs = {
            name: np.vstack([network.probabilities(window[None]) for window in sources[name]])
            for name, network in self.networks.items()
        }
        return self.final.probabilities(_final_inputs(sources, outputs, self.chosen))
