"""The `classic` recipe: the two papers joined. HOG finds the face; LBP histograms and DICW compare it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from demiface import aggregates, geometry
from demiface.decision import conditions
from demiface.decision.judge import Judge
from demiface.decision.people import People
from demiface.decision.strangers import Comparison
from demiface.faces.hog import Hog
from demiface.matching import texture, warping
from demiface.matching.warping import Sequences, Warping
from demiface.matching.whitening import Whitening, visibility
from demiface.occlusion import outliner
from demiface.occlusion.clues import TextureClues
from demiface.recipes import opinions
from demiface.recipes.base import Recipe, with_corners_at_zero
from demiface.recipes.roster import Matcher
from demiface.types import Crop, Floats, Pixels, Template

PAPER_TO_CROP = geometry.chained(texture.GREY_TO_FRAME, geometry.FRAME_TO_CROP)
PATCHES_TO_FRAME = geometry.chained(geometry.resizing(texture.SIDE / warping.GRID), texture.GREY_TO_FRAME)


class Classic(Recipe):
    name = "classic"

    def __init__(self, folder: Path = aggregates.SHIPPED) -> None:
        super().__init__(Hog(folder / "landmarks.dat"), folder)
        self._clues = aggregates.load(TextureClues, self._file("clues.npz"))
        self._whitening = aggregates.load(Whitening, self._file("whitening.npz"))

    @cached_property
    def _second(self) -> "WarpingOpinion":
        return WarpingOpinion(aggregates.load(Warping, self._file("warping.npz")))

    def describe(self, crop: Crop) -> Template:
        face = self._aligned(crop)
        grey = texture.grey_of(crop.pixels, face.to_crop)
        blocks = texture.blocks_of(grey)
        cover = self._cover(crop, face, self._clues(blocks, texture.BLOCKS_TO_FRAME, face.head))
        whitened = self._whitening(blocks, visibility(on_blocks(cover.hidden)))
        return Template(
            vector=conditions.packed(whitened.ravel(), cover.conditions),
            cells=warping.patches_of(grey, outliner.on_grid(cover.hidden, PATCHES_TO_FRAME, warping.GRID)),
            occlusion=cover.occlusion,
            regions=whitened.reshape(texture.GRID, texture.GRID, -1),
            grid_to_crop=with_corners_at_zero(texture.BLOCKS_TO_FRAME, face),
        )

    def matcher(self, judge: Judge) -> Matcher:
        return Matcher(judge, _terms, self._second, camera_bound=True)


def paper_crop(crop: Crop) -> Pixels:
    """The first paper's upright grey face of 160×160, not yet equalised."""
    return texture.grey_of(crop.pixels, geometry.FRAME_TO_CROP)


def on_blocks(outline: Floats) -> Floats:
    return outliner.on_grid(outline, texture.BLOCKS_TO_FRAME, texture.GRID)


def _terms(frames: Sequence[Template], probe: People, direction: Floats) -> Floats:
    return opinions.by_cell(probe, direction, texture.GRID)


@dataclass(frozen=True)
class WarpingOpinion:
    """DICW. What more photos give a stranger by chance is measured for up to `most_photos`, and taken off."""

    warping: Warping
    most_photos: int = 4

    def person(self, cells: Sequence[bytes], seen: Floats) -> tuple[Sequences, Floats]:
        return Sequences.of(cells, enrolled=True), seen.mean(0)

    def compared(self, frames: Sequence[Template], people: Sequence[tuple[Sequences, Floats]]) -> Comparison:
        probes = Sequences.of([frame.cells for frame in frames], enrolled=False)
        likeness = self.warping.likeness(probes, [sequences for sequences, _ in people]).mean(0)
        own, theirs = opinions.conditions_of(frames).mean(0), np.array([seen for _, seen in people])
        return Comparison(likeness, np.ones_like(likeness), own, theirs)

    def terms(self, frames: Sequence[Template], person: tuple[Sequences, Floats]) -> Floats:
        terms = [
            self.warping.terms(Sequences.of([frame.cells], enrolled=False), person[0]) for frame in frames
        ]
        each = warping.GRID // texture.GRID
        return np.mean(terms, axis=0).reshape(texture.GRID, each, texture.GRID, each).sum((1, 3))
