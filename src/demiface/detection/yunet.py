"""YuNet (Wu, Peng and Yu, 2023), the `deep` recipe's detector."""

from functools import cached_property, lru_cache
from pathlib import Path

import cv2
import numpy as np

from demiface.detection.scanning import Reach, Scan
from demiface.models import cache
from demiface.models.fingerprints import fingerprint
from demiface.models.runtime import Network
from demiface.types import Face, Floats

# YuNet's usual threshold misses most masked faces. The aligner rejects the false proposals.
LEAST_CONFIDENCE = 0.3
STRIDES = (8, 16, 32)
SUPPRESSION_OVERLAP = 0.3
"""A box is dropped if its intersection with a more confident box is over this share of their union."""
SMALL_SCAN = 480 * 480
"""Scans of up to this many pixels run on a network that keeps its buffers between calls."""


class YuNet:
    # In photos of up to 12 megapixels, a close look reduces a 40-pixel face to 24 pixels, which is enough.
    reach = Reach(glance=120, smallest=24, close=0.6, most_pixels=4_500_000)

    def __init__(self, model: Path) -> None:
        def make() -> bytes:
            from demiface.detection.yunet_graph import rebuilt

            return rebuilt(model, STRIDES)

        builder = Path(__file__).with_name("yunet_graph.py")
        self._graph = cache.cached(f"yunet-{fingerprint(model, builder)}", make, bytes)
        self._for_small = Network(self._graph, small=True)

    @cached_property
    def _for_large(self) -> Network:
        return Network(self._graph)

    def scan(self, scan: Scan) -> list[Face]:
        height, width = scan.pixels.shape[:2]
        size = height + -height % STRIDES[-1], width + -width % STRIDES[-1]
        planes = np.zeros((1, 3, *size), np.uint8)
        planes[0, ::-1, :height, :width] = scan.pixels.transpose(2, 0, 1)
        network = self._for_small if size[0] * size[1] <= SMALL_SCAN else self._for_large
        cells = network(planes)[0][0]
        # The confidence is the geometric mean of the class and objectness scores.
        (rows,) = np.nonzero(cells[:, 0] * cells[:, 1] >= LEAST_CONFIDENCE**2)
        if not len(rows):
            return []
        found, anchors = cells[rows], _anchors(*size)[rows]
        corners, strides = anchors[:, :2], anchors[:, 2:]
        sizes = np.exp(found[:, 4:6]) * strides
        starts = corners + found[:, 2:4] * strides - sizes / 2
        confidences = np.sqrt(found[:, 0] * found[:, 1])
        rectangles = np.concatenate([starts, sizes], axis=1).tolist()
        kept = list(cv2.dnn.NMSBoxes(rectangles, confidences.tolist(), 0, SUPPRESSION_OVERLAP))
        boxes = np.concatenate([starts, starts + sizes], axis=1)
        landmarks = corners[:, None] + found[:, 6:].reshape(-1, 5, 2) * strides[:, None]
        return scan.faces(boxes[kept], landmarks[kept], confidences[kept])

    def accept(self, proposed: float, confirmed: float) -> bool:
        return confirmed > (0.5 if proposed > 0.8 else 0.99 if proposed > 0.6 else 0.997)


@lru_cache(maxsize=8)
def _anchors(height: int, width: int) -> Floats:
    """(cells, 3): the x, y and stride of each output cell."""
    grids = [np.meshgrid(range(0, width, stride), range(0, height, stride), stride) for stride in STRIDES]
    return np.concatenate([np.stack(grid, -1).reshape(-1, 3) for grid in grids], dtype=np.float32)
