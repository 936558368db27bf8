"""Reading published ONNX files. Import this only where a graph is rebuilt, since onnx is slow to load."""

from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper


def with_float_weights(graph: onnx.GraphProto) -> tuple[list[onnx.NodeProto], dict[str, np.ndarray]]:
    """A graph's nodes and constants, with its weights converted to floats.

    OpenCV's files store each weight as a byte, with one scale for each block of weights.
    """
    constants = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    nodes = []
    for node in graph.node:
        if node.op_type == "DequantizeLinear":
            values, scales, zeros = (constants[name] for name in node.input)
            blocks = np.subtract(values.reshape(*scales.shape, -1), zeros[..., None], dtype=np.float32)
            constants[node.output[0]] = (blocks * scales[..., None]).reshape(values.shape)
        elif node.op_type == "Reshape" and node.input[0] in constants:
            constants[node.output[0]] = constants[node.input[0]].reshape(constants[node.input[1]])
        else:
            nodes.append(node)
    return nodes, constants


def without_idle_inputs(file: Path) -> bytes:
    """The model without those inputs that no node reads.

    Some exporters list every weight as an input. onnxruntime sets those aside, unless a later tool has
    renamed the weight, as OpenCV's quantiser did in SFace. It would then ask for a value for the old name.
    """
    model = onnx.load(file)
    read = {name for node in model.graph.node for name in node.input}
    weights = {tensor.name for tensor in model.graph.initializer}
    for each in list(model.graph.input):
        if each.name not in read | weights:
            model.graph.input.remove(each)
    return model.SerializeToString()
