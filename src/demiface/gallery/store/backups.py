"""Backing up and restoring. Both use SQLite's locks and journal, so they are safe at any moment."""

from __future__ import annotations

import os
import sqlite3
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path

from demiface.errors import GalleryError, UsageError
from demiface.gallery.store import database, files, restore_losses, rows, schema
from demiface.gallery.store.database import Database, transaction
from demiface.gallery.store.records import state_row
from demiface.gallery.store.rows import Damaged
from demiface.io.outputs import OutputKind


def back_up(gallery: Database, target: Path) -> None:
    """The copy is verified before it replaces anything, and it replaces nothing but an earlier backup."""
    # A missing folder may be a drive that is not mounted. Creating it would put the backup on the wrong disk.
    if not os.path.isdir(target.parent):  # noqa: PTH112 (never raises)
        raise GalleryError(
            "cannot_write",
            f"{target} cannot be written: there is no folder {target.parent}. Mount its drive, or create it.",
        )

    def is_earlier_backup(path: Path) -> bool:
        return not _is_same(gallery.path, path) and _is_backup(path)

    kind = OutputKind("untouched backup", is_earlier_backup, private=True, error=GalleryError)
    with kind.draft(target) as draft, files.translated_errors(target):
        with closing(_connect_to_draft(draft)) as copy:
            with gallery.reading() as connection, files.translated_errors(target):
                connection.backup(copy)
            database.use_rollback_journal(copy)
            with transaction(copy, writing=True):
                _verify(copy, gallery.title)
                state = state_row(copy)
                rows.update(copy, state, backup_revision=state.revision)
        kind.check(target)  # checked again, because its journal is about to be deleted
        files.remove_journals(target)


def restore(backup: Path, target: Path, overwrite: bool | Callable[[str], bool] = False) -> None:
    """Replace `target` with the backup. The backup is only read, and a damaged one changes nothing.

    Changes made since the backup are undone only if `overwrite` is True, or a function that agrees to them.
    """
    files.require_gallery(backup)
    if _is_same(backup, target) or (_is_backup(target) and not _is_backup(backup)):
        raise GalleryError(
            "file_exists", f"{target} is itself the backup. It was left as it is.", swapped=True
        )
    with files.translated_errors(backup), closing(database.connect(backup)) as source:
        database.known_format(source, backup)
        with transaction(source, writing=False):
            try:
                _verify(source, str(backup))
            except Damaged as error:
                raise GalleryError(error.code, f"{error} Use another backup.", backup=True) from None
            if files.is_blank(target):
                _copy_to_new_file(source, target, replaces_damaged=False)
                return
            try:
                if losses := _copy_in_place(source, target, undoes_changes=overwrite is True):
                    warning = f"Restoring {backup} over {target} would {losses}."
                    if not (overwrite(warning) if callable(overwrite) else overwrite):
                        raise UsageError("later_changes", f"{warning} Nothing was changed.")
                    _copy_in_place(source, target, undoes_changes=True)
            except Damaged:  # SQLite cannot write into it
                _copy_to_new_file(source, target, replaces_damaged=True)


def _copy_to_new_file(source: sqlite3.Connection, target: Path, replaces_damaged: bool) -> None:
    with (
        files.new_gallery(target, replaces_damaged) as draft,
        files.translated_errors(target),
        closing(_connect_to_draft(draft)) as connection,
    ):
        _copy(source, connection, [], 0)


def _copy_in_place(source: sqlite3.Connection, target: Path, undoes_changes: bool) -> str | None:
    """If changes would be lost and `undoes_changes` is false, it describes them and copies nothing."""
    with files.translated_errors(target):
        _require_gallery_or_its_remains(target)
        with closing(database.connect(target)) as connection:
            database.use_rollback_journal(connection)
            database.retry_while_busy(lambda: connection.execute("BEGIN EXCLUSIVE"))
            if not undoes_changes and (losses := restore_losses.describe(connection, source)):
                return losses
            # The lock is kept from here on, so that nobody sees the copy before it has its new identity.
            # If this were set earlier, it would hold a read lock while waiting, and deadlock with a writer.
            connection.execute("PRAGMA locking_mode = EXCLUSIVE")
            used, last_entry = [], 0
            with suppress(sqlite3.DatabaseError, Damaged):
                used = connection.execute("SELECT seq, name FROM sqlite_sequence").fetchall()
                last_entry = state_row(connection).last_entry
            connection.commit()
            _copy(source, connection, used, last_entry)
    return None


def _copy(
    source: sqlite3.Connection,
    connection: sqlite3.Connection,
    used: list[tuple[object, object]],
    last_entry: int,
) -> None:
    """`used` and `last_entry` are the highest ids that the gallery being replaced has given out."""
    source.backup(connection)
    database.migrate(connection)
    with transaction(connection, writing=True):
        _keep_ids_unused(connection, used)
        connection.execute("DELETE FROM growth")
        state = state_row(connection)
        rows.update(
            connection,
            state,
            identity=schema.random_number(),
            revision=schema.random_number(),
            last_entry=max(last_entry, state.last_entry),
        )
    database.use_rollback_journal(connection)


def _connect_to_draft(draft: Path) -> sqlite3.Connection:
    connection = database.connect(draft)
    connection.execute("PRAGMA journal_mode = OFF")  # a draft that fails is thrown away
    return connection


def _require_gallery_or_its_remains(path: Path) -> None:
    """Raise Damaged for a gallery with a damaged header, which the name of one of its indexes reveals."""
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
    """Never reuse an id given out since the backup, because an open web page may still refer to it."""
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
    """Check every page, index and checksum. Raises Damaged."""
    with files.translated_errors(title):
        is_whole = connection.execute("PRAGMA integrity_check(1)").fetchall() == [("ok",)]
        if not is_whole or connection.execute("PRAGMA foreign_key_check").fetchone():
            raise Damaged(f"{title} is damaged: its tables and indexes disagree.")
        if (found := schema.format_of(connection)) >= 3:
            try:
                for kind in (kind for kind in rows.TABLES if found > 3 or kind is not rows.PooledRow):
                    with closing(connection.execute(rows.query(kind))) as stored:
                        for raw in stored:
                            rows.verified(kind, raw)
            except Damaged as error:
                raise Damaged(f"{title}: {error}", error.details["templates"]) from None
        elif found == 2:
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
