"""What each strength of a flaw does to SFace's cosines, and how often the quality check refuses it.

    python -m benchmarks.quality LFW [--write]

It takes people of training/lfw-photos.txt, whom no accuracy table scores.
"""

import argparse
from collections.abc import Callable
from functools import partial
from pathlib import Path

import cv2
import numpy as np

import demiface
from benchmarks import peer, tables
from demiface import geometry, pipeline
from demiface.executors import workers
from demiface.io import sources
from demiface.types import CROP_SIDE, Pixels

CROP_SCALE = geometry.scale_of(geometry.FRAME_TO_CROP)
CROP_EYE_DISTANCE = CROP_SCALE * geometry.FRAME_EYE_DISTANCE


def smeared(pixels: Pixels, length: float, steps: int = 60) -> Pixels:
    """Smear the picture sideways. With two steps, this gives a double image."""
    along = np.round(np.linspace(0, length * CROP_SCALE, steps)).astype(int)
    return cv2.filter2D(pixels, -1, np.bincount(along)[None] / steps)


def reduced(pixels: Pixels, eye_distance: float) -> Pixels:
    factor = eye_distance / CROP_EYE_DISTANCE
    return cv2.resize(pixels, None, fx=factor, fy=factor, interpolation=cv2.INTER_AREA)


def enlarged(pixels: Pixels, eye_distance: float, way: int) -> Pixels:
    return cv2.resize(reduced(pixels, eye_distance), (CROP_SIDE, CROP_SIDE), interpolation=way)


def compressed(pixels: Pixels, quality: int) -> Pixels:
    return cv2.imdecode(
        cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, quality])[1], cv2.IMREAD_COLOR
    )


def grainy(pixels: np.ndarray, deviation: float) -> np.ndarray:
    return pixels + np.random.default_rng(int(pixels.sum())).normal(0, deviation, (*pixels.shape[:2], 1))


def striped(pixels: Pixels, depth: float) -> np.ndarray:
    return pixels * (1 + depth * np.sin(0.7 * np.arange(CROP_SIDE)))[:, None, None]


GRADED: dict[str, tuple[Callable[..., np.ndarray], tuple[float, ...]]] = {
    "None": (lambda pixels, _: pixels, (0,)),
    "Defocus, σ": (lambda pixels, sigma: cv2.GaussianBlur(pixels, (0, 0), sigma * CROP_SCALE), (1.5, 2.5, 4)),
    "Shake, length": (smeared, (5, 9, 16)),
    "Double image, shift": (partial(smeared, steps=2), (2, 5, 10)),
    "A small JPEG, eye distance": (lambda pixels, size: compressed(reduced(pixels, size), 75), (14, 11, 8)),
    "Enlarged smoothly, from eye distance": (partial(enlarged, way=cv2.INTER_CUBIC), (10, 8, 6)),
    "Enlarged in blocks, from eye distance": (partial(enlarged, way=cv2.INTER_NEAREST), (13, 8, 6)),
    "JPEG quality": (compressed, (20, 6, 3)),
    "Dark, gain": (lambda pixels, gain: grainy(pixels * gain, 1), (0.25, 0.1, 0.04)),
    "Bright, gain": (lambda pixels, gain: pixels * gain, (1.5, 2.3, 3.2)),
    "Haze, contrast": (lambda pixels, gain: grainy(pixels * gain + 130, 1), (0.4, 0.2, 0.1)),
    "Scan lines, depth": (striped, (0.05, 0.15, 0.3)),
    "Noise, σ": (grainy, (15, 30, 50)),
}


def head_of(path: Path) -> Pixels:
    pixels = sources.read(path)
    return geometry.cut(pixels, pipeline.load("deep").detector(pixels, "central")[0]).pixels


def embedded(heads: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """The embeddings, zero where no face is found, and whether each face is usable."""
    photos = (np.clip(head, 0, 255).astype(np.uint8) for head in heads)
    found = list(workers.each(partial(demiface.embed, recipe="deep", face="central"), photos))
    embeddings = [faces[0].embedding if faces else np.zeros(128) for faces in found]
    return np.array(embeddings), np.array([bool(faces) and faces[0].quality.usable for faces in found])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("lfw", type=Path, help="a folder of <person>/<person>_0001.jpg")
    parser.add_argument("--people", type=int, default=60)
    parser.add_argument("--write", action="store_true", help="put the table into the docs")
    options = parser.parse_args()
    listed = map(str.split, (tables.ROOT / "training/lfw-photos.txt").read_text().splitlines())
    pairs = [
        [options.lfw / person / f"{person}_{int(number):04}.jpg" for number in numbers[:2]]
        for person, *numbers in listed
        if len(numbers) > 1
    ]
    chosen = np.random.default_rng(0).permutation(len(pairs))[: options.people]
    heads, mates = ([head_of(pairs[at][side]) for at in chosen] for side in (0, 1))
    known, rows = embedded(mates)[0], []
    for name, (flaw, strengths) in GRADED.items():
        measured = []
        for strength in strengths:
            embeddings, usable = embedded([flaw(head, strength) for head in heads])
            impostors = (embeddings @ embeddings.T)[np.triu_indices(len(heads), 1)]
            shares = (embeddings * known).sum(1) < peer.THRESHOLD, impostors > peer.THRESHOLD, ~usable
            measured.append([strength or "", *(f"{100 * each.mean():.0f}" for each in shares)])
        rows.append([name, *(", ".join(map(str, column)) for column in zip(*measured, strict=True))])
    header = ("flaw", "strengths", "mates lost", "impostors alike", "refused")
    tables.publish("quality", tables.markdown(header, rows), options.write)


if __name__ == "__main__":
    main()
