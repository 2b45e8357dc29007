"""Functions that give the same float32 on every processor.

NumPy picks its float32 ``exp``, ``log`` and ``arctan2`` by the processor's vector instructions, and
they differ in the last bit. That is enough for a tree to split elsewhere, and every later split
follows. In float64 they differ too, but far below what float32 keeps.
"""

from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from pipeline.recording import FloatArray


def _rounded(function: np.ufunc, *values: ArrayLike) -> FloatArray:
    result: FloatArray = function(*values, dtype=np.float64).astype(np.float32)
    return result


exp, log, log1p, arctan2 = (partial(_rounded, f) for f in (np.exp, np.log, np.log1p, np.arctan2))
