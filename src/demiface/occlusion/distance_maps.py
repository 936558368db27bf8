"""How far each region of a face is from clean faces, in texture and in colour: the segmenter's input."""

from dataclasses import dataclass

import cv2
import numpy as np

from demiface import geometry
from demiface.methods import texture
from demiface.occlusion.bank import CleanBank
from demiface.types import Floats, Pixels

GRID = 16
"""A distance map has this many cells across the head."""
_GRID_TO_FRAME = geometry.compose(geometry.resizing(geometry.HEAD_SIDE / GRID), geometry.HEAD_TO_FRAME)
_GRID_TO_BLOCKS = geometry.compose(_GRID_TO_FRAME, geometry.inverse(texture.BLOCKS_TO_FRAME))
# Both are in standard deviations of clean faces. Dividing by the unit keeps the network's inputs near one.
_UNIT, _FARTHEST = 3.0, 12.0


def colour_cells(head: Pixels) -> Floats:
    """Each cell's YCrCb colour (256, 3), relative to the skin around the eyes so that skin tone cancels."""
    cells = cv2.resize(head, (GRID, GRID), interpolation=cv2.INTER_AREA)
    cells = cv2.cvtColor(cells, cv2.COLOR_RGB2YCrCb).astype(np.float32)
    skin = np.sort(cells[3:9, 5:11].reshape(-1, 3), axis=0)[18]
    return ((cells - skin) * np.array([16 / (skin[0] + 30), 1, 1], np.float32) / 8).reshape(-1, 3)


@dataclass(frozen=True)
class CleanFaces:
    """Two banks of clean faces: one of LBP histograms, as in the paper, and one of colours."""

    texture: CleanBank
    colour: CleanBank

    def distance_maps(self, by_block: Floats, colours: Floats, inside: Floats) -> Floats:
        """Maps (faces, 3, 16, 16) of the two distances, and of the share of each cell inside the photo.

        `by_block` (faces, 64) holds the texture distances. `colours` is (faces, 256, 3), and `inside` is
        (faces, 64, 64).
        """
        maps = np.empty((len(by_block), 3, GRID, GRID), np.float32)
        for own, distances, mask in zip(maps, by_block, inside, strict=True):
            own[0] = geometry.warp(distances.reshape(texture.GRID, -1), _GRID_TO_BLOCKS, (GRID, GRID))
            own[2] = cv2.resize(mask, (GRID, GRID), interpolation=cv2.INTER_AREA)
        maps[:, 1] = np.minimum(self.colour.distances(colours), _FARTHEST).reshape(-1, GRID, GRID)
        # What lies outside the photo is far from every clean face, and is no sign of a cover.
        maps[:, :2] *= maps[:, 2:] / _UNIT
        return maps
