"""A disk cache for what is computed once on each machine, such as rebuilt graphs and reference data."""

from __future__ import annotations

import functools
import logging
import os
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import platformdirs

from demiface.errors import DemifaceError
from demiface.io.outputs import WORKING_FILE

T = TypeVar("T")


def folder() -> Path:
    return Path(os.environ.get("DEMIFACE_CACHE") or platformdirs.user_cache_dir("demiface", appauthor=False))


def cached(name: str, make: Callable[[], bytes], read: Callable[[bytes], T]) -> T:
    """Return `read` of the cached file's bytes. If the file is missing or damaged, `make` gives them first.

    The name must change whenever anything that the contents depend on changes.
    """
    path = folder() / name
    with suppress(OSError):
        stored = path.read_bytes()
        contents = stored[:-4]
        if contents and stored[-4:] == _checksum(contents):
            return read(contents)
    contents = make()
    try:
        WORKING_FILE.write(path, contents + _checksum(contents))
    except DemifaceError as error:
        _warn_once(folder(), getattr(error.__cause__, "strerror", error.message))
    return read(contents)


@functools.cache
def _warn_once(place: Path, cause: str | None) -> None:
    logging.getLogger("demiface").warning(
        "The one-time work cannot be kept in %s (%s), so every start repeats it. "
        "Set DEMIFACE_CACHE to a folder that can be written.",
        place,
        cause,
    )


def _checksum(contents: bytes) -> bytes:
    return zlib.crc32(contents).to_bytes(4)
