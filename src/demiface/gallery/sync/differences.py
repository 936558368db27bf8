"""What a gallery and a staff list each hold under one name, and the changes that would make them match."""

from __future__ import annotations

from dataclasses import dataclass, field

from demiface.gallery.store import names
from demiface.gallery.store.photos import StoredPhoto
from demiface.gallery.store.rows import PersonRow
from demiface.io.sources import source_of
from demiface.io.staff_lists import Entry
from demiface.results import Change
from demiface.types import Problem


@dataclass
class Differences:
    """The changes to make, each with the person's id or with the entry to enrol.

    A sync erases only people and photos that are marked as coming from a list. `adopted_people` and
    `adopted_photos` are the ids to mark now. `unowned_people` are marked once a listed photo is stored.
    """

    refused: list[Change] = field(default_factory=list)
    leavers: dict[int, Change] = field(default_factory=dict)
    details: list[tuple[int, Change]] = field(default_factory=list)
    new_photos: dict[Entry, Change] = field(default_factory=dict)
    old_photos: list[tuple[int, Change]] = field(default_factory=list)
    adopted_people: list[int] = field(default_factory=list)
    adopted_photos: list[int] = field(default_factory=list)
    unowned_people: set[int] = field(default_factory=set)

    @property
    def erasures(self) -> list[Change]:
        """The changes that the user must confirm. Replacing a photo by a new one is not among them."""
        return [*self.leavers.values(), *(change for _, change in self.old_photos)]

    @property
    def changes(self) -> list[Change]:
        details = (change for _, change in self.details)
        old_photos = (change for _, change in self.old_photos)
        return [*self.refused, *self.leavers.values(), *details, *self.new_photos.values(), *old_photos]


@dataclass(eq=False)
class Member:
    """One name, as the gallery holds it and as the list gives it. Either side may be empty.

    `digests` has each of the list's entries, with its photo's hash or the reason why it is refused.
    `is_protected` means that one of the stored photos is now listed under another name.
    """

    person: PersonRow | None = None
    stored: list[StoredPhoto] = field(default_factory=list)
    digests: dict[Entry, bytes | Problem] = field(default_factory=dict)
    is_protected: bool = False

    @property
    def first(self) -> Entry:
        """The first entry. Its label and dates are the same as those of the others."""
        return next(iter(self.digests))

    @property
    def still_listed(self) -> list[StoredPhoto]:
        return [photo for photo in self.stored if photo.digest in self.digests.values()]

    @property
    def new(self) -> list[Entry]:
        """One entry for each readable photo that is not stored."""
        held = {photo.digest for photo in self.stored if not photo.is_damaged}
        new = {
            one: entry for entry, one in self.digests.items() if isinstance(one, bytes) and one not in held
        }
        return list(new.values())

    @property
    def refused(self) -> dict[Entry, Problem]:
        return {entry: one for entry, one in self.digests.items() if isinstance(one, Problem)}


def path_of(entry: Entry) -> str:
    return source_of(entry.photo).name


def refusal_of(entry: Entry, problem: Problem) -> Change:
    return Change("refused", entry.name[: names.MAX_NAME_LENGTH], entry.label, path_of(entry), error=problem)
