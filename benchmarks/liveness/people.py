"""The faces that clips are made of: photos to print, and real turns cut out of their plain wall."""

import csv
from dataclasses import dataclass
from functools import cache

import av
import cv2
import numpy as np

from benchmarks.liveness.sheets import Picture
from demiface import pipeline
from demiface.io import sources
from demiface.synthetic import covers

FIT_PEOPLE = 5
"""The split `fit` has the first so many people of `live/`."""


def frames_of(path):
    with av.open(str(path)) as container:
        for frame in container.decode(video=0):
            yield frame.time, frame.to_ndarray(format="rgb24")


def _picture(pixels, landmarks, alpha=255):
    rgba = np.dstack([pixels, np.broadcast_to(np.uint8(alpha), pixels.shape[:2])])
    return Picture(rgba, landmarks[:2].mean(0), float(np.linalg.norm(landmarks[1] - landmarks[0])))


def _without_wall(pixels):
    """Alpha of the person: all but the light grey that reaches the top of the picture."""
    colour = cv2.cvtColor(cv2.blur(pixels, (3, 3)), cv2.COLOR_RGB2LAB).astype(int)
    wall = np.median(colour[:120, np.r_[20:80, -80:-20]], (0, 1))
    is_like = (np.abs(colour - wall) < [55, 6, 7]).all(2)
    is_like[:, :12] = True
    is_like = cv2.morphologyEx(np.uint8(is_like), cv2.MORPH_OPEN, np.ones((5, 5)))
    _, pieces = cv2.connectedComponents(is_like)
    person = np.uint8(~np.isin(pieces, np.setdiff1d(pieces[:10], 0)))
    person = cv2.morphologyEx(person, cv2.MORPH_OPEN, np.ones((21, 21)))
    return cv2.blur(cv2.erode(255 * person, np.ones((3, 3))), (3, 3))


@cache
def _turn(path):
    frames = [pixels for _, pixels in frames_of(path)]
    (face,) = pipeline.load("deep").detector(frames[0], "largest")
    return [_picture(pixels, face.landmarks, _without_wall(pixels)) for pixels in frames]


@dataclass(frozen=True)
class Cast:
    """The people of one split. The splits `fit` and `score` have nobody in common."""

    photos: tuple
    turns: tuple

    @classmethod
    def of(cls, data, split):
        with (data / "live/clips.csv").open() as file:
            rows = list(csv.DictReader(file))
        people = sorted({row["person"] for row in rows})
        people = people[:FIT_PEOPLE] if split == "fit" else people[FIT_PEOPLE:]
        photos = sorted((data / ("fit" if split == "fit" else "lfw")).glob("*/*.jpg"))
        turns = [(row["kind"], data / "live" / row["clip"]) for row in rows if row["person"] in people]
        return cls(tuple(photos), tuple(turns))

    def photo(self, rng):
        """A random photo. One in three gets a drawn mask or sunglasses."""
        faces = []
        while not faces:
            pixels = sources.read(self.photos[rng.integers(len(self.photos))])
            faces = pipeline.load("deep").detector(pixels, "central")
        landmarks = faces[0].landmarks
        if cover := rng.choice(["", "mask", "sunglasses"], p=[4 / 6, 1 / 6, 1 / 6]):
            pixels, _ = covers.draw(str(cover), pixels, landmarks, rng)
        return _picture(cv2.resize(pixels, None, fx=2, fy=2, interpolation=cv2.INTER_CUBIC), 2 * landmarks)

    def turn(self, rng, kind=None):
        """A real turn, five stills a second. All share the first one's `eyes` and `unit`."""
        kinds = [kind] if kind else ["live", "live-mask", "live-sunglasses"]
        paths = [path for each, path in self.turns if each in kinds]
        return _turn(paths[rng.integers(len(paths))])
