from dataclasses import replace

import numpy as np
import pytest
from hmmlearn.hmm import GMMHMM, CategoricalHMM
from scipy import integrate, stats

from pipeline import streams
from pipeline.errors import InputError
from pipeline.recogniser import Decisions, quietly
from pipeline.wearable.hmm import chains, variational
from pipeline.wearable.hmm.densities import Hmm, log_scaled_dirichlet
from pipeline.wearable.hmm.discovery import SdHmm
from pipeline.wearable.hmm.learning import first_guess
from tests import needs
from tests.wearing import DAY, said, turned, with_values, worn

MOVES = np.array([[0.95, 0.05], [0.1, 0.9]])
SHAPES = np.array([[3.0, 12, 30, 6], [25, 4, 8, 15]])
SCALES = np.array([[0.1, 0.2, 0.6, 0.1], [0.2, 0.3, 0.1, 0.4]])


def test_the_density_integrates_to_one():
    def density(y, x):
        row = np.array([[x, y, 1 - x - y]])
        return np.exp(
            log_scaled_dirichlet(row, np.array([[2.0, 3, 4]]), np.array([[0.2, 0.5, 0.3]]))
        )[0, 0]

    assert integrate.dblquad(density, 0, 1, 0, lambda x: 1 - x, epsabs=1e-4)[0] == pytest.approx(1)


def test_equal_scales_give_the_dirichlet():
    rows = np.random.default_rng(0).dirichlet(SHAPES[0], 5)

    ours = log_scaled_dirichlet(rows, SHAPES[:1], np.full((1, 4), 0.25))[:, 0]

    np.testing.assert_allclose(ours, stats.dirichlet(SHAPES[0]).logpdf(rows.T))


def test_smoothing_and_filtering_agree_with_hmmlearn():
    theirs = CategoricalHMM(2, init_params="", params="t", n_iter=1)
    theirs.startprob_, theirs.transmat_ = np.full(2, 0.5) @ MOVES, MOVES
    theirs.emissionprob_ = np.array([[0.7, 0.2, 0.1], [0.1, 0.3, 0.6]])
    seen, lengths = theirs.sample(60, random_state=0)[0], np.array([1, 40, 19])
    likelihood = theirs.emissionprob_.T[seen[:, 0]]

    ours = chains.forward_backward(
        np.log(likelihood), lengths, np.log(theirs.startprob_), np.log(MOVES)
    )
    _, last = chains.follow(
        likelihood, np.ones(60, bool), np.array([0, 1, 41, 60]), [None] * 3, MOVES
    )

    evidence, states = theirs.score_samples(seen, lengths)
    assert ours.log_evidence == pytest.approx(evidence)
    np.testing.assert_allclose(ours.states, states)
    np.testing.assert_allclose(last, states[[0, 40, 59]])
    moves = ours.moves / ours.moves.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(moves, theirs.fit(seen, lengths).transmat_)


def test_the_gaussian_rival_is_served_as_hmmlearn_scores_it():
    rng = np.random.default_rng(0)
    theirs, rows = GMMHMM(1, 2), rng.dirichlet([2, 3, 4], 6)
    theirs.startprob_, theirs.transmat_, theirs.weights_ = [1], [[1]], np.array([[0.3, 0.7]])
    theirs.means_, theirs.covars_ = parameters = rng.uniform(0.1, 0.5, (2, 1, 2, 2))

    ours = Hmm(np.ones((1, 1)), theirs.weights_, parameters[:, 0], gaussian=True)

    assert ours.log_emission(rows).sum() == pytest.approx(theirs.score(rows[:, :-1]))


@pytest.mark.parametrize("scaled", [True, False])
def test_known_parameters_are_recovered_from_sampled_sequences(scaled):
    rng, states = np.random.default_rng(0), [0]
    for chance in rng.random(11_999):
        states.append(int(chance < MOVES[states[-1], 1]))
    scales = SCALES if scaled else np.full((2, 4), 0.25)
    rows = rng.gamma(SHAPES[states], 1 / scales[states])
    rows /= rows.sum(axis=1, keepdims=True)
    start = first_guess(rows, 2, 1, seed=0)

    hmm = variational.fit(rows, np.full(120, 100), start, scaled=scaled, tolerance=1e-6).hmm

    np.testing.assert_allclose(hmm.transitions, MOVES, atol=0.015)
    np.testing.assert_allclose(hmm.parameters, [SHAPES, scales], rtol=0.15)


def test_a_mixtures_weights_are_recovered():
    rng = np.random.default_rng(0)
    which = (rng.random(2000) < 0.25).astype(int)
    rows = rng.gamma(SHAPES[which], 1 / SCALES[which])
    rows /= rows.sum(axis=1, keepdims=True)

    hmm = variational.fit(rows, np.full(40, 50), first_guess(rows, 1, 2, seed=0)).hmm

    np.testing.assert_allclose(sorted(hmm.weights[0]), [0.25, 0.75], atol=0.03)


@pytest.fixture(scope="module")
def days():
    return [replace(worn(DAY * 2, seed=seed), labels=None) for seed in range(2)]


@pytest.mark.parametrize("emissions", ["scaled-dirichlet", "dirichlet", "gaussian"])
def test_states_are_found_without_labels_and_named_later(days, emissions):
    model, day = SdHmm.fit(days, {"emissions": emissions}, quietly), worn(DAY, seed=5)
    found = streams.predict(model, day)
    states = [said(found, 20 * nth + 5, 20 * nth + 20) for nth in range(4)]
    assert sorted(map(list, states)) == [[f"state_{number}"] for number in (1, 2, 3, 4)]

    names = {states[0].pop(): "up", states[1].pop(): "up", states[3].pop(): "lying"}
    named = SdHmm.load(model.named(names).save())

    assert said(streams.predict(named, day), 5, 40) == {"up"}
    assert set(named.activities) == {"up", "lying", *states[2]}
    [figure] = named.figures().values()
    assert any(text.startswith("Lying, 2") for text in figure.data[0].text)
    with pytest.raises(InputError, match="no state_9"):
        model.named({"state_9": "lying"})


def test_a_long_unlikely_stretch_is_abnormal_and_a_brief_one_is_not(days):
    model, day = SdHmm.fit(days, {}, quietly), worn([*DAY, ("lying", 120)], seed=5)
    face_down = (np.abs(day.time_s - 100) < 1.5) | (day.time_s > 150)
    values = np.where(
        face_down[:, None], turned(day, (0, 180, 0)).samples.values, day.samples.values
    )

    decisions = streams.predict(model, with_values(day, values))

    assert not decisions.abnormal[decisions.time_us < 150e6].any()
    assert decisions.abnormal[decisions.time_us > 170e6].all()


def test_too_little_data_is_refused():
    with pytest.raises(InputError, match="too short"):
        SdHmm.fit([worn([("lying", 10)])], {}, quietly)


def test_the_papers_features_and_smote_give_a_model_that_reopens_and_streams():
    needs.module("imblearn")
    taught, day = worn([("walking", 20), ("lying", 50)]), worn([("lying", 9), ("walking", 9)])
    options = {"features": "uci-har", "smote": "true", "states": "2", "components": "1"}
    model = SdHmm.load(SdHmm.fit([taught], options, quietly).save())

    whole = streams.predict(model, day)
    pieces = (replace(day, samples=day.samples[at : at + 20]) for at in range(0, 900, 20))
    live = Decisions.join(list(streams.follow(model, pieces)))

    assert (said(whole, 5, 9), said(whole, 14)) == ({"lying"}, {"walking"})
    assert live.confidence.tolist() == whole.confidence.tolist()
