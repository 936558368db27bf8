"""A score, split over the regions of the searched face."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from demiface import geometry
from demiface.embedding import Embedder
from demiface.scoring import rerank
from demiface.scoring.comparison import Probe
from demiface.scoring.space import Space
from demiface.template.patches import GRID_TO_FRAME
from demiface.types import Evidence, Floats

_CORNERS_AT_ZERO = np.array([[1, 0, -0.5], [0, 1, -0.5]])


@dataclass(frozen=True, eq=False)
class ScoreTerms:
    """What one person's score was made from, kept so that it can be split later with no second search.

    `directions` (frames, length) are the person's, under the cover of each frame, and `patches` are those of
    their photos. The slopes are the derivatives of the score by the cosine and by DICW's similarity.
    """

    score: float
    probe: Probe
    space: Space
    directions: Floats
    slope: float
    warping_slope: float
    patches: Sequence[bytes]

    def __call__(self, embedder: Embedder) -> Evidence:
        """The terms of all frames, added up on the grid of the last frame."""
        probe, regions = self.probe, np.zeros(())
        targets = self.space.pulled_back(self.directions, probe.covers)
        for frame, target, weight in zip(probe.frames, targets, probe.weights / probe.lengths, strict=True):
            face, hidden = frame.face.aligned, frame.face.map.hidden
            parts = embedder.split(face, hidden) / (np.linalg.norm(embedder.embed([face], [hidden])) + 1e-12)
            regions = regions + parts @ target * (weight * self.slope)
        if self.warping_slope:
            terms = rerank.terms(self.space.reference.warping, probe.patches, self.patches)
            to_grid = geometry.compose(GRID_TO_FRAME, geometry.inverse(embedder.grid_to_frame))
            places = geometry.transform_points(np.indices(terms.shape, float)[::-1].reshape(2, -1).T, to_grid)
            columns, rows = np.clip(np.round(places).astype(int), 0, len(regions) - 1).T
            np.add.at(regions, (rows, columns), terms.ravel() * self.warping_slope)
        to_frame = geometry.compose(_CORNERS_AT_ZERO, embedder.grid_to_frame)
        to_crop = geometry.compose(to_frame, probe.frames[-1].face.aligned.to_crop)
        return Evidence(regions, to_crop, self.score - float(regions.sum()))
