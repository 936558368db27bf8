"""SFace's published file, rebuilt once into graphs that onnxruntime runs three times as fast.

PReLU breaks onnxruntime's blocked memory layout. With y = −x, the identity

    −prelu(x) = y + (slope − 1) · relu(y)

needs only a ReLU and a depthwise 1×1 convolution, which keep it. So every activation here is negated: the
first convolution and the last matrix change sign, and so does each bias between them.
"""

from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from demiface.models.graphs import with_float_weights
from demiface.types import Floats

# Seven bits, since processors without VNNI overflow on products of eight.
_LARGEST_WEIGHT = 63


class _Graph:
    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []

    def add(self, kind: str, *inputs: str | np.ndarray, outputs: int = 1, **attributes: Any) -> Any:
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        results = [f"node{len(self.nodes)}.{number}" for number in range(outputs)]
        self.nodes.append(helper.make_node(kind, names, results, **attributes))
        return results if outputs > 1 else results[0]

    def serialised(self, output: str) -> bytes:
        face = helper.make_tensor_value_info("face", onnx.TensorProto.FLOAT, [1, 3, 112, 112])
        result = helper.make_tensor_value_info(output, onnx.TensorProto.FLOAT, None)
        graph = helper.make_graph(self.nodes, "sface", [face], [result], self.constants)
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
        return bytes(model.SerializeToString())

    def _constant(self, values: np.ndarray) -> str:
        self.constants.append(numpy_helper.from_array(values, f"constant{len(self.constants)}"))
        return str(self.constants[-1].name)


def rebuilt(file: Path, by_cell: bool) -> bytes:
    """From (1, 3, 112, 112), RGB from −1 to 1, to the embedding (1, 128) or its terms (49, 1, 128)."""
    nodes, constants = with_float_weights(onnx.load(file).graph)
    graph, layer = _Graph(), "face"
    for place, node in enumerate(nodes):
        if node.op_type == "Conv":
            gain, bias = _affine(nodes[place + 1], constants)
            kernel = constants[node.input[1]] * gain[:, None, None, None] * (-1 if layer == "face" else 1)
            attributes = {each.name: helper.get_attribute_value(each) for each in node.attribute}
            layer = graph.add("Conv", layer, kernel, -bias, **attributes)
            slopes = constants[nodes[place + 2].input[1]].reshape(-1, 1, 1, 1)
            bent = graph.add("Conv", graph.add("Relu", layer), slopes - 1, group=len(slopes))
            layer = graph.add("Add", bent, layer)

    # What is left is a batch norm, a matrix and another batch norm.
    norms = [node for node in nodes if node.op_type == "BatchNormalization"]
    before, after = (_affine(node, constants) for node in norms[-2:])
    dense = next(node for node in nodes if node.op_type == "Gemm")
    matrix = constants[dense.input[1]].reshape(len(after[0]), len(before[0]), -1)
    bias = after[0] * (matrix.sum(2) @ before[1] + constants[dense.input[2]]) + after[1]
    matrix = (matrix * -after[0][:, None, None]).T
    # The first batch norm's gains differ widely, and would waste the matrix's few bits.
    layer = graph.add("Conv", layer, before[0].reshape(-1, 1, 1, 1), group=len(before[0]))
    layer = graph.add("Transpose", layer, perm=[0, 2, 3, 1])
    if by_cell:
        cells = graph.add("Reshape", layer, np.array([len(matrix), 1, -1]))
        return graph.serialised(graph.add("MatMul", cells, matrix))

    # As floats the matrix is 26 MB, and reading it would take a sixth of the time.
    matrix = matrix.reshape(-1, len(bias))
    steps = np.abs(matrix).max(0) / _LARGEST_WEIGHT
    values, step, zero = graph.add("DynamicQuantizeLinear", graph.add("Flatten", layer), outputs=3)
    product = graph.add("MatMulInteger", values, np.round(matrix / steps).astype(np.int8), zero)
    product = graph.add("Cast", product, to=onnx.TensorProto.FLOAT)
    return graph.serialised(graph.add("Add", graph.add("Mul", product, graph.add("Mul", step, steps)), bias))


def _affine(norm: onnx.NodeProto, constants: dict[str, np.ndarray]) -> tuple[Floats, Floats]:
    """A batch norm as a gain and a bias."""
    gain, offset, mean, variance = (constants[name] for name in norm.input[1:])
    epsilon = next(attribute.f for attribute in norm.attribute if attribute.name == "epsilon")
    factor = gain / np.sqrt(variance + np.float32(epsilon))
    return factor, offset - mean * factor
