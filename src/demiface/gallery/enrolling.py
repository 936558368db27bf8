"""Storing a batch of photos, each in a commit of its own, and reviewing them."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace

from demiface.errors import GalleryError, UsageError
from demiface.gallery.review import review
from demiface.gallery.session import Session
from demiface.gallery.store import names
from demiface.gallery.store.records import NewPhoto, State, Store, StoredPhoto
from demiface.io.sources import Source
from demiface.parallel import batch
from demiface.parallel.batch import Analysis, Job, Plan
from demiface.pipeline import Recipe
from demiface.results import Enrolment, Result
from demiface.scoring import decision
from demiface.types import Problem

# Photos are reviewed in groups, which end with a person if they can, so that a stray is seen among its peers.
GROUP_SIZE = 64
LARGEST_GROUP = 96


@dataclass(frozen=True, eq=False)
class _Entry:
    """`analysis` has a sighting only while the photo still awaits its review."""

    name: str
    analysis: Analysis
    stored: StoredPhoto | None = None
    added: bool = False

    def line(self, plan: Plan, warnings: dict[int, tuple[Problem, ...]]) -> Enrolment:
        if (photo := self.stored) is None:
            return Enrolment(self.analysis.name, plan.recipe.name, self.analysis.error, (), self.name)
        faces = (Result(plan.recipe.name, photo.box, photo.occlusion, quality=photo.quality),)
        found = warnings.get(photo.id, ())
        return Enrolment(
            self.analysis.name,
            plan.recipe.name,
            None,
            faces,
            photo.name,
            photo.person,
            photo.id,
            self.added,
            found,
        )


def enrol(
    session: Session, pairs: Iterable[tuple[str, Source]], plan: Plan, executor: Executor | None
) -> Iterator[Enrolment]:
    group: list[_Entry] = []
    for name, analysis, known in _analyses(session, pairs, plan, executor):
        if len(group) >= LARGEST_GROUP or (len(group) >= GROUP_SIZE and name != group[-1].name):
            yield from _reviewed(session, group, plan)
            group = []
        if not analysis.faces:
            group.append(_Entry(name, analysis, known.get(analysis.digest)))
            continue
        try:
            group.append(_stored(session, name, analysis, plan))
        except GalleryError:  # a full disk, say: tell what was stored, which the next run will review
            yield from (entry.line(plan, {}) for entry in group)
            raise
    yield from _reviewed(session, group, plan)


def _analyses(
    session: Session, pairs: Iterable[tuple[str, Source]], plan: Plan, executor: Executor | None
) -> Iterator[tuple[str, Analysis, dict[bytes, StoredPhoto]]]:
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

    for analysis in batch.run(jobs(), executor):
        name, known = sent.popleft()
        yield name, _gated(analysis), known


def _gated(photo: Analysis) -> Analysis:
    """A face that could support no match is refused."""
    if not photo.faces:
        return photo
    template = photo.faces[0].template
    problem = decision.gate(template.face.quality, template.conditions)
    if problem and not template.face.quality.usable:
        problem = Problem("poor_photo", problem.message)
    return replace(photo, error=problem, faces=(), digest=b"") if problem else photo


def _stored(session: Session, name: str, analysis: Analysis, plan: Plan) -> _Entry:
    def add(store: Store, _: Recipe, state: State, analyses: Sequence[Analysis]) -> tuple[StoredPhoto, bool]:
        face = analyses[0].faces[0]
        return store.add(
            state.version.id, name, NewPhoto(analysis.name, analysis.digest, face.box, face.template)
        )

    return _Entry(name, analysis, *session.attempt([analysis], plan, add))


def _reviewed(session: Session, group: list[_Entry], plan: Plan) -> Iterator[Enrolment]:
    due = [(entry.stored, entry.analysis) for entry in group if entry.stored and entry.analysis.faces]

    def work(
        store: Store, recipe: Recipe, state: State, analyses: Sequence[Analysis]
    ) -> dict[int, tuple[Problem, ...]]:
        photos = [
            (photo, analysis.faces[0].template) for (photo, _), analysis in zip(due, analyses, strict=True)
        ]
        found = review(session.indexes.current(store, recipe, state), photos)
        warnings = {photo.id: problems for (photo, _), problems in zip(due, found, strict=True)}
        # A photo with a warning stays unreviewed, so that the next run repeats the warning.
        store.mark_reviewed([photo for photo, problems in warnings.items() if not problems])
        return warnings

    warnings = session.attempt([analysis for _, analysis in due], plan, work) if due else {}
    return (entry.line(plan, warnings) for entry in group)
