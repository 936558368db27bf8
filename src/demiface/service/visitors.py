"""The visitors whom a kiosk has not recognised, for reception. In memory only, and for a minute at most."""

from __future__ import annotations

import io
import secrets
import threading
import time
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from PIL import Image

from demiface.gallery.store.log_blocks import Direction
from demiface.types import Candidate, Pixels

if TYPE_CHECKING:
    from demiface.video.results import Unmatched, View

HELD_SECONDS = 57.0
"""From when the frame was taken. With the service's pause between tidyings, that is under a minute."""
IN_VIEW_SECONDS = 2.5
MOST_VISITORS = 64


@dataclass(frozen=True)
class Visitor:
    """`crop` is of the best frame, which was `taken` at that time of the monotonic clock."""

    id: str
    door: str | None
    direction: Direction | None
    crop: Pixels = field(repr=False)
    covered: tuple[str, ...]
    usable: bool
    closest: tuple[Candidate, ...]
    taken: float
    last_seen: float
    is_checked_in: bool = False

    @property
    def in_view(self) -> bool:
        return time.monotonic() - self.last_seen < IN_VIEW_SECONDS

    def picture(self) -> bytes:
        """A PNG with this face in its middle, good enough to enrol."""
        file = io.BytesIO()
        Image.fromarray(self.crop).save(file, "PNG")
        return file.getvalue()


class Visitors:
    def __init__(self) -> None:
        self._by_face: dict[tuple[Hashable, object], Visitor] = {}
        self._lock = threading.RLock()

    def waiting(self) -> list[Visitor]:
        return [visitor for visitor in self._held() if not visitor.is_checked_in]

    def get(self, visitor_id: str) -> Visitor | None:
        return next((visitor for visitor in self._held() if visitor.id == visitor_id), None)

    def check_in(self, visitor_id: str) -> None:
        """Have their kiosk say that reception has checked them in. Their picture no longer changes."""
        with self._lock:
            for key, visitor in self._by_face.items():
                if visitor.id == visitor_id:
                    self._by_face[key] = replace(visitor, is_checked_in=True)

    def checked_in_at(self, camera: Hashable, view: View) -> list[int]:
        """The visit numbers of the faces in view that reception has checked in."""
        with self._lock:
            held = ((face.visit, self._by_face.get((camera, face.face_key))) for face in view.faces)
            return [visit for visit, visitor in held if visitor and visitor.is_checked_in]

    def note(
        self,
        camera: Hashable,
        door: str | None,
        direction: Direction | None,
        view: View,
        unmatched: Sequence[Unmatched],
    ) -> None:
        """Take in what a camera's latest frame has shown."""
        named = {visit.person for visit in view.decided if visit.person}
        matched = {face.face_key for face in view.faces if face.is_matched}
        with self._lock:
            for (place, key), visitor in list(self._by_face.items()):
                # Someone who lowers their mask is often named as a new visit.
                is_named = bool(visitor.closest) and visitor.closest[0].person in named
                if place == camera and not visitor.is_checked_in and (key in matched or is_named):
                    del self._by_face[place, key]
            for one in unmatched:
                known, face = self._by_face.get((camera, one.face_key)), one.face.analysis
                if known is None or not known.is_checked_in:
                    self._by_face[camera, one.face_key] = Visitor(
                        known.id if known else secrets.token_hex(8),
                        door,
                        direction,
                        one.face.crop.pixels,
                        face.map.occlusion.parts if face.map.occlusion.covered else (),
                        face.quality.usable,
                        one.closest,
                        taken=one.seconds,
                        last_seen=view.seconds,
                    )
            self.forget_old()

    def forget_old(self) -> None:
        with self._lock:
            since = time.monotonic() - HELD_SECONDS
            fresh = [(key, visitor) for key, visitor in self._by_face.items() if visitor.taken > since]
            self._by_face = dict(fresh[-MOST_VISITORS:])

    def _held(self) -> list[Visitor]:
        with self._lock:
            self.forget_old()
            return list(self._by_face.values())
