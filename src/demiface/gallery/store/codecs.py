"""How crops and templates are written in the file: PNG, JSON and little-endian floats."""

import json
import os
from pathlib import Path

import cv2
import numpy as np

from demiface.errors import GalleryError
from demiface.types import Crop, FaceAnalysis, FaceNetwork, Occlusion, Quality

VECTOR_TYPE = np.dtype("<f4")


def encode_crop(crop: Crop) -> tuple[str, bytes]:
    placement = {
        "landmarks": crop.landmarks.tolist(),
        "to_photo": crop.to_photo.tolist(),
        "photo_size": [int(side) for side in crop.photo_size],
    }
    return json.dumps(placement), cv2.imencode(".png", cv2.cvtColor(crop.pixels, cv2.COLOR_RGB2BGR))[
        1
    ].tobytes()


def decode_crop(placement: str, png: bytes | None) -> Crop:
    pixels = cv2.imdecode(np.frombuffer(png, np.uint8), cv2.IMREAD_COLOR_RGB) if png else None
    if pixels is None:
        raise GalleryError("gallery_damaged", "A stored face is damaged. Restore the gallery from a backup.")
    place = json.loads(placement)
    return Crop(
        np.asarray(pixels),
        np.array(place["landmarks"]),
        np.array(place["to_photo"]),
        tuple(place["photo_size"]),
    )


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
    """The outline is not stored, and comes back empty. Templates of format 1 say nothing of quality."""
    stored = json.loads(text)
    blank = np.empty((0, 0), bool)
    return (
        Occlusion(
            stored["covered"], stored["fraction"], tuple(stored["parts"]), tuple(stored["unseen"]), blank
        ),
        Quality(tuple(stored.get("problems", ())), stored.get("measures", {})),
    )


def encode_network(network: FaceNetwork | None) -> str | None:
    return None if network is None else json.dumps([os.fspath(network.path), network.scaling, network.sha256])


def decode_network(text: str | None) -> FaceNetwork | None:
    if text is None:
        return None
    path, scaling, sha256 = json.loads(text)
    return FaceNetwork(Path(path), scaling, sha256)
