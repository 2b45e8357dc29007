"""What a state's mixture components emit. Rows are shares: positive, and summing to 1."""

from dataclasses import dataclass

import numpy as np

from pipeline.recording import FloatArray


def log_scaled_dirichlet(rows: FloatArray, shape: FloatArray, scale: FloatArray) -> FloatArray:
    """Return the log density of rows (n, d) under each component (c, d), shape (n, c).

    p(x) = Gamma(sum a) / prod Gamma(a) * prod(b^a x^(a-1)) / (b . x)^(sum a), with shapes a
    and scales b. Equal scales give the Dirichlet distribution.
    """
    from scipy.special import gammaln

    total = shape.sum(axis=1)
    constant = gammaln(total) + (shape * np.log(scale) - gammaln(shape)).sum(axis=1)
    # Unlike a matrix product, einsum rounds the same for one row as for many.
    powers = np.einsum("nd,cd->nc", np.log(rows), shape - 1)
    density: FloatArray = constant + powers - total * np.log(np.einsum("nd,cd->nc", rows, scale))
    return density


def log_gaussian(rows: FloatArray, mean: FloatArray, variance: FloatArray) -> FloatArray:
    """As above, for diagonal Gaussians over all shares but the last, which the rest decide."""
    misfit = (rows[:, None, :-1] - mean) ** 2 / variance + np.log(2 * np.pi * variance)
    density: FloatArray = -misfit.sum(axis=2) / 2
    return density


@dataclass(frozen=True)
class Hmm:
    transitions: FloatArray
    """Shape (n_states, n_states)."""
    weights: FloatArray
    """Shape (n_states, n_components)."""
    parameters: FloatArray
    """Shape (2, n_states * n_components, d): shapes and scales, or means and variances."""
    gaussian: bool = False

    def log_emission(self, rows: FloatArray) -> FloatArray:
        """Return each row's log density in each state, shape (n, n_states)."""
        density = log_gaussian if self.gaussian else log_scaled_dirichlet
        parts = density(rows, *self.parameters).reshape(len(rows), *self.weights.shape)
        emission: FloatArray = np.logaddexp.reduce(parts + np.log(self.weights), axis=2)
        return emission
