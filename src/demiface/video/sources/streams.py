"""Opening a network stream, and naming it without its password."""

from __future__ import annotations

import os
import re
import ssl
from urllib.parse import quote

import av
from av.container import InputContainer

from demiface.errors import VideoError
from demiface.video.sources import containers

# These are read only to tell the user that the URL gives a single picture.
_STILL_FORMATS = ("jpeg_pipe", "png_pipe", "image2")
_HTTP = {
    "format_whitelist": ",".join([containers.FORMATS, *_STILL_FORMATS]),
    "protocol_whitelist": "http,https,tcp,tls",
    "http_proxy": "",
}
# Over UDP, FFmpeg does not flag a lost packet, and the decoder would fill the gap with an earlier face.
_RTSP = {"format_whitelist": "rtsp,mpegts", "protocol_whitelist": "tcp,tls", "rtsp_transport": "tcp"}
_SCHEMES = {"http": _HTTP, "https": _HTTP, "rtsp": _RTSP, "rtsps": _RTSP}
# Frames that are read to probe a stream come late.
_QUICK_START = {"analyzeduration": "200000", "fpsprobesize": "0"}
_URL = re.compile(
    r"(?P<scheme>[A-Za-z]+://)(?:[^/?#]*@)?(?P<host>[\w.-]+|\[[\w:.%]+\])(?P<port>:\d*)?(?:[/?#][^@]*)?"
)
# What stands between the colon and the only @ is a password, unless it could be a port and a path.
_RAW_PASSWORD = re.compile(r"([A-Za-z]+://[^\[:/?#@]*:)(?!\d+[/?#])([^@]*)(@[^@]*)")


def is_address(text: str) -> bool:
    """Whether this is a URL and not a file. A mistyped URL counts too, since it may hold a password."""
    looks_so = re.search(r"^\s*[A-Za-z][\w+.-]+:(/|.*@)|[?&]\w+=|password=", text, re.DOTALL | re.IGNORECASE)
    return bool(looks_so) and not os.path.exists(text)  # noqa: PTH110 (this one never raises)


def public_name(url: str) -> str:
    """The scheme and host alone, since cameras also take passwords in the path and the query."""
    found = _URL.fullmatch(_with_password_escaped(url))
    return "".join(found.groups("")) if found else "The stream"


def open_stream(url: str) -> InputContainer:
    """Open an RTSP or HTTP stream. Raises VideoError, whose message holds no password."""
    scheme, _, rest = _with_password_escaped(url).partition("://")
    scheme, name = scheme.lower(), public_name(url)
    if (options := _SCHEMES.get(scheme)) is None or "\0" in rest:
        raise VideoError("bad_source", "A stream's URL begins with rtsp://, rtsps://, http:// or https://.")
    # FFmpeg would take the user's name for the host, and send it the rest of the password.
    if not _URL.fullmatch(f"{scheme}://{rest}"):
        raise VideoError(
            "bad_source",
            f"The URL's host is unclear. Its form is {scheme}://USER:PASSWORD@HOST:PORT/PATH. In a password, "
            "write # as %23, / as %2F and ? as %3F. After the host, write @ as %40.",
        )
    options = options | _QUICK_START
    if scheme.endswith("s"):
        trusted = ssl.get_default_verify_paths().cafile
        options |= {"tls_verify": "1"} | ({"ca_file": trusted} if trusted else {})
    try:
        container = containers.open_container(f"{scheme}://{rest}", options, timeout=containers.TIMEOUTS)
    except av.FFmpegError as error:
        cause = containers.cause_of(error)
    else:
        if container.format.name not in _STILL_FORMATS:
            return container
        container.close()
        raise VideoError(
            "not_a_video",
            f"{name} sends a single picture: this is a snapshot URL. Give its RTSP or MJPEG stream.",
        )
    # Raised out here, so that FFmpeg's error, which holds the URL, is not attached to it.
    raise VideoError("unreachable", f"{name} cannot be opened: {cause}.")


def _with_password_escaped(url: str) -> str:
    if found := _RAW_PASSWORD.fullmatch(url):
        return found[1] + re.sub("[/?#]", lambda mark: quote(mark[0], safe=""), found[2]) + found[3]
    return url
