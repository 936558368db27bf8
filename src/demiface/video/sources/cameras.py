"""Cameras that are plugged into this machine, through Video4Linux, AVFoundation or DirectShow."""

from __future__ import annotations

import errno
import os
import re
import sys
import time
from collections.abc import Generator
from contextlib import closing

import av
from av.container import InputContainer

from demiface.errors import VideoError
from demiface.video.sources import containers

# A camera refuses a mode that it lacks. AVFoundation's default of 29.97 frames a second is one of those.
_MODES: tuple[dict[str, str], ...] = (
    {"video_size": "1280x720", "framerate": "30"},
    {"framerate": "30"},
    {},
)
# Video4Linux would take raw frames, of which USB 2 carries only ten a second at this size.
_LINUX_MODES = (_MODES[0] | {"input_format": "mjpeg"}, *_MODES)
# A driver that waits for a frame ignores any timeout. FFmpeg has no name for AVFMT_FLAG_NONBLOCK.
_NEVER_WAIT = {"fflags": "+4"}
_POLL_SECONDS = 0.005


def camera_in(source: object) -> int | str | None:
    """The camera's number or its device's path, or None if this source is no camera."""
    if isinstance(source, int) and not isinstance(source, bool):
        return source
    if isinstance(source, str) and re.fullmatch("[0-9]{1,4}", source):
        return int(source)
    if isinstance(source, str | os.PathLike) and "\0" not in (path := os.fspath(source)):
        # A link is kept as it is, since it follows a camera that is plugged in again under another number.
        is_device = path.startswith("/dev/v4l/") or re.fullmatch("/dev/video[0-9]+", os.path.realpath(path))
        return path if is_device else None
    return None


def open_camera(camera: int | str) -> InputContainer:
    """Open the camera in the first mode that it accepts. Raises VideoError."""
    cause = "there is no such camera"
    try:
        driver, device = _device(camera)
        for mode in (_LINUX_MODES if driver == "v4l2" else _MODES) if device else ():
            try:
                return containers.open_container(
                    device, mode | _NEVER_WAIT, format=driver, timeout=containers.TIMEOUTS
                )
            except av.error.ExitError:
                raise  # The camera accepted this mode, and then sent nothing.
            except av.FFmpegError as error:
                cause = cause if isinstance(error, FileNotFoundError) else containers.cause_of(error)
    except av.FFmpegError as error:
        cause = containers.cause_of(error)
    raise VideoError("unreachable", f"Camera {camera} cannot be opened: {cause}.")


def packets_of(container: InputContainer, stream: av.VideoStream) -> Generator[av.Packet, None, None]:
    """Copies of the driver's packets. Raises FFmpegError if the camera stalls."""
    last_heard = time.monotonic()
    while time.monotonic() - last_heard < containers.TIMEOUTS[1]:
        try:
            with closing(container.demux(stream)) as packets:  # type: ignore[type-var]
                for packet in map(_own_copy, packets):
                    yield packet
                    last_heard = time.monotonic()
            return
        except BlockingIOError:
            time.sleep(_POLL_SECONDS)
    raise av.error.ExitError(errno.ETIMEDOUT, "The camera has stalled")


def _own_copy(packet: av.Packet) -> av.Packet:
    """A raw frame points into its packet, and the driver frees that memory when the camera is closed."""
    copy = av.Packet(packet.size)
    if packet.size:
        copy.update(bytes(packet))
    copy.is_keyframe, copy.is_corrupt = packet.is_keyframe, packet.is_corrupt
    return copy


def _device(camera: int | str) -> tuple[str, str]:
    """FFmpeg's driver on this system, and its name for the camera: empty if there is none."""
    if isinstance(camera, str):
        return "v4l2", os.path.abspath(camera)  # noqa: PTH100 (a link must not be resolved)
    if sys.platform == "darwin":
        # AVFoundation numbers the screens after the cameras.
        count = sum(not one.description.startswith("Capture screen") for one in _listed("avfoundation"))
        return "avfoundation", f"{camera}:none" if 0 <= camera < count else ""
    if sys.platform == "win32":
        listed = _listed("dshow")
        return "dshow", f"video={listed[camera].name}" if 0 <= camera < len(listed) else ""
    return "v4l2", f"/dev/video{camera}"


def _listed(driver: str) -> list[av.DeviceInfo]:
    return [one for one in av.enumerate_input_devices(driver) if "video" in one.media_types]
