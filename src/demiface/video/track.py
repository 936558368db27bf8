"""One face from frame to frame: where it is, what it looks like, and whether another frame shows it."""

from __future__ import annotations

from demiface.detection.aligner import CERTAIN
from demiface.geometry import overlap
from demiface.types import Box, Face, Pixels
from demiface.video.best_frames import FEWEST, KEPT, BestFrames
from demiface.video.presence import Presence
from demiface.video.samples import SAME, UNCHANGED, FaceSample, appearance

SAME_PLACE, UNMOVED = 0.2, 0.45
"""The least intersection over union of two boxes that are in the same place, or have hardly moved."""
CONVINCING, CONVINCING_SHARE = 0.98, 1 / 3
"""A real face reaches this confidence in this share of its frames, even when it is mostly covered."""
CERTAIN_FRAMES = 5
"""A track is also a face once the aligner has been certain of it in this many frames."""


class Track:
    """`face` was found at the time `seen`. `latest` is the newest embedded sample, from the time `checked`.

    `last` is the newest usable sample. The anchors are samples that later frames must still resemble: at
    first the earliest usable sample, and after a match the samples that matched.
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
        """False for a fist or the back of a head, which the detector finds seldom or with low confidence."""
        needed = max(1 if self._certain_frames else FEWEST, CONVINCING_SHARE * self._found_frames)
        return self._certain_frames >= CERTAIN_FRAMES or self._convincing_frames >= needed

    def similarity(self, sample: FaceSample) -> float:
        # Poor frames of different faces are alike, so they are left out.
        kept = (one for one in self.frames.kept if one.usable)
        return max(sample.similarity(one) for one in (self.last, *kept, *self._anchors))

    def accepts(self, sample: FaceSample) -> bool:
        if not self._anchors and overlap(self.box, sample.face.box) >= SAME_PLACE:
            return sample.resembles(self.last)
        # If one face fades into another, each frame is like the one before. The anchors catch that.
        has_drifted = bool(self._anchors) and max(map(sample.similarity, self._anchors)) < 0
        return self.similarity(sample) >= SAME and not has_drifted

    def is_unchanged(self, pixels: Pixels, face: Face) -> bool:
        """Whether this face has hardly moved or changed since `last`, so that it need not be embedded."""
        is_unmoved = overlap(self.last.face.box, face.box) >= UNMOVED
        return is_unmoved and bool(appearance(pixels, face) @ self.last.appearance >= UNCHANGED)

    def add(self, sample: FaceSample) -> None:
        self.note_place(sample.found, sample.seconds)
        self.checked, self.latest = sample.seconds, sample
        # Poor frames of different faces are alike, so a poor frame must not connect two people.
        if sample.usable or not self._anchors:
            self.last = sample
        self.frames.add(sample)
        if sample.usable:
            self._anchors = self._anchors or [sample]

    def note_place(self, face: Face, seconds: float) -> None:
        """Record where the face was found, whether or not it was embedded."""
        self.seen, self.face = seconds, face
        self.presence.note_place(face, seconds)
        self._found_frames += 1
        self._convincing_frames += face.confidence > CONVINCING
        self._certain_frames += face.confidence > CERTAIN

    def examine_liveness(self, pixels: Pixels, found: Track) -> None:
        """Add the frame `pixels` to the evidence. `found` is this track, or one that continues it."""
        was_live, sample = self.presence.has_been_live, found.latest if found.checked == found.seen else None
        self.presence.examine(pixels, found.face, found.seen, sample)
        if self.presence.has_been_live and not was_live:
            # A live face may take its name over from a picture, so it is searched for again.
            self.frames.look_again()

    def confirm_live(self) -> bool:
        """Whether the face that gave the match has shown itself live."""
        return self.presence.confirm(self._anchors or [self.last])

    def anchor_on_best_frames(self) -> None:
        self._anchors = self.frames.pooled()

    def absorb(self, later: Track) -> None:
        """Take over the position, newest samples and liveness of a later track of the same person."""
        self.note_place(later.face, later.seen)
        self.checked, self.last, self.latest = later.checked, later.last, later.latest
        if later.presence.has_been_live:
            self.presence = later.presence
        self._anchors = [*later.frames.pooled(), *self._anchors][: 2 * KEPT]
