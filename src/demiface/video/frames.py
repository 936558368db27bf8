"""A decoded frame as upright RGB pixels, and which frames are examined."""

from __future__ import annotations

import math
from dataclasses import dataclass, field

import av
import numpy as np
from av.sidedata.sidedata import Type

from demiface.types import Pixels

INTERVAL = 0.2
"""Seconds between examined frames."""
MAX_PIXELS = 8192 * 4352
DECODER_OPTIONS = {"max_pixels": str(MAX_PIXELS)}
# Old formats declare pixels up to 9% off square, which does no harm.
_NEARLY_SQUARE = (0.88, 1.12)
_MOST_STRETCH = 3.0


@dataclass(frozen=True)
class Frame:
    """`pixels` is RGB (height, width, 3). It is None when a live source has only let time pass."""

    seconds: float
    pixels: Pixels | None = field(repr=False)


class Pace:
    """Picks a frame every INTERVAL seconds on average, at any frame rate."""

    def __init__(self) -> None:
        self.due = -math.inf

    def takes(self, seconds: float) -> bool:
        if seconds < self.due - 1e-3:
            return False
        self.due = (self.due if seconds < self.due + INTERVAL / 2 else seconds) + INTERVAL
        return True


class Display:
    """Shows one stream's frames as a player would: turned, mirrored and with square pixels."""

    def __init__(self, stream: av.VideoStream) -> None:
        stretch = float(stream.sample_aspect_ratio or 1)
        is_square = _NEARLY_SQUARE[0] < stretch < _NEARLY_SQUARE[1]
        self._stretch = 1.0 if is_square else min(max(stretch, 1 / _MOST_STRETCH), _MOST_STRETCH)
        self._matrix: list[int] | None = None

    def __call__(self, frame: av.VideoFrame) -> Pixels:
        if self._matrix is None:
            stated = frame.side_data.get(Type.DISPLAYMATRIX)
            self._matrix = (
                [1, 0, 0, 0, 1] if stated is None else np.frombuffer(bytes(stated), np.int32).tolist()
            )
        # ISO/IEC 14496-12's matrix takes (x, y) to (a x + c y, b x + d y).
        a, b, _, c, d = self._matrix[:5]
        pixels = frame.to_ndarray(format="rgb24", width=max(1, round(frame.width * self._stretch)))
        if abs(b) > abs(a):
            pixels, a, d = pixels.transpose(1, 0, 2), c, b
        return np.ascontiguousarray(pixels[:: -1 if d < 0 else 1, :: -1 if a < 0 else 1], np.uint8)
