"""One face from frame to frame: where it is, what it looks like, and whether another frame shows it."""

from __future__ import annotations

from demiface.detection.aligner import CERTAIN
from demiface.geometry import overlap
from demiface.types import Box, Face, Pixels
from demiface.video.evidence import FEWEST, KEPT, BestFrames
from demiface.video.presence import Presence
from demiface.video.samples import SAME, UNCHANGED, FaceSample, appearance

SAME_PLACE, UNMOVED = 0.2, 0.45
"""Of the intersection over union of two boxes."""
CONVINCING, CONVINCING_SHARE = 0.98, 1 / 3
"""A face has this confidence in this share of its frames, even when most of it is covered."""
CERTAIN_FRAMES = 5
"""So many frames of which the aligner is certain make a face, however long it is then turned away."""


class Track:
    """`seen` is when the `face` was last found, and `checked` when it was last embedded, as `latest`.

    `last` is its last good frame. The anchors are frames that a face must not drift away from: the first
    usable one, and after a match those that gave it.
    """

    def __init__(self, first: FaceSample) -> None:
        self.seen = self.checked = first.seconds
        self.face, self.last, self.latest = first.found, first, first
        self.frames, self.presence = BestFrames(), Presence()
        self._anchors: list[FaceSample] = []
        self._found_frames = self._convincing_frames = self._certain_frames = 0

    @property
    def box(self) -> Box:
        return self.face.box

    @property
    def is_surely_a_face(self) -> bool:
        """A fist or the back of a head passes the scan narrowly or seldom, and is followed in between."""
        needed = max(1 if self._certain_frames else FEWEST, CONVINCING_SHARE * self._found_frames)
        return self._certain_frames >= CERTAIN_FRAMES or self._convincing_frames >= needed

    def similarity(self, sample: FaceSample) -> float:
        # Poor frames of different faces are alike, so they are left out.
        kept = (one for one in self.frames.kept if one.usable)
        return max(sample.similarity(one) for one in (self.last, *kept, *self._anchors))

    def accepts(self, sample: FaceSample) -> bool:
        if not self._anchors and overlap(self.box, sample.face.box) >= SAME_PLACE:
            return sample.resembles(self.last)
        # In a dissolve from one face to another, each frame is like the one before.
        has_drifted = bool(self._anchors) and max(map(sample.similarity, self._anchors)) < 0
        return self.similarity(sample) >= SAME and not has_drifted

    def is_unchanged(self, pixels: Pixels, face: Face) -> bool:
        """Whether this face has hardly moved or changed since `last`, so that it need not be embedded."""
        is_unmoved = overlap(self.last.face.box, face.box) >= UNMOVED
        return is_unmoved and bool(appearance(pixels, face) @ self.last.appearance >= UNCHANGED)

    def add(self, sample: FaceSample) -> None:
        self.note_place(sample.found, sample.seconds)
        self.checked, self.latest = sample.seconds, sample
        # A poor frame is no link in the chain to the next face.
        if sample.usable or not self._anchors:
            self.last = sample
        self.frames.add(sample)
        if sample.usable:
            self._anchors = self._anchors or [sample]

    def note_place(self, face: Face, seconds: float) -> None:
        """The face was found here, whether or not it was embedded."""
        self.seen, self.face = seconds, face
        self.presence.note_place(face, seconds)
        self._found_frames += 1
        self._convincing_frames += face.confidence > CONVINCING
        self._certain_frames += face.confidence > CERTAIN

    def examine_liveness(self, pixels: Pixels, found: Track) -> None:
        """`found` is this track or one that continues it, and `pixels` the frame where that was last seen."""
        was_live, sample = self.presence.has_been_live, found.latest if found.checked == found.seen else None
        self.presence.examine(pixels, found.face, found.seen, sample)
        if self.presence.has_been_live and not was_live:
            self.frames.look_again()  # it may now take its name from a picture

    def confirm_live(self) -> bool:
        """Whether the face that gave the match has shown itself live."""
        return self.presence.confirm(self._anchors or [self.last])

    def anchor_on_best_frames(self) -> None:
        self._anchors = self.frames.pooled()

    def absorb(self, later: Track) -> None:
        """Go on from where a later track of the same person stands."""
        self.note_place(later.face, later.seen)
        self.checked, self.last, self.latest = later.checked, later.last, later.latest
        if later.presence.has_been_live:
            self.presence = later.presence
        self._anchors = [*later.frames.pooled(), *self._anchors][: 2 * KEPT]
