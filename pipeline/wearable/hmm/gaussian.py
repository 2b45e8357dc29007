"""The Gaussian rival: hmmlearn's mixture HMM, from the same start as the Dirichlet models."""

import logging

import numpy as np

from pipeline.errors import InputError
from pipeline.recording import FloatArray, IntArray
from pipeline.wearable.hmm.densities import Hmm
from pipeline.wearable.hmm.variational import Fitted

LEAST_SPREAD = 0.0019
"""Of a share, in units of an even share."""


def fit(
    rows: FloatArray,
    lengths: IntArray,
    shares: FloatArray,
    *,
    iterations: int = 60,
    tolerance: float = 1e-4,
) -> Fitted:
    """Take the same arguments as `variational.fit`."""
    try:
        from hmmlearn.hmm import GMMHMM
    except ImportError:
        raise InputError("This needs pip install hmmlearn, which may need a compiler.") from None

    # With priors the likelihood may dip, which hmmlearn reports as a failure to converge.
    logging.getLogger("hmmlearn").setLevel(logging.ERROR)
    _, states, components = shares.shape
    least_variance = (LEAST_SPREAD / rows.shape[1]) ** 2
    free, in_state = rows[:, :-1], shares.sum(axis=2)
    counts = shares.sum(axis=0) + 1e-6
    means = np.einsum("nsc,nd->scd", shares, free) / counts[:, :, None]
    squares = np.einsum("nsc,nd->scd", shares, free**2) / counts[:, :, None]
    moves = in_state[:-1].T @ in_state[1:] + 1
    model = GMMHMM(
        states,
        components,
        startprob_prior=2,
        transmat_prior=2,
        weights_prior=2,
        covars_prior=-1,
        covars_weight=100 * least_variance,
        n_iter=iterations,
        tol=tolerance * len(rows),
        init_params="",
        random_state=0,
    )
    model.startprob_ = np.full(states, 1 / states)
    model.transmat_ = moves / moves.sum(axis=1, keepdims=True)
    model.weights_ = counts / counts.sum(axis=1, keepdims=True)
    model.means_, model.covars_ = means, np.maximum(squares - means**2, least_variance)
    model.fit(free, lengths)
    parameters = np.stack([model.means_, model.covars_]).reshape(2, states * components, -1)
    hmm = Hmm(model.transmat_, model.weights_, parameters, gaussian=True)
    return Fitted(hmm, model.monitor_.history[-1], model.monitor_.iter)
