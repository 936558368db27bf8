"""The `classic` recipe's embedder: whitened LBP histograms of the visible blocks."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from demiface.methods import texture
from demiface.models import assets
from demiface.models.fingerprints import fingerprint
from demiface.types import AlignedFace, Floats

ASSET = "lbp-whitening.npz"


@dataclass(frozen=True)
class Whitening:
    """Whitens the LBP histogram of each block.

    `usual` (blocks, bins) is the mean histogram, and `axes` (blocks, bins, length) whitens each block by
    itself. `common` holds the directions in which all blocks change together, as they do with pose and
    lighting. `damping` is the share of each such direction that is removed.
    """

    usual: Floats
    axes: Floats
    common: Floats
    damping: Floats

    def __call__(self, blocks: Floats, visible: Floats) -> Floats:
        """Vectors (blocks, length). Each one's norm is its block's visibility, so that no block dominates."""
        own = (((blocks - self.usual) * visible[:, None])[:, None] @ self.axes)[:, 0]
        shared = (self.common @ own.ravel() * self.damping) @ self.common
        own -= shared.reshape(own.shape)
        return own * (visible / (np.linalg.norm(own, axis=1) + 1e-6))[:, None]


class LbpEmbedder:
    is_local = True
    grid_to_frame = texture.BLOCKS_TO_FRAME

    def __init__(self, folder: Path = assets.SHIPPED) -> None:
        self._whitening = assets.load(Whitening, folder / ASSET)
        self.fingerprint = fingerprint(folder / ASSET)

    def embed(self, faces: Sequence[AlignedFace], hidden: Sequence[Floats]) -> Floats:
        return np.array([self._blocks(*pair).ravel() for pair in zip(faces, hidden, strict=True)])

    def split(self, face: AlignedFace, hidden: Floats) -> Floats:
        """The split is exact, because each block has its own slice of the embedding."""
        blocks = self._blocks(face, hidden)
        return (np.eye(len(blocks), dtype=np.float32)[..., None] * blocks).reshape(
            texture.GRID, texture.GRID, -1
        )

    def _blocks(self, face: AlignedFace, hidden: Floats) -> Floats:
        histograms = texture.blocks_of(texture.grey_of(face.crop.pixels, face.to_crop))
        return self._whitening(histograms, texture.visibility(hidden))
