"""The edge of a screen or a print around a face.

A window, a door frame and a picture frame have edges too, but they stand behind the person: the body hides
part of them, and they stay with the room. A screen's edge cuts the body off, and moves when the screen does.
Lengths are in eye distances, from the middle of the eyes, with y pointing down.
"""

from __future__ import annotations

from dataclasses import dataclass, field

import cv2
import numpy as np

from demiface import geometry
from demiface.types import Floats, Mask, Pixels

UNIT, SIDE = 14, 280
"""The view's pixels in an eye distance, and along its side."""
ABOVE = 5
"""The view reaches this far above the eyes."""
CROWN, HAIR, CHIN, CHEEK = -3.0, -1.5, 2.0, 0.7
"""The y of a point well above the head, of the hair and of the chin, and the x of the cheek."""
SHOULDERS = 4.0
"""This far below the eyes, the shoulders have their full width."""
SHOULDER_WIDTHS = 0.0, 5.5, 6.5
"""Two edges closer than this cut the shoulders off, if the body reaches none, one or both of them."""
CONTRAST = 3.0
"""The least gradient across an edge, in grey levels per pixel."""
UNBROKEN = 0.9
"""The share of a line that must lie on an edge for the line to count as unbroken."""
BEZEL = 0.5
"""The widest bezel: this far inside a screen's outer edge is its picture."""
OTHER_COLOUR = 20
"""Grey levels by which a shoulder differs from what is behind it."""
NOISE = 4.0
"""The mean squared difference of two frames of one still scene."""
ALIKE = 0.2
"""The share by which two parts of one room may differ in their shift."""
MOST_SLOPE, MOST_LINES = 0.5, 12
"""How far a line may lean from upright or level, and how many are kept on each side of the face."""
_REACH = 24
"""How far a strip is searched for in the other view, in half pixels."""
_EYES = np.array([SIDE / 2, ABOVE * UNIT])
_STEP = geometry.FRAME_EYE_DISTANCE / UNIT
_VIEW_TO_FRAME = np.c_[_STEP * np.eye(2), geometry.FRAME_LANDMARKS[:2].mean(0) - _STEP * _EYES]


@dataclass(frozen=True, eq=False)
class SceneView:
    """RGB (SIDE, SIDE, 3) around a face, upright. `inside` is true where that lies within the frame."""

    pixels: Pixels = field(repr=False)
    inside: Mask = field(repr=False)
    to_photo: Floats

    @classmethod
    def of(cls, pixels: Pixels, landmarks: Floats) -> SceneView:
        to_photo = geometry.compose(_VIEW_TO_FRAME, geometry.frame_on(landmarks))
        # Black bars beside an upright video are not part of the scene.
        lit = np.flatnonzero(pixels[::16].max(0).max(1) > 4)
        left, right = (lit[0], lit[-1]) if len(lit) else (0, 0)
        corners = np.array([[left, 0], [right, 0], [right, len(pixels)], [left, len(pixels)]])
        outline = np.round(geometry.transform_points(corners, geometry.inverse(to_photo))).astype(np.int32)
        inside = cv2.erode(cv2.fillConvexPoly(np.zeros((SIDE, SIDE), np.uint8), outline, 1), np.ones((7, 7)))
        return cls(geometry.region(pixels, to_photo, SIDE, cv2.INTER_LINEAR), inside > 0, to_photo)


class _Edges:
    """The straight edges of a view. A line is (a, b): the points a + t b, with t running along its axis."""

    def __init__(self, pixels: Pixels, inside: Mask) -> None:
        self._pixels, self._inside = pixels, inside
        self._gradients = [cv2.Sobel(pixels, cv2.CV_32F, *order, scale=1 / 8) for order in ((1, 0), (0, 1))]

    def lines(self) -> tuple[Floats, Floats, Floats]:
        """The longest lines left of the face, right of it and below it, each (count, 2, 2)."""
        grey = cv2.cvtColor(self._pixels, cv2.COLOR_RGB2GRAY)
        found = cv2.createLineSegmentDetector(cv2.LSD_REFINE_STD, 1.0, 0.6, 1.0).detect(grey)[0]
        ends = np.zeros((0, 2, 2)) if found is None else found.reshape(-1, 2, 2)
        ends = (ends[self._inside[tuple(ends.mean(1).astype(int).clip(0, SIDE - 1).T[::-1])]] - _EYES) / UNIT
        spans = ends[:, 1] - ends[:, 0]
        order = np.argsort(-np.hypot(*spans.T))

        def along(axis: int) -> Floats:
            length, drift = np.abs(spans[order, axis]), np.abs(spans[order, 1 - axis])
            kept = order[(length > 1) & (drift < MOST_SLOPE * length)]
            steps = spans[kept] / spans[kept, axis, None]
            return np.stack([ends[kept, 0] - ends[kept, 0, axis, None] * steps, steps], 1)

        level, upright = along(0), along(1)
        return (
            upright[upright[:, 0, 0] < -CHEEK][:MOST_LINES],
            upright[upright[:, 0, 0] > CHEEK][:MOST_LINES],
            level[level[:, 0, 1] > CHIN][:MOST_LINES],
        )

    def support(self, starts: Floats, ends: Floats) -> tuple[Floats, Floats]:
        """For segments (..., 2): the share of each in view, and the share of that which is an edge."""
        starts, ends = np.broadcast_arrays(starts, ends)
        spans = (ends - starts)[..., None, None, :]
        steps = spans / (np.linalg.norm(spans, axis=-1, keepdims=True) + 1e-6)
        normals = steps[..., ::-1] * [1, -1]
        points = starts[..., None, None, :] + np.linspace(0.03, 0.97, 32)[:, None, None] * spans
        points = np.round(_EYES + UNIT * points + np.arange(-1, 2)[:, None] * normals).astype(int)
        x, y = np.moveaxis(points.clip(0, SIDE - 1), -1, 0)
        seen = (self._inside[y, x] & ((points >= 0) & (points < SIDE)).all(-1))[..., 1]
        right, down = (gradient[y, x] for gradient in self._gradients)
        across, lengthwise = (
            np.abs(right * way[..., :1] + down * way[..., 1:]).max(-1) for way in (normals, steps)
        )
        is_edge = ((across > CONTRAST) & (across > 2 * lengthwise)).any(-1)
        return seen.mean(-1), (is_edge & seen).sum(-1) / np.maximum(seen.sum(-1), 1)

    def is_unbroken(self, starts: Floats, ends: Floats, in_view: float = 0.6) -> Mask:
        seen, edge = self.support(starts, ends)
        return (seen >= in_view) & (edge >= UNBROKEN)


def is_on_screen(view: SceneView, other: SceneView) -> bool:
    """Whether this face is within the edge of a screen or a print. `other` is a neighbouring frame's view."""
    edges = _Edges(view.pixels, view.inside)
    left, right, below = edges.lines()
    left, right = (lines[edges.is_unbroken(_at(lines, HAIR), _at(lines, CHIN))] for lines in (left, right))
    if not len(left) or not len(right):
        return False
    if _cut_below(edges, left, right, below):
        return True
    # Long hair has straight sides too, but they end at the crown.
    left, right = (lines[edges.is_unbroken(_at(lines, CROWN), _at(lines, 0), 0.4)] for lines in (left, right))
    if not len(left) or not len(right):
        return False
    return _cut_shoulders(view, edges, left, right) or _moved(view, other, left, right)


def _cut_below(edges: _Edges, left: Floats, right: Floats, below: Floats) -> bool:
    """Whether an edge crosses the body and ends in a corner with each side. A counter has no corner."""
    outwards, ends = below[:, 1], []
    for sides, sign in ((left, -1), (right, 1)):
        corners = _crossings(sides, below)
        middle = _at(below, 0)
        is_closed = edges.is_unbroken(_at(sides, 0)[:, None], corners) & edges.is_unbroken(middle, corners)
        seen, edge = edges.support(corners + 0.5 * sign * outwards, corners + 1.5 * sign * outwards)
        may_end = is_closed & (edge <= 0.7)
        ends.append([is_closed.any(0), may_end.any(0), (may_end & (seen > 0.3)).any(0)])
    # If one corner is out of view, the edge must be seen to end at the other corner.
    meets, may_end, is_seen_to_end = np.swapaxes(ends, 0, 1)
    return bool((meets.all(0) & (may_end.all(0) | is_seen_to_end.any(0))).any())


def _cut_shoulders(view: SceneView, edges: _Edges, left: Floats, right: Floats) -> bool:
    """Whether two upright edges are too close for shoulders, and stay visible where the body meets them."""
    foot = min(SHOULDERS, (view.inside[:, SIDE // 2].nonzero()[0].max(initial=0) - _EYES[1]) / UNIT - 0.2)
    if foot < CHIN + 0.5:
        return False
    soft, places, reached = cv2.blur(view.pixels, (3, 3)).astype(np.float32), [], []

    def colour(points: Floats) -> Floats:
        x, y = (_EYES + UNIT * points).astype(int).clip(0, SIDE - 1).T
        return soft[y, x]

    for sides, inwards in ((left, [BEZEL, 0]), (right, [-BEZEL, 0])):
        sides = sides[edges.is_unbroken(_at(sides, CHIN), _at(sides, foot))]
        change = np.abs(colour(_at(sides, foot) + inwards) - colour(_at(sides, 1) + inwards)).max(-1)
        places.append(_at(sides, foot)[:, 0])
        reached.append((change > OTHER_COLOUR) | (foot == SHOULDERS))
    widths, count = places[1] - places[0][:, None], reached[0][:, None].astype(int) + reached[1]
    return bool((widths < np.array(SHOULDER_WIDTHS)[count]).any())


def _moved(view: SceneView, other: SceneView, left: Floats, right: Floats) -> bool:
    """Whether an edge on each side has moved, and the room beyond one of them has not moved with it."""
    to_other = geometry.compose(view.to_photo, geometry.inverse(other.to_photo))
    moved, alone = [], []
    for sides, sign in ((left, -1), (right, 1)):
        for line in sides:
            # A strip along the line at twice the resolution, with the room on its right.
            to_view = np.column_stack([[sign / 2, 0], line[1] / 2, _EYES + UNIT * (line[0] + HAIR * line[1])])
            edge, room = (_misfits(view, other, to_view, to_other, *span) for span in ((-4, 4), (16, 80)))
            if edge is None or edge[_REACH] <= 2 * edge.min() + NOISE:
                continue
            moved.append(sign)
            shift = int(edge.argmin()) - _REACH
            # A moving camera also rolls and comes closer, so the room need not shift by quite as much.
            is_alike = np.abs(np.arange(-_REACH, _REACH + 1) - shift) <= max(1, ALIKE * abs(shift))
            is_alike |= edge <= 1.5 * edge.min()
            if room is not None and 2 * room.min() + NOISE < room[is_alike].min() < np.inf:
                alone.append(sign)
    return len(set(moved)) == 2 and bool(alone)


def _misfits(
    view: SceneView, other: SceneView, to_view: Floats, to_other: Floats, start: int, end: int
) -> Floats | None:
    """For each sideways shift of a strip, its least mean squared difference from the other frame."""

    def strip(of: SceneView, mapping: Floats, margin: int) -> tuple[Floats, Mask]:
        mapping = geometry.compose(np.array([[1.0, 0, start - margin], [0, 1, -margin]]), mapping)
        size = end - start + 2 * margin, round(2 * UNIT * (CHIN - HAIR)) + 2 * margin
        pixels = geometry.warp(of.pixels, mapping, size).astype(np.float32)
        return pixels, geometry.warp(of.inside.astype(np.uint8), mapping, size) > 0

    now, is_seen = strip(view, to_view, 0)
    before, was_seen = strip(other, geometry.compose(to_view, to_other), _REACH)
    # Only pixels that both frames show are compared.
    mine, theirs = is_seen.astype(np.float32), was_seen.astype(np.float32)
    gain = now[is_seen].sum() / (before[_REACH:-_REACH, _REACH:-_REACH][is_seen].sum() + 1)
    now, before = now * mine[..., None], before * theirs[..., None] * np.float32(np.clip(gain, 0.9, 1.1))
    count, first, second, both = (
        cv2.matchTemplate(image, template, cv2.TM_CCORR)
        for image, template in (
            (theirs, mine),
            (theirs, (now**2).sum(2)),
            ((before**2).sum(2), mine),
            (before, now),
        )
    )
    if count[_REACH, _REACH] < 400:
        return None
    return np.where(count > count.max() / 2, (first + second - 2 * both) / (3 * count + 1), np.inf).min(0)


def _at(lines: Floats, place: float) -> Floats:
    """The point (count, 2) of each line at this y if it is upright, or at this x if it is level."""
    return lines[:, 0] + place * lines[:, 1]


def _crossings(upright: Floats, level: Floats) -> Floats:
    """The points (len(upright), len(level), 2) at which each upright line meets each level one."""
    x_at, x_slope, y_at, y_slope = upright[:, :1, 0], upright[:, 1:, 0], level[:, 0, 1], level[:, 1, 1]
    x = (x_at + x_slope * y_at) / (1 - x_slope * y_slope)
    return np.stack([x, y_at + y_slope * x], -1)
