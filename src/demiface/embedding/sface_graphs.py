"""Rebuilds SFace's published file into graphs that compute in bytes, which is several times as fast.

The quantisation needs no sample faces, so every machine builds the same graph. Each convolution is followed
by a batch norm, which gives every channel a standard deviation of one, so one range fits all channels.

onnxruntime has no PReLU for bytes. For a slope up to one, PReLU is max(x, slope · x), which is a depthwise
1×1 convolution and a maximum. For a steeper slope it is −slope · max(y, y / slope), with y = −x.
"""

from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from demiface.models import runtime
from demiface.models.graphs import with_float_weights
from demiface.types import Floats

RANGE = 10.0
"""A byte spans this many standard deviations on each side of zero. Covered faces need this much."""
FLOAT_LAYERS = 2
"""The first layers stay in floats. They magnify faint differences in colour, which rounding would hide."""
# Weights that are summed over channels get seven bits. With eight, processors without VNNI overflow.
_LARGEST_WEIGHT, _LARGEST_DEPTHWISE = 63, 127
_ONE, _ZERO = np.array(1, np.float32), np.array(128, np.uint8)
_STEP = np.float32(RANGE / 127)


class _Graph:
    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []

    def add(self, kind: str, *inputs: str | np.ndarray, outputs: int = 1, **attributes: Any) -> Any:
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        results = [f"node{len(self.nodes)}.{number}" for number in range(outputs)]
        self.nodes.append(helper.make_node(kind, names, results, **attributes))
        return results if outputs > 1 else results[0]

    def convolution(
        self,
        layer: str,
        kernel: Floats,
        bias: Floats,
        in_bytes: bool,
        zero: np.ndarray = _ZERO,
        **attributes: Any,
    ) -> Any:
        """In floats, the channels come first. In bytes they come last, and zero is stored as _ZERO in the
        input and as `zero` in the output."""
        if not in_bytes:
            return self.add("Conv", layer, kernel, bias, **attributes)
        largest = _LARGEST_DEPTHWISE if kernel.shape[1] == 1 else _LARGEST_WEIGHT
        steps = np.abs(kernel).max((1, 2, 3)) / largest + np.float32(1e-12)
        weights = np.round(kernel / steps[:, None, None, None]).astype(np.int8)
        operands = layer, _ONE, _ZERO, weights, steps, np.zeros(len(steps), np.int8), _ONE, zero
        attributes |= {"domain": "com.microsoft", "channels_last": 1}
        return self.add("QLinearConv", *operands, np.round(bias / steps).astype(np.int32), **attributes)

    def prelu(self, layer: str, slopes: Floats, in_bytes: bool) -> Any:
        """PReLU with one slope for each channel, each from −1 to 1."""
        kernel, bias, group = slopes.reshape(-1, 1, 1, 1), np.zeros_like(slopes), len(slopes)
        if in_bytes and runtime.HAS_MAXIMUM_OF_BYTES:
            return self.add("Max", layer, self.convolution(layer, kernel, bias, True, group=group))
        # PReLU is also x + max((slope − 1) · x, 0). In floats this form avoids changes of memory layout.
        bottom = np.array(0, np.uint8)
        lift = self.convolution(layer, kernel - 1, bias, in_bytes, bottom, group=group)
        if not in_bytes:
            return self.add("Add", layer, self.add("Relu", lift))
        # The convolution has taken the maximum already, because its bytes cannot go below zero.
        return self.add(
            "QLinearAdd", layer, _ONE, _ZERO, lift, _ONE, bottom, _ONE, _ZERO, domain="com.microsoft"
        )

    def product_in_bytes(self, rows: str, matrix: Floats) -> Any:
        """`rows` (faces, n) times `matrix` (n, length). In floats, SFace's matrix would take 26 MB.

        Each row is quantised over its own range, so a face's embedding does not depend on the rest of the
        batch. The operator DynamicQuantizeLinear would use one range for all rows.
        """
        column_steps = np.abs(matrix).max(0) / _LARGEST_WEIGHT
        weights = np.round(matrix / column_steps).astype(np.int8)
        lowest, highest = (self.add(kind, rows, axes=[1]) for kind in ("ReduceMin", "ReduceMax"))
        step = self.add("Div", self.add("Sub", highest, lowest), np.array(255, np.float32))
        zero = self.add("Round", self.add("Div", self.add("Neg", lowest), step))
        values = self.add("QuantizeLinear", self.add("Add", self.add("Div", rows, step), zero), _ONE)
        product = self.add("Cast", self.add("MatMulInteger", values, weights), to=onnx.TensorProto.FLOAT)
        product = self.add("Sub", product, self.add("Mul", zero, weights.sum(0, dtype=np.float32)))
        return self.add("Mul", product, self.add("Mul", step, column_steps))

    def serialised(self, output: str) -> bytes:
        face = helper.make_tensor_value_info("face", onnx.TensorProto.FLOAT, ["faces", 3, 112, 112])
        result = helper.make_tensor_value_info(output, onnx.TensorProto.FLOAT, None)
        graph = helper.make_graph(self.nodes, "sface", [face], [result], self.constants)
        model = helper.make_model(
            graph,
            opset_imports=[helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)],
            ir_version=8,
        )
        return bytes(model.SerializeToString())

    def _constant(self, values: np.ndarray) -> str:
        self.constants.append(numpy_helper.from_array(values, f"constant{len(self.constants)}"))
        return str(self.constants[-1].name)


def rebuilt(file: Path, by_cell: bool) -> bytes:
    """A graph from RGB faces (faces, 3, 112, 112), with values from −1 to 1, to embeddings (faces, 128).

    With `by_cell` it takes one face, and gives each cell's part of the embedding, with shape (49, 1, 128).
    """
    nodes, constants = with_float_weights(onnx.load(file).graph)
    graph = _Graph()
    layer, units = _convolutions(graph, nodes, constants)

    # The remaining layers are a batch norm, a matrix and another batch norm. Fold them together.
    norms = [node for node in nodes if node.op_type == "BatchNormalization"]
    before, after = (_affine(node, constants) for node in norms[-2:])
    dense = next(node for node in nodes if node.op_type == "Gemm")
    matrix = constants[dense.input[1]].reshape(len(after[0]), len(before[0]), -1)
    bias = after[0] * (matrix.sum(2) @ before[1] + constants[dense.input[2]]) + after[1]
    matrix = (matrix * after[0][:, None, None]).T
    # The first batch norm's gains differ widely. Folding them into the matrix would waste its seven bits.
    layer = graph.add("DequantizeLinear", layer, _ONE, _ZERO)
    layer = graph.add("Mul", layer, before[0] * units)
    if by_cell:
        cells = graph.add("Reshape", layer, np.array([len(matrix), 1, -1]))
        return graph.serialised(graph.add("MatMul", cells, matrix))
    product = graph.product_in_bytes(graph.add("Flatten", layer), matrix.reshape(-1, len(bias)))
    return graph.serialised(graph.add("Add", product, bias))


def _convolutions(
    graph: _Graph, nodes: list[onnx.NodeProto], constants: dict[str, np.ndarray]
) -> tuple[str, Floats]:
    """Add every convolution. Return the last layer's name, and the value of one byte step in each channel."""
    layer, units = "face", np.ones(3, np.float32)
    places = [place for place, node in enumerate(nodes) if node.op_type == "Conv"]
    for depth, (node, norm, prelu) in enumerate((nodes[place : place + 3] for place in places), 1):
        attributes = {each.name: helper.get_attribute_value(each) for each in node.attribute}
        kernel, slopes = constants[node.input[1]], constants[prelu.input[1]].ravel()
        steps = np.where(slopes > 1, -_STEP, _STEP)
        gain, bias = (each / steps for each in _affine(norm, constants))
        kernel = kernel * gain[:, None, None, None] * units.reshape(-1, kernel.shape[1], 1, 1)
        units, slopes = steps * np.maximum(slopes, 1), np.where(slopes > 1, 1 / slopes, slopes)

        layer = graph.convolution(layer, kernel, bias, depth > FLOAT_LAYERS, **attributes)
        if depth == FLOAT_LAYERS:
            layer = graph.add("QuantizeLinear", graph.add("Transpose", layer, perm=[0, 2, 3, 1]), _ONE, _ZERO)
        layer = graph.prelu(layer, slopes, depth >= FLOAT_LAYERS)
    return layer, units


def _affine(norm: onnx.NodeProto, constants: dict[str, np.ndarray]) -> tuple[Floats, Floats]:
    """A batch norm as a gain and a bias."""
    gain, offset, mean, variance = (constants[name] for name in norm.input[1:])
    epsilon = next(attribute.f for attribute in norm.attribute if attribute.name == "epsilon")
    factor = gain / np.sqrt(variance + np.float32(epsilon))
    return factor, offset - mean * factor
