"""The default method's classifier: a vote of boosted trees, a forest and logistic regression.

Every room has its own, so it is held as plain arrays: an ONNX Runtime session for each would take
many times the memory.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from pipeline.recording import FloatArray
from pipeline.rfid import trees
from pipeline.rfid.rounding import exp
from pipeline.rfid.trees import Boosted, Forest

SHARES = {"boosted": 0.3, "forest": 0.45, "linear": 0.25}
# About this many rows are judged at a time, so that the work stays in the processor's cache.
BLOCK_ROWS = 400


@dataclass(frozen=True)
class Vote:
    mean: FloatArray
    """Shape (n_features,), like ``spread``: all three voters read standardised features."""
    spread: FloatArray
    slopes: FloatArray
    """Shape (n_classes, n_features)."""
    intercepts: FloatArray
    boosted: Boosted
    forest: Forest

    def __post_init__(self) -> None:
        n_classes, n_features = self.slopes.shape
        classes = {self.intercepts.shape, self.boosted.score.shape[:1], self.forest.mixes.shape[1:]}
        if (
            classes != {(n_classes,)}
            or {self.mean.shape, self.spread.shape} != {(n_features,)}
            or not 0 <= self.boosted.feature.min() <= self.boosted.feature.max() < n_features
            or self.forest.width > n_features
            or self.spread.min() <= 0
        ):
            raise ValueError("the parts of its classifier do not fit")

    @classmethod
    def of(cls, fitted: Any) -> Self:
        """Take a scikit-learn pipeline of a scaler and the voters in `SHARES`."""
        scaler, voters = fitted[0], fitted[-1].named_estimators_
        linear = voters["linear"]
        slopes, intercepts = linear.coef_, linear.intercept_
        if len(slopes) == 1:
            slopes, intercepts = np.vstack([0 * slopes, slopes]), np.append(0, intercepts)
        return cls(
            scaler.mean_.astype(np.float32),
            scaler.scale_.astype(np.float32),
            slopes.astype(np.float32, order="C"),
            intercepts.astype(np.float32),
            Boosted.of(voters["boosted"]),
            Forest.of(voters["forest"]),
        )

    def arrays(self) -> dict[str, NDArray[Any]]:
        return (
            {name: getattr(self, name) for name in ("mean", "spread", "slopes", "intercepts")}
            | {f"boosted_{name}": array for name, array in vars(self.boosted).items()}
            | {f"forest_{name}": array for name, array in self.forest.arrays().items()}
        )

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]]) -> Self:
        def read(name: str, dtype: Any = np.float32) -> NDArray[Any]:
            return arrays[name].astype(dtype, order="C", casting="safe", copy=False)

        return cls(
            read("mean"),
            read("spread"),
            read("slopes"),
            read("intercepts"),
            Boosted(
                read("boosted_feature", np.intp),
                read("boosted_threshold"),
                read("boosted_rules_out", np.uint16),
                read("boosted_score"),
            ),
            Forest(
                read("forest_feature", np.int16), read("forest_threshold"), read("forest_mixes")
            ),
        )


def probabilities(
    votes: Sequence[Vote], lengths: Sequence[int], features: FloatArray
) -> FloatArray:
    """Map (n_rows, n_features) to (n_rows, n_classes); each vote judges its length of rows.

    A row's result does not depend on the others, to the last bit.
    """
    return np.concatenate([_judge(block) for block in _blocks(votes, lengths, features)])


def _blocks(
    votes: Sequence[Vote], lengths: Sequence[int], features: FloatArray
) -> Iterator[Sequence[tuple[Vote, FloatArray]]]:
    block, held = [], 0
    for vote, (start, stop) in zip(votes, pairwise(accumulate(lengths, initial=0)), strict=True):
        for first in range(start, stop, BLOCK_ROWS):
            rows = features[first : min(first + BLOCK_ROWS, stop)]
            block.append((vote, (rows - vote.mean) / vote.spread))
            if (held := held + len(rows)) >= BLOCK_ROWS:
                yield block
                block, held = [], 0
    if block:
        yield block


def _judge(block: Sequence[tuple[Vote, FloatArray]]) -> FloatArray:
    boosted = [vote.boosted.scores(rows) for vote, rows in block]
    # A matrix product would round differently for different numbers of rows.
    linear = [(rows[:, None] * vote.slopes).sum(axis=2) + vote.intercepts for vote, rows in block]
    forests = trees.probabilities(
        [vote.forest for vote, _ in block],
        [0, *accumulate(len(rows) for _, rows in block)],
        np.concatenate([rows for _, rows in block]),
    )
    voted: FloatArray = (
        SHARES["boosted"] * _softmax(np.concatenate(boosted))
        + SHARES["forest"] * forests
        + SHARES["linear"] * _softmax(np.concatenate(linear))
    )
    return voted.astype(np.float32)


def _softmax(scores: FloatArray) -> FloatArray:
    odds = exp(scores - scores.max(axis=1, keepdims=True))
    shares: FloatArray = odds / odds.sum(axis=1, keepdims=True)
    return shares
