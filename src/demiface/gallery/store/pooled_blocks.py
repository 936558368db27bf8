"""Blocks of pooled templates, which let a large gallery be loaded without reading each photo's template.

Block `n` has one record for each person whose id divided by PEOPLE_A_BLOCK gives `n`. The blocks are a cache:
any of them may be missing, but none is ever out of date, because each write blanks the records that it
affects. This module knows only that a record starts with its person's id, so erasure needs no models.
"""

from __future__ import annotations

import sqlite3
from collections.abc import Iterable, Iterator

import numpy as np

from demiface.gallery.store import rows
from demiface.gallery.store.rows import Damaged, PooledRow

PEOPLE_A_BLOCK = 1024
MOST_BLANKED = 32
"""A block with more blanked records than this is written again."""
_ID_TYPE = np.dtype("<i8")
_IS_WANTED = "WHERE id = ? AND edition = ? AND fingerprint = ?"


def people_of(block: int) -> list[int]:
    """The ids that belong to this block, whether or not anyone has them."""
    return list(range(block * PEOPLE_A_BLOCK, (block + 1) * PEOPLE_A_BLOCK))


def occupied(connection: sqlite3.Connection) -> Iterator[int]:
    """The numbers of the blocks to which anyone belongs, in order."""
    start, query = 0, "SELECT id / ? FROM people WHERE id >= ? ORDER BY id LIMIT 1"
    while found := connection.execute(query, (PEOPLE_A_BLOCK, start)).fetchall():
        first = found[0][0] * PEOPLE_A_BLOCK
        if not start <= first < 2**62:
            raise Damaged("The list of people is damaged.")
        yield found[0][0]
        start = first + PEOPLE_A_BLOCK


def affected_by(people: Iterable[int]) -> list[int]:
    """The blocks of these people, and the block before each, which a new person may have completed."""
    return sorted({max(person // PEOPLE_A_BLOCK - back, 0) for person in people for back in (0, 1)})


def is_due(connection: sqlite3.Connection, block: int, version: int, fingerprint: str) -> bool:
    """Whether the block should be written. The last one never is, because new people still join it."""
    later = "SELECT 1 FROM people WHERE id >= ? LIMIT 1"
    current = f"SELECT 1 FROM pooled {_IS_WANTED} AND blanked <= {MOST_BLANKED}"
    return bool(
        not connection.execute(current, (block, version, fingerprint)).fetchall()
        and connection.execute(later, ((block + 1) * PEOPLE_A_BLOCK,)).fetchall()
    )


def read(connection: sqlite3.Connection, block: int, version: int, fingerprint: str) -> PooledRow | None:
    """None if it is missing, or was made from other templates or for another scoring."""
    return next(iter(rows.select(connection, PooledRow, _IS_WANTED, block, version, fingerprint)), None)


def write(
    connection: sqlite3.Connection, block: int, version: int, fingerprint: str, records: np.ndarray
) -> None:
    _delete(connection, block)
    rows.insert(connection, PooledRow(block, version, fingerprint, records.itemsize, 0, records.tobytes()))


def blank(connection: sqlite3.Connection, person: int) -> None:
    """Overwrite the record of a changed or erased person with zeros.

    If the person still exists, their id stays, which tells a reader to pool their templates again.
    """
    try:
        row = rows.get(connection, PooledRow, person // PEOPLE_A_BLOCK)
    except Damaged:
        _delete(connection, person // PEOPLE_A_BLOCK)
        return
    if row is None:
        return
    size, exists = (
        row.record_size,
        connection.execute("SELECT 1 FROM people WHERE id = ?", (person,)).fetchall(),
    )
    ids = np.frombuffer(row.records, {"names": ["id"], "formats": [_ID_TYPE], "itemsize": size})["id"]
    # A person who had no photo has no record, so theirs is added at the end.
    start = size * next(iter(np.flatnonzero(ids == person).tolist()), len(ids))
    blanked = np.array(person if exists else 0, _ID_TYPE).tobytes().ljust(size, b"\0")
    if not exists and np.isin(ids, [0, person]).all():
        _delete(connection, row.id)
    elif row.records[start : start + size] != blanked:
        records = row.records[:start] + blanked + row.records[start + size :]
        rows.update(connection, row, blanked=row.blanked + 1, records=records)


def _delete(connection: sqlite3.Connection, block: int) -> None:
    connection.execute("DELETE FROM pooled WHERE id = ?", (block,))
