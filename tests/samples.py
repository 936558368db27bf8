"""Real faces for the tests, and small files made from them."""

import io
import shutil

import numpy as np
from PIL import Image

from demiface import demo, pipeline
from demiface.demo import ENROLLED_PHOTOS, PEOPLE, STRANGERS
from demiface.demo import photo as face
from demiface.io import sources

__all__ = ["ENROLLED_PHOTOS", "PEOPLE", "STRANGERS", "face"]


def covered(photo, kind, seed=None):
    """The photo as an RGB array, with a cover drawn on. Needs the `models` fixture."""
    seed = demo.STYLES.get(kind, [0])[0] if seed is None else seed
    return demo.with_cover(pipeline.load("deep"), sources.read(photo), kind, seed)


def portrait(person, number=2, scale=2):
    """An RGB image, taller than wide, with the face off centre so that a wrong turn moves its box."""
    return scene((130 * scale, 160 * scale), (face(person, number), 8 * scale, 12 * scale, scale))


def scene(size, *placed):
    """Photos on a grey wall, each given as (photo, left, top, scale)."""
    wall = Image.new("RGB", size, (90, 90, 90))
    for photo, left, top, scale in placed:
        image = Image.fromarray(sources.read(photo))
        wall.paste(image.resize([round(side * scale) for side in image.size], Image.LANCZOS), (left, top))
    return wall


def blank():
    return np.full((240, 320, 3), 128, np.uint8)


def encoded(image, format="PNG", **options):
    file = io.BytesIO()
    (Image.fromarray(image) if isinstance(image, np.ndarray) else image).save(file, format, **options)
    return file.getvalue()


def people_folder(folder, people=PEOPLE, numbers=ENROLLED_PHOTOS):
    for person in people:
        (folder / person).mkdir(parents=True, exist_ok=True)
        for number in numbers:
            shutil.copyfile(face(person, number), folder / person / f"{number}.png")
    return folder
