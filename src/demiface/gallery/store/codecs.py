"""How crops and templates are written in the file: PNG, JSON and little-endian floats."""

import io
import json
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from demiface.gallery.store.rows import CropRow, Damaged
from demiface.results import DAMAGED
from demiface.types import Crop, FaceAnalysis, FaceNetwork, Floats, Occlusion, Quality

VECTOR_TYPE = np.dtype("<f4")
DAMAGED_FINDINGS = json.dumps(
    {"covered": False, "fraction": 0, "parts": [], "unseen": [], "problems": [DAMAGED]}
)


def encode_crop(crop: Crop) -> tuple[str, bytes]:
    placement = {
        "landmarks": crop.landmarks.tolist(),
        "to_photo": crop.to_photo.tolist(),
        "photo_size": [int(side) for side in crop.photo_size],
    }
    return json.dumps(placement), cv2.imencode(".png", cv2.cvtColor(crop.pixels, cv2.COLOR_RGB2BGR))[
        1
    ].tobytes()


def decode_crop(row: CropRow) -> Crop:
    with _decoding(f"The stored picture of photo {row.photo}"):
        place = json.loads(row.placement)
        return Crop(
            np.array(Image.open(io.BytesIO(row.png), formats=["PNG"]).convert("RGB")),
            np.array(place["landmarks"], float).reshape(5, 2),
            np.array(place["to_photo"], float).reshape(2, 3),
            tuple(place["photo_size"]),
        )


def decode_vectors(blobs: Sequence[bytes]) -> Floats:
    """Shape (photos, length). Raises Damaged unless every value is finite."""
    if len(set(map(len, blobs))) == 1 and blobs[0] and len(blobs[0]) % VECTOR_TYPE.itemsize == 0:
        vectors = np.frombuffer(b"".join(blobs), VECTOR_TYPE).reshape(len(blobs), -1)
        if np.isfinite(vectors).all():
            return vectors
    raise Damaged("A template is damaged.", templates=True)


def encode_findings(face: FaceAnalysis) -> str:
    occlusion, quality = face.map.occlusion, face.quality
    return json.dumps(
        {
            "covered": bool(occlusion.covered),
            "fraction": float(occlusion.fraction),
            "parts": occlusion.parts,
            "unseen": occlusion.unseen,
            "problems": quality.problems,
            "measures": {name: round(float(value), 3) for name, value in quality.measures.items()},
        }
    )


def decode_findings(text: str) -> tuple[Occlusion, Quality]:
    """The outline is not stored, so it comes back empty. Templates of format 1 have no quality."""
    with _decoding("A template"):
        stored = json.loads(text)
        parts, unseen, blank = tuple(stored["parts"]), tuple(stored["unseen"]), np.empty((0, 0), bool)
        return (
            Occlusion(stored["covered"], stored["fraction"], parts, unseen, blank),
            Quality(tuple(stored.get("problems", ())), stored.get("measures", {})),
        )


def encode_network(network: FaceNetwork | None) -> str | None:
    return None if network is None else json.dumps([os.fspath(network.path), network.scaling, network.sha256])


def decode_network(text: str | None) -> FaceNetwork | None:
    if text is None:
        return None
    path, scaling, sha256 = json.loads(text)
    return FaceNetwork(Path(path), scaling, sha256)


@contextmanager
def _decoding(subject: str) -> Iterator[None]:
    """Turn a decoding error into Damaged. Format 1 had no checksums, so its damage shows only here."""
    try:
        yield
    except (ValueError, KeyError, TypeError, OSError, SyntaxError) as error:
        raise Damaged(f"{subject} is damaged.") from error
