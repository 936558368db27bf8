"""The tables of each format, and the migration from one to the next. docs/gallery.md describes them."""

from __future__ import annotations

import secrets
import sqlite3
from typing import NamedTuple

from demiface.gallery.store import rows
from demiface.gallery.store.rows import StateRow, VersionRow

FORMAT = 2
APPLICATION_ID = int.from_bytes(b"demi")
PAGE_SIZE = 1024
LOG_DAYS = 90

# When SQLite moves rows between pages it may leave stale copies behind, which secure_delete misses. But it
# keeps at most PAGE_SIZE - 35 bytes of a row there; the rest lies on overflow pages, which never move and are
# zeroed when freed. So everything personal stands after this much padding, and no index holds any of it.
_PADDING = f"padding BLOB NOT NULL DEFAULT (zeroblob({PAGE_SIZE - 35}))"
_FORMAT_1 = f"""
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

_FORMAT_2 = f"""
ALTER TABLE editions ADD network TEXT;
ALTER TABLE editions ADD stands_in INTEGER NOT NULL DEFAULT 0;
ALTER TABLE state ADD identity INTEGER;
ALTER TABLE state ADD people INTEGER;
ALTER TABLE state ADD photos INTEGER;
ALTER TABLE state ADD log_days INTEGER;
ALTER TABLE state ADD backup_revision INTEGER;
ALTER TABLE people ADD label TEXT;
ALTER TABLE people ADD consent TEXT;
ALTER TABLE people ADD expires TEXT;
ALTER TABLE vectors ADD person INTEGER;
CREATE INDEX people_who_expire ON people (id) WHERE expires IS NOT NULL;
CREATE INDEX lost_templates ON vectors (edition) WHERE length(vector) = 0;
CREATE TABLE growth (id INTEGER PRIMARY KEY, revision INTEGER NOT NULL, person INTEGER NOT NULL);
CREATE TABLE log (
    id INTEGER PRIMARY KEY, person INTEGER NOT NULL REFERENCES people ON DELETE CASCADE,
    day INTEGER NOT NULL, {_PADDING}, time TEXT NOT NULL
);
CREATE INDEX log_by_person ON log (person);
CREATE INDEX log_by_day ON log (day);
UPDATE vectors SET person = (SELECT person FROM photos WHERE id = photo);
UPDATE state SET identity = random(), log_days = {LOG_DAYS},
    people = (SELECT count(*) FROM people), photos = (SELECT count(*) FROM photos)"""


class NewVersion(NamedTuple):
    recipe: str
    fingerprint: str
    network: str | None
    stands_in: int


def random_number() -> int:
    return secrets.randbits(63)


def format_of(connection: sqlite3.Connection) -> int:
    return int(connection.execute("PRAGMA user_version").fetchone()[0])


def lay_out(connection: sqlite3.Connection, version: NewVersion) -> None:
    """Make an empty gallery, by way of format 1, so that a new file and a migrated one are alike."""
    connection.execute(f"PRAGMA application_id = {APPLICATION_ID}")
    _run(connection, _FORMAT_1)
    migrate(connection)
    add_version(connection, version)
    rows.insert(connection, StateRow(1, random_number(), random_number(), 0, 0, LOG_DAYS, None))


def migrate(connection: sqlite3.Connection) -> None:
    """From format 1, within the caller's transaction, so that a kill leaves one format or the other."""
    _run(connection, _FORMAT_2)
    for kind, table in rows.TABLES.items():
        connection.execute(f"ALTER TABLE {table.name} ADD checksum INTEGER")
        for (number,) in connection.execute(f"SELECT rowid FROM {table.name}").fetchall():
            for raw in rows.unverified(connection, kind, "WHERE rowid = ?", number):
                connection.execute(
                    f"UPDATE {table.name} SET checksum = ? WHERE rowid = ?", (rows.checksum(raw[:-1]), number)
                )
    connection.execute(f"PRAGMA user_version = {FORMAT}")


def add_version(connection: sqlite3.Connection, version: NewVersion) -> int:
    recipe, fingerprint, network, stands_in = version
    number = rows.next_id(connection, VersionRow)
    return rows.insert(connection, VersionRow(number, recipe, fingerprint, network, int(stands_in), None)).id


def _run(connection: sqlite3.Connection, script: str) -> None:
    """`executescript` would commit first."""
    for statement in script.split(";"):
        connection.execute(statement)
