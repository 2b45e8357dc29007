"""The rule features and the vector space model, as scikit-learn estimators."""

import warnings
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from pipeline.radar.uwb.rules import NO_RULE, Miner, items_of, mine
from pipeline.radar.uwb.vector_space import VectorSpace
from pipeline.recording import FloatArray, StrArray

if TYPE_CHECKING:
    from pandas import DataFrame


class RuleFeatures(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Mine rules from standardised scores to classes, and describe a row by those that it matches.

    A score beyond ``threshold`` is high or low. The other parameters are those of `mine`.
    """

    def __init__(
        self,
        threshold: float = 0.5,
        miner: Miner = "apriori",
        min_support: float = 0.1,
        min_confidence: float = 0.2,
        most_items: int = 2,
        most_rules: int = 60,
    ) -> None:
        self.threshold = threshold
        self.miner = miner
        self.min_support = min_support
        self.min_confidence = min_confidence
        self.most_items = most_items
        self.most_rules = most_rules

    def fit(self, X: Any, y: Any) -> Self:
        X, y = validate_data(self, X, y, ensure_min_samples=2)
        self.classes_, numbers = np.unique(y, return_inverse=True)
        settings = self.get_params()
        self.rules_ = mine(items_of(X, settings.pop("threshold")), numbers, **settings)
        if not len(self.rules_.activity):
            warnings.warn(NO_RULE, stacklevel=2)
        return self

    def transform(self, X: Any) -> FloatArray:
        check_is_fitted(self)
        X = validate_data(self, X, reset=False)
        return self.rules_.matches(items_of(X, self.threshold)).astype(np.float64)

    def table(self) -> "DataFrame":
        """Return the rules, each with its support, confidence and lift."""
        check_is_fitted(self)
        return self.rules_.table(self.classes_.tolist())

    def get_feature_names_out(self, input_features: Any = None) -> StrArray:
        rules = self.table()
        return np.array(
            [f"{rule.conditions} -> {rule.activity}" for rule in rules.itertuples()], object
        )

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


class VectorSpaceModel(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Choose the class whose weighted vector of rules has the greatest cosine to a row's."""

    def fit(self, X: Any, y: Any) -> Self:
        X, y = validate_data(self, X, y, dtype=np.float64)
        check_classification_targets(y)
        self.classes_, numbers = np.unique(y, return_inverse=True)
        self.space_ = VectorSpace.fit(X > 0, numbers)
        return self

    def predict_proba(self, X: Any) -> FloatArray:
        check_is_fitted(self)
        return self.space_.probabilities(validate_data(self, X, reset=False) > 0)

    def predict(self, X: Any) -> Any:
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        # It reads only whether each value is above zero.
        tags.classifier_tags.poor_score = True
        return tags
