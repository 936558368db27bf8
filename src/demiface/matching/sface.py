"""SFace, opened up: its middle layer, and its embedding as the sum of what each cell gives."""

from __future__ import annotations

import importlib.util
import runpy
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from demiface.networks import Network
from demiface.types import Floats, Pixels

if TYPE_CHECKING:
    import onnx

GRID = 7
LENGTH = 128
_MIDDLE, _LAST = "conv_8_relu", "conv_14_relu"
_FLOAT = 1
_TYPES = {_FLOAT: "<f4", 3: "i1", 7: "<i8"}


class SFace:
    def __init__(self, file: Path) -> None:
        model = _read(file)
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


def _read(file: Path) -> onnx.ModelProto:
    """Through onnx's schema alone: importing the whole package takes as long as the rest of a cold start."""
    package = importlib.util.find_spec("onnx")
    assert package and package.origin
    schema = runpy.run_path(str(Path(package.origin).with_name("onnx_ml_pb2.py")))
    return schema["ModelProto"].FromString(file.read_bytes())


def _array(tensor: onnx.TensorProto) -> np.ndarray:
    if raw := tensor.raw_data:
        return np.frombuffer(raw, _TYPES[tensor.data_type]).reshape(tensor.dims)
    return np.array(tensor.float_data, np.float32).reshape(tensor.dims)


def _with_float_weights(graph: onnx.GraphProto) -> tuple[list[onnx.NodeProto], dict[str, np.ndarray]]:
    """The published file holds its weights as bytes with a scale for each block, which OpenCV cannot load."""
    constants = {tensor.name: _array(tensor) for tensor in graph.initializer}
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
    epsilon = next(attribute.f for attribute in norm.attribute if attribute.name == "epsilon")
    factor = gain / np.sqrt(variance + np.float32(epsilon))
    return factor, offset - mean * factor


def _serialised(
    model: onnx.ModelProto, nodes: list[onnx.NodeProto], constants: dict[str, np.ndarray]
) -> bytes:
    used = {name for node in nodes for name in node.input}
    body = type(model)(ir_version=model.ir_version, opset_import=model.opset_import)
    body.graph.node.extend(nodes)
    body.graph.input.extend(item for item in model.graph.input if item.name == "data")
    for name in (_MIDDLE, _LAST):
        body.graph.output.add(name=name).type.tensor_type.elem_type = _FLOAT
    for name, value in constants.items():
        if name in used:
            raw = value.astype("<f4", copy=False).tobytes()
            body.graph.initializer.add(name=name, dims=value.shape, data_type=_FLOAT, raw_data=raw)
    return body.SerializeToString()
