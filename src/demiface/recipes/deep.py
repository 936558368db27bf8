"""The `deep` recipe: YuNet finds the face, and SFace both shows its cover and tells who it is."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from demiface import aggregates, geometry
from demiface.decision import conditions
from demiface.decision.judge import Judge
from demiface.decision.people import People
from demiface.faces.yunet import YuNet
from demiface.matching import sface
from demiface.matching.repair import Repair
from demiface.matching.whitening import Whitening, visibility
from demiface.occlusion import outliner
from demiface.occlusion.clues import MiddleLayerClues
from demiface.recipes import opinions
from demiface.recipes.base import Recipe, with_corners_at_zero
from demiface.recipes.roster import Matcher
from demiface.types import Crop, Floats, Template

CELLS_TO_FRAME = geometry.resizing(geometry.FRAME_SIDE / sface.GRID)


class Deep(Recipe):
    name = "deep"

    def __init__(self, yunet_file: Path, sface_file: Path, folder: Path = aggregates.SHIPPED) -> None:
        super().__init__(YuNet(yunet_file), folder)
        self._sface = sface.SFace(sface_file)
        self._clues = aggregates.load(MiddleLayerClues, self._file("clues.npz"))
        self._repair = aggregates.load(Repair, self._file("repair.npz"))
        self._whitening = aggregates.load(Whitening, self._file("whitening.npz"))

    def describe(self, crop: Crop) -> Template:
        face = self._aligned(crop)
        middle, cells = self._sface(geometry.frame_in(face.head))
        local = self._clues.reduced(middle)
        cover = self._cover(crop, face, self._clues(local))
        regions = self._repair(cells, on_cells(cover.chance), on_cells(1 - face.seen))
        return Template(
            vector=conditions.packed(regions.sum(0), cover.conditions),
            cells=opinions.as_bytes(self._whitening(pooled(local), visibility(on_cells(cover.hidden)))),
            occlusion=cover.occlusion,
            regions=regions.reshape(sface.GRID, sface.GRID, -1),
            grid_to_crop=with_corners_at_zero(CELLS_TO_FRAME, face),
        )

    def matcher(self, judge: Judge) -> Matcher:
        return Matcher(judge, _terms, opinions.CellOpinion(sface.GRID))


def on_cells(outline: Floats) -> Floats:
    return outliner.on_grid(outline, CELLS_TO_FRAME, sface.GRID)


def pooled(local: Floats) -> Floats:
    """The middle layer has four cells for each of the last layer's."""
    return local.reshape(sface.GRID, 2, sface.GRID, 2, -1).mean((1, 3)).reshape(sface.GRID**2, -1)


def _terms(frames: Sequence[Template], probe: People, direction: Floats) -> Floats:
    return np.sum([frame.regions @ direction for frame in frames], axis=0) * probe.stretch / probe.length[0]
