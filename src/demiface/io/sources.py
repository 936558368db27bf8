"""Where photos come from: files, folders, bytes and pixels in memory."""

from __future__ import annotations

import hashlib
import io
import logging
import os
import re
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import BinaryIO, TypeAlias

import numpy as np
from PIL import Image

from demiface.errors import PhotoError, UsageError
from demiface.io import images
from demiface.types import Pixels, Problem

Photo: TypeAlias = "str | os.PathLike[str] | bytes | BinaryIO | Image.Image | np.ndarray | Source"

MAX_FILE_BYTES = 2_000_000_000
MAX_PATH_LENGTH = 4096
# Where archivers, desktops and network drives keep thumbnails and metadata.
_CLUTTER = {"__macosx", "@eadir", "$recycle.bin", "system volume information", "thumbs.db", "desktop.ini"}


@dataclass(frozen=True, eq=False)
class Source:
    """A photo that is not decoded yet.

    `name` labels its result, and `under` is its path within the folder that was given. If `content` is a
    Problem, the photo has been refused already, and the Source only keeps its place in a batch.
    """

    name: str
    content: Path | bytes | np.ndarray | Problem = field(repr=False)
    under: str = ""

    @property
    def is_decoded(self) -> bool:
        return isinstance(self.content, np.ndarray)

    def decode(self, reduction: images.Reduction = None) -> images.Decoded:
        if isinstance(self.content, np.ndarray):
            return images.from_array(self.content)
        with self._opened() as file:
            return images.from_file(file, reduction)

    def digest(self) -> bytes:
        """The SHA-256 of the file, or of the pixels where there is no file."""
        if isinstance(self.content, np.ndarray):
            return hashlib.sha256(self.decode().pixels.data).digest()
        with self._opened() as file:
            return hashlib.file_digest(file, "sha256").digest()  # type: ignore[call-overload]

    def portable(self) -> Source:
        """The same photo with its bytes loaded, so that it can be sent to another machine."""
        if isinstance(self.content, bytes | np.ndarray):
            return self
        with self._opened() as file:
            return replace(self, content=file.read())

    @contextmanager
    def _opened(self) -> Iterator[BinaryIO]:
        if isinstance(self.content, Problem):
            raise PhotoError(self.content.code, self.content.message)
        if isinstance(self.content, bytes):
            yield io.BytesIO(self.content)
            return
        assert isinstance(self.content, Path)
        try:
            _require_file(self.content)
            with self.content.open("rb") as file:
                yield file
        except OSError as error:
            raise _unreadable(self.content, error) from error


def _require_file(path: Path) -> None:
    status = path.stat()
    if stat.S_ISDIR(status.st_mode):
        os.scandir(path).close()  # raises the cause, for a folder that could not be walked
        raise PhotoError("unreadable", "This is a folder. Give a photo in it.")
    if not stat.S_ISREG(status.st_mode):
        raise PhotoError("unreadable", "This is a pipe or a device. Save the photo as a file.")
    if status.st_size > MAX_FILE_BYTES:
        raise PhotoError("too_large", "The file is over the limit of 2 GB. Save a smaller copy.")


def _unreadable(path: Path, error: OSError) -> PhotoError:
    if os.path.islink(path) and not os.path.exists(path):  # noqa: PTH110, PTH114 (these two never raise)
        return PhotoError("not_found", "This link leads nowhere. Mend or delete it.")
    if isinstance(error, FileNotFoundError):
        return PhotoError("not_found", "There is no such file. Check the path.")
    return PhotoError("unreadable", f"The file cannot be read: {error.strerror or error}.")


def source_of(photo: Photo) -> Source:
    if isinstance(photo, Source):
        return photo
    if isinstance(photo, str | os.PathLike):
        return _at_path(os.fspath(photo))
    if isinstance(photo, bytes | bytearray | memoryview):
        return Source("<bytes>", bytes(photo))
    # Pixels are copied, since a camera loop refills its buffer while a batch is still reading it.
    if isinstance(photo, np.ndarray):
        return Source("<array>", photo.copy())
    if isinstance(photo, Image.Image):
        name = os.fsdecode(getattr(photo, "filename", "")) or "<image>"
        try:
            return Source(name, images.from_pillow(photo).pixels)
        except PhotoError as error:
            return Source(name, Problem(error.code, error.message))
    if isinstance(photo, io.TextIOBase) or not hasattr(photo, "read"):
        raise UsageError(
            "not_a_photo",
            "A photo is a path, bytes, a file opened in binary mode, a Pillow image or an RGB array, "
            f"not {type(photo).__name__}.",
        )
    label = getattr(photo, "name", None)
    return Source(label if isinstance(label, str) else "<file>", photo.read())


def _at_path(path: str) -> Source:
    """A Source for a path. If the text is really an encoded photo, it is kept out of messages and logs."""
    if re.search(r"(^|[/\\])\s*data:[\w.+/\\-]{0,80}[;,]", path, re.IGNORECASE):
        return Source(
            "<data URL>", Problem("not_found", "A data URL is no path. Decode it, and give the bytes.")
        )
    if len(path) > MAX_PATH_LENGTH or (re.fullmatch(r"[\w+/=\n-]{256,}", path) and not os.path.exists(path)):  # noqa: PTH110
        problem = f"{len(path):,} characters name no file. If they are a photo in base64, give its bytes."
        return Source("<text>", Problem("not_found", problem))
    if "\0" in path:
        problem = "The path holds a NUL character, which no file's name can."
        return Source(path.partition("\0")[0] + "\\x00...", Problem("not_found", problem))
    return Source(path, Path(path), Path(path).name)


def read(photo: Photo) -> Pixels:
    """The whole upright photo, in RGB."""
    return source_of(photo).decode(reduction=1).pixels


def gather(photos: Photo | Iterable[Photo], every_file: bool = False) -> Iterator[Source]:
    """One photo or many, with each folder replaced by the photos in and under it.

    With `every_file`, files that are not photos are included too, except hidden and system files. A check of
    ID photos needs that, so that an unreadable file fails instead of being skipped.
    """
    single = isinstance(photos, str | bytes | bytearray | memoryview) or hasattr(photos, "read")
    single = single or (isinstance(photos, np.ndarray) and photos.ndim < 4)
    for photo in [photos] if single or not isinstance(photos, Iterable) else photos:
        if isinstance(photo, str | os.PathLike) and os.path.isdir(photo):  # noqa: PTH112 (never raises)
            folder = Path(photo)
            for path in _walk(folder, set(), every_file):
                yield Source(str(path), path, path.relative_to(folder).as_posix())
        else:
            yield source_of(photo)  # type: ignore[arg-type]


def people_in(folder: str | os.PathLike[str]) -> list[tuple[str, Source]]:
    """Pairs of a name and a photo, from a folder that holds `<person>/*` or `<person>.jpg`."""
    if not os.path.isdir(folder):  # noqa: PTH112 (a Path would take "" for the working folder)
        raise UsageError("not_found", f"There is no folder at '{folder}'. Check the path.")
    found = []
    for source in gather(folder):
        first, _, rest = source.under.partition("/")
        suffix = Path(first).suffix
        named_by_file = not rest and suffix.lower() in images.EXTENSIONS
        found.append((first.removesuffix(suffix) if named_by_file else first, source))
    holding = {source.under.partition("/")[0] for _, source in found}
    for inner in sorted(Path(folder).glob("*/")):
        if inner.name not in holding and not _is_clutter(inner.name):
            logging.getLogger("demiface").warning("%s holds no photos.", inner)
    return found


def _is_clutter(name: str) -> bool:
    return name.startswith(".") or name.lower() in _CLUTTER


def _walk(folder: Path, above: set[str], every_file: bool) -> Iterator[Path]:
    """Yield the photos under a folder, without following links to the folders `above` it.

    A folder that cannot be listed is yielded itself, so that it gets an error line.
    """
    real = os.path.realpath(folder)
    above = above | {real, *map(str, Path(real).parents)}
    try:
        with os.scandir(folder) as listing:
            entries = sorted(listing, key=lambda entry: entry.name)
    except OSError:
        yield folder
        return
    for entry in entries:
        path = folder / entry.name
        if _is_clutter(entry.name):
            continue
        if os.path.isdir(path):  # noqa: PTH112
            if os.path.realpath(path) not in above:
                yield from _walk(path, above, every_file)
        elif every_file or path.suffix.lower() in images.EXTENSIONS or images.has_photo_header(path):
            yield path
