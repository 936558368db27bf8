"""Measures an embedder on the reference faces that come with the package.

The faces are the ORL Database of Faces (AT&T Laboratories Cambridge) without the demo's people.
"""

from __future__ import annotations

import logging
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from typing import TypeVar

import numpy as np

from demiface import geometry
from demiface.detection import align
from demiface.embedding import Embedder
from demiface.embedding.network import NetworkFile
from demiface.embedding.scaling import SCALINGS, separation
from demiface.models import assets, threads
from demiface.pipeline import steps
from demiface.scoring.constants import Constants
from demiface.scoring.reference import Reference
from demiface.synthetic import covers, flaws
from demiface.types import Crop, Face, Floats, Integers, Pixels

T = TypeVar("T")

FILE = assets.SHIPPED / "reference-faces.npz"
VERSION = 6
"""Part of the scoring fingerprint. Raise it when new code changes the reference."""
SAMPLES_PER_FLAW = 28
LEAST_SEPARATION = 2.0
"""A network must tell the reference people apart by at least this sensitivity index d′."""
_COVER_STYLES = 8
_SCALING_PEOPLE, _SCALING_PHOTOS = 16, 3


def build_reference(
    embedder: Embedder, constants: Constants, flaw_names: Sequence[str] = tuple(flaws.FLAWS)
) -> Reference:
    """Embed every photo bare and under a cover, and some photos with each flaw, and take statistics."""
    people = _photos()[2]
    samples = [(photo, "", cover) for cover in (False, True) for photo in range(len(people))]
    # The stride of 11 shares no factor with the number of photos, so it reaches every photo and person.
    samples += [
        ((number * SAMPLES_PER_FLAW + turn) * 11 % len(people), name, turn % 4 == 3)
        for number, name in enumerate(flaw_names)
        for turn in range(SAMPLES_PER_FLAW)
    ]
    embedded = _with_progress(partial(_embedded, embedder), list(enumerate(samples)), "the reference faces")
    embeddings, conditions, patches = zip(*embedded, strict=True)
    photos = np.array([photo for photo, _, _ in samples])
    originals = np.where([bool(flaw) for _, flaw, _ in samples], photos, -1)
    return Reference.of(
        np.array(embeddings), np.array(conditions), patches, people[photos], originals, constants
    )


def settle_scaling(file: NetworkFile, stated: str | None) -> str:
    """Find the input scaling at which a network best tells the reference people apart.

    A `stated` scaling is only checked. Raises ModelError if the network cannot tell them apart.
    """
    pixels, landmarks, people = _photos()
    with_enough = [person for person in np.unique(people) if (people == person).sum() >= _SCALING_PHOTOS]
    rows = np.concatenate(
        [np.flatnonzero(people == one)[:_SCALING_PHOTOS] for one in with_enough[:_SCALING_PEOPLE]]
    )
    rngs = [np.random.default_rng(row) for row in rows]
    # Each photo gets random lighting, so that a network cannot pass by reading brightness alone.
    shown = [
        flaws.side_lit(flaws.coloured(pixels[row], rng), rng) for row, rng in zip(rows, rngs, strict=True)
    ]
    faces = align([_crop(photo, landmarks[row]) for photo, row in zip(shown, rows, strict=True)])
    frames = np.array([geometry.frame_in(face.head) for face in faces])

    def best_of(scalings: list[str]) -> tuple[str, float]:
        found = _with_progress(
            lambda one: separation(file(frames, one), people[rows]), scalings, "the network"
        )
        return scalings[int(np.argmax(found))], max(found)

    scaling, index = best_of([stated] if stated else [one for one in SCALINGS if one.startswith("rgb")])
    if index < LEAST_SEPARATION:
        tried = f"as {stated}" if stated else "under any known scaling"
        raise file.refusal(
            f"it cannot tell faces apart {tried} (d′ {index:.1f}, where {LEAST_SEPARATION} is needed)"
        )
    return scaling


def crops() -> tuple[list[Crop], Integers]:
    """Every photo, and the number of the person in each."""
    pixels, landmarks, people = _photos()
    return [
        _crop(np.dstack([grey] * 3), points) for grey, points in zip(pixels, landmarks, strict=True)
    ], people


def samples() -> list[Crop]:
    """The first photo of each person."""
    photos, people = crops()
    return [photos[row] for row in np.unique(people, return_index=True)[1]]


@cache
def _photos() -> tuple[Pixels, Floats, Integers]:
    """Grey photos (n, 112, 92), their model-labelled landmarks (n, 5, 2), and whose they are."""
    with np.load(FILE) as arrays:
        return arrays["pixels"], arrays["landmarks"].astype(float), arrays["people"].astype(int)


def _crop(pixels: Pixels, landmarks: Floats) -> Crop:
    return geometry.cut(pixels, Face((0, 0, 1, 1), landmarks, 1.0))


def _embedded(
    embedder: Embedder, numbered: tuple[int, tuple[int, str, bool]]
) -> tuple[Floats, Floats, bytes]:
    seed, (photo, flaw, is_covered) = numbered
    rng = np.random.default_rng(seed)
    grey, landmarks, _ = (column[photo] for column in _photos())
    pixels = flaws.coloured(grey, rng) if rng.random() < 0.7 else np.dstack([grey] * 3)
    if flaw:
        pixels = flaws.FLAWS[flaw](pixels, rng)
    # The reference photos are cropped tightly. Most users' photos are not, so most samples get a margin.
    margin = 32 * (rng.random() < 0.75)
    pixels = np.pad(pixels, ((margin, margin), (margin, margin), (0, 0)), "edge")
    crop = _crop(pixels, landmarks + margin)
    if is_covered:
        kind = str(rng.choice(["sunglasses", "sunglasses", "mask", "scarf"]))
        crop = covers.put_on(kind, int(rng.integers(_COVER_STYLES)), align([crop])[0])[0].crop
    (template,) = steps.make_templates(embedder, steps.analyse([crop]))
    return template.embeddings[0], template.conditions, template.patches


def _with_progress(function: Callable[..., T], items: Sequence[object], what: str) -> list[T]:
    """Call the function on each item, on all cores. Log records carry `progress`: (done, total)."""
    log, results = logging.getLogger("demiface"), []
    # The shared pool is not used, because this function may be running on one of its threads.
    with threads.single_threaded_libraries(), ThreadPoolExecutor(threads.cores()) as pool:
        for result in pool.map(function, items):
            results.append(result)
            if len(results) == 1 or len(results) * 50 // len(items) > (len(results) - 1) * 50 // len(items):
                log.info(
                    "Measuring %s. This is done once.", what, extra={"progress": (len(results), len(items))}
                )
    return results
