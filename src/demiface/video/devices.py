"""Opening a camera or a network stream, and naming it without its password."""

from __future__ import annotations

import os
import re
import ssl
import sys

import av
from av.container import InputContainer

from demiface.errors import VideoError
from demiface.video.recordings import FORMATS, open_container

TIMEOUTS = (10.0, 5.0)
"""Seconds to wait for a stream to open, and for each packet."""
_HTTP = {"format_whitelist": FORMATS, "protocol_whitelist": "http,https,tcp,tls", "http_proxy": ""}
_RTSP = {
    "format_whitelist": "rtsp,mpegts",
    "protocol_whitelist": "tcp,tls,rtp,udp",
    "rtsp_flags": "prefer_tcp",
}
_SCHEMES = {"http": _HTTP, "https": _HTTP, "rtsp": _RTSP, "rtsps": _RTSP}
# Frames that are read to probe a stream come late.
_QUICK_START = {"analyzeduration": "200000", "fpsprobesize": "0"}
# A camera refuses a mode that it lacks. AVFoundation's default of 29.97 frames a second is one of those.
_CAMERA_MODES: tuple[dict[str, str], ...] = (
    {"video_size": "1280x720", "framerate": "30"},
    {"framerate": "30"},
    {},
)


def is_address(text: str) -> bool:
    """Whether this is no file but a URL, perhaps a mistyped one with a password in it."""
    looks_so = re.search(r"^\s*[A-Za-z][\w+.-]+:(/|.*@)|[?&]\w+=|password=", text, re.DOTALL | re.IGNORECASE)
    return bool(looks_so) and not os.path.exists(text)  # noqa: PTH110 (this one never raises)


def public_name(url: str) -> str:
    """The scheme and host alone, since cameras also take passwords in the path and the query."""
    found = re.fullmatch(r"([A-Za-z]+://)(?:[^/?#]*@)?([\w.-]+|\[[\w:.]+\])(:\d+)?(?:[/?#][^@]*)?", url)
    return "".join(found.groups("")) if found else "The stream"


def open_stream(url: str) -> InputContainer:
    """Raises VideoError."""
    scheme, _, rest = url.partition("://")
    if (options := _SCHEMES.get(scheme.lower())) is None or "\0" in rest:
        raise VideoError("bad_source", "A stream's URL begins with rtsp://, rtsps://, http:// or https://.")
    options = options | _QUICK_START
    if scheme.lower().endswith("s"):
        trusted = ssl.get_default_verify_paths().cafile
        options |= {"tls_verify": "1"} | ({"ca_file": trusted} if trusted else {})
    try:
        return open_container(f"{scheme.lower()}://{rest}", options, timeout=TIMEOUTS)
    except av.FFmpegError as error:
        cause = cause_of(error)
    # Raised out here, so that FFmpeg's error, which holds the URL, is not attached to it.
    raise VideoError("unreachable", f"{public_name(url)} cannot be opened: {cause}.")


def open_camera(number: int) -> InputContainer:
    """Raises VideoError."""
    cause = "there is no such camera"
    try:
        driver, device = _device(number)
        for mode in _CAMERA_MODES if device else ():
            try:
                return av.open(device, format=driver, container_options=mode, timeout=TIMEOUTS)
            except av.FFmpegError as error:
                cause = cause if isinstance(error, FileNotFoundError) else cause_of(error)
    except av.FFmpegError as error:
        cause = cause_of(error)
    raise VideoError("unreachable", f"Camera {number} cannot be opened: {cause}.")


def cause_of(error: av.FFmpegError) -> str:
    """Without the URL, which the error's own text holds."""
    if isinstance(error, av.error.ExitError):
        return "it does not answer"
    if isinstance(error, av.error.InvalidDataError | av.error.ArgumentError):
        return "it sends no video that can be read"
    return str(error.strerror)


def _device(number: int) -> tuple[str, str]:
    """FFmpeg's driver on this system, and its name for the camera: empty if there is none."""
    if sys.platform == "darwin":
        return "avfoundation", f"{number}:none"
    if sys.platform == "win32":
        cameras = [one for one in av.enumerate_input_devices("dshow") if "video" in one.media_types]
        return "dshow", f"video={cameras[number].name}" if 0 <= number < len(cameras) else ""
    return "v4l2", f"/dev/video{number}"
