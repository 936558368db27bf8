"""SFace (Zhong et al., 2021), the default face network. Only this file and `sface_graphs` know its layers."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import numpy as np

from demiface import geometry
from demiface.models import cache, runtime, weights
from demiface.models.fingerprints import fingerprint
from demiface.models.runtime import Network
from demiface.types import AlignedFace, Floats

GRID = 7
GRAPH_VERSION = 2
"""Raise it when `sface_graphs` changes an embedding by more than rounding, so that galleries rebuild."""


class SFace:
    is_local = False
    grid_to_frame = geometry.resizing(geometry.FRAME_SIDE / GRID)
    fingerprint = fingerprint(weights.SFACE.sha256, GRAPH_VERSION)

    def __init__(self, file: Path) -> None:
        self._file = file
        self._whole = self._graph(by_cell=False)

    def embed(self, faces: Sequence[AlignedFace], hidden: Sequence[Floats]) -> Floats:
        return self._whole(_input(faces))[0]

    def split(self, face: AlignedFace, hidden: Floats) -> Floats:
        """The split is exact: the layers after the last convolution are linear in its 7×7 cells."""
        return self._by_cell(_input([face]))[0].reshape(GRID, GRID, -1)

    @cached_property
    def _by_cell(self) -> Network:
        return self._graph(by_cell=True)

    def _graph(self, by_cell: bool) -> Network:
        def make() -> bytes:
            from demiface.embedding.sface_graphs import rebuilt

            return rebuilt(self._file, by_cell)

        builder = Path(__file__).with_name("sface_graphs.py")
        name = f"sface-{fingerprint(self.fingerprint, builder, by_cell, runtime.HAS_MAXIMUM_OF_BYTES)}"
        return cache.cached(name, make, lambda graph: Network(graph, small=True))


def _input(faces: Sequence[AlignedFace]) -> Floats:
    frames = np.array([geometry.frame_in(face.head).transpose(2, 0, 1) for face in faces], np.float32)
    return (frames - 127.5) / 128
