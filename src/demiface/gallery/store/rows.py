"""The rows of each table. Every one is written with a checksum, and verified when it is read."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, TypeVar
from zlib import crc32

from demiface.errors import GalleryError


class StateRow(NamedTuple):
    """The gallery's one row of state.

    `revision` is a random number that changes with each write that a search could notice. `identity` is one
    that changes with a restore. The counts `people` and `photos` reveal a missing row. In an untouched
    backup, `backup_revision` equals `revision`. `last_entry` is the highest id that the log has given out.
    The days are ordinals: the clock's day at the log's last use, the gallery's own count of days, and that
    count when the clock last jumped.
    """

    version: int
    revision: int
    identity: int
    people: int
    photos: int
    log_days: int
    backup_revision: int | None
    last_entry: int
    clock_day: int
    counted_day: int
    jump_day: int


class VersionRow(NamedTuple):
    """One version of the templates. Templates with different fingerprints are never compared.

    `network` is JSON with the path, scaling and SHA-256. `calibration` is JSON, and includes the scoring's
    fingerprint.
    """

    id: int
    recipe: str
    fingerprint: str
    network: str | None
    stands_in: int
    calibration: str | None


class GrowthRow(NamedTuple):
    """The id of the person who was added, changed or erased by the write that followed this revision."""

    id: int
    revision: int
    person: int


class PersonRow(NamedTuple):
    """`bucket` comes from `names.bucket`, and the dates are ISO 8601.

    `listed` is 1 if a staff list owns the row, 0 if it was added by hand, and None if it predates format 3.
    """

    id: int
    bucket: int
    name: str
    label: str | None = None
    consent: str | None = None
    expires: str | None = None
    listed: int | None = 0


class PhotoRow(NamedTuple):
    """`reviewed` is 1 once the checks at enrolment have found nothing wrong.

    `added` is ISO 8601 in UTC, `box` is JSON, and `listed` is as in PersonRow.
    """

    id: int
    person: int
    reviewed: int
    source: str
    sha256: bytes
    added: str
    box: str
    listed: int | None = 0


class CropRow(NamedTuple):
    """`placement` is JSON: the `landmarks` in the crop, the 2×3 map `to_photo`, and `photo_size`."""

    photo: int
    placement: str
    png: bytes


class TemplateRow(NamedTuple):
    """`vector` is the packed template as little-endian float32, and is empty if the crop is damaged.

    `findings` is JSON with the occlusion and the quality.
    """

    id: int
    version: int
    photo: int
    person: int
    vector: bytes
    findings: str


class PatchesRow(NamedTuple):
    """The patches by which DICW re-ranks the closest people. They may be empty."""

    template: int
    patches: bytes


class PooledRow(NamedTuple):
    """A block of pooled templates, as `pooled_blocks` describes. `blanked` counts its blanked records."""

    id: int
    version: int
    fingerprint: str
    record_size: int
    blanked: int
    records: bytes


class LogRow(NamedTuple):
    """A block of one person's entries. `log_blocks` packs and unpacks it.

    The days are ordinals in UTC, `last_entry` is the block's highest id, and `doors` is a JSON list.
    """

    id: int
    person: int
    first_day: int
    last_day: int
    last_entry: int
    doors: str
    entries: bytes


class ReceiverRow(NamedTuple):
    """How far the log has been forwarded to one URL. A URL may hold a secret, so only its hash is stored."""

    id: int
    url_sha256: bytes
    last_entry: int


class TableLayout(NamedTuple):
    """`columns` are in the order of the row's fields, the key first. `subject` names a row in a message."""

    name: str
    columns: tuple[str, ...]
    subject: str


TABLES: dict[Any, TableLayout] = {
    StateRow: TableLayout("state", ("edition", *StateRow._fields[1:]), "The gallery's own record"),
    VersionRow: TableLayout("editions", VersionRow._fields, "The record of the gallery's recipe"),
    GrowthRow: TableLayout("growth", GrowthRow._fields, "The record of a recent change"),
    PersonRow: TableLayout("people", PersonRow._fields, "The record of the person with the id {0}"),
    PhotoRow: TableLayout("photos", PhotoRow._fields, "The record of photo {0}"),
    CropRow: TableLayout("crops", CropRow._fields, "The stored picture of photo {0}"),
    TemplateRow: TableLayout(
        "vectors", ("id", "edition", "photo", "person", "vector", "occlusion"), "The template of photo {2}"
    ),
    PatchesRow: TableLayout("cells", ("vector", "cells"), "A part of template {0}"),
    PooledRow: TableLayout("pooled", ("id", "edition", *PooledRow._fields[2:]), "Block {0} of the templates"),
    LogRow: TableLayout("log", LogRow._fields, "The log of the person with the id {1}"),
    ReceiverRow: TableLayout("receivers", ReceiverRow._fields, "The record of what was forwarded"),
}
Row = TypeVar("Row", bound=tuple)


class Damaged(GalleryError):
    """`details["templates"]` is true if a rebuild would repair the damage."""

    def __init__(self, message: str, templates: bool = False) -> None:
        super().__init__("gallery_damaged", message, templates=templates)

    def __reduce__(self) -> tuple[Any, ...]:
        return Damaged, (self.message, self.details["templates"])


def checksum(values: Iterable[object], total: int = 0) -> int:
    """CRC-32, which detects every single flipped bit. A value's `ascii()` form also shows its type.

    `total` is the checksum of the values that come before these.
    """
    for value in values:
        total = crc32(value if type(value) is bytes else b"%a," % (value,), total)
    return total


def select(connection: sqlite3.Connection, kind: type[Row], clause: str = "", *values: object) -> list[Row]:
    """The rows that `SELECT ... FROM table clause` gives. Raises Damaged."""
    return [verified(kind, row) for row in unverified(connection, kind, clause, *values)]


def get(connection: sqlite3.Connection, kind: type[Row], key: int) -> Row | None:
    found = select(connection, kind, f"WHERE {TABLES[kind].columns[0]} = ?", key)
    if found and found[0][0] != key:
        raise Damaged(f"The table {TABLES[kind].name} is damaged.")
    return found[0] if found else None


def unverified(
    connection: sqlite3.Connection, kind: type[Row], clause: str, *values: object
) -> list[Sequence[Any]]:
    """Raw rows, each with its checksum last, for a caller that skips or reports damaged ones itself."""
    return connection.execute(f"{query(kind)} {clause}", values).fetchall()


def query(kind: type[Row]) -> str:
    return f"SELECT {', '.join(TABLES[kind].columns)}, checksum FROM {TABLES[kind].name}"


def verified(kind: type[Row], raw: Sequence[Any]) -> Row:
    values = raw[:-1]
    if checksum(values) != raw[-1]:
        shown = [value if isinstance(value, int) else "?" for value in values]
        raise Damaged(
            f"{TABLES[kind].subject.format(*shown)} is damaged.", kind in (TemplateRow, PatchesRow, PooledRow)
        )
    return tuple.__new__(kind, values)


def next_id(connection: sqlite3.Connection, kind: type[Row]) -> int:
    """The id for a new row, which its checksum must cover. AUTOINCREMENT tables never reuse an id."""
    name = TABLES[kind].name
    highest = connection.execute(f"SELECT max(id) FROM {name}").fetchone()[0]
    used = connection.execute("SELECT seq FROM sqlite_sequence WHERE name = ?", (name,)).fetchone()
    return 1 + max(number for number in (0, highest, used and used[0]) if isinstance(number, int))


def insert(connection: sqlite3.Connection, row: Row) -> Row:
    table = TABLES[type(row)]
    connection.execute(
        f"INSERT INTO {table.name} ({', '.join(table.columns)}, checksum) VALUES ({'?, ' * len(row)}?)",
        (*row, checksum(row)),
    )
    return row


def update(connection: sqlite3.Connection, row: Row, **changes: object) -> Row:
    """Change a row. It must have been read and verified, so that damage never gets a valid checksum."""
    table, new = TABLES[type(row)], row._replace(**changes)  # type: ignore[attr-defined]
    columns = [table.columns[new._fields.index(field)] for field in changes]
    settings = ", ".join(f"{column} = ?" for column in (*columns, "checksum"))
    connection.execute(
        f"UPDATE {table.name} SET {settings} WHERE {table.columns[0]} = ?",
        (*changes.values(), checksum(new), row[0]),
    )
    return new
