"""Clusters of ordinary readings: k-means++, with k chosen at the elbow."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from pipeline.recording import BoolArray, FloatArray, IntArray

MOST_CLUSTERS = 10
# The elbow and the centres are no different for more rows than this.
MOST_ROWS = 4000


@dataclass(frozen=True)
class Clusters:
    scale: FloatArray
    """Shape (n_columns,): each column's spread."""
    centres: FloatArray
    """Shape (k, n_columns), in units of ``scale``."""
    reach: FloatArray
    """A scalar: a row that is further than this from every centre is abnormal."""

    @classmethod
    def fit(cls, rows: FloatArray, *, outlier_share: float, margin: float = 1) -> Self:
        """Cluster ``rows``, and reach ``margin`` times as far as all but the outliers lie."""
        scale = np.maximum(rows.std(axis=0, dtype=np.float64), 0.01)
        fits = fits_by_size(rows / scale)
        centres = fits[elbow(np.array([fit.inertia_ for fit in fits]))].cluster_centers_
        distances = cls(scale, centres, np.array(0.0)).distances(rows)
        return cls(scale, centres, np.array(margin * np.quantile(distances, 1 - outlier_share)))

    @classmethod
    def by_row(cls, several: Sequence[Self], owner: IntArray) -> Self:
        """Return clusters that judge row ``i`` as ``several[owner[i]]`` does."""
        sizes = np.array([[len(clusters.centres)] for clusters in several])
        # Those with fewer centres repeat some, which changes no distance.
        padded = sizes.cumsum(axis=0) - sizes + np.arange(sizes.max()) % sizes
        return cls(
            np.array([clusters.scale for clusters in several])[owner],
            np.concatenate([clusters.centres for clusters in several])[padded][owner],
            np.array([clusters.reach for clusters in several])[owner],
        )

    def distances(self, rows: FloatArray) -> FloatArray:
        """Return each row's distance to the nearest centre."""
        offsets = (rows / self.scale)[:, None] - self.centres
        distances: FloatArray = np.sqrt(np.square(offsets).sum(axis=2).min(axis=1))
        return distances

    def abnormal(self, rows: FloatArray) -> BoolArray:
        return self.distances(rows) > self.reach

    def arrays(self) -> dict[str, NDArray[Any]]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @classmethod
    def from_arrays(cls, arrays: dict[str, NDArray[Any]]) -> Self:
        return cls(*(arrays[field.name].astype(np.float64) for field in fields(cls)))


def fits_by_size(rows: FloatArray) -> list[Any]:
    """Return k-means++ with one cluster, with two, and so on."""
    from sklearn.cluster import KMeans

    sample = np.random.default_rng(0).permutation(rows)[:MOST_ROWS]
    sizes = range(1, min(MOST_CLUSTERS, len(np.unique(sample, axis=0))) + 1)
    return [KMeans(k, init="k-means++", n_init=1, random_state=0).fit(sample) for k in sizes]


def elbow(inertias: FloatArray) -> int:
    """Return the index at which the curve hangs furthest below the line between its ends."""
    return int(np.argmax(np.linspace(inertias[0], inertias[-1], len(inertias)) - inertias))
