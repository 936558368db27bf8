"""Answers for the kiosk token, which may learn who is at the camera and nothing about anyone else."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from demiface.errors import GalleryError
from demiface.gallery import Gallery
from demiface.io.sources import Source
from demiface.results import PhotoResult, Result
from demiface.scoring import policy
from demiface.types import Outcome


def without_candidates(line: PhotoResult) -> PhotoResult:
    return replace(line, faces=tuple(replace(face, candidates=()) for face in line.faces))


def verify(gallery: Gallery, name: str, frames: Sequence[Source], **options: Any) -> PhotoResult:
    """A claim that fails gets the same answer, after the same work, whether or not the name is enrolled."""
    try:
        if not gallery.person(name).expired:
            line = gallery.verify_together(name, frames, **options).line
            matched = any(face.outcome is Outcome.MATCH for face in line.faces)
            return line if matched else _unconfirmed(line)
    except GalleryError as error:
        if error.code != "no_such_person":
            raise
    return _unconfirmed(gallery.identify_together(frames, **options).line)


def _unconfirmed(line: PhotoResult) -> PhotoResult:
    def told(face: Result) -> Result:
        outcome, reason = _from_photo_alone(face)
        return Result(
            face.recipe,
            face.box,
            face.occlusion,
            outcome,
            reason=reason,
            live=face.live,
            quality=face.quality,
        )

    return replace(line, faces=tuple(map(told, line.faces)))


def _from_photo_alone(face: Result) -> policy.Decision:
    """A decision that depends only on the photo. The search's reason could reveal that a name is enrolled."""
    if face.reason == policy.SEVERAL_FACES.reason:
        return policy.SEVERAL_FACES
    if not face.quality.usable:
        return policy.poor_photo(face.quality)
    if {"eyes", "nose", "mouth"} <= set(face.occlusion.parts):
        return policy.TOO_COVERED
    return policy.NOT_LIVE if face.live is False else policy.NO_MATCH
