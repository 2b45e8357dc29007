"""scikit-learn's trees as plain arrays, which are quick to ask and safe to store."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from pipeline.recording import FloatArray, IntArray

MAX_TREES, MAX_DEPTH, MAX_NODES = 200, 64, 2**21
LEAF = -1
# A node is one integer, so that a step is one look-up. From the top, its bits hold the left child,
# the feature counted from 1, and the threshold. A leaf is its own child, and has feature 0.
CHILD_SHIFT, FEATURE_SHIFT, FEATURE_MASK = 42, 32, 2**10 - 1
# Setting aside the walkers that have arrived costs as much as a step, so it is done only so often.
FIRST_STEPS, LATER_STEPS = 11, 4
# Of boosted trees.
LEAVES, MAX_ROUNDS = 12, 100


def round_down(threshold: Any) -> FloatArray:
    """Return the float32 that splits float32 values just as ``threshold`` does."""
    near = np.asarray(threshold, np.float32)
    return np.where(near > threshold, np.nextafter(near, np.float32(-np.inf)), near)


class Forest:
    """Deep trees at eight bytes a node, walked a level at a time for many rooms at once.

    Nodes are listed level by level across all trees, so the children of a split are implied.

    ``feature`` is `LEAF` for a leaf, whose ``threshold`` is then its row in ``mixes``, the
    class probabilities of shape (n_mixes, n_classes).
    """

    def __init__(
        self, feature: NDArray[np.int16], threshold: FloatArray, mixes: FloatArray
    ) -> None:
        splits, leaves = np.flatnonzero(feature != LEAF), np.flatnonzero(feature == LEAF)
        self.n_trees, self.mixes = len(leaves) - len(splits), mixes
        # Where the last level ends. A node beyond it has no parent, or is too deep.
        end = 0
        for _ in range(MAX_DEPTH + 1):
            end = self.n_trees + 2 * int(splits.searchsorted(end))
        mix = threshold.take(leaves)
        if not (
            feature.shape == threshold.shape == (end,)
            and 0 < self.n_trees <= MAX_TREES
            and end <= MAX_NODES
            and LEAF <= feature.min() <= feature.max() < FEATURE_MASK
            and 0 <= mix.min() <= mix.max() < len(mixes)
            and 0 <= mixes.min() <= mixes.max() <= 1
        ):
            raise ValueError("its forest is malformed")
        self.width = int(feature.max()) + 1
        self._nodes = nodes = np.empty(end, np.int64)
        nodes[leaves], nodes[splits] = leaves, np.arange(self.n_trees, end, 2)
        nodes <<= CHILD_SHIFT - FEATURE_SHIFT
        nodes |= feature - LEAF
        nodes <<= FEATURE_SHIFT
        nodes |= threshold.view(np.uint32)

    @classmethod
    def of(cls, fitted: Any) -> Self:
        """Take the trees of a scikit-learn forest."""
        trees = [estimator.tree_ for estimator in fitted.estimators_]
        sizes = [tree.node_count for tree in trees]
        roots = np.cumsum([0, *sizes[:-1]])
        left, right, feature, threshold, value = (
            np.concatenate([getattr(tree, name) for tree in trees])
            for name in ("children_left", "children_right", "feature", "threshold", "value")
        )
        is_leaf = left < 0
        children = np.column_stack([left, right]) + np.repeat(roots, sizes)[:, None]
        levels = [roots]
        while len(level := levels[-1]):
            levels.append(children[level[~is_leaf[level]]].ravel())
        order = np.concatenate(levels)
        mixes, threshold[is_leaf] = np.unique(value[is_leaf, 0], axis=0, return_inverse=True)
        feature[is_leaf] = LEAF
        return cls(
            feature[order].astype(np.int16), round_down(threshold[order]), mixes.astype(np.float32)
        )

    def arrays(self) -> dict[str, NDArray[Any]]:
        feature = (_columns(self._nodes) + LEAF).astype(np.int16)
        return {"feature": feature, "threshold": _thresholds(self._nodes), "mixes": self.mixes}


def probabilities(forests: Sequence[Forest], edges: Sequence[int], rows: FloatArray) -> FloatArray:
    """Return the mean over trees, where ``forests[i]`` judges ``rows[edges[i]:edges[i + 1]]``."""
    # Leaves read a first column that is under every threshold, and so stay where they are.
    table = np.hstack([np.full((len(rows), 1), -np.inf, np.float32), rows])
    n_trees = np.repeat([forest.n_trees for forest in forests], np.diff(edges))
    firsts = np.concatenate([[0], np.cumsum(n_trees)])
    bounds = firsts[edges]
    # There is a walker for each row in each tree.
    walker = np.arange(firsts[-1])
    at = walker - np.repeat(firsts[:-1], n_trees)
    row_start = np.repeat(np.arange(0, table.size, table.shape[1]), n_trees)
    mix = np.empty(len(walker), np.intp)
    steps = FIRST_STEPS
    while len(walker):
        spans = zip(forests, pairwise(walker.searchsorted(bounds).tolist()), strict=True)
        nodes = np.empty_like(at)
        look_ups = [(f._nodes.take, at[a:b], nodes[a:b]) for f, (a, b) in spans if a < b]
        for _ in range(steps):
            for take, own, found in look_ups:
                take(own, None, found, "clip")
            column, threshold = _columns(nodes), _thresholds(nodes)
            goes_right = table.take(row_start + column, mode="clip") > threshold
            np.add(nodes >> CHILD_SHIFT, goes_right, out=at)
        arrived, going = np.flatnonzero(column == 0), np.flatnonzero(column != 0)
        mix[walker[arrived]] = threshold[arrived]
        walker, at, row_start, steps = walker[going], at[going], row_start[going], LATER_STEPS
    mixes = [
        forest.mixes.take(mix[a:b], axis=0)
        for forest, (a, b) in zip(forests, pairwise(bounds.tolist()), strict=True)
    ]
    means: FloatArray = np.add.reduceat(np.concatenate(mixes), firsts[:-1]) / n_trees[:, None]
    return means


def _columns(nodes: IntArray) -> IntArray:
    return (nodes >> FEATURE_SHIFT) & FEATURE_MASK


def _thresholds(nodes: IntArray) -> FloatArray:
    return nodes.astype(np.uint32).view(np.float32)


@dataclass(frozen=True)
class Boosted:
    """Boosted trees, which are so small that it is quickest to ask all their questions at once.

    Each answer of "go right" rules out the leaves on that split's left, and a row ends in the
    leftmost leaf that remains (QuickScorer: Lucchese and others, 2015).
    """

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
