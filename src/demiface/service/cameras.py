"""The visits before each camera that posts its frames."""

from __future__ import annotations

import threading
import time
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from demiface.gallery import Gallery
from demiface.service.refusals import Refusal
from demiface.service.settings import Settings
from demiface.types import Pixels

if TYPE_CHECKING:
    from demiface.gallery.watching import Watcher
    from demiface.video.results import View

MOST_CAMERAS = 32
SILENT_SECONDS = 10.0
"""A camera that posts nothing for this long is forgotten, with every face that it saw."""


@dataclass
class _Camera:
    watcher: Watcher
    last_heard: float
    turn: threading.Lock = field(default_factory=threading.Lock)


class Cameras:
    def __init__(self, gallery: Gallery, settings: Settings) -> None:
        self._gallery, self._settings = gallery, settings
        self._cameras: dict[Hashable, _Camera] = {}
        self._lock = threading.Lock()

    def feed(self, name: Hashable, pixels: Pixels) -> View:
        with self._lock:
            if name not in self._cameras:
                if len(self._cameras) >= MOST_CAMERAS:
                    raise Refusal(503, "busy", f"{MOST_CAMERAS} other cameras are sending frames.")
                watcher = self._gallery.watcher(
                    false_match=self._settings.false_match, log=self._settings.log
                )
                self._cameras[name] = _Camera(watcher, 0)
            camera = self._cameras[name]
            camera.last_heard = time.monotonic()
        # The clock is read in turn, so that it never goes back for the watcher.
        with camera.turn:
            return camera.watcher.feed(pixels, time.monotonic())

    def forget_silent(self) -> None:
        with self._lock:
            since = time.monotonic() - SILENT_SECONDS
            self._cameras = {name: each for name, each in self._cameras.items() if each.last_heard > since}
