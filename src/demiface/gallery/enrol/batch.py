"""Enrolling a batch of photos.

Each photo is analysed, compared with the others of its person, stored in a commit of its own, and then
reviewed for warnings.
"""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path

from demiface import pipeline
from demiface.errors import GalleryError, UsageError
from demiface.executors import batch
from demiface.executors.batch import Job
from demiface.gallery.enrol import namesakes
from demiface.gallery.enrol.namesakes import PHOTOS_COMPARED, PackedFace
from demiface.gallery.enrol.review import Lookalike, Reviewed, lookalike_in, review
from demiface.gallery.index import Index
from demiface.gallery.session import Session
from demiface.gallery.store import names, people, photos
from demiface.gallery.store.photos import NewPhoto, StoredPhoto
from demiface.gallery.store.records import Stale, State, Store
from demiface.gallery.store.rows import PersonRow
from demiface.geometry import overlap
from demiface.io.sources import Source, source_of
from demiface.io.staff_lists import Entry
from demiface.pipeline import Recipe
from demiface.pipeline.clearance import why_not_clear
from demiface.pipeline.photo import LEAST_OVERLAP, Analysis, Plan, detected_faces
from demiface.results import Enrolment, EnrolmentWarning, Result
from demiface.scoring import policy
from demiface.types import SEARCH_FALSE_MATCH, Box, Outcome, Problem, Template

# Photos are compared in groups. A group grows past GROUP_SIZE to keep one person's photos together, so that
# someone else's photo among them stands out.
GROUP_SIZE = 64
LARGEST_GROUP = 96


@dataclass(eq=False)
class Item:
    """The state of one entry during enrolment.

    `known` are the person's photos from before the batch. `analysis` has a face only if the photo is new or
    has not passed its review. `judged_with` holds the ids of the person's photos that this one was compared
    with, and of those that the batch has stored since.
    """

    entry: Entry
    name: str
    source: Source
    known: list[StoredPhoto] = field(default_factory=list)
    analysis: Analysis = field(init=False)
    judged_with: set[int] = field(default_factory=set)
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
    """`outdated` are photos that a sync will erase. `replaced` gives the one that an entry replaces.

    With `force`, a face is stored even if it does not fit the person's others.
    """

    session: Session
    plan: Plan
    executor: Executor | None
    force: bool = False
    outdated: frozenset[int] = frozenset()
    replaced: Callable[[Entry], int | None] = lambda _: None
    _mixed_folders: set[str] = field(default_factory=set)

    def enrol(self, entries: Iterable[Entry]) -> Iterator[Enrolment]:
        group: list[Item] = []
        for item in self._analysed(entries):
            if len(group) >= LARGEST_GROUP or (len(group) >= GROUP_SIZE and item.name != group[-1].name):
                yield from self._finished(group)
                group = []
            group.append(item)
        yield from self._finished(group)

    def _analysed(self, entries: Iterable[Entry]) -> Iterator[Item]:
        sent: deque[Item] = deque()

        def jobs() -> Iterator[Job]:
            last: tuple[str, list[StoredPhoto]] = ("", [])
            for entry in entries:
                item = Item(entry, str(entry.name)[: names.MAX_NAME_LENGTH], source_of(entry.photo))
                sent.append(item)
                try:
                    item.name = names.tidy(entry.name)
                    people.stored_details(entry.details)
                except UsageError as error:
                    yield Job(replace(item.source, content=Problem(error.code, error.message)), self.plan)
                    continue
                if item.name != last[0]:
                    last = item.name, self._photos_of(self.session.store(), item.name)
                item.known = last[1]
                yield self._job(item)

        for analysis in batch.run(jobs(), self.executor):
            item = sent.popleft()
            item.analysis = _with_face_at(item.entry.box, analysis, self.plan) if item.entry.box else analysis
            item.stored = next((one for one in item.known if one.digest == item.analysis.digest), None)
            if item.stored and item.analysis.faces and not item.stored.shows(item.analysis.faces[0].box):
                self._settle_face(item, item.stored)
            if item.analysis.faces and not item.stored and (problem := _unfit(item.analysis)):
                item.refuse(problem)
            yield item

    def _job(self, item: Item) -> Job:
        """A photo that is stored and has passed its review gets no template, so a second run is quick."""
        plan, box = self.plan, item.entry.box
        settled = {
            one.digest: one.box
            for one in item.known
            if one.reviewed and not plan.require_clear and (box is None or one.shows(box))
        }
        if box:
            plan = replace(plan, face=None, one=False, purpose="check", require_clear=False)
        return Job(item.source, plan, settled)

    def _settle_face(self, item: Item, stored: StoredPhoto) -> None:
        """The photo is stored with another of its faces. Only an explicit choice replaces that face."""
        if item.entry.box or self.plan.face:
            item.stored = None
            return
        try:
            faces = pipeline.analyse([self.session.store().crop(stored.id)])
        except Stale:  # erased meanwhile
            item.stored = None
        else:
            item.analysis = replace(item.analysis, faces=detected_faces(self.plan, [stored.box], faces))

    def _finished(self, group: list[Item]) -> Iterator[Enrolment]:
        if not self.force:
            new = [item for item in group if item.analysis.faces and not item.stored]
            self._with_templates(new, self._refuse_strangers)
        for done, item in enumerate(group):
            try:
                if item.analysis.faces:
                    self._with_templates([item], self._store)
                elif item.stored:
                    item.person = self._with_details(self.session.store(), item)
            except GalleryError:  # such as a full disk: report what was stored, and the next run reviews it
                yield from (item.line(self.plan.recipe.name) for item in group[:done])
                raise
        self._with_templates([item for item in group if item.stored and item.analysis.faces], self._review)
        yield from (item.line(self.plan.recipe.name) for item in group)

    def _with_templates(
        self, items: list[Item], work: Callable[[Store, Recipe, State, list[Item], list[Template]], None]
    ) -> None:
        """Call `work` with the items' templates, which are remade if a rebuild has changed the recipe."""

        def attempt(store: Store, recipe: Recipe, state: State, analyses: Sequence[Analysis]) -> None:
            work(store, recipe, state, items, [analysis.faces[0].template for analysis in analyses])

        if items:
            self.session.attempt([item.analysis for item in items], self.plan, attempt)

    def _refuse_strangers(
        self, store: Store, recipe: Recipe, state: State, items: list[Item], templates: list[Template]
    ) -> None:
        offered: dict[str, dict[Item, Template]] = defaultdict(dict)
        refused: dict[Item, Problem] = {}
        for item, template in zip(items, templates, strict=True):
            if problem := self._name_in_doubt(store, recipe, state, item, template):
                refused[item] = problem
            else:
                offered[names.key(item.name)][item] = template
        for key, theirs in offered.items():
            held = self._photos_of(store, next(iter(theirs)).name)
            # A corrected photo comes first, since it takes the place of a known face.
            digests = {photo.digest for photo in held}
            own = sorted(theirs, key=lambda item: item.analysis.digest not in digests)
            known = self._faces_of(store, state, _to_compare(held, own))
            faces = [theirs[item] for item in own]
            strangers = [own[at] for at in namesakes.strangers_among(recipe, known, faces)]
            if own[0].entry.listed_in == "folder" and not known and len(own) >= 3:
                # A lone folder often holds everybody's photos. So in that case the classic recipe applies the
                # stricter test, although that can refuse one person's photos from different cameras.
                is_lone = recipe.name == "classic" and len(offered) == 1
                strays = (
                    namesakes.strangers_among(recipe, [], faces, namesakes.resembles)
                    if is_lone
                    else strangers
                )
                if len(strays) >= len(own) / 2:
                    self._mixed_folders.add(key)
            if key in self._mixed_folders:
                refused |= dict.fromkeys(own, _mixed_folder(own[0].name))
            else:
                refused |= {item: _stranger(item) for item in strangers}
            judged_with = {photo.id for photo in held}
            for item in own:
                item.judged_with = judged_with
        for item, problem in refused.items():
            item.refuse(problem)

    def _name_in_doubt(
        self, store: Store, recipe: Recipe, state: State, item: Item, template: Template
    ) -> Problem | None:
        """Why to refuse an entry that must match and does not, or whose new name is someone's label."""

        def faces_of(name: str) -> list[PackedFace]:
            return self._faces_of(store, state, _to_compare(self._photos_of(store, name), [item]))

        entry = item.entry
        if entry.listed_in:
            return None
        if store.named(item.name):
            in_doubt = entry.must_match and not _is_recognised(recipe, template, faces_of(item.name))
            return _stranger(item) if in_doubt else None
        # An entry that has its own label is meant to be a different person.
        holders = [] if entry.label else self._by_label.get(names.key(item.name), [])
        if holders and not any(namesakes.fits(recipe, template, faces_of(name)) for name in holders):
            return _stranger(item)
        if holders and entry.must_match:
            return Problem("name_taken", f"{item.name} is enrolled already, as {holders[0]}.")
        return None

    @cached_property
    def _by_label(self) -> dict[str, list[str]]:
        return people.by_label(self.session.store())

    def _store(
        self, store: Store, recipe: Recipe, state: State, items: list[Item], templates: list[Template]
    ) -> None:
        (item,), (template,) = items, templates
        photo, from_list = item.analysis, bool(item.entry.listed_in)
        new = NewPhoto(photo.name, photo.digest, photo.faces[0].box, template, from_list)
        recipe.reference  # noqa: B018 (before the file is locked, since the first time is slow)
        with store.database.writing():
            held = self._photos_of(store, item.name)
            # Under the lock, so that two writers cannot each give one name a face of their own.
            if not self.force and not item.stored and any(one.id not in item.judged_with for one in held):
                known = self._faces_of(store, state, _to_compare(held, items))
                if not namesakes.fits(recipe, template, known):
                    item.refuse(_stranger(item))
                    return
            stored = photos.add(store, state.version.id, item.name, new, self.replaced(item.entry))
            person = people.update(store, item.name, item.entry.details)
        (item.stored, item.added), item.person = stored, person
        item.judged_with.add(item.stored.id)

    def _review(
        self, store: Store, recipe: Recipe, state: State, items: list[Item], templates: list[Template]
    ) -> None:
        due = []
        for item, template in zip(items, templates, strict=True):
            assert item.stored is not None and item.person is not None
            held = _to_compare(self._photos_of(store, item.name), [item], self.outdated)
            others = list(zip(held, self._faces_of(store, state, held), strict=True))
            is_file = isinstance(item.source.content, Path)
            due.append(Reviewed(item.person.name, item.stored, template, is_file, others))
        found = review(recipe, due, self._lookalikes(self.session.indexes.current(store, recipe, state)))
        for item, warnings in zip(items, found, strict=True):
            item.warnings = warnings
        # A photo with a warning stays unreviewed, so that the next run repeats the warning.
        self._mark_reviewed(store, [item.stored.id for item in items if item.stored and not item.warnings])

    # DryRun overrides the methods below, and `_store`.

    def _photos_of(self, store: Store, name: str) -> list[StoredPhoto]:
        """A damaged one is left out, so that enrolling its file again mends it."""
        with store.database.reading():
            person = store.named(name)
            return [photo for photo in photos.of(store, person.id) if not photo.is_damaged] if person else []

    def _faces_of(self, store: Store, state: State, held: list[StoredPhoto]) -> list[PackedFace]:
        return PackedFace.stored(store, state.version.id, held)

    def _lookalikes(self, index: Index) -> Callable[[Reviewed], Lookalike | None]:
        return partial(lookalike_in, index)

    def _with_details(self, store: Store, item: Item) -> PersonRow:
        """The person with the entry's label and dates. It writes only if they differ from the stored ones."""
        person, details = store.require(item.name), people.stored_details(item.entry.details)
        is_same = all(getattr(person, key) == value for key, value in details.items())
        return person if is_same else people.update(store, item.name, details)

    def _mark_reviewed(self, store: Store, reviewed: list[int]) -> None:
        photos.mark_reviewed(store, reviewed)


def _to_compare(
    held: list[StoredPhoto], offered: list[Item], without: Container[int] = ()
) -> list[StoredPhoto]:
    """The stored photos to compare with: usable ones, and not the same files as those offered."""
    digests = {item.analysis.digest for item in offered}
    others = [
        one for one in held if one.quality.usable and one.digest not in digests and one.id not in without
    ]
    return others[:PHOTOS_COMPARED]


def _is_recognised(recipe: Recipe, template: Template, known: Sequence[PackedFace]) -> bool:
    """This ignores expiry, so that an expired person can be renewed with a new photo."""
    if not known:
        return False
    return namesakes.verdict_on(recipe, template, known, SEARCH_FALSE_MATCH).outcome is Outcome.MATCH


def _unfit(photo: Analysis) -> Problem | None:
    """Why this face could support no match."""
    template = photo.faces[0].template
    problem = policy.gate(template.face.quality, template.conditions)
    return Problem("poor_photo", problem.message) if problem and not template.face.quality.usable else problem


def _with_face_at(box: Box, photo: Analysis, plan: Plan) -> Analysis:
    if not photo.faces:
        return photo
    face = max(photo.faces, key=lambda face: overlap(face.box, box))
    if overlap(face.box, box) < LEAST_OVERLAP:
        return Analysis(photo.name, Problem("no_face", "There is no face at the chosen place in the photo."))
    if plan.require_clear and (problem := why_not_clear([face.analysis])):
        return Analysis(photo.name, problem)
    return replace(photo, faces=detected_faces(plan, [face.box], [face.analysis]))


def _stranger(item: Item) -> Problem:
    label = "a column `label`" if item.entry.listed_in == "table" else "their label"
    return Problem(
        "different_faces",
        f"This is not the face in the other photos of {item.name}. If they are namesakes, enrol each under a "
        f"staff number, and put the name in {label}.",
    )


def _mixed_folder(name: str) -> Problem:
    return Problem(
        "different_faces",
        f"The folder {name} seems to hold several people, who would all get that name. "
        "Give the folder in which each person has a folder or a photo of their own.",
    )
