"""Inference along Markov chains, for many sequences at once."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from pipeline.recording import BoolArray, FloatArray, IntArray

# Long sequences are cut into chains of this many rows, which are smoothed side by side.
CHAIN_ROWS = 256


def chain_lengths(lengths: Sequence[int]) -> IntArray:
    return np.array([min(CHAIN_ROWS, n - at) for n in lengths for at in range(0, n, CHAIN_ROWS)])


def follow(
    likelihood: FloatArray,
    known: BoolArray,
    starts: IntArray,
    beliefs: Sequence[FloatArray | None],
    transitions: FloatArray,
) -> tuple[FloatArray, list[FloatArray]]:
    """Filter forward: return each row's state probabilities, and each sequence's last.

    ``likelihood`` has shape (n_rows, n_states), and sequence i has the rows from ``starts[i]``
    to ``starts[i + 1]``. At a row that is not ``known``, the past is forgotten.
    """
    even = np.full(len(transitions), 1 / len(transitions))
    last = np.array([even if belief is None else belief for belief in beliefs])
    chances, lengths = np.empty(likelihood.shape), np.diff(starts)
    arrivals = transitions.T.copy()
    # Between one sequence's end and the next's, the same ones are stepped side by side.
    for first, stop in pairwise(np.unique([0, *lengths.tolist()]).tolist()):
        busy = np.flatnonzero(lengths >= stop)
        rows = np.arange(first, stop)[:, None] + starts[busy]
        belief, joints, unknown = last[busy], likelihood[rows].astype(float), ~known[rows]
        some = np.asarray(unknown.any(axis=1))
        for joint, forgets, any_forgets in zip(joints, unknown, some, strict=True):
            # A matrix product would round differently with the number of sequences.
            joint *= np.vecdot(belief[:, None], arrivals)
            if any_forgets:
                joint[forgets] = even
            belief = np.divide(joint, np.add.reduce(joint, axis=1, keepdims=True), out=joint)
        chances[rows], last[busy] = joints, belief
    return chances, list(last)


class Posterior(NamedTuple):
    states: FloatArray
    """Shape (n_rows, n_states)."""
    firsts: FloatArray
    """Shape (n_states,): the expected number of sequences that start in each state."""
    moves: FloatArray
    """Shape (n_states, n_states): the expected number of each transition."""
    log_evidence: float


def forward_backward(
    log_emission: FloatArray, lengths: IntArray, log_first: FloatArray, log_moves: FloatArray
) -> Posterior:
    """Smooth the sequences that lie end to end in ``log_emission``, shape (n_rows, n_states).

    The work is in log space, and the probabilities need not sum to 1.
    """
    starts = np.cumsum(lengths) - lengths
    moves = np.exp(log_moves)
    forward, backward = np.empty(log_emission.shape), np.zeros(log_emission.shape)
    forward[starts] = log_first + log_emission[starts]
    steps = [starts[lengths > nth] + nth for nth in range(1, lengths.max())]
    for rows in steps:
        forward[rows] = _log_product(forward[rows - 1], moves) + log_emission[rows]
    for rows in reversed(steps):
        backward[rows - 1] = _log_product(backward[rows] + log_emission[rows], moves.T)

    states = _shares(forward + backward)
    later = np.delete(np.arange(len(states)), starts)
    before, after = _shares(forward[later - 1]), _shares((backward + log_emission)[later])
    before /= ((before @ moves) * after).sum(axis=1, keepdims=True)
    log_evidence = np.logaddexp.reduce(forward[starts + lengths - 1], axis=1).sum()
    return Posterior(
        states, states[starts].sum(axis=0), moves * (before.T @ after), float(log_evidence)
    )


def _log_product(log_rows: FloatArray, matrix: FloatArray) -> FloatArray:
    top = log_rows.max(axis=1, keepdims=True)
    product: FloatArray = np.log(np.exp(log_rows - top) @ matrix) + top
    return product


def _shares(log_rows: FloatArray) -> FloatArray:
    rows: FloatArray = np.exp(log_rows - log_rows.max(axis=1, keepdims=True))
    rows /= rows.sum(axis=1, keepdims=True)
    return rows
