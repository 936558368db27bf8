"""The visitors whom a kiosk has not recognised, held in memory for reception for under a minute."""

from __future__ import annotations

import io
import secrets
import threading
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from PIL import Image

from demiface.gallery import Gallery
from demiface.gallery.store.log_blocks import Direction
from demiface.results import CheckIn
from demiface.service import clock
from demiface.types import Candidate, Pixels

if TYPE_CHECKING:
    from demiface.video.results import Unmatched, View

HELD_SECONDS = 57.0
"""How long a frame is held. Old frames are dropped every few seconds, so none lasts a full minute."""
IN_VIEW_SECONDS = 2.5
MOST_VISITORS = 64


@dataclass(frozen=True)
class Visitor:
    """`crop` is the face in the best frame. `taken` and `last_seen` are times of `clock.now`.

    `check_in` is the log's entry once reception has checked the visitor in, and from then on `crop` does not
    change. `is_new_entry` is false if that check-in only joined an entry that the person already had.
    """

    id: str
    door: str | None
    direction: Direction | None
    crop: Pixels = field(repr=False)
    usable: bool
    closest: tuple[Candidate, ...]
    taken: float
    last_seen: float
    check_in: CheckIn | None = None
    is_new_entry: bool = False

    @property
    def in_view(self) -> bool:
        return clock.now() - self.last_seen < IN_VIEW_SECONDS

    @property
    def seconds_left(self) -> float:
        return max(0, self.taken + HELD_SECONDS - clock.now())

    def picture(self) -> bytes:
        """A PNG with this face in its middle, large enough to enrol."""
        file = io.BytesIO()
        Image.fromarray(self.crop).save(file, "PNG")
        return file.getvalue()


class Visitors:
    """Hold `reception_lock` while acting on a visitor's check-in, so that two desks cannot both do so."""

    def __init__(self, gallery: Gallery) -> None:
        self._gallery = gallery
        # The key is the camera and the face's `face_key`.
        self._by_face: dict[tuple[Hashable, object], Visitor] = {}
        self._lock = threading.RLock()
        self.reception_lock = threading.Lock()

    def waiting(self) -> list[Visitor]:
        return [visitor for visitor in self._held() if not visitor.check_in]

    def get(self, visitor_id: str) -> Visitor | None:
        self._reopen_withdrawn()
        return next((visitor for visitor in self._held() if visitor.id == visitor_id), None)

    def set_check_in(self, visitor: Visitor, entry: CheckIn | None, is_new_entry: bool = False) -> None:
        """With no entry, the visitor waits again. It does nothing if their check-in has changed meanwhile."""
        with self._lock:
            for key, held in self._by_face.items():
                if held.id == visitor.id and held.check_in in (visitor.check_in, None):
                    self._by_face[key] = replace(held, check_in=entry, is_new_entry=is_new_entry)

    def checked_in_at(self, camera: Hashable, view: View) -> list[int]:
        """The visit numbers of the faces in view that reception has checked in."""
        with self._lock:
            held = ((face.visit, self._by_face.get((camera, face.face_key))) for face in view.faces)
            return [visit for visit, visitor in held if visitor and visitor.check_in]

    def update(
        self,
        camera: Hashable,
        door: str | None,
        direction: Direction | None,
        view: View,
        unmatched: Sequence[Unmatched],
    ) -> None:
        """Add the unmatched faces of a camera's latest frame, and drop the visitors whom it has matched."""
        if view.faces:
            self._reopen_withdrawn()
        named = {visit.person for visit in view.decided if visit.person}
        matched = {face.face_key for face in view.faces if face.matched_id is not None}
        with self._lock:
            for (place, key), visitor in list(self._by_face.items()):
                # Someone who lowers their mask is often named as a new visit, which has another key.
                is_named = bool(visitor.closest) and visitor.closest[0].person in named
                if place == camera and not visitor.check_in and (key in matched or is_named):
                    del self._by_face[place, key]
            for one in unmatched:
                known = self._by_face.get((camera, one.face_key))
                if known is None or not known.check_in:
                    self._by_face[camera, one.face_key] = Visitor(
                        known.id if known else secrets.token_hex(8),
                        door,
                        direction,
                        one.face.crop.pixels,
                        one.face.analysis.quality.usable,
                        one.closest,
                        taken=one.seconds,
                        last_seen=view.seconds,
                    )
            self.forget_old()

    def forget_old(self) -> None:
        with self._lock:
            fresh = [(key, visitor) for key, visitor in self._by_face.items() if visitor.seconds_left]
            self._by_face = dict(fresh[-MOST_VISITORS:])

    def _reopen_withdrawn(self) -> None:
        """A visitor waits again once their entry has left the log, whichever process removed it."""
        for visitor in self._held():
            if entry := visitor.check_in:
                stored = self._gallery.log(after=entry.id - 1, limit=1)
                if [(one.id, one.person_id) for one in stored] != [(entry.id, entry.person_id)]:
                    self.set_check_in(visitor, None)

    def _held(self) -> list[Visitor]:
        with self._lock:
            self.forget_old()
            return list(self._by_face.values())
