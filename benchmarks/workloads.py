"""Folders of photos for the benchmarks of speed and scale, made from the public photo sets.

python -m benchmarks.workloads DATA FOLDER
"""

import itertools
import shutil
import sys
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.accuracy import photo_sets
from benchmarks.accuracy.splits import everyone

PEOPLE = 300
BATCHES = {"bare": 500, "masked": 500, "1080p": 200, "12-mp": 100, "one": 1, "few": 150, "many": 1500}
LARGE = {"1080p": (1920, 1080), "12-mp": (4000, 3000)}
HUGE = {"50-mp": (6144, 8160), "200-mp": (12240, 16320)}
DIFFERENT_LARGE_PHOTOS = 8


def staged(portrait: Path, size: tuple[int, int], path: Path) -> Path:
    """The portrait on a backdrop, with grain so that the JPEG is as large as a camera's."""
    rng, side = np.random.default_rng(0), round(0.8 * min(size))
    picture = Image.fromarray(rng.integers(60, 200, (9, 16, 3), np.uint8)).resize(
        size, Image.Resampling.BILINEAR
    )
    face = Image.open(portrait).convert("RGB").resize((side, side), Image.Resampling.BILINEAR)
    picture.paste(face, ((size[0] - side) // 2, (size[1] - side) // 2))
    pixels = np.clip(picture, 0, 247)
    pixels += rng.integers(0, 9, (size[1], size[0], 1), np.uint8)
    Image.fromarray(pixels).save(path, quality=92)
    return path


def fill(folder: Path, photos: Iterable[Path], count: int) -> None:
    """Copy `count` photos into the folder, repeating them if there are too few."""
    folder.mkdir(parents=True, exist_ok=True)
    for number, photo in enumerate(itertools.islice(itertools.cycle(photos), count)):
        shutil.copyfile(photo, folder / f"{number:06}{photo.suffix}")


def make(data: Path, folder: Path) -> None:
    (folder / "staged").mkdir(parents=True, exist_ok=True)
    sets = photo_sets.read(data, folder)
    for person, photos in list(sets.web.items())[:PEOPLE]:
        fill(folder / "people" / person, [photos[0].path], 1)
    portraits = [photo.path for photo in everyone(sets.neutral)][:DIFFERENT_LARGE_PHOTOS]
    sources = {"masked": [photo.path for photo in everyone(sets.masked)]}
    for name, size in (LARGE | HUGE).items():
        these = portraits if name in LARGE else portraits[:1]
        sources[name] = [
            staged(one, size, folder / "staged" / f"{name}-{at}.jpg") for at, one in enumerate(these)
        ]
    for name, count in (BATCHES | dict.fromkeys(HUGE, 1)).items():
        fill(folder / name, sources.get(name) or [photos[-1].path for photos in sets.web.values()], count)
    (folder / "complete").touch()


if __name__ == "__main__":
    make(*map(Path, sys.argv[1:]))
