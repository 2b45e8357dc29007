"""The vector space model: a window is a document, and the rules that it matches are its words."""

from typing import NamedTuple, Self

import numpy as np

from pipeline.recording import BoolArray, FloatArray, IntArray

SHARPNESS = 10


def _unit(rows: FloatArray) -> FloatArray:
    units: FloatArray = rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-12)
    return units


class VectorSpace(NamedTuple):
    weights: FloatArray
    """Each rule's inverse document frequency."""
    class_vectors: FloatArray

    @classmethod
    def fit(cls, matches: BoolArray, labels: IntArray) -> Self:
        weights = np.log((1 + len(matches)) / (1 + matches.sum(axis=0))) + 1
        documents = _unit(matches * weights)
        means = np.array([documents[labels == label].mean(axis=0) for label in np.unique(labels)])
        return cls(weights, _unit(means))

    def probabilities(self, matches: BoolArray) -> FloatArray:
        """Return a softmax of the cosine to each class; even odds where no rule matches."""
        odds = np.exp(SHARPNESS * _unit(matches * self.weights) @ self.class_vectors.T)
        shares: FloatArray = odds / odds.sum(axis=1, keepdims=True)
        return shares
