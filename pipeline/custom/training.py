"""Fit a scikit-learn classifier to a signal's table, and make a model of it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, cast

import numpy as np
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

from pipeline.activities import FALL, NO_FALL, UNKNOWN
from pipeline.custom.base import Custom, Table
from pipeline.custom.export import exported
from pipeline.errors import InputError
from pipeline.methods import CUSTOM_FALLS, method_named
from pipeline.recogniser import Progress
from pipeline.recording import Recording
from pipeline.signals import IMU


def custom_method(recordings: Sequence[Recording]) -> str:
    """Return the name of the method that carries a classifier of these recordings."""
    signal = recordings[0].signal
    if not signal.streams:
        raise InputError("Room sensors are judged by rules, so no classifier is trained for them.")
    if signal == IMU:
        labels = {name for own in recordings for name in np.unique(own.given_labels).tolist()}
        if (labels := labels - {"", UNKNOWN}) and labels <= {FALL, NO_FALL}:
            return CUSTOM_FALLS
    return f"custom-{signal.name}"


def table_of(method: str, recordings: Sequence[Recording], features: str | None) -> Table:
    kind = cast(type[Custom], method_named(method))
    if features and features not in kind.feature_sets:
        raise InputError(
            f"There are no features {features!r} of {kind.signals[0].name} signals; "
            f"choose {' or '.join(kind.feature_sets)}."
        )
    return kind.table(recordings, features or kind.feature_sets[0])


def check_classifier(estimator: Any) -> None:
    if isinstance(estimator, type):
        raise InputError(f"Give an instance, such as {estimator.__name__}(), and not the class.")
    name, known = name_of(estimator), hasattr(estimator, "__sklearn_tags__")
    if known and is_regressor(estimator):
        raise InputError(f"{name} is a regressor, but activities need a classifier.")
    if not (known and is_classifier(estimator)):
        raise InputError(f"{name} is not a scikit-learn classifier or the name of a method.")


def check_fitted(estimator: Any) -> None:
    try:
        check_is_fitted(estimator)
    except NotFittedError as error:
        raise InputError(
            f"{name_of(estimator)} is not fitted; fit it first, or give it to research.train."
        ) from error


def name_of(estimator: Any) -> str:
    """Name a pipeline by its last step."""
    steps = getattr(estimator, "steps", None)
    return name_of(steps[-1][1]) if steps else type(estimator).__name__


@dataclass(frozen=True)
class Trainer:
    """A `Fit` around a scikit-learn classifier."""

    method: str
    estimator: Any
    features: str | None = None
    fitted: bool = False
    """The estimator is taken as it is, and the recordings only say what its columns are."""

    @property
    def name(self) -> str:
        return name_of(self.estimator)

    def __call__(self, recordings: Sequence[Recording], progress: Progress) -> Custom:
        progress("Cutting windows", 0)
        table, estimator = table_of(self.method, recordings, self.features), self.estimator
        if self.fitted:
            _check_fits(estimator, table)
        else:
            progress(f"Fitting {name_of(estimator)}", 0.2)
            estimator = clone(estimator).fit(table.frame(), table.labels.astype(object))
        progress("Exporting", 0.8)
        kind, activities = cast(type[Custom], method_named(self.method)), estimator.classes_
        return kind.around(exported(estimator, table), list(map(str, activities)), table)


def _check_fits(estimator: Any, table: Table) -> None:
    name, count = name_of(estimator), len(table.columns)
    columns = list(getattr(estimator, "feature_names_in_", table.columns))
    if getattr(estimator, "n_features_in_", count) != count or columns != list(table.columns):
        raise InputError(
            f"{name} was not fitted to the {count} columns that research.windows gives for these "
            "recordings; choose columns inside a pipeline."
        )
    if len(estimator.classes_) < 2:
        raise InputError(f"{name} knows only {estimator.classes_[0]}, and needs two activities.")
    if not all(isinstance(activity, str) for activity in estimator.classes_):
        raise InputError(f"{name} has numbers for classes; fit it to the activities' names.")
