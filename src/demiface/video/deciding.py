"""From tracks to lines: when to ask the gallery, and when an answer is the visit's last word."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from typing import Protocol

from demiface.parallel.batch import DetectedFace
from demiface.pipeline import Recipe
from demiface.results import Result
from demiface.types import Face, Outcome, Pixels, Problem
from demiface.video.evidence import FEWEST
from demiface.video.results import FaceInView, View, Visit
from demiface.video.samples import samples_of
from demiface.video.tracking import BRIEF, Track, Tracker

LEAVING = 0.35
"""Seconds out of view after which a face gets its full look, although it may come back."""
SETTLED_BARE, SETTLED_COVERED = 3.0, 10.0
"""Seconds without better frames after which `no_match` is final. A cover may yet come off."""
FAR_OFF = 2.0
"""A score this far below the threshold will not reach it with a frame that looks the same."""
LONGEST_GAP = 10.0
"""A longer pause between two frames ends every visit."""

UNMATCHED = Problem("no_match", "The face fits nobody so far.")
NAMED_TWICE = Problem("named_twice", "Another face in view has been given the same name.")


class Judge(Protocol):
    def __call__(self, frames: Sequence[DetectedFace], share: float) -> tuple[Result, int | None]:
        """One search at this share of the false-match rate, and the id of the person that it names."""


class VisitDecider:
    """The visits of one camera.

    A face that is decided, or far from any match, is embedded only every `recheck` seconds unless it changes.
    """

    def __init__(self, judge: Judge, is_live: bool, recheck: float = 0.0) -> None:
        self._judge, self._is_live, self._recheck = judge, is_live, recheck
        self._tracker = Tracker()
        self._now = self._before = -LONGEST_GAP

    @property
    def is_idle(self) -> bool:
        return not self._tracker.tracks

    def step(self, recipe: Recipe, pixels: Pixels, faces: Sequence[Face], seconds: float) -> View:
        """Take in a frame and the faces found in it."""
        lines = self.end() if abs(seconds - self._now) > LONGEST_GAP else []
        # Two frames with one time are still two frames.
        self._before, self._now = self._now, seconds if self.is_idle else max(seconds, self._now + 1e-6)
        now = self._now
        resting = [track for track in self._tracker.tracks if self._may_rest(track)]
        changed = [face for face in faces if not self._tracker.unchanged(pixels, face, now, resting)]
        self._tracker.assign(samples_of(recipe, pixels, changed, now), now)
        lines += self._decide(self._tracker.over(now))
        shown = [self._shown(track) for track in self._tracker.tracks if track.seen == now]
        return View(now, tuple(shown), tuple(lines))

    def wait(self, seconds: float) -> View:
        """Let time pass without a frame."""
        self._before, self._now = self._now, max(seconds, self._now)
        return View(self._now, (), tuple(self._decide(self._tracker.over(self._now))))

    def end(self) -> list[Visit]:
        """End every visit. Each face is forgotten, even if the gallery cannot answer."""
        try:
            return self._decide(list(self._tracker.tracks))
        finally:
            self._tracker.tracks.clear()

    def reconsider(self, current: Callable[[Visit], Visit | None]) -> None:
        """After a change to the gallery. `current` gives a match as it now stands, or None if it is void."""
        for track in self._tracker.tracks:
            if track.decision is not None and track.person_id is not None:
                track.decision, track.answer = current(track.decision), None
            track.frames.look_again()

    def _may_rest(self, track: Track) -> bool:
        score, needed = (None, None) if track.answer is None else (track.answer.score, track.answer.threshold)
        is_far_off = score is not None and needed is not None and score < needed - FAR_OFF
        is_steady = self._now - max(track.start, track.frames.gained) > SETTLED_BARE
        is_calm = track.has_line or is_steady or (is_far_off and track.predecessor is None)
        return is_calm and track.seen == self._before and self._now - track.checked < self._recheck

    def _decide(self, ending: list[Track]) -> list[Visit]:
        tracks = [track for track in self._tracker.tracks if track.person_id is None]
        matches = [(track, match) for track in tracks if (match := self._look(track, track in ending))]
        # Of two faces that match one person at once, the better one gets the name.
        matches.sort(key=lambda match: match[1], reverse=True)
        lines = [self._name(track, person_id) for track, (_, person_id) in matches]
        for track in self._tracker.tracks:
            if not track.has_line and (
                self._deserves_line(track) if track in ending else self._is_settled(track)
            ):
                lines.append(self._line(track, track.answer))
        for track in reversed(ending):
            if track in self._tracker.tracks:
                self._tracker.drop(track)
        return [line for line in lines if line is not None]

    def _look(self, track: Track, is_ending: bool) -> tuple[float, int] | None:
        """Search the gallery if that is due. For a match, gives the score and the person's id."""
        is_continued = any(other.continued is track for other in self._tracker.tracks)
        is_leaving = is_ending or (self._now - track.seen >= LEAVING and not is_continued)
        due = track.frames.look_due(self._now, is_leaving)
        if is_ending and not track.has_line and track.answer is None and self._deserves_line(track):
            due = "full"
        if due is None:
            return None
        frames = [sample.face for sample in track.frames.pooled()]
        track.answer, person_id = self._judge(frames, track.budget.spend(due == "full"))
        track.frames.note_look(self._now, due == "full")
        return None if person_id is None else (track.answer.score or 0.0, person_id)

    def _name(self, track: Track, person_id: int) -> Visit | None:
        assert track.answer is not None
        named = next((other for other in self._tracker.tracks if other.person_id == person_id), None)
        if named is None:
            track.anchors = track.frames.pooled()
            return self._line(track, track.answer, person_id)
        if named.seen < track.start:
            # The same person after a change that the tracker could not follow, such as a new cover.
            self._tracker.merge(track, named)
            return None
        if track.seen < named.start:
            self._tracker.drop(track)
            return None
        track.answer = _unnamed(track.answer, NAMED_TWICE)
        return None if track.has_line else self._line(track, track.answer)

    def _deserves_line(self, track: Track) -> bool:
        if track.predecessor is None and track.frames.usable:
            return track.frames.count >= FEWEST or track.seen == self._now
        return track.seen - track.start >= BRIEF

    def _is_settled(self, track: Track) -> bool:
        if track.answer is None or track.answer.outcome is not Outcome.NO_MATCH or track.seen < self._now:
            return False
        is_open = track.answer.occlusion.covered or track.answer.occlusion.unseen or track.predecessor
        return self._now - track.frames.gained >= (SETTLED_COVERED if is_open else SETTLED_BARE)

    def _line(self, track: Track, answer: Result | None, person_id: int | None = None) -> Visit | None:
        if answer is None:
            return None
        if earlier := track.continued:
            if earlier.has_line and person_id is None:
                return None
            earlier.has_line = True
        if track.has_line:
            # Named after all, or enrolled while in view. A line is never taken back, so this is a new visit.
            track.start = track.seen
        if track.has_line or track.predecessor:
            self._tracker.promote(track)
        if person_id is None:
            answer = _unnamed(answer, answer.reason)
        time = datetime.now(UTC) if self._is_live else None
        track.has_line = True
        track.decision = Visit(track.number, track.start, self._now, time, answer, person_id)
        return track.decision

    def _shown(self, track: Track) -> FaceInView:
        hint = None
        if track.person_id is None:
            hint = track.frames.kept[0].face.analysis.quality.reason
            if track.answer is not None:
                hint = track.answer.reason or UNMATCHED
        return FaceInView(
            track.number, track.box, track.decision if track.checked == self._now else None, hint
        )


def _unnamed(answer: Result, reason: Problem | None) -> Result:
    """The answer, without anything that shows the face or whom it is like."""
    outcome = Outcome.INCONCLUSIVE if answer.outcome is Outcome.MATCH else answer.outcome
    occlusion = replace(answer.occlusion, outline=answer.occlusion.outline[:0, :0].copy())
    return Result(answer.recipe, answer.box, occlusion, outcome, reason=reason, quality=answer.quality)
