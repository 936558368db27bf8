"""A timed frame, and the rate at which frames are examined."""

from __future__ import annotations

import math
from dataclasses import dataclass, field

from demiface.types import Pixels

INTERVAL = 0.2
"""Seconds between examined frames."""


@dataclass(frozen=True)
class Frame:
    """`pixels` is RGB (height, width, 3). It is None when a live source has sent nothing for a while."""

    seconds: float
    pixels: Pixels | None = field(repr=False)


class Pace:
    """Picks a frame every INTERVAL seconds on average, at any frame rate."""

    def __init__(self) -> None:
        self._due = -math.inf

    def is_due(self, seconds: float) -> bool:
        return seconds >= self._due - 1e-3

    def takes(self, seconds: float) -> bool:
        if not self.is_due(seconds):
            return False
        self._due = (self._due if seconds < self._due + INTERVAL / 2 else seconds) + INTERVAL
        return True
