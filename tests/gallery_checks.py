"""What must hold of a gallery's file, whatever happened to its writer."""

import sqlite3
from contextlib import closing

import demiface


def contents(path):
    """The recipe, and each person's photos, after checking that every photo is whole."""
    with demiface.Gallery(path, create=False) as gallery:
        recipe = gallery.recipe
        people = {person.name: sorted(photo.source for photo in person.photos) for person in gallery.people()}
    with closing(sqlite3.connect(path)) as connection:
        assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        assert connection.execute("PRAGMA foreign_key_check").fetchall() == []
        templates = "vectors JOIN cells ON cells.vector = vectors.id JOIN state USING (edition)"
        counts = [
            connection.execute(f"SELECT count(*) FROM {table}").fetchone()[0]
            for table in ("people", "photos", "crops", templates)
        ]
    assert counts == [len(people), *[sum(map(len, people.values()))] * 3]
    return recipe, people
