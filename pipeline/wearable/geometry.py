"""Directions, as arrays whose last axis is x, y, z, unless it says otherwise."""

import numpy as np

from pipeline.recording import FloatArray


def unit(vectors: FloatArray) -> FloatArray:
    scaled: FloatArray = vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-6)
    return scaled


def angle_deg(first: FloatArray, second: FloatArray) -> FloatArray:
    cosine = np.clip((unit(first) * unit(second)).sum(axis=-1), -1, 1)
    angle: FloatArray = np.degrees(np.arccos(cosine))
    return angle


def lengths(vectors: FloatArray) -> FloatArray:
    """Here x, y and z are the second axis, as in windows, so NumPy works along the long one."""
    x, y, z = vectors[:, 0], vectors[:, 1], vectors[:, 2]
    sizes: FloatArray = np.sqrt(x * x + y * y + z * z)
    return sizes


def along(vectors: FloatArray, directions: FloatArray) -> FloatArray:
    """Map windows, shape (n, 3, length), to what lies along their directions, shape (n, 3)."""
    parts: FloatArray = np.einsum("nct,nc->nt", vectors, directions)
    return parts
