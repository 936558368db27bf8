"""Each sample as the recipes would see it: a little misaligned, and perhaps mirrored."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from demiface import geometry
from training.samples import SCENES_EACH, Samples
from training.viewpoints import viewpoint
from training.workshop import Workshop
from demiface.methods import texture
from demiface.matching.sface import SFace
from demiface.occlusion import segmenter

MISALIGNMENT = 0.15


def describe(shop: Workshop) -> None:
    shop.tabulate("views", _Viewing(shop), range(len(Samples(shop))))


@dataclass(frozen=True)
class _Viewing:
    shop: Workshop

    @cached_property
    def _tools(self) -> tuple[Samples, SFace]:
        return Samples(self.shop), SFace(self.shop.model_files[1])

    def __call__(self, row: int) -> dict[str, np.ndarray]:
        samples, sface = self._tools
        crop = samples.crop(row)
        amount = MISALIGNMENT if row % SCENES_EACH else 0
        to_crop, landmarks = viewpoint(self.shop.rng("view", row), amount, crop.landmarks)
        head = segmenter.head_of(crop.pixels, to_crop)
        middle, cells = sface(geometry.frame_in(head))
        grey = texture.grey_of(crop.pixels, to_crop)
        return {
            "head": head,
            "grey": grey,
            "landmarks": landmarks,
            "hidden": segmenter.coarse(
                segmenter.head_of(samples.hidden[row], to_crop), segmenter.SIDE
            ).astype(np.uint8),
            "seen": segmenter.seen_in(crop, to_crop).astype(bool),
            "middle": middle.astype(np.float16),
            "cells": cells,
            "blocks": texture.blocks_of(grey),
        }
