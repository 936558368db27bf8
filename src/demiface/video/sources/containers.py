"""Opens FFmpeg's containers with safe limits, and describes its errors in plain words."""

from __future__ import annotations

from typing import Any, BinaryIO

import av
from av.container import InputContainer

from demiface.errors import VideoError

FORMATS = "mov,matroska,avi,flv,asf,ogg,mpeg,mpegts,mpegvideo,m4v,h264,hevc,mjpeg,mpjpeg"
"""FFmpeg's readers that read nothing but their own input. A playlist could name any file or host."""
MAX_PIXELS = 8192 * 4352
DECODER_OPTIONS = {"max_pixels": str(MAX_PIXELS)}
TIMEOUTS = (10.0, 5.0)
"""Seconds to wait for a camera or a stream to open, and for each packet."""
# PyAV 18 must be told to accept metadata that is not UTF-8. Later releases always do.
_ANY_METADATA: dict[str, Any] = (
    {"metadata_errors": "replace"} if hasattr(InputContainer, "metadata_errors") else {}
)


def open_container(url: str | BinaryIO, options: dict[str, str], **settings: Any) -> InputContainer:
    """`options` are FFmpeg's, for the format and the protocol. `settings` are those of `av.open`."""
    return av.open(url, "r", options=DECODER_OPTIONS, container_options=options, **_ANY_METADATA, **settings)


def video_stream(container: InputContainer, name: str) -> av.VideoStream:
    """The stream to watch. Raises VideoError."""
    for stream in container.streams.video:
        if stream.codec_context and not stream.disposition & av.stream.Disposition.attached_pic:
            if stream.codec_context.width * stream.codec_context.height > MAX_PIXELS:
                raise VideoError("too_large", f"{name} has frames over the limit of 8K. Use a smaller size.")
            return stream
    raise VideoError("not_a_video", f"{name} holds no video that can be decoded.")


def cause_of(error: av.FFmpegError) -> str:
    """Describe the error without the URL, which is in its own text and may hold a password."""
    if isinstance(error, av.error.ExitError):
        return "it does not answer"
    if isinstance(error, av.error.InvalidDataError | av.error.ArgumentError):
        return "it sends no video that can be read"
    return str(error.strerror)
