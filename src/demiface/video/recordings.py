"""The frames of a recording, from its start to its end."""

from __future__ import annotations

import os
import stat
from collections.abc import Generator
from pathlib import Path
from typing import Any

import av
from av.container import InputContainer

from demiface.errors import VideoError
from demiface.video.frames import DECODER_OPTIONS, MAX_PIXELS, Display, Frame, Pace

FORMATS = "mov,matroska,avi,flv,asf,ogg,mpeg,mpegts,mpegvideo,m4v,h264,hevc,mjpeg,mpjpeg"
"""FFmpeg's readers that read nothing but their own input. A playlist could name any file or host."""
_STATE_THEIR_LENGTH = ("mov", "matroska", "avi", "flv")
_MISSING_SECONDS = 0.25
_USUAL_RATE = 25
# PyAV 18, the last for Python 3.11, must be told to accept metadata that is not UTF-8. Later ones always do.
_ANY_METADATA = {"metadata_errors": "replace"} if hasattr(InputContainer, "metadata_errors") else {}


def open_container(url: str, options: dict[str, str], **settings: Any) -> InputContainer:
    """`options` are FFmpeg's, for the format and the protocol. `settings` are those of `av.open`."""
    return av.open(url, "r", options=DECODER_OPTIONS, container_options=options, **_ANY_METADATA, **settings)


def open_file(path: Path, name: str) -> InputContainer:
    """Raises VideoError."""
    try:
        if not stat.S_ISREG(path.stat().st_mode):
            raise VideoError("unreadable", f"{name} is a folder, a pipe or a device. Give a video file.")
        path.open("rb").close()
    except (FileNotFoundError, ValueError):
        raise VideoError("not_found", f"{name}: There is no such file. Check the path.") from None
    except OSError as error:
        raise VideoError("unreadable", f"{name} cannot be read: {error.strerror}.") from None
    options = {"format_whitelist": FORMATS, "protocol_whitelist": "file"}
    try:
        container = open_container(f"file:{os.fspath(path)}", options)
    except av.FFmpegError:
        raise VideoError(
            "not_a_video",
            f"{name} is not a video, or is cut short before its index. Use MP4, MOV, MKV, WebM or MPEG.",
        ) from None
    return container


def video_stream(container: InputContainer, name: str) -> av.VideoStream:
    """The stream to watch. Raises VideoError."""
    for stream in container.streams.video:
        if stream.codec_context and not stream.disposition & av.stream.Disposition.attached_pic:
            if stream.width * stream.height > MAX_PIXELS:
                raise VideoError("too_large", f"{name} has frames over the limit of 8K. Use a smaller size.")
            stream.codec_context.options = dict(DECODER_OPTIONS)
            return stream
    raise VideoError("not_a_video", f"{name} holds no video that can be decoded.")


def frames_of(container: InputContainer, name: str) -> Generator[Frame, None, None]:
    """The frames to examine. After the last, raises VideoError if the recording is cut short or damaged."""
    with container:
        stream = video_stream(container, name)
        display, pace, clock = Display(stream), Pace(), _Clock(float(stream.guessed_rate or _USUAL_RATE))
        damaged_at: float | None = None
        reached, ends_in_part = 0.0, False
        try:
            # Every stream is read, since the stated length is that of the longest.
            for packet in container.demux():
                stamp = packet.dts if packet.pts is None else packet.pts
                if stamp is not None and packet.time_base:
                    reached = max(reached, float((stamp + (packet.duration or 0)) * packet.time_base))
                ends_in_part = packet.is_corrupt if packet.size else ends_in_part
                if packet.stream is not stream:
                    continue
                try:
                    frames = stream.decode(packet)
                except av.FFmpegError:
                    frames = None
                for frame in frames or ():
                    seconds = clock.time_of(frame)
                    if not frame.is_corrupt and pace.takes(seconds):
                        yield Frame(seconds, display(frame))
                if damaged_at is None and (frames is None or any(frame.is_corrupt for frame in frames)):
                    damaged_at = clock.seconds
        except av.FFmpegError:
            damaged_at = clock.seconds
        is_stated = container.format.name.startswith(_STATE_THEIR_LENGTH)
        length = (container.duration or 0) / av.time_base if is_stated else 0
    if reached + clock.step + _MISSING_SECONDS < length:
        raise VideoError(
            "cut_short", f"{name} is cut short: it ends at {clock.seconds:.1f} s of {length:.1f}."
        )
    if not clock.has_started:
        raise VideoError("not_a_video", f"{name} holds no frame that can be decoded.")
    if damaged_at is not None or ends_in_part:
        raise VideoError(
            "cut_short", f"{name} is damaged or cut short at {damaged_at or clock.seconds:.1f} s."
        )


class _Clock:
    """Seconds from the first frame. It runs on where stamps are missing, or restart as in joined files."""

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
