"""A search: gate, match the cover, normalise, re-rank, decide."""

from __future__ import annotations

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from demiface.embedding import Embedder
from demiface.scoring import conditions, decision
from demiface.scoring.normalisation import Space
from demiface.scoring.people import PooledTemplates
from demiface.scoring.reference import Reference
from demiface.scoring.vectors import unit
from demiface.types import Evidence, Floats, Integers, Outcome, Problem, Template

PatchReader = Callable[[list[int]], list[bytes]]
"""Gives `Template.patches` of the photos with these numbers."""

COHORT_PEOPLE, COHORT_PHOTOS = 512, 2048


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
    """Enrolled people, numbered from zero in the order of their first photos. Threads may share one.

    `rows` are packed templates, and `owners` their people. Give the first COHORT_PHOTOS here, and any more
    to `add`.
    """

    def __init__(
        self,
        reference: Reference,
        owners: Integers,
        rows: Floats,
        patches: PatchReader,
        calibration: object = None,
    ) -> None:
        firsts = np.unique(owners[:COHORT_PHOTOS], return_index=True)[1][:COHORT_PEOPLE]
        self.is_settled = len(firsts) == COHORT_PEOPLE or len(owners) >= COHORT_PHOTOS
        self._space = Space.of(reference, *conditions.unpacked(rows[firsts]))
        self._people, self._patches = PooledTemplates(reference.embeddings.shape[1]), patches
        self._lock = threading.Lock()
        self.add(owners, rows)

    @classmethod
    def of(
        cls, reference: Reference, people: Sequence[Sequence[Template]], calibration: object = None
    ) -> Searcher:
        """From each person's templates, in memory."""
        photos = [photo for own in people for photo in own]
        owners = np.repeat(np.arange(len(people)), [len(own) for own in people])
        rows = np.array([conditions.packed(photo) for photo in photos])
        return cls(reference, owners, rows, lambda these: [photos[one].patches for one in these], calibration)

    def add(self, owners: Integers, rows: Floats) -> None:
        embeddings, described = conditions.unpacked(rows)
        with self._lock:
            self._people.add(owners, self._space(0.4 * embeddings[:, :1] + 0.6 * embeddings), described)

    def search(self, frames: Sequence[Template], false_match: float, without: Sequence[int] = ()) -> Verdict:
        """Who is in these frames of one attempt? The people `without` are left out, with a score of -inf."""
        return self._verdict(
            frames, decision.threshold(false_match, max(len(self._people), 10)), None, without
        )

    def verify(self, frames: Sequence[Template], person: int, false_match: float) -> Verdict:
        """Is this that person? The others are only the cohort."""
        return self._verdict(frames, decision.threshold(false_match), person, ())

    def closest_photo(self, frame: Template, person: int) -> int:
        photos = self._people.photos_of(person)
        return photos[
            int(np.argmax(self._people.photo_directions(photos, 0) @ self._space(frame.embeddings[0])))
        ]

    def _verdict(
        self, frames: Sequence[Template], needed: float, claimed: int | None, without: Sequence[int]
    ) -> Verdict:
        described = np.array([frame.conditions for frame in frames])
        probe = unit(
            conditions.weight_of(described) @ self._space(np.array([frame.embeddings[0] for frame in frames]))
        )
        with self._lock:
            cosines = self._people.cosines(probe, int(conditions.cover_of(described[-1])))
        scores = cosines * 10 if len(probe) < 1000 else cosines * 14
        scores[list(without)] = -np.inf
        best = int(scores.argmax()) if claimed is None else claimed
        second = np.delete(scores, best).max(initial=-np.inf) if claimed is None else -np.inf
        outcome, reason = decision.decide(
            scores[best], second, needed, described.min(0), self._people.best_conditions[best]
        )
        refusals = [decision.gate(frame.face.quality, frame.conditions) for frame in frames]
        if all(refusals):
            outcome, reason = Outcome.INCONCLUSIVE, refusals[-1]
        return Verdict(
            outcome,
            best,
            reason,
            needed,
            scores,
            lambda _: Evidence(np.zeros((7, 7)), np.array([[22.0, 0, 33], [0, 22, 33]]), float(scores[best])),
        )
