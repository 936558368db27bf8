"""What can be watched: a file, a camera's number, a stream's URL, or frames from Python."""

from __future__ import annotations

import math
import os
import re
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
from demiface.video import devices, live, recordings
from demiface.video.frames import Frame, Pace

T = TypeVar("T")
VideoSource: TypeAlias = "str | os.PathLike[str] | int | Iterable[Photo | tuple[float, Photo]]"
FRAMES_AHEAD = 4


@dataclass(frozen=True)
class OpenSource:
    """`name` is safe to print. Closing `frames` lets go of the source."""

    name: str
    kind: Literal["recording", "live", "frames"]
    frames: Generator[Frame, None, None]


def open_source(source: VideoSource, fps: float) -> OpenSource:
    """`fps` times the frames that come without their seconds. Raises VideoError."""
    if not 0 < fps < math.inf:
        raise UsageError("bad_option", f"The frame rate is a number above zero, not {fps}.")
    if isinstance(source, str) and (camera := re.fullmatch(r"(?:/dev/video)?([0-9]{1,4})", source)):
        source = int(camera[1])
    if isinstance(source, int) and not isinstance(source, bool):
        name, reopen = f"Camera {source}", partial(devices.open_camera, source)
        return OpenSource(name, "live", live.frames_of(reopen(), reopen, name))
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
    """The items, none of which is None, made by another thread while the caller works on earlier ones."""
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
    if not devices.is_address(text):
        return OpenSource(
            text, "recording", recordings.frames_of(recordings.open_file(Path(text), text), text)
        )
    name, reopen = devices.public_name(text), partial(devices.open_stream, text)
    container = reopen()
    if container.duration and container.format.name != "rtsp":
        return OpenSource(name, "recording", recordings.frames_of(container, name))
    return OpenSource(name, "live", live.frames_of(container, reopen, name))


def _given(frames: Iterable[Photo | tuple[float, Photo]], fps: float) -> Generator[Frame, None, None]:
    pace = Pace()
    for number, frame in enumerate(frames):
        seconds, photo = frame if isinstance(frame, tuple) else (number / fps, frame)
        if pace.takes(seconds):
            yield Frame(seconds, photos.read(photo))
