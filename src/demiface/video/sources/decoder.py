"""Decodes packets, and returns only undamaged frames.

A decoder hides damage with the pixels of earlier frames, which may show someone who has left, and every frame
up to the next key frame inherits them. So after any damage, nothing is decoded until an intact key frame.
"""

from __future__ import annotations

import av

from demiface.video.sources.containers import DECODER_OPTIONS

FLAGGED_PACKETS = 2
"""FFmpeg's parsers run a packet behind, so a flag of damage may be meant for the packet after it."""


class Decoder:
    """`has_lost_frames` stays true from the first damage on, until the caller resets it."""

    def __init__(self, stream: av.VideoStream) -> None:
        self.has_lost_frames = False
        self._codec = stream.codec_context
        # Without this flag, a frame whose references are missing is dropped in silence.
        self._codec.options = {**DECODER_OPTIONS, "flags": "+output_corrupt"}
        self._suspect_packets = 0
        self._is_damaged = self._needs_key_frame = self._has_good_frame = False

    def decode(self, packet: av.Packet) -> list[av.VideoFrame]:
        if packet.is_corrupt:
            self._suspect_packets = FLAGGED_PACKETS
        if self._suspect_packets:
            self._suspect_packets -= 1
            self.has_lost_frames |= self._is_damaged or not packet.size
            self._is_damaged = not self._suspect_packets
            return self._restart()
        if self._needs_key_frame and not (packet.is_keyframe or self._codec.codec.intra_only):
            # Files that were joined are flagged at the seam. A key frame follows at once, and little is lost.
            self.has_lost_frames |= self._is_damaged
            return []
        self._is_damaged = self._needs_key_frame = False
        try:
            frames = self._codec.decode(packet)
        except av.FFmpegError:
            self.has_lost_frames |= self._has_good_frame or packet.is_keyframe
            return self._restart()
        return self._up_to_damage(frames)

    def skip(self, packet: av.Packet) -> None:
        """Leave this packet out, and all that depend on it."""
        self._suspect_packets = FLAGGED_PACKETS - 1 if packet.is_corrupt else 0
        self._restart()

    def _up_to_damage(self, frames: list[av.VideoFrame]) -> list[av.VideoFrame]:
        good = []
        for frame in frames:
            if not frame.is_corrupt:
                good.append(frame)
                self._has_good_frame = True
            # Frames before the first key frame lack their references, which is no damage.
            elif self._has_good_frame or frame.key_frame:
                self.has_lost_frames = True
                return good + self._restart()
        return good

    def _restart(self) -> list[av.VideoFrame]:
        if not self._needs_key_frame:
            self._codec.flush_buffers()
        self._needs_key_frame, self._has_good_frame = True, False
        return []
