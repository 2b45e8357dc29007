"""Directions, as arrays whose last axis is x, y, z."""

import numpy as np

from pipeline.recording import FloatArray


def unit(vectors: FloatArray) -> FloatArray:
    scaled: FloatArray = vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-6)
    return scaled


def angle_deg(first: FloatArray, second: FloatArray) -> FloatArray:
    cosine = np.clip((unit(first) * unit(second)).sum(axis=-1), -1, 1)
    angle: FloatArray = np.degrees(np.arccos(cosine))
    return angle
