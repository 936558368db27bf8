"""The frames of a camera or a stream. It never falls behind, and is opened again when it breaks."""

from __future__ import annotations

import logging
import math
import threading
import time
from collections.abc import Callable, Generator

import av
from av.container import InputContainer

from demiface.errors import VideoError
from demiface.video.devices import cause_of
from demiface.video.frames import INTERVAL, Display, Frame, Pace
from demiface.video.recordings import video_stream

log = logging.getLogger("demiface")
RETRY_SECONDS = (0.25, 5.0)
"""The first and the longest pause before a source is opened again."""
MOST_LAG = 1.0
"""Seconds that decoding may fall behind, before it skips to the next key frame."""
_HEARTBEAT = 2 * INTERVAL


def frames_of(
    container: InputContainer, reopen: Callable[[], InputContainer], name: str
) -> Generator[Frame, None, None]:
    """The newest frame each time, without end, timed by its arrival. A thread reads the source meanwhile."""
    reader = _Reader(container, reopen, name)
    reader.start()
    try:
        while True:
            yield reader.newest()
    finally:
        reader.stopped.set()
        reader.join(_HEARTBEAT)


class _Reader(threading.Thread):
    def __init__(self, container: InputContainer, reopen: Callable[[], InputContainer], name: str) -> None:
        super().__init__(name="demiface-video", daemon=True)
        self.stopped = threading.Event()
        self._container, self._reopen, self._source = container, reopen, name
        self._began = time.monotonic()
        self._arrived = threading.Condition()
        self._newest: Frame | Exception | None = None
        self._is_broken = False
        self._pause = RETRY_SECONDS[0]

    def newest(self) -> Frame:
        with self._arrived:
            self._arrived.wait_for(lambda: self._newest is not None, _HEARTBEAT)
            newest, self._newest = self._newest, None
            if isinstance(newest, Exception):
                raise newest
            return newest or Frame(self._seconds(), None)

    def run(self) -> None:
        try:
            container: InputContainer | None = self._container
            while container is not None:
                with container:
                    cause = self._read(container)
                if not (self.stopped.is_set() or self._is_broken):
                    self._is_broken = True
                    log.warning("%s has broken off: %s. Opening it again.", self._source, cause)
                container = self._reopened()
        except Exception as error:
            self._hand_over(error)

    def _seconds(self) -> float:
        return time.monotonic() - self._began

    def _hand_over(self, newest: Frame | Exception) -> None:
        with self._arrived:
            self._newest = newest
            self._arrived.notify()

    def _reopened(self) -> InputContainer | None:
        said = None
        while not self.stopped.wait(self._pause):
            self._pause = min(2 * self._pause, RETRY_SECONDS[1])
            try:
                return self._reopen()
            except VideoError as error:
                if error.message != said:
                    said = error.message
                    log.warning("%s Trying again.", said)
        return None

    def _read(self, container: InputContainer) -> str:
        """Until the source breaks, and then gives the cause."""
        try:
            stream = video_stream(container, self._source)
            display, pace, lag = Display(stream), Pace(), Lag()
            stands_alone = stream.codec.intra_only
            for packet in container.demux(stream):
                if self.stopped.is_set():
                    break
                seconds = self._seconds()
                if seconds < pace.due if stands_alone else lag.skips(packet, seconds):
                    continue
                for frame in _decoded(stream, packet):
                    if pace.takes(seconds):
                        self._hand_over(Frame(seconds, display(frame)))
                        self._note_frame()
        except av.FFmpegError as error:
            return cause_of(error)
        except VideoError:
            return "it sends no video that can be read"
        return "it has ended"

    def _note_frame(self) -> None:
        self._pause = RETRY_SECONDS[0]
        if self._is_broken:
            self._is_broken = False
            log.warning("%s is back.", self._source)


class Lag:
    """How far packets are read behind their own time stamps."""

    def __init__(self) -> None:
        self._least = math.inf
        self._skipping_since: tuple[float, float] | None = None

    def skips(self, packet: av.Packet, seconds: float) -> bool:
        """Whether to leave this packet undecoded. After a skip, decoding can only resume at a key frame."""
        if packet.dts is None or not packet.time_base:
            return self._skipping_since is not None and not packet.is_keyframe
        stamp = float(packet.dts * packet.time_base)
        self._least = min(self._least, seconds - stamp)
        is_late = seconds - stamp - self._least > MOST_LAG
        if self._skipping_since is None:
            self._skipping_since = (stamp, seconds) if is_late else None
        elif packet.is_keyframe:
            skipped, waited = stamp - self._skipping_since[0], seconds - self._skipping_since[1]
            self._skipping_since = (stamp, seconds) if is_late else None
            # Skipping no longer gains time, so what lag is left is the network's or a slow clock's.
            if is_late and waited > 0.9 * skipped:
                self._skipping_since, self._least = None, seconds - stamp
        return self._skipping_since is not None


def _decoded(stream: av.VideoStream, packet: av.Packet) -> list[av.VideoFrame]:
    """A damaged packet costs its own frames, not the connection."""
    try:
        return [frame for frame in stream.decode(packet) if not frame.is_corrupt]
    except av.FFmpegError:
        return []
