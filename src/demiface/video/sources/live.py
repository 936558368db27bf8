"""The frames of a camera or a stream. It never falls behind, and is opened again when it breaks."""

from __future__ import annotations

import logging
import math
import threading
import time
from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import dataclass

import av
from av.container import InputContainer

from demiface.errors import VideoError
from demiface.video.frames import INTERVAL, Frame
from demiface.video.sources.containers import cause_of, video_stream
from demiface.video.sources.preparation import StreamFrames

log = logging.getLogger("demiface")
RETRY_SECONDS = (0.25, 5.0)
"""The first and the longest pause before a source is opened again."""
MOST_LAG = 1.0
"""Seconds that decoding may fall behind, before it skips to the next key frame."""
DAMAGE_NOTICE_SECONDS = 600.0
"""The least time between two notices that a source arrives damaged."""
_HEARTBEAT = 2 * INTERVAL


def _demuxed(container: InputContainer, stream: av.VideoStream) -> Generator[av.Packet, None, None]:
    yield from container.demux(stream)


@dataclass(frozen=True)
class LiveSource:
    """`name` is safe to print. `open` raises VideoError."""

    name: str
    open: Callable[[], InputContainer]
    packets_of: Callable[[InputContainer, av.VideoStream], Generator[av.Packet, None, None]] = _demuxed


def frames_of(source: LiveSource, container: InputContainer) -> Generator[Frame, None, None]:
    """Yield the newest frame, timed by its arrival, for ever. A thread keeps reading the source."""
    reader = _Reader(source, container)
    reader.start()
    try:
        while True:
            yield reader.newest()
    finally:
        reader.stopped.set()
        reader.join(_HEARTBEAT)


class _Reader(threading.Thread):
    def __init__(self, source: LiveSource, container: InputContainer) -> None:
        super().__init__(name="demiface-video", daemon=True)
        self.stopped = threading.Event()
        self._source, self._container = source, container
        self._began = time.monotonic()
        self._arrived = threading.Condition()
        self._newest: Frame | Exception | None = None
        self._is_broken, self._damage_noticed = False, -math.inf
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
                    log.warning("%s has broken off: %s. Opening it again.", self._source.name, cause)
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
                return self._source.open()
            except VideoError as error:
                if error.message != said:
                    said = error.message
                    log.warning("%s Trying again.", said)
        return None

    def _read(self, container: InputContainer) -> str:
        """Read until the source fails, and return the cause."""
        try:
            stream = video_stream(container, self._source.name)
            prepared, lag = StreamFrames(stream), Lag()
            # The packets are released first, because closing a camera frees their memory.
            with closing(self._source.packets_of(container, stream)) as packets:
                for packet in packets:
                    if self.stopped.is_set():
                        break
                    self._take(packet, prepared, lag)
        except av.FFmpegError as error:
            return cause_of(error)
        except VideoError:
            return "it sends no video that can be read"
        return "it has ended"

    def _take(self, packet: av.Packet, prepared: StreamFrames, lag: Lag) -> None:
        seconds = self._seconds()
        # MJPEG has no true time stamps, and few of its frames are decoded anyway.
        if not prepared.is_jpeg and lag.skips(packet, seconds):
            prepared.decoder.skip(packet)
        elif not prepared.may_skip(packet, seconds):
            for frame in prepared.frames_in(packet, lambda _: seconds):
                self._hand_over(frame)
                self._note_frame()
        if prepared.decoder.has_lost_frames and seconds - self._damage_noticed > DAMAGE_NOTICE_SECONDS:
            self._damage_noticed = seconds
            log.warning(
                "%s arrives damaged. Its damaged frames are left out, and visits may be missed.",
                self._source.name,
            )
        prepared.decoder.has_lost_frames = False

    def _note_frame(self) -> None:
        self._pause = RETRY_SECONDS[0]
        if self._is_broken:
            self._is_broken = False
            log.warning("%s is back.", self._source.name)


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
            # Skipping no longer gains time, so the remaining lag comes from the network or a slow clock.
            if is_late and waited > 0.9 * skipped:
                self._skipping_since, self._least = None, seconds - stamp
        return self._skipping_since is not None
