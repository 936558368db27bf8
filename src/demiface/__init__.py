"""Recognises enrolled people when part of the face is covered."""

from importlib import import_module
from typing import TYPE_CHECKING

from demiface.errors import DemifaceError, GalleryError, ModelError, PhotoError, UsageError, VideoError
from demiface.results import (
    Attempt,
    Change,
    CheckIn,
    Clearance,
    Duplicate,
    Enrolment,
    Erasure,
    Person,
    PhotoResult,
    Result,
    Results,
)
from demiface.types import Candidate, FaceNetwork, Occlusion, Outcome, Problem, Quality
from demiface.video.results import Visit

if TYPE_CHECKING:
    from demiface.api import check, check_all, cover_mask, embed, from_bgr, prepare, verify, verify_together
    from demiface.gallery import Entry, Gallery

__all__ = [
    "Attempt",
    "Candidate",
    "Change",
    "CheckIn",
    "Clearance",
    "DemifaceError",
    "Duplicate",
    "Enrolment",
    "Entry",
    "Erasure",
    "FaceNetwork",
    "Gallery",
    "GalleryError",
    "ModelError",
    "Occlusion",
    "Outcome",
    "Person",
    "PhotoError",
    "PhotoResult",
    "Problem",
    "Quality",
    "Result",
    "Results",
    "UsageError",
    "VideoError",
    "Visit",
    "check",
    "check_all",
    "cover_mask",
    "embed",
    "from_bgr",
    "prepare",
    "verify",
    "verify_together",
]


def __getattr__(name: str) -> object:
    """NumPy and OpenCV are imported on first use, so that `demiface --help` is quick."""
    if name == "__version__":
        return import_module("importlib.metadata").version("demiface")
    if name not in __all__:
        raise AttributeError(f"module 'demiface' has no attribute {name!r}")
    return getattr(
        import_module("demiface.gallery" if name in ("Entry", "Gallery") else "demiface.api"), name
    )


def __dir__() -> list[str]:
    return __all__
