"""Picks the frames to examine, and makes sure that they are undamaged, lit, deinterlaced and upright."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Generic, TypeVar

import av
import cv2
import numpy as np

from demiface.types import Pixels
from demiface.video.frames import Frame, Pace
from demiface.video.sources.decoder import Decoder
from demiface.video.sources.display import Display
from demiface.video.sources.interlacing import deinterlaced

T = TypeVar("T")
THUMBNAIL_SIZE = 48, 32
BETTER_LIT = 0.04
"""The gain in `exposure` for which an earlier frame is examined in place of the newest."""
SIMILAR_SIZE = 0.1
"""Two JPEGs of one scene whose sizes differ by less than this share are lit alike."""
_DARK, _WELL_LIT, _BLOWN_OUT = 12, 100, 250
_EXPOSURE_OF_LEVEL = np.log(np.clip(np.arange(256), _DARK, _WELL_LIT))
_EXPOSURE_OF_LEVEL[_BLOWN_OUT:] = _EXPOSURE_OF_LEVEL[0]


def exposure(thumbnail: np.ndarray) -> float:
    """The mean logarithm of these grey levels, up to well lit. What is blown out counts as black."""
    return float(_EXPOSURE_OF_LEVEL[thumbnail].mean())


class LitFrames(Generic[T]):
    """Picks the frames to examine. A lamp that blinks in step with the pace could leave them all dark."""

    def __init__(self) -> None:
        self.pace = Pace()
        self._best: tuple[float, float, T] | None = None

    def offer(self, seconds: float, thumbnail: np.ndarray, keep: Callable[[], T]) -> tuple[float, T] | None:
        """If a frame is due, return the time and `keep()` of the best lit one since the last was due."""
        light, is_due = exposure(thumbnail), self.pace.takes(seconds)
        if self._best is None or light > self._best[0] - BETTER_LIT:
            self._best = light, seconds, keep()
        if not is_due:
            return None
        best, self._best = self._best, None
        return best[1:]


class StreamFrames:
    """The frames to examine of one stream, from packets that own their bytes."""

    def __init__(self, stream: av.VideoStream) -> None:
        self.decoder = Decoder(stream)
        self._display, self._lit = Display(stream), LitFrames[av.VideoFrame]()
        self.is_jpeg, self._jpeg_size = stream.codec_context.name == "mjpeg", 0

    def may_skip(self, packet: av.Packet, seconds: float) -> bool:
        """Whether this packet is not worth decoding: none depends on it, and it would not be examined."""
        is_similar = abs(packet.size - self._jpeg_size) < SIMILAR_SIZE * packet.size
        return self.is_jpeg and is_similar and not self._lit.pace.is_due(seconds)

    def frames_in(self, packet: av.Packet, time_of: Callable[[av.VideoFrame], float]) -> Iterator[Frame]:
        self._jpeg_size = packet.size
        for frame in self.decoder.decode(packet):
            thumbnail = self._display.thumbnail(frame, THUMBNAIL_SIZE)
            if picked := self._lit.offer(time_of(frame), thumbnail, lambda: frame):  # noqa: B023 (called at once)
                yield Frame(picked[0], self._display.upright(deinterlaced(self._display.rgb(picked[1]))))


class GivenFrames:
    """Picks from frames that the caller has decoded. It copies them, since the caller may reuse its array."""

    def __init__(self) -> None:
        self._lit = LitFrames[Pixels]()

    def offer(self, seconds: float, pixels: Pixels) -> Frame | None:
        points = cv2.resize(pixels, THUMBNAIL_SIZE, interpolation=cv2.INTER_NEAREST)
        picked = self._lit.offer(seconds, cv2.cvtColor(points, cv2.COLOR_RGB2GRAY), pixels.copy)
        return Frame(picked[0], deinterlaced(picked[1])) if picked else None
