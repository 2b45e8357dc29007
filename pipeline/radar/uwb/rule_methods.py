"""``cpe-ipca`` and ``ppsa``: reduce, binarise, mine rules, and classify by the rules that match.

From the paper named in `pipeline.radar.uwb.reducers`.

Departures:

- The paper classifies the rules themselves, which says nothing about a new recording. Here a
  rule has an activity as its consequent, is mined from training windows only, and a window is
  described by the rules that it matches.
- The paper reduces single raw responses (``input=raw``), whose phase is random or shows the
  room. By default the input is the window that ``uwb`` describes.
- A component gives two items, high and low.
"""

from abc import abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal, Self

import msgspec
import numpy as np
from msgspec import Meta

from pipeline.activities import in_words
from pipeline.classifiers import Classifier, to_onnx
from pipeline.errors import InputError
from pipeline.options import Options, parse_options
from pipeline.radar.frames import Frames
from pipeline.radar.recogniser import MOST_LEAVES, RadarRecogniser, numbered
from pipeline.radar.uwb.default import UwbFrontEnd
from pipeline.radar.uwb.projection import Projection
from pipeline.radar.uwb.rules import NO_RULE, Miner, Rules, items_of, mine
from pipeline.radar.uwb.vector_space import VectorSpace
from pipeline.radar.windows import examples
from pipeline.recogniser import Parts, Progress, State
from pipeline.recording import BoolArray, FloatArray, Recording
from pipeline.signals import UWB

if TYPE_CHECKING:
    from pandas import DataFrame
    from plotly.graph_objects import Figure

RULES_IN_A_NOTE = 3
Share = Annotated[float, Meta(gt=0, le=1)]
Components = Annotated[int, Meta(ge=1, le=500)]


class RuleOptions(msgspec.Struct):
    classifier: Literal["forest", "vsm"] = "forest"
    input: Literal["motion", "raw"] = "motion"
    miner: Miner = "apriori"
    threshold: Annotated[float, Meta(ge=0, le=100)] = 0.5
    min_support: Share = 0.1
    min_confidence: Share = 0.2
    most_items: Annotated[int, Meta(ge=1, le=8)] = 2
    most_rules: Annotated[int, Meta(ge=1, le=1000)] = 60


class CpeIpcaOptions(RuleOptions):
    clusters: Annotated[int, Meta(ge=2, le=60)] = 20
    components: Components = 50
    variance: Share = 0.99


class PpsaOptions(RuleOptions):
    components: Components = 80
    standardise: bool = True


class RuleFrontEnd(UwbFrontEnd, frozen=True):
    raw_scale: float = 0
    """Above zero, a window is just its newest response, in units of this."""

    def reduce(self, frames: Frames, carry: State) -> tuple[FloatArray, State]:
        if not self.raw_scale:
            return super().reduce(frames, carry)
        flat = frames.reshape(len(frames), -1) / np.float32(self.raw_scale)
        return np.hstack([flat.real, flat.imag]), {}

    def describe(self, rows: FloatArray) -> FloatArray:
        return rows[-1].copy() if self.raw_scale else super().describe(rows)

    def is_frozen(self, rows: FloatArray) -> bool:
        if self.raw_scale:
            return len(rows) > 4 and bool((rows[-4:] == rows[-1]).all())
        return super().is_frozen(rows)


class RuleRecogniser(RadarRecogniser):
    signals = (UWB,)
    front_end = RuleFrontEnd
    options: ClassVar[type[RuleOptions]]

    def __init__(self, parts: Parts) -> None:
        super().__init__(parts)
        self.projection = Projection(*(parts.arrays[name] for name in Projection._fields))
        self.rules = Rules(*(parts.arrays[name] for name in Rules._fields))
        self.threshold = float(parts.settings["threshold"])
        self.classifier: Any
        if parts.graphs:
            self.classifier = Classifier(parts.graphs["classifier"])
        else:
            self.classifier = VectorSpace(*(parts.arrays[name] for name in VectorSpace._fields))

    @staticmethod
    @abstractmethod
    def reducer(options: Any) -> Any: ...

    @classmethod
    def fit(cls, recordings: Sequence[Recording], options: Options, progress: Progress) -> Self:
        from sklearn.ensemble import RandomForestClassifier

        chosen = parse_options(options, cls.options)
        front = RuleFrontEnd.fit(recordings)
        if chosen.input == "raw":
            largest = float(np.abs(recordings[0].samples.values[:100]).max())
            front = msgspec.structs.replace(front, raw_scale=largest or 1.0)
        features, labels, _ = examples(front, recordings, progress)
        progress("Reducing", 0.5)
        reducer = cls.reducer(chosen).fit(features.astype(np.float64))
        items, numbers = items_of(reducer.transform(features), chosen.threshold), numbered(labels)
        progress("Mining rules", 0.7)
        names = ("miner", "min_support", "min_confidence", "most_items", "most_rules")
        rules = mine(items, numbers, **{name: getattr(chosen, name) for name in names})
        if not len(rules.activity):
            raise InputError(NO_RULE)
        matches, graphs = rules.matches(items), {}
        arrays = reducer.projection_._asdict() | rules._asdict()
        arrays["variance"] = reducer.explained_variance_ratio_
        arrays["signal_variance"] = reducer.signal_variance_ratio_
        if chosen.classifier == "vsm":
            arrays |= VectorSpace.fit(matches, numbers)._asdict()
        else:
            forest = RandomForestClassifier(
                max_leaf_nodes=MOST_LEAVES, class_weight="balanced", random_state=0
            )
            graphs["classifier"] = to_onnx(forest.fit(matches, numbers), matches.shape[1])
        settings = cls.settings(front, labels) | {"threshold": chosen.threshold}
        return cls(Parts(settings, arrays, graphs))

    def _matches(self, features: FloatArray) -> BoolArray:
        return self.rules.matches(items_of(self.projection(features), self.threshold))

    def probabilities(self, features: FloatArray) -> FloatArray:
        chances: FloatArray = self.classifier.probabilities(self._matches(features))
        return chances

    def note(self, features: FloatArray, activity: str) -> str:
        if activity not in self.activities:
            return ""
        rules = self.rules
        own = rules.activity == self.activities.index(activity)
        matched = np.flatnonzero(own & self._matches(features[None])[0]).tolist()
        best = "; ".join(
            f"{rules.condition_words(rule)} "
            f"(confidence {rules.confidence[rule]:.2f}, lift {rules.lift[rule]:.1f})"
            for rule in matched[:RULES_IN_A_NOTE]
        )
        count = f"{len(matched)} of {own.sum()} rules for {in_words(activity).lower()} matched"
        return f"{count}: {best}" if best else count

    def rule_table(self) -> "DataFrame":
        return self.rules.table(self.activities)

    def figures(self) -> "dict[str, Figure]":
        from pipeline.radar.uwb import figures

        shares = (self.parts.arrays[name] for name in ("variance", "signal_variance"))
        return {
            "Explained variance": figures.variance(*shares),
            "Rules by support, confidence and lift": figures.strength(self.rules, self.activities),
            "Rule network": figures.network(self.rules, self.activities),
        }


class CpeIpcaRules(RuleRecogniser):
    options = CpeIpcaOptions

    @staticmethod
    def reducer(options: CpeIpcaOptions) -> Any:
        from pipeline.radar.uwb.reducers import CpeIpca

        return CpeIpca(options.clusters, options.components, options.variance)


class PpsaRules(RuleRecogniser):
    options = PpsaOptions

    @staticmethod
    def reducer(options: PpsaOptions) -> Any:
        from pipeline.radar.uwb.reducers import Ppsa

        return Ppsa(options.components, options.standardise)
