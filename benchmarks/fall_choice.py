"""Choose a rule for falls from labelled cases: its signs, their limits and weights, and its lines.

It sees nothing but the cases that it is given, so whoever is left out of them is a fair test.
"""

from collections.abc import Mapping, Sequence
from itertools import product
from operator import itemgetter
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from pipeline.recording import FloatArray
from pipeline.wearable.fall_rules import SURE, Rule, Term
from pipeline.wearable.fall_signs import Signs

# These can only speak against a fall, and the other signs only for one.
AGAINST = ("unrest", "swing", "to_and_fro", "unturned", "flight")
WIDEST = 4
LIMITS = (-WIDEST, -1, 0, 1, 2, WIDEST)
# A sign must add this much to the log likelihood, and so must each limit that it is given.
TOLL = 0.5
ROUNDS = 3
# A case that is right by so much has no pull on the weights, and leaving it out saves time.
BEYOND_DOUBT = 9
MARGINS = np.arange(0, 2.05, 0.1)
STILLS_G = (0.04, 0.08, 0.12)
# False alarms add up over a day, so they weigh more in placing the line than in the fit.
CAUTION = 5 / 3
# A score this near a line counts partly on each side, so that a few trials do not place the line.
BLUR = 0.5


class Case(NamedTuple):
    """A fall, or a stretch without one. It is called a fall if any of its impacts is."""

    signs: FloatArray
    """Shape (n_impacts, n_signs)."""
    rest_g: FloatArray
    """The least stirring after each impact."""
    fell: bool
    share: float = 1


class _Cases:
    """Every case's impacts, end to end."""

    def __init__(self, cases: Sequence[Case]) -> None:
        self.signs = np.concatenate([case.signs for case in cases])
        self.rest_g = np.concatenate([case.rest_g for case in cases])
        self.fell = np.array([case.fell for case in cases])
        self.shares = np.array([case.share for case in cases])
        self.counts = np.array([len(case.signs) for case in cases])
        self.starts = np.cumsum(self.counts) - self.counts

    def scores(self, terms: dict[str, Term]) -> FloatArray:
        return _columns(self.signs, terms) @ [term.weight for term in terms.values()]

    def highest(self, scores: FloatArray) -> FloatArray:
        return np.maximum.reduceat(scores, self.starts)

    def likeliest(self, terms: dict[str, Term]) -> "_Fit":
        """Let the impact that is the most like a fall stand for each case."""
        scores = self.scores(terms)
        rows = np.flatnonzero(scores == np.repeat(self.highest(scores), self.counts))
        rows, sides = rows[rows.searchsorted(self.starts)], np.where(self.fell, 1, -1)
        near = sides * scores[rows] < BEYOND_DOUBT
        return _Fit(self.signs[rows[near]], sides[near, None], self.shares[near])


class _Fit(NamedTuple):
    """A logistic regression, in which each weight is expected to be about 1 or less."""

    signs: FloatArray
    sides: FloatArray
    shares: FloatArray

    def weighed(self, terms: dict[str, Term]) -> tuple[float, dict[str, Term]]:
        """Return the least cost, and ``terms`` with the weights that give it (Newton's method)."""
        columns = _columns(self.signs, terms) * self.sides

        def cost(weights: FloatArray) -> float:
            return float(
                self.shares @ np.logaddexp(0, -(columns @ weights)) + weights @ weights / 2
            )

        weights = np.array([term.weight for term in terms.values()], float)
        before, now = np.inf, cost(weights)
        while before - now > 0.05:
            wrong, before = expit(-(columns @ weights)), now
            pull = self.shares * wrong
            curvature = (columns.T * (pull * (1 - wrong))) @ columns + np.eye(len(weights))
            step = np.linalg.solve(curvature, pull @ columns - weights)
            while (now := cost(weights + step)) > before:
                step /= 2
            weights += step
        pairs = zip(terms.items(), weights.tolist(), strict=True)
        return now, {name: term._replace(weight=weight) for (name, term), weight in pairs}

    def reconsidered(self, terms: dict[str, Term], name: str, widest: Term) -> dict[str, Term]:
        """Leave one sign out, or take it in with the limits that help most, moving one at most."""
        options = [self.weighed({own: term for own, term in terms.items() if own != name})]
        weight, least, most = terms.get(name, widest)
        limits = {(max(own, widest.least), most) for own in LIMITS if own < most}
        for pair in sorted(limits | {(least, own) for own in LIMITS if own > least}):
            cost, tried = self.weighed(terms | {name: Term(weight, *pair)})
            if (tried[name].weight < 0) == (name in AGAINST):
                options.append((cost + TOLL * (1 + np.not_equal(pair, widest[1:]).sum()), tried))
        return min(options, key=itemgetter(0))[1]


def _columns(signs: FloatArray, terms: dict[str, Term]) -> FloatArray:
    _, least, most = np.transpose(list(terms.values()))
    return signs[:, list(map(Signs._fields.index, terms))].clip(least, most)


def chosen(labelled: Sequence[Case], most_sure_false: float, floors: Mapping[str, float]) -> Rule:
    """``most_sure_false`` is how much of the cases' shares may be wrongly called sure.

    A sign in ``floors`` is limited to no less than that, whatever the cases say.
    """
    cases = _Cases(labelled)
    # Start from a hard impact with rest after it, and let every sign in.
    widest = {name: Term(0, floors.get(name, -WIDEST), WIDEST) for name in Signs._fields}
    terms = widest | {"impact": Term(1, -WIDEST, WIDEST), "unrest": Term(-1, -WIDEST, WIDEST)}
    _, terms = cases.likeliest(terms).weighed(terms)
    for _ in range(ROUNDS):
        fit = cases.likeliest(terms)
        for name in reversed(Signs._fields[1:]):
            terms = fit.reconsidered(terms, name, widest[name])
    _, terms = cases.likeliest(terms).weighed(terms)

    margin, sure, still_g = _lines(cases, cases.scores(terms), most_sure_false)
    # The product's lines are fixed, so the weights are moved and scaled to meet them.
    scale = SURE / (sure - margin)
    constant = round((terms.pop("constant").weight - margin) * scale, 1)
    scaled = {name: t._replace(weight=round(t.weight * scale, 1)) for name, t in terms.items()}
    return Rule(constant, {name: scaled[name] for name in Signs._fields if name in scaled}, still_g)


def _lines(cases: _Cases, scores: FloatArray, most_sure_false: float) -> tuple[float, float, float]:
    """Return the lines of a possible and a sure fall, and the limit of rest, that err least."""
    highest, others = cases.highest(scores), ~cases.fell
    order = np.argsort(-highest[others])
    allowed = np.cumsum(cases.shares[others][order]) <= most_sure_false
    least_sure = float(highest[others][order][~allowed].max(initial=-np.inf))
    costs = cases.shares * np.where(cases.fell, 1, CAUTION)

    def cost(lines: tuple[float, float, float]) -> float:
        margin, sure, still_g = lines
        rested = cases.highest(np.where(cases.rest_g < still_g, scores, -np.inf))
        called = expit(np.maximum(highest - sure, rested - margin) / BLUR)
        return float(costs @ np.abs(called - cases.fell))

    pairs = product(MARGINS.tolist(), STILLS_G)
    return min(((own, max(own + SURE, least_sure), still_g) for own, still_g in pairs), key=cost)
