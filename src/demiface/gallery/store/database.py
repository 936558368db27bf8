"""Making, opening and locking the file."""

from __future__ import annotations

import errno
import os
import sqlite3
import tempfile
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from demiface.errors import GalleryError

FORMAT = 2
APPLICATION_ID = int.from_bytes(b"demi")
PAGE_SIZE = 1024
BUSY_SECONDS = 120

# When SQLite moves rows between pages it may leave stale copies behind, which secure_delete misses. But it
# keeps at most PAGE_SIZE - 35 bytes of a row there; the rest lies on overflow pages, which never move and are
# zeroed when freed. So everything personal stands after this much padding.
_PADDING = f"padding BLOB NOT NULL DEFAULT (zeroblob({PAGE_SIZE - 35}))"
_SCHEMA = f"""
CREATE TABLE editions (
    id INTEGER PRIMARY KEY AUTOINCREMENT, recipe TEXT NOT NULL, fingerprint TEXT NOT NULL, calibration TEXT
);
CREATE TABLE state (edition INTEGER NOT NULL REFERENCES editions, revision INTEGER NOT NULL);
CREATE TABLE people (
    id INTEGER PRIMARY KEY AUTOINCREMENT, bucket INTEGER NOT NULL, {_PADDING}, name TEXT NOT NULL
);
CREATE INDEX people_by_bucket ON people (bucket);
CREATE TABLE photos (
    id INTEGER PRIMARY KEY AUTOINCREMENT, person INTEGER NOT NULL REFERENCES people,
    reviewed INTEGER NOT NULL DEFAULT 0, {_PADDING},
    source TEXT NOT NULL, sha256 BLOB NOT NULL, added TEXT NOT NULL, box TEXT NOT NULL
);
CREATE INDEX photos_by_person ON photos (person);
CREATE TABLE crops (
    photo INTEGER PRIMARY KEY REFERENCES photos ON DELETE CASCADE, {_PADDING},
    placement TEXT NOT NULL, png BLOB NOT NULL
);
CREATE TABLE vectors (
    id INTEGER PRIMARY KEY, edition INTEGER NOT NULL REFERENCES editions,
    photo INTEGER NOT NULL REFERENCES photos ON DELETE CASCADE, {_PADDING},
    vector BLOB NOT NULL, occlusion TEXT NOT NULL, UNIQUE (photo, edition)
);
CREATE TABLE cells (
    vector INTEGER PRIMARY KEY REFERENCES vectors ON DELETE CASCADE, {_PADDING}, cells BLOB NOT NULL
)"""

_TO_FORMAT_2 = """
ALTER TABLE editions ADD network TEXT;
ALTER TABLE editions ADD stands_in INTEGER NOT NULL DEFAULT 0;
CREATE TABLE growth (id INTEGER PRIMARY KEY, revision INTEGER NOT NULL)"""
INSERT_VERSION = "INSERT INTO editions (recipe, fingerprint, network, stands_in) VALUES (?, ?, ?, ?)"


class NewVersion(NamedTuple):
    recipe: str
    fingerprint: str
    network: str | None
    stands_in: bool


class Database:
    """One connection, which threads take in turn.

    Within a process SQLite lets a new reader join others even while another process waits to write, so
    threads with a connection each could keep that writer out for ever.
    """

    def __init__(self, path: Path | None) -> None:
        self.label = str(path or "The gallery")
        self._lock = threading.RLock()
        with self._errors():
            self._connection = _connect(path)

    @classmethod
    def open(cls, path: Path) -> Database:
        if not os.path.exists(path):  # noqa: PTH110 (never raises)
            raise GalleryError(
                "no_gallery", f"There is no gallery at {path}. Check the path, or enrol someone."
            )
        _require_header(path)
        database = cls(path)
        with database.reading() as connection:
            version = connection.execute("PRAGMA user_version").fetchone()[0]
        if version > FORMAT:
            database.close()
            raise GalleryError(
                "later_format", f"{path} is from a later release (format {version}). Upgrade demiface."
            )
        if version < FORMAT:
            with database.writing() as connection:
                if connection.execute("PRAGMA user_version").fetchone()[0] < FORMAT:
                    for statement in _TO_FORMAT_2.split(";"):
                        connection.execute(statement)
                    connection.execute(f"PRAGMA user_version = {FORMAT}")
        return database

    @classmethod
    def create(cls, path: Path | None, version: NewVersion) -> Database:
        """Make an empty gallery, or open the one that another process has just made."""
        if path is None:
            database = cls(None)
        else:
            try:
                _place(path, version)
            except OSError as error:
                code = "disk_full" if error.errno in _FULL else "gallery_unwritable"
                raise GalleryError(code, f"{path} cannot be made: {error.strerror}.") from error
            if not is_blank(path):
                return cls.open(path)
            database = cls(path)
        database._lay_out(version)
        return database

    def close(self) -> None:
        with self._lock:
            self._connection.close()

    def image(self) -> bytes:
        return self._connection.serialize()

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        with self._transaction("BEGIN") as connection:
            yield connection

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        with self._transaction("BEGIN IMMEDIATE") as connection:
            yield connection

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[sqlite3.Connection]:
        with self._lock, self._errors():
            if self._connection.in_transaction:
                yield self._connection
                return
            self._connection.execute(begin)
            with self._connection:
                yield self._connection

    def _lay_out(self, version: NewVersion) -> None:
        with self._errors():
            self._connection.execute(f"PRAGMA page_size = {PAGE_SIZE}")
        with self.writing() as connection:
            if connection.execute("SELECT 1 FROM sqlite_master").fetchone():
                return
            connection.execute(f"PRAGMA application_id = {APPLICATION_ID}")
            connection.execute(f"PRAGMA user_version = {FORMAT}")
            for statement in (_SCHEMA + ";" + _TO_FORMAT_2).split(";"):
                connection.execute(statement)
            connection.execute(INSERT_VERSION, version)
            connection.execute("INSERT INTO state VALUES (1, random())")

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            code, advice = _ADVICE.get(getattr(error, "sqlite_errorcode", 0) & 0xFF, _DAMAGED)
            raise GalleryError(code, f"{self.label}: {error}. {advice}") from error


_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_DAMAGED = ("gallery_damaged", "Restore it from a backup.")
_UNWRITABLE = ("gallery_unwritable", "Check the permissions of the file and of its folder.")
_ADVICE = {
    sqlite3.SQLITE_FULL: ("disk_full", "Nothing stored is lost. Free some space and run the command again."),
    sqlite3.SQLITE_IOERR: ("disk_error", "The disk may be full. Free some space and run the command again."),
    sqlite3.SQLITE_BUSY: ("gallery_busy", "Another program is holding it. Try again when that has ended."),
    sqlite3.SQLITE_READONLY: _UNWRITABLE,
    sqlite3.SQLITE_CANTOPEN: _UNWRITABLE,
}


def is_blank(path: Path) -> bool:
    """Whether a gallery could be made here: there is no file, or one of no length, as mktemp leaves."""
    return not os.path.exists(path) or (path.is_file() and path.stat().st_size == 0)  # noqa: PTH110


def _connect(path: Path | None) -> sqlite3.Connection:
    address = f"{path.absolute().as_uri()}?mode=rw" if path else ":memory:"
    connection = sqlite3.connect(
        address, BUSY_SECONDS, isolation_level=None, check_same_thread=False, uri=True
    )
    # Statement journals and sorts stay in memory, so that nothing of a face reaches a temporary file.
    for setting in ("secure_delete = ON", "foreign_keys = ON", "temp_store = MEMORY", "trusted_schema = OFF"):
        connection.execute(f"PRAGMA {setting}")
    return connection


def _require_header(path: Path) -> None:
    """Immutable, so that SQLite recovers no journal of a file that is somebody else's."""
    with suppress(sqlite3.Error):
        address = f"{path.absolute().as_uri()}?mode=ro&immutable=1"
        if path.is_file():
            with closing(sqlite3.connect(address, uri=True)) as connection:
                # Lets the header be read from a file that a killed writer left shorter than it says.
                connection.execute("PRAGMA writable_schema = ON")
                if connection.execute("PRAGMA application_id").fetchone()[0] == APPLICATION_ID:
                    return
    if not os.access(path, os.R_OK):
        raise GalleryError("gallery_unreadable", f"{path} cannot be read. Check its permissions.")
    raise GalleryError("not_a_gallery", f"{path} is not a demiface gallery. It was left as it is.")


def _place(path: Path, version: NewVersion) -> None:
    """Link a finished file into place, so that no kill leaves half of one and no rival is overwritten."""
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        with (
            closing(Database.create(None, version)) as empty,
            tempfile.NamedTemporaryFile(dir=path.parent, prefix=".demiface-") as draft,
        ):
            draft.write(empty.image())
            draft.flush()
            os.fsync(draft.fileno())
            with suppress(OSError):  # a rival came first, or the file system has no links
                os.link(draft.name, path)
    if is_blank(path):
        path.touch(0o600)
        with suppress(PermissionError):  # nor permissions
            path.chmod(0o600)
