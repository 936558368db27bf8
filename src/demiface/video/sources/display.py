"""A decoded frame as RGB pixels, the way that a player would show it."""

from __future__ import annotations

import av
import numpy as np
from av.sidedata.sidedata import Type
from av.video.reformatter import Interpolation, VideoReformatter

from demiface.types import Pixels

# Old formats declare pixels up to 9% off square, which does no harm.
_NEARLY_SQUARE = (0.88, 1.12)
_MOST_STRETCH = 3.0
# FFmpeg refuses these colour matrices, numbered as in ITU-T H.273. Each is read as the nearest that it has.
# A tag of YCgCo is most often a mistake for BT.601. Constant luminance and ICtCp are variants of BT.2020.
_BT601, _BT2020 = 6, 9
_NEAREST_MATRIX = dict.fromkeys((3, 8, 16, 17), _BT601) | dict.fromkeys(range(10, 16), _BT2020)


class Display:
    """Converts one stream's frames, as its header describes them."""

    def __init__(self, stream: av.VideoStream) -> None:
        stretch = float(stream.sample_aspect_ratio or 1)
        is_square = _NEARLY_SQUARE[0] < stretch < _NEARLY_SQUARE[1]
        self._stretch = 1.0 if is_square else min(max(stretch, 1 / _MOST_STRETCH), _MOST_STRETCH)
        self._matrix: list[int] | None = None
        # Setting up a conversion costs more than running it, so each kind keeps its own.
        self._to_rgb, self._to_thumbnail = VideoReformatter(), VideoReformatter()

    def thumbnail(self, frame: av.VideoFrame, size: tuple[int, int]) -> np.ndarray:
        """Grey levels (height, width) at a grid of points."""
        return _convert(self._to_thumbnail, frame, size, "gray", Interpolation.POINT)

    def rgb(self, frame: av.VideoFrame) -> Pixels:
        """The frame with square pixels. It keeps the stream's rows, so that it can still be deinterlaced."""
        if self._matrix is None:
            stated = frame.side_data.get(Type.DISPLAYMATRIX)
            self._matrix = (
                [1, 0, 0, 0, 1] if stated is None else np.frombuffer(bytes(stated), np.int32).tolist()
            )
        size = max(1, round(frame.width * self._stretch)), frame.height
        return _convert(self._to_rgb, frame, size, "rgb24")

    def upright(self, pixels: Pixels) -> Pixels:
        """The result of `rgb`, turned and mirrored."""
        assert self._matrix is not None
        # ISO/IEC 14496-12's matrix takes (x, y) to (a x + c y, b x + d y).
        a, b, _, c, d = self._matrix[:5]
        if abs(b) > abs(a):
            pixels, a, d = pixels.transpose(1, 0, 2), c, b
        return np.ascontiguousarray(pixels[:: -1 if d < 0 else 1, :: -1 if a < 0 else 1])


def _convert(
    reformatter: VideoReformatter,
    frame: av.VideoFrame,
    size: tuple[int, int],
    layout: str,
    interpolation: Interpolation = Interpolation.BILINEAR,
) -> Pixels:
    frame.colorspace = _NEAREST_MATRIX.get(frame.colorspace, frame.colorspace)
    converted = reformatter.reformat(frame, *size, layout, interpolation=interpolation, threads=1)
    return np.asarray(converted.to_ndarray(), np.uint8)
