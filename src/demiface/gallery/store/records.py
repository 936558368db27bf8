"""People, photos and templates: every query of the gallery."""

from __future__ import annotations

import itertools
import json
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

import numpy as np

from demiface.errors import GalleryError
from demiface.gallery.store import codecs, names
from demiface.gallery.store.database import Database
from demiface.results import EnrolledPhoto, Person
from demiface.scoring import conditions
from demiface.types import PARTS, Box, Crop, FaceNetwork, Floats, Integers, Occlusion, Quality, Template

MOST_REVISIONS_KEPT = 1000


class Stale(Exception):
    """Another writer has changed what was being read or added to. Look again and retry."""


@dataclass(frozen=True)
class TemplateVersion:
    """One recipe's templates for every photo. A gallery has one, and a second while it is rebuilt."""

    id: int
    recipe: str
    fingerprint: str
    calibration: str | None
    network: FaceNetwork | None
    stands_in: bool
    """Whether it is classic only because deep's files could not be had."""


@dataclass(frozen=True)
class State:
    """`revision` changes with every write that a search could notice."""

    version: TemplateVersion
    revision: int


@dataclass(frozen=True, eq=False)
class NewPhoto:
    source: str
    digest: bytes
    box: Box
    template: Template


@dataclass(frozen=True)
class StoredPhoto:
    id: int
    person: int
    name: str
    box: Box
    occlusion: Occlusion
    quality: Quality
    reviewed: bool


class Store:
    def __init__(self, database: Database) -> None:
        self.database = database

    def state(self) -> State:
        with self.database.reading() as connection:
            *named, network, stands_in, revision = connection.execute(
                "SELECT id, recipe, fingerprint, calibration, network, stands_in, revision"
                " FROM state JOIN editions ON id = edition"
            ).fetchone()
        return State(TemplateVersion(*named, codecs.decode_network(network), bool(stands_in)), revision)  # type: ignore[call-arg]

    def has_only_grown(self, before: State, now: State) -> bool:
        """Whether every write between these states was the enrolment of a photo."""
        with self.database.reading() as connection:
            since = connection.execute(
                "SELECT 1 FROM growth WHERE revision = ?", (before.revision,)
            ).fetchone()
        return before.version == now.version and (bool(since) or before == now)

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

    def patches(self, edition: int, photos: Iterable[int]) -> list[bytes]:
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
                    *codecs.decode_findings(cover),
                    bool(reviewed),
                )
                for digest, photo, box, cover, reviewed in rows
            }

    def owners(self, *, after: int = 0, person: int | None = None) -> Integers:
        """(photos, 2): the id of each photo and of its person, oldest first. All, later ones or one person's."""
        where = f"person = {person:d}" if person is not None else f"id > {after:d}" if after else "1"
        with self.database.reading() as connection:
            listed = connection.execute(f"SELECT id, person FROM photos WHERE {where}")
            pairs = np.fromiter(itertools.chain.from_iterable(listed), np.int64).reshape(-1, 2)
        return pairs[np.argsort(pairs[:, 0])]

    def vectors(self, version: int, photos: Integers, at_once: int) -> Iterator[tuple[int, Floats]]:
        """The packed templates of these ascending photo ids, in pieces, each with its first one's place."""
        query = "SELECT vector FROM json_each(?) CROSS JOIN vectors ON photo = value AND edition = ?"
        for start in range(0, len(photos), at_once):
            these = photos[start : start + at_once].tolist()
            with self.database.reading() as connection:
                if self.state().version.id != version:
                    raise Stale
                blobs = [row[0] for row in connection.execute(query, (json.dumps(these), version))]
            if len(blobs) != len(these):
                raise GalleryError("gallery_damaged", "Some photos have no template. Rebuild the gallery.")
            yield start, np.frombuffer(b"".join(blobs), codecs.VECTOR_TYPE).reshape(len(blobs), -1)

    def add(self, edition: int, name: str, new: NewPhoto) -> tuple[StoredPhoto, bool]:
        """Store a photo whole, unless this person has it. Gives it, and whether it was added."""
        placement, png = codecs.encode_crop(new.template.face.aligned.crop)
        source = new.source.encode(errors="backslashreplace").decode()
        with self.database.writing() as connection:
            if self.state().version.id != edition:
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
            touch(connection, grown=True)
            face = new.template.face
            return StoredPhoto(
                photo, person, self.name(person), new.box, face.map.occlusion, face.quality, False
            ), True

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
            if self.state().version.id != edition:
                raise GalleryError(
                    "gallery_rebuilt", "The gallery was rebuilt meanwhile. Calibrate it again."
                )
            connection.execute("UPDATE editions SET calibration = ? WHERE id = ?", (calibration, edition))
            touch(connection)


def touch(connection: sqlite3.Connection, grown: bool = False) -> None:
    """Random, so that a restored backup cannot repeat a revision that a running search has seen.

    `growth` lists the latest revisions since which photos were only added, so that a search can catch up.
    """
    if grown:
        last = connection.execute("INSERT INTO growth (revision) SELECT revision FROM state").lastrowid
        connection.execute("DELETE FROM growth WHERE id <= ?", ((last or 0) - MOST_REVISIONS_KEPT,))
    else:
        connection.execute("DELETE FROM growth")
    connection.execute("UPDATE state SET revision = random()")


def add_template(connection: sqlite3.Connection, edition: int, photo: int, template: Template) -> None:
    vector = _insert(
        connection,
        "vectors",
        edition=edition,
        photo=photo,
        vector=conditions.packed(template).astype(codecs.VECTOR_TYPE).tobytes(),
        occlusion=codecs.encode_findings(template.face),
    )
    _insert(connection, "cells", vector=vector, cells=template.patches)


def _insert(connection: sqlite3.Connection, table: str, **values: object) -> int:
    marks = ", ".join("?" * len(values))
    cursor = connection.execute(
        f"INSERT INTO {table} ({', '.join(values)}) VALUES ({marks})", [*values.values()]
    )
    assert cursor.lastrowid is not None
    return cursor.lastrowid


def _enrolled_photo(photo: int, source: str, added: str, cover: str) -> EnrolledPhoto:
    occlusion, quality = codecs.decode_findings(cover)
    hidden = tuple(part for part in PARTS if part in occlusion.parts + occlusion.unseen)
    return EnrolledPhoto(photo, source, datetime.fromisoformat(added), hidden, quality.problems)
