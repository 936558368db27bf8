"""Which face of a frame continues which visit. Identity decides that; position only breaks ties.

A face that stands in a visit's place but does not match it gets a provisional track. That is dropped if the
old face comes back, as after a blurred frame or a turn of the head, and is a visit once it clearly differs.
"""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, field

from demiface.detection.boxes import area
from demiface.results import Result
from demiface.types import Box, Face, Pixels
from demiface.video.budget import Budget
from demiface.video.evidence import KEPT, BestFrames
from demiface.video.results import Visit
from demiface.video.samples import DIFFERENT, SAME, UNCHANGED, FaceSample, appearance

GRACE = 2.5
"""Seconds for which a lost face may come back to its visit."""
LONGEST_DOUBT = 60.0
"""Seconds for which it may come back while a provisional face stands in its place, as if turned away."""
BRIEF = 1.0
"""Seconds that an unusable or doubtful face must stay, to get a line."""
SAME_PLACE, UNMOVED = 0.2, 0.45
"""Of the intersection over union of two boxes."""
POSITION_WEIGHT = 0.2
DIFFERING_FRAMES = 2


@dataclass(eq=False)
class Track:
    """`seen` is when the face was last found, `checked` when last embedded, and `last` its last good frame.

    A provisional track has a `predecessor`, whose number and budget it shares. `anchors` are frames that a
    face must not drift away from: the first usable one, and after a match those that gave it.
    """

    number: int
    start: float
    seen: float
    box: Box
    last: FaceSample
    budget: Budget = field(default_factory=Budget)
    predecessor: Track | None = None
    frames: BestFrames = field(default_factory=BestFrames)
    anchors: list[FaceSample] = field(default_factory=list)
    checked: float = 0.0
    differing: int = 0
    was_alike: bool = False
    answer: Result | None = None
    has_line: bool = False
    decision: Visit | None = None

    @property
    def person_id(self) -> int | None:
        return None if self.decision is None else self.decision.person_id

    @property
    def continued(self) -> Track | None:
        """The predecessor, if this is likely the same face: enough to share a line, but never a name."""
        return self.predecessor if self.was_alike else None

    def similarity(self, sample: FaceSample) -> float:
        # Poor frames of different faces are alike, so they are left out.
        kept = (one for one in self.frames.kept if one.usable)
        return max(sample.similarity(one) for one in (self.last, *kept, *self.anchors))

    def accepts(self, sample: FaceSample) -> bool:
        if not self.anchors and overlap(self.box, sample.face.box) >= SAME_PLACE:
            return sample.resembles(self.last)
        # In a dissolve from one face to another, each frame is like the one before.
        has_drifted = bool(self.anchors) and max(map(sample.similarity, self.anchors)) < 0
        return self.similarity(sample) >= SAME and not has_drifted

    def add(self, sample: FaceSample) -> None:
        self.seen = self.checked = sample.seconds
        self.box = sample.face.box
        # A poor frame is no link in the chain to the next face.
        if sample.usable or not self.anchors:
            self.last = sample
        self.frames.add(sample)
        if sample.usable:
            self.anchors = self.anchors or [sample]
            if self.predecessor:
                similarity = self.predecessor.similarity(sample)
                self.differing = self.differing + 1 if similarity < DIFFERENT else 0
                self.was_alike |= similarity >= (SAME + DIFFERENT) / 2
        elif self.predecessor:
            self.was_alike |= sample.resembles(self.predecessor.last)


def overlap(one: Box, other: Box) -> float:
    """Intersection over union."""
    common = area(
        (max(one[0], other[0]), max(one[1], other[1]), min(one[2], other[2]), min(one[3], other[3]))
    )
    return common / max(1, area(one) + area(other) - common)


class Tracker:
    """`tracks` are the visits under way. Nothing else holds a frame."""

    def __init__(self) -> None:
        self.tracks: list[Track] = []
        self._numbers = itertools.count(1)

    def unchanged(self, pixels: Pixels, face: Face, seconds: float, among: Sequence[Track]) -> bool:
        """Continue one of these tracks without embedding the face, if that has hardly moved or changed."""
        for track in among:
            is_unmoved = track.seen < seconds and overlap(track.last.face.box, face.box) >= UNMOVED
            if is_unmoved and appearance(pixels, face) @ track.last.appearance >= UNCHANGED:
                track.seen, track.box = seconds, face.box
                return True
        return False

    def assign(self, samples: Sequence[FaceSample], seconds: float) -> None:
        """Add each face of one frame to its track, or begin one."""
        free = [track for track in self.tracks if track.seen < seconds]
        pairs = [(sample, track) for sample in samples for track in free if track.accepts(sample)]
        assigned: set[FaceSample] = set()
        for sample, track in sorted(pairs, key=_preference, reverse=True):
            if sample not in assigned and track.seen < seconds:
                assigned.add(sample)
                track.add(sample)
        for sample in samples:
            if sample not in assigned:
                self._begin(sample)
        for track in [track for track in self.tracks if track.predecessor]:
            assert track.predecessor is not None
            if track.predecessor.seen == seconds and track.seen < seconds:
                self.drop(track)
            elif track.predecessor.seen == seconds:
                track.budget = Budget()
                self.promote(track)
            elif track.differing >= DIFFERING_FRAMES:
                if (earlier := track.continued) is None:
                    track.budget = Budget()
                elif earlier.seen - earlier.start < BRIEF:
                    # Likely this face's own first frames, which were poorer than the gate could tell.
                    earlier.has_line = True
                self.promote(track)

    def promote(self, track: Track) -> None:
        """Make it a visit of its own."""
        track.predecessor, track.number = None, next(self._numbers)

    def merge(self, track: Track, into: Track) -> None:
        into.seen, into.checked, into.box, into.last = track.seen, track.checked, track.box, track.last
        into.anchors = [*track.frames.pooled(), *into.anchors][: 2 * KEPT]
        self.drop(track)

    def drop(self, track: Track) -> None:
        self.tracks.remove(track)
        for other in self.tracks:
            if other.predecessor is track:
                self.promote(other)

    def over(self, seconds: float) -> list[Track]:
        """The tracks whose face has been gone too long. A provisional track keeps its predecessor waiting."""
        gone = [track for track in self.tracks if seconds - track.seen > GRACE]
        awaited = [track.predecessor for track in self.tracks if track not in gone]
        return [track for track in gone if track not in awaited or seconds - track.seen > LONGEST_DOUBT]

    def _begin(self, sample: FaceSample) -> None:
        seconds, box = sample.seconds, sample.face.box
        lost = [
            track
            for track in self.tracks
            if track.seen < seconds
            and (overlap(track.box, box) >= SAME_PLACE or track.similarity(sample) >= DIFFERENT)
        ]
        latest = max(lost, key=lambda one: (one.similarity(sample) >= DIFFERENT, one.seen), default=None)
        if predecessor := latest and (latest.predecessor or latest):
            track = Track(predecessor.number, seconds, seconds, box, sample, predecessor.budget, predecessor)
        else:
            track = Track(next(self._numbers), seconds, seconds, box, sample)
        track.add(sample)
        self.tracks.append(track)


def _preference(pair: tuple[FaceSample, Track]) -> tuple[bool, float]:
    sample, track = pair
    nearness = POSITION_WEIGHT * overlap(track.box, sample.face.box)
    return track.predecessor is None, track.similarity(sample) + nearness
