"""SFace (Zhong et al., 2021), the default face network. `sface_graphs` explains its stages."""

import io
from collections.abc import Sequence
from functools import cached_property, partial
from pathlib import Path

import numpy as np

from demiface import geometry
from demiface.embedding.depthwise import Depthwise, Layers
from demiface.models import cache, weights
from demiface.models.fingerprints import fingerprint
from demiface.models.runtime import SMALL_BATCH, Network
from demiface.types import AlignedFace, Floats, Pixels

GRID = 7
GRAPH_VERSION = 3
"""Raise it when new code changes an embedding by more than rounding, so that galleries rebuild."""


class SFace:
    is_local = False
    grid_to_frame = geometry.resizing(geometry.FRAME_SIDE / GRID)
    fingerprint = fingerprint(weights.SFACE.sha256, GRAPH_VERSION)

    def __init__(self, file: Path) -> None:
        self._file = file
        builder = Path(__file__).with_name("sface_graphs.py")
        self._cache_name = f"sface-{fingerprint(self.fingerprint, builder)}"
        self._trunk = cache.cached(f"{self._cache_name}-trunk", partial(_stored_trunk, file), _loaded_trunk)
        self._head = self._load_head(by_cell=False)

    def embed(self, faces: Sequence[AlignedFace], hidden: Sequence[Floats]) -> Floats:
        pieces = (faces[start : start + SMALL_BATCH] for start in range(0, len(faces), SMALL_BATCH))
        return np.concatenate([self._head(self._features(piece))[0] for piece in pieces])

    def split(self, face: AlignedFace, hidden: Floats) -> Floats:
        """The split is exact: the layers after the last convolution are linear in its 7×7 cells."""
        return self._head_by_cell(self._features([face]))[0].reshape(GRID, GRID, -1)

    def _features(self, faces: Sequence[AlignedFace]) -> Pixels:
        frames = np.array([geometry.frame_in(face.head).transpose(2, 0, 1) for face in faces], np.float32)
        values: np.ndarray = (frames - 127.5) / 128
        for network, depthwise in self._trunk:
            values = depthwise(network(values)[0])
        return values

    @cached_property
    def _head_by_cell(self) -> Network:
        return self._load_head(by_cell=True)

    def _load_head(self, by_cell: bool) -> Network:
        def make() -> bytes:
            from demiface.embedding import sface_graphs

            return sface_graphs.head(self._file, by_cell)

        name = f"{self._cache_name}-{'cells' if by_cell else 'head'}"
        return cache.cached(name, make, partial(Network, small=True))


def _stored_trunk(model: Path) -> bytes:
    """The stages as NumPy arrays, one after the other: a graph's bytes, and then the fields of its Layers."""
    from demiface.embedding import sface_graphs

    file = io.BytesIO()
    for graph, layers in sface_graphs.trunk(model):
        for array in np.frombuffer(graph, np.uint8), *layers:
            np.save(file, array)
    return file.getvalue()


def _loaded_trunk(stored: bytes) -> list[tuple[Network, Depthwise]]:
    file, side, stages = io.BytesIO(stored), geometry.FRAME_SIDE, []
    while file.tell() < len(stored):
        graph, layers = np.load(file).tobytes(), Layers(*(np.load(file) for _ in Layers._fields))
        stages.append((Network(graph, small=True), Depthwise(layers, side)))
        side //= int(layers.stride)
    return stages
