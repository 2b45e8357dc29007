"""The papers' parts, as scikit-learn estimators."""

import numpy as np
import pytest
from scipy.signal import lfilter
from sklearn.metrics import adjusted_rand_score
from sklearn.utils.estimator_checks import check_estimator

from harweb import research
from pipeline.wearable import uci_features
from pipeline.wearable.hmm.learning import smote
from tests import needs

IN_ORDER = dict.fromkeys(
    ("check_methods_subset_invariance", "check_methods_sample_order_invariance"),
    "A row's state depends on its neighbours.",
)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("name", "settings", "exempt"),
    [
        ("RuleFeatures", {"min_confidence": 0}, {}),
        ("VectorSpaceModel", {}, {}),
        ("HsWsfe", {"n_channels": 1}, {}),
        ("BdGeo", {"n_flights": 1}, {}),
        ("ScaledDirichletHmm", {"n_states": 2, "max_iter": 2}, IN_ORDER),
    ],
)
def test_the_parts_pass_scikit_learns_checks(name, settings, exempt):
    estimator = getattr(research, name)(**settings)

    results = check_estimator(estimator, on_fail=None, expected_failed_checks=exempt)

    assert [(r["check_name"], r["exception"]) for r in results if r["status"] == "failed"] == []


@pytest.mark.parametrize("emissions", ["scaled-dirichlet", "dirichlet", "gaussian"])
def test_the_hmm_finds_states_in_a_wide_table_with_gaps(emissions):
    rng = np.random.default_rng(0)
    states = np.repeat([0, 1, 2, 1, 0, 2], 60)
    rows = rng.normal(size=(3, 108))[states] + rng.normal(size=(len(states), 108))
    rows[rng.random(rows.shape) < 0.05] = rows[:, 33] = np.nan

    hmm = research.ScaledDirichletHmm(3, 1, emissions, max_iter=5)

    assert adjusted_rand_score(states, hmm.fit_predict(rows, lengths=[100, 260])) == 1


def test_smote_adds_rows_between_those_of_the_rarer_activity():
    needs.module("imblearn")
    rows = np.concatenate([np.linspace(0, 1, 30), np.linspace(5, 6, 10), [9]])[:, None]

    more, labels = smote(rows, np.repeat(["standing", "lying", ""], [30, 10, 1]))

    assert labels.tolist() == ["lying"] * 20
    assert 5 <= more.min() < more.max() <= 6


def test_uci_hars_features_come_in_its_order_and_measure_a_known_signal():
    time_s = np.arange(256) / 50
    window = np.zeros((1, 6, 256))
    window[0, 0], window[0, 2] = 0.2 * np.sin(2 * np.pi * 3.125 * time_s), 1

    names = uci_features.names()
    found = dict(zip(names, uci_features.describe(window)[0], strict=True))

    assert (len(found), len(uci_features.names(3))) == (561, 348)
    # Their numbers in the set's features.txt.
    assert {number: names[number - 1] for number in (26, 41, 201, 266, 503, 559)} == {
        26: "tBodyAcc-arCoeff()-X,1",
        41: "tGravityAcc-mean()-X",
        201: "tBodyAccMag-mean()",
        266: "fBodyAcc-mean()-X",
        503: "fBodyAccMag-mean()",
        559: "angle(X,gravityMean)",
    }
    assert found["tBodyAcc-std()-X"] == pytest.approx(0.2 / np.sqrt(2), rel=0.05)
    assert found["tGravityAcc-mean()-Z"] == pytest.approx(1)
    assert found["fBodyAcc-maxInds-X"] == 8


def test_burgs_method_recovers_an_autoregression():
    coefficients = [0.6, -0.4, 0.2, 0.1]
    noise = np.random.default_rng(0).normal(size=50_000)

    found = uci_features.burg(lfilter([1], [1, *np.negative(coefficients)], noise))

    np.testing.assert_allclose(found, coefficients, atol=0.02)
