"""Motion parallax between two frames: does the face move like a head, or like a sheet of paper?

Paper bends but does not stretch, so a curved, folded or rippled sheet stays straight in one direction. The
straight lines are called its rulings. A head is straight in no direction: the nose ends above and below, the
eye sockets lie under the brow, and the forehead curves back. So for each direction that the rulings might
have, the flow is fitted with any such sheet plus a head's relief. A print needs no relief for at least one
direction, and a head needs it for all.
"""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np

from demiface.liveness.registration import POINTS, FaceView, Registration, correlation, nose_offset, register
from demiface.types import Floats

RULINGS = 8
"""The number of directions that are tried for a sheet's straight lines."""
BENDS, BEND_WIDTH = np.linspace(-1, 1, 6), 0.3
"""Where a sheet may bend across its rulings, and how sharply. The unit is half the face's width."""
BEND_PENALTY, TWIST_PENALTY = 0.3, 4.0
"""Ridge penalties on a sheet's bends, and on the quadratic flow that a twisted sheet adds."""
SIDES_BEHIND, ENDS_BEHIND = 15.0, 3.0
"""How far an average face curves back at 32 pixels sideways, and at 32 up or down, in face frame pixels."""
DISTORTION_ERROR = 2.5
"""Degrees of error for each pixel of `Registration.distortion`.

A sheet has little depth, so it must be swung far. That distorts it more than a turn distorts a head, and the
model of a sheet then fits less well.
"""
FLATTEST, ROUNDEST = 1 / 3, 1.5
"""For a head, the turn that its curvature shows lies between these multiples of the landmarks' turn."""
CURVATURE_ERROR = 0.5
"""This share of any turn beyond ROUNDEST counts as error, since it suggests a tightly bent sheet."""
LEAST_ERROR = 0.5
"""Degrees of error that even a perfect pair of frames has."""
DEGREES_PER_PIXEL = np.array([3.0, 6.0])
"""The degrees of a turn, and of a nod, that move the nose's landmark by one pixel of the face frame."""
LEAST_VISIBLE = 400
"""Pixels of a view that must be uncovered: about an eighth of the inner face."""
SAME_FACE = 0.6
"""The least correlation between two registered frames of one face."""
CHANCE = 34.0
"""Two people's views that share n pixels seldom correlate by more than tanh(CHANCE / √n)."""


@dataclass(frozen=True, eq=False)
class Parallax:
    """`degrees` (RULINGS,) is the turn that explains what a sheet with each ruling cannot.

    `error` (RULINGS,) is its standard error. `is_round` says whether the face as a whole moved like a round
    object, as a head does, but also a bent print.
    """

    degrees: Floats
    error: Floats
    is_round: bool

    @property
    def scores(self) -> Floats:
        """For each ruling, the parallax in standard errors."""
        return self.degrees / self.error


def parallax(before: FaceView, after: FaceView) -> Parallax | None:
    """Return None if the views show two different faces, or too little of one."""
    # The relief is that of a frontal face, so it is laid on the more frontal frame.
    first, second = sorted((before, after), key=lambda view: abs(nose_offset(view.landmarks)[0]))
    if min(first.visible.sum(), second.visible.sum()) < LEAST_VISIBLE:
        return None
    start, end = nose_offset(first.landmarks), nose_offset(second.landmarks)
    across, down = end - start
    angle, relief = np.arctan2(down, across), _relief(first)
    fit = register(first, second, relief[:, :2], np.array([np.cos(angle), np.sin(angle)]))
    if not fit.correlation >= _least_correlation(first, second):
        return None

    radians, precision = _turn_beside_sheets(fit, relief.sum(1), _bends()[first.visible])
    landmark_turn, curvature_turn = turn(start, end), math.degrees(fit.curvature / SIDES_BEHIND)
    too_round = max(0.0, curvature_turn - ROUNDEST * landmark_turn)
    model_error = math.hypot(LEAST_ERROR, DISTORTION_ERROR * fit.distortion, CURVATURE_ERROR * too_round)
    return Parallax(
        # A head is round, so its relief cannot show a larger turn than its curvature does.
        degrees=np.minimum(np.degrees(radians), max(curvature_turn, 0.0)),
        error=np.hypot(np.degrees(np.sqrt(fit.variance / precision)), model_error),
        is_round=curvature_turn > FLATTEST * landmark_turn,
    )


def turn(start: Floats, end: Floats) -> float:
    """Roughly the degrees between two `nose_offset`s. A bent print can imitate this, so it is no evidence."""
    return float(np.linalg.norm((end - start) * DEGREES_PER_PIXEL))


def is_same_face(before: FaceView, after: FaceView) -> bool:
    """Whether the pixels of two views follow from each other, as in two nearby frames of one face."""
    likeness = correlation(before.detail, after.detail, before.visible & after.visible)
    return likeness >= _least_correlation(before, after) or parallax(before, after) is not None


def _least_correlation(one: FaceView, other: FaceView) -> float:
    return max(SAME_FACE, float(np.tanh(CHANCE / np.sqrt(1 + (one.visible & other.visible).sum()))))


def _turn_beside_sheets(fit: Registration, relief: Floats, bends: Floats) -> tuple[Floats, Floats]:
    """Fit the relief (pixels,) once for each ruling, together with its bends (pixels, RULINGS, count).

    Return the relief's weight, which is the turn in radians, and its precision if a pixel's variance were 1.
    Both have the shape (RULINGS,).
    """
    # Each of these has the six columns 1, x, y, x², xy and y².
    right, down = fit.smooth[:, :6], fit.smooth[:, 6:]
    perspective = right[:, 3:5] + down[:, 4:6]
    free = np.hstack([right[:, :3], down[:, :3], perspective])
    shared = np.column_stack([relief * fit.along, fit.target, free, right[:, 3:], down[:, 3:]])
    # The even curve has no penalty, or else part of a tightly curved print would be taken for relief.
    penalties = [*[0] * free.shape[1], *[TWIST_PENALTY] * 6, *[0, *[BEND_PENALTY] * len(BENDS)] * 2]
    normal = []
    for own in bends.transpose(1, 0, 2):
        columns = np.hstack([shared, own * right[:, :1], own * down[:, :1]])
        normal.append(columns.T @ columns)
    products = np.array(normal, float)
    # The Schur complement removes what the sheet can explain from the relief and from the target.
    sheet, cross = (
        products[:, 2:, 2:] + np.diag(penalties) + 1e-3 * np.eye(len(penalties)),
        products[:, 2:, :2],
    )
    unexplained = products[:, :2, :2] - cross.mT @ np.linalg.solve(sheet, cross)
    precision = np.maximum(unexplained[:, 0, 0], 1e-6)
    return unexplained[:, 0, 1] / precision, precision


def _relief(view: FaceView) -> Floats:
    """The depth (visible pixels, 3) of an average face's nose and lips, its eye sockets, and its roundness.

    It is in pixels of the face frame, which are about 1.8 mm. The registration fits the first two parts
    separately, because their ratio differs much between people.
    """
    (x, y), (left_eye, right_eye, nose, *corners) = view.points, view.landmarks

    def bump(centre: Floats, right: float, down: float, width: float, height: float) -> Floats:
        return np.exp(-(((x - centre[0] - right) / width) ** 2 + ((y - centre[1] - down) / height) ** 2) / 2)

    aside = 0.4 * nose_offset(view.landmarks)[0]
    lips = bump(np.mean(corners, 0), aside, -2, 12, 8)
    bridge = bump((left_eye + right_eye) / 2, aside, 4, 5, 9)
    snout = 5.5 * bump(nose, 0, 1, 7, 7.5) + 2 * bump(nose, 0, -2, 4, 5) + 2.5 * bridge + 3 * lips
    sockets = -7 * (bump(left_eye, 3, 1, 10, 5.5) + bump(right_eye, -3, 1, 10, 5.5))
    roundness = -SIDES_BEHIND * ((x - 56) / 32) ** 2 - ENDS_BEHIND * ((y - 61) / 32) ** 2
    return np.column_stack([snout, sockets, roundness]).astype(np.float32)


@cache
def _bends() -> Floats:
    """Depths (rows, columns, RULINGS, count) over a view: an even curve, and a ridge at each of BENDS."""
    x, y = (grid[..., None, None] for grid in POINTS)
    angles = np.arange(RULINGS)[:, None] * np.pi / RULINGS
    across = ((x - 56) * np.cos(angles) + (y - 61) * np.sin(angles)) / 32
    ridges = np.exp(-(((across - BENDS) / BEND_WIDTH) ** 2) / 2)
    return np.concatenate([across**2, ridges], -1).astype(np.float32)
