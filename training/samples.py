"""Crops of the training people, bare and in random scenes, with their true landmarks and cover."""

from dataclasses import dataclass, fields

import numpy as np

from training.scenes import Scene
from training.workshop import Workshop
from demiface.types import Crop

SCENES_EACH = 9
"""For each photo. The first is the photo as it is."""


@dataclass(frozen=True)
class _Drawing:
    shop: Workshop

    def __call__(self, row: int) -> dict[str, np.ndarray]:
        source = self.shop.training[row // SCENES_EACH]
        scene = Scene.random(self.shop.rng("scene", row)) if row % SCENES_EACH else Scene("none", 0)
        shot = scene.shot(source.pixels(), source.landmarks)
        crop = shot.crop(shot.landmarks)
        return {**columns_of(crop), "hidden": shot.hidden_in(crop)}


def draw(shop: Workshop) -> None:
    shop.tabulate("samples", _Drawing(shop), range(len(shop.training) * SCENES_EACH))


def columns_of(crop: Crop) -> dict[str, np.ndarray]:
    return {field.name: np.asarray(getattr(crop, field.name)) for field in fields(Crop)}


class Crops:
    """The crops that were kept on disk under a name."""

    def __init__(self, shop: Workshop, name: str) -> None:
        self.pixels, self.landmarks, self._to_photo, self._photo_size = (
            np.asarray(shop.array(f"{name}-{field.name}")) for field in fields(Crop)
        )

    def __len__(self) -> int:
        return len(self.pixels)

    def crop(self, row: int) -> Crop:
        return Crop(self.pixels[row], self.landmarks[row], self._to_photo[row], tuple(self._photo_size[row]))


class Samples(Crops):
    def __init__(self, shop: Workshop) -> None:
        super().__init__(shop, "samples")
        self.hidden = shop.array("samples-hidden")
        photos = np.unique([source.person for source in shop.training], return_inverse=True)[1]
        self.people = photos.repeat(SCENES_EACH)
