"""A fitted reduction as plain arrays, so that serving needs no scikit-learn."""

from typing import NamedTuple

import numpy as np

from pipeline.recording import FloatArray


def with_products(values: FloatArray) -> FloatArray:
    """Append the product of every pair of columns (equation 5)."""
    left, right = np.triu_indices(values.shape[1], 1)
    return np.hstack([values, values[:, left] * values[:, right]])


class Projection(NamedTuple):
    mean: FloatArray
    scale: FloatArray
    averages: FloatArray
    """Shape (n_features, n_clusters); empty where features are not clustered and expanded."""
    centre: FloatArray
    components: FloatArray
    """Shape (n_expanded, n_components), with any scaling of the scores folded in."""

    def __call__(self, features: FloatArray) -> FloatArray:
        values: FloatArray = (features - self.mean) / self.scale
        if self.averages.size:
            values = with_products(values @ self.averages)
        scores: FloatArray = (values - self.centre) @ self.components
        return scores


def knee(shares: FloatArray) -> int:
    """Return the count of components at which their summed ``shares`` bends most."""
    summed = np.cumsum(shares)
    return int((summed - np.linspace(summed[0], summed[-1], len(summed))).argmax()) + 1
