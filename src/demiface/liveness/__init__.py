"""Whether a face in a video is a head in the room, and not a print or a screen. See docs/liveness.md."""

from demiface.liveness.evidence import Liveness

__all__ = ["Liveness"]
