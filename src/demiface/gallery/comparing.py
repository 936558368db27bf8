"""How a gallery differs from a staff list. It only hashes the list's files, and changes nothing."""

from __future__ import annotations

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date

from demiface import results
from demiface.errors import UsageError
from demiface.gallery import listed as listing
from demiface.gallery.namesakes import is_same_file
from demiface.gallery.store import names, people, photos
from demiface.gallery.store.photos import StoredPhoto
from demiface.gallery.store.records import Store
from demiface.gallery.store.rows import Damaged, PersonRow
from demiface.io import images
from demiface.io.sources import Source, source_of
from demiface.io.staff_lists import Entry, StaffList
from demiface.parallel import workers
from demiface.results import Change
from demiface.types import Problem

# A list that was cut at the end of a row looks whole, but for how many it leaves out.
FEW_LEAVERS, MOST_LEAVERS = 20, 1 / 3
log = logging.getLogger("demiface")


@dataclass
class Differences:
    """Each change with what carries it out: a person's id, or the entry to enrol."""

    refused: list[Change] = field(default_factory=list)
    leavers: dict[int, Change] = field(default_factory=dict)
    details: list[tuple[int, Change]] = field(default_factory=list)
    new_photos: dict[Entry, Change] = field(default_factory=dict)
    old_photos: list[tuple[int, Change]] = field(default_factory=list)

    @property
    def erasures(self) -> list[Change]:
        """What needs consent. A photo that is replaced by a new one does not."""
        return [*self.leavers.values(), *(change for _, change in self.old_photos)]

    @property
    def changes(self) -> list[Change]:
        details = (change for _, change in self.details)
        return [*self.refused, *details, *self.new_photos.values(), *self.erasures]


def compare(store: Store | None, listed: StaffList, many_leavers: bool) -> Differences:
    """Raises UsageError for a list that is empty or cut short."""
    _require_whole(listed)
    found, enrolled = Differences(), _enrolled(store) if store else {}
    entries = [entry for entry in listed.entries if _has_name(entry, found)]
    all_named = len(entries) == len(listed.entries)
    digests = dict(
        zip(entries, workers.each(Source.digest, (source_of(one.photo) for one in entries)), strict=True)
    )
    by_person = listing.by_person(entries)
    for key, theirs in by_person.items():
        person, stored = enrolled.get(key, (None, []))
        if _stays(person, theirs[0], listed.details, found):
            _compare_photos(person, stored, {entry: digests[entry] for entry in theirs}, found)

    present = {*by_person, *map(names.key, listed.without_photos)}
    absent = [person for key, (person, _) in enrolled.items() if key not in present]
    _require_zeros(absent, [theirs[0] for key, theirs in by_person.items() if key not in enrolled])
    if absent and not (all_named and any(isinstance(digest, bytes) for digest in digests.values())):
        cause = "none of its photos can be read" if all_named else "some of its names cannot be read"
        log.warning("%s may be incomplete, since %s. Nobody is erased for being absent.", listed.place, cause)
    elif not many_leavers and len(absent) > max(FEW_LEAVERS, MOST_LEAVERS * len(enrolled)):
        raise UsageError(
            "many_leavers",
            f"{listed.place} lacks {len(absent):,} of the {len(enrolled):,} people who are enrolled, so it "
            "may be cut short. Nothing was changed.",
        )
    else:
        found.leavers |= {person.id: Change("left", person.name, person.label) for person in absent}
    return found


def _enrolled(store: Store) -> dict[str, tuple[PersonRow, list[StoredPhoto]]]:
    with store.database.reading():
        everyone = people.everyone(store)
        if len(everyone) != store.state().people:
            raise Damaged("Some people's records are damaged, so the list cannot be compared with them.")
        return {names.key(person.name): (person, photos.of(store, person.id)) for person in everyone}


def _require_whole(listed: StaffList) -> None:
    if not listed.entries:
        raise UsageError("no_photos", f"{listed.place} lists nobody with a photo. Nothing was changed.")
    if row := listed.entries[-1].row:
        is_path_cut = (
            not row.is_ended
            and row.last_column == "path"
            and not row["path"].lower().endswith(tuple(images.EXTENSIONS))
        )
        if (not row.is_ended and row.is_short) or (
            is_path_cut and not (row["path"] and row.path("path").is_file())
        ):
            raise row.error(
                "the file ends in the middle of this line, so it is cut short. Nothing was changed."
            )


def _require_zeros(absent: Sequence[PersonRow], joiners: Sequence[Entry]) -> None:
    """A spreadsheet that opens a CSV and saves it again drops the zeros of its staff numbers."""
    padded = {person.name.lstrip("0"): person.name for person in absent if person.name.isdecimal()}
    for entry in joiners:
        if entry.row and entry.name in padded:
            raise entry.row.error(
                f"{entry.name} seems to be {padded[entry.name]} without its zeros. Save that column as text, "
                "or rename the person."
            )


def _has_name(entry: Entry, found: Differences) -> bool:
    try:
        names.tidy(entry.name)
    except UsageError as error:
        message = f"{entry.row.place}: {error}" if entry.row else error.message
        found.refused.append(_refusal(entry, Problem(error.code, message)))
        return False
    return True


def _stays(person: PersonRow | None, entry: Entry, columns: Sequence[str], found: Differences) -> bool:
    """Note an expiry or new details. A column that the list lacks changes nothing; an empty cell clears."""
    if _is_past(entry.expires):
        if person:
            found.leavers[person.id] = Change("expired", person.name, person.label, after=str(entry.expires))
        return False
    if person is None:
        return True
    if "expires" not in columns and _is_past(person.expires):
        # Erased, they would join again at the next run, and with no date at all.
        log.warning(
            "%s has expired and is never named, but is still on the list, which has no dates.", person.name
        )
    try:
        wanted = people.stored_details({column: getattr(entry, column) for column in columns})
    except UsageError as error:
        raise entry.row.error(error.message) if entry.row else error from None
    label = wanted.get("label", person.label)
    found.details += [
        (person.id, Change(column, person.name, label, before=getattr(person, column), after=value))
        for column, value in wanted.items()
        if value != getattr(person, column)
    ]
    return True


def _compare_photos(
    person: PersonRow | None,
    stored: list[StoredPhoto],
    digests: Mapping[Entry, bytes | Problem],
    found: Differences,
) -> None:
    """A new photo replaces the old one of the same path, or else the oldest that is no longer listed."""
    unread = {entry: digest for entry, digest in digests.items() if isinstance(digest, Problem)}
    found.refused += [_refusal(entry, problem) for entry, problem in unread.items()]
    held = {photo.digest for photo in stored if not photo.is_damaged}
    new = {digest: entry for entry, digest in digests.items() if entry not in unread and digest not in held}
    old = [photo for photo in stored if photo.digest not in digests.values()]
    replaced: dict[Entry, StoredPhoto] = {}
    for entry in new.values():
        if same := next((photo for photo in old if is_same_file(photo.source, _path(entry))), None):
            replaced[entry] = old.pop(old.index(same))
    if unread:  # any of the old ones may be the photo that could not be read
        old = []
    for entry in new.values():
        before = replaced.get(entry) or (old.pop(0) if old else None)
        found.new_photos[entry] = Change(
            "photo_replaced" if before else "photo_added" if person else "joined",
            person.name if person else names.tidy(entry.name),
            entry.label or (person.label if person else None),
            path=_path(entry),
            before=before.source if before else None,
            photo=before.id if before else None,
        )
        person = person or PersonRow(0, 0, names.tidy(entry.name))  # their next photo is merely added
    if person:
        found.old_photos += [
            (person.id, Change("photo_removed", person.name, person.label, photo.source, photo=photo.id))
            for photo in old
        ]


def _is_past(day: date | str | None) -> bool:
    return day is not None and str(day) < results.today().isoformat()


def _path(entry: Entry) -> str:
    return source_of(entry.photo).name


def _refusal(entry: Entry, problem: Problem) -> Change:
    return Change("refused", entry.name[: names.MAX_NAME_LENGTH], entry.label, _path(entry), error=problem)
