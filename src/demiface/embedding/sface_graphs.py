"""Rebuilds SFace's published file into stages that compute in bytes, which is several times as fast.

SFace alternates convolutions over all channels with depthwise ones. Each of the former becomes a graph for
onnxruntime, and each of the latter becomes `depthwise.Layers`.

The quantisation needs no sample faces, so every machine builds the same stages. Each convolution is followed
by a batch norm, which gives every channel a standard deviation of one, so one range fits all channels.
"""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from demiface.embedding.depthwise import ZERO, Layers
from demiface.models.graphs import with_float_weights
from demiface.types import Floats

RANGE = 10.0
"""A byte spans this many standard deviations on each side of zero. Covered faces need this much."""
# Weights that are summed over channels get seven bits. With eight, processors without VNNI overflow.
_LARGEST_WEIGHT = 63
_ONE, _ZERO = np.array(1, np.float32), np.array(ZERO, np.uint8)
_STEP = np.float32(RANGE / 127)
_INPUT = "input"


class _Convolution(NamedTuple):
    """A convolution with its batch norm folded in, and the slopes of the PReLU after it."""

    kernel: Floats
    biases: Floats
    slopes: Floats
    stride: int


class _Graph:
    def __init__(self, input_type: int, input_shape: list[int | str]) -> None:
        self._input = helper.make_tensor_value_info(_INPUT, input_type, ["faces", *input_shape])
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[onnx.TensorProto] = []

    def add(self, kind: str, *inputs: str | np.ndarray, **attributes: Any) -> str:
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        result = f"node{len(self._nodes)}"
        self._nodes.append(helper.make_node(kind, names, [result], **attributes))
        return result

    def serialised(self, output: str, output_type: int = TensorProto.FLOAT) -> bytes:
        result = helper.make_tensor_value_info(output, output_type, None)
        model = helper.make_model(
            helper.make_graph(self._nodes, "sface", [self._input], [result], self._constants),
            opset_imports=[helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)],
            ir_version=8,
        )
        return bytes(model.SerializeToString())

    def _constant(self, values: np.ndarray) -> str:
        self._constants.append(numpy_helper.from_array(values, f"constant{len(self._constants)}"))
        return str(self._constants[-1].name)


def trunk(file: Path) -> list[tuple[bytes, Layers]]:
    """Every stage but the last. The first takes RGB faces (faces, 3, 112, 112), with values from −1 to 1."""
    convolutions, _ = _convolutions(*with_float_weights(onnx.load(file).graph))
    stages = []
    for number, (full, depthwise) in enumerate(zip(convolutions[:-1:2], convolutions[1::2], strict=True)):
        if number == 0:
            serialised = _first_graph(full)
        else:
            graph, layer = _pointwise_graph(full)
            serialised = graph.serialised(layer, TensorProto.UINT8)
        weights = depthwise.kernel[:, 0].transpose(1, 2, 0)
        layers = Layers(full.slopes, weights, depthwise.biases, depthwise.slopes, depthwise.stride)
        stages.append((serialised, layers))
    return stages


def head(file: Path, by_cell: bool) -> bytes:
    """A graph from the trunk's bytes (faces, 7, 7, 1024) to embeddings (faces, 128).

    With `by_cell` it takes one face, and gives each cell's part of the embedding, with shape (49, 1, 128).
    """
    nodes, constants = with_float_weights(onnx.load(file).graph)
    convolutions, units = _convolutions(nodes, constants)
    graph, layer = _pointwise_graph(convolutions[-1])
    layer = graph.add("DequantizeLinear", layer, _ONE, _ZERO)
    layer = graph.add("Max", layer, graph.add("Mul", layer, convolutions[-1].slopes))

    # The remaining layers are a batch norm, a matrix and another batch norm. Fold them together.
    norms = [node for node in nodes if node.op_type == "BatchNormalization"]
    before, after = (_affine(node, constants) for node in norms[-2:])
    dense = next(node for node in nodes if node.op_type == "Gemm")
    matrix = constants[dense.input[1]].reshape(len(after[0]), len(before[0]), -1)
    bias = after[0] * (matrix.sum(2) @ before[1] + constants[dense.input[2]]) + after[1]
    matrix = (matrix * after[0][:, None, None]).T
    # The first batch norm's gains differ widely. Folding them into the matrix would waste its seven bits.
    layer = graph.add("Mul", layer, before[0] * units)
    if by_cell:
        cells = graph.add("Reshape", layer, np.array([len(matrix), 1, -1]))
        return graph.serialised(graph.add("MatMul", cells, matrix))
    product = _product_in_bytes(graph, graph.add("Flatten", layer), matrix.reshape(-1, len(bias)))
    return graph.serialised(graph.add("Add", product, bias))


def _first_graph(convolution: _Convolution) -> bytes:
    """It stays in floats, because the next layer magnifies faint differences that rounding would hide."""
    graph = _Graph(TensorProto.FLOAT, [3, 112, 112])
    layer = graph.add("Conv", _INPUT, convolution.kernel, convolution.biases + ZERO, pads=[1] * 4)
    return graph.serialised(graph.add("Transpose", layer, perm=[0, 2, 3, 1]))


def _pointwise_graph(convolution: _Convolution) -> tuple[_Graph, str]:
    """A graph that starts with this 1×1 convolution, on bytes with the channels last, and its output."""
    kernel = convolution.kernel
    graph = _Graph(TensorProto.UINT8, ["side", "side", kernel.shape[1]])
    steps = np.abs(kernel).max((1, 2, 3)) / _LARGEST_WEIGHT + np.float32(1e-12)
    weights = np.round(kernel / steps[:, None, None, None]).astype(np.int8)
    biases = np.round(convolution.biases / steps).astype(np.int32)
    operands = _INPUT, _ONE, _ZERO, weights, steps, np.zeros(len(steps), np.int8), _ONE, _ZERO, biases
    return graph, graph.add("QLinearConv", *operands, domain="com.microsoft", channels_last=1)


def _product_in_bytes(graph: _Graph, rows: str, matrix: Floats) -> str:
    """`rows` (faces, n) times `matrix` (n, length). In floats, SFace's matrix would take 26 MB.

    Each row is quantised over its own range, so a face's embedding does not depend on the rest of the batch.
    The operator DynamicQuantizeLinear would use one range for all rows.
    """
    column_steps = np.abs(matrix).max(0) / _LARGEST_WEIGHT
    weights = np.round(matrix / column_steps).astype(np.int8)
    lowest, highest = (graph.add(kind, rows, axes=[1]) for kind in ("ReduceMin", "ReduceMax"))
    step = graph.add("Div", graph.add("Sub", highest, lowest), np.array(255, np.float32))
    zero = graph.add("Round", graph.add("Div", graph.add("Neg", lowest), step))
    values = graph.add("QuantizeLinear", graph.add("Add", graph.add("Div", rows, step), zero), _ONE)
    product = graph.add("Cast", graph.add("MatMulInteger", values, weights), to=TensorProto.FLOAT)
    product = graph.add("Sub", product, graph.add("Mul", zero, weights.sum(0, dtype=np.float32)))
    return graph.add("Mul", product, graph.add("Mul", step, column_steps))


def _convolutions(
    nodes: list[onnx.NodeProto], constants: dict[str, np.ndarray]
) -> tuple[list[_Convolution], Floats]:
    """The convolutions in units of one byte step, and the value of a step in each channel of the last one.

    For a slope up to one, PReLU is max(x, slope · x). For a steeper slope it is −slope · max(y, y / slope),
    with y = −x. Such a channel is therefore negated, and the next convolution takes over the factor.
    """
    convolutions, units = [], np.ones(3, np.float32)
    places = [place for place, node in enumerate(nodes) if node.op_type == "Conv"]
    for node, norm, prelu in (nodes[place : place + 3] for place in places):
        kernel, slopes = constants[node.input[1]], constants[prelu.input[1]].ravel()
        steps = np.where(slopes > 1, -_STEP, _STEP)
        gain, biases = (each / steps for each in _affine(norm, constants))
        kernel = kernel * gain[:, None, None, None] * units.reshape(-1, kernel.shape[1], 1, 1)
        units, slopes = steps * np.maximum(slopes, 1), np.where(slopes > 1, 1 / slopes, slopes)
        stride, _ = helper.get_node_attr_value(node, "strides")
        convolutions.append(_Convolution(kernel, biases, slopes, stride))
    return convolutions, units


def _affine(norm: onnx.NodeProto, constants: dict[str, np.ndarray]) -> tuple[Floats, Floats]:
    """A batch norm as a gain and a bias."""
    gain, offset, mean, variance = (constants[name] for name in norm.input[1:])
    factor = gain / np.sqrt(variance + np.float32(helper.get_node_attr_value(norm, "epsilon")))
    return factor, offset - mean * factor
