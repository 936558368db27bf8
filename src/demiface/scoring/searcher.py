"""Enrolled people in memory, and a verdict on each attempt."""

from __future__ import annotations

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from demiface.embedding import Embedder
from demiface.scoring import conditions, decision
from demiface.scoring.comparison import PatchReader, Probe, compare
from demiface.scoring.evidence import ScoreTerms
from demiface.scoring.normalisation import Space
from demiface.scoring.people import PooledTemplates
from demiface.scoring.reference import Reference
from demiface.scoring.site import Calibration
from demiface.types import Evidence, Floats, Integers, Outcome, Problem, Template

COHORT_PEOPLE, COHORT_PHOTOS = 512, 2048
"""The gallery's mean is that of its first people, so a later enrolment changes nobody's direction."""


@dataclass(frozen=True, eq=False)
class Verdict:
    """One search. `scores` has one for each person, and `best` indexes the closest or the claimed one."""

    outcome: Outcome
    best: int
    reason: Problem | None
    threshold: float
    scores: Floats = field(repr=False)
    explain: Callable[[Embedder], Evidence] = field(repr=False)

    @property
    def person(self) -> int | None:
        return self.best if self.outcome is Outcome.MATCH else None

    @property
    def score(self) -> float:
        return float(self.scores[self.best])


class Searcher:
    """People are numbered from zero, in the order of their first photos. Threads may share one.

    `rows` are packed templates, and `owners` their people. Give the first COHORT_PHOTOS here. Once that
    `is_settled`, `add` gives the very searcher that all the photos at once would.
    """

    def __init__(
        self,
        reference: Reference,
        owners: Integers,
        rows: Floats,
        patches: PatchReader,
        calibration: Calibration | None = None,
    ) -> None:
        firsts = np.unique(owners[:COHORT_PHOTOS], return_index=True)[1][:COHORT_PEOPLE]
        self.is_settled = len(firsts) == COHORT_PEOPLE or len(owners) >= COHORT_PHOTOS
        site = (calibration.means, calibration.people) if calibration else ()
        self._space = Space.of(reference, *conditions.unpacked(rows[firsts]), *site)
        self._people = PooledTemplates(reference.embeddings.shape[1])
        self._patches, self._calibration = patches, calibration
        self._lock = threading.Lock()
        self.add(owners, rows)

    @classmethod
    def of(
        cls,
        reference: Reference,
        people: Sequence[Sequence[Template]],
        calibration: Calibration | None = None,
    ) -> Searcher:
        """From each person's templates, in memory."""
        photos = [photo for own in people for photo in own]
        owners = np.repeat(np.arange(len(people)), [len(own) for own in people])
        rows = np.array([conditions.packed(photo) for photo in photos])
        return cls(reference, owners, rows, lambda these: [photos[one].patches for one in these], calibration)

    def add(self, owners: Integers, rows: Floats) -> None:
        embeddings, described = conditions.unpacked(rows)
        directions, to_others = self._space.enrolled(embeddings, described, owners)
        with self._lock:
            self._people.add(owners, directions, described, to_others)

    def search(self, frames: Sequence[Template], false_match: float, without: Sequence[int] = ()) -> Verdict:
        """Who is in these frames of one attempt? Some people, but not all, may be left out, at -inf."""
        people = max(len(self._people), decision.FEWEST_PEOPLE)
        return self._verdict(frames, decision.threshold(false_match, people), None, without)

    def verify(self, frames: Sequence[Template], person: int, false_match: float) -> Verdict:
        """Is this that person? The others are only the cohort."""
        return self._verdict(frames, decision.threshold(false_match), person, ())

    def closest_photo(self, frame: Template, person: int) -> int:
        probe = Probe.of([frame], self._space)
        with self._lock:
            photos = self._people.photos_of(person)
            directions = self._people.photo_directions(photos, int(probe.covers[0]))
        return photos[int(np.argmax(directions @ probe.directions[0]))]

    def _verdict(
        self, frames: Sequence[Template], needed: float, claimed: int | None, without: Sequence[int]
    ) -> Verdict:
        usable = [frame for frame in frames if frame.face.quality.usable]
        probe, space = Probe.of(frames, self._space), self._space
        needed += self._calibration.offset if self._calibration else 0
        with self._lock:
            compared = compare(probe, self._people, space, self._patches, self._calibration, claimed, without)
            scores = compared.scores[compared.listed]
            place = int(scores.argmax() if claimed is None else (compared.listed == claimed).argmax())
            best = int(compared.listed[place])
            enrolled = self._people.best_conditions[best].copy()
            directions = np.concatenate(
                [self._people.directions([best], cover) for cover in conditions.Cover]
            )

        score = float(scores[place])
        second = float(np.delete(scores, place).max(initial=-np.inf)) if claimed is None else -np.inf
        if not usable:
            outcome, reason = Outcome.INCONCLUSIVE, frames[-1].face.quality.reason
        elif len(usable) > 1 and decision.are_mixed(compared.by_frame, probe.weights, place, needed):
            outcome, reason = Outcome.INCONCLUSIVE, decision.MIXED_FRAMES
        else:
            shown = np.min([frame.conditions for frame in usable], axis=0)
            outcome, reason = decision.decide(score, second, needed, shown, enrolled)
        if outcome is Outcome.MATCH and decision.is_crowded(score, compared.crowd, needed):
            outcome, reason = Outcome.INCONCLUSIVE, decision.CROWDED
        if outcome is Outcome.NO_MATCH and score + compared.camera_margins[place] >= needed + decision.LEAD:
            outcome, reason = Outcome.INCONCLUSIVE, decision.UNKNOWN_CAMERA
        slopes = float(compared.slopes[place]), float(compared.warping_slopes[place])
        terms = ScoreTerms(
            score, probe, space, directions, *slopes, compared.patches[place] if compared.patches else ()
        )
        return Verdict(outcome, best, reason, needed, compared.scores, terms)
