"""Replacing every template: new ones in small commits, then one short transaction to switch."""

from __future__ import annotations

from collections.abc import Iterable

from demiface.gallery.store import codecs
from demiface.gallery.store.database import INSERT_VERSION, NewVersion
from demiface.gallery.store.records import Stale, Store, add_template, touch
from demiface.types import FaceNetwork, Template

_PURGED_AT_ONCE = 256
_LACKS_TEMPLATE = "NOT EXISTS (SELECT 1 FROM vectors WHERE photo = photos.id AND edition = ?)"


def begin(store: Store, version: NewVersion) -> int:
    """The version to fill: the one that an interrupted or a rival rebuild began, or else a new one."""
    with store.database.writing() as connection:
        begun = connection.execute(
            "SELECT id FROM editions WHERE recipe = ? AND fingerprint = ? AND network IS ? AND stands_in = ?"
            " AND id > (SELECT edition FROM state)",
            version,
        ).fetchone()
        return int(begun[0] if begun else connection.execute(INSERT_VERSION, version).lastrowid or 0)


def move_network(store: Store, version: int, network: FaceNetwork | None) -> None:
    with store.database.writing() as connection:
        connection.execute(
            "UPDATE editions SET network = ? WHERE id = ?", (codecs.encode_network(network), version)
        )


def lacking(store: Store, edition: int) -> list[int]:
    """The photos that have no template in this edition yet."""
    with store.database.reading() as connection:
        rows = connection.execute(f"SELECT id FROM photos WHERE {_LACKS_TEMPLATE}", (edition,))
        return sorted(row[0] for row in rows)


def fill(store: Store, edition: int, templates: Iterable[tuple[int, Template]]) -> None:
    with store.database.writing() as connection:
        _require_live(store, edition)
        for photo, template in templates:
            if connection.execute(
                f"SELECT 1 FROM photos WHERE id = ? AND {_LACKS_TEMPLATE}", (photo, edition)
            ).fetchone():
                add_template(connection, edition, photo, template)


def switch(store: Store, edition: int) -> bool:
    """Make this the edition that is searched, unless photos were enrolled that it still lacks."""
    with store.database.writing() as connection:
        _require_live(store, edition)
        if lacking(store, edition):
            return False
        old = store.state().version
        connection.execute(
            "UPDATE editions SET calibration = ? WHERE id = ? AND recipe = ? AND fingerprint = ?",
            (old.calibration, edition, old.recipe, old.fingerprint),
        )
        connection.execute("UPDATE state SET edition = ?", (edition,))
        touch(connection)
    return True


def purge(store: Store) -> None:
    """Erase the templates of earlier editions."""
    earlier = "edition < (SELECT edition FROM state)"
    with store.database.reading() as connection:
        old = connection.execute(f"SELECT id FROM vectors WHERE {earlier}").fetchall()
    for start in range(0, len(old), _PURGED_AT_ONCE):
        with store.database.writing() as connection:
            connection.executemany(
                f"DELETE FROM vectors WHERE id = ? AND {earlier}", old[start : start + _PURGED_AT_ONCE]
            )
    with store.database.writing() as connection:
        connection.execute(f"DELETE FROM vectors WHERE {earlier}")
        connection.execute("DELETE FROM editions WHERE id < (SELECT edition FROM state)")


def _require_live(store: Store, edition: int) -> None:
    if store.state().version.id > edition:
        raise Stale
