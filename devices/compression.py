"""Compress arrays of readings, with no bit changed."""

import zlib
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray
from pcodec import ChunkConfig, ModeSpec, standalone


def compress(array: NDArray[Any]) -> bytes:
    """Take times, shape (n_samples,), or values, shape (n_samples, n_columns)."""
    columns = np.ascontiguousarray(array.reshape(len(array), -1).T)
    return msgspec.msgpack.encode([_column(column) for column in columns])


def compress_bytes(plain: bytes) -> bytes:
    """For decisions and frames, which have no long columns of numbers."""
    return msgspec.msgpack.encode(zlib.compress(plain, 1))


def expand(compressed: bytes) -> bytes:
    """Return the bytes of the array, row by row."""
    parts = msgspec.msgpack.decode(compressed)
    if isinstance(parts, bytes):
        return zlib.decompress(parts)
    return np.column_stack([standalone.simple_decompress(part) for part in parts]).tobytes()


def _column(values: NDArray[Any]) -> bytes:
    ways = [ChunkConfig()]
    if values.dtype.kind == "f" and (step := _step(values)):
        ways.append(ChunkConfig(mode_spec=ModeSpec.try_float_mult(step)))
    return bytes(min((standalone.simple_compress(values, way) for way in ways), key=len))


def _step(values: NDArray[Any]) -> float:
    """Most sensors count in steps of one size. Return that, which Pcodec often fails to find."""
    levels = np.unique(values[np.isfinite(values)]).astype(np.float64)
    if len(gaps := np.diff(levels)) < 2:
        return 0
    roughly = np.median(gaps[gaps < 1.5 * gaps.min()])
    step = float((levels[-1] - levels[0]) / np.rint(gaps / roughly).sum())
    return step if 1e-9 < step < 1e9 else 0
