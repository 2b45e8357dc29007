"""Train with scikit-learn, serve with ONNX Runtime: the server never imports the former."""

from typing import Any

import numpy as np
import onnxruntime

from pipeline.recording import FloatArray


def to_onnx(estimator: Any, n_features: int) -> bytes:
    """Export a fitted classifier, or a pipeline that ends in one, for `Classifier`."""
    import skl2onnx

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
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])


class Classifier:
    """An ONNX graph whose last output is class probabilities."""

    def __init__(self, graph: bytes) -> None:
        self.graph = graph
        self._session = open_graph(graph)
        self._input = self._session.get_inputs()[0].name
        self._output = self._session.get_outputs()[-1].name

    def probabilities(self, features: FloatArray) -> FloatArray:
        """Map (n_rows, n_features) to (n_rows, n_classes), in the order of ``classes_``."""
        rows = np.ascontiguousarray(features, np.float32)
        if len(rows) == 1:
            # A lone row takes another matrix kernel, which rounds differently from a batch.
            rows = np.repeat(rows, 2, axis=0)
        probabilities: FloatArray = self._session.run([self._output], {self._input: rows})[0]
        return probabilities[: len(features)]
