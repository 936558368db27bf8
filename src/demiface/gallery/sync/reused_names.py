"""Checks that a list's rows still mean the person who is enrolled under their name or staff number."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from difflib import SequenceMatcher
from functools import partial
from typing import Literal

from demiface.executors.batch import Job, run
from demiface.gallery.enrol import namesakes
from demiface.gallery.enrol.batch import Batch
from demiface.gallery.name_search import words_of
from demiface.gallery.store import names
from demiface.gallery.store.photos import StoredPhoto
from demiface.gallery.store.records import State, Store
from demiface.gallery.store.rows import PersonRow
from demiface.gallery.sync.differences import Differences, Member, refusal_of
from demiface.io.sources import source_of
from demiface.io.staff_lists import Entry
from demiface.pipeline import Recipe
from demiface.pipeline.photo import Analysis
from demiface.results import Change, shown_name
from demiface.types import VERIFY_FALSE_MATCH, Outcome, Problem

_SAME_SPELLING = 0.8
"""Two labels that share this much of their letters, as Jon and John do, are spellings of one name."""


def refuse_moved_photos(members: Iterable[Member], everyone: Iterable[Member]) -> None:
    """A mistyped name looks like a leaver and a joiner, except that they have the same photo."""
    unlisted = {
        photo.digest: (member, member.person.name)
        for member in everyone
        for photo in member.stored
        if member.person and photo.digest not in member.digests.values()
    }
    for member in members:
        held = {photo.digest for photo in member.stored}
        for entry, digest in member.digests.items():
            if isinstance(digest, bytes) and digest in unlisted and digest not in held:
                holder, name = unlisted[digest]
                holder.is_protected = True
                member.digests[entry] = Problem(
                    "moved_photo",
                    f"This photo is enrolled as {name}, who is kept as they are. Correct the list, or rename "
                    f"{name} to {entry.name}.",
                )


def compare_faces(
    batch: Batch, pairs: Sequence[tuple[Entry, list[StoredPhoto]]]
) -> dict[Entry, Outcome | Problem]:
    """For each entry, how its face compares with the stored photos, or why it has no face to compare."""
    jobs = (Job(source_of(entry.photo), batch.plan) for entry, _ in pairs)
    return {
        entry: analysis.error or batch.session.attempt([analysis], batch.plan, partial(_outcome, stored))
        for (entry, stored), analysis in zip(pairs, run(jobs, batch.executor), strict=True)
    }


def judge(
    member: Member,
    details: Sequence[Change],
    faces: Mapping[Entry, Outcome | Problem],
    force: bool,
    found: Differences,
) -> Literal["same person", "new person", "refused"]:
    """For someone whose details and photos both change. A leaver or a refusal is noted in `found`."""
    person, label = member.person, details[0].label
    assert person is not None
    outcomes = {entry: faces[entry] for entry in member.new}
    is_other_face = Outcome.NO_MATCH in outcomes.values()
    is_same_face = Outcome.MATCH in outcomes.values()
    is_any_kept = is_same_face or member.still_listed or member.is_protected
    # The person is erased only if both the label and the face differ, because either alone may be a mistake.
    if is_other_face and not is_any_kept and person.listed and _are_unrelated(person.label, label):
        found.leavers[person.id] = Change("left", person.name, person.label, after=label)
        return "new person"
    is_relabelled = names.key(label or "") != names.key(person.label or "")
    if force and any(isinstance(outcome, Outcome) for outcome in outcomes.values()):
        return "same person"
    if not is_other_face and (is_same_face or not is_relabelled):
        return "same person"
    who = shown_name(person.name, person.label)
    kept = f"{who} keeps their details. If it is someone else, remove {person.name} first."
    for entry, cause in {**member.refused, **outcomes}.items():
        if isinstance(cause, Problem):
            found.refused.append(
                refusal_of(entry, Problem(cause.code, f"{cause.message} Until then, {kept}"))
            )
        elif cause is not Outcome.MATCH:
            verb = "is not" if cause is Outcome.NO_MATCH else "may not be"
            message = f"This {verb} the face in their stored photos, so {kept}"
            found.refused.append(refusal_of(entry, Problem("different_faces", message)))
    _apply_earlier_last_day(person, details, found)
    return "refused"


def judge_label(
    member: Member, details: Sequence[Change], found: Differences
) -> Literal["same person", "refused"]:
    """For someone with no new face to compare.

    An unrelated label is what a reused number looks like until its photo arrives, and so is a column that
    was sorted by itself. Either would give the stored face and its log to someone else.
    """
    person = member.person
    if person is None or not details or not _are_unrelated(person.label, details[0].label):
        return "same person"
    message = (
        f"{details[0].label} seems to be someone else, so {shown_name(person.name, person.label)} keeps "
        f"their details. If it is, give the row a new photo, or remove {person.name} first."
    )
    found.refused.append(refusal_of(member.first, Problem("unrelated_label", message)))
    _apply_earlier_last_day(person, details, found)
    return "refused"


def _apply_earlier_last_day(person: PersonRow, details: Sequence[Change], found: Differences) -> None:
    """An earlier expiry applies even to a refused row: it cannot cause a wrong name, and may be urgent."""
    found.details += [
        (person.id, Change("expires", person.name, person.label, before=change.before, after=change.after))
        for change in details
        if change.change == "expires" and change.after and (not change.before or change.after < change.before)
    ]


def _are_unrelated(label: str | None, other: str | None) -> bool:
    """Whether two labels are spelt differently and share no word. A new surname leaves one word shared."""
    if not label or not other:
        return False
    first, second = words_of(label), words_of(other)
    is_spelt_alike = SequenceMatcher(None, "".join(first), "".join(second)).ratio() >= _SAME_SPELLING
    return not is_spelt_alike and not any(len(word) > 1 and word in second for word in first)


def _outcome(
    stored: list[StoredPhoto], store: Store, recipe: Recipe, state: State, analyses: Sequence[Analysis]
) -> Outcome:
    """MATCH if the face verifies, NO_MATCH if enrolment would refuse it, and otherwise INCONCLUSIVE."""
    template = analyses[0].faces[0].template
    usable = [photo for photo in stored if photo.quality.usable and not photo.is_damaged]
    known = namesakes.PackedFace.stored(store, state.version.id, usable)
    if not known or not template.face.quality.usable:
        return Outcome.INCONCLUSIVE
    if namesakes.verdict_on(recipe, template, known, VERIFY_FALSE_MATCH).outcome is Outcome.MATCH:
        return Outcome.MATCH
    return Outcome.INCONCLUSIVE if namesakes.fits(recipe, template, known) else Outcome.NO_MATCH
