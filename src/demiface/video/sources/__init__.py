"""What can be watched: a file, a camera's number, a stream's URL, or frames from Python."""

from __future__ import annotations

import math
import os
from collections import deque
from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Literal, TypeAlias, TypeVar

import numpy as np

from demiface.errors import UsageError
from demiface.io import sources as photos
from demiface.io.sources import Photo
from demiface.video.frames import Frame
from demiface.video.sources import cameras, files, live, streams
from demiface.video.sources.preparation import GivenFrames

T = TypeVar("T")
VideoSource: TypeAlias = "str | os.PathLike[str] | int | Iterable[Photo | tuple[float, Photo]]"
FRAMES_AHEAD = 12
"""A new face is embedded in every frame for a second or two, and the reader keeps working meanwhile."""


@dataclass(frozen=True)
class OpenSource:
    """`name` is safe to print. Closing `frames` closes the source."""

    name: str
    kind: Literal["recording", "live", "frames"]
    frames: Generator[Frame, None, None]


def open_source(source: VideoSource, fps: float) -> OpenSource:
    """`fps` is the rate of frames that are given without a time. Raises VideoError."""
    if not 0 < fps < math.inf:
        raise UsageError("bad_option", f"The frame rate is a number above zero, not {fps}.")
    if (camera := cameras.camera_in(source)) is not None:
        plugged = live.LiveSource(
            f"Camera {camera}", partial(cameras.open_camera, camera), cameras.packets_of
        )
        return OpenSource(plugged.name, "live", live.frames_of(plugged, plugged.open()))
    if isinstance(source, str | os.PathLike):
        return _open_named(os.fspath(source))
    is_one_photo = isinstance(source, bytes | bytearray) or (
        isinstance(source, np.ndarray) and source.ndim < 4
    )
    if is_one_photo or not isinstance(source, Iterable) or hasattr(source, "read"):
        raise UsageError(
            "bad_source",
            f"Give a video's path, a camera's number, a stream's URL or frames, not {type(source).__name__}.",
        )
    return OpenSource("The frames", "frames", _given(source, fps))


def read_ahead(items: Iterator[T]) -> Generator[T, None, None]:
    """Yield the items while another thread produces the next few. No item may be None."""
    pool = ThreadPoolExecutor(1, thread_name_prefix="demiface-video")

    def following() -> T | None:
        return next(items, None)

    try:
        waiting = deque(pool.submit(following) for _ in range(FRAMES_AHEAD))
        while (item := waiting.popleft().result()) is not None:
            waiting.append(pool.submit(following))
            yield item
    finally:
        pool.shutdown(cancel_futures=True)


def _open_named(text: str) -> OpenSource:
    if not streams.is_address(text):
        return OpenSource(text, "recording", files.frames_of(files.open_file(Path(text), text), text))
    stream = live.LiveSource(streams.public_name(text), partial(streams.open_stream, text))
    container = stream.open()
    if container.duration and container.format.name != "rtsp":
        return OpenSource(stream.name, "recording", files.frames_of(container, stream.name))
    return OpenSource(stream.name, "live", live.frames_of(stream, container))


def _given(frames: Iterable[Photo | tuple[float, Photo]], fps: float) -> Generator[Frame, None, None]:
    prepared = GivenFrames()
    for number, given in enumerate(frames):
        seconds, photo = given if isinstance(given, tuple) else (number / fps, given)
        if frame := prepared.offer(seconds, photos.read(photo)):
            yield frame
