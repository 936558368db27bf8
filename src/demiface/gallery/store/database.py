"""Transactions on the gallery's file, which other threads and processes may use or replace at any time."""

from __future__ import annotations

import logging
import os
import sqlite3
import threading
import time
import weakref
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from pathlib import Path
from typing import TypeVar

from demiface.errors import GalleryError
from demiface.gallery.store import files, schema
from demiface.gallery.store.rows import Damaged
from demiface.gallery.store.schema import NewVersion

T = TypeVar("T")
BUSY_SECONDS = 120


class Database:
    """One connection, which threads use in turn.

    Within a process, SQLite lets a new reader join the others even while another process waits to write. So
    if each thread had its own connection, they could block that writer for ever.
    """

    def __init__(self, path: Path | None) -> None:
        self.path, self.title = path, str(path or "The gallery")
        self._lock = threading.RLock()
        self._connection = files.open_connection(None)
        files.configure(self._connection)
        self._file_status: tuple[int, ...] | None = None
        self._is_memory_copy = self._closed = False
        with _registering:
            _databases.add(self)

    @classmethod
    def open(cls, path: Path) -> Database:
        database = cls(path)
        with database.reading():
            return database

    @classmethod
    def create(cls, path: Path | None, version: NewVersion) -> Database:
        """Create an empty gallery, or open the one that another process has just created."""
        if path is None:
            with (database := cls(None)).writing() as connection:
                schema.lay_out(connection, version)
            return database
        with files.translated_errors(path):
            if not path.exists():
                try:
                    with files.new_gallery(path) as draft:
                        _lay_out_if_empty(draft, version)
                except GalleryError as error:
                    if error.code != "file_exists":
                        raise
            elif files.is_blank(path):
                files.make_private(path)
                _lay_out_if_empty(path, version)
        return cls.open(path)

    def close(self) -> None:
        with self._lock:
            self._closed = True
            self._connection.close()

    def reading(self) -> AbstractContextManager[sqlite3.Connection]:
        return self._transaction(writing=False)

    def writing(self, derived: bool = False, wait: bool = True) -> AbstractContextManager[sqlite3.Connection]:
        """A write transaction. Without `wait`, it raises `gallery_busy` if another process holds a lock.

        `derived` data can be computed again, so it may be written to the in-memory copy of a read-only file.
        """
        return self._transaction(writing=True, derived=derived, wait=wait)

    @contextmanager
    def _transaction(
        self, writing: bool, derived: bool = False, wait: bool = True
    ) -> Iterator[sqlite3.Connection]:
        with self._lock, files.translated_errors(self.title):
            if self._closed:
                raise GalleryError("gallery_closed", "The gallery is closed. Open it again.")
            if self._connection.in_transaction:
                yield self._connection
                return
            # SQLite would miss a file that was moved into place, or copied over with the same change counter.
            if self.path and (status := _status(self.path)) != self._file_status:
                self._reconnect(self.path)
                self._file_status = status
            if writing and self._is_memory_copy and not derived:
                raise GalleryError("gallery_unwritable", f"{self.title} is read-only. Check its permissions.")
            with transaction(self._connection, writing, wait):
                yield self._connection
            if writing and wait:
                _empty_write_ahead_log(self._connection)

    def _reconnect(self, path: Path) -> None:
        self._file_status, self._is_memory_copy = None, False
        files.require_gallery(path)
        self._connection, old = connect(path), self._connection
        old.close()
        found = known_format(self._connection, path)
        use_rollback_journal(self._connection)
        if found == schema.FORMAT:
            return
        try:
            migrate(self._connection)
        except sqlite3.Error as error:
            if files.code_of(error) not in (sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN):
                raise
            logging.getLogger("demiface").warning(
                "%s is read-only and of an earlier format, so it is migrated in memory at every start.", path
            )
            self._connection, read_only, self._is_memory_copy = connect(None), self._connection, True
            with closing(read_only), transaction(read_only, writing=False):
                read_only.backup(self._connection)
            migrate(self._connection)


def connect(path: Path | None) -> sqlite3.Connection:
    connection = files.open_connection(path)
    retry_while_busy(lambda: files.configure(connection))
    return connection


def _lay_out_if_empty(path: Path, version: NewVersion) -> None:
    with closing(connect(path)) as connection, transaction(connection, writing=True):
        if not connection.execute("SELECT 1 FROM sqlite_master").fetchone():
            schema.lay_out(connection, version)


def use_rollback_journal(connection: sqlite3.Connection) -> None:
    """Undo another tool's switch to a write-ahead log, in which erased bytes would stay."""
    if _has_write_ahead_log(connection):
        with suppress(sqlite3.OperationalError):  # the file is read-only, or that tool still has it open
            connection.execute("PRAGMA journal_mode = DELETE").fetchall()


def _empty_write_ahead_log(connection: sqlite3.Connection) -> None:
    """If the write-ahead log could not be switched off, empty it. This waits for its readers."""

    def checkpoint() -> None:
        is_busy, *_ = connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
        if is_busy:
            error = sqlite3.OperationalError(
                "the change is made, but the old bytes are still in its -wal file"
            )
            error.sqlite_errorcode = sqlite3.SQLITE_BUSY
            raise error

    if _has_write_ahead_log(connection):
        retry_while_busy(checkpoint)


def _has_write_ahead_log(connection: sqlite3.Connection) -> bool:
    return retry_while_busy(lambda: connection.execute("PRAGMA journal_mode").fetchall()) == [("wal",)]


def known_format(connection: sqlite3.Connection, path: Path) -> int:
    with transaction(connection, writing=False):
        found = schema.format_of(connection)
    if found > schema.FORMAT:
        raise GalleryError(
            "later_format", f"{path} is from a later release (format {found}). Upgrade demiface."
        )
    if found < 1:
        raise Damaged(f"{path} is damaged: it states no format.")
    return found


def migrate(connection: sqlite3.Connection) -> None:
    with transaction(connection, writing=True):
        if schema.format_of(connection) < schema.FORMAT:  # another process may have done it already
            schema.migrate(connection)


@contextmanager
def transaction(connection: sqlite3.Connection, writing: bool, wait: bool = True) -> Iterator[None]:
    """A transaction that takes its lock at the start, so that no statement in it has to wait."""
    try:
        retry_while_busy(lambda: connection.execute("BEGIN IMMEDIATE" if writing else "BEGIN"), wait)
        retry_while_busy(lambda: schema.format_of(connection))
        yield
        retry_while_busy(connection.commit, wait)
    finally:
        connection.rollback()


def retry_while_busy(step: Callable[[], T], wait: bool = True) -> T:
    """Repeat a step while the file is locked. Ctrl-C takes effect between two tries."""
    deadline = time.monotonic() + (BUSY_SECONDS if wait else 0)
    while True:
        try:
            return step()
        except sqlite3.OperationalError as error:
            if files.code_of(error) != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.002)


def _status(path: Path) -> tuple[int, ...]:
    """A value that changes with the file, and also in a forked child, which must reconnect."""
    try:
        status = path.stat()
    except OSError:
        return ()
    return os.getpid(), status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


# SQLite keeps a table of this process's locks. A child forked during a transaction would inherit an entry
# that nobody releases, so a fork waits until no transaction is open.
_databases: weakref.WeakSet[Database] = weakref.WeakSet()
_registering = threading.RLock()
_held_for_fork: list[Database] = []


def _before_fork() -> None:
    _registering.acquire()
    for database in list(_databases):
        database._lock.acquire()
        _held_for_fork.append(database)


def _after_fork() -> None:
    while _held_for_fork:
        _held_for_fork.pop()._lock.release()
    _registering.release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork, after_in_parent=_after_fork, after_in_child=_after_fork)
