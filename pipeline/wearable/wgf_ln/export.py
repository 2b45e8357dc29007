"""Write a trained LegoNet as an ONNX graph that keeps its shared filters shared."""

from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper
from torch import Tensor, nn

from pipeline.wearable.wgf_ln.legonet import FRAGMENTS, Block, LegoConv


class _Graph:
    def __init__(self) -> None:
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def add(self, operator: str, *inputs: Any, **attributes: Any) -> str:
        """Add a node whose inputs are names, tensors or lists of integers; return its name."""
        names = [given if isinstance(given, str) else self._constant(given) for given in inputs]
        name = f"n{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [name], **attributes))
        return name

    def convolve(self, maps: str, layer: nn.Conv1d) -> str:
        weights = [layer.weight] if layer.bias is None else [layer.weight, layer.bias]
        return self.add("Conv", maps, *weights, strides=layer.stride, pads=list(layer.padding) * 2)

    def _constant(self, value: Any) -> str:
        array = value.detach().numpy() if isinstance(value, Tensor) else np.array(value, np.int64)
        self.constants.append(numpy_helper.from_array(array, f"c{len(self.constants)}"))
        return f"c{len(self.constants) - 1}"


def to_onnx(blocks: list[Block], channels: int, moments: int) -> bytes:
    """Return a graph from (n, channels, moments) to class probabilities, (n, n_classes)."""
    graph, maps, width = _Graph(), "inputs", channels
    for block in blocks:
        filters, norm = block.filters, block.norm
        if isinstance(filters, LegoConv):
            maps = _lego(graph, maps, filters, width)
        else:
            maps = graph.convolve(maps, filters)
        statistics = (norm.weight, norm.bias, norm.running_mean, norm.running_var)
        maps = graph.add("Relu", graph.add("BatchNormalization", maps, *statistics))
        width = norm.num_features
    head = blocks[-1].head
    chances = graph.add("Softmax", graph.add("Flatten", graph.convolve(maps, head)), axis=1)
    body = helper.make_graph(
        graph.nodes,
        "legonet",
        [helper.make_tensor_value_info("inputs", TensorProto.FLOAT, ["n", channels, moments])],
        [helper.make_tensor_value_info(chances, TensorProto.FLOAT, ["n", head.out_channels])],
        graph.constants,
    )
    model = helper.make_model(body, opset_imports=[helper.make_opsetid("", 18)], ir_version=8)
    packed: bytes = model.SerializeToString()
    return packed


def _lego(graph: _Graph, maps: str, layer: LegoConv, channels: int) -> str:
    padded = graph.add("Pad", maps, [0, 0, 0, 0, FRAGMENTS * layer.width - channels, 0])
    pieces = graph.convolve(graph.add("Reshape", padded, [-1, layer.width, 0]), layer.bricks)
    bricks = layer.bricks.out_channels
    pieces = graph.add("Reshape", pieces, [-1, FRAGMENTS * bricks, 0])
    picked = [
        graph.add("Mul", graph.add("Gather", pieces, picks + fragment * bricks, axis=1), gain)
        for fragment, (picks, gain) in enumerate(
            zip(layer.preference.argmax(2), layer.gain, strict=True)
        )
    ]
    return graph.add("Sum", *picked)
