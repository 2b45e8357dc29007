"""CPE-IPCA and PPSA, as scikit-learn transformers.

From Sahel Gozin, Sedaghat and Siddavaatam, "Human Activity Recognition via Ultra-Wideband Data:
A Framework for Dimensionality Reduction, Pattern Discovery, and Predictive Modeling".

Departures:

- Equation 8 is not a correct update of a covariance, so `IncrementalPCA` is used.
- Clusters come from absolute correlation, so members may be opposite and would cancel in a
  plain average. Each takes the sign that agrees with its cluster.
- The paper's share of variance is of the expanded features. The share of the signal that the
  components keep is reported too.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA, IncrementalPCA
from sklearn.preprocessing import StandardScaler
from sklearn.utils import gen_batches
from sklearn.utils.validation import check_is_fitted, validate_data

from pipeline.radar.uwb.projection import Projection, with_products
from pipeline.recording import FloatArray

BATCH_ROWS = 2048
FLOATS = (np.float64, np.float32)
Batches = Callable[[], Iterable[FloatArray]]


class Reducer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    projection_: Projection
    explained_variance_ratio_: FloatArray
    """Each kept component's share of the variance that PCA was given."""
    signal_variance_ratio_: FloatArray
    """The share of the standardised input that each explains, by linear regression."""

    @property
    def _n_features_out(self) -> int:
        return int(self.projection_.components.shape[1])

    def transform(self, X: Any) -> FloatArray:
        check_is_fitted(self, "projection_")
        X = validate_data(self, X, dtype=FLOATS, reset=False)
        return np.vstack([self.projection_(X[rows]) for rows in gen_batches(len(X), BATCH_ROWS)])


def _deviations(variances: FloatArray) -> FloatArray:
    """A component with no variance is left small, not blown up into noise."""
    deviations: FloatArray = np.sqrt(np.maximum(variances, variances.max() * 1e-10 + 1e-30))
    return deviations


class Ppsa(Reducer):
    """PCA of standardised features, then standardised scores; plain PCA without the last step."""

    def __init__(self, n_components: int = 80, standardise: bool = True) -> None:
        self.n_components = n_components
        self.standardise = standardise

    def fit(self, X: Any, y: Any = None) -> Self:
        X = validate_data(self, X, dtype=FLOATS, ensure_min_samples=2)
        scaler = StandardScaler().fit(X)
        count = min(self.n_components, len(X) - 1, X.shape[1])
        pca = PCA(count, random_state=0).fit(scaler.transform(X))
        scales = _deviations(pca.explained_variance_) if self.standardise else 1
        self.projection_ = Projection(
            scaler.mean_, scaler.scale_, np.zeros((0, 0)), pca.mean_, pca.components_.T / scales
        )
        self.explained_variance_ratio_ = pca.explained_variance_ratio_
        self.signal_variance_ratio_ = pca.explained_variance_ratio_
        return self


class CpeIpca(Reducer):
    """Average clusters of correlated features, add their products, and reduce incrementally.

    It keeps the fewest components that hold ``variance``, and at most ``n_components``.
    """

    def __init__(
        self, n_clusters: int = 20, n_components: int = 50, variance: float = 0.99
    ) -> None:
        self.n_clusters = n_clusters
        self.n_components = n_components
        self.variance = variance

    def fit(self, X: Any, y: Any = None) -> Self:
        X = validate_data(self, X, dtype=FLOATS, ensure_min_samples=2)
        return self.fit_batches(lambda: (X[rows] for rows in gen_batches(len(X), BATCH_ROWS)))

    def fit_batches(self, batches: Batches) -> Self:
        """Fit in three passes over ``batches()``, in memory that does not grow with the rows."""
        count, mean, scale, correlation = _correlate(batches())
        self.n_features_in_ = len(mean)
        averages = self._averages(correlation)
        weights, offset = averages / scale[:, None], (mean / scale) @ averages

        pca = IncrementalPCA(min(count, with_products(offset[None]).shape[1], BATCH_ROWS))
        for clustered in _at_least(BATCH_ROWS, (batch @ weights - offset for batch in batches())):
            pca.partial_fit(with_products(clustered))
        enough = np.searchsorted(np.cumsum(pca.explained_variance_ratio_), self.variance) + 1
        kept = slice(min(int(enough), self.n_components))
        components = pca.components_[kept].T / _deviations(pca.explained_variance_[kept])
        self.projection_ = Projection(mean, scale, averages, pca.mean_, components)
        self.explained_variance_ratio_ = pca.explained_variance_ratio_[kept]

        # Scores are uncorrelated and standard, so each explains its squared correlation.
        shared = np.zeros((components.shape[1], len(mean)))
        for batch in batches():
            scores = (with_products(batch @ weights - offset) - pca.mean_) @ components
            shared += scores.T @ (batch - mean)
        explained = ((shared / scale) ** 2).sum(axis=1) / count / (count - 1)
        self.signal_variance_ratio_ = explained / max(np.trace(correlation), 1)
        return self

    def _averages(self, correlation: FloatArray) -> FloatArray:
        profiles = np.abs(correlation).astype(np.float32)
        count = min(self.n_clusters, len(profiles))
        self.clusters_ = KMeans(count, n_init=1, random_state=0).fit_predict(profiles)
        columns = []
        for cluster in np.unique(self.clusters_):
            members = np.flatnonzero(self.clusters_ == cluster)
            within = correlation[np.ix_(members, members)]
            typical = within[np.abs(within).sum(axis=1).argmax()]
            column = np.zeros(len(profiles))
            column[members] = np.where(typical < 0, -1, 1) / len(members)
            columns.append(column)
        return np.column_stack(columns)


def _correlate(batches: Iterable[FloatArray]) -> tuple[int, FloatArray, FloatArray, FloatArray]:
    """Return the count of rows, each feature's mean and deviation, and their correlations."""
    count = 0
    origin: Any = None
    sums: Any = 0
    products: Any = 0
    for batch in batches:
        # Measured from near the mean, single precision is enough for one batch's products.
        origin = batch.mean(axis=0, dtype=np.float64) if origin is None else origin
        near = (batch - origin).astype(np.float32)
        count += len(batch)
        sums += near.sum(axis=0, dtype=np.float64)
        products += (near.T @ near).astype(np.float64)
    if count < 2:
        raise ValueError("CPE-IPCA needs at least two rows")
    shift = sums / count
    covariance = products / count - np.outer(shift, shift)
    deviation = np.sqrt(np.diag(covariance).clip(0))
    scale = np.where(deviation > 1e-7 * np.abs(origin), deviation, 1)
    return count, origin + shift, scale, covariance / scale / scale[:, None]


def _at_least(rows: int, batches: Iterable[FloatArray]) -> Iterator[FloatArray]:
    """Join small batches, as incremental PCA needs more rows than components to start."""
    held: list[FloatArray] = []
    for batch in batches:
        held.append(batch)
        if sum(map(len, held)) >= rows:
            yield np.vstack(held)
            held = []
    if held:
        yield np.vstack(held)
