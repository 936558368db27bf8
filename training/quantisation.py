"""Converts the aligner to 8-bit arithmetic, because it runs several times for each face."""

from pathlib import Path

import numpy as np
import onnx
from onnxruntime import quantization

from demiface import detection, geometry
from demiface.detection import aligner
from demiface.pipeline import reference_faces
from demiface.synthetic import covers, flaws
from demiface.types import Pixels
from training.misalignment import misaligned
from training.run import Run


class _Views(quantization.CalibrationDataReader):
    """The inputs on which the range of each layer is measured: covered, flawed and misaligned faces."""

    def __init__(self, rng: np.random.Generator) -> None:
        self._faces, self._rng = iter(detection.align(reference_faces.crops()[0])), rng

    def get_next(self) -> dict[str, Pixels] | None:
        face, rng = next(self._faces, None), self._rng
        if face is None:
            return None
        covered, _ = covers.put_on(
            str(rng.choice(["sunglasses", "mask", "scarf"])), int(rng.integers(8)), face
        )
        flaw = flaws.FLAWS[str(rng.choice(list(flaws.FLAWS)))]
        views = []
        for pixels in flaw(flaws.coloured(face.crop.pixels[..., 0], rng), rng), covered.crop.pixels:
            to_crop = misaligned(rng, rng.uniform(0.1, 1.4), face.crop.landmarks)
            for turn in 0, int(rng.integers(1, 4)):
                to_frame = geometry.compose(aligner.VIEW_TO_FRAME, geometry.quarter_turns(turn))
                to_half = geometry.compose(geometry.compose(to_frame, to_crop), aligner.CROP_TO_HALF)
                views.append(aligner.view_of(aligner.halved(pixels), to_half))
        return {"views": np.array(views)}


def quantise(run: Run, in_floats: Path) -> None:
    """The first convolution, and what follows the last one, stay in floats. They cost little time."""
    nodes = list(onnx.load(in_floats).graph.node)
    first, *_, last = (place for place, node in enumerate(nodes) if node.op_type == "Conv")
    quantization.quantize_static(
        in_floats,
        run.out / "aligner.onnx",
        _Views(run.rng("quantisation")),
        op_types_to_quantize=["Conv", "Relu", "Add", "Resize"],
        nodes_to_exclude=[node.name for node in nodes[: first + 1] + nodes[last + 2 :]],
        activation_type=quantization.QuantType.QUInt8,
        per_channel=True,
        # With weights of eight bits, processors without VNNI overflow.
        reduce_range=True,
    )
