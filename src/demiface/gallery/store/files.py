"""The gallery as a file: recognising one, connecting to it, and putting a new one in place."""

from __future__ import annotations

import errno
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path, PurePath

from demiface.errors import GalleryError, UsageError
from demiface.gallery.store import schema
from demiface.gallery.store.rows import Damaged
from demiface.io.outputs import OutputKind

# SQLite's own wait for a lock cannot be interrupted, so it is short, and `database` repeats it.
_SECONDS_A_WAIT = 0.2
_SETTINGS = (
    "secure_delete = ON",
    "foreign_keys = ON",
    "trusted_schema = OFF",
    # Statement journals and sorts stay in memory, so that nothing of a face reaches a temporary file.
    "temp_store = MEMORY",
    # A commit is the journal's deletion, which only EXTRA flushes. macOS's fsync stops at the drive's cache.
    "synchronous = EXTRA",
    "fullfsync = ON",
)
_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_UNWRITABLE = ("gallery_unwritable", "Check the permissions of the file and of its folder.")
_CAUSES = {
    sqlite3.SQLITE_FULL: ("disk_full", "Nothing stored is lost. Free some space and try again."),
    sqlite3.SQLITE_IOERR: ("disk_error", "The disk may be full. Free some space and try again."),
    sqlite3.SQLITE_BUSY: ("gallery_busy", "Another program is holding it. Try again when that has ended."),
    sqlite3.SQLITE_READONLY: _UNWRITABLE,
    sqlite3.SQLITE_CANTOPEN: _UNWRITABLE,
}


def path_of(path: str | os.PathLike[str]) -> Path:
    if "\0" in os.fspath(path):
        raise UsageError("bad_option", "The path holds a NUL character, which no file's name can.")
    return Path(os.path.expanduser(path)).absolute()  # noqa: PTH111 (Path's raises for an unknown user)


def is_blank(path: Path) -> bool:
    """Whether a gallery could be created here: there is no file, or an empty one such as mktemp makes."""
    return not os.path.exists(path) or (path.is_file() and path.stat().st_size == 0)  # noqa: PTH110


def uri_of(path: PurePath) -> str:
    """SQLite takes no host in a URI, so a UNC path's server becomes part of the path."""
    uri = path.as_uri()
    return uri if uri.startswith("file:///") else "file:////" + uri.removeprefix("file://")


def open_connection(path: Path | None) -> sqlite3.Connection:
    """Nothing is read yet. Follow it with `configure`."""
    address = f"{uri_of(path.absolute())}?mode=rw" if path else ":memory:"
    connection = sqlite3.connect(
        address, timeout=_SECONDS_A_WAIT, isolation_level=None, check_same_thread=False, uri=True
    )
    # Damaged text must reach its row's checksum, and not end the whole query.
    connection.text_factory = lambda text: text.decode(errors="surrogateescape")
    return connection


def configure(connection: sqlite3.Connection) -> None:
    for setting in (f"page_size = {schema.PAGE_SIZE}", *_SETTINGS):
        connection.execute(f"PRAGMA {setting}")


def code_of(error: sqlite3.Error) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


@contextmanager
def translated_errors(title: object) -> Iterator[None]:
    """Turn errors of SQLite and of the file system into a GalleryError whose message starts with `title`."""
    try:
        yield
    except sqlite3.Error as error:
        if code_of(error) not in _CAUSES:
            raise Damaged(f"{title} is damaged: {error}.") from error
        code, advice = _CAUSES[code_of(error)]
        raise GalleryError(code, f"{title}: {error}. {advice}") from error
    except UnicodeError as error:  # SQLite's message quoted a damaged schema
        raise Damaged(f"{title} is damaged: its tables cannot be read.") from error
    except OSError as error:
        code = "disk_full" if error.errno in _FULL else "gallery_unwritable"
        raise GalleryError(code, f"{title} cannot be written: {error.strerror}.") from error


def peek(path: Path) -> sqlite3.Connection:
    """A connection that takes no lock and recovers no journal, for a file that may be no gallery."""
    connection = sqlite3.connect(f"{uri_of(path.absolute())}?mode=ro&immutable=1", uri=True)
    # This allows reading the header even if a killed writer left the file shorter than the header says.
    connection.execute("PRAGMA writable_schema = ON")
    return connection


def require_gallery(path: Path) -> None:
    if not os.path.exists(path):  # noqa: PTH110 (never raises)
        raise GalleryError("no_gallery", f"There is no gallery at {path}. Check the path, or enrol someone.")
    with suppress(sqlite3.Error, UnicodeError):
        if path.is_file():
            with closing(peek(path)) as connection:
                if connection.execute("PRAGMA application_id").fetchone()[0] == schema.APPLICATION_ID:
                    return
    if not os.access(path, os.R_OK):
        raise GalleryError("gallery_unreadable", f"{path} cannot be read. Check its permissions.")
    raise GalleryError("not_a_gallery", f"{path} is not a demiface gallery. It was left as it is.")


@contextmanager
def new_gallery(path: Path, replaces_damaged: bool = False) -> Iterator[Path]:
    """A private temporary file that becomes the gallery on success, so that a failure leaves nothing."""
    kind = OutputKind("empty file", lambda _: replaces_damaged, private=True, error=GalleryError)
    try:
        with kind.draft(path) as draft:
            yield draft
            # The journals are listed first, so that those of a gallery just created by another process stay.
            if _journals_of(path) and (replaces_damaged or not path.exists()):
                remove_journals(path)
    except GalleryError as error:
        if error.code == "cannot_write":
            raise GalleryError("gallery_unwritable", error.message) from error
        raise


def remove_journals(path: Path) -> None:
    """SQLite would replay a leftover journal into the new file at this path, and damage it."""
    for journal in _journals_of(path):
        journal.unlink(missing_ok=True)


def _journals_of(path: Path) -> list[Path]:
    beside = (Path(f"{os.path.realpath(path)}-{suffix}") for suffix in ("journal", "wal", "shm"))
    return [journal for journal in beside if journal.exists()]


def make_private(path: Path) -> None:
    with suppress(PermissionError):  # the file system has no permissions
        path.chmod(0o600)
