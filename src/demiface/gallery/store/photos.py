"""Storing a photo with its picture and template, and reading back what is known of it."""

from __future__ import annotations

import json
import sqlite3
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from demiface.gallery.store import codecs, names, rows
from demiface.gallery.store.records import Stale, Store, state_row, template_row, touch
from demiface.gallery.store.rows import CropRow, Damaged, PatchesRow, PersonRow, PhotoRow, TemplateRow
from demiface.geometry import overlap
from demiface.pipeline.photo import LEAST_OVERLAP
from demiface.results import DAMAGED, EnrolledPhoto
from demiface.template import conditions
from demiface.types import PARTS, Box, Occlusion, Quality, Template


@dataclass(frozen=True, eq=False)
class NewPhoto:
    source: str
    digest: bytes
    box: Box
    template: Template
    from_list: bool = False


@dataclass(frozen=True)
class StoredPhoto:
    id: int
    person: int
    source: str
    digest: bytes
    added: datetime
    box: Box
    occlusion: Occlusion
    quality: Quality
    reviewed: bool
    from_list: bool | None = None
    """Whether it came from a staff list. None if it was enrolled before format 3 recorded that."""

    @property
    def is_damaged(self) -> bool:
        return DAMAGED in self.quality.problems

    def shows(self, box: Box) -> bool:
        """Whether the face at that place in the photo is the one that was stored."""
        return overlap(self.box, box) >= LEAST_OVERLAP

    def summary(self) -> EnrolledPhoto:
        hidden = tuple(part for part in PARTS if part in self.occlusion.parts + self.occlusion.unseen)
        return EnrolledPhoto(self.id, self.source, self.added, hidden, self.quality.problems)


def of(store: Store, person: int) -> list[StoredPhoto]:
    """This person's photos, oldest first. A photo whose rows are damaged has the problem `damaged`."""
    with store.database.reading() as connection:
        version = state_row(connection).version
        found = rows.unverified(connection, PhotoRow, "WHERE person = ? ORDER BY id", person)
        return [_read_photo(connection, version, person, raw) for raw in found]


def add(
    store: Store, version: int, name: str, new: NewPhoto, replaces: int | None = None
) -> tuple[StoredPhoto, bool]:
    """Store a photo in one transaction, unless this person has it, and erase the photo that it `replaces`.

    If another face from the same file was stored, that is replaced too. Returns the stored photo, and whether
    it was added.
    """
    placement, png = codecs.encode_crop(new.template.face.aligned.crop)
    source = new.source.encode(errors="backslashreplace").decode()
    listed = int(new.from_list)
    with store.database.writing() as connection:
        if state_row(connection).version != version:
            raise Stale
        known = store.named(name)
        person = known or rows.insert(
            connection,
            PersonRow(rows.next_id(connection, PersonRow), names.bucket(name), name, listed=listed),
        )
        theirs = of(store, person.id)
        for one in theirs:
            if one.digest == new.digest and not one.is_damaged and one.shows(new.box):
                return one, False
        old = [one.id for one in theirs if one.id == replaces or one.digest == new.digest]
        connection.executemany("DELETE FROM photos WHERE id = ?", zip(old))
        now = datetime.now(UTC).isoformat(timespec="seconds")
        photo = PhotoRow(
            rows.next_id(connection, PhotoRow),
            person.id,
            0,
            source,
            new.digest,
            now,
            json.dumps(new.box),
            listed,
        )
        rows.insert(connection, photo)
        rows.insert(connection, CropRow(photo.id, placement, png))
        add_template(connection, version, photo.id, person.id, new.template)
        touch(connection, person.id, people=known is None, photos=1 - len(old))
    face = new.template.face
    return _from_row(photo, face.map.occlusion, face.quality), True


def add_template(
    connection: sqlite3.Connection, version: int, photo: int, person: int, template: Template | None
) -> None:
    """A `template` of None marks a photo whose picture is damaged."""
    number = rows.next_id(connection, TemplateRow)
    if template is None:
        vector, findings, patches = b"", codecs.DAMAGED_FINDINGS, b""
    else:
        vector = conditions.packed(template).astype(codecs.VECTOR_TYPE).tobytes()
        findings, patches = codecs.encode_findings(template.face), template.patches
    rows.insert(connection, TemplateRow(number, version, photo, person, vector, findings))
    rows.insert(connection, PatchesRow(number, patches))


def mark_reviewed(store: Store, photos: Sequence[int]) -> None:
    if photos:
        with store.database.writing() as connection:
            for photo in photos:
                if row := rows.get(connection, PhotoRow, photo):
                    rows.update(connection, row, reviewed=1)


def _read_photo(connection: sqlite3.Connection, version: int, person: int, raw: Sequence) -> StoredPhoto:
    damaged = codecs.decode_findings(codecs.DAMAGED_FINDINGS)
    try:
        row = rows.verified(PhotoRow, raw)
        photo = _from_row(row, *damaged)
    except (Damaged, ValueError, TypeError):  # the last two come from damage that predates checksums
        if not isinstance(raw[0], int):
            raise Damaged("The list of photos is damaged.") from None
        return StoredPhoto(raw[0], person, "", b"", datetime.fromtimestamp(0, UTC), (0,) * 4, *damaged, False)
    if row.person != person:
        raise Damaged("The list of photos is damaged.")
    try:
        template = template_row(connection, version, row.id)
        return _from_row(row, *codecs.decode_findings(template.findings)) if template else photo
    except Damaged:
        return photo


def _from_row(row: PhotoRow, occlusion: Occlusion, quality: Quality) -> StoredPhoto:
    added, box = datetime.fromisoformat(row.added), tuple(json.loads(row.box))
    from_list = None if row.listed is None else bool(row.listed)
    return StoredPhoto(
        row.id,
        row.person,
        row.source,
        row.sha256,
        added,
        box,
        occlusion,
        quality,
        bool(row.reviewed),
        from_list,
    )
