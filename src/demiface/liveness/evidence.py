"""One face's evidence of being live, added up over a visit."""

from __future__ import annotations

import math
from collections import deque
from dataclasses import dataclass

import numpy as np

from demiface import geometry
from demiface.liveness import depth
from demiface.liveness.registration import FaceView, nose_offset
from demiface.liveness.surroundings import SceneView, is_on_screen
from demiface.types import Face, Floats, Pixels

STEP = 6.0
"""Degrees by which the landmarks must seem to have turned before parallax is measured."""
SHORTEST_GAP, LONGEST_GAP = 0.09, 1.5
"""Seconds between two keyframes. The shortest gap limits the work and an attacker's number of tries."""
ALLOWANCE, HIGHEST_SCORE, THRESHOLD = 1.0, 6.0, 2.0
"""A cumulative sum (CUSUM) test, with one total for each of `depth.RULINGS`. All must reach THRESHOLD.

A step from one keyframe to the next adds its score, up to HIGHEST_SCORE, less ALLOWANCE. A sheet scores about
0 for its own ruling, so that total falls. It stops at -ALLOWANCE.
"""
FREE_STEPS = 8
"""Each step is another try for a print, so beyond this many, each doubling adds 1 to THRESHOLD."""
MOST_ON_SCREEN = 0.15
"""A live face may seem to be on a screen in at most this share of the examined keyframes."""


@dataclass(eq=False)
class _Keyframe:
    """`step` is the parallax since the previous keyframe. `is_on_screen` is None until it is examined."""

    seconds: float
    face: FaceView
    scene: SceneView
    step: depth.Parallax | None
    is_on_screen: bool | None = None

    @property
    def pose(self) -> Floats:
        return nose_offset(self.face.landmarks)


class Liveness:
    """Collects the evidence of one visit. Give it each frame in order. It keeps only a few small crops.

    `is_live` describes the face in the latest frame, so it is false while another face takes the live one's
    place. `is_on_screen` is true if the face has shown depth, but inside the edges of a screen.
    """

    def __init__(self) -> None:
        self.is_live = False
        self._hidden: Floats | None = None
        self._live_face: FaceView | None = None
        self._keyframes: deque[_Keyframe] = deque(maxlen=3)
        self._totals, self._has_swept = np.zeros(depth.RULINGS), False
        self._steps = self._examined = self._on_screen = 0

    @property
    def is_on_screen(self) -> bool:
        return self._on_screen > MOST_ON_SCREEN * self._examined

    def add(self, seconds: float, pixels: Pixels, face: Face, hidden: Floats | None = None) -> bool:
        """Add a face of an RGB frame, and return `is_live`.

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
        elif last and self._totals.max() > 0 and not depth.is_same_face(last.face, view):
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
        needed = THRESHOLD + math.log2(max(1, self._steps / FREE_STEPS))
        return self._has_swept and bool(self._totals.min() >= needed)

    def _count(self, step: depth.Parallax, pose: Floats) -> None:
        self._steps += 1
        self._totals = np.maximum(
            -ALLOWANCE, self._totals + np.minimum(step.scores, HIGHEST_SCORE) - ALLOWANCE
        )
        last = self._keyframes[-1]
        # A cut between two photos of one person has parallax too. So the face must sweep: it must make two
        # steps in a row in the same direction, which takes three poses.
        if last.step and (pose - last.pose) @ (last.pose - self._keyframes[-2].pose) > 0:
            self._has_swept |= all(
                each.is_round and each.scores.mean() > -ALLOWANCE for each in (last.step, step)
            )
        self._has_swept &= bool(self._totals.min() > 0)

    def _is_in_the_room(self) -> bool:
        """The counts last for the whole visit, so that playing a video for longer gives it no new chance."""
        for keyframe, other in zip(self._keyframes, [self._keyframes[-1], *self._keyframes], strict=False):
            if keyframe.is_on_screen is None:
                keyframe.is_on_screen = is_on_screen(keyframe.scene, other.scene)
                self._examined += 1
                self._on_screen += keyframe.is_on_screen
        return not self.is_on_screen

    def _start_again(self) -> None:
        self._keyframes.clear()
        self._totals, self._has_swept = np.minimum(self._totals, 0), False
