"""The state machine of a visit that has not ended. Only its own methods change its state.

A visit usually goes from UNDECIDED through MATCHED to NAMED, or from UNDECIDED to UNNAMED, and then ends.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from enum import Enum, auto
from typing import Protocol

from demiface.pipeline.photo import DetectedFace
from demiface.results import Result
from demiface.scoring import policy
from demiface.types import Face, Outcome, Problem
from demiface.video.best_frames import FEWEST
from demiface.video.budget import Budget
from demiface.video.results import FaceInView, Sighting, Unmatched, Visit
from demiface.video.samples import DIFFERENT, SAME, FaceSample
from demiface.video.track import Track

BRIEF = 1.0
"""Seconds for which an unusable or doubtful face must stay in view to be reported."""
DIFFERING_FRAMES = 2
"""A provisional face is someone else after this many frames in a row that are unlike its predecessor."""
SETTLED_BARE, SETTLED_COVERED = 3.0, 10.0
"""Seconds without a better frame until `no_match` is reported. It is longer if a cover may come off."""
FAR_OFF = 2.0
"""A score this far below the threshold will not reach it with a frame that looks the same."""
OVERDUE = 1.5
"""Seconds after which reception is shown an unmatched face. Nearly all matches come sooner."""
LIVE_FOR = 60.0
"""Seconds until liveness lapses, because a picture of the person could replace them in the same visit."""
PATIENCE = 5.0
"""Seconds for which a match waits for liveness before it is logged as `seen`."""
RENEWAL = 60.0
"""Someone who stays is logged again after this many seconds, so that the stay remains one log entry."""


class State(Enum):
    PROVISIONAL = auto()
    """This may be the turned or blurred face of a lost visit (the predecessor). They share a budget."""
    UNDECIDED = auto()
    """This is a separate visit, and nothing has been reported for it yet."""
    MATCHED = auto()
    """The gallery has matched the face. The watcher has yet to grant or refuse the name."""
    NAMED = auto()
    """The visit has been reported with a name."""
    UNNAMED = auto()
    """The visit has no name and needs no further line. Its new frames are still searched for."""
    ENDED = auto()


TRANSITIONS = {
    State.PROVISIONAL: {State.UNDECIDED, State.MATCHED, State.ENDED},
    State.UNDECIDED: {State.MATCHED, State.UNNAMED, State.ENDED},
    State.MATCHED: {State.NAMED, State.PROVISIONAL, State.UNDECIDED, State.UNNAMED, State.ENDED},
    State.NAMED: {State.MATCHED, State.UNNAMED, State.ENDED},
    State.UNNAMED: {State.MATCHED, State.ENDED},
    State.ENDED: set(),
}


class Judge(Protocol):
    def __call__(self, frames: Sequence[DetectedFace], share: float) -> tuple[Result, int | None]:
        """Search at this share of the false-match rate. Return the result and the matched person's id."""


class OpenVisit:
    """`answer` is the result of the latest search. `person_id` is set while the visit is MATCHED or NAMED.

    `withdrawn_id` is the person whose name the visit had and lost. It must be live to get that name back.
    """

    def __init__(self, first: FaceSample, numbers: Iterator[int], predecessor: OpenVisit | None) -> None:
        self.state = State.PROVISIONAL if predecessor else State.UNDECIDED
        self.number: int = predecessor.number if predecessor else next(numbers)
        self.start, self.track, self.predecessor = first.seconds, Track(first), predecessor
        self.answer: Result | None = None
        self.person_id: int | None = None
        self.withdrawn_id: int | None = None
        self._live_since: float | None = None
        self._sighting: Sighting | None = None
        self._matched_at = self._sighted_at = -math.inf
        self._budget: Budget = predecessor._budget if predecessor else Budget()
        self._numbers, self._face_key = numbers, object()
        self._line: Visit | None = None
        self._state_before_match = self.state
        self._differing_frames, self._was_alike = 0, False
        self.see(first)

    # What the tracker and the watcher ask.

    @property
    def continued(self) -> OpenVisit | None:
        """The predecessor, if this is probably the same face. The two then share a line, but no name."""
        return self.predecessor if self._was_alike else None

    @property
    def face_key(self) -> object:
        """An opaque key that is equal for the visits that probably show one face."""
        return (self.continued or self)._face_key

    @property
    def has_line(self) -> bool:
        state = self._state_before_match if self.state is State.MATCHED else self.state
        return state in (State.NAMED, State.UNNAMED)

    @property
    def is_live(self) -> bool:
        """Whether the matched face has shown itself live within the last LIVE_FOR seconds."""
        return self._live_since is not None

    def may_rest(self, now: float) -> bool:
        """Whether more frames that look the same are unlikely to change the answer."""
        score, needed = (None, None) if self.answer is None else (self.answer.score, self.answer.threshold)
        is_far_off = score is not None and needed is not None and score < needed - FAR_OFF
        is_steady = now - max(self.start, self.track.frames.gained) > SETTLED_BARE
        return self.has_line or is_steady or (is_far_off and self.predecessor is None)

    def is_owed_a_line(self, now: float, is_ending: bool) -> bool:
        """Whether the visit should now be reported as `no_match` or `inconclusive`."""
        track = self.track
        if self.has_line or not track.is_surely_a_face:
            return False
        if is_ending and self.predecessor is None and track.frames.usable:
            return track.frames.count >= FEWEST or track.seen == now
        if is_ending:
            return track.seen - self.start >= BRIEF
        if self.answer is None or self.answer.outcome is not Outcome.NO_MATCH or track.seen < now:
            return False
        may_improve = self.answer.occlusion.covered or self.answer.occlusion.unseen or self.predecessor
        return now - track.frames.gained >= (SETTLED_COVERED if may_improve else SETTLED_BARE)

    def in_view(self, now: float) -> FaceInView:
        line, hint = self._line if self.track.checked == now else None, None
        # The turn that the kiosk asks for can start a provisional visit, which must get the same advice.
        if State.MATCHED in (self.state, self.continued and self.continued.state):
            line, hint = None, policy.NOT_LIVE.reason
        elif self.state is not State.NAMED:
            hint = self.track.frames.kept[0].face.analysis.quality.reason
            if self.answer is not None:
                hint = self.answer.reason or policy.NO_MATCH_YET.reason
        latest = self.track.latest.face.analysis
        covered = latest.map.occlusion.parts if latest.map.occlusion.covered else ()
        return FaceInView(
            self.number,
            self.track.box,
            line,
            hint,
            latest.quality.problems,
            covered,
            self.person_id,
            self.face_key,
        )

    def as_unmatched(self, now: float) -> Unmatched | None:
        """The face to show to reception, if it is in view and has not matched within OVERDUE seconds."""
        is_matched = self.person_id is not None or (self.continued and self.continued.person_id is not None)
        if (
            is_matched
            or self.track.seen < now
            or now - self.start < OVERDUE
            or not self.track.is_surely_a_face
        ):
            return None
        best, closest = self.track.frames.kept[0], () if self.answer is None else self.answer.candidates
        return Unmatched(self.face_key, best.seconds, best.face, closest)

    # What the tracker reports.

    def see(self, sample: FaceSample) -> None:
        self.track.add(sample)
        if self.predecessor and sample.usable:
            similarity = self.predecessor.track.similarity(sample)
            self._differing_frames = self._differing_frames + 1 if similarity < DIFFERENT else 0
            self._was_alike |= similarity >= (SAME + DIFFERENT) / 2
        elif self.predecessor:
            self._was_alike |= sample.resembles(self.predecessor.track.last)

    def see_unchanged(self, face: Face, seconds: float) -> None:
        self.track.note_place(face, seconds)

    def compare_with_predecessor(self, now: float) -> None:
        """Leave PROVISIONAL once the two faces are in view together, or clearly differ."""
        assert self.predecessor is not None
        is_beside = self.predecessor.track.seen == now
        if not is_beside and self._differing_frames < DIFFERING_FRAMES:
            return
        if is_beside or (earlier := self.continued) is None:
            self._budget = Budget()
        elif earlier.track.seen - earlier.start < BRIEF:
            # The predecessor was probably this face's first frames, which were poor but passed the gate.
            earlier._waive_line()
        self.stand_alone()

    def stand_alone(self) -> None:
        """Stop depending on the predecessor, and take a new visit number."""
        self.predecessor, self.number = None, next(self._numbers)
        if self.state is State.PROVISIONAL:
            self._move(State.UNDECIDED)
        elif self._state_before_match is State.PROVISIONAL:
            self._state_before_match = State.UNDECIDED

    def absorb(self, later: OpenVisit) -> None:
        self.track.absorb(later.track)

    def end(self) -> None:
        self._move(State.ENDED)

    # What the watcher decides.

    def search(self, judge: Judge, now: float, is_full: bool) -> None:
        """Spend a share of the false-match rate on the best frames. A match leads to MATCHED."""
        frames = [sample.face for sample in self.track.frames.pooled()]
        self.answer, self.person_id = judge(frames, self._budget.spend(is_full))
        self.track.frames.note_look(now, is_full)
        if self.person_id is not None:
            self._state_before_match, self._matched_at, self._live_since = self.state, now, None
            self.track.anchor_on_best_frames()
            self._move(State.MATCHED)

    def weigh_liveness(self, now: float) -> None:
        """Update `is_live`. Call this for each frame while the visit is MATCHED or NAMED."""
        if self._live_since is None:
            self._live_since = now if self.track.checked == now and self.track.confirm_live() else None
        elif now - self._live_since > LIVE_FOR:
            self._live_since = None
            self.track.presence.start_again()

    def grant_name(self, now: float, time: datetime | None) -> Visit | None:
        """MATCHED → NAMED. Return the line, or None if the visit already had one with this name."""
        assert self.answer is not None
        if self.person_id != self.withdrawn_id:
            return self._write_line(State.NAMED, now, time)
        self._move(State.NAMED)
        self._line = Visit(self.number, self.start, now, time, self.answer, True, self.person_id)
        return None

    def withdraw_name(self) -> None:
        """NAMED → MATCHED. The line remains valid, but later frames do not show the name."""
        assert self._line is not None
        self.answer, self._line, self.withdrawn_id = self._line.result, None, self.person_id
        self._state_before_match, self._live_since = State.UNNAMED, None
        self.track.presence.start_again()
        self._move(State.MATCHED)

    def take_sighting(self, now: float, time: datetime | None, is_ending: bool) -> Sighting | None:
        """Return what to log, if anything: a name, liveness, a match that is not live, or a long stay."""
        is_named, has_waited = self.state is State.NAMED, is_ending or now - self._matched_at >= PATIENCE
        if self.person_id is None or not (is_named or (has_waited and self.withdrawn_id is None)):
            return None
        sighting = Sighting(self.person_id, is_named, self.is_live, time)
        is_staying = self.track.seen - self._sighted_at > RENEWAL and not self.track.presence.is_still
        if sighting == self._sighting and not is_staying:
            return None
        self._sighting, self._sighted_at = sighting, now
        return sighting

    def refuse_name(self, decision: policy.Decision | None) -> None:
        """MATCHED → the previous state. `decision` replaces the match. With None, there is no answer."""
        assert self.answer is not None
        self._move(self._state_before_match)
        self._live_since = None
        self.answer, self.person_id = _without_identity(self.answer, *decision) if decision else None, None

    def conclude_unnamed(self, now: float, time: datetime | None) -> Visit | None:
        """→ UNNAMED. Return the line, or None if there is no answer or this face already had a line."""
        if self.answer is None or (self.continued and self.continued.has_line):
            return None
        return self._write_line(State.UNNAMED, now, time)

    def reconsider(self, current: Callable[[Visit], Visit | None]) -> None:
        """Call after the gallery changes. `current` updates a line, or gives None if its person is gone."""
        if self.state is State.NAMED:
            assert self._line is not None
            self._line, self.answer = current(self._line), None
            if self._line is None:
                self._move(State.UNNAMED)
                self.person_id = self._live_since = None
        elif self.state is State.MATCHED:
            self.refuse_name(None)
        self.track.frames.look_again()

    def _write_line(self, state: State, now: float, time: datetime | None) -> Visit:
        assert self.answer is not None
        if self.continued:
            self.continued._waive_line()
        if self.has_line:
            # The face matched after its line was reported. Lines are final, so this becomes a new visit.
            self.start = self.track.seen
        if self.has_line or self.predecessor:
            self.stand_alone()
        self._move(state)
        if state is State.NAMED:
            answer, is_live = replace(self.answer, candidates=self.answer.candidates[:1]), self.is_live
        else:
            answer = _without_identity(self.answer, self.answer.outcome, self.answer.reason)
            is_live = self.track.presence.has_been_live and answer.reason is not policy.NOT_LIVE.reason
        self._line = Visit(self.number, self.start, now, time, answer, is_live, self.person_id)
        return self._line

    def _waive_line(self) -> None:
        """Report no line for this visit, because a later visit of the same face has one."""
        if self.state is State.UNDECIDED:
            self._move(State.UNNAMED)
        elif self.state is State.MATCHED:
            self._state_before_match = State.UNNAMED

    def _move(self, state: State) -> None:
        assert state in TRANSITIONS[self.state], f"A visit cannot go from {self.state} to {state}."
        self.state = state


def _without_identity(answer: Result, outcome: Outcome | None, reason: Problem | None) -> Result:
    """The answer without its pictures, landmarks, scores and candidates."""
    assert outcome is not Outcome.MATCH, "a match is granted or refused before its line"
    occlusion = replace(answer.occlusion, outline=answer.occlusion.outline[:0, :0].copy())
    return Result(answer.recipe, answer.box, occlusion, outcome, reason=reason, quality=answer.quality)
