"""The visits of one camera: when to ask the gallery, and which visit gets a name."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from datetime import UTC, datetime

from demiface.pipeline import Recipe
from demiface.types import Face, Pixels, Problem
from demiface.video.results import View, Visit
from demiface.video.samples import samples_of
from demiface.video.tracker import Tracker
from demiface.video.visit import Judge, OpenVisit, State

LEAVING = 0.35
"""Seconds out of view after which a face gets its full look, although it may come back."""
LONGEST_GAP = 10.0
"""A longer pause between two frames ends every visit."""

NAMED_TWICE = Problem("named_twice", "Another face in view has been given the same name.")


class VisitWatcher:
    """Lines get the time of day if the frames are `real_time`.

    A face that is decided, or far from any match, is embedded only every `recheck` seconds unless it changes.
    """

    def __init__(self, judge: Judge, real_time: bool, recheck: float = 0.0) -> None:
        self._judge, self._real_time, self._recheck = judge, real_time, recheck
        self._tracker = Tracker()
        self._now = self._before = -LONGEST_GAP

    def step(self, recipe: Recipe, pixels: Pixels, faces: Sequence[Face], seconds: float) -> View:
        """Take in a frame and the faces found in it."""
        lines = self.end() if abs(seconds - self._now) > LONGEST_GAP else []
        tracker = self._tracker
        # Two frames with one time are still two frames.
        self._before, self._now = self._now, max(seconds, self._now + 1e-6) if tracker.visits else seconds
        now = self._now
        resting = [visit for visit in tracker.visits if self._is_resting(visit)]
        changed = [face for face in faces if not tracker.assign_unchanged(pixels, face, now, resting)]
        tracker.assign(samples_of(recipe, pixels, changed, now), now)
        lines += self._decide(tracker.over(now))
        shown = [visit.in_view(now) for visit in tracker.visits if visit.track.seen == now]
        return View(now, tuple(shown), tuple(lines))

    def wait(self, seconds: float) -> View:
        """Let time pass without a frame."""
        self._before, self._now = self._now, max(seconds, self._now)
        return View(self._now, (), tuple(self._decide(self._tracker.over(self._now))))

    def end(self) -> list[Visit]:
        """End every visit. Each face is forgotten, even if the gallery cannot answer."""
        try:
            return self._decide(list(self._tracker.visits))
        finally:
            self._tracker.visits.clear()

    def reconsider(self, current: Callable[[Visit], Visit | None]) -> None:
        """After a change to the gallery. `current` gives a match as it now stands, or None if it is void."""
        for visit in self._tracker.visits:
            visit.reconsider(current)

    def _is_resting(self, visit: OpenVisit) -> bool:
        is_fresh = visit.track.seen == self._before and self._now - visit.track.checked < self._recheck
        return is_fresh and visit.may_rest(self._now)

    def _decide(self, ending: list[OpenVisit]) -> list[Visit]:
        visits = self._tracker.visits
        for visit in visits:
            if visit.state not in (State.MATCHED, State.NAMED):
                self._search_if_due(visit, visit in ending)
        # Of two faces that match one person at once, the better one gets the name.
        matched = sorted((one for one in visits if one.state is State.MATCHED), key=_score, reverse=True)
        lines = [self._settle_match(visit) for visit in matched]
        for visit in visits:
            if visit.is_owed_a_line(self._now, visit in ending):
                lines.append(visit.conclude_unnamed(self._now, self._time()))
        for visit in reversed(ending):
            if visit.state is not State.ENDED:
                self._tracker.drop(visit)
        return [line for line in lines if line is not None]

    def _search_if_due(self, visit: OpenVisit, is_ending: bool) -> None:
        is_continued = any(other.continued is visit for other in self._tracker.visits)
        is_leaving = is_ending or (self._now - visit.track.seen >= LEAVING and not is_continued)
        due = visit.track.frames.look_due(self._now, is_leaving)
        if is_ending and visit.answer is None and visit.is_owed_a_line(self._now, is_ending):
            due = "full"
        if due:
            visit.search(self._judge, self._now, due == "full")

    def _settle_match(self, visit: OpenVisit) -> Visit | None:
        """The one place where a match becomes a name. No two visits have the same one."""
        named = (other for other in self._tracker.visits if other.state is State.NAMED)
        holder = next((other for other in named if other.person_id == visit.person_id), None)
        if holder is None:
            return visit.grant_name(self._now, self._time())
        if holder.track.seen < visit.start:
            # The same person after a change that the tracker could not follow, such as a new cover.
            holder.absorb(visit)
            self._tracker.drop(visit)
        elif visit.track.seen < holder.start:
            self._tracker.drop(visit)
        else:
            visit.refuse_name(NAMED_TWICE)
            return None if visit.has_line else visit.conclude_unnamed(self._now, self._time())
        return None

    def _time(self) -> datetime | None:
        return datetime.now(UTC) if self._real_time else None


def _score(visit: OpenVisit) -> float:
    assert visit.answer is not None
    return visit.answer.score or 0.0
