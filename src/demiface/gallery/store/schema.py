"""The tables of each format, and the migration from one to the next. `rows` describes the columns."""

from __future__ import annotations

import logging
import secrets
import sqlite3
from contextlib import suppress
from datetime import date, datetime
from itertools import groupby
from typing import NamedTuple

from demiface.gallery.store import log_blocks, rows
from demiface.gallery.store.rows import StateRow, VersionRow

FORMAT = 4
APPLICATION_ID = int.from_bytes(b"demi")
PAGE_SIZE = 1024
"""Never change this or the padding below. Erasure depends on both."""
LOG_DAYS = 90

# When SQLite moves rows between pages it may leave old copies behind, which secure_delete does not erase. But
# it keeps at most PAGE_SIZE - 35 bytes of a row on such a page. The rest is on overflow pages, which never
# move and are zeroed when freed. So all personal data comes after this much padding, and is in no index.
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
FORMAT_2_CHECKSUMS = {
    "state": "edition, revision, identity, people, photos, log_days, backup_revision",
    "editions": "id, recipe, fingerprint, network, stands_in, calibration",
    "growth": "id, revision, person",
    "people": "id, bucket, name, label, consent, expires",
    "photos": "id, person, reviewed, source, sha256, added, box",
    "crops": "photo, placement, png",
    "vectors": "id, edition, photo, person, vector, occlusion",
    "cells": "vector, cells",
    "log": "id, person, day, time",
}
"""The columns that each table's checksum covers in format 2."""

_FORMAT_3 = f"""
ALTER TABLE state ADD last_entry INTEGER;
ALTER TABLE state ADD clock_day INTEGER;
ALTER TABLE state ADD counted_day INTEGER;
ALTER TABLE state ADD jump_day INTEGER;
ALTER TABLE people ADD listed INTEGER;
ALTER TABLE photos ADD listed INTEGER;
DROP TABLE log;
CREATE TABLE log (
    id INTEGER PRIMARY KEY, person INTEGER NOT NULL REFERENCES people ON DELETE CASCADE,
    first_day INTEGER NOT NULL, last_day INTEGER NOT NULL, last_entry INTEGER NOT NULL, {_PADDING},
    doors TEXT NOT NULL, entries BLOB NOT NULL, checksum INTEGER
);
CREATE INDEX log_by_person ON log (person);
CREATE INDEX log_by_first_day ON log (first_day);
CREATE INDEX log_by_last_day ON log (last_day);
CREATE INDEX log_by_last_entry ON log (last_entry);
CREATE TABLE receivers (
    id INTEGER PRIMARY KEY, url_sha256 BLOB NOT NULL, last_entry INTEGER NOT NULL, checksum INTEGER
)"""

_FORMAT_4 = f"""
CREATE TABLE pooled (
    id INTEGER PRIMARY KEY, edition INTEGER NOT NULL, fingerprint TEXT NOT NULL, record_size INTEGER NOT NULL,
    blanked INTEGER NOT NULL, {_PADDING}, records BLOB NOT NULL, checksum INTEGER
)"""


class NewVersion(NamedTuple):
    """The fields of a VersionRow that are known before it is stored."""

    recipe: str
    fingerprint: str
    network: str | None
    stands_in: int


def random_number() -> int:
    return secrets.randbits(63)


def format_of(connection: sqlite3.Connection) -> int:
    return int(connection.execute("PRAGMA user_version").fetchone()[0])


def lay_out(connection: sqlite3.Connection, version: NewVersion) -> None:
    """Create an empty gallery by migrating from format 1, so that new and migrated files are the same."""
    connection.execute(f"PRAGMA application_id = {APPLICATION_ID}")
    _run(connection, _FORMAT_1)
    migrate(connection)
    add_version(connection, version)
    day = log_blocks.today()
    rows.insert(
        connection, StateRow(1, random_number(), random_number(), 0, 0, LOG_DAYS, None, 0, day, day, day)
    )


def migrate(connection: sqlite3.Connection) -> None:
    """Upgrade to FORMAT in the caller's transaction, so that a crash leaves the old format or the new."""
    if format_of(connection) < 2:
        _to_format_2(connection)
    if format_of(connection) < 3:
        _to_format_3(connection)
    _run(connection, _FORMAT_4)
    connection.execute(f"PRAGMA user_version = {FORMAT}")


def add_version(connection: sqlite3.Connection, version: NewVersion) -> int:
    recipe, fingerprint, network, stands_in = version
    number = rows.next_id(connection, VersionRow)
    return rows.insert(connection, VersionRow(number, recipe, fingerprint, network, int(stands_in), None)).id


def _to_format_2(connection: sqlite3.Connection) -> None:
    _run(connection, _FORMAT_2)
    for table, columns in FORMAT_2_CHECKSUMS.items():
        connection.execute(f"ALTER TABLE {table} ADD checksum INTEGER")
        for (number,) in connection.execute(f"SELECT rowid FROM {table}").fetchall():
            values = connection.execute(
                f"SELECT {columns} FROM {table} WHERE rowid = ?", (number,)
            ).fetchone()
            connection.execute(
                f"UPDATE {table} SET checksum = ? WHERE rowid = ?", (rows.checksum(values), number)
            )


def _to_format_3(connection: sqlite3.Connection) -> None:
    log = connection.execute("SELECT id, person, day, time, checksum FROM log ORDER BY +person").fetchall()
    _run(connection, _FORMAT_3)
    last_entry, last_day = _pack_log(connection, log)
    for (added,) in connection.execute("SELECT added FROM photos ORDER BY id DESC LIMIT 1").fetchall():
        with suppress(ValueError, TypeError):  # damaged
            last_day = max(last_day, date.fromisoformat(added[:10]).toordinal())
    # The clock may be wrong today, so the days are counted from the gallery's last known use.
    day = min(last_day or log_blocks.today(), log_blocks.today())
    _fill(connection, "state", last_entry=last_entry, clock_day=day, counted_day=day, jump_day=day)
    _fill(connection, "people", listed=None)
    _fill(connection, "photos", listed=None)


def _pack_log(connection: sqlite3.Connection, stored: list[tuple]) -> tuple[int, int]:
    """Move format 2's log, which has a row for each entry, into blocks. Returns its highest id and day."""
    last_entry = last_day = 0
    people = {person for (person,) in connection.execute("SELECT id FROM people")}
    whole = [row for row in stored if rows.checksum(row[:-1]) == row[-1] and row[1] in people]
    if damaged := len(stored) - len(whole):
        logging.getLogger("demiface").warning("Damaged entries of the log were left out: %d.", damaged)
    for person, theirs in groupby(whole, lambda row: row[1]):
        entries = []
        for number, _, day, time, _ in theirs:
            seconds = int(datetime.fromisoformat(time).timestamp())
            entries.append(log_blocks.Entry(number, seconds, seconds, None, None, "attended"))
            last_entry, last_day = max(last_entry, number), max(last_day, day)
        log_blocks.replace(connection, person, [], entries)
    return last_entry, last_day


def _fill(connection: sqlite3.Connection, table: str, **added: object) -> None:
    """Fill newly added columns. Each checksum extends the old one, so that damage is still detected."""
    settings = ", ".join(f"{column} = ?" for column in (*added, "checksum"))
    for number, old in connection.execute(f"SELECT rowid, checksum FROM {table}").fetchall():
        new = rows.checksum(added.values(), old) if isinstance(old, int) else None
        connection.execute(f"UPDATE {table} SET {settings} WHERE rowid = ?", (*added.values(), new, number))


def _run(connection: sqlite3.Connection, script: str) -> None:
    """Run each statement. `executescript` is not used, because it would commit the open transaction."""
    for statement in script.split(";"):
        connection.execute(statement)
