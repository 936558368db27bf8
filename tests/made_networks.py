"""ONNX files that the tests make: other face networks, and files that are none."""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from demiface.models import weights
from demiface.models.graphs import with_float_weights


def _save(path, nodes, constants, shape, outputs=("embedding",)):
    graph = helper.make_graph(
        nodes,
        "made",
        [helper.make_tensor_value_info("pixels", TensorProto.FLOAT, shape)],
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in outputs],
        constants,
    )
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8), path)
    return path


def _constants(**values):
    return [numpy_helper.from_array(np.float32(value), name) for name, value in values.items()]


def published_sface():
    """SFace's own layers in floats. They take one face, with channels first, from 0 to 255."""
    published = onnx.load(weights.find(weights.SFACE))
    nodes, constants = with_float_weights(published.graph)
    used = {name for node in nodes for name in node.input}
    initialisers = [numpy_helper.from_array(value, name) for name, value in constants.items() if name in used]
    plain = helper.make_graph(nodes, "plain", published.graph.input[:1], published.graph.output, initialisers)
    return helper.make_model(plain, opset_imports=published.opset_import, ir_version=10)


def face_network(path, length=200, seed=0):
    """SFace's layers behind another input and output: channels last, from 0 to 1, and `length` values."""
    body = published_sface().graph
    rotation = np.linalg.qr(np.random.default_rng(seed).normal(size=(length, 128)))[0].T

    nodes = [
        helper.make_node("Transpose", ["pixels"], ["planes"], perm=[0, 3, 1, 2]),
        helper.make_node("Mul", ["planes", "white"], [body.input[0].name]),
        *body.node,
        helper.make_node("MatMul", [body.output[0].name, "rotation"], ["embedding"]),
    ]
    return _save(
        path, nodes, [*body.initializer, *_constants(white=255, rotation=rotation)], [1, 112, 112, 3]
    )


def projection(path, batch="n", side=112, length=64, gain=1.0, outputs=("embedding",)):
    """Random sums of coarse pixels: the shape of a face network, and none of its skill."""
    matrix = gain * np.random.default_rng(0).normal(size=(3 * (side // 8) ** 2, length))
    nodes = [
        helper.make_node("AveragePool", ["pixels"], ["coarse"], kernel_shape=[8, 8], strides=[8, 8]),
        helper.make_node("Flatten", ["coarse"], ["flat"]),
        *(helper.make_node("MatMul", ["flat", "matrix"], [name]) for name in outputs),
    ]
    return _save(path, nodes, _constants(matrix=matrix), [batch, 3, side, side], outputs)
