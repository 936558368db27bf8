"""A search: two opinions, each set against what a stranger would score, then the verdict."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from demiface.decision import conditions, verdicts
from demiface.decision.judge import FEWEST_PEOPLE, Judge
from demiface.decision.people import People, lengths
from demiface.decision.strangers import Comparison, Scaling, StrangerModel
from demiface.recipes.opinions import SecondOpinion
from demiface.types import Evidence, Floats, Integers, Outcome, Template, Verdict

CellReader = Callable[[Sequence[int]], list[bytes]]
"""Gives `Template.cells` for these rows of a roster's vectors."""
FirstTerms = Callable[[Sequence[Template], People, Floats], Floats]
"""Splits the likeness of some frames, summed as a probe, to a person's direction over the recipe's grid."""

SHORT_LIST = 16
# More witnesses than these tell nothing new about a stranger's score.
FIRST_WITNESSES, SECOND_WITNESSES = 2_000, 96
MOST_REMEMBERED = 1_000


@dataclass(frozen=True)
class Matcher:
    """How a recipe compares faces."""

    judge: Judge
    first_terms: FirstTerms
    second: SecondOpinion
    camera_bound: bool = False
    """A shared camera lifts the first opinion so much that only people from that camera can bear witness."""


@dataclass(frozen=True)
class Scoring:
    """`first` has every person's score by the first opinion, and `second` that of the people `listed`."""

    probe: People
    first: Floats
    first_scaling: Scaling
    listed: Integers
    second: Floats
    second_scaling: Scaling
    weights: tuple[float, float]

    def scores(self) -> Floats:
        scores = self.first * self.weights[0]
        scores[self.listed] += self.second * self.weights[1]
        return scores


class Roster:
    """The enrolled people, numbered from zero and ready to be searched from any number of threads."""

    def __init__(self, matcher: Matcher, vectors: Floats, owners: Integers, cells: CellReader) -> None:
        self._matcher, self._cells = matcher, cells
        self._people = People.of(vectors, owners)
        self._seen = conditions.unpacked(vectors)[1].copy()
        self._starts = np.searchsorted(owners, np.arange(len(self._people) + 1))
        self._belonging = self._people.belonging() if matcher.camera_bound else None
        self._remembered: dict[int, Any] = {}

    def search(
        self, frames: Sequence[Template], false_match: float, *, without: int | None = None
    ) -> Verdict:
        """Who is in these frames of one attempt? `without` leaves a person out, with a score of -inf."""
        threshold = self._matcher.judge.threshold(false_match, max(len(self._people), FEWEST_PEOPLE))
        return self._verdict(frames, self.scoring(frames, without), threshold, claimed=None)

    def verify(self, frames: Sequence[Template], person: int, false_match: float) -> Verdict:
        """Is this that person? The others only show what a stranger scores."""
        return self._verdict(frames, self.scoring(frames), self._matcher.judge.threshold(false_match), person)

    def explain(self, frames: Sequence[Template], person: int, shown: int = 0) -> Evidence:
        """The terms of that person's score, laid on the grid of frame `shown`."""
        scoring, matcher = self.scoring(frames), self._matcher
        terms = matcher.first_terms(frames, scoring.probe, self._people.directions[person])
        opinions = [(terms, scoring.first_scaling, person, scoring.weights[0])]
        for place in np.flatnonzero(scoring.listed == person).tolist():
            terms = matcher.second.terms(frames, self._closely([person])[0])
            opinions.append((terms, scoring.second_scaling, place, scoring.weights[1]))
        regions = np.sum([terms * weight / by.scale[at] for terms, by, at, weight in opinions], axis=0)
        baseline = -sum(weight * by.offset[at] / by.scale[at] for _, by, at, weight in opinions)
        return Evidence(regions, frames[shown].grid_to_crop, float(baseline))

    def scoring(self, frames: Sequence[Template], without: int | None = None) -> Scoring:
        judge = self._matcher.judge
        probe = People.one(np.array([frame.vector for frame in frames]))
        compared = self._people.compared_with(probe)
        expected = judge.first.expected(compared)
        guess = expected(compared.likeness)
        if without is not None:
            guess[without] = -np.inf
        # The likeliest person may be the searched one, and so is no witness.
        biased = [int(guess.argmax()), -1 if without is None else without]
        first_scaling = self._heard(
            judge.first, compared, self._witnesses(FIRST_WITNESSES, biased), slice(None), expected
        )
        first = first_scaling(compared.likeness)
        if without is not None:
            first[without] = -np.inf

        witnesses = self._witnesses(SECOND_WITNESSES, biased)
        listed = np.union1d(witnesses, np.argpartition(first, -min(SHORT_LIST, len(first)))[-SHORT_LIST:])
        closer = self._matcher.second.compared(frames, self._closely(listed.tolist()))
        places = np.searchsorted(listed, witnesses)
        second_scaling = self._heard(judge.second, closer, places, listed, judge.second.expected(closer))
        second = second_scaling(closer.likeness)
        return Scoring(
            probe,
            first,
            first_scaling,
            listed,
            second,
            second_scaling,
            judge.weights(len(witnesses), second_scaling.site),
        )

    def _heard(
        self,
        model: StrangerModel,
        compared: Comparison,
        witnesses: Integers,
        people: Integers | slice,
        expected: Scaling,
    ) -> Scaling:
        heard = model.heard(compared, expected, witnesses)
        if self._belonging is None:
            return heard
        # Someone enrolled by another camera than the rest may share it with this face, unseen by any witness.
        return heard.blended(model.heard(compared, expected, witnesses[:0]), self._belonging[people])

    def _witnesses(self, most: int, biased: list[int]) -> Integers:
        evenly = np.arange(0, len(self._people), -(-len(self._people) // most))
        return evenly[(evenly != biased[0]) & (evenly != biased[1])]

    def _closely(self, people: list[int]) -> list[Any]:
        """What the second opinion needs of each person, read when it is first asked for."""
        second, known = self._matcher.second, self._remembered
        if len(known) > MOST_REMEMBERED:
            known = self._remembered = {}
        rows = {
            person: self._clearest(person, second.most_photos) for person in people if person not in known
        }
        cells = iter(self._cells([row for own in rows.values() for row in own]) if rows else ())
        for person, own in rows.items():
            known[person] = second.person([next(cells) for _ in own], self._seen[own])
        return [known[person] for person in people]

    def _clearest(self, person: int, most: int) -> list[int]:
        rows = np.arange(self._starts[person], self._starts[person + 1])
        return rows[np.argsort(self._seen[rows].sum(1), kind="stable")[:most]].tolist()

    def _verdict(
        self, frames: Sequence[Template], scoring: Scoring, threshold: float, claimed: int | None
    ) -> Verdict:
        scores = scoring.scores()
        person = int(scores.argmax()) if claimed is None else claimed
        seen = scoring.probe.least[0], self._people.least[person]
        verdict = verdicts.verdict(scores, person, threshold, *seen, rivals=claimed is None)
        if verdict.outcome is Outcome.MATCH and len(frames) > 1:
            embeddings = conditions.unpacked(np.array([frame.vector for frame in frames]))[0]
            weights = lengths(embeddings)
            if verdicts.are_mixed(embeddings @ self._people.directions[person] / weights, weights):
                return replace(
                    verdict, outcome=Outcome.INCONCLUSIVE, person=None, reason=verdicts.MIXED_FRAMES
                )
        if verdict.outcome is Outcome.NO_MATCH and self._rests_on_camera(scoring, person, threshold):
            return replace(verdict, outcome=Outcome.INCONCLUSIVE, reason=verdicts.UNKNOWN_CAMERA)
        return verdict

    def _rests_on_camera(self, scoring: Scoring, person: int, threshold: float) -> bool:
        """Whether it would have been a match, had witnesses shown that the camera lifts no score."""
        model = self._matcher.judge.first
        if self._belonging is None or (len(self._people) >= FEWEST_PEOPLE and self._belonging[person] == 1):
            return False
        compared = self._people.compared_with(scoring.probe)
        return bool(model.expected(compared)(compared.likeness)[person] >= threshold)
