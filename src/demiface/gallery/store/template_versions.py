"""Replacing every template. New ones are written in small commits, and one short commit switches to them."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterable
from contextlib import suppress

from demiface.gallery.store import codecs, rows, schema
from demiface.gallery.store.photos import add_template
from demiface.gallery.store.records import Stale, Store, state_row, touch
from demiface.gallery.store.rows import Damaged, PhotoRow, VersionRow
from demiface.gallery.store.schema import NewVersion
from demiface.types import FaceNetwork, Template

_PURGED_AT_ONCE = 256
_LACKS_TEMPLATE = "NOT EXISTS (SELECT 1 FROM vectors WHERE photo = photos.id AND edition = ?)"


def begin(store: Store, wanted: NewVersion) -> int:
    """The id of the version to fill. It is new, unless an interrupted or concurrent rebuild began it."""
    with store.database.writing(derived=True) as connection:
        begun = rows.select(connection, VersionRow, "WHERE id > ?", state_row(connection).version)
        return next((row.id for row in begun if row[1:5] == wanted), 0) or schema.add_version(
            connection, wanted
        )


def move_network(store: Store, version: int, network: FaceNetwork | None) -> None:
    with store.database.writing(derived=True) as connection:
        if row := rows.get(connection, VersionRow, version):
            rows.update(connection, row, network=codecs.encode_network(network))


def photos_to_fill(store: Store, version: int) -> list[int]:
    """The photos that have no template in this version yet."""
    with store.database.reading() as connection:
        found = connection.execute(f"SELECT id FROM photos NOT INDEXED WHERE {_LACKS_TEMPLATE}", (version,))
        return [row[0] for row in found.fetchall()]


def fill(store: Store, version: int, templates: Iterable[tuple[int, Template | None]]) -> None:
    """Store these pairs of photo id and template. None marks a photo whose picture is damaged."""
    with store.database.writing(derived=True) as connection:
        _require_live(connection, version)
        for photo, template in templates:
            for raw in rows.unverified(
                connection, PhotoRow, f"WHERE id = ? AND {_LACKS_TEMPLATE}", photo, version
            ):
                owner = 0
                with suppress(Damaged):
                    owner = rows.verified(PhotoRow, raw).person
                add_template(connection, version, photo, owner, template if owner else None)


def switch(store: Store, version: int) -> bool:
    """Make this the version that is searched. Returns False if some photo has no template in it yet."""
    with store.database.writing(derived=True) as connection:
        new = _require_live(connection, version)
        if photos_to_fill(store, version):
            return False
        old = store.state().version
        if (new.recipe, new.fingerprint) == (old.recipe, old.fingerprint):
            rows.update(connection, new, calibration=old.calibration)
        rows.update(connection, state_row(connection), version=version)
        touch(connection)
    return True


def purge(store: Store) -> None:
    """Erase the templates of earlier versions, pooled ones too, in small transactions."""
    earlier, other = (f"edition {operator} (SELECT edition FROM state)" for operator in ("<", "!="))
    with store.database.reading() as connection:
        old = connection.execute(f"SELECT id FROM vectors WHERE {earlier}").fetchall()
        blocks = connection.execute(f"SELECT id FROM pooled WHERE {other}").fetchall()
    for block in blocks:
        with store.database.writing(derived=True) as connection:
            connection.execute(f"DELETE FROM pooled WHERE id = ? AND {other}", block)
    for start in range(0, len(old), _PURGED_AT_ONCE):
        with store.database.writing(derived=True) as connection:
            connection.executemany(
                f"DELETE FROM vectors WHERE id = ? AND {earlier}", old[start : start + _PURGED_AT_ONCE]
            )
    with store.database.writing(derived=True) as connection:
        connection.execute(f"DELETE FROM vectors WHERE {earlier}")
        connection.execute("DELETE FROM editions WHERE id < (SELECT edition FROM state)")


def _require_live(connection: sqlite3.Connection, version: int) -> VersionRow:
    row = rows.get(connection, VersionRow, version)
    if row is None or state_row(connection).version > version:
        raise Stale
    return row
