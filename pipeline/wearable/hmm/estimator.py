"""The scaled Dirichlet HMM and its two rivals, as a scikit-learn estimator of any table."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted, validate_data

from pipeline.recording import FloatArray, IntArray
from pipeline.wearable.hmm import learning
from pipeline.wearable.hmm.chains import chain_lengths, forward_backward
from pipeline.wearable.hmm.shares import Ranges

ANY_NUMBERS = {"dtype": np.float64, "ensure_all_finite": "allow-nan"}


class ScaledDirichletHmm(BaseEstimator):  # type: ignore[misc]
    """Find ``n_states`` states in rows that follow each other in time, without labels.

    As in the paper, a gap takes its column's median and columns are scaled to 0..1. ``lengths``
    says where sequences end, as in hmmlearn. ``emissions`` may be ``dirichlet`` or ``gaussian``.
    """

    def __init__(
        self,
        n_states: int = 4,
        n_components: int = 2,
        emissions: learning.Emissions = "scaled-dirichlet",
        max_iter: int = 60,
        random_state: int | None = 0,
    ) -> None:
        self.n_states = n_states
        self.n_components = n_components
        self.emissions = emissions
        self.max_iter = max_iter
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None, lengths: Any = None) -> Self:
        X = validate_data(self, X, ensure_min_samples=self.n_states, **ANY_NUMBERS)
        self.ranges_ = Ranges.of(X)
        rows = self.ranges_.shares(X)
        start = learning.first_guess(rows, self.n_states, self.n_components, self.random_state)
        chains = _chains(lengths, len(X))
        fitted = learning.learn(rows, chains, start, self.emissions, self.max_iter)
        self.hmm_, self.log_evidence_, self.n_iter_ = fitted
        return self

    def predict_proba(self, X: Any, lengths: Any = None) -> FloatArray:
        """Return each row's chance of each state, given the rows before and after it."""
        check_is_fitted(self)
        X = validate_data(self, X, reset=False, **ANY_NUMBERS)
        emission = self.hmm_.log_emission(self.ranges_.shares(X))
        even, moves = np.zeros(self.n_states), np.log(self.hmm_.transitions)
        return forward_backward(emission, _chains(lengths, len(X)), even, moves).states

    def predict(self, X: Any, lengths: Any = None) -> IntArray:
        states: IntArray = self.predict_proba(X, lengths).argmax(axis=1)
        return states

    def fit_predict(self, X: Any, y: Any = None, lengths: Any = None) -> IntArray:
        return self.fit(X, lengths=lengths).predict(X, lengths)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


def _chains(lengths: Any, count: int) -> IntArray:
    lengths = [count] if lengths is None else list(lengths)
    if sum(lengths) != count:
        raise ValueError(f"The lengths add up to {sum(lengths)}, but there are {count} rows.")
    return chain_lengths(lengths)
