"""Boosted trees, which are so small that it is quickest to ask all their questions at once.

Each answer of "go right" rules out the leaves on that split's left, and a row ends in the
leftmost leaf that remains (QuickScorer: Lucchese and others, 2015).
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from pipeline.recording import FloatArray
from pipeline.rfid.forest import round_down

LEAVES = 12
MAX_ROUNDS = 100


@dataclass(frozen=True)
class Boosted:
    feature: NDArray[np.intp]
    """Shape (LEAVES - 1, n_classes, n_rounds), like the next two: a tree for each class a round."""
    threshold: FloatArray
    rules_out: NDArray[np.uint16]
    """A bit for each leaf on the split's left."""
    score: FloatArray
    """Shape (n_classes, n_rounds, LEAVES)."""

    def __post_init__(self) -> None:
        splits = (LEAVES - 1, *self.score.shape[:2])
        if (
            {self.feature.shape, self.threshold.shape, self.rules_out.shape} != {splits}
            or self.score.shape[2:] != (LEAVES,)
            or splits[2] > MAX_ROUNDS
            or (self.rules_out >> (LEAVES - 1)).any()
        ):
            raise ValueError("its boosted trees are malformed")

    @classmethod
    def of(cls, fitted: Any) -> Self:
        """Take the trees of a scikit-learn ``HistGradientBoostingClassifier``.

        It has no public way to read them, so requirements.txt caps its version. Raise the cap
        once ``test_the_vote_agrees_with_scikit_learn`` passes on the new one.
        """
        shape = (len(fitted.classes_), fitted.n_iter_)
        splits = (LEAVES - 1, *shape)
        boosted = cls(
            np.zeros(splits, np.intp),
            np.zeros(splits, np.float32),
            np.zeros(splits, np.uint16),
            np.zeros((*shape, LEAVES), np.float32),
        )
        # Of two classes only the second has trees, and the first scores nothing.
        first = shape[0] - fitted.n_trees_per_iteration_
        for turn, trees in enumerate(fitted._predictors):
            for target, tree in enumerate(trees, first):
                boosted._plant((target, turn), tree.nodes, 0, 0)
        boosted.score[first:, 0] += fitted._baseline_prediction.reshape(-1, 1)
        return boosted

    def _plant(self, tree: tuple[int, int], nodes: Any, index: int, leftmost: int) -> int:
        """Copy a subtree, numbering its leaves from ``leftmost``; return the next number."""
        node = nodes[index]
        if node["is_leaf"]:
            self.score[*tree, leftmost] = node["value"]
            return leftmost + 1
        middle = self._plant(tree, nodes, node["left"], leftmost)
        split = (middle - 1, *tree)
        self.feature[split] = node["feature_idx"]
        self.threshold[split] = round_down(node["num_threshold"])
        self.rules_out[split] = 2**middle - 2**leftmost
        return self._plant(tree, nodes, node["right"], middle)

    def scores(self, rows: FloatArray) -> FloatArray:
        """Map (n_rows, n_features) to log odds, shape (n_rows, n_classes)."""
        goes_right = rows.take(self.feature, axis=1, mode="wrap") > self.threshold
        out = np.bitwise_or.reduce(goes_right * self.rules_out, axis=1)
        leaf = np.bitwise_count(out & ~(out + 1))
        firsts = np.arange(0, self.score.size, LEAVES).reshape(leaf.shape[1:])
        scores: FloatArray = self.score.take(firsts + leaf).sum(axis=2)
        return scores
