"""Files that are computed once on this machine: a network made ready to run, and its reference."""

from __future__ import annotations

import functools
import logging
import os
import tempfile
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import platformdirs

T = TypeVar("T")


def folder() -> Path:
    return Path(os.environ.get("DEMIFACE_CACHE") or platformdirs.user_cache_dir("demiface", appauthor=False))


def cached(name: str, make: Callable[[], bytes], read: Callable[[bytes], T]) -> T:
    """What `read` makes of the file of this name, which `make` fills if it is missing or damaged.

    The name must say everything that the contents depend on.
    """
    path = folder() / name
    with suppress(OSError):
        stored = path.read_bytes()
        contents = stored[:-4]
        if contents and stored[-4:] == _checksum(contents):
            return read(contents)
    contents = make()
    try:
        _write(path, contents + _checksum(contents))
    except OSError as error:
        _warn_once(folder(), error.strerror)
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


def _write(path: Path, contents: bytes) -> None:
    """Whole or not at all, since another process may be reading it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent) as drafts:
        draft = Path(drafts, path.name)
        draft.write_bytes(contents)
        draft.replace(path)
