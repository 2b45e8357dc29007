"""HS-WSFE and BD-GEO, as scikit-learn transformers."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import gen_batches
from sklearn.utils.validation import check_is_fitted, validate_data

from pipeline.recogniser import quietly
from pipeline.recording import BoolArray, FloatArray
from pipeline.wearable.wgf_ln import bd_geo, scattering

FLOATS = (np.float64, np.float32)
BATCH_ROWS = 256


class HsWsfe(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Wavelet scattering of rows that hold ``n_channels`` signals, one after the other.

    Each of the 16 paths of each channel is averaged over ``n_moments`` equal stretches of time.
    """

    def __init__(self, n_channels: int = 6, n_moments: int = 2) -> None:
        self.n_channels = n_channels
        self.n_moments = n_moments

    def fit(self, X: Any, y: Any = None) -> Self:
        X = validate_data(self, X, dtype=FLOATS)
        if X.shape[1] % self.n_channels:
            raise ValueError(f"{X.shape[1]} columns are not {self.n_channels} equal channels.")
        self._n_features_out = len(scattering.PATHS) * self.n_channels * self.low_pass().shape[1]
        return self

    def low_pass(self) -> FloatArray:
        """Return the matrix from a channel's samples to its moments."""
        symlet = scattering.symlet_low_pass(self.n_features_in_ // self.n_channels)
        stretches = np.array_split(symlet, min(self.n_moments, symlet.shape[1]), axis=1)
        return np.column_stack([stretch.mean(axis=1) for stretch in stretches])

    def transform(self, X: Any) -> FloatArray:
        check_is_fitted(self, "n_features_in_")
        X = validate_data(self, X, dtype=FLOATS, reset=False)
        values, low_pass = X.reshape(len(X), self.n_channels, -1), self.low_pass()
        parts = (
            scattering.scatter(values[own], low_pass) for own in gen_batches(len(X), BATCH_ROWS)
        )
        return np.concatenate(list(parts)).reshape(len(X), -1)


class BdGeo(SelectorMixin, BaseEstimator):  # type: ignore[misc]
    """Keep the columns that a golden eagle search with binomial steps finds best.

    A subset is judged on held-out ``groups`` or, without them, on held-out runs of rows.
    ``convergence_`` is the least cost after each one that was tried.
    """

    def __init__(self, n_flights: int = bd_geo.FLIGHTS, random_state: int | None = 0) -> None:
        self.n_flights = n_flights
        self.random_state = random_state

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        X, y = validate_data(self, X, y, ensure_min_samples=2)
        people = np.asarray([""] * len(X) if groups is None else groups)
        cost = bd_geo.Logged(
            bd_geo.held_out_cost(X[:, :, None], np.unique(y, return_inverse=True)[1], people)
        )
        rng = np.random.default_rng(self.random_state)
        self.support_ = bd_geo.search(cost, X.shape[1], rng, quietly, flights=self.n_flights)
        self.convergence_ = cost.curve()
        return self

    def _get_support_mask(self) -> BoolArray:
        check_is_fitted(self)
        return self.support_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags
