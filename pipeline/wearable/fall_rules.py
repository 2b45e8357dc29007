"""How the signs of a fall add up to a score: which count, how much, and within what limits."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from pipeline.recording import FloatArray
from pipeline.wearable.fall_signs import Signs

SURE = math.log(9)
"""A score is the log of the odds. Above 0 a fall is possible, and above this it is sure."""


class Term(NamedTuple):
    """A sign's weight, and the limits beyond which it says no more."""

    weight: float
    least: float
    most: float


# Only training can give such a sign a weight.
UNUSED = Term(0, -1, 1)


@dataclass(frozen=True)
class Rule:
    constant: float
    terms: Mapping[str, Term]
    """By the names in `Signs`."""
    still_g: float
    """Whoever stirs less than this is at rest."""

    @cached_property
    def _table(self) -> FloatArray:
        signs = (self.terms.get(name, UNUSED) for name in Signs._fields[1:])
        return np.array([Term(self.constant, 1, 1), *signs]).T

    @property
    def weights(self) -> FloatArray:
        weights: FloatArray = self._table[0]
        return weights

    def limited(self, signs: FloatArray) -> FloatArray:
        """The last axis of ``signs`` is in the order of `Signs`."""
        return np.clip(signs, self._table[1], self._table[2])

    def stricter(self, margin: float) -> Self:
        return replace(self, constant=self.constant - margin)


# `python benchmarks/falls.py choose` gives these two. Change the procedure, and not the numbers.
TRUNK = Rule(
    -0.1,
    {
        "impact": Term(1.0, -4, 1),
        "unrest": Term(-2.2, -4, 4),
        "drop": Term(0.8, -4, 1),
        "sideways": Term(0.6, -4, 4),
        "tumble": Term(2.5, -0.5, 2),
        "swing": Term(-1.2, 0, 4),
        "to_and_fro": Term(-0.7, 0, 4),
        "unturned": Term(-1.9, -1, 4),
        "flight": Term(-0.9, 0, 4),
        "stop": Term(1.8, -4, 0),
    },
    still_g=0.12,
)
ARM = Rule(
    0.3,
    {
        "turn": Term(1.0, -4, -1),
        "unrest": Term(-1.2, -4, 4),
        "drop": Term(0.3, -4, 1),
        "tumble": Term(0.9, -4, 4),
        "jolts": Term(0.7, -4, 4),
        "alone": Term(1.4, -4, 0),
        "swing": Term(-0.6, -4, 4),
        "to_and_fro": Term(-1.6, 1, 4),
        "unturned": Term(-0.3, -4, 4),
        "flight": Term(-1.1, -1, 4),
        "roll": Term(0.8, -4, 4),
        "rattle": Term(1.9, -4, 0),
        "knock": Term(0.3, -4, 4),
    },
    still_g=0.12,
)
