"""Assigns each face of a frame to a visit. The embedding decides, and position only breaks ties.

A face that stands in a visit's place but does not match it begins a provisional visit. That is dropped if the
old face comes back, as after a blurred frame or a turn of the head.
"""

from __future__ import annotations

import itertools
from collections.abc import Sequence

from demiface.pipeline import Recipe
from demiface.types import Face, Pixels
from demiface.video.samples import DIFFERENT, FaceSample, samples_of
from demiface.video.track import SAME_PLACE, overlap
from demiface.video.visit import OpenVisit

GRACE = 2.5
"""Seconds for which a lost face may come back to its visit."""
LONGEST_DOUBT = 45.0
"""Seconds for which a lost face may come back while a provisional face is in its place.

This and the service's timeout for a silent camera add up to less than the minute for which a face is kept.
"""
POSITION_WEIGHT = 0.2
"""The weight of the overlap of two boxes, when it is added to the similarity of their faces."""


class Tracker:
    """`visits` are the open visits. Only they hold face crops, so ending a visit frees its crops."""

    def __init__(self) -> None:
        self.visits: list[OpenVisit] = []
        self._numbers = itertools.count(1)

    def follow(
        self,
        recipe: Recipe,
        pixels: Pixels,
        faces: Sequence[Face],
        now: float,
        resting: Sequence[OpenVisit] = (),
    ) -> None:
        """Take in a frame and the faces found in it. The `resting` visits' faces need not be embedded."""
        changed = [face for face in faces if not self._assign_unchanged(pixels, face, now, resting)]
        self._assign(samples_of(recipe, pixels, changed, now), now)
        for visit in self.visits:
            # A quick turn starts a provisional visit, so its frames also count for the visit it continues.
            for owner in (visit, visit.continued) if visit.track.seen == now else ():
                if owner and not owner.is_live:
                    owner.track.examine_liveness(pixels, visit.track)

    def _assign_unchanged(self, pixels: Pixels, face: Face, now: float, among: Sequence[OpenVisit]) -> bool:
        """Continue one of these visits without embedding the face, if that has hardly moved or changed."""
        for visit in among:
            if visit.track.seen < now and visit.track.is_unchanged(pixels, face):
                visit.see_unchanged(face, now)
                return True
        return False

    def _assign(self, samples: Sequence[FaceSample], now: float) -> None:
        """Add each face of one frame to its visit, or begin one."""
        free = [visit for visit in self.visits if visit.track.seen < now]
        pairs = [(sample, visit) for sample in samples for visit in free if visit.track.accepts(sample)]
        assigned: set[FaceSample] = set()
        for sample, visit in sorted(pairs, key=_preference, reverse=True):
            if sample not in assigned and visit.track.seen < now:
                assigned.add(sample)
                visit.see(sample)
        for sample in samples:
            if sample not in assigned:
                self.visits.append(OpenVisit(sample, self._numbers, self._predecessor_of(sample)))
        for visit in list(self.visits):
            if visit.predecessor and visit.predecessor.track.seen == now > visit.track.seen:
                self.drop(visit)
            elif visit.predecessor:
                visit.compare_with_predecessor(now)

    def drop(self, visit: OpenVisit) -> None:
        visit.end()
        self.visits.remove(visit)
        for other in self.visits:
            if other.predecessor is visit:
                other.stand_alone()

    def over(self, now: float) -> list[OpenVisit]:
        """The visits that should end. A predecessor waits longer while its provisional visit is in view."""
        gone = [visit for visit in self.visits if now - visit.track.seen > GRACE]
        awaited = [visit.predecessor for visit in self.visits if visit not in gone]
        return [visit for visit in gone if visit not in awaited or now - visit.track.seen > LONGEST_DOUBT]

    def _predecessor_of(self, sample: FaceSample) -> OpenVisit | None:
        """The lost visit that this face is somewhat like, or else the last one in its place."""

        def is_alike(visit: OpenVisit) -> bool:
            return visit.track.similarity(sample) >= DIFFERENT

        lost = [
            visit
            for visit in self.visits
            if visit.track.seen < sample.seconds
            and (overlap(visit.track.box, sample.face.box) >= SAME_PLACE or is_alike(visit))
        ]
        latest = max(lost, key=lambda visit: (is_alike(visit), visit.track.seen), default=None)
        return latest and (latest.predecessor or latest)


def _preference(pair: tuple[FaceSample, OpenVisit]) -> tuple[bool, float]:
    sample, visit = pair
    nearness = POSITION_WEIGHT * overlap(visit.track.box, sample.face.box)
    return visit.predecessor is None, visit.track.similarity(sample) + nearness
