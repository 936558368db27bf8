"""The frames of a recording, from its start to its end."""

from __future__ import annotations

import io
import os
import stat
from collections.abc import Generator
from pathlib import Path

import av
from av.container import InputContainer

from demiface.errors import VideoError
from demiface.video.frames import Frame
from demiface.video.sources.containers import FORMATS, open_container, video_stream
from demiface.video.sources.preparation import StreamFrames

_STATE_THEIR_LENGTH = ("mov", "matroska", "avi", "flv")
_MISSING_SECONDS = 0.25
_USUAL_RATE = 25


def open_file(file: Path | bytes, name: str) -> InputContainer:
    """A recording on the disk, or in memory. Raises VideoError."""
    if isinstance(file, Path):
        _require_readable(file, name)
    place = io.BytesIO(file) if isinstance(file, bytes) else f"file:{os.fspath(file)}"
    try:
        return open_container(place, {"format_whitelist": FORMATS, "protocol_whitelist": "file"})
    except av.FFmpegError:
        raise VideoError(
            "not_a_video",
            f"{name} is not a video, or is cut short before its index. Use MP4, MOV, MKV, WebM or MPEG.",
        ) from None


def _require_readable(path: Path, name: str) -> None:
    try:
        if not stat.S_ISREG(path.stat().st_mode):
            raise VideoError("unreadable", f"{name} is a folder, a pipe or a device. Give a video file.")
        path.open("rb").close()
    except (FileNotFoundError, ValueError):
        raise VideoError("not_found", f"{name}: There is no such file. Check the path.") from None
    except OSError as error:
        raise VideoError("unreadable", f"{name} cannot be read: {error.strerror}.") from None


def frames_of(container: InputContainer, name: str) -> Generator[Frame, None, None]:
    """The frames to examine. After the last, raises VideoError if the recording is cut short or damaged."""
    with container:
        stream = video_stream(container, name)
        prepared, clock = StreamFrames(stream), _Clock(float(stream.guessed_rate or _USUAL_RATE))
        damaged_at: float | None = None
        reached, ends_in_part = 0.0, False
        try:
            # Every stream is read, since the stated length is that of the longest.
            for packet in container.demux():
                stamp = packet.dts if packet.pts is None else packet.pts
                if stamp is not None and packet.time_base:
                    reached = max(reached, float((stamp + (packet.duration or 0)) * packet.time_base))
                ends_in_part = packet.is_corrupt if packet.size else ends_in_part
                if packet.stream is stream:
                    yield from prepared.frames_in(packet, clock.time_of)
                    if damaged_at is None and prepared.decoder.has_lost_frames:
                        damaged_at = clock.seconds
        except av.FFmpegError:
            damaged_at = clock.seconds
        is_stated = container.format.name.startswith(_STATE_THEIR_LENGTH)
        length = (container.duration or 0) / av.time_base if is_stated else 0
    if reached + clock.step + _MISSING_SECONDS < length:
        raise VideoError("cut_short", f"{name} is cut short: it ends at {reached:.1f} s of {length:.1f}.")
    if not clock.has_started:
        raise VideoError("not_a_video", f"{name} holds no frame that can be decoded.")
    if damaged_at is not None or ends_in_part:
        at = clock.seconds if damaged_at is None else damaged_at
        raise VideoError(
            "cut_short", f"{name} is damaged or cut short at {at:.1f} s. Visits after that may be missing."
        )


class _Clock:
    """Seconds from the first frame. It keeps rising if time stamps are missing or start again."""

    def __init__(self, rate: float) -> None:
        self.step, self.seconds, self.has_started = 1 / rate, 0.0, False
        self._stamp: float | None = None

    def time_of(self, frame: av.VideoFrame) -> float:
        stamp = None if frame.pts is None else frame.time
        if self.has_started:
            elapsed = 0.0 if stamp is None or self._stamp is None else stamp - self._stamp
            self.seconds += elapsed if elapsed > 0 else self.step
        self._stamp, self.has_started = stamp, True
        return self.seconds
