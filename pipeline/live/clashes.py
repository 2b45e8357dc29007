"""Tell new samples with old dates, as from a clock that was set back, from repeats."""

import numpy as np

from pipeline.recording import Samples

# A gateway that cuts its batches anew may round their times differently.
SAME_INSTANT_US = 1000


def clashes(new: Samples, known: Samples) -> bool:
    """Say whether ``new`` tells another story of a time that the unbroken ``known`` covers.

    Repeats do not, and nor do samples that fill a hole in it.
    """
    time_us = known.time_us
    inside = new[(new.time_us >= time_us[0]) & (new.time_us <= time_us[-1])]
    if not len(inside):
        return False
    after = np.searchsorted(time_us, inside.time_us)
    around = np.stack([np.maximum(after - 1, 0), after])
    nearest = around[np.abs(time_us[around] - inside.time_us).argmin(axis=0), range(len(inside))]
    apart_us = np.abs(time_us[nearest] - inside.time_us)
    step_us = np.median(np.diff(time_us)) if len(time_us) > 1 else 0
    # Samples that share an instant are matched with the first of them.
    first = np.append(True, np.diff(inside.time_us) > 0)
    repeated = (apart_us <= SAME_INSTANT_US) & _equal(inside.values, known.values[nearest])
    return bool((first & ~repeated & (apart_us <= step_us / 2)).any())


def _equal(ones: np.ndarray, others: np.ndarray) -> np.ndarray:
    if ones.shape != others.shape:
        return np.zeros(len(ones), bool)
    if ones.dtype == object:
        # Of a device's decisions only the word matters.
        return np.asarray(ones[:, 0] == others[:, 0])
    close = np.isclose(ones, others, atol=1e-3, equal_nan=True)
    return np.asarray(close.reshape(len(ones), -1).all(axis=1))
