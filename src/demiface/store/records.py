"""People, photos and templates: every query of the gallery."""

from __future__ import annotations

import itertools
import json
import sqlite3
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

import numpy as np

from demiface.errors import GalleryError
from demiface.results import EnrolledPhoto, Person
from demiface.store import codecs, names
from demiface.store.database import Database
from demiface.types import PARTS, Box, Crop, Floats, Integers, Mask, Occlusion, Template


class Stale(Exception):
    """Another writer has changed what was being read or added to. Look again and retry."""


@dataclass(frozen=True)
class Edition:
    """One recipe's templates for every photo. A gallery has one, and a second while it is rebuilt."""

    id: int
    recipe: str
    fingerprint: str
    calibration: str | None


@dataclass(frozen=True)
class State:
    """`revision` changes with every write that a search could notice."""

    edition: Edition
    revision: int


@dataclass(frozen=True, eq=False)
class NewPhoto:
    source: str
    digest: bytes
    box: Box
    crop: Crop
    template: Template


@dataclass(frozen=True)
class StoredPhoto:
    id: int
    person: int
    name: str
    box: Box
    occlusion: Occlusion
    reviewed: bool


@dataclass(frozen=True, eq=False)
class Rows:
    """A row of `vectors` for each photo, ordered by person. `photos` and `people` are their ids."""

    photos: Integers
    people: Integers
    vectors: Floats

    @property
    def firsts(self) -> Mask:
        """True for each person's first row."""
        return np.diff(self.people, prepend=-1) != 0


class Store:
    def __init__(self, database: Database) -> None:
        self.database = database

    def state(self) -> State:
        with self.database.reading() as connection:
            *edition, revision = connection.execute(
                "SELECT id, recipe, fingerprint, calibration, revision"
                " FROM state JOIN editions ON id = edition"
            ).fetchone()
        return State(Edition(*edition), revision)

    def count(self, table: str) -> int:
        with self.database.reading() as connection:
            return int(connection.execute(f"SELECT count(*) FROM {table}").fetchone()[0])

    def find(self, name: str) -> int | None:
        with self.database.reading() as connection:
            rows = connection.execute("SELECT id, name FROM people WHERE bucket = ?", (names.bucket(name),))
            return next(
                (person for person, other in rows.fetchall() if names.key(other) == names.key(name)), None
            )

    def require(self, who: str | int) -> int:
        """The id of the person with this name or id."""
        with self.database.reading() as connection:
            if isinstance(who, int):
                known = (
                    abs(who) < 2**63
                    and connection.execute("SELECT 1 FROM people WHERE id = ?", (who,)).fetchone()
                )
                person = who if known else None
            else:
                person = self.find(names.tidy(who))
            if person is not None:
                return person
            whom = f"has the id {who}" if isinstance(who, int) else f"is named {names.tidy(who)}"
            hint = "`demiface list` shows who is enrolled." if self.count("people") else "It is empty."
        raise GalleryError("no_such_person", f"Nobody in the gallery {whom}. {hint}")

    def name(self, person: int) -> str:
        return str(self._one("SELECT name FROM people WHERE id = ?", person)[0])

    def source(self, photo: int) -> str:
        return str(self._one("SELECT source FROM photos WHERE id = ?", photo)[0])

    def crop(self, photo: int) -> Crop:
        query = "SELECT placement, png FROM photos LEFT JOIN crops ON photo = id WHERE id = ?"
        return codecs.decode_crop(*self._one(query, photo))

    def cells(self, edition: int, photos: Iterable[int]) -> list[bytes]:
        query = "SELECT cells FROM vectors v JOIN cells c ON c.vector = v.id WHERE photo = ? AND edition = ?"
        with self.database.reading():
            return [self._one(query, photo, edition)[0] for photo in photos]

    def _one(self, query: str, *values: int) -> tuple:
        with self.database.reading() as connection:
            row = connection.execute(query, values).fetchone()
        if row is None:
            raise Stale
        return tuple(row)

    def people(self) -> list[Person]:
        with self.database.reading() as connection:
            rows = connection.execute(
                "SELECT people.id, name, photos.id, source, added, occlusion FROM people"
                " JOIN photos ON person = people.id JOIN vectors ON photo = photos.id"
                " WHERE vectors.edition = (SELECT edition FROM state) ORDER BY people.id, photos.id"
            )
            people = [
                Person(person, name, tuple(_enrolled_photo(*row[2:]) for row in group))
                for (person, name), group in itertools.groupby(rows, key=lambda row: row[:2])
            ]
        return sorted(people, key=lambda person: names.key(person.name))

    def photos_of(self, name: str) -> dict[bytes, StoredPhoto]:
        """This person's photos, by their SHA-256."""
        with self.database.reading() as connection:
            if (person := self.find(name)) is None:
                return {}
            name = self.name(person)
            rows = connection.execute(
                "SELECT sha256, photos.id, box, occlusion, reviewed"
                " FROM photos JOIN vectors ON photo = photos.id"
                " WHERE person = ? AND edition = (SELECT edition FROM state)",
                (person,),
            )
            return {
                digest: StoredPhoto(
                    photo,
                    person,
                    name,
                    tuple(json.loads(box)),
                    codecs.decode_occlusion(cover),
                    bool(reviewed),
                )
                for digest, photo, box, cover, reviewed in rows
            }

    def rows(self, edition: int, *, after: int = 0, person: int | None = None) -> Rows:
        """The search vectors: all, those of photos later than `after`, or one person's."""
        where = f"person = {person:d}" if person is not None else f"photos.id > {after:d}" if after else "1"
        with self.database.reading() as connection:
            if self.state().edition.id != edition:
                raise Stale
            listed = connection.execute(f"SELECT id, person FROM photos WHERE {where}")
            photos, people = np.fromiter(itertools.chain.from_iterable(listed), np.int64).reshape(-1, 2).T
            if person is not None and not len(photos):
                raise Stale
            order = np.lexsort((photos, people))
            photos, people = photos[order], people[order]
            tables = (
                "vectors NOT INDEXED" if where == "1" else "photos CROSS JOIN vectors ON photo = photos.id"
            )
            stored = connection.execute(
                f"SELECT photo, vector FROM {tables} WHERE edition = {edition:d} AND {where}"
            )
            return Rows(photos, people, _filled(stored, photos))

    def add(self, edition: int, name: str, new: NewPhoto) -> tuple[StoredPhoto, bool]:
        """Store a photo whole, unless this person has it. Gives it, and whether it was added."""
        placement, png = codecs.encode_crop(new.crop)
        source = new.source.encode(errors="backslashreplace").decode()
        with self.database.writing() as connection:
            if self.state().edition.id != edition:
                raise Stale
            if known := self.photos_of(name).get(new.digest):
                return known, False
            person = self.find(name) or _insert(connection, "people", bucket=names.bucket(name), name=name)
            photo = _insert(
                connection,
                "photos",
                person=person,
                source=source,
                sha256=new.digest,
                added=datetime.now(UTC).isoformat(timespec="seconds"),
                box=json.dumps(new.box),
            )
            _insert(connection, "crops", photo=photo, placement=placement, png=png)
            add_template(connection, edition, photo, new.template)
            touch(connection)
            return StoredPhoto(photo, person, self.name(person), new.box, new.template.occlusion, False), True

    def mark_reviewed(self, photos: Sequence[int]) -> None:
        if photos:
            with self.database.writing() as connection:
                connection.executemany("UPDATE photos SET reviewed = 1 WHERE id = ?", zip(photos))

    def rename(self, old: str | int, new: str, merge: bool) -> None:
        new = names.tidy(new)
        with self.database.writing() as connection:
            person, other = self.require(old), self.find(new)
            if other in (None, person):
                connection.execute(
                    "UPDATE people SET name = ?, bucket = ? WHERE id = ?", (new, names.bucket(new), person)
                )
            elif merge:
                connection.execute(
                    "DELETE FROM photos WHERE person = ?"
                    " AND sha256 IN (SELECT sha256 FROM photos WHERE person = ?)",
                    (person, other),
                )
                connection.execute("UPDATE photos SET person = ? WHERE person = ?", (other, person))
                connection.execute("DELETE FROM people WHERE id = ?", (person,))
            else:
                raise GalleryError(
                    "name_taken",
                    f"{self.name(other)} is enrolled already. If they are one person, add --merge.",
                )
            touch(connection)

    def remove(self, who: str | int, photo: int | None) -> int:
        """Erase a person or one of their photos, and give the number of photos erased."""
        with self.database.writing() as connection:
            person = self.require(who)
            theirs = [
                row[0] for row in connection.execute("SELECT id FROM photos WHERE person = ?", (person,))
            ]
            if photo is not None and photo not in theirs:
                raise GalleryError(
                    "no_such_photo",
                    f"{self.name(person)} has no photo {photo}. `demiface list` shows the ids.",
                )
            erased = theirs if photo is None else [photo]
            connection.executemany("DELETE FROM photos WHERE id = ?", zip(erased))
            if erased == theirs:
                connection.execute("DELETE FROM people WHERE id = ?", (person,))
            touch(connection)
        return len(erased)

    def set_calibration(self, edition: int, calibration: str | None) -> None:
        with self.database.writing() as connection:
            if self.state().edition.id != edition:
                raise GalleryError(
                    "gallery_rebuilt", "The gallery was rebuilt meanwhile. Calibrate it again."
                )
            connection.execute("UPDATE editions SET calibration = ? WHERE id = ?", (calibration, edition))
            touch(connection)


def touch(connection: sqlite3.Connection) -> None:
    """Random, so that a restored backup cannot repeat a revision that a running search has seen."""
    connection.execute("UPDATE state SET revision = random()")


def add_template(connection: sqlite3.Connection, edition: int, photo: int, template: Template) -> None:
    vector = _insert(
        connection,
        "vectors",
        edition=edition,
        photo=photo,
        vector=template.vector.astype(codecs.VECTOR_TYPE).tobytes(),
        occlusion=codecs.encode_occlusion(template.occlusion),
    )
    _insert(connection, "cells", vector=vector, cells=template.cells)


def _insert(connection: sqlite3.Connection, table: str, **values: object) -> int:
    marks = ", ".join("?" * len(values))
    cursor = connection.execute(
        f"INSERT INTO {table} ({', '.join(values)}) VALUES ({marks})", [*values.values()]
    )
    assert cursor.lastrowid is not None
    return cursor.lastrowid


def _filled(stored: sqlite3.Cursor, photos: Integers) -> Floats:
    """Each stored vector in its photo's row, read in pieces so that there is never a second copy."""
    by_id = np.argsort(photos)
    ids, filled = photos[by_id], 0
    vectors = np.empty((0, 0), np.float32)
    while piece := stored.fetchmany(2048):
        these, blobs = zip(*piece, strict=True)
        values = np.frombuffer(b"".join(blobs), codecs.VECTOR_TYPE).reshape(len(piece), -1)
        if not filled:
            vectors = np.empty((len(photos), values.shape[1]), np.float32)
        vectors[by_id[np.searchsorted(ids, these)]] = values
        filled += len(piece)
    if filled != len(photos):
        raise GalleryError("gallery_damaged", "Some photos have no template. Run `demiface rebuild`.")
    return vectors


def _enrolled_photo(photo: int, source: str, added: str, cover: str) -> EnrolledPhoto:
    occlusion = codecs.decode_occlusion(cover)
    hidden = tuple(part for part in PARTS if part in occlusion.parts + occlusion.unseen)
    return EnrolledPhoto(photo, source, datetime.fromisoformat(added), hidden)
