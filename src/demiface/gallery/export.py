"""All that is stored about one person, as a zip file that needs no demiface to read."""

from __future__ import annotations

import io
import json
import os
import re
import sqlite3
import zipfile
import zlib
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

from demiface.errors import GalleryError
from demiface.gallery.check_ins import retention
from demiface.gallery.store import codecs, files, log_blocks, people, rows
from demiface.gallery.store.records import Store, Who
from demiface.gallery.store.rows import (
    CropRow,
    Damaged,
    PatchesRow,
    PhotoRow,
    TemplateRow,
    VersionRow,
)
from demiface.io.outputs import OutputKind
from demiface.io.tables import TableWriter
from demiface.results import Person

_MEMBER = re.compile(r"person\.json|log\.csv|README\.txt|photos/\d+\.png|templates/[\d-]+\.(json|bin)")
_LONGEST_RECORD = 2**24
_README = """All that a demiface gallery stores about one person.

person.json      Their name, label and dates, and for each photo its path, the SHA-256 of its file, when it
                 was enrolled, and where the face was in it.
photos/N.png     The face that was cut from photo N. The original photo is not stored.
templates/*.json The numbers that were computed from that picture, to compare it with other faces, and
                 what was found to be covered or of poor quality. A large gallery also stores their mean.
templates/*.bin  Small patches of the picture, a byte for each value.
log.csv          When they were recognised, in UTC, at which door and how, if a log is kept.
"""


def export(store: Store, who: Who, file: str | os.PathLike[str] | BinaryIO) -> Person:
    retention.drop_old(store)
    with store.database.reading() as connection:
        person = people.with_photos(store, store.require(who))
        members = dict(_members(connection, person))
    if not isinstance(file, str | os.PathLike):
        _write(file, members)
        return person
    path = files.path_of(file)
    kind = OutputKind(
        f"earlier export of {person.name}", partial(_is_export_of, person), private=True, error=GalleryError
    )
    with kind.draft(path) as draft:
        _write(draft, members)
    return person


def _members(connection: sqlite3.Connection, person: Person) -> Iterator[tuple[str, str | bytes]]:
    """The name and contents of each file in the zip. Names use ids only, so no user's text forms a path."""
    record: dict[str, Any] = {**person.to_dict()}
    for listed in record["photos"]:
        photo, crop = (rows.get(connection, kind, listed["id"]) for kind in (PhotoRow, CropRow))
        if not isinstance(photo, PhotoRow) or not isinstance(crop, CropRow):
            raise Damaged(f"The stored picture of photo {listed['id']} is missing.")
        picture = f"photos/{photo.id}.png"
        listed |= {"picture": picture, "sha256": photo.sha256.hex(), "box": json.loads(photo.box)}
        listed |= {"reviewed": bool(photo.reviewed), **json.loads(crop.placement)}
        yield picture, crop.png
        for template in rows.select(connection, TemplateRow, "WHERE photo = ?", photo.id):
            if template.photo == photo.id and template.vector:
                yield from _template(connection, template)
    yield "person.json", _json(record)
    yield "log.csv", _log(connection, person)
    yield "README.txt", _README


def _template(connection: sqlite3.Connection, template: TemplateRow) -> Iterator[tuple[str, str | bytes]]:
    stem, version = (
        f"templates/{template.photo}-{template.version}",
        rows.get(connection, VersionRow, template.version),
    )
    record = {
        "photo": template.photo,
        "recipe": version and version.recipe,
        "fingerprint": version and version.fingerprint,
        "findings": json.loads(template.findings),
        "values": codecs.decode_vectors([template.vector])[0].tolist(),
    }
    yield f"{stem}.json", _json(record)
    if patches := rows.get(connection, PatchesRow, template.id):
        yield f"{stem}.bin", patches.patches


def _log(connection: sqlite3.Connection, person: Person) -> bytes:
    text = io.StringIO(newline="")
    sheet = TableWriter(text, ("time", "person", "label", "id", "door", "direction", "how", "last_seen"))
    entries = log_blocks.unpack(log_blocks.of_person(connection, person.id))
    for entry in sorted(entries, key=lambda entry: (entry.time, entry.id)):
        first, last = (
            f"{log_blocks.moment_of(time):%Y-%m-%dT%H:%M:%SZ}" for time in (entry.time, entry.last)
        )
        sheet.write(
            (first, person.name, person.label, entry.id, entry.door, entry.direction, entry.how, last)
        )
    return text.getvalue().encode("utf-8-sig")


def _json(record: Any) -> str:
    return json.dumps(record, indent=1, ensure_ascii=False)


def _write(file: Path | BinaryIO, members: dict[str, str | bytes]) -> None:
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)


def _is_export_of(person: Person, path: Path) -> bool:
    """Whether this file is an earlier export of the same person."""
    # The suffix is checked first. Opening and closing the gallery's own file would drop this process's locks.
    if path.suffix.lower() != ".zip":
        return False
    try:
        with zipfile.ZipFile(path) as archive:
            if not all(_MEMBER.fullmatch(name) for name in archive.namelist()):
                return False
            with archive.open("person.json") as record:
                return bool(json.loads(record.read(_LONGEST_RECORD))["person"] == person.name)
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, RuntimeError, TypeError, ValueError):
        return False
