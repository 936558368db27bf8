"""The visits of one camera: when to ask the gallery, and which visit gets a name."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from datetime import UTC, datetime

from demiface.detection.boxes import width_of
from demiface.pipeline import Recipe
from demiface.scoring import policy
from demiface.types import Face, Pixels
from demiface.video.results import Sighting, Unmatched, View, Visit
from demiface.video.tracker import Tracker
from demiface.video.visit import Judge, OpenVisit, State

LEAVING = 0.35
"""Seconds out of view after which a face gets a full search, although it may come back."""
LONGEST_GAP = 10.0
"""A pause of more seconds than this between two frames ends every visit."""
NEARER = 1.25
"""Of two faces of one person, one that is this many times as wide wins. The other may be a reflection."""


class VisitWatcher:
    """Decides the visits of one camera. If the frames are `real_time`, each line gets the time of day.

    A face that is decided, or far from any match, is embedded only every `recheck` seconds unless it changes.
    With `live`, a matched face gets its name only once it has shown itself live. What should be logged is
    appended to `sightings`, and the caller empties that list.
    """

    def __init__(self, judge: Judge, real_time: bool, recheck: float = 0.0, live: bool = False) -> None:
        self._judge, self._real_time, self._recheck = judge, real_time, recheck
        self._needs_liveness = live
        self.sightings: list[Sighting] = []
        self._tracker = Tracker()
        self._now = self._before = -LONGEST_GAP

    def step(self, recipe: Recipe, pixels: Pixels, faces: Sequence[Face], seconds: float) -> View:
        """Take in a frame and the faces found in it."""
        lines = self.end() if abs(seconds - self._now) > LONGEST_GAP else []
        tracker = self._tracker
        # Visits tell frames apart by their time, so it must rise even if two frames have the same stamp.
        self._before, self._now = self._now, max(seconds, self._now + 1e-6) if tracker.visits else seconds
        now = self._now
        resting = [visit for visit in tracker.visits if self._is_resting(visit)]
        tracker.follow(recipe, pixels, faces, now, resting)
        lines += self._decide(tracker.over(now))
        shown = [visit.in_view(now) for visit in tracker.visits if visit.track.seen == now]
        return View(now, tuple(shown), tuple(lines))

    def wait(self, seconds: float) -> View:
        """Let time pass without a frame."""
        self._before, self._now = self._now, max(seconds, self._now)
        return View(self._now, (), tuple(self._decide(self._tracker.over(self._now))))

    def end(self) -> list[Visit]:
        """End every visit and return the remaining lines. The faces are dropped even if a search fails."""
        try:
            return self._decide(list(self._tracker.visits))
        finally:
            self._tracker.visits.clear()

    def unmatched(self) -> list[Unmatched]:
        return [one for visit in self._tracker.visits if (one := visit.as_unmatched(self._now))]

    def reconsider(self, current: Callable[[Visit], Visit | None]) -> None:
        """Call after the gallery changes. `current` updates a line, or gives None if its person is gone."""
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
        for visit in self._matched():
            self._join_same_person(visit)
        for visit in visits:
            if visit.person_id is not None:
                visit.weigh_liveness(self._now)
            if visit.state is State.NAMED and self._needs_liveness and not visit.is_live:
                visit.withdraw_name()
        lines = [self._settle_match(visit) for visit in self._matched()]
        for visit in visits:
            if sighting := visit.take_sighting(self._now, self._time(), visit in ending):
                self.sightings.append(sighting)
            if visit.state is State.MATCHED and visit in ending:
                visit.refuse_name(policy.NOT_LIVE)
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

    def _matched(self) -> list[OpenVisit]:
        """The MATCHED visits, in the order in which they may claim a name: live first, then by score."""
        matched = [visit for visit in self._tracker.visits if visit.state is State.MATCHED]
        return sorted(matched, key=lambda visit: (visit.is_live, _score(visit)), reverse=True)

    def _join_same_person(self, visit: OpenVisit) -> None:
        """Merge two consecutive visits of one person, which the tracker failed to connect."""
        for other in self._tracker.visits:
            if other is visit or other.person_id != visit.person_id:
                continue
            is_named = other.state is State.NAMED
            if other.track.seen < visit.start and (is_named or not other.track.presence.is_still):
                other.absorb(visit)
            elif not (is_named and visit.track.seen < other.start):
                continue
            self._tracker.drop(visit)
            return

    def _settle_match(self, visit: OpenVisit) -> Visit | None:
        """Grant or refuse the name. Only this method does so, and no two open visits get the same name."""
        if not visit.is_live and (self._needs_liveness or visit.person_id == visit.withdrawn_id):
            return None
        named = (other for other in self._tracker.visits if other.state is State.NAMED)
        holder = next((other for other in named if other.person_id == visit.person_id), None)
        if holder is not None:
            if not _is_more_surely_there(visit, holder):
                visit.refuse_name(policy.NAMED_TWICE)
                return None if visit.has_line else visit.conclude_unnamed(self._now, self._time())
            holder.withdraw_name()
        return visit.grant_name(self._now, self._time())

    def _time(self) -> datetime | None:
        return datetime.now(UTC) if self._real_time else None


def _is_more_surely_there(visit: OpenVisit, holder: OpenVisit) -> bool:
    """Whether `holder` is more likely a picture or a reflection of `visit` than the other way round."""
    signs = [(one.is_live, not one.track.presence.is_still) for one in (visit, holder)]
    if signs[0] != signs[1]:
        return signs[0] > signs[1]
    return width_of(visit.track.face) >= NEARER * width_of(holder.track.face)


def _score(visit: OpenVisit) -> float:
    assert visit.answer is not None
    return visit.answer.score or 0.0
