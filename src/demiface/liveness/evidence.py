"""One face's evidence of being live, added up over a visit."""

from __future__ import annotations

import math
from collections import deque
from dataclasses import dataclass

from demiface import geometry
from demiface.liveness import depth
from demiface.liveness.registration import FaceView, nose_offset
from demiface.liveness.surroundings import SceneView, is_on_screen
from demiface.types import Face, Floats, Pixels

STEP = 6.0
"""Degrees by which the landmarks must seem to have turned before parallax is measured."""
SHORTEST_GAP, LONGEST_GAP = 0.09, 1.5
"""Seconds between two keyframes. The first bounds the work, and an attacker's tries, at any frame rate."""
TOLL, MOST, ENOUGH = 1.0, 6.0, 3.0
"""A step earns its score, up to MOST, less TOLL. So a sheet's total falls, as far as -TOLL."""
FREE_STEPS = 8
"""Each step is another try for a print, so from here on every doubling of the steps adds 1 to ENOUGH."""
MOST_ON_SCREEN = 0.15
"""The share of the examined keyframes that may seem to be on a screen."""


@dataclass(eq=False)
class _Keyframe:
    """`step` led here from the keyframe before. `is_on_screen` is None until that has been examined."""

    seconds: float
    face: FaceView
    scene: SceneView
    step: depth.Parallax | None
    is_on_screen: bool | None = None

    @property
    def pose(self) -> Floats:
        return nose_offset(self.face.landmarks)


class Liveness:
    """Give it each frame of one visit's face, in order. It holds a few small crops, and no frame.

    `is_live` is of the face in the latest frame, so it is false while another face takes the live one's
    place. `is_on_screen` is true when the face has shown depth, but within the edge of a screen.
    """

    def __init__(self) -> None:
        self.is_live = False
        self._hidden: Floats | None = None
        self._live_face: FaceView | None = None
        self._keyframes: deque[_Keyframe] = deque(maxlen=3)
        self._total, self._has_swept = 0.0, False
        self._steps = self._examined = self._on_screen = 0

    @property
    def is_on_screen(self) -> bool:
        return self._on_screen > MOST_ON_SCREEN * self._examined

    def add(self, seconds: float, pixels: Pixels, face: Face, hidden: Floats | None = None) -> bool:
        """Take in a face of an RGB frame, and give `is_live`.

        `hidden` is the face's `OcclusionMap.hidden`. Without one, the last that was given still holds.
        """
        self._hidden = self._hidden if hidden is None else hidden
        if self._live_face is not None:
            view = FaceView.of(pixels, face.landmarks, self._hidden)
            self.is_live = depth.is_same_face(self._live_face, view)
            if self.is_live:
                self._live_face = view
                return True

        to_frame = geometry.similarity(face.landmarks, geometry.FRAME_LANDMARKS)
        pose = nose_offset(geometry.transform_points(face.landmarks, to_frame))
        last = self._keyframes[-1] if self._keyframes else None
        has_turned = last is not None and depth.turn(last.pose, pose) >= STEP
        if last and abs(seconds - last.seconds) < (SHORTEST_GAP if has_turned else LONGEST_GAP):
            return False

        view, step = FaceView.of(pixels, face.landmarks, self._hidden), None
        if last and has_turned:
            if (step := depth.parallax(last.face, view)) is None:
                self._start_again()
            else:
                self._count(step, pose)
        elif last and self._total > 0 and not depth.is_same_face(last.face, view):
            self._start_again()
        scene = SceneView.of(pixels, face.landmarks)
        self._keyframes.append(_Keyframe(seconds, view, scene, step))

        if step and self._has_depth and self._is_in_the_room():
            self.is_live, self._live_face = True, view
            self._steps = self._examined = self._on_screen = 0
            self._start_again()
        return self.is_live

    @property
    def _has_depth(self) -> bool:
        return self._has_swept and self._total >= ENOUGH + math.log2(max(1, self._steps / FREE_STEPS))

    def _count(self, step: depth.Parallax, pose: Floats) -> None:
        self._steps += 1
        self._total = max(-TOLL, self._total + min(step.score, MOST) - TOLL)
        last = self._keyframes[-1]
        # A cut between two photos of one person has parallax too, but passes through no pose between them.
        if last.step and (pose - last.pose) @ (last.pose - self._keyframes[-2].pose) > 0:
            self._has_swept |= all(each.is_round and each.score > -TOLL for each in (last.step, step))
        self._has_swept &= self._total > 0

    def _is_in_the_room(self) -> bool:
        """A screen is never forgotten, so that playing a video for longer gives it no new chance."""
        for keyframe, other in zip(self._keyframes, [self._keyframes[-1], *self._keyframes], strict=False):
            if keyframe.is_on_screen is None:
                keyframe.is_on_screen = is_on_screen(keyframe.scene, other.scene)
                self._examined += 1
                self._on_screen += keyframe.is_on_screen
        return not self.is_on_screen

    def _start_again(self) -> None:
        self._keyframes.clear()
        self._total, self._has_swept = min(self._total, 0.0), False
