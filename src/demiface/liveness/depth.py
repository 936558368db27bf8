"""Motion parallax between two frames: does the face move like a head, or like a sheet?

However a sheet is swung, twisted or curved, its picture moves by a nearly quadratic flow. When a head turns,
the nose and lips run ahead of that flow and the eye sockets lag behind it.
"""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np

from demiface.liveness.registration import POINTS, FaceView, correlation, least_squares, nose_offset, register
from demiface.types import Floats

LEAST_VISIBLE = 400
"""In the view's pixels: about an eighth of the inner face."""
DEGREES_PER_PIXEL = np.array([3.0, 6.0])
"""Of a turn and of a nod, for each pixel that the nose's landmark moves in the face frame."""
MODEL_ERROR = 1.7
"""Degrees of parallax that a sheet may show for each pixel of distortion. Its flow is not quite quadratic.

A sheet has little depth, so it must be swung far. That stretches and shears it more than a turn does a head.
"""
ROUNDEST, CREASE_ERROR = 2.0, 0.2
"""A head's curvature seldom shows more than twice its turn. A share of the rest may be a crease's doing."""
LEAST_ERROR = 1.0
SIDES_BEHIND = 11.0
"""How far an average face curves back, 32 pixels from its middle, in the face frame's pixels."""
SAME_FACE = 0.6
"""The least correlation of two frames of one face, once the flow is undone."""
CHANCE = 34.0
"""Two people's views that share n pixels seldom correlate by more than tanh(CHANCE / √n)."""
_RULINGS = np.arange(8, dtype=np.float32) * np.pi / 8
_CREASES = (-0.6, -0.3, 0.0, 0.3, 0.6)


@dataclass(frozen=True)
class Parallax:
    """The turn, in `degrees`, that would give an average face this parallax, and its standard `error`.

    `is_round` is whether the face as a whole moved like a round thing, as a bent print does too.
    """

    degrees: float
    error: float
    is_round: bool

    @property
    def score(self) -> float:
        """Standard errors above a sheet's parallax."""
        return self.degrees / self.error


def parallax(before: FaceView, after: FaceView) -> Parallax | None:
    """None if these are not two frames of one face, or show too little of it."""
    # The relief is that of a frontal face, so it is laid on the more frontal frame.
    first, second = sorted((before, after), key=lambda view: abs(nose_offset(view.landmarks)[0]))
    if min(first.visible.sum(), second.visible.sum()) < LEAST_VISIBLE:
        return None
    start, end = nose_offset(first.landmarks), nose_offset(second.landmarks)
    across, down = end - start
    angle, relief = np.arctan2(down, across), _relief(first)
    fit = register(first, second, relief, np.array([np.cos(angle), np.sin(angle)]))
    if not fit.correlation >= _least_correlation(first, second):
        return None

    columns = np.column_stack(
        [fit.target, np.column_stack([relief.sum(1), _folds()[first.visible]]) * fit.along[:, None]]
    )
    columns -= fit.smooth @ least_squares(fit.smooth, columns)
    target, head, folds = columns[:, 0], columns[:, 1], columns[:, 2:]
    fold = folds[:, np.argmax((target @ folds) ** 2 / ((folds**2).sum(0) + 1e-3))]
    # A fold along the nose imitates part of a head's relief, but a real head's profile also resembles a fold.
    # So the parallax is the mean of two estimates: without a fold, and beside the one that fits best.
    plain = least_squares(head[:, None], target)[0]
    folded = least_squares(np.column_stack([head, fold]), target)[0]
    # A head is also round, so relief counts only up to the turn that the face's curvature shows.
    degrees, curved = np.degrees([(plain + folded) / 2, fit.curvature / SIDES_BEHIND]).tolist()
    noise = np.degrees(np.sqrt(fit.variance / (head @ head + 1e-6)))
    seeming = turn(start, end)
    too_round = max(0.0, curved - ROUNDEST * seeming)
    error = math.hypot(noise, MODEL_ERROR * fit.distortion, CREASE_ERROR * too_round)
    return Parallax(min(degrees, curved), max(error, LEAST_ERROR), is_round=curved > seeming / 2)


def turn(start: Floats, end: Floats) -> float:
    """Roughly the degrees between two `nose_offset`s. A bent print can imitate this, so it is no evidence."""
    return float(np.linalg.norm((end - start) * DEGREES_PER_PIXEL))


def is_same_face(before: FaceView, after: FaceView) -> bool:
    likeness = correlation(before.detail, after.detail, before.visible & after.visible)
    return likeness >= _least_correlation(before, after) or parallax(before, after) is not None


def _least_correlation(one: FaceView, other: FaceView) -> float:
    return max(SAME_FACE, float(np.tanh(CHANCE / np.sqrt(1 + (one.visible & other.visible).sum()))))


def _relief(view: FaceView) -> Floats:
    """(visible pixels, 2): how far the nose and lips stand out, and the eye sockets, in the frame's pixels.

    A pixel is about 1.8 mm. The two are kept apart because their ratio differs so much between people.
    """
    (x, y), (left_eye, right_eye, nose, *corners) = view.points, view.landmarks

    def bump(centre: Floats, right: float, down: float, width: float, height: float) -> Floats:
        return np.exp(-(((x - centre[0] - right) / width) ** 2 + ((y - centre[1] - down) / height) ** 2) / 2)

    aside = 0.4 * nose_offset(view.landmarks)[0]
    lips = bump(np.mean(corners, 0), aside, -2, 12, 8)
    bridge = bump((left_eye + right_eye) / 2, aside, 4, 5, 9)
    snout = 5.5 * bump(nose, 0, 1, 7, 7.5) + 2 * bump(nose, 0, -2, 4, 5) + 1.5 * bridge + 3 * lips
    sockets = -7 * (bump(left_eye, 3, 1, 10, 5.5) + bump(right_eye, -3, 1, 10, 5.5))
    return np.column_stack([snout, sockets]).astype(np.float32)


@cache
def _folds() -> Floats:
    """(rows, columns, count), over a view: the depth of a sheet with one crease or ripple, at any angle."""
    x, y = (grid[..., None] for grid in POINTS)
    across = ((x - 56) * np.cos(_RULINGS) + (y - 61) * np.sin(_RULINGS)) / 30
    return 10 * np.dstack(
        [*(np.abs(across - at) for at in _CREASES), across * across * across, np.cos(3 * across)]
    )
