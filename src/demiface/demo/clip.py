"""Clips made of still photos, which walk up to a camera or are held up to it."""

from __future__ import annotations

import itertools
import math
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import av
import cv2
import numpy as np

from demiface.types import Pixels

WALL = (96, 104, 112)
APPROACH = 1.0
"""Seconds in which a photo grows to its full height."""


@dataclass(frozen=True, eq=False)
class Walk:
    """An RGB photo's seconds in view. `x` is a share of the frame's width, and the sizes of its height."""

    photo: Pixels = field(repr=False)
    start: float
    end: float
    x: float = 0.5
    first_size: float = 0.4
    size: float = 0.7


def frames_of(walks: Sequence[Walk], size: tuple[int, int], fps: float) -> Iterator[Pixels]:
    """RGB frames of this width and height, until the last walk ends."""
    wall = np.full((size[1], size[0], 3), WALL, np.uint8)
    for number in range(round(max(walk.end for walk in walks) * fps)):
        frame = wall.copy()
        for walk in walks:
            if walk.start <= number / fps < walk.end:
                draw(frame, walk, number / fps - walk.start)
        yield frame


def draw(frame: Pixels, walk: Walk, elapsed: float) -> None:
    """The photo as it stands so many seconds into its walk, swaying a little."""
    (height, width), (rows, columns) = frame.shape[:2], walk.photo.shape[:2]
    scale = float(np.interp(elapsed, (0, APPROACH), (walk.first_size, walk.size))) * height / rows
    to_frame = cv2.getRotationMatrix2D((columns / 2, rows / 2), 4 * math.sin(3 * elapsed), scale)
    to_frame[:, 2] += (
        walk.x * width - columns / 2 + 0.02 * height * math.sin(2 * elapsed),
        (height - rows) / 2 + 0.01 * height * math.sin(7 * elapsed),
    )
    cv2.warpAffine(walk.photo, to_frame, (width, height), frame, borderMode=cv2.BORDER_TRANSPARENT)


def turned_print(photo: Pixels, degrees: float) -> Pixels:
    """A frame of the photo's size, in which a print of it is turned about its upright axis."""
    (height, width), angle = photo.shape[:2], math.radians(degrees)
    centre = np.array([[1, 0, width / 2], [0, 1, height / 2], [0, 0, 1]])
    turn = np.array([[math.cos(angle), 0, 0], [0, 1, 0], [math.sin(angle) / (2 * width), 0, 1.1]])
    to_frame = centre @ turn @ np.linalg.inv(centre)
    return np.asarray(cv2.warpPerspective(photo, to_frame, (width, height), borderValue=WALL))


def write(
    path: str | os.PathLike[str],
    frames: Iterable[Pixels],
    fps: int,
    codec: str = "mpeg4",
    options: Mapping[str, str] | None = None,
    **format_options: str,
) -> None:
    """A video in the format of the path's suffix. `options` are FFmpeg's, for the codec."""
    frames = iter(frames)
    first = next(frames)
    with av.open(f"file:{os.fspath(path)}", "w", container_options=format_options) as container:
        stream = container.add_stream(codec, fps, dict(options or {}))
        assert isinstance(stream, av.VideoStream)
        encoder = stream.codec_context
        encoder.height, encoder.width = first.shape[:2]
        encoder.pix_fmt, encoder.bit_rate = "yuv420p", encoder.width * encoder.height * fps // 8
        for pixels in itertools.chain([first], frames):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, format="rgb24")))
        container.mux(stream.encode())
