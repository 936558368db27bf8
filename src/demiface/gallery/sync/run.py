"""Carrying out the differences from a staff list. Each is a commit, so a later run finishes the job."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import groupby

from demiface.errors import GalleryError, UsageError
from demiface.gallery.check_ins import retention
from demiface.gallery.enrol.batch import Batch
from demiface.gallery.session import Session
from demiface.gallery.store import names, ownership, people
from demiface.gallery.store.records import Store
from demiface.gallery.sync.comparison import Allowed, Differences, compare
from demiface.gallery.sync.entries import consistent
from demiface.io.staff_lists import Entry, StaffList
from demiface.results import Change


def synchronise(
    session: Session,
    listed: StaffList,
    *,
    batch: Callable[[], Batch],
    forget: Callable[[], None],
    erase: bool | Callable[[list[Change]], bool],
    dry_run: bool,
    allowed: Allowed,
    on_change: Callable[[Change], None],
    progress: Callable[[list[Entry]], Iterable[Entry]],
) -> list[Change]:
    """What `Gallery.sync` does. `forget` drops from memory what has been erased."""
    listed = consistent(listed)
    allowed = replace(allowed, many_leavers=allowed.many_leavers or dry_run)
    found = compare(session.store() if session.exists() else None, listed, batch, allowed)
    if dry_run:
        changes: Iterable[Change] = found.changes
    elif found.erasures and not (erase(found.erasures) if callable(erase) else erase):
        raise UsageError("not_confirmed", "Erasing was not confirmed, so nothing was changed.")
    else:
        changes = apply(session.store(create=True), found, batch, progress)
    done = []
    for change in changes:
        done.append(change)
        on_change(change)
    if found.erasures and not dry_run:
        forget()
    return done


def apply(
    store: Store,
    found: Differences,
    batch: Callable[[], Batch],
    progress: Callable[[list[Entry]], Iterable[Entry]],
) -> Iterator[Change]:
    """Each change, once it is on disk. `batch` loads the models, so it is called only for new photos."""
    enrolment = batch() if found.new_photos else None  # before anything is erased, since it may fail
    retention.drop_old(store)
    ownership.give_to_list(store, found.adopted_people, found.adopted_photos)
    yield from found.refused
    for person, change in found.leavers.items():
        with _unless_gone():
            people.remove(store, person)
            yield change
    for person, changed in groupby(found.details, lambda pair: pair[0]):
        changes = [change for _, change in changed]
        with _unless_gone():
            people.update(store, person, {change.change: change.after for change in changes})
            yield from changes
    refused: set[str] = set()
    for change in _enrolled(enrolment, found, progress) if enrolment else ():
        refused |= {names.key(change.person)} if change.error else set()
        yield change
    for person, change in found.old_photos:
        if names.key(change.person) not in refused:
            with _unless_gone():
                people.remove(store, person, change.photo, keep_person=True)
                yield change


def _enrolled(
    batch: Batch, found: Differences, progress: Callable[[list[Entry]], Iterable[Entry]]
) -> Iterator[Change]:
    planned = found.new_photos
    outdated = [*planned.values(), *(change for _, change in found.old_photos)]
    batch.outdated = frozenset(change.photo for change in outdated if change.photo)
    batch.replaced = lambda entry: planned[entry].photo
    waiting: set[str] = set()  # joiners of whom no photo is stored yet
    for line, change in zip(batch.enrol(progress(list(planned))), planned.values(), strict=True):
        key = names.key(change.person)
        if change.change == "joined":
            waiting.add(key)
        if line.error:
            yield replace(change, change="refused", before=None, photo=None, error=line.error)
        else:
            if line.person_id in found.unowned_people:
                ownership.give_to_list(batch.session.store(), [line.person_id], [])
            yield replace(
                change, change="joined" if key in waiting else change.change, warnings=line.warnings
            )
            waiting.discard(key)


@contextmanager
def _unless_gone() -> Iterator[None]:
    """Somebody else may have erased the person or the photo since the comparison."""
    try:
        yield
    except GalleryError as error:
        if error.code not in ("no_such_person", "no_such_photo", "last_photo"):
            raise
