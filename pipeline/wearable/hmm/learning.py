"""The steps from rows of shares to a fitted HMM. Only training imports this."""

from importlib.util import find_spec
from typing import Literal

import numpy as np
from sklearn.cluster import KMeans

from pipeline.errors import InputError, TooFewLabels
from pipeline.recording import FloatArray, IntArray, StrArray
from pipeline.wearable.hmm import gaussian, variational

Emissions = Literal["scaled-dirichlet", "dirichlet", "gaussian"]
NEIGHBOURS = 5


def first_guess(rows: FloatArray, states: int, components: int, seed: int | None) -> FloatArray:
    """Share the rows out by k-means: among states, the largest first, and then within each."""
    free = rows[:, :-1]
    found = KMeans(states, n_init=10, random_state=seed).fit_predict(free)
    shares = np.zeros((len(rows), states, components))
    for state, cluster in enumerate(np.argsort(-np.bincount(found, minlength=states))):
        if len(own := np.flatnonzero(found == cluster)):
            parts = KMeans(min(components, len(own)), n_init=1, random_state=seed)
            shares[own, state, parts.fit_predict(free[own])] = 1
    return shares


def learn(
    rows: FloatArray,
    lengths: IntArray,
    start: FloatArray,
    emissions: Emissions,
    iterations: int = 60,
) -> variational.Fitted:
    if emissions == "gaussian":
        return gaussian.fit(rows, lengths, start, iterations=iterations)
    if emissions not in ("scaled-dirichlet", "dirichlet"):
        raise InputError("The emissions are scaled-dirichlet, dirichlet or gaussian.")
    scaled = emissions == "scaled-dirichlet"
    return variational.fit(rows, lengths, start, scaled=scaled, iterations=iterations)


def check_smote_installed() -> None:
    if not find_spec("imblearn"):
        raise InputError("SMOTE needs imbalanced-learn: pip install '.[papers]' in the clone.")


def smote(rows: FloatArray, labels: StrArray, seed: int = 0) -> tuple[FloatArray, StrArray]:
    """Return the new rows that make every activity as common as the commonest, one after another.

    This is the paper's step. It reads the labels, and its rows have no order in time.
    """
    check_smote_installed()
    from imblearn.over_sampling import SMOTE

    names, counts = np.unique(labels[labels != ""], return_counts=True)
    known = np.isin(labels, names[counts > NEIGHBOURS])
    if (counts > NEIGHBOURS).sum() < 2:
        raise TooFewLabels("SMOTE needs a few labelled seconds of each of two activities.")
    sampler = SMOTE(k_neighbors=NEIGHBOURS, random_state=seed)
    more, named = sampler.fit_resample(rows[known], labels[known])
    return more[known.sum() :], named[known.sum() :]
