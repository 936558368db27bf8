"""Registers two frames of a face: finds the optical flow that maps one's fine detail onto the other's."""

from __future__ import annotations

from dataclasses import dataclass, field

import cv2
import numpy as np

from demiface import geometry
from demiface.types import Floats, Mask, Pixels

SIDE, SCALE = 80, 1.2
"""A view is a square crop with SIDE pixels a side. Each is SCALE pixels of the face frame wide."""
VIEW_TO_FRAME = np.array([[SCALE, 0.0, 8.6], [0.0, SCALE, 12.1]])
FINEST, COARSEST = 0.4, 1.7
"""The two blurs of the band-pass filter, in the view's pixels. Coarser shading moves with the light."""
NOISE = 25.0
"""In grey levels, squared. Fainter detail is not amplified to full contrast."""
FAINT = 0.15
"""A patch whose detail has this mean square counts half. On blank skin, the only detail is moving glare."""
ITERATIONS = 4
_RIDGE = 0.01
_ROWS, _COLUMNS = np.mgrid[:SIDE, :SIDE].astype(np.float32)
POINTS = _X, _Y = tuple(
    SCALE * grid + np.float32(shift)
    for grid, shift in zip((_COLUMNS, _ROWS), VIEW_TO_FRAME[:, 2], strict=True)
)
"""x and y of each of a view's pixels, in the face frame."""


@dataclass(frozen=True, eq=False)
class FaceView:
    """A face's band-passed and contrast-normalised `detail` (SIDE, SIDE).

    `visible` is true on the uncovered inner face. `landmarks` (5, 2) are in the face frame.
    """

    detail: Floats = field(repr=False)
    visible: Mask = field(repr=False)
    landmarks: Floats

    @classmethod
    def of(cls, pixels: Pixels, landmarks: Floats, hidden: Floats | None) -> FaceView:
        """From a frame, a face's landmarks in it, and that face's occlusion map if one is known."""
        to_photo = geometry.frame_on(landmarks)
        colour = geometry.region(pixels, geometry.compose(VIEW_TO_FRAME, to_photo), SIDE, cv2.INTER_CUBIC)
        grey = cv2.cvtColor(colour, cv2.COLOR_RGB2GRAY).astype(np.float32)
        bare = np.ones_like(grey)
        if hidden is not None:
            to_mask = geometry.compose(VIEW_TO_FRAME, geometry.inverse(geometry.MASK_TO_FRAME))
            covered = geometry.warp(hidden.astype(np.float32), to_mask, (SIDE, SIDE)) > 0.5
            bare -= cv2.dilate(covered.astype(np.uint8), np.ones((3, 3)))
        detail = bare * (_blurred(grey, FINEST) - _mean_nearby(grey, bare, COARSEST))
        detail /= np.sqrt(_mean_nearby(detail * detail, bare, 6) + NOISE)

        landmarks = geometry.transform_points(landmarks, geometry.inverse(to_photo))
        # A turn moves the far cheek's outline inwards. The region follows it, to keep the room out.
        middle = landmarks[[0, 1, 3, 4], 0].mean() - nose_offset(landmarks)[0]
        half_width = 0.85 * np.linalg.norm(landmarks[1] - landmarks[0])
        inner = np.abs((_X - middle) / half_width) ** 3 + np.abs((_Y - 61) / 44) ** 3 < 1
        return cls(detail, inner & (bare > 0), landmarks)

    @property
    def points(self) -> tuple[Floats, Floats]:
        """x and y of the visible pixels, in the face frame."""
        return _X[self.visible], _Y[self.visible]


@dataclass(frozen=True, eq=False)
class Registration:
    """The flow as a least-squares problem, with a weighted row for each visible pixel of the first view."""

    smooth: Floats
    """The columns (pixels, 12) of a quadratic flow: six for its x component, then six for its y component."""
    along: Floats
    """A flow of f face frame pixels in the direction of the turn has the column `along * f`."""
    target: Floats
    """The right-hand side."""
    variance: float
    """The mean squared residual of a row."""
    correlation: float
    """The correlation of the two views once the flow is undone."""
    curvature: float
    """How far the face's sides, 32 pixels from its middle, lag behind that middle, in face frame pixels."""
    distortion: float
    """The root mean square of the quadratic flow without its shift, roll, scale and curvature."""


def nose_offset(landmarks: Floats) -> Floats:
    """The vector from the middle of the eyes and mouth to the nose's tip. It changes as the head turns."""
    return landmarks[2] - landmarks[[0, 1, 3, 4]].mean(0)


def correlation(one: Floats, other: Floats, weights: Floats | Mask) -> float:
    both, first, second = (float((weights * product).sum()) for product in (one * other, one**2, other**2))
    return both / (np.sqrt(first * second) + 1e-6)


def register(first: FaceView, second: FaceView, shapes: Floats, direction: Floats) -> Registration:
    """Fit a quadratic flow, plus any amount of each of `shapes` (visible pixels, count) in one direction.

    Dense optical flow gives the start. It smooths a nose away, so Gauss-Newton steps on the pixels follow.
    """
    inside, (x, y), direction = first.visible, first.points, direction.astype(np.float32)
    u, v = (x - 56) / 32, (y - 61) / 32
    quadratic = np.column_stack([np.ones_like(u), u, v, u * u, u * v, v * v])
    fixed = _with_gradients(first.detail)[inside]
    moving = np.dstack([_with_gradients(second.detail), second.visible])
    flow = _rough_flow(first, second, np.column_stack([quadratic, shapes.sum(1)]))
    columns_at, rows_at = _COLUMNS[inside][None], _ROWS[inside][None]
    misses, neighbours = np.zeros_like(first.detail), _blurred(inside.astype(np.float32), 1.5)[inside]
    texture = _blurred(first.detail**2, 2)[inside]
    trust = texture / (texture + FAINT)
    for _ in range(ITERATIONS):
        moved = cv2.remap(moving, columns_at + flow[:, 0], rows_at + flow[:, 1], cv2.INTER_LINEAR)[0]
        difference, gradient = fixed[:, 0] - moved[:, 0], (fixed[:, 1:] + moved[:, 1:3]) / 2
        # Blinks, glare and stray hair fit no flow, so a patch that fits badly counts for less.
        misses[inside] = difference**2
        miss = _blurred(misses, 1.5)[inside] / neighbours
        root = np.sqrt(trust * moved[:, 3] / (1 + miss / (2 * np.median(miss) + 1e-4)))
        gradient *= root[:, None]
        target, along = root * difference + (gradient * flow).sum(1), gradient @ direction / SCALE
        columns = np.hstack(
            [quadratic * gradient[:, :1], quadratic * gradient[:, 1:], shapes * along[:, None]]
        )
        amounts = least_squares(columns, target)
        flow = quadratic @ amounts[:12].reshape(2, 6).T + np.outer(shapes @ amounts[12:], direction / SCALE)
    variance = float(np.sum((target - columns @ amounts) ** 2) / (root @ root + 1e-6))
    # The finest detail of a poor frame is mostly noise, which would make one face look like two.
    pair = np.zeros((SIDE, SIDE, 2), np.float32)
    pair[inside] = np.column_stack([fixed[:, 0], moved[:, 0]]) * moved[:, 3:]
    one, other = _blurred(pair, 0.8)[inside].T
    likeness = correlation(one, other, moved[:, 3])
    curvature = -SCALE * float(amounts[[3, 9]] @ direction)
    distortion = SCALE * _distortion(quadratic @ amounts[:12].reshape(2, 6).T, x - 56, y - 61, direction)
    return Registration(columns[:, :12], along, target, variance, likeness, curvature, distortion)


def least_squares(columns: Floats, target: Floats) -> Floats:
    normal = columns.T @ columns + _RIDGE * np.eye(columns.shape[1])
    return np.linalg.solve(normal, columns.T @ target).astype(np.float32)


def _distortion(flow: Floats, x: Floats, y: Floats, direction: Floats) -> float:
    """The root mean square of a flow (pixels, 2), less the similarity and the bulge that fit it best."""
    ones, zeros = np.ones_like(x), np.zeros_like(x)
    plain = np.array([[ones, zeros], [zeros, ones], [x, y], [-y, x], np.outer(direction, x * x)])
    columns, target = plain.reshape(len(plain), -1).T, flow.T.ravel()
    return float(np.linalg.norm(target - columns @ least_squares(columns, target)) / np.sqrt(len(x)))


def _rough_flow(first: FaceView, second: FaceView, basis: Floats) -> Floats:
    """(visible pixels, 2), in the view's pixels: the basis, robustly fitted to the dense flow."""
    search = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
    search.setFinestScale(0)
    search.setVariationalRefinementIterations(2)
    one, other = (np.clip(128 + 45 * view.detail, 0, 255).astype(np.uint8) for view in (first, second))
    dense = search.calc(one, other, None)[first.visible]  # type: ignore[call-overload]
    root = np.ones((len(dense), 1), np.float32)
    for _ in range(3):
        flow = basis @ least_squares(basis * root, dense * root)
        root = 1 / np.sqrt(1 + ((dense - flow) ** 2).sum(1, keepdims=True))
    return flow


def _with_gradients(image: Floats) -> Floats:
    down, across = np.gradient(image)
    return np.dstack([image, across, down])


def _mean_nearby(image: Floats, weights: Floats, radius: float) -> Floats:
    return _blurred(image * weights, radius) / (_blurred(weights, radius) + 1e-3)


def _blurred(image: Floats, radius: float) -> Floats:
    return np.asarray(cv2.GaussianBlur(image, (0, 0), radius), np.float32)
