"""Means along the last axis, several times quicker on a window's short rows than `np.mean`.

Each row is summed by itself, so its result does not depend on which others are beside it.
"""

import numpy as np

from pipeline.recording import FloatArray


def mean(values: FloatArray) -> FloatArray:
    means: FloatArray = np.einsum("...i->...", values) / values.shape[-1]
    return means


def mean_product(first: FloatArray, second: FloatArray) -> FloatArray:
    means: FloatArray = np.einsum("...i,...i", first, second) / first.shape[-1]
    return means


def centred(values: FloatArray) -> FloatArray:
    return values - mean(values)[..., None]


def variance(values: FloatArray) -> FloatArray:
    deviations = centred(values)
    return mean_product(deviations, deviations)
