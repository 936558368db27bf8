"""The methods of a Gallery that need no models: managing people, the log, exports and backups."""

from __future__ import annotations

import os
from collections.abc import Mapping
from datetime import date, datetime
from enum import Enum
from typing import TYPE_CHECKING, Any, BinaryIO, Final

from demiface.errors import UsageError
from demiface.gallery import export
from demiface.gallery.check_ins import attendance, corrections, queries, recording, retention
from demiface.gallery.check_ins.attendance import Attendance
from demiface.gallery.name_search import NameSearch
from demiface.gallery.session import Session
from demiface.gallery.store import backups, files, names, people, schema, without_photo
from demiface.gallery.store.log_blocks import Direction, How
from demiface.gallery.store.records import Stale, Who
from demiface.gallery.store.rows import Damaged
from demiface.results import CheckIn, Erasure, PeoplePage, Person

if TYPE_CHECKING:
    from demiface.gallery.check_ins.forwarding import Forwarder


class _Keep(Enum):
    KEEP = "as it is"


_KEEP: Final = _Keep.KEEP


class GalleryManagement:
    """The base class of Gallery. In every method, `who` is a person's name or their integer id."""

    def __init__(self, session: Session) -> None:
        self._session, self._name_search = session, NameSearch()

    def __len__(self) -> int:
        return self._session.store().state().people if self._session.exists() else 0

    def __bool__(self) -> bool:
        return True

    def __contains__(self, name: str) -> bool:
        return self._session.exists() and self._session.store().find(names.tidy(name)) is not None

    def person(self, who: Who) -> Person:
        store = self._session.store()
        with store.database.reading():
            return people.with_photos(store, store.require(who))

    def people(self) -> list[Person]:
        """Everyone, sorted by their label or, if they have none, by their name."""
        return list(self.find_people(limit=None).people)

    def find_people(self, search: str = "", *, offset: int = 0, limit: int | None = 50) -> PeoplePage:
        """A page of the people whose name or label contains each word of `search`, in any case or accents."""
        if offset < 0 or (limit or 0) < 0:
            raise UsageError("bad_option", "A page's offset and limit cannot be negative.")
        if not self._session.exists():
            return PeoplePage((), 0)
        store = self._session.store()
        with store.database.reading():
            found = self._name_search.find(store, search)
            return PeoplePage(tuple(map(self.person, found[offset:][:limit])), len(found))

    def picture(self, who: Who, photo: int) -> bytes:
        """The stored picture of one of this person's photos, as a PNG file."""
        store = self._session.store()
        with store.database.reading():
            try:
                return store.crop_row(people.require_photo(self.person(who), photo)).png
            except Stale:
                raise Damaged("The list of photos is damaged.") from None

    def add_person(
        self,
        name: str,
        *,
        label: str | None = None,
        consent: date | str | None = None,
        expires: date | str | None = None,
    ) -> Person:
        """Add a person without a photo. They cannot be recognised, but `record` can check them in."""
        # Checked first, so that a mistake leaves no file behind.
        name = names.tidy(name)
        details = people.stored_details({"label": label, "consent": consent, "expires": expires})
        store = self._session.store(create=True)
        return people.with_photos(store, without_photo.add(store, name, details))

    def update(
        self,
        who: Who,
        *,
        name: str | _Keep = _KEEP,
        label: str | _Keep | None = _KEEP,
        consent: date | str | _Keep | None = _KEEP,
        expires: date | str | _Keep | None = _KEEP,
        merge: bool = False,
    ) -> Person:
        """Change the given details, all of them or none. A value of None clears a detail.

        A name that someone else has is an error, unless `merge` is set, which joins the two people.
        """
        given = {"name": name, "label": label, "consent": consent, "expires": expires}
        store = self._session.store()
        with store.database.writing():
            changes = {key: value for key, value in given.items() if value is not _KEEP}
            return people.with_photos(store, people.update(store, who, changes, merge))

    def rename(self, old: Who, new: str, *, merge: bool = False) -> Person:
        return self.update(old, name=new, merge=merge)

    def merge(self, one: Who, other: Who, *, dry_run: bool = False, **changes: date | str | None) -> Person:
        """Join two entries of the same person. The entry with a staff number is kept, or else `other`.

        `changes` are as for `update`, and replace the details that would be kept. A `dry_run` returns the
        result without storing it.
        """
        return people.merge(self._session.store(), one, other, changes, dry_run)

    def undo_enrolment(
        self, who: Who, photo: int | None, changed: Mapping[str, tuple[Any, Any]], keep_person: bool = False
    ) -> Erasure:
        """Erase an enrolment's photo and restore its details. `changed` maps each detail to (old, new)."""
        erasure = people.undo_enrolment(self._session.store(), who, photo, changed, keep_person)
        self._drop_erased()
        return erasure

    def remove(self, who: Who, *, photo: int | None = None, keep_person: bool = False) -> Erasure:
        """Erase a person, or one of their photos.

        Erasing their last photo erases the person too. With `keep_person`, that is an error instead.
        """
        erasure = people.remove(self._session.store(), who, photo, keep_person)
        self._drop_erased()
        return erasure

    def record(
        self,
        who: Who,
        time: datetime | None = None,
        *,
        door: str | None = None,
        direction: Direction | None = None,
        how: How = "reception",
    ) -> CheckIn | None:
        """Check this person in, now or at `time`. Returns the entry, or None if they are not in the gallery.

        Sightings at one door under five minutes apart share an entry, so an earlier entry may be returned.
        """
        return recording.record(self._session.store(), who, time, door=door, direction=direction, how=how)

    def log(
        self,
        person: Who | None = None,
        *,
        since: date | None = None,
        until: date | None = None,
        after: int | None = None,
        limit: int | None = None,
    ) -> list[CheckIn]:
        """The log's entries, oldest first. `limit` keeps only the latest ones.

        `since` and `until` are datetimes, or dates that stand for whole local days. With `after`, it returns
        the entries with a higher id, in order of id, and `limit` keeps the first ones.
        """
        if not self._session.exists():
            return []
        store = self._session.store()
        return queries.entries(store, person, since=since, until=until, after=after, limit=limit)

    def confirm(self, entry: int) -> CheckIn:
        """Make the `seen` entry with this id a check-in, at its own time and door. It gets a new id."""
        return corrections.confirm(self._session.store(), entry)

    def withdraw(self, entry: int) -> CheckIn:
        """Erase the log's entry with this id, and return it."""
        return corrections.withdraw(self._session.store(), entry)

    def attendance(self, *, since: date | None = None, until: date | None = None) -> Attendance:
        """A row for each person and local day. A night shift belongs to the day on which it began."""
        if not self._session.exists():
            return Attendance()
        return attendance.attendance(self._session.store(), since, until)

    def present(self) -> list[CheckIn]:
        """Who is in: each person's last check-in, if it is not `out` and is under 16 hours old."""
        return attendance.present(self._session.store()) if self._session.exists() else []

    def forwarder(self, url: str, secret: str, *, after: int = 0, plain_http: bool = False) -> Forwarder:
        """A Forwarder, whose `run` posts each check-in not yet accepted by `url`, signed with `secret`."""
        # Imported here, because the HTTP and TLS libraries would slow the start of every search.
        from demiface.gallery.check_ins.forwarding import Forwarder
        from demiface.io.webhooks import Receiver

        receiver = Receiver(url, secret, plain_http)
        return Forwarder(self._session.store(), receiver, after)

    @property
    def doubts_clock(self) -> bool:
        """Whether overdue entries of the log are being kept, because the clock has jumped ahead."""
        return self._session.exists() and retention.holds_overdue(self._session.store())

    def trust_clock(self) -> None:
        """Confirm that today's date is right, and erase the overdue entries of the log."""
        retention.trust_clock(self._session.store())

    @property
    def log_days(self) -> int:
        return retention.days_kept(self._session.store()) if self._session.exists() else schema.LOG_DAYS

    def keep_log(self, days: int) -> None:
        """Keep the log for this many days from now on, and erase older entries."""
        retention.keep(self._session.store(), days)

    def export(self, who: Who, file: str | os.PathLike[str] | BinaryIO) -> Person:
        """Write all that is stored about this person as a zip file."""
        return export.export(self._session.store(), who, file)

    def backup(self, file: str | os.PathLike[str]) -> None:
        """Write a verified copy. An existing file is replaced only if it is an earlier backup."""
        backups.back_up(self._session.store().database, files.path_of(file))

    def _drop_erased(self) -> None:
        """Remove what has been erased from this process's memory too."""
        self._session.indexes.drop_erased()
        with self._session.store().database.reading():
            self._name_search.forget()
