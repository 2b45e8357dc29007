"""The procedure that chooses the built-in rules, on made-up cases whose true rule is known."""

import numpy as np
import pytest
from scipy.special import expit

from benchmarks.fall_choice import Case, chosen
from pipeline.wearable.fall_rules import SURE
from pipeline.wearable.fall_signs import Signs


@pytest.fixture(scope="module")
def cases():
    rng = np.random.default_rng(0)
    signs = rng.normal(0, 1.5, (4000, len(Signs._fields)))
    signs[:, 0] = 1
    own = Signs(*signs.T)
    odds = 2 * np.minimum(own.drop, 1) - 1.5 * own.unrest + own.tumble - own.knock
    fell = rng.random(len(signs)) < expit(odds)
    return [Case(row[None], np.zeros(1), f, 0.1) for row, f in zip(signs, fell, strict=True)]


def test_it_finds_the_telling_signs_and_their_limits_but_turns_none_against_its_sense(cases):
    rule = chosen(cases, most_sure_false=np.inf, floors={"tumble": -0.5})

    assert set(rule.terms) == {"drop", "unrest", "tumble"}
    assert (rule.terms["drop"].most, rule.terms["tumble"].least) == (1, -0.5)
    assert rule.terms["drop"].weight > 1 > -1 >= rule.terms["unrest"].weight


def test_the_sure_line_rises_until_few_enough_others_pass_it(cases):
    others = np.concatenate([case.signs for case in cases if not case.fell])

    loose, strict = (chosen(cases, most_sure_false=most, floors={}) for most in (np.inf, 0.2))

    passing = [np.sum(rule.limited(others) @ rule.weights > SURE) for rule in (loose, strict)]
    assert passing[0] > 2 * passing[1] > 0
