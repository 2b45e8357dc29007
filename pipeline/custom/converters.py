"""The papers' transformers as ONNX, so that a pipeline that holds them can be saved."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np
from onnx import TensorProto, helper
from skl2onnx import update_registered_converter
from skl2onnx.common.data_types import FloatTensorType
from skl2onnx.common.shape_calculator import calculate_linear_classifier_output_shapes

from pipeline.radar.uwb.reducers import CpeIpca, Ppsa, Reducer
from pipeline.radar.uwb.rule_features import RuleFeatures, VectorSpaceModel
from pipeline.radar.uwb.rules import ALWAYS
from pipeline.radar.uwb.vector_space import SHARPNESS
from pipeline.wearable.wgf_ln import scattering
from pipeline.wearable.wgf_ln.estimators import BdGeo, HsWsfe

Add = Callable[..., str]
"""Adds a node whose inputs are names or arrays, and returns the name of its output."""


def _reducer(add: Add, rows: str, reducer: Reducer) -> str:
    own = reducer.projection_
    rows = add("Div", add("Sub", rows, own.mean), own.scale)
    if own.averages.size:
        rows = add("MatMul", rows, own.averages)
        pairs = np.triu_indices(own.averages.shape[1], 1)
        products = add("Mul", *(add("Gather", rows, side, axis=1) for side in pairs))
        rows = add("Concat", rows, products, axis=1)
    return add("MatMul", add("Sub", rows, own.centre), own.components)


def _rules(add: Add, rows: str, features: RuleFeatures) -> str:
    conditions = features.rules_.conditions
    # A rule's first condition is never padding, and asking it twice changes nothing.
    items = np.where(conditions == ALWAYS, conditions[:, :1], conditions)
    signed = add("Mul", add("Gather", rows, items // 2, axis=1), 1.0 - 2 * (items % 2))
    weakest = add("ReduceMin", signed, np.array([2]), keepdims=0)
    return add("Cast", add("Greater", weakest, float(features.threshold)), to=TensorProto.FLOAT)


def _mask(add: Add, rows: str, selector: BdGeo) -> str:
    return add("Gather", rows, np.flatnonzero(selector.support_), axis=1)


def _scattering(add: Add, rows: str, own: HsWsfe) -> str:
    length = own.n_features_in_ // own.n_channels
    haar, low_pass = list(scattering.haar_details(np.eye(length))), own.low_pass()
    values = add("Reshape", rows, np.array([-1, own.n_channels, length]))
    moduli: dict[tuple[int, ...], str] = {(): values}
    parts = [add("MatMul", values, low_pass)]
    for path in scattering.PATHS[1:]:
        moduli[path] = add("Abs", add("MatMul", moduli[path[:-1]], haar[path[-1]]))
        parts.append(add("Asinh", add("MatMul", moduli[path], low_pass / scattering.KNEE)))
    return add("Flatten", add("Concat", *parts, axis=1))


def _vector_space(add: Add, rows: str, model: VectorSpaceModel) -> list[str]:
    weights, vectors = model.space_
    matches = add("Cast", add("Greater", rows, 0.0), to=TensorProto.FLOAT)
    document = add("Mul", matches, weights)
    size = add("Max", add("ReduceL2", document, np.array([1])), 1e-12)
    chances = add("Softmax", add("MatMul", add("Div", document, size), SHARPNESS * vectors.T))
    return [add("Gather", model.classes_, add("ArgMax", chances, axis=1, keepdims=0)), chances]


def _shape(operator: Any) -> None:
    width = len(operator.raw_operator.get_feature_names_out())
    operator.outputs[0].type = FloatTensorType([None, width])


def _convert(build: Callable[..., Any], scope: Any, operator: Any, container: Any) -> None:
    def named(value: Any) -> str:
        if isinstance(value, str):
            return value
        array = np.asarray(value)
        array = array.astype({"f": np.float32, "i": np.int64}.get(array.dtype.kind, object))
        name: str = scope.get_unique_variable_name("constant")
        kind = helper.np_dtype_to_tensor_dtype(array.dtype)
        container.add_initializer(name, kind, list(array.shape), array.ravel())
        return name

    def add(kind: str, *inputs: Any, output: str = "", **attributes: Any) -> str:
        output, node = output or scope.get_unique_variable_name(kind), f"{kind}_node"
        name = scope.get_unique_operator_name(node)
        container.add_node(kind, list(map(named, inputs)), output, name=name, **attributes)
        return output

    result = build(add, operator.inputs[0].full_name, operator.raw_operator)
    for own, output in zip(np.ravel(result).tolist(), operator.outputs, strict=True):
        add("Identity", own, output=output.full_name)


@cache
def register() -> None:
    builders: dict[type, Callable[..., str]] = {
        CpeIpca: _reducer,
        Ppsa: _reducer,
        RuleFeatures: _rules,
        BdGeo: _mask,
        HsWsfe: _scattering,
    }
    for kind, build in builders.items():
        convert = partial(_convert, build)
        update_registered_converter(kind, f"Harweb{kind.__name__}", _shape, convert)
    update_registered_converter(
        VectorSpaceModel,
        "HarwebVectorSpaceModel",
        calculate_linear_classifier_output_shapes,
        partial(_convert, _vector_space),
        options={"zipmap": [False], "nocl": [True, False]},
    )
