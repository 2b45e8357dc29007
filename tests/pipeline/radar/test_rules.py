import numpy as np
import pandas as pd
import pytest
from mlxtend.frequent_patterns import apriori, association_rules
from sklearn.decomposition import PCA
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler, scale
from sklearn.utils.estimator_checks import check_estimator

from pipeline.errors import InputError
from pipeline.radar.uwb.projection import knee
from pipeline.radar.uwb.reducers import CpeIpca, Ppsa
from pipeline.radar.uwb.rules import ALWAYS, frequent_itemsets, mine
from pipeline.radar.uwb.vector_space import VectorSpace


@pytest.fixture(scope="module")
def table():
    """Four hidden causes, each seen in six features, half of them reversed."""
    rng = np.random.default_rng(0)
    causes = rng.gamma(4, size=(5000, 4))
    return np.repeat(causes, 6, axis=1) * np.tile([1, -3], 12) + rng.normal(50, 0.5, (5000, 24))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("reducer", [CpeIpca(n_clusters=3), Ppsa(2)], ids=repr)
def test_the_reducers_are_scikit_learn_transformers(reducer):
    results = check_estimator(reducer, on_fail=None)
    assert [own["check_name"] for own in results if own["status"] == "failed"] == []


def test_ppsa_is_pca_and_then_standardising(table):
    theirs = make_pipeline(StandardScaler(), PCA(3), StandardScaler()).fit_transform(table)
    np.testing.assert_allclose(Ppsa(3).fit_transform(table), theirs, atol=1e-3)


def test_cpe_ipca_in_small_batches_equals_the_steps_done_at_once(table):
    reducer = CpeIpca(4, n_components=6).fit_batches(lambda: np.array_split(table, 700))

    assert (reducer.clusters_.reshape(4, 6) == reducer.clusters_[::6, None]).all()
    means = (scale(table) * np.tile([1, -1], 12)).reshape(-1, 4, 6).mean(axis=2)
    expanded = PolynomialFeatures(interaction_only=True, include_bias=False).fit_transform(means)
    pca, scores = PCA(6, whiten=True).fit(expanded), reducer.transform(table)
    np.testing.assert_allclose(np.abs(scores), np.abs(pca.transform(expanded)), atol=1e-3)
    assert reducer.explained_variance_ratio_ == pytest.approx(pca.explained_variance_ratio_)
    kept = LinearRegression().fit(scores, table).score(scores, table)
    assert reducer.signal_variance_ratio_.sum() == pytest.approx(kept, abs=1e-3)


def test_the_variance_threshold_chooses_the_count_and_the_knee_is_the_bend(table):
    shares = CpeIpca(4, variance=0.5).fit(table).explained_variance_ratio_
    assert shares[:-1].sum() < 0.5 <= shares.sum()
    assert knee(np.array([0.4, 0.3, 0.2, 0.02, 0.02, 0.02, 0.02])) == 3


@pytest.fixture(scope="module")
def baskets():
    items = np.random.default_rng(0).random((300, 8)) < 0.5
    return items, (items[:, 1] & items[:, 4]).astype(int)


def test_both_miners_find_the_same_itemsets(baskets):
    found = frequent_itemsets(baskets[0], "apriori", 0.12, 3)
    assert found == frequent_itemsets(baskets[0], "fp-growth", 0.12, 3)
    assert {len(itemset) for itemset in found} == {1, 2, 3}


def test_rules_have_the_support_confidence_and_lift_that_mlxtend_gives(baskets):
    items, labels = baskets
    rules = mine(items, labels)

    both = pd.DataFrame(np.column_stack([items, labels == 0, labels == 1]))
    theirs = association_rules(apriori(both, 0.01, max_len=3), min_threshold=0)
    known = {(r.antecedents, r.consequents): r for r in theirs.itertuples()}
    for conditions, activity, *ours in zip(*rules, strict=True):
        rule = known[frozenset(conditions) - {ALWAYS}, frozenset([8 + activity])]
        assert ours == pytest.approx([rule.support, rule.confidence, rule.lift])
    assert rules.condition_words(int(rules.activity.argmax())) == "PC1 low and PC3 high"


def test_mining_that_would_explode_says_what_to_raise():
    with pytest.raises(InputError, match="limit is 1,000,000; raise min_support"):
        mine(np.ones((10, 160), bool), np.arange(10) % 2, most_items=4)


def test_the_vector_space_model_weighs_rare_rules_most():
    matches = np.array([[1, 0, 0], [1, 0, 0], [1, 0, 0], [0, 1, 0]], bool)
    model = VectorSpace.fit(matches, np.array([0, 0, 0, 1]))

    both, neither = model.probabilities(np.array([[1, 1, 0], [0, 0, 0]], bool))

    assert both.argmax() == 1
    assert neither.tolist() == [0.5, 0.5]
