"""A batch of photos: analysed, judged in groups, stored each in a commit of its own, and reviewed."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, field, replace
from pathlib import Path

from demiface.errors import GalleryError, UsageError
from demiface.gallery import namesakes
from demiface.gallery.review import Reviewed, review
from demiface.gallery.session import Session
from demiface.gallery.store import names, people, photos
from demiface.gallery.store.photos import NewPhoto, StoredPhoto
from demiface.gallery.store.records import State, Store
from demiface.gallery.store.rows import PersonRow
from demiface.io.sources import Source, source_of
from demiface.io.staff_lists import Entry
from demiface.parallel import batch
from demiface.parallel.batch import Analysis, Job, Plan
from demiface.pipeline import Recipe
from demiface.results import Enrolment, EnrolmentWarning, Result
from demiface.scoring import decision
from demiface.types import Box, Problem, Template

# Photos are judged in groups, which end with a person if they can, so that a stray is seen among its peers.
GROUP_SIZE = 64
LARGEST_GROUP = 96
LEAST_OVERLAP = 0.5
"""A face is the chosen one if its box and the given box share this much of their union."""


@dataclass(eq=False)
class _Item:
    """One entry on its way. `analysis` has a face only while the photo is new, or still awaits its review."""

    entry: Entry
    name: str
    source: Source
    known: list[StoredPhoto] = field(default_factory=list)
    analysis: Analysis = field(init=False)
    person: PersonRow | None = None
    stored: StoredPhoto | None = None
    added: bool = False
    warnings: tuple[EnrolmentWarning, ...] = ()

    def refuse(self, problem: Problem) -> None:
        self.analysis = replace(self.analysis, error=problem, faces=(), digest=b"")

    def line(self, recipe: str) -> Enrolment:
        path, photo, person = self.analysis.name, self.stored, self.person
        if photo is None or person is None:
            return Enrolment(path, recipe, self.analysis.error, (), self.name, label=self.entry.label)
        face = Result(recipe, photo.box, photo.occlusion, quality=photo.quality)
        return Enrolment(
            path,
            recipe,
            None,
            (face,),
            person.name,
            person.id,
            photo.id,
            self.added,
            self.warnings,
            person.label,
        )


@dataclass
class Batch:
    """`outdated` are stored photos that no longer count, and `replaced` gives the one an entry erases."""

    session: Session
    plan: Plan
    executor: Executor | None
    outdated: frozenset[int] = frozenset()
    replaced: Callable[[Entry], int | None] = lambda _: None
    _mixed_folders: set[str] = field(default_factory=set)

    def enrol(self, entries: Iterable[Entry]) -> Iterator[Enrolment]:
        group: list[_Item] = []
        for item in self._analysed(entries):
            if len(group) >= LARGEST_GROUP or (len(group) >= GROUP_SIZE and item.name != group[-1].name):
                yield from self._finished(group)
                group = []
            group.append(item)
        yield from self._finished(group)

    def _analysed(self, entries: Iterable[Entry]) -> Iterator[_Item]:
        """A photo that is stored and has passed its review is only hashed, so a second run is quick."""
        sent: deque[_Item] = deque()

        def jobs() -> Iterator[Job]:
            last: tuple[str, list[StoredPhoto]] = ("", [])
            for entry in entries:
                item = _Item(entry, str(entry.name)[: names.MAX_NAME_LENGTH], source_of(entry.photo))
                sent.append(item)
                try:
                    item.name = names.tidy(entry.name)
                    people.stored_details(entry.details)
                except UsageError as error:
                    yield Job(replace(item.source, content=Problem(error.code, error.message)), self.plan)
                    continue
                if item.name != last[0]:
                    last = item.name, _photos_of(self.session.store(), item.name)
                item.known = last[1]
                plan = replace(self.plan, face=None, one=False, purpose="check") if entry.box else self.plan
                yield Job(item.source, plan, frozenset(one.digest for one in item.known if one.reviewed))

        for analysis in batch.run(jobs(), self.executor):
            item = sent.popleft()
            item.analysis = _with_face_at(item.entry.box, analysis, self.plan) if item.entry.box else analysis
            item.stored = next((one for one in item.known if one.digest == analysis.digest), None)
            if item.analysis.faces and not item.stored and (problem := _unfit(item.analysis)):
                item.refuse(problem)
            yield item

    def _finished(self, group: list[_Item]) -> Iterator[Enrolment]:
        listed = [item for item in group if item.entry.listed_in and item.analysis.faces and not item.stored]
        self._with_templates(listed, self._refuse_namesakes)
        for done, item in enumerate(group):
            try:
                if item.analysis.faces:
                    self._with_templates([item], self._store)
                elif item.stored:
                    item.person = _with_details(self.session.store(), item)
            except GalleryError:  # a full disk, say: tell what was stored, which the next run will review
                yield from (item.line(self.plan.recipe.name) for item in group[:done])
                raise
        self._with_templates([item for item in group if item.stored and item.analysis.faces], self._review)
        yield from (item.line(self.plan.recipe.name) for item in group)

    def _with_templates(
        self, items: list[_Item], work: Callable[[Store, Recipe, State, list[_Item], list[Template]], None]
    ) -> None:
        """The templates are made again if a rebuild has changed the recipe meanwhile."""

        def attempt(store: Store, recipe: Recipe, state: State, analyses: Sequence[Analysis]) -> None:
            work(store, recipe, state, items, [analysis.faces[0].template for analysis in analyses])

        if items:
            self.session.attempt([item.analysis for item in items], self.plan, attempt)

    def _refuse_namesakes(
        self, store: Store, recipe: Recipe, state: State, items: list[_Item], templates: list[Template]
    ) -> None:
        offered: dict[str, dict[_Item, Template]] = defaultdict(dict)
        for item, template in zip(items, templates, strict=True):
            offered[names.key(item.name)][item] = template
        strangers, judged = [], 0
        for key, theirs in offered.items():
            (first, *_), faces = (own := list(theirs)), list(theirs.values())
            if first.entry.listed_in == "table":
                known = namesakes.PackedFace.stored(store, state.version.id, self._still_counting(store, own))
                strangers += [own[place] for place in namesakes.strangers_among(recipe, known, faces)]
                judged += len(own) - (not known)
            # Classic takes one person's photos from several cameras for several people, so it speaks only
            # when the whole list is one folder.
            elif (recipe.name == "deep" or len(offered) == 1) and namesakes.are_several_people(recipe, faces):
                self._mixed_folders.add(key)
        if recipe.name == "deep" or len(strangers) <= max(
            namesakes.FEW_STRAYS, namesakes.MOST_STRAYS * judged
        ):
            for item in strangers:
                item.refuse(_namesake(item.name))
        for key in self._mixed_folders.intersection(offered):
            for item in offered[key]:
                item.refuse(_mixed_folder(item.name))

    def _still_counting(self, store: Store, own: list[_Item]) -> list[StoredPhoto]:
        """The person's stored photos, but for those whose file has been overwritten."""
        return [
            photo
            for photo in _photos_of(store, own[0].name)
            if photo.quality.usable
            and photo.id not in self.outdated
            and not any(namesakes.is_same_file(photo.source, item.source.name) for item in own)
        ]

    def _store(
        self, store: Store, _: Recipe, state: State, items: list[_Item], templates: list[Template]
    ) -> None:
        (item,), (template,) = items, templates
        new = NewPhoto(item.analysis.name, item.analysis.digest, item.analysis.faces[0].box, template)
        with store.database.writing():
            stored = photos.add(store, state.version.id, item.name, new, self.replaced(item.entry))
            person = people.update(store, item.name, item.entry.details)
        (item.stored, item.added), item.person = stored, person

    def _review(
        self, store: Store, recipe: Recipe, state: State, items: list[_Item], templates: list[Template]
    ) -> None:
        due = [
            Reviewed(item.person.name, item.stored, template, isinstance(item.source.content, Path))
            for item, template in zip(items, templates, strict=True)
            if item.stored and item.person
        ]
        found = review(self.session.indexes.current(store, recipe, state), due, self.outdated)
        for item, warnings in zip(items, found, strict=True):
            item.warnings = warnings
        # A photo with a warning stays unreviewed, so that the next run repeats the warning.
        photos.mark_reviewed(store, [item.stored.id for item in items if item.stored and not item.warnings])


def _photos_of(store: Store, name: str) -> list[StoredPhoto]:
    """A damaged one is left out, so that enrolling its file again mends it."""
    with store.database.reading():
        person = store.named(name)
        return [photo for photo in photos.of(store, person.id) if not photo.is_damaged] if person else []


def _with_details(store: Store, item: _Item) -> PersonRow:
    """Writes only if the list says something new."""
    person, details = store.require(item.name), people.stored_details(item.entry.details)
    is_same = all(getattr(person, key) == value for key, value in details.items())
    return person if is_same else people.update(store, item.name, details)


def _unfit(photo: Analysis) -> Problem | None:
    """Why this face could support no match."""
    template = photo.faces[0].template
    problem = decision.gate(template.face.quality, template.conditions)
    return Problem("poor_photo", problem.message) if problem and not template.face.quality.usable else problem


def _with_face_at(box: Box, photo: Analysis, plan: Plan) -> Analysis:
    if not photo.faces:
        return photo
    face = max(photo.faces, key=lambda face: _overlap(face.box, box))
    if _overlap(face.box, box) < LEAST_OVERLAP:
        return Analysis(photo.name, Problem("no_face", "There is no face at the chosen place in the photo."))
    return replace(photo, faces=batch.detected_faces(plan, [face.box], [face.analysis]))


def _overlap(first: Box, second: Box) -> float:
    def area(left: int, top: int, right: int, bottom: int) -> int:
        return max(0, right - left) * max(0, bottom - top)

    shared = area(*map(max, first[:2], second[:2]), *map(min, first[2:], second[2:]))
    return shared / max(1, area(*first) + area(*second) - shared)


def _namesake(name: str) -> Problem:
    return Problem(
        "different_faces",
        f"This is not the face in the other photos of {name}. If they are namesakes, give each a `person` of "
        "their own, such as a staff number, and put the name in a column `label`.",
    )


def _mixed_folder(name: str) -> Problem:
    return Problem(
        "different_faces",
        f"The folder {name} seems to hold several people, who would all get that name. "
        "Give the folder in which each person has a folder or a photo of their own.",
    )
