"""Every photo as it is and in random scenes, with all that the later stages read of each."""

from dataclasses import dataclass, fields

import cv2
import numpy as np
from numpy.random import Generator

from demiface import geometry
from demiface.detection.aligner import halved
from demiface.methods import texture
from demiface.occlusion.distance_maps import colour_cells
from demiface.synthetic.canvas import Textures
from demiface.types import CROP_SIDE, Face, Floats, Integers, Mask, Pixels
from training import labels, scenes
from training.labels import LabelledPhoto
from training.misalignment import astray, misaligned
from training.negatives import scrap
from training.run import Run
from training.scenes import StagedPhoto

SCENES_EACH, HELD_OUT_SCENES_EACH = 14, 6
DETECTOR_ERROR = 0.45


@dataclass(frozen=True)
class Samples:
    """One row for each sample. `cover` is its place in `scenes.COVERS`.

    For the aligner: `half` (112, 112, 3) is a halved crop, cut as a detector would, and `crop_landmarks` are
    in the whole crop's pixels. The rest is as `AlignedFace` would have it, with a little misalignment;
    `hidden` (64, 64) runs from 0 to 255, `blocks` are the LBP histograms and `colours` the colour cells.
    """

    person: Integers
    cover: Integers
    deformation: Floats
    half: Pixels
    crop_landmarks: Floats
    head: Pixels
    landmarks: Floats
    inside: Mask
    hidden: Pixels
    blocks: Floats
    colours: Floats

    @classmethod
    def load(cls, run: Run, name: str = "training") -> "Samples":
        """`name` is `training` or `held-out`."""
        return cls(*(run.array(f"{name}-{field.name}") for field in fields(cls)))

    def __len__(self) -> int:
        return len(self.person)


def draw(run: Run) -> None:
    everyone = labels.photos(run)
    for name, held_out, each in (("training", False, SCENES_EACH), ("held-out", True, HELD_OUT_SCENES_EACH)):
        photos = [photo for photo in everyone if photo.held_out == held_out]
        # Faces that are turned aside are rare, and hard.
        weights = np.array([1 + min(_aside(photo) / 8, 2) ** 2 for photo in photos])
        chosen = run.rng(name).choice(len(photos), (each - 1) * len(photos), p=weights / weights.sum())
        rows = (
            _sample(photos[row], photos if number >= len(photos) else None, run.rng(name, number))
            for number, row in enumerate([*range(len(photos)), *chosen])
        )
        run.tabulate(name, rows, each * len(photos))


def _aside(photo: LabelledPhoto) -> float:
    x = geometry.transform_points(photo.landmarks, geometry.inverse(geometry.frame_on(photo.landmarks)))[:, 0]
    return float(abs(x[2] - x[:2].mean()))


def _sample(
    photo: LabelledPhoto, others: list[LabelledPhoto] | None, rng: Generator
) -> dict[str, np.ndarray]:
    """The photo as it is, or in a scene whose textures come from one of the `others`."""
    scene, cover = StagedPhoto.bare(photo.pixels(), photo.landmarks), 0
    if others:
        cover = rng.choice(len(scenes.COVERS), p=list(scenes.COVERS.values()))
        other = others[rng.integers(len(others))]
        pixels = other.pixels()
        face = geometry.warp(pixels, geometry.crop_on(other.landmarks), (CROP_SIDE, CROP_SIDE))
        textures = Textures(scrap(pixels, [other.landmarks], rng), face)
        scene = scenes.staged(scene, list(scenes.COVERS)[cover], textures, rng)

    # If the crop were cut on the true landmarks, the aligner could read them from its edges.
    crop = geometry.cut(scene.pixels, Face((0, 0, 1, 1), astray(rng, DETECTOR_ERROR, scene.landmarks), 1))
    landmarks = geometry.transform_points(scene.landmarks, geometry.inverse(crop.to_photo))
    upright = geometry.cut(scene.pixels, Face((0, 0, 1, 1), astray(rng, 0.1, scene.landmarks), 1))
    in_upright = geometry.transform_points(scene.landmarks, geometry.inverse(upright.to_photo))
    to_crop = misaligned(rng, rng.uniform(0.05, 0.3), in_upright)
    head = geometry.head_of(upright.pixels, to_crop)
    hidden = geometry.head_of(scene.hidden * np.uint8(255), geometry.compose(to_crop, upright.to_photo))
    size = (geometry.MASK_SIDE,) * 2
    return {
        "person": np.array(photo.person),
        "cover": np.array(cover),
        "deformation": np.array(scene.deformation),
        "half": halved(crop.pixels),
        "crop_landmarks": landmarks,
        "head": head,
        "landmarks": geometry.transform_points(in_upright, geometry.inverse(to_crop)),
        "inside": geometry.in_photo(upright, geometry.compose(geometry.MASK_TO_FRAME, to_crop), size),
        "hidden": cv2.resize(hidden, size, interpolation=cv2.INTER_AREA),
        "blocks": texture.blocks_of(texture.grey_of(upright.pixels, to_crop)),
        "colours": colour_cells(head),
    }
