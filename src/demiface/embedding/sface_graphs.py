"""SFace's published file, rebuilt once into graphs that compute in bytes, several times as fast.

The rounding needs no sample faces, so every machine builds the same graph. A batch norm follows each
convolution, which gives every channel a known spread, and so one range serves them all.

onnxruntime has no PReLU for bytes. For a slope up to one it is max(x, slope · x): a depthwise 1×1
convolution and a maximum. A steeper one is −slope · max(y, y / slope), with y = −x.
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
"""In a channel's standard deviations, either way. Covers and flaws reach further than clear faces do."""
FLOAT_LAYERS = 2
"""The second layer magnifies faint differences between the colours, which rounding would swamp."""
# Where channels are summed, seven bits: processors without VNNI overflow on products of eight.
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
        """In bytes, the input is about _ZERO and the output about `zero`."""
        if not in_bytes:
            return self.add("Conv", layer, kernel, bias, **attributes)
        largest = _LARGEST_DEPTHWISE if kernel.shape[1] == 1 else _LARGEST_WEIGHT
        steps = np.abs(kernel).max((1, 2, 3)) / largest + np.float32(1e-12)
        weights = np.round(kernel / steps[:, None, None, None]).astype(np.int8)
        operands = layer, _ONE, _ZERO, weights, steps, np.zeros(len(steps), np.int8), _ONE, zero
        return self.add("QLinearConv", *operands, np.round(bias / steps).astype(np.int32), **attributes)

    def prelu(self, layer: str, slopes: Floats, in_bytes: bool) -> Any:
        """For slopes from −1 to 1."""
        kernel, bias, group = slopes.reshape(-1, 1, 1, 1), np.zeros_like(slopes), len(slopes)
        if not in_bytes or runtime.HAS_MAXIMUM_OF_BYTES:
            return self.add("Max", layer, self.convolution(layer, kernel, bias, in_bytes, group=group))
        # The same bytes, a little slower: x + max((slope − 1) · x, 0), where the rounding takes the maximum.
        bottom = np.array(0, np.uint8)
        lift = self.convolution(layer, kernel - 1, bias, True, bottom, group=group)
        return self.add(
            "QLinearAdd", layer, _ONE, _ZERO, lift, _ONE, bottom, _ONE, _ZERO, domain="com.microsoft"
        )

    def serialised(self, output: str) -> bytes:
        face = helper.make_tensor_value_info("face", onnx.TensorProto.FLOAT, [1, 3, 112, 112])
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
    """From (1, 3, 112, 112), RGB from −1 to 1, to the embedding (1, 128) or its terms (49, 1, 128)."""
    nodes, constants = with_float_weights(onnx.load(file).graph)
    graph = _Graph()
    layer, units = _convolutions(graph, nodes, constants)

    # What is left is a batch norm, a matrix and another batch norm.
    norms = [node for node in nodes if node.op_type == "BatchNormalization"]
    before, after = (_affine(node, constants) for node in norms[-2:])
    dense = next(node for node in nodes if node.op_type == "Gemm")
    matrix = constants[dense.input[1]].reshape(len(after[0]), len(before[0]), -1)
    bias = after[0] * (matrix.sum(2) @ before[1] + constants[dense.input[2]]) + after[1]
    matrix = (matrix * after[0][:, None, None]).T
    # The first batch norm's gains differ widely, and would waste the matrix's few bits.
    layer = graph.add("DequantizeLinear", graph.add("Transpose", layer, perm=[0, 2, 3, 1]), _ONE, _ZERO)
    layer = graph.add("Mul", layer, before[0] * units)
    if by_cell:
        cells = graph.add("Reshape", layer, np.array([len(matrix), 1, -1]))
        return graph.serialised(graph.add("MatMul", cells, matrix))

    # As floats the matrix is 26 MB, which every face would have to read.
    matrix = matrix.reshape(-1, len(bias))
    steps = np.abs(matrix).max(0) / _LARGEST_WEIGHT
    values, step, zero = graph.add("DynamicQuantizeLinear", graph.add("Flatten", layer), outputs=3)
    product = graph.add("MatMulInteger", values, np.round(matrix / steps).astype(np.int8), zero)
    product = graph.add("Cast", product, to=onnx.TensorProto.FLOAT)
    return graph.serialised(graph.add("Add", graph.add("Mul", product, graph.add("Mul", step, steps)), bias))


def _convolutions(
    graph: _Graph, nodes: list[onnx.NodeProto], constants: dict[str, np.ndarray]
) -> tuple[str, Floats]:
    """The last layer, in bytes about _ZERO, and what one step is worth in each of its channels."""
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
            layer = graph.add("QuantizeLinear", layer, _ONE, _ZERO)
        layer = graph.prelu(layer, slopes, depth >= FLOAT_LAYERS)
    return layer, units


def _affine(norm: onnx.NodeProto, constants: dict[str, np.ndarray]) -> tuple[Floats, Floats]:
    """A batch norm as a gain and a bias."""
    gain, offset, mean, variance = (constants[name] for name in norm.input[1:])
    epsilon = next(attribute.f for attribute in norm.attribute if attribute.name == "epsilon")
    factor = gain / np.sqrt(variance + np.float32(epsilon))
    return factor, offset - mean * factor
