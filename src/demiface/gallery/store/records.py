"""Store, which reads what a search needs from the file, and the revisions that tell it about changes."""

from __future__ import annotations

import itertools
import json
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from demiface.errors import GalleryError, UsageError
from demiface.gallery.store import codecs, names, pooled_blocks, rows, schema
from demiface.gallery.store.database import Database
from demiface.gallery.store.rows import (
    CropRow,
    Damaged,
    GrowthRow,
    PatchesRow,
    PersonRow,
    PhotoRow,
    StateRow,
    TemplateRow,
    VersionRow,
)
from demiface.types import Crop, FaceNetwork, Floats, Integers

Who: TypeAlias = str | int
"""A person's name, or their id."""
MOST_REVISIONS_KEPT = 1000
_IN_LIST = "IN (SELECT value FROM json_each(?))"


class Stale(Exception):
    """Another writer has changed the data in use. The caller should read the state again and retry."""


@dataclass(frozen=True)
class TemplateVersion:
    """One recipe's templates for every photo. A gallery has one, and a second while it is rebuilt."""

    id: int
    recipe: str
    fingerprint: str
    calibration: str | None
    network: FaceNetwork | None
    stands_in: bool
    """Whether the recipe is classic only because deep's model files were not available."""


@dataclass(frozen=True)
class State:
    """`revision` changes with every write that a search could notice, and `identity` with a restore."""

    version: TemplateVersion
    revision: int
    identity: int
    people: int
    photos: int


class Store:
    def __init__(self, database: Database) -> None:
        self.database = database

    def state(self) -> State:
        with self.database.reading() as connection:
            state = state_row(connection)
            row = rows.get(connection, VersionRow, state.version)
        if row is None:
            raise Damaged("The record of the gallery's recipe is missing.")
        network = codecs.decode_network(row.network)
        version = TemplateVersion(
            row.id, row.recipe, row.fingerprint, row.calibration, network, bool(row.stands_in)
        )
        return State(version, state.revision, state.identity, state.people, state.photos)

    def changed_people(self, before: State, now: State) -> list[int] | None:
        """The ids of the people who were added, changed or erased between these states. None if unknown."""
        if before.version != now.version or before.identity != now.identity:
            return None
        with self.database.reading() as connection:
            clause = "WHERE id >= (SELECT id FROM growth WHERE revision = ?)"
            since = rows.select(connection, GrowthRow, clause, before.revision)
        return sorted({row.person for row in since}) if since or before == now else None

    def find(self, name: str) -> int | None:
        """The id of the person with this name."""
        return person.id if (person := self.named(name)) else None

    def named(self, name: str) -> PersonRow | None:
        with self.database.reading() as connection:
            alike = rows.select(connection, PersonRow, "WHERE bucket = ?", names.bucket(name))
        return next((row for row in alike if names.key(row.name) == names.key(name)), None)

    def require(self, who: Who) -> PersonRow:
        with self.database.reading() as connection:
            if isinstance(who, int):
                person = rows.get(connection, PersonRow, who) if is_id(who) else None
            else:
                person = self.named(names.tidy(who))
            if person is not None:
                return person
            whom = f"has the id {who}" if isinstance(who, int) else f"is named {names.tidy(who)}"
            empty = "" if state_row(connection).people else " It is empty."
        raise GalleryError("no_such_person", f"Nobody in the gallery {whom}.{empty}")

    def person(self, person: int, identity: int) -> PersonRow:
        return self.people([person], identity)[0]

    def people(self, ids: Sequence[int], identity: int) -> list[PersonRow]:
        """Raises Stale if one of them was erased, or after a restore, when an id may be someone else's."""
        with self.database.reading() as connection:
            if state_row(connection).identity != identity:
                raise Stale
            found = rows.select(connection, PersonRow, f"WHERE id {_IN_LIST}", json.dumps(ids))
        by_id = {row.id: row for row in found}
        if by_id.keys() != set(ids):
            raise Stale
        return [by_id[one] for one in ids]

    def expiring(self, people: Sequence[int]) -> list[PersonRow]:
        """Those of these people who have an expiry date.

        Damage to the index or to a row could hide a date from one query, so the index and the table are both
        asked. A person may therefore be listed twice.
        """
        clause, ids = f"WHERE expires IS NOT NULL AND id {_IN_LIST}", json.dumps(people)
        with self.database.reading() as connection:
            from_index = rows.select(connection, PersonRow, f"INDEXED BY people_who_expire {clause}", ids)
            return from_index + rows.select(connection, PersonRow, f"NOT INDEXED {clause}", ids)

    def source(self, photo: int) -> str:
        return self._row(PhotoRow, photo).source

    def owner(self, photo: int) -> int:
        return self._row(PhotoRow, photo).person

    def crop_row(self, photo: int) -> CropRow:
        with self.database.reading() as connection:
            if row := rows.get(connection, CropRow, photo):
                return row
            self._row(PhotoRow, photo)
        raise Damaged(f"The stored picture of photo {photo} is missing.")

    def crop(self, photo: int) -> Crop:
        return codecs.decode_crop(self.crop_row(photo))

    def patches(self, version: int, photos: Iterable[int]) -> list[bytes]:
        with self.database.reading() as connection:
            templates = [template_row(connection, version, photo) for photo in photos]
            return [self._row(PatchesRow, template.id if template else 0).patches for template in templates]

    def owners(self, version: int, people: Sequence[int] | None = None) -> Integers:
        """Shape (photos, 2): the id of each photo and of its person, oldest first. Of `people`, or of all.

        Photos without a template are left out. The ids come from one of SQLite's indexes, which has no
        checksums, so `vectors` checks them against the templates.
        """
        clause, values = ("", []) if people is None else (f"WHERE person {_IN_LIST}", [json.dumps(people)])
        with self.database.reading() as connection:
            listed = connection.execute(f"SELECT id, person FROM photos {clause}", values)
            try:
                pairs = np.fromiter(itertools.chain.from_iterable(listed), np.int64).reshape(-1, 2)
            except (TypeError, ValueError, OverflowError):
                raise Damaged("The list of photos is damaged.") from None
            finally:
                listed.close()  # or else the cursor keeps its lock for as long as the exception is held
            pairs = pairs[np.argsort(pairs[:, 0])]
            is_incomplete = people is None and len(pairs) != state_row(connection).photos
            if is_incomplete or not np.diff(pairs[:, 0]).all():
                raise Damaged("The list of photos is damaged.")
            lost = self.photos_without_template(version)
        return pairs[~np.isin(pairs[:, 0], lost)] if lost else pairs

    def photos_without_template(self, version: int) -> list[int]:
        """The ids of the photos whose pictures were found to be damaged when this version was built."""
        clause = "INDEXED BY lost_templates WHERE length(vector) = 0 AND edition = ?"
        with self.database.reading() as connection:
            return [
                row.photo for row in rows.select(connection, TemplateRow, clause, version) if not row.vector
            ]

    def vectors(self, version: int, owned: Integers, at_once: int) -> Iterator[tuple[int, Floats]]:
        """The packed templates of the rows that `owners` gave, in pieces, each with its first row's index."""
        clause = f"WHERE edition = ? AND photo {_IN_LIST} ORDER BY photo"
        for start in range(0, len(owned), at_once):
            photos, people = owned[start : start + at_once].T.tolist()
            with self.database.reading() as connection:
                if state_row(connection).version != version:
                    raise Stale
                found = rows.select(connection, TemplateRow, clause, version, json.dumps(photos))
            if [row[1:4] for row in found] != list(zip(itertools.repeat(version), photos, people)):
                raise Damaged("The photos and their templates disagree.", templates=True)
            yield start, codecs.decode_vectors([row.vector for row in found])

    def set_calibration(self, version: int, calibration: str | None) -> None:
        with self.database.writing() as connection:
            if state_row(connection).version != version:
                raise GalleryError(
                    "gallery_rebuilt", "The gallery was rebuilt meanwhile. Calibrate it again."
                )
            rows.update(connection, self._row(VersionRow, version), calibration=calibration)
            touch(connection)

    def _row(self, kind: type[rows.Row], key: int) -> rows.Row:
        with self.database.reading() as connection:
            row = rows.get(connection, kind, key)
        if row is None:
            raise Stale
        return row


def is_id(number: object) -> bool:
    """Whether it is an integer that SQLite can hold. True is refused, or it would stand for person 1."""
    if isinstance(number, bool):
        raise UsageError("bad_name", f"{number} is neither a name nor an id.")
    return isinstance(number, int) and abs(number) < 2**63


def state_row(connection: sqlite3.Connection) -> StateRow:
    found = rows.select(connection, StateRow)
    if len(found) != 1:
        raise Damaged("The gallery's own record is damaged.")
    return found[0]


def template_row(connection: sqlite3.Connection, version: int, photo: int) -> TemplateRow | None:
    found = rows.select(connection, TemplateRow, "WHERE photo = ? AND edition = ?", photo, version)
    if found and (found[0].photo, found[0].version) != (photo, version):
        raise Damaged(f"The template of photo {photo} is damaged.", templates=True)
    return found[0] if found else None


def touch(
    connection: sqlite3.Connection, person: int | None = None, people: int = 0, photos: int = 0
) -> None:
    """Start a new revision after a write, and add `people` and `photos` to the gallery's counts.

    Call it after each `person` has been added, changed or erased. It blanks their pooled template, and lists
    them in `growth`, so that a running search reads only them again. Without a `person`, it reads everyone.
    The revision is random, so that a restored backup cannot repeat one that a running search has seen.
    """
    state = state_row(connection)
    if person is None:
        connection.execute("DELETE FROM growth")
    else:
        pooled_blocks.blank(connection, person)
        last = rows.insert(connection, GrowthRow(rows.next_id(connection, GrowthRow), state.revision, person))
        connection.execute("DELETE FROM growth WHERE id <= ?", (last.id - MOST_REVISIONS_KEPT,))
    rows.update(
        connection,
        state,
        revision=schema.random_number(),
        people=state.people + people,
        photos=state.photos + photos,
    )
