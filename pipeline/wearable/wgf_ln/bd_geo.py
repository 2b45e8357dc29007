"""BD-GEO: golden eagle search for a subset of features, with binomial steps."""

from collections.abc import Callable

import numpy as np

from pipeline.recogniser import Progress
from pipeline.recording import BoolArray, FloatArray, IntArray, StrArray

EAGLES = 16
FLIGHTS = 40
ATTACK = (0.5, 2.0)
CRUISE = (1.0, 0.5)
BINOMIAL_TRIALS = 4
# Keeping every feature costs as much as this much error.
SIZE_COST = 0.04
FOLDS = 3
MOST_ROWS = 9000


Cost = Callable[[BoolArray], float]


class Logged:
    """A cost that keeps what it was asked, for a curve of convergence."""

    def __init__(self, cost: Cost) -> None:
        self.cost = cost
        self.costs: list[float] = []

    def __call__(self, mask: BoolArray) -> float:
        self.costs.append(self.cost(mask))
        return self.costs[-1]

    def curve(self) -> FloatArray:
        """Return the least cost so far, after each mask that was tried."""
        return np.minimum.accumulate(np.array(self.costs))


def search(
    cost: Cost,
    size: int,
    rng: np.random.Generator,
    progress: Progress,
    *,
    flights: int = FLIGHTS,
    binomial: bool = True,
) -> BoolArray:
    """Return the cheapest mask found. An eagle keeps the features where its place is over 0.5.

    Without ``binomial`` the steps are uniform, which is plain GEO.
    """
    places = rng.random((EAGLES, size))
    memory, costs = places.copy(), np.array([cost(place > 0.5) for place in places])
    for flight, (attack, cruise) in enumerate(
        zip(np.linspace(*ATTACK, flights), np.linspace(*CRUISE, flights), strict=True)
    ):
        progress("Choosing features", flight / flights)
        # Each eagle's prey is the better of two that the flock remembers.
        pairs = rng.integers(EAGLES, size=(2, EAGLES))
        towards = memory[np.where(costs[pairs[0]] < costs[pairs[1]], *pairs)] - places
        distance = np.linalg.norm(towards, axis=1, keepdims=True)
        towards /= distance + 1e-12
        around = rng.standard_normal(places.shape)
        around -= (around * towards).sum(axis=1, keepdims=True) * towards
        around /= np.linalg.norm(around, axis=1, keepdims=True) + 1e-12
        shape = (2, *places.shape)
        first, second = (
            rng.binomial(BINOMIAL_TRIALS, 0.5, shape) / BINOMIAL_TRIALS
            if binomial
            else rng.random(shape)
        )
        step = first * attack * towards + second * cruise * around
        # The paper's step has no length; the distance to the prey gives it one.
        places = np.clip(places + step * np.maximum(distance, 0.15 * np.sqrt(size)), 0, 1)
        new = np.array([cost(place > 0.5) for place in places])
        memory[new < costs], costs = places[new < costs], np.minimum(new, costs)
    best: BoolArray = memory[costs.argmin()] > 0.5
    return best


def held_out_cost(features: FloatArray, classes: IntArray, people: StrArray) -> Cost:
    """Return a mask's cost: its size, and a linear discriminant's error on held-out people.

    ``features`` has shape (n, n_features, n_moments). With fewer people than folds, runs of
    neighbouring windows are held out.
    """
    stride = 1 + len(classes) // MOST_ROWS
    _, person = np.unique(people[::stride], return_inverse=True)
    classes, moments = classes[::stride], features.shape[2]
    rows = features[::stride].reshape(len(classes), -1).astype(np.float32)
    rows = (rows - rows.mean(axis=0)) / (rows.std(axis=0) + 1e-6)
    fold = (person if person.max() + 1 >= FOLDS else np.arange(len(rows)) // 16) % FOLDS
    folds = []
    for held in (fold == number for number in np.unique(fold)):
        seen, which, counts = np.unique(classes[~held], return_inverse=True, return_counts=True)
        if len(seen):
            means = np.array([rows[~held][which == i].mean(axis=0) for i in range(len(seen))])
            within = rows[~held] - means[which]
            spread = within.T @ within / len(within) + 0.01 * np.eye(rows.shape[1])
            folds.append((seen, means, spread, np.log(counts), rows[held], classes[held]))

    def cost(mask: BoolArray) -> float:
        kept, wrong = np.flatnonzero(np.repeat(mask, moments)), 0
        for seen, means, spread, prior, tested, truth in folds:
            weights = np.zeros(means.T.shape, np.float32)
            weights[kept] = np.linalg.solve(spread[np.ix_(kept, kept)], means[:, kept].T)
            scores = tested @ weights - (means.T * weights).sum(axis=0) / 2 + prior
            wrong += np.sum(seen[scores.argmax(axis=1)] != truth)
        return float(wrong / len(rows) + SIZE_COST * mask.mean()) if mask.any() else np.inf

    return cost
