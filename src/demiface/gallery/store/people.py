"""Listing, changing, merging and erasing people."""

from __future__ import annotations

import logging
import sqlite3
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import date, datetime
from typing import Any

from demiface import results
from demiface.errors import GalleryError, UsageError
from demiface.gallery.store import names, photos, rows
from demiface.gallery.store.records import Store, Who, is_id, state_row, touch
from demiface.gallery.store.rows import Damaged, LogRow, PersonRow, PhotoRow, TemplateRow
from demiface.results import Erasure, Person

DETAILS = ("label", "consent", "expires")


def with_photos(store: Store, row: PersonRow) -> Person:
    listed = tuple(photo.summary() for photo in photos.of(store, row.id))
    return Person(row.id, row.name, listed, row.label, day_of(row.consent), day_of(row.expires))


def day_of(stored: str | None) -> date | None:
    return None if stored is None else date.fromisoformat(stored)


def everyone(store: Store) -> list[PersonRow]:
    """A person whose row is damaged is left out with a warning, so that the others can be listed."""
    with store.database.reading() as connection:
        found = rows.unverified(connection, PersonRow, "")
        if len(found) != state_row(connection).people:
            raise Damaged("The list of people is damaged.")
    whole = []
    for raw in found:
        try:
            whole.append(rows.verified(PersonRow, raw))
        except Damaged as error:
            logging.getLogger("demiface").warning("%s They are left out.", error)
    return whole


def by_label(store: Store) -> dict[str, list[str]]:
    """For the `names.key` of each label, the names of the people who have that label."""
    holders = defaultdict(list)
    with store.database.reading() as connection:
        for raw in rows.unverified(connection, PersonRow, "WHERE label IS NOT NULL"):
            with suppress(Damaged):
                person = rows.verified(PersonRow, raw)
                holders[names.key(person.label or "")].append(person.name)
    return holders


def stored_details(details: Mapping[str, Any]) -> dict[str, str | None]:
    """Convert a label and dates to their stored form. Raises UsageError for a bad value."""
    return {key: _label(value) if key == "label" else _day(key, value) for key, value in details.items()}


def update(store: Store, who: Who, changes: Mapping[str, Any], merge: bool = False) -> PersonRow:
    """Change any of `name` and DETAILS. If someone else has the name, `merge` joins the two people."""
    wanted: dict[str, Any] = stored_details({key: changes[key] for key in DETAILS if key in changes})
    name = names.tidy(changes["name"]) if "name" in changes else None
    with store.database.writing() as connection:
        person = store.require(who)
        if name and (other := store.named(name)) and other.id != person.id:
            if not merge:
                raise _name_taken(person, other)
            person = _merged(store, connection, person, other)
        elif name:
            wanted |= {"name": name, "bucket": names.bucket(name)}
        if any(getattr(person, key) != value for key, value in wanted.items()):
            person = rows.update(connection, person, **wanted)
            touch(connection, person.id)
    return person


def merge(store: Store, one: Who, other: Who, changes: Mapping[str, Any], dry_run: bool = False) -> Person:
    """Join two entries of the same person. `changes` replace the kept details, and may give a new name."""
    if unknown := set(changes) - {"name", *DETAILS}:
        raise UsageError("bad_option", f"A merge can set name, {', '.join(DETAILS)}, but not {min(unknown)}.")
    details = stored_details({key: changes[key] for key in DETAILS if key in changes})
    with (store.database.reading if dry_run else store.database.writing)() as connection:
        pair = store.require(other), store.require(one)
        if pair[0].id == pair[1].id:
            raise UsageError("bad_option", f"{pair[0].name} cannot be merged with themselves.")
        name = names.tidy(changes["name"]) if "name" in changes else None
        holder = store.named(name) if name else None
        if holder and holder not in pair:
            raise _name_taken(pair[1], holder)
        stays, leaves = sorted(
            pair, key=lambda person: (person != holder, not _has_staff_number(person), not person.listed)
        )
        kept = _details_kept(leaves, stays)
        if stays.expires and leaves.expires:
            kept["expires"] = max(stays.expires, leaves.expires)
        if _has_staff_number(stays) and not _has_staff_number(leaves):
            kept["label"] = stays.label or leaves.name
        kept |= details
        if dry_run:
            joined = {
                photo.digest: photo for person in (leaves, stays) for photo in photos.of(store, person.id)
            }
            person = with_photos(store, stays._replace(name=name or stays.name, **kept))  # type: ignore[arg-type]
            return replace(person, photos=tuple(photo.summary() for photo in joined.values()))
        _merged(store, connection, leaves, stays)
        return with_photos(store, update(store, stays.id, {"name": name or stays.name, **kept}))


def undo_enrolment(
    store: Store,
    who: Who,
    photo: int | None,
    changed: Mapping[str, tuple[Any, Any]],
    keep_person: bool = False,
) -> Erasure:
    """Erase the photo, and restore the details. `changed` maps each detail to its old and new value.

    A detail that has been changed again since then is left alone. With `keep_person`, the person is kept
    even if they have no other photo.
    """
    old, new = (stored_details({key: values[at] for key, values in changed.items()}) for at in (0, 1))
    with store.database.writing() as connection:
        row = store.require(who)
        person = with_photos(store, row)
        update(store, row.id, {key: old[key] for key in old if getattr(row, key) == new[key]})
        if photo is None:
            return Erasure.of(0, person, False)
        if not keep_person:
            return remove(store, row.id, photo)
        connection.execute("DELETE FROM photos WHERE id = ?", (require_photo(person, photo),))
        touch(connection, row.id, photos=-1)
        return Erasure.of(1, person, False)


def remove(store: Store, who: Who, photo: int | None = None, keep_person: bool = False) -> Erasure:
    """Erase a person with their log, or one of their photos."""
    with store.database.writing() as connection:
        person = with_photos(store, _even_if_damaged(store, connection, who))
        theirs = [one.id for one in person.photos]
        erased = theirs if photo is None else [require_photo(person, photo)]
        whole = erased == theirs
        if whole and keep_person:
            raise GalleryError(
                "last_photo",
                f"This is the last photo of {person.name}, so the person would be erased with it.",
                person=person.name,
            )
        connection.executemany("DELETE FROM photos WHERE id = ?", zip(erased))
        if whole:
            connection.execute("DELETE FROM people WHERE id = ?", (person.id,))
        touch(connection, person.id, people=-whole, photos=-len(erased))
    return Erasure.of(len(erased), person, whole)


def require_photo(person: Person, photo: int) -> int:
    if not is_id(photo) or all(photo != one.id for one in person.photos):
        raise GalleryError("no_such_photo", f"{person.name} has no photo {photo}.")
    return photo


def _even_if_damaged(store: Store, connection: sqlite3.Connection, who: Who) -> PersonRow:
    """A person whose row is damaged can still be erased by their id."""
    if isinstance(who, int) and is_id(who):
        for raw in rows.unverified(connection, PersonRow, "WHERE id = ?", who):
            if raw[0] == who and rows.checksum(raw[:-1]) != raw[-1]:
                return PersonRow(who, 0, f"the damaged record {who}")
    return store.require(who)


def _merged(store: Store, connection: sqlite3.Connection, person: PersonRow, into: PersonRow) -> PersonRow:
    held = {photo.digest for photo in photos.of(store, into.id)}
    twice = 0
    for photo in rows.select(connection, PhotoRow, "WHERE person = ?", person.id):
        if photo.person != person.id:
            raise Damaged("The list of photos is damaged.")
        if photo.sha256 in held:
            connection.execute("DELETE FROM photos WHERE id = ?", (photo.id,))
            twice += 1
            continue
        rows.update(connection, photo, person=into.id, listed=0)  # no staff list gives it this name
        for template in rows.select(connection, TemplateRow, "WHERE photo = ?", photo.id):
            if template.photo == photo.id:
                rows.update(connection, template, person=into.id)
    for entry in rows.select(connection, LogRow, "WHERE person = ?", person.id):
        if entry.person == person.id:
            rows.update(connection, entry, person=into.id)
    connection.execute("DELETE FROM people WHERE id = ?", (person.id,))
    touch(connection, person.id, people=-1, photos=-twice)
    touch(connection, into.id)
    return rows.update(connection, into, **_details_kept(person, into))


def _details_kept(leaves: PersonRow, stays: PersonRow) -> dict[str, str | None]:
    """The details of `stays`, with gaps filled from `leaves`. A past expiry date is not copied."""
    if leaves.expires and leaves.expires < results.today().isoformat():
        leaves = leaves._replace(expires=None)
    return {key: getattr(stays, key) or getattr(leaves, key) for key in DETAILS}


def _has_staff_number(person: PersonRow) -> bool:
    return person.label is not None or (" " not in person.name and any(map(str.isdecimal, person.name)))


def _name_taken(person: PersonRow, other: PersonRow) -> GalleryError:
    return GalleryError(
        "name_taken", f"{other.name} is enrolled already.", person=person.name, other=other.name
    )


def _label(label: str | None) -> str | None:
    return (
        None
        if label is None or (isinstance(label, str) and not label.strip())
        else names.tidy(label, "label")
    )


def _day(what: str, day: date | str | None) -> str | None:
    if day is None:
        return None
    try:
        day = day.date() if isinstance(day, datetime) else day
        day = day if isinstance(day, date) else date.fromisoformat(day)
    except (ValueError, TypeError):
        raise UsageError("bad_date", f"Give {what} as a date such as 2027-12-31, not {day!r:.40}.") from None
    # Typing "27" into a browser's date field gives the year 0027.
    if day.year < 1000:
        raise UsageError("bad_date", f"Give the year of {what} in full, not as {day.year:04}.")
    return day.isoformat()
