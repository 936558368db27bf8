"""The photos of a data folder as templates, bare or with a cover drawn on, each described once."""

import csv
import zlib
from collections import defaultdict
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from demiface.synthetic import covers
from demiface import geometry
from demiface import recipes
from demiface.io import sources
from training.sources import central
from demiface.types import Crop, Template


@dataclass(frozen=True)
class Photo:
    path: str
    cover: str | None = None


@dataclass(frozen=True)
class Fold:
    """`searches` holds the frames of each attempt, and who is in them."""

    enrolled: dict[str, list[Photo]]
    searches: list[tuple[list[Photo], str]]

    def photos(self) -> list[Photo]:
        groups = [*self.enrolled.values(), *(frames for frames, _ in self.searches)]
        return [photo for group in groups for photo in group]


def rows_of(file: Path) -> list[dict[str, str]]:
    with file.open(newline="", encoding="utf-8") as text:
        return list(csv.DictReader(text))


def protocol(data: Path, name: str) -> list[Fold]:
    folds: dict[str, Fold] = defaultdict(lambda: Fold({}, []))
    for row in rows_of(data / "protocols" / f"{name}.csv"):
        if row["role"] == "enrol":
            folds[row["fold"]].enrolled.setdefault(row["person"], []).append(Photo(row["path"]))
        else:
            folds[row["fold"]].searches.append(([Photo(row["path"])], row["person"]))
    return list(folds.values())


class Album:
    def __init__(self, data: Path, recipe: recipes.Recipe, crops_of: "Album | None" = None) -> None:
        self.data, self.recipe = data, recipe
        self._crops: dict[Photo, Crop | None] = crops_of._crops if crops_of else {}
        self._templates: dict[Photo, Template | None] = {}

    def __call__(self, photos: Iterable[Photo]) -> list[Template]:
        """Those in which a face was found."""
        photos = list(photos)
        if new := list(dict.fromkeys(photo for photo in photos if photo not in self._templates)):
            with ThreadPoolExecutor(2) as pool:
                self._templates.update(zip(new, pool.map(self._described, new), strict=True))
        return [template for photo in photos if (template := self._templates[photo]) is not None]

    def _described(self, photo: Photo) -> Template | None:
        if photo not in self._crops:
            self._crops[photo] = self._cut(photo)
        crop = self._crops[photo]
        return self.recipe.describe(crop) if crop else None

    def _cut(self, photo: Photo) -> Crop | None:
        pixels = sources.read(self.data / photo.path)
        face = central(self.recipe.detect(pixels), pixels)
        if face and photo.cover:
            rng = np.random.default_rng(zlib.crc32(f"{photo.path} {photo.cover}".encode()))
            pixels = covers.draw(photo.cover, pixels, face.landmarks, rng)[0]
            face = central(self.recipe.detect(pixels), pixels)
        return geometry.cut(pixels, face) if face else None
