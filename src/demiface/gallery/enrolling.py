"""Storing a batch of photos, each in a commit of its own, and reviewing them."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace

from demiface import batch
from demiface.batch import Job, Look, Plan
from demiface.errors import GalleryError, UsageError
from demiface.gallery.review import review
from demiface.gallery.session import Session
from demiface.recipes import Recipe
from demiface.results import Enrolment, Result
from demiface.sources import Source
from demiface.store import names
from demiface.store.records import NewPhoto, State, Store, StoredPhoto
from demiface.types import Problem

# Photos are reviewed in groups, which end with a person if they can, so that a stray is seen among its peers.
GROUP_SIZE = 64
LARGEST_GROUP = 96


@dataclass(frozen=True, eq=False)
class _Entry:
    """`look` has a sighting only while the photo still awaits its review."""

    name: str
    look: Look
    stored: StoredPhoto | None = None
    added: bool = False

    def line(self, plan: Plan, warnings: dict[int, tuple[Problem, ...]]) -> Enrolment:
        if (photo := self.stored) is None:
            return Enrolment(self.look.name, plan.recipe, self.look.error, (), self.name)
        faces = (Result(plan.recipe, photo.box, photo.occlusion),)
        found = warnings.get(photo.id, ())
        return Enrolment(
            self.look.name, plan.recipe, None, faces, photo.name, photo.person, photo.id, self.added, found
        )


def enrol(
    session: Session, pairs: Iterable[tuple[str, Source]], plan: Plan, executor: Executor | None
) -> Iterator[Enrolment]:
    group: list[_Entry] = []
    for name, look, known in _looks(session, pairs, plan, executor):
        if len(group) >= LARGEST_GROUP or (len(group) >= GROUP_SIZE and name != group[-1].name):
            yield from _reviewed(session, group, plan)
            group = []
        if not look.sightings:
            group.append(_Entry(name, look, known.get(look.digest)))
            continue
        try:
            group.append(_stored(session, name, look, plan))
        except GalleryError:  # a full disk, say: tell what was stored, which the next run will review
            yield from (entry.line(plan, {}) for entry in group)
            raise
    yield from _reviewed(session, group, plan)


def _looks(
    session: Session, pairs: Iterable[tuple[str, Source]], plan: Plan, executor: Executor | None
) -> Iterator[tuple[str, Look, dict[bytes, StoredPhoto]]]:
    """A photo that is stored and has passed its review is only hashed, so a second run is quick."""
    sent: deque[tuple[str, dict[bytes, StoredPhoto]]] = deque()

    def jobs() -> Iterator[Job]:
        last: tuple[str, dict[bytes, StoredPhoto]] = ("", {})
        for name, source in pairs:
            try:
                name = names.tidy(name)
            except UsageError as error:
                sent.append((str(name)[: names.MAX_NAME_LENGTH], {}))
                yield Job(replace(source, content=Problem(error.code, error.message)), plan)
                continue
            if name != last[0]:
                last = name, session.store().photos_of(name)
            sent.append(last)
            yield Job(source, plan, frozenset(digest for digest, photo in last[1].items() if photo.reviewed))

    for look in batch.run(jobs(), executor):
        name, known = sent.popleft()
        yield name, look, known


def _stored(session: Session, name: str, look: Look, plan: Plan) -> _Entry:
    def add(store: Store, _: Recipe, state: State, looks: Sequence[Look]) -> tuple[StoredPhoto, bool]:
        face = looks[0].sightings[0]
        return store.add(
            state.edition.id, name, NewPhoto(look.name, look.digest, face.box, face.crop, face.template)
        )

    return _Entry(name, look, *session.attempt([look], plan.recipe, add))


def _reviewed(session: Session, group: list[_Entry], plan: Plan) -> Iterator[Enrolment]:
    due = [(entry.stored, entry.look) for entry in group if entry.stored and entry.look.sightings]

    def work(
        store: Store, recipe: Recipe, state: State, looks: Sequence[Look]
    ) -> dict[int, tuple[Problem, ...]]:
        photos = [(photo, look.sightings[0].template) for (photo, _), look in zip(due, looks, strict=True)]
        found = review(session.indexes.in_parts(store, recipe, state), photos)
        warnings = {photo.id: problems for (photo, _), problems in zip(due, found, strict=True)}
        # A photo with a warning stays unreviewed, so that the next run repeats the warning.
        store.mark_reviewed([photo for photo, problems in warnings.items() if not problems])
        return warnings

    warnings = session.attempt([look for _, look in due], plan.recipe, work) if due else {}
    return (entry.line(plan, warnings) for entry in group)
