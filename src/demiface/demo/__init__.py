"""The demo's photos: people to enrol, and other photos of them and of strangers, with covers drawn on."""

import shutil
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from demiface.io import sources
from demiface.pipeline import Recipe
from demiface.synthetic import covers
from demiface.types import Pixels

PHOTOS = Path(__file__).parent / "photos"
CREDIT = "Photos: the ORL Database of Faces, AT&T Laboratories Cambridge. The covers are drawn on."
PEOPLE = ("s5", "s6", "s10", "s11", "s12", "s22")
STRANGERS = ("s16", "s35")
ENROLLED_PHOTOS = (1, 3, 5)
# Seeds that draw plain, lifelike covers. Many others draw odd patterns, which are meant for fitting.
STYLES = {"sunglasses": (11, 2, 10, 13), "mask": (5, 7, 11, 13), "scarf": (12, 2, 5, 11)}
_SEARCHED = ((2, "sunglasses"), (4, "mask"), (6, "scarf"))


@dataclass(frozen=True)
class Scene:
    """`truth` gives who is in each photo of `door`, by its file's name: None for a stranger."""

    people: Path
    door: Path
    truth: dict[str, str | None]


def photo(person: str, number: int) -> Path:
    return PHOTOS / person / f"{number}.png"


def with_cover(recipe: Recipe, pixels: Pixels, kind: str, seed: int) -> Pixels:
    """The cover is grey, as the photos are: a coloured one would be too easy to find."""
    landmarks = recipe.detector(pixels)[0].landmarks
    drawn = covers.draw(kind, pixels, landmarks, np.random.default_rng(seed))[0]
    return sources.read(Image.fromarray(drawn).convert("L"))


def set_up(folder: Path, recipe: Recipe) -> Scene:
    scene = Scene(folder / "people", folder / "door", {})
    scene.door.mkdir(parents=True)
    for person in PEOPLE:
        (scene.people / person).mkdir(parents=True)
        for number in ENROLLED_PHOTOS:
            shutil.copyfile(photo(person, number), scene.people / person / f"{number}.png")
    for turn, person in enumerate(PEOPLE + STRANGERS):
        for number, kind in _SEARCHED:
            name = f"{person if person in PEOPLE else f'stranger-{person}'}-drawn-{kind}.png"
            covered = with_cover(recipe, sources.read(photo(person, number)), kind, STYLES[kind][turn % 4])
            Image.fromarray(covered).save(scene.door / name)
            scene.truth[name] = person if person in PEOPLE else None
    return scene
