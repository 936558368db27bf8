"""What each recipe tells the segmenter about a face: chiefly, its distance to clean faces."""

from dataclasses import dataclass

import cv2
import numpy as np

from demiface import geometry
from demiface.occlusion.bank import CleanBank
from demiface.occlusion.segmenter import GRID, GRID_TO_FRAME
from demiface.types import Floats, Pixels

# Distances are given to the segmenter in units that keep them near one.
_STRANGE = 3.0


def colour_cells(head: Pixels) -> Floats:
    """Each cell's colour relative to the skin around the eyes, so that no skin tone is strange in itself."""
    lab = cv2.cvtColor(head, cv2.COLOR_RGB2Lab)
    cells = cv2.resize(lab.astype(np.float32), (GRID, GRID), interpolation=cv2.INTER_AREA)
    skin = np.median(cells[3:9, 5:11].reshape(-1, 3), axis=0)
    return ((cells - skin) * np.array([16 / (skin[0] + 30), 1, 1], np.float32) / 8).reshape(-1, 3)


@dataclass(frozen=True)
class CleanFaces:
    """The first paper's distances between LBP histograms, and the same for colour."""

    texture: CleanBank
    colour: CleanBank

    def __call__(self, blocks: Floats, blocks_to_frame: Floats, head: Pixels) -> Floats:
        side = round(len(blocks) ** 0.5)
        strange = self.texture.distances(blocks).reshape(side, side).astype(np.float32)
        to_blocks = geometry.compose(GRID_TO_FRAME, geometry.inverse(blocks_to_frame))
        texture = geometry.warp(strange, to_blocks, (GRID, GRID))
        colour = np.minimum(self.colour.distances(colour_cells(head)), 4 * _STRANGE).reshape(GRID, GRID)
        return np.array([texture, colour], np.float32) / _STRANGE
