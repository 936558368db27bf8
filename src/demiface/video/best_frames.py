"""A visit's best frames, and when to search the gallery with them again. `budget` explains the looks."""

from __future__ import annotations

import math
from typing import Literal

from demiface.video.samples import DIFFERENT, FaceSample

KEPT = 4
FEWEST = 2
"""The fewest frames for a search. A single frame may be a decoding error, or may mix two scenes."""
HALF_LIFE = 10.0
"""Seconds in which a kept frame's merit halves, so that a long visit's evidence is renewed."""
POOLED_MERIT = 0.6
"""A frame is pooled with the best one if it has this share of its merit."""
GAIN, FULL_GAIN = 1.1, 1.25
"""The factors by which the frames' total merit must grow for a quick look, and for a full one."""
STEADY_SECONDS, STEADY_FRAMES = 0.7, 3
"""After this many seconds and frames without a gain, no better frames are expected."""
LONGEST_PAUSE = 2.0
"""Without a gain, quick looks come after a third of the visit's time so far, or this many seconds."""


class BestFrames:
    """Looks are timed by the frames' quality alone. Timing them by a score would break the error bound."""

    def __init__(self) -> None:
        self.kept: list[FaceSample] = []
        self.count = 0
        self.gained = -math.inf
        self._count_at_gain = 0
        self._first = math.inf
        self._is_fresh = False
        self._strength = self._strength_at_gain = self._strength_at_full = 0.0
        self._looked = -math.inf

    def add(self, sample: FaceSample) -> None:
        self.count += 1
        self._first = min(self._first, sample.seconds)

        def rank(one: FaceSample) -> tuple[float, float]:
            return one.merit * 0.5 ** ((sample.seconds - one.seconds) / HALF_LIFE), one.seconds

        self.kept = sorted([*self.kept, sample], key=rank, reverse=True)[:KEPT]
        self._is_fresh |= sample in self.kept
        # A second and third frame add less than the first, being much like it.
        self._strength = sum(one.merit * 0.4**place for place, one in enumerate(self.kept))
        if self._strength > GAIN * self._strength_at_gain:
            self._strength_at_gain, self.gained = self._strength, sample.seconds
            self._count_at_gain = self.count

    @property
    def usable(self) -> bool:
        return self.kept[0].usable

    def pooled(self) -> list[FaceSample]:
        """The frames to search with, the best last."""
        best = self.kept[0]
        return [
            one
            for one in reversed(self.kept)
            if one.merit >= POOLED_MERIT * best.merit and one.similarity(best) >= DIFFERENT
        ]

    def look_due(self, seconds: float, is_leaving: bool) -> Literal["quick", "full"] | None:
        if not self.usable or self.count < FEWEST:
            return None
        is_steady = (
            seconds - self.gained >= STEADY_SECONDS and self.count - self._count_at_gain >= STEADY_FRAMES
        )
        if (is_steady or is_leaving) and self._strength > FULL_GAIN * self._strength_at_full:
            return "full"
        pause = min(LONGEST_PAUSE, (seconds - self._first) / 3)
        if self._is_fresh and (self.gained > self._looked or seconds - self._looked >= pause):
            return "quick"
        return None

    def note_look(self, seconds: float, full: bool) -> None:
        self._looked, self._is_fresh = seconds, False
        if full:
            self._strength_at_full = self._strength

    def look_again(self) -> None:
        """Make a look due, because the same frames may now get another answer, as after an enrolment."""
        self._looked, self._is_fresh = -math.inf, True
