"""Enrolled people in memory, and a verdict on each attempt."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from demiface.embedding import Embedder
from demiface.methods.vectors import unit
from demiface.scoring import policy
from demiface.scoring.comparison import Comparison, PatchReader, Probe, Scores, compare, scored
from demiface.scoring.evidence import ScoreTerms
from demiface.scoring.reference import Reference
from demiface.scoring.site import Calibration
from demiface.scoring.space import Space, pooled
from demiface.template import conditions
from demiface.template.pooled import PooledTemplates
from demiface.types import Evidence, Floats, Integers, Outcome, Problem, Template

COHORT_PEOPLE = 512
"""The gallery's mean is that of its first people, so a later enrolment changes nobody's direction."""


@dataclass(frozen=True, eq=False)
class Verdict:
    """One search. `scores` has one for each person, and `best` indexes the closest or the claimed one."""

    outcome: Outcome
    best: int
    reason: Problem | None
    threshold: float
    allowance: float
    scores: Floats = field(repr=False)
    explain: Callable[[Embedder], Evidence] = field(repr=False)

    @property
    def person(self) -> int | None:
        return self.best if self.outcome is Outcome.MATCH else None

    @property
    def score(self) -> float:
        return float(self.scores[self.best])


class Searcher:
    """Searches `people`, and gives each by their number there. Threads may share one."""

    def __init__(
        self,
        reference: Reference,
        people: PooledTemplates,
        patches: PatchReader,
        calibration: Calibration | None = None,
    ) -> None:
        self.people, self._reference, self._constants = people, reference, reference.constants
        self._patches, self._calibration = patches, calibration
        self.centre()

    @classmethod
    def of(
        cls,
        reference: Reference,
        people: Sequence[Sequence[Template]],
        calibration: Calibration | None = None,
    ) -> Searcher:
        """From each person's templates, in memory."""
        rows = [[(conditions.packed(photo), photo.patches) for photo in own] for own in people]
        return cls.of_packed(reference, rows, calibration)

    @classmethod
    def of_packed(
        cls,
        reference: Reference,
        people: Sequence[Sequence[tuple[Floats, bytes]]],
        calibration: Calibration | None = None,
    ) -> Searcher:
        """From the packed template and the patches of each photo of each person."""
        rows, patches = zip(*(photo for own in people for photo in own), strict=True)
        owners = np.repeat(np.arange(len(people)), [len(own) for own in people])
        table = PooledTemplates([pooled(reference, np.arange(len(rows)), owners, np.array(rows))])
        return cls(reference, table, lambda photos: [patches[one] for one in photos], calibration)

    def centre(self) -> None:
        """Find the gallery's mean, and take it from everyone. Call it again when `people` has changed."""
        site = (self._calibration.means, self._calibration.people) if self._calibration else ()
        self.space = Space.of(self._reference, self.people.first_directions(COHORT_PEOPLE), *site)
        self.people.damp(unit(self.space.means), self.space.shares)

    def search(self, frames: Sequence[Template], false_match: float, without: Sequence[int] = ()) -> Verdict:
        """Who is in these frames of one attempt? Some people, but not all, may be left out, at -inf."""
        needed = policy.threshold(false_match, max(len(self.people), policy.FEWEST_PEOPLE), self._constants)
        return self._verdict(frames, needed, None, without)

    def verify(self, frames: Sequence[Template], person: int, false_match: float) -> Verdict:
        """Is this that person? The others are only the cohort."""
        return self._verdict(frames, policy.threshold(false_match, 1, self._constants), person, ())

    def closest_photo(self, frame: Template, rows: Floats) -> int:
        """Which of these packed templates is most like the frame."""
        probe = Probe.of([frame], self.space)
        return int(np.argmax(self.space.enrolled(rows)[:, probe.covers[0]] @ probe.directions[0]))

    def compared(self, probe: Probe, claimed: int | None = None, without: Sequence[int] = ()) -> Comparison:
        return compare(probe, self.people, self.space, self._patches, self._calibration, claimed, without)

    def _verdict(
        self, frames: Sequence[Template], needed: float, claimed: int | None, without: Sequence[int]
    ) -> Verdict:
        probe = Probe.of(frames, self.space)
        compared = self.compared(probe, claimed, without)
        measured, listed = compared.measurements, compared.listed
        scores = scored(measured, self._constants)
        place = int(scores.values.argmax() if claimed is None else (listed == claimed).argmax())
        person, threshold = (
            int(listed[place]),
            needed + (self._calibration.offset if self._calibration else 0),
        )
        usable = [frame for frame in frames if frame.face.quality.usable]
        # In a search the mate may be anyone, so the likeness of a typical person counts.
        typical = measured.likeness.argsort()[len(listed) // 2]
        standing = policy.Standing(
            score=float(scores.values[place]),
            rival=float(np.sort(scores.values)[-2]) if claimed is None and len(listed) > 1 else -np.inf,
            threshold=threshold,
            allowance=float(scores.allowances[place]),
            likeness=float(measured.likeness[typical if claimed is None else place]),
            probe=np.min([frame.conditions for frame in usable or frames], axis=0),
            enrolled=self.people.best_conditions(person),
            has_mixed_frames=len(usable) > 1 and self._are_mixed(probe, compared, scores, place, threshold),
        )
        outcome, reason = policy.decide(standing, [frame.face.quality for frame in frames], self._constants)
        slope = float(scores.slopes[place] / compared.stds[place])
        warping_slope = float(scores.warping_slopes[place] / compared.warping_stds[place])
        patches = compared.patches[place] if compared.patches else ()
        directions = self._directions(listed[place : place + 1], probe)[:, 0]
        terms = ScoreTerms(standing.score, probe, self.space, directions, slope, warping_slope, patches)
        everyone = _for_everyone(compared, scores)
        return Verdict(outcome, person, reason, threshold, standing.allowance, everyone, terms)

    def _directions(self, people: Integers, probe: Probe) -> Floats:
        """Shape (frames, people, length): the people's directions under the cover of each frame."""
        by_cover = {cover: self.people.directions(people, cover) for cover in set(probe.covers.tolist())}
        return np.array([by_cover[cover] for cover in probe.covers.tolist()])

    def _are_mixed(
        self, probe: Probe, compared: Comparison, scores: Scores, place: int, needed: float
    ) -> bool:
        cosines = np.einsum("fpl,fl->fp", self._directions(compared.listed, probe), probe.directions)
        by_frame = (cosines / compared.stds - scores.mean) / scores.std
        return policy.are_mixed(by_frame[:, place], by_frame.max(1), probe.weights, needed)


def _for_everyone(compared: Comparison, scores: Scores) -> Floats:
    """A score for each person. Those off the short list keep their order, and stay behind it."""
    everyone = compared.cosines * np.float32(1 / (compared.stds.min() * scores.std[0]))
    everyone += np.float32((scores.values - everyone[compared.listed]).min())
    everyone[compared.listed] = scores.values
    return everyone
