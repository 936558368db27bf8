"""Lenses and turns of the head, each as `origins` (height, width, 2): the x and y that each pixel shows."""

import numpy as np
from numpy.random import Generator

from demiface import geometry
from demiface.synthetic import flaws
from demiface.types import Floats


def lens(shape: tuple[int, ...], landmarks: Floats, rng: Generator) -> Floats:
    """One of `flaws.LENSES`, or a bulge or a dent about some point of the face."""
    unmoved = np.dstack(np.meshgrid(*(np.arange(side, dtype=np.float32) for side in shape[::-1])))
    if rng.random() < 0.75:
        return flaws.LENSES[rng.integers(len(flaws.LENSES))](unmoved, rng)  # type: ignore[arg-type, return-value]
    scale = geometry.scale_of(geometry.frame_on(landmarks))
    centre = landmarks.mean(0) + scale * rng.normal([0, -6], [7, 11])
    offsets, middle = (
        unmoved - centre,
        rng.uniform(0.35, 0.8) if rng.random() < 0.8 else rng.uniform(1.2, 1.6),
    )
    radii = np.hypot(offsets[..., :1], offsets[..., 1:]) / (scale * rng.uniform(45, 110))
    return (centre + offsets * (middle + (1 - middle) * np.minimum(radii, 1) ** rng.uniform(0.7, 2))).astype(
        np.float32
    )


def located(points: Floats, origins: Floats) -> Floats:
    """Where these points (n, 2) are after the warp, to a fraction of a pixel."""
    found = []
    for x, y in points.astype(np.float32):
        squares = (origins[..., 0] - x) ** 2 + (origins[..., 1] - y) ** 2
        rows, columns = np.nonzero(squares < squares.min() + 9)
        weights = np.exp((squares.min() - squares[rows, columns]) / 2)
        found.append(np.average(np.c_[columns, rows], 0, weights))
    return np.array(found)


def deformation(origins: Floats, landmarks: Floats) -> float:
    """The root mean square, in the frame's pixels, of the face's movement that no similarity undoes."""
    before = geometry.transform_points(origins[::3, ::3], geometry.inverse(geometry.frame_on(landmarks)))
    on_face = (((before - [56, 70]) / [36, 42]) ** 2).sum(-1) < 1
    after = np.argwhere(on_face)[:, ::-1].astype(float)
    undone = geometry.transform_points(after, geometry.similarity(after, before[on_face]))
    return float(np.sqrt(((undone - before[on_face]) ** 2).sum(1).mean()))


def yaw(shape: tuple[int, ...], landmarks: Floats, rng: Generator) -> tuple[Floats, Floats]:
    """The head turned further aside, as a relief that hides what passes behind it; and its new landmarks.

    Web photos show few profiles, in which the background lies beside the mouth.
    """
    to_photo = geometry.frame_on(landmarks)
    scale, middle = geometry.scale_of(to_photo), geometry.transform_points(np.array([56.0, 66.0]), to_photo)
    aside = landmarks[2, 0] - landmarks[:2, 0].mean()
    side, angle = (1 if aside > 0 else -1), rng.uniform(0.3, 0.7)
    axis = middle[0] - 0.8 * aside

    def moved(x: Floats, y: Floats) -> Floats:
        across = (x - axis) / (46 * scale)
        skull = 44 * np.sqrt(np.maximum(0, 1 - across**2 - ((y - middle[1]) / (72 * scale)) ** 4))
        nose = 13 * np.exp(-(((x - landmarks[2, 0]) / 9) ** 2 + ((y - landmarks[2, 1]) / 13) ** 2) / scale**2)
        narrowing = (1 - np.cos(angle)) * np.clip(across, -1, 1) * 46 * scale
        return x - narrowing + side * np.sin(angle) * scale * (skull + nose)

    height, width = shape
    columns, rows = np.arange(width, dtype=float)[::side], np.arange(height, dtype=float)[:, None]
    # Scanning towards the far cheek, a point is in view if it lands beyond all before it.
    reached = np.maximum.accumulate(side * moved(columns, rows), axis=1)
    x = np.array([np.interp(side * np.arange(width), row, columns) for row in reached])
    origins = np.dstack([x, np.broadcast_to(rows, x.shape)]).astype(np.float32)
    return origins, np.c_[moved(*landmarks.T), landmarks[:, 1]]
