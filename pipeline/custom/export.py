"""Export a researcher's classifier to ONNX, and check that the graph decides as it does."""

import copy
import logging
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from skl2onnx.common.exceptions import MissingConverter, MissingShapeCalculator
from sklearn.compose import ColumnTransformer

from pipeline.classifiers import to_onnx
from pipeline.custom import converters
from pipeline.custom.base import Judge, Table, judge_of
from pipeline.errors import InputError
from pipeline.recording import FloatArray

CHECKED_ROWS = 500
# ONNX works in float32, so a row that lies on a boundary may fall on its other side.
LEAST_AGREEMENT = 0.98


@dataclass(frozen=True)
class InMemory:
    """A classifier that scikit-learn runs itself. It can be scored, but not saved."""

    estimator: Any
    columns: list[str]
    reason: str = ""

    @property
    def graph(self) -> bytes:
        raise InputError(f"This model can be evaluated but not saved, because {self.reason}.")

    def probabilities(self, features: FloatArray) -> FloatArray:
        rows, estimator = np.asarray(features, np.float32), self.estimator
        if hasattr(estimator, "feature_names_in_"):
            rows = pd.DataFrame(rows, columns=self.columns)
        if hasattr(estimator, "predict_proba"):
            return np.asarray(estimator.predict_proba(rows))
        return np.asarray(estimator.predict(rows)[:, None] == estimator.classes_, np.float32)


def exported(estimator: Any, table: Table) -> Judge:
    """Return the graph if there is a true one, so that what is scored is what a ward will run."""
    estimator, columns = getattr(estimator, "best_estimator_", estimator), list(table.columns)
    rows = table.rows[:: 1 + len(table.rows) // CHECKED_ROWS]
    expected = InMemory(estimator, columns).probabilities(rows).argmax(axis=1)
    converters.register()
    logging.getLogger("skl2onnx").setLevel(logging.ERROR)
    try:
        graph = to_onnx(_by_position(estimator), len(columns))
        votes = not hasattr(estimator, "predict_proba")
        judge = judge_of(graph, list(map(str, estimator.classes_)), votes=votes)
        agreement = np.mean(judge.probabilities(rows).argmax(axis=1) == expected)
    except (MissingConverter, MissingShapeCalculator) as error:
        kind = str(error).partition("<class '")[2].partition("'")[0].rpartition(".")[2]
        return InMemory(estimator, columns, f"skl2onnx has no converter for {kind or 'a step'}")
    except Exception as error:
        # Each converter, and ONNX Runtime, fails in its own way.
        cause = str(error).strip().partition("\n")[0][:200].rstrip(".")
        return InMemory(estimator, columns, f"exporting it to ONNX failed ({cause})")
    if agreement < LEAST_AGREEMENT:
        reason = f"its ONNX graph decides {1 - agreement:.0%} of the training windows otherwise"
        return InMemory(estimator, columns, reason)
    return judge


def _by_position(estimator: Any) -> Any:
    """Return a copy that takes columns by number, as a graph has one unnamed table for input."""
    if hasattr(estimator, "steps"):
        estimator = copy.copy(estimator)
        estimator.steps = [(name, _by_position(step)) for name, step in estimator.steps]
    elif isinstance(estimator, ColumnTransformer) and hasattr(estimator, "feature_names_in_"):
        estimator = copy.copy(estimator)
        places = pd.Series(range(estimator.n_features_in_), estimator.feature_names_in_)

        def numbers(columns: Any) -> list[int]:
            ends = [columns.start, columns.stop] if isinstance(columns, slice) else columns
            named = any(isinstance(column, str) for column in np.ravel(np.array(ends, object)))
            return list(map(int, np.ravel((places.loc if named else places.iloc)[columns])))

        estimator.transformers_ = [
            (name, _by_position(step), numbers(columns))
            for name, step, columns in estimator.transformers_
        ]
    return estimator
