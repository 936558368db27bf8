"""How a gallery differs from a staff list. Nothing is changed here.

Photos are only hashed, unless a person's details and photos change together. Then their faces are compared,
since the name or staff number may have passed to someone else.
"""

from __future__ import annotations

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, timedelta

from demiface import results
from demiface.errors import UsageError
from demiface.executors import workers
from demiface.gallery.check_ins import retention
from demiface.gallery.enrol.batch import Batch
from demiface.gallery.enrol.namesakes import is_same_file
from demiface.gallery.store import names, people, photos
from demiface.gallery.store.photos import StoredPhoto
from demiface.gallery.store.records import Store
from demiface.gallery.store.rows import Damaged, PersonRow
from demiface.gallery.sync import entries as listing
from demiface.gallery.sync import list_checks, reused_names
from demiface.gallery.sync.differences import Differences, Member, path_of, refusal_of
from demiface.io.sources import Source, source_of
from demiface.io.staff_lists import Entry, StaffList
from demiface.results import Change
from demiface.types import Problem

log = logging.getLogger("demiface")


@dataclass(frozen=True)
class Allowed:
    """What the user has allowed beyond the defaults. `force` takes the list's word for whose a photo is."""

    many_leavers: bool = False
    erase_expired: bool = False
    force: bool = False


def compare(
    store: Store | None, listed: StaffList, batch: Callable[[], Batch], allowed: Allowed
) -> Differences:
    """Raises UsageError for a list that is empty or cut short. `batch` loads the models when called."""
    if not listed.entries:
        raise UsageError("no_photos", f"{listed.place} lists nobody with a photo. Nothing was changed.")
    found, members, last = Differences(), _enrolled(store) if store else {}, listed.entries[-1]
    list_checks.require_whole_last_line(last, members.get(names.key(last.name), Member()).person)
    owned = sum(bool(member.person and member.person.listed) for member in members.values())
    entries = [entry for entry in listed.entries if _has_name(entry, found)]
    sources = (source_of(entry.photo) for entry in entries)
    digests = dict(zip(entries, workers.each(Source.digest, sources), strict=True))
    for key, theirs in listing.by_person(entries).items():
        members.setdefault(key, Member()).digests = {entry: digests[entry] for entry in theirs}
    on_list = [member for member in members.values() if member.digests]
    expired = [member for member in on_list if _is_past(member.first.expires)]
    current = [member for member in on_list if not _is_past(member.first.expires)]
    if not allowed.force:
        reused_names.refuse_moved_photos(current, members.values())

    _find_leavers(members, listed, found)
    is_any_read = any(isinstance(digest, bytes) for digest in digests.values())
    if found.leavers and not (is_any_read and len(entries) == len(listed.entries)):
        cause = "some of its names cannot be read" if is_any_read else "none of its photos can be read"
        log.warning("%s may be incomplete, since %s. Nobody is erased for being absent.", listed.place, cause)
        found.leavers.clear()

    doubted_days = retention.doubted_days(store) if store else 0
    _compare_expired(expired, allowed.erase_expired, doubted_days, found)
    details = {member: _changed_details(member, listed.details) for member in current}
    doubtful = {one for one in current if details[one] and one.stored and (one.new or one.refused)}
    pairs = [(entry, member.stored) for member in current if member in doubtful for entry in member.new]
    faces = reused_names.compare_faces(batch(), pairs) if pairs else {}
    for member in current:
        holder = "same person"
        if member in doubtful:
            holder = reused_names.judge(member, details[member], faces, allowed.force, found)
        elif not allowed.force:
            holder = reused_names.judge_label(member, details[member], found)
        if holder == "new person":
            _compare_photos(Member(digests=member.digests), found)
        elif holder == "same person":
            found.details += [(member.person.id, change) for change in details[member] if member.person]
            _compare_photos(member, found)
        _adopt(member, found)
    if not allowed.many_leavers:
        left = sum(change.change == "left" for change in found.leavers.values())
        list_checks.require_few_leavers(listed, left, owned)
    return found


def _enrolled(store: Store) -> dict[str, Member]:
    with store.database.reading():
        everyone = people.everyone(store)
        if len(everyone) != store.state().people:
            raise Damaged("Some people's records are damaged, so the list cannot be compared with them.")
        return {names.key(person.name): Member(person, photos.of(store, person.id)) for person in everyone}


def _has_name(entry: Entry, found: Differences) -> bool:
    try:
        names.tidy(entry.name)
    except UsageError as error:
        message = f"{entry.row.place}: {error}" if entry.row else error.message
        found.refused.append(refusal_of(entry, Problem(error.code, message)))
        return False
    return True


def _find_leavers(members: Mapping[str, Member], listed: StaffList, found: Differences) -> None:
    present = set(map(names.key, listed.without_photos))
    unlisted = {
        one.person: one
        for key, one in members.items()
        if one.person and not one.digests and key not in present
    }
    list_checks.require_zeros(list(unlisted), [one.first for one in members.values() if not one.person])
    for person, member in unlisted.items():
        if person.listed and not member.is_protected:
            found.leavers[person.id] = Change("left", person.name, person.label)
    if unknown := [person.name for person in unlisted if person.listed is None]:
        log.warning(
            "Not on the list, but kept, since an earlier release did not record who came from one: %s. "
            "Remove those who have left.",
            _some(unknown),
        )


def _compare_expired(members: Sequence[Member], erase: bool, doubted_days: int, found: Differences) -> None:
    """A past date may be a mistyped year or a wrong clock, so by default it is only stored."""
    kept = []
    for member in members:
        person = member.person
        is_certain = _is_past(member.first.expires, doubted_days)
        if person and erase and is_certain and (person.listed or member.still_listed):
            last_day = str(member.first.expires)
            found.leavers[person.id] = Change("expired", person.name, person.label, after=last_day)
            continue
        if person:
            found.details += [(person.id, change) for change in _changed_details(member, ["expires"])]
            _adopt(member, found)
        if not erase or (person and not is_certain):
            kept.append(names.tidy(member.first.name))
    if kept and erase:
        log.warning(
            "The clock has jumped to %s since the gallery was last used, so these expired people are kept: "
            "%s. If that date is right, run `log` with --trust-clock.",
            results.today(),
            _some(kept),
        )
    elif kept:
        log.warning(
            "Today is %s, so these people on the list have expired, and are never named: %s. Check their "
            "dates. Deleting a row erases its person.",
            results.today(),
            _some(kept),
        )


def _changed_details(member: Member, columns: Sequence[str]) -> list[Change]:
    """A column that the list lacks changes nothing, and an empty cell clears the value."""
    person, entry = member.person, member.first
    if person is None:
        return []
    if "expires" not in columns and _is_past(person.expires):
        log.warning(
            "%s has expired and is never named, but is still on the list, which has no dates.", person.name
        )
    try:
        wanted = people.stored_details({column: getattr(entry, column) for column in columns})
    except UsageError as error:
        raise entry.row.error(error.message) if entry.row else error from None
    label = wanted.get("label", person.label)
    return [
        Change(column, person.name, label, before=getattr(person, column), after=value)
        for column, value in wanted.items()
        if value != getattr(person, column)
    ]


def _compare_photos(member: Member, found: Differences) -> None:
    """A new photo replaces the old one of the same path, or else the oldest one that has left the list."""
    person, new = member.person, member.new
    found.refused += [refusal_of(entry, problem) for entry, problem in member.refused.items()]
    # `from_list` is None for a photo of an earlier format. Only a file of the same path replaces such a one.
    old = [
        photo
        for photo in member.stored
        if photo.digest not in member.digests.values() and photo.from_list is not False
    ]
    replaced: dict[Entry, StoredPhoto] = {}
    for entry in () if member.is_protected else new:
        if same := next((photo for photo in old if is_same_file(photo.source, path_of(entry))), None):
            replaced[entry] = old.pop(old.index(same))
    # If a listed photo could not be read, any old photo may be that one, so none is erased.
    old = [] if member.refused or member.is_protected else [photo for photo in old if photo.from_list]
    for entry in new:
        before = replaced.get(entry) or (old.pop(0) if old else None)
        found.new_photos[entry] = Change(
            "photo_replaced" if before else "photo_added" if person else "joined",
            person.name if person else names.tidy(entry.name),
            entry.label or (person.label if person else None),
            path=path_of(entry),
            before=before.source if before else None,
            photo=before.id if before else None,
        )
        person = person or PersonRow(0, 0, names.tidy(entry.name))  # their next photo is merely added
    if person:
        found.old_photos += [
            (person.id, Change("photo_removed", person.name, person.label, photo.source, photo=photo.id))
            for photo in old
        ]


def _adopt(member: Member, found: Differences) -> None:
    """Mark what came from the list. A person is marked only if a photo agrees, as a name can be shared."""
    found.adopted_photos += [photo.id for photo in member.still_listed if not photo.from_list]
    if member.person and not member.person.listed:
        if member.still_listed:
            found.adopted_people.append(member.person.id)
        else:
            found.unowned_people.add(member.person.id)


def _is_past(day: date | str | None, days_ago: int = 0) -> bool:
    return day is not None and str(day) < (results.today() - timedelta(days_ago)).isoformat()


def _some(everyone: Sequence[str]) -> str:
    return ", ".join(everyone[:5]) + (f" and {len(everyone) - 5:,} more" if len(everyone) > 5 else "")
