"""Backing up and restoring, through SQLite's own locks and journal, so that both are safe at any moment."""

from __future__ import annotations

import os
import sqlite3
from contextlib import closing, suppress
from pathlib import Path

from demiface.errors import GalleryError
from demiface.gallery.store import database, files, rows, schema
from demiface.gallery.store.database import Database, transaction
from demiface.gallery.store.records import state_row
from demiface.gallery.store.rows import Damaged
from demiface.gallery.store.schema import NewVersion


def back_up(gallery: Database, target: Path) -> None:
    """The copy is verified before it replaces anything, and it replaces nothing but an earlier backup."""
    if not files.is_blank(target) and (_is_same(gallery.path, target) or not _is_backup(target)):
        raise GalleryError(
            "file_exists", f"{target} exists, and is no untouched backup. It was left as it is."
        )
    with files.translated_errors(target), files.replacing(target) as draft:
        with closing(database.connect(draft)) as copy:
            copy.execute("PRAGMA journal_mode = OFF")  # a draft that fails is thrown away
            with gallery.reading() as connection:
                connection.backup(copy)
            with transaction(copy, writing=True):
                _verify(copy, gallery.title)
                state = state_row(copy)
                rows.update(copy, state, backup_revision=state.revision)
        files.journal_of(target).unlink(missing_ok=True)


def restore(backup: Path, target: Path) -> None:
    """Make `target` hold what the backup does. The backup is only read, and a damaged one changes nothing."""
    files.require_gallery(backup)
    if _is_same(backup, target) or (_is_backup(target) and not _is_backup(backup)):
        raise GalleryError(
            "file_exists", f"{target} is itself the backup. It was left as it is.", swapped=True
        )
    with (
        files.translated_errors(backup),
        closing(database.connect(backup)) as source,
    ):
        database.known_format(source, backup)
        with transaction(source, writing=False):
            try:
                _verify(source, str(backup))
            except Damaged as error:
                raise GalleryError(error.code, f"{error} Use another backup.", backup=True) from None
            try:
                _overwrite(source, target)
            except Damaged:
                # SQLite cannot write into it, so an empty gallery takes its place first.
                with files.translated_errors(target), files.replacing(target) as draft:
                    draft.write_bytes(_empty_gallery())
                    files.journal_of(target).unlink(missing_ok=True)
                _overwrite(source, target)


def _overwrite(source: sqlite3.Connection, target: Path) -> None:
    with files.translated_errors(target):
        if files.is_blank(target):
            files.place(target, _empty_gallery())
        if not files.is_blank(target):
            _require_gallery_or_its_remains(target)
        with closing(database.connect(target)) as connection:
            # The lock is kept from here on, so that nobody sees the copy before it has its new identity.
            connection.execute("PRAGMA locking_mode = EXCLUSIVE")
            database.patiently(lambda: connection.execute("BEGIN EXCLUSIVE"))
            used, last_entry = [], 0
            with suppress(sqlite3.DatabaseError, Damaged):
                used = connection.execute("SELECT seq, name FROM sqlite_sequence").fetchall()
                last_entry = state_row(connection).last_entry
            connection.commit()
            source.backup(connection)
            database.migrate(connection)
            with transaction(connection, writing=True):
                _keep_ids_unused(connection, used)
                connection.execute("DELETE FROM growth")
                identity, revision = schema.random_number(), schema.random_number()
                state = state_row(connection)
                last_entry = max(last_entry, state.last_entry)
                rows.update(connection, state, identity=identity, revision=revision, last_entry=last_entry)


def _require_gallery_or_its_remains(path: Path) -> None:
    """A gallery whose header is damaged is still told from other files, by the names of its tables."""
    try:
        files.require_gallery(path)
    except GalleryError as error:
        if error.code != "not_a_gallery" or not path.is_file():
            raise
        with path.open("rb") as file:
            if b"people_by_bucket" in file.read(64 * schema.PAGE_SIZE):
                raise Damaged(f"The header of {path} is damaged.") from None
        raise GalleryError(error.code, f"{error} To restore in its place, move it aside.") from None


def _keep_ids_unused(connection: sqlite3.Connection, used: list[tuple[object, object]]) -> None:
    """An id given out since the backup may stand in an open page, and must not come to mean another."""
    for highest, table in used:
        if isinstance(highest, int) and table in ("people", "photos"):
            connection.execute(
                "INSERT INTO sqlite_sequence SELECT ?1, 0"
                " WHERE NOT EXISTS (SELECT 1 FROM sqlite_sequence WHERE name = ?1)",
                (table,),
            )
            connection.execute(
                "UPDATE sqlite_sequence SET seq = max(seq, ?) WHERE name = ?", (highest, table)
            )


def _verify(connection: sqlite3.Connection, title: str) -> None:
    """Every page, index and checksum."""
    with files.translated_errors(title):
        is_whole = connection.execute("PRAGMA integrity_check(1)").fetchall() == [("ok",)]
        if not is_whole or connection.execute("PRAGMA foreign_key_check").fetchone():
            raise Damaged(f"{title} is damaged: its tables and indexes disagree.")
        if schema.format_of(connection) == schema.FORMAT:
            try:
                for kind in rows.TABLES:
                    with closing(connection.execute(rows.query(kind))) as stored:
                        for raw in stored:
                            rows.verified(kind, raw)
            except Damaged as error:
                raise Damaged(f"{title}: {error}", error.details["templates"]) from None
        elif schema.format_of(connection) == 2:
            for table, columns in schema.FORMAT_2_CHECKSUMS.items():
                with closing(connection.execute(f"SELECT {columns}, checksum FROM {table}")) as stored:
                    if any(rows.checksum(raw[:-1]) != raw[-1] for raw in stored):
                        raise Damaged(f"{title}: a row of the table {table} is damaged.")


def _is_backup(path: Path) -> bool:
    """Whether `back_up` made this file, and nobody has enrolled in it or changed it since."""
    with suppress(GalleryError), files.translated_errors(path):
        files.require_gallery(path)
        with closing(files.peek(path)) as connection:
            # Not read as a StateRow, since an earlier format's has fewer columns.
            return bool(connection.execute("SELECT 1 FROM state WHERE backup_revision = revision").fetchone())
    return False


def _is_same(first: Path | None, second: Path) -> bool:
    return first is not None and os.path.exists(second) and first.exists() and first.samefile(second)  # noqa: PTH110


def _empty_gallery() -> bytes:
    with (
        closing(Database.create(None, NewVersion("classic", "", None, True))) as empty,
        empty.reading() as connection,
    ):
        return connection.serialize()
