"""The demo's people with room around the head, bare or under a drawn cover."""

from functools import cache

import cv2
import numpy as np
from samples import PEOPLE, STRANGERS, face

from demiface import geometry, pipeline
from demiface.io import sources
from demiface.synthetic import covers

EVERYONE = (*PEOPLE, *STRANGERS)


@cache
def drawn(person, number=2, kind=None, seed=5):
    """A photo, its landmarks when bare, and what the cover hides. Needs the `models` fixture."""
    pixels = cv2.resize(
        sources.read(face(person, number)), None, fx=1.5, fy=1.5, interpolation=cv2.INTER_CUBIC
    )
    pixels = np.pad(pixels, ((30, 30), (40, 40), (0, 0)), constant_values=40)
    landmarks = pipeline.load("deep").detector(pixels)[0].landmarks
    if kind is None:
        return pixels, landmarks, np.zeros(pixels.shape[:2], bool)
    pixels, hidden = covers.draw(kind, pixels, landmarks, np.random.default_rng(seed))
    return pixels, landmarks, hidden


def crop_of(recipe, pixels):
    return geometry.cut(pixels, recipe.detector(pixels)[0])
