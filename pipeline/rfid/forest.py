"""Deep trees at eight bytes a node, walked a level at a time for many rooms at once."""

from collections.abc import Sequence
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


def round_down(threshold: Any) -> FloatArray:
    """Return the float32 that splits float32 values just as ``threshold`` does."""
    near = np.asarray(threshold, np.float32)
    return np.where(near > threshold, np.nextafter(near, np.float32(-np.inf)), near)


class Forest:
    """Nodes are listed level by level across all trees, so the children of a split are implied.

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
