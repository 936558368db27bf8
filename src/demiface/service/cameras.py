"""Follows the visits in front of each camera that posts its frames to the service."""

from __future__ import annotations

import threading
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING

from demiface.errors import GalleryError
from demiface.gallery import Gallery
from demiface.gallery.check_ins.recording import SAME_STAY
from demiface.gallery.store import names
from demiface.gallery.store.log_blocks import Direction
from demiface.service import clock
from demiface.service.refusals import Refusal
from demiface.service.settings import Settings
from demiface.service.visitors import Visitors
from demiface.types import Pixels

if TYPE_CHECKING:
    from demiface.gallery.watcher import Watcher
    from demiface.video.results import View

MOST_CAMERAS = 32
SILENT_SECONDS = 10.0
"""A camera that posts nothing for this long is forgotten, with the faces of its visits."""


@dataclass(frozen=True)
class Camera:
    """A frame continues a camera's visits only if every field is equal.

    So the kiosk token cannot read the visits of a camera that uses the other token.
    """

    name: str
    is_kiosk: bool
    live: bool
    door: str | None
    direction: Direction | None


@dataclass
class _Watched:
    watcher: Watcher
    last_heard: float
    lock: threading.Lock = field(default_factory=threading.Lock)


class Cameras:
    def __init__(self, gallery: Gallery, settings: Settings) -> None:
        self._gallery, self._settings = gallery, settings
        self._cameras: dict[Camera, _Watched] = {}
        self._lock = threading.Lock()
        self.visitors = Visitors(gallery)

    def feed(self, camera: Camera, pixels: Pixels) -> tuple[View, list[int]]:
        """The frame's view, and the numbers of the visits that reception has checked in."""
        with self._lock:
            if camera not in self._cameras:
                if len(self._cameras) >= MOST_CAMERAS:
                    raise Refusal(503, "busy", f"{MOST_CAMERAS} other cameras are sending frames.")
                self._cameras[camera] = _Watched(self._watcher_for(camera), 0)
            watched = self._cameras[camera]
            watched.last_heard = clock.now()
        # The clock is read under the lock, so that the watcher gets its frames in order of time.
        with watched.lock:
            view = watched.watcher.feed(pixels, clock.now())
            self.visitors.update(camera, camera.door, camera.direction, view, watched.watcher.unmatched())
        confirmed = [
            face.visit
            for face in view.faces
            if face.matched_id is not None
            and face.decision is None
            and self._is_confirmed(face.matched_id, camera)
        ]
        return view, sorted({*confirmed, *self.visitors.checked_in_at(camera, view)})

    def forget_silent(self) -> None:
        with self._lock:
            since = clock.now() - SILENT_SECONDS
            self._cameras = {name: each for name, each in self._cameras.items() if each.last_heard > since}
        self.visitors.forget_old()

    def _is_confirmed(self, person_id: int, camera: Camera) -> bool:
        """Whether the person's latest check-in is one that reception has just made for this door."""
        check_ins = []
        with suppress(GalleryError):  # the person has just been erased
            recent = self._gallery.log(person_id, since=datetime.now(UTC) - timedelta(seconds=SAME_STAY))
            check_ins = [entry for entry in recent if entry.how != "seen"]
        return any(
            entry.how == "reception"
            and entry.direction == camera.direction
            and names.key(entry.door or "") == names.key(camera.door or "")
            for entry in check_ins[-1:]
        )

    def _watcher_for(self, camera: Camera) -> Watcher:
        settings = self._settings
        return self._gallery.watcher(
            false_match=settings.false_match,
            live=camera.live,
            log=settings.log,
            attended=settings.attended,
            door=camera.door,
            direction=camera.direction,
        )
