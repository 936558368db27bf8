"""Which people and photos a staff list owns. `sync` erases no others."""

from __future__ import annotations

from collections.abc import Collection

from demiface.gallery.store import rows
from demiface.gallery.store.records import Store
from demiface.gallery.store.rows import PersonRow, PhotoRow


def give_to_list(store: Store, people: Collection[int], photos: Collection[int]) -> None:
    """Mark these ids as owned by a staff list. Rows that were erased meanwhile are skipped."""
    if people or photos:
        with store.database.writing() as connection:
            for number in people:
                if person := rows.get(connection, PersonRow, number):
                    rows.update(connection, person, listed=1)
            for number in photos:
                if photo := rows.get(connection, PhotoRow, number):
                    rows.update(connection, photo, listed=1)
