"""Rebuilds YuNet's published file into a graph that has float weights and takes pictures of any size."""

from pathlib import Path

import onnx
from onnx import TensorProto, helper, numpy_helper

from demiface.models.graphs import with_float_weights

_HEADS = ("cls", "obj", "bbox", "kps")


def rebuilt(file: Path, strides: tuple[int, ...]) -> bytes:
    """A graph from BGR bytes (1, 3, height, width) to (1, cells, 16): two scores, a box and five points."""
    model = onnx.load(file)
    nodes, constants = with_float_weights(model.graph)
    nodes.insert(0, helper.make_node("Cast", ["photo"], ["input"], to=TensorProto.FLOAT))
    for stride in strides:
        heads = [f"{head}_{stride}" for head in _HEADS]
        nodes.append(helper.make_node("Concat", heads, [f"cells_{stride}"], axis=2))
    nodes.append(helper.make_node("Concat", [f"cells_{stride}" for stride in strides], ["cells"], axis=1))
    used = {name for node in nodes for name in node.input}
    graph = helper.make_graph(
        nodes,
        "yunet",
        [helper.make_tensor_value_info("photo", TensorProto.UINT8, [1, 3, "height", "width"])],
        [helper.make_tensor_value_info("cells", TensorProto.FLOAT, [1, "cells", 16])],
        [numpy_helper.from_array(values, name) for name, values in constants.items() if name in used],
    )
    return bytes(helper.make_model(graph, opset_imports=model.opset_import, ir_version=8).SerializeToString())
