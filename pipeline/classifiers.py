"""Train with scikit-learn, serve with ONNX Runtime: the server never imports the former."""

import warnings
from collections.abc import Iterator
from functools import cache
from importlib.machinery import PathFinder
from importlib.util import find_spec, module_from_spec
from types import ModuleType
from typing import Any

import numpy as np

from pipeline.errors import InputError
from pipeline.recording import FloatArray

STANDARD_DOMAINS = ("", "ai.onnx", "ai.onnx.ml")


def to_onnx(estimator: Any, n_features: int) -> bytes:
    """Export a fitted classifier, or a pipeline that ends in one, for `Classifier`."""
    import skl2onnx

    # The converter reads attributes that scikit-learn is retiring, which is no news for a user.
    with warnings.catch_warnings(action="ignore", category=FutureWarning):
        graph = skl2onnx.to_onnx(
            estimator,
            np.zeros((1, n_features), np.float32),
            name="classifier",
            options={"zipmap": False},
            target_opset={"": 18, "ai.onnx.ml": 3},
        )
    packed: bytes = graph.SerializeToString()
    return packed


def open_graph(graph: bytes) -> Any:
    """Return an ONNX Runtime session that runs on the calling thread alone."""
    # An untrained method has no use for it.
    import onnxruntime

    _check_harmless(graph)
    options = onnxruntime.SessionOptions()
    options.add_session_config_entry("session.load_model_format", "ONNX")
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])


def _check_harmless(graph: bytes) -> None:
    """A graph may have been uploaded, so it gets to do arithmetic and nothing else."""
    onnx = _onnx_messages()
    for part in _parts(onnx.ModelProto.FromString(graph)):
        if isinstance(part, onnx.TensorProto) and part.data_location == part.EXTERNAL:
            raise InputError("The model's graph refers to another file, which is not allowed.")
        if isinstance(part, onnx.NodeProto) and (
            part.op_type == "Loop" or part.domain not in STANDARD_DOMAINS
        ):
            raise InputError("The model's graph holds a loop or an operator that is not standard.")


@cache
def _onnx_messages() -> ModuleType:
    """Load ``onnx.onnx_ml_pb2`` without the rest of its package, which takes a second."""
    package = find_spec("onnx")
    spec = package and PathFinder.find_spec("onnx_ml_pb2", package.submodule_search_locations)
    assert spec
    assert spec.loader
    spec.loader.exec_module(module := module_from_spec(spec))
    return module


def _parts(message: Any) -> Iterator[Any]:
    """Yield a protobuf message and every message within it."""
    yield message
    for field, value in message.ListFields():
        if field.message_type:
            for child in [value] if hasattr(value, "ListFields") else value:
                yield from _parts(child)


class Classifier:
    """An ONNX graph whose last output is class probabilities."""

    def __init__(self, graph: bytes, n_classes: int | None = None) -> None:
        self.graph = graph
        self._session = open_graph(graph)
        self._input = self._session.get_inputs()[0].name
        self._output = self._session.get_outputs()[-1].name
        if n_classes and self._session.get_outputs()[-1].shape[-1] != n_classes:
            raise ValueError("its graph was trained on another number of activities")

    def probabilities(self, features: FloatArray) -> FloatArray:
        """Map (n_rows, n_features) to (n_rows, n_classes), in the order of ``classes_``."""
        rows = np.ascontiguousarray(features, np.float32)
        if len(rows) == 1:
            # A lone row takes another matrix kernel, which rounds differently from a batch.
            rows = np.repeat(rows, 2, axis=0)
        probabilities: FloatArray = self._session.run([self._output], {self._input: rows})[0]
        return probabilities[: len(features)]
