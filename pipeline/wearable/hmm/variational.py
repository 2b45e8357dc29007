"""Variational learning of an HMM whose states emit mixtures of scaled Dirichlet distributions.

After Manouchehri and Bouguila, "Human Activity Recognition with an HMM-Based Generative
Model". The first state, the transitions, the mixture weights and the scales have Dirichlet
priors, and the shapes have Gamma priors.

The updates are derived afresh. A scaled Dirichlet row x is y / t, where each y_d is
Gamma(shape_d, rate scale_d) and t is their sum. With t as one more hidden variable:

- q(t | component) is Gamma(sum of shapes, scale . x);
- q(scale | shape) is Gamma, exactly. Gamma(1, 1) priors on the scales are a flat Dirichlet
  prior on their proportions, and the density depends on nothing else;
- q(shape), with the scale integrated out, is taken as the Gamma that has the same slope and
  curvature at its mean. Updating the two in turn would creep along their ridge.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import digamma, polygamma

from pipeline.recording import FloatArray, IntArray
from pipeline.wearable.hmm.chains import forward_backward
from pipeline.wearable.hmm.densities import Hmm, log_scaled_dirichlet

COUNT_PRIOR = 1.0
SHAPE_PRIOR = (1.0, 0.001)
"""The shape and the rate of each shape's Gamma prior."""
INNER_STEPS = 8


class Fitted(NamedTuple):
    hmm: Hmm
    log_evidence: float
    iterations: int


class _Components(NamedTuple):
    shape: FloatArray
    scale: FloatArray
    doubt: FloatArray
    """What the posterior's spread takes off the log density at its mean, for each component."""


def fit(
    rows: FloatArray,
    lengths: IntArray,
    shares: FloatArray,
    *,
    scaled: bool = True,
    iterations: int = 60,
    tolerance: float = 1e-4,
) -> Fitted:
    """Learn from ``rows``, starting from their ``shares`` (n_rows, n_states, n_components)."""
    count, states, _ = shares.shape
    in_state = shares.sum(axis=2)
    firsts: FloatArray = np.zeros(states)
    moves = in_state[:-1].T @ in_state[1:]
    components = _dirichlet(rows, shares.reshape(count, -1))
    evidence, done = -np.inf, 0
    while done < iterations:
        done += 1
        flat = shares.reshape(count, -1)
        components = _scaled(rows, flat, components) if scaled else _dirichlet(rows, flat)
        density = log_scaled_dirichlet(rows, components.shape, components.scale) - components.doubt
        parts = density.reshape(shares.shape) + _expected_log(shares.sum(axis=0))
        emission = np.logaddexp.reduce(parts, axis=2)
        posterior = forward_backward(emission, lengths, _expected_log(firsts), _expected_log(moves))
        shares = posterior.states[:, :, None] * np.exp(parts - emission[:, :, None])
        firsts, moves = posterior.firsts, posterior.moves
        gain, evidence = posterior.log_evidence - evidence, posterior.log_evidence
        if abs(gain) < tolerance * count:
            break
    scale = components.scale / components.scale.sum(axis=1, keepdims=True)
    hmm = Hmm(_expected(moves), _expected(shares.sum(axis=0)), np.stack([components.shape, scale]))
    return Fitted(hmm, evidence, done)


def _expected(counts: FloatArray) -> FloatArray:
    mean: FloatArray = (counts + COUNT_PRIOR) / (counts + COUNT_PRIOR).sum(axis=-1, keepdims=True)
    return mean


def _expected_log(counts: FloatArray) -> FloatArray:
    counts = counts + COUNT_PRIOR
    mean: FloatArray = digamma(counts) - digamma(counts.sum(axis=-1, keepdims=True))
    return mean


def _scaled(rows: FloatArray, shares: FloatArray, old: _Components) -> _Components:
    count, total = shares.sum(axis=0)[:, None], old.shape.sum(axis=1)
    rate = rows @ old.scale.T
    sum_y = (shares * total / rate).T @ rows
    sum_log_t = (shares * (digamma(total) - np.log(rate))).sum(axis=0)[:, None]
    sum_log_y = shares.T @ np.log(rows) + sum_log_t

    shape = old.shape
    for _ in range(INNER_STEPS):
        pooled = 1 + count * shape
        slope = sum_log_y + count * (digamma(pooled) - digamma(shape) - np.log(1 + sum_y))
        bend = np.maximum(count * (polygamma(1, shape) - count * polygamma(1, pooled)), 0)
        posterior_shape = SHAPE_PRIOR[0] + bend * shape**2
        posterior_rate = SHAPE_PRIOR[1] + np.maximum(bend * shape - slope, 0)
        shape = posterior_shape / posterior_rate

    pooled = 1 + count * shape
    doubt = shape * (np.log(pooled) - digamma(pooled))
    doubt += shape**2 / posterior_shape * (polygamma(1, shape) - 1 / shape) / 2
    return _Components(shape, pooled / (1 + sum_y), doubt.sum(axis=1))


def _dirichlet(rows: FloatArray, shares: FloatArray) -> _Components:
    """With equal scales, take Newton's steps to the mean of q(shape)."""
    # A trace of every row keeps a component that has lost all its own well defined.
    shares = shares + 1e-6
    count = shares.sum(axis=0)[:, None]
    mean, mean_log = shares.T @ rows / count, shares.T @ np.log(rows) / count
    spread = (mean * (np.log(mean) - mean_log)).sum(axis=1, keepdims=True)
    shape = mean * (rows.shape[1] - 1) / 2 / (spread + SHAPE_PRIOR[1] / count)
    for _ in range(INNER_STEPS):
        total = shape.sum(axis=1, keepdims=True)
        slope = count * (digamma(total) - digamma(shape) + mean_log)
        slope += SHAPE_PRIOR[0] / shape - SHAPE_PRIOR[1]
        # The curvature is a diagonal less a constant, which has a closed inverse.
        own = count * polygamma(1, shape) + SHAPE_PRIOR[0] / shape**2
        common = (slope / own).sum(axis=1, keepdims=True) / (
            1 / (count * polygamma(1, total)) - (1 / own).sum(axis=1, keepdims=True)
        )
        shape = np.maximum(shape + (slope + common) / own, shape / 4)
    return _Components(shape, np.ones_like(shape), rows.shape[1] / (2 * count[:, 0] + 2))
