"""Any face network in ONNX, as a black box: 112×112 pixels in, one embedding out."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from demiface import geometry
from demiface.embedding.scaling import scaled
from demiface.errors import DemifaceError, ModelError
from demiface.geometry import FRAME_SIDE
from demiface.models.runtime import Network
from demiface.types import AlignedFace, Floats, Pixels

GRID = 4
SHORTEST, LONGEST = 8, 16_384
_INPUT_TYPES = {"tensor(float)": "f4", "tensor(float16)": "f2", "tensor(double)": "f8", "tensor(uint8)": "u1"}


class NetworkFile:
    """A user's ONNX file. Raises ModelError unless its input and output fit a face network."""

    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            self._network = Network(path)
            if len(self._network.inputs) > 1:
                from demiface.models.graphs import without_idle_inputs

                self._network = Network(without_idle_inputs(path))
        except DemifaceError:
            raise
        except Exception as error:  # onnxruntime's errors have no common base
            raise self.refusal(f"onnxruntime cannot load it ({_short_message(error)})") from error
        inputs, outputs = self._network.inputs, self._network.outputs
        if len(inputs) != 1 or len(outputs) != 1:
            raise self.refusal(f"it has {len(inputs)} inputs and {len(outputs)} outputs, not one of each")
        shape = inputs[0].shape
        self._channels_last = len(shape) == 4 and shape[3] == 3
        wanted = (FRAME_SIDE, FRAME_SIDE, 3) if self._channels_last else (3, FRAME_SIDE, FRAME_SIDE)
        sides = zip(shape[1:], wanted, strict=False)
        if len(shape) != 4 or any(isinstance(has, int) and has > 0 and has != needs for has, needs in sides):
            raise self.refusal(f"its input has the shape {shape}, not that of 112×112 colour pictures")
        if inputs[0].type not in _INPUT_TYPES:
            raise self.refusal(f"its input is a {inputs[0].type}, not floats or bytes")
        self._type = _INPUT_TYPES[inputs[0].type]

    def refusal(self, cause: str) -> ModelError:
        return ModelError("bad_network", f"{self.path} cannot be used as the face network: {cause}.")

    def __call__(self, frames: Pixels, scaling: str) -> Floats:
        """Embed RGB faces (faces, 112, 112, 3). The result has shape (faces, length)."""
        values = scaled(frames, scaling)
        values = values if self._channels_last else values.transpose(0, 3, 1, 2)
        try:
            (output,) = self._network(np.ascontiguousarray(values, self._type))
            embeddings = np.asarray(output, np.float32).reshape(len(frames), -1)
        except Exception as error:
            raise self.refusal(f"it fails on a 112×112 face ({_short_message(error)})") from error
        if not SHORTEST <= embeddings.shape[1] <= LONGEST:
            raise self.refusal(f"it gives {embeddings.shape[1]:,} values, not {SHORTEST} to {LONGEST:,}")
        return embeddings


class NetworkEmbedder:
    is_local = False
    grid_to_frame = geometry.resizing(FRAME_SIDE / GRID)

    def __init__(self, file: NetworkFile, scaling: str, fingerprint: str) -> None:
        self._file, self._scaling, self.fingerprint = file, scaling, fingerprint

    def embed(self, faces: Sequence[AlignedFace], hidden: Sequence[Floats]) -> Floats:
        return self._file(np.array([geometry.frame_in(face.head) for face in faces]), self._scaling)

    def split(self, face: AlignedFace, hidden: Floats) -> Floats:
        """A region's part is the change in the embedding when that region is blurred away.

        What the regions only achieve together is shared evenly between them. So the parts add up to the
        embedding minus that of the wholly blurred face. This runs the network once for each region.
        """
        frame, side = geometry.frame_in(face.head), FRAME_SIDE // GRID
        blurred = cv2.GaussianBlur(frame, (0, 0), side / 3)
        frames = np.array([frame] * (GRID * GRID + 1) + [blurred])
        for number, (row, column) in enumerate(np.ndindex(GRID, GRID)):
            region = np.s_[row * side : (row + 1) * side, column * side : (column + 1) * side]
            frames[number][region] = blurred[region]
        embeddings = self._file(frames, self._scaling)
        whole, blank = embeddings[-2:]
        losses = whole - embeddings[:-2]
        return (losses + (whole - blank - losses.sum(0)) / len(losses)).reshape(GRID, GRID, -1)


def _short_message(error: Exception) -> str:
    return " ".join(str(error).split())[:200]
