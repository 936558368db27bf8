"""Listing someone who declines to give a photo, so that reception can check them in by name."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from demiface.errors import GalleryError
from demiface.gallery.store import names, rows
from demiface.gallery.store.records import Store, touch
from demiface.gallery.store.rows import PersonRow


def add(store: Store, name: str, details: Mapping[str, Any]) -> PersonRow:
    """`name` and `details` must be in their stored form. No list owns the person, so `sync` keeps them."""
    with store.database.writing() as connection:
        if other := store.named(name):
            raise GalleryError(
                "name_taken", f"{other.name} is listed already.", person=name, other=other.name
            )
        person = PersonRow(rows.next_id(connection, PersonRow), names.bucket(name), name, **details)
        rows.insert(connection, person)
        touch(connection, person.id, people=1)
    return person
