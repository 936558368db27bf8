"""SFace, opened up: its middle layer, and its embedding as the sum of what each cell gives."""

from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper

from demiface.networks import Network
from demiface.types import Floats, Pixels

GRID = 7
LENGTH = 128
_MIDDLE, _LAST = "conv_8_relu", "conv_14_relu"


class SFace:
    def __init__(self, file: Path) -> None:
        model = onnx.load(file)
        nodes, constants = _with_float_weights(model.graph)
        ends = next(place for place, node in enumerate(nodes) if node.output[0] == _LAST) + 1
        self._body = Network(_serialised(model, nodes[:ends], constants), (_MIDDLE, _LAST))

        # What follows the last convolution is linear: a batch norm, a matrix and another batch norm.
        before, after = (
            _affine(node, constants) for node in nodes[ends:] if node.op_type == "BatchNormalization"
        )
        dense = next(node for node in nodes[ends:] if node.op_type == "Gemm")
        weights = constants[dense.input[1]].reshape(LENGTH, -1, GRID * GRID)
        self.bias = after[0] * (weights.sum(2) @ before[1] + constants[dense.input[2]]) + after[1]
        self._weights = np.ascontiguousarray(weights.transpose(2, 0, 1))
        self._before, self._after = before[0], after[0]

    def __call__(self, view: Pixels) -> tuple[Floats, Floats]:
        """The middle layer (512, 14, 14) and the cells (49, 128), whose sum plus `bias` is the embedding."""
        middle, last = self._body(data=view.transpose(2, 0, 1))
        features = np.ascontiguousarray(last.reshape(-1, GRID * GRID).T) * self._before
        return middle, (self._weights @ features[:, :, None])[:, :, 0] * self._after


def _with_float_weights(graph: onnx.GraphProto) -> tuple[list[onnx.NodeProto], dict[str, np.ndarray]]:
    """The published file holds its weights as bytes with a scale for each block, which OpenCV cannot load."""
    constants = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    nodes = []
    for node in graph.node:
        if node.op_type == "DequantizeLinear":
            values, scales, zeros = (constants[name] for name in node.input)
            blocks = np.subtract(values.reshape(*scales.shape, -1), zeros[..., None], dtype=np.float32)
            blocks *= scales[..., None]
            constants[node.output[0]] = blocks.reshape(values.shape)
        elif node.op_type == "Reshape" and node.input[0] in constants:
            constants[node.output[0]] = constants[node.input[0]].reshape(constants[node.input[1]])
        else:
            nodes.append(node)
    return nodes, constants


def _affine(norm: onnx.NodeProto, constants: dict[str, np.ndarray]) -> tuple[Floats, Floats]:
    gain, offset, mean, variance = (constants[name] for name in norm.input[1:])
    factor = gain / np.sqrt(variance + np.float32(helper.get_node_attr_value(norm, "epsilon")))
    return factor, offset - mean * factor


def _serialised(
    model: onnx.ModelProto, nodes: list[onnx.NodeProto], constants: dict[str, np.ndarray]
) -> bytes:
    used = {name for node in nodes for name in node.input}
    graph = helper.make_graph(
        nodes,
        "sface",
        [item for item in model.graph.input if item.name == "data"],
        [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None) for name in (_MIDDLE, _LAST)],
        [numpy_helper.from_array(value, name) for name, value in constants.items() if name in used],
    )
    return helper.make_model(
        graph, opset_imports=model.opset_import, ir_version=model.ir_version
    ).SerializeToString()
