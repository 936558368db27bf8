"""Reading published ONNX files. Only the one-time rebuilding of a graph imports this."""

import numpy as np
import onnx
from onnx import numpy_helper


def with_float_weights(graph: onnx.GraphProto) -> tuple[list[onnx.NodeProto], dict[str, np.ndarray]]:
    """The nodes that compute, and every constant. OpenCV's files hold bytes, with a scale for each block."""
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
