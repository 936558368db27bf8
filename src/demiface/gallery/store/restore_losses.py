"""What a restore would undo. It reads files of any format, and as much of a damaged one as it can."""

from __future__ import annotations

import sqlite3
from collections.abc import Container
from contextlib import suppress
from typing import Any

import numpy as np

from demiface.gallery.store import log_blocks, schema
from demiface.gallery.store.log_blocks import HOWS, PACKED, SECONDS_A_DAY


def describe(gallery: sqlite3.Connection, backup: sqlite3.Connection) -> str:
    """Such as "drop 2 entries of the log, bring back 1 erased person". Empty if nothing would be undone."""
    losses: list[tuple[str, int, str, str]] = []
    with suppress(sqlite3.DatabaseError, TypeError):
        dropped = np.isin(_entry_ids(gallery), _entry_ids(backup), invert=True).sum()
        losses.append(("drop", int(dropped), "later entry of the log", "later entries of the log"))
    staying = None
    with suppress(sqlite3.DatabaseError):
        now, then = _people(gallery), _people(backup)
        staying = now.keys() & then.keys()
        changed = sum(now[person] != then[person] for person in staying)
        losses += [
            ("erase", len(now.keys() - staying), "person enrolled since", "people enrolled since"),
            ("bring back", len(then.keys() - staying), "erased person", "erased people"),
            ("undo changes to the details of", changed, "person", "people"),
        ]
    with suppress(sqlite3.DatabaseError, TypeError):
        withdrawn = _withdrawn(gallery, backup)
        losses.append(("bring back", withdrawn, "withdrawn check-in", "withdrawn check-ins"))
    with suppress(sqlite3.DatabaseError):
        present, earlier = _photos(gallery, staying), _photos(backup, staying)
        losses += [
            ("erase", len(present - earlier), "photo added since", "photos added since"),
            ("bring back", len(earlier - present), "erased photo", "erased photos"),
        ]
    return ", ".join(
        f"{verb} {number:,} {one if number == 1 else many}" for verb, number, one, many in losses if number
    )


def _entry_ids(connection: sqlite3.Connection) -> np.ndarray:
    found = schema.format_of(connection)
    if found < 3:
        return np.array(
            connection.execute("SELECT id FROM log").fetchall() if found == 2 else [], int
        ).ravel()
    return _entries(connection)["id"]


def _entries(connection: sqlite3.Connection, people: Container[int] | None = None) -> np.ndarray:
    blocks = connection.execute("SELECT person, entries FROM log").fetchall()
    packed = b"".join(entries for person, entries in blocks if people is None or person in people)
    return np.frombuffer(packed, PACKED, len(packed) // PACKED.itemsize)


def _withdrawn(gallery: sqlite3.Connection, backup: sqlite3.Connection) -> int:
    """How many of the backup's check-ins were withdrawn, not erased for their age or with their person."""
    if min(schema.format_of(gallery), schema.format_of(backup)) < 3:
        return 0
    then, (days,) = (
        _entries(backup, _people(gallery)),
        gallery.execute("SELECT log_days FROM state").fetchone(),
    )
    counts = (then["how"] != HOWS.index("seen")) & (then["time"] > log_blocks.now() - days * SECONDS_A_DAY)
    return int(np.isin(then["id"][counts], _entry_ids(gallery), invert=True).sum())


def _people(connection: sqlite3.Connection) -> dict[int, Any]:
    details = "label, consent, expires" if schema.format_of(connection) > 1 else "NULL, NULL, NULL"
    return {row[0]: row for row in connection.execute(f"SELECT id, name, {details} FROM people").fetchall()}


def _photos(connection: sqlite3.Connection, people: set[int] | None) -> set[tuple[int, bytes]]:
    """The person and SHA-256 of each photo of these people, or of everyone."""
    found = connection.execute("SELECT person, sha256 FROM photos").fetchall()
    return {photo for photo in found if people is None or photo[0] in people}
