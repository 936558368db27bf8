"""Re-ranking by Dynamic Image-to-Class Warping (Wei, Li and Hu), over what is visible in both photos."""

from collections.abc import Sequence

import cv2
import numpy as np

from demiface import geometry
from demiface.methods import texture
from demiface.methods._patches import difference_patches
from demiface.methods._warping import distances, warping_path, window_width
from demiface.types import FaceAnalysis, Floats, Integers

GRID, PATCH = 16, 5
GRID_TO_FRAME = geometry.compose(geometry.resizing(texture.SIDE / GRID), texture.GREY_TO_FRAME)
STEPS = GRID * GRID - 1
WINDOW = window_width(0.1, STEPS)
MOST_PHOTOS = 4
"""Of one person, or of one attempt. What more photos save by chance is measured up to this many."""
WEIGHT, HALF_WEIGHT_PEOPLE = 0.8, 5
AGREEMENT = 0.4
"""The correlation of the two scores among impostors who score high."""
SECOND_TRY = 0.15
SPREAD_PRIOR = 8
# The cost between two unit vectors that have nothing in common, as a hidden patch has with any other.
_UNRELATED = 2**0.5
_BYTE = 127
# Keeps a pair with next to nothing in common from being magnified.
_FEWEST_PATCHES = 10


def patches_of(face: FaceAnalysis) -> bytes:
    """Normalised difference patches in signed bytes, faded where hidden, each followed by its visibility."""
    grey = texture.grey_of(face.aligned.crop.pixels, face.aligned.to_crop)
    small = np.asarray(cv2.resize(grey, (GRID * PATCH, GRID * PATCH), interpolation=cv2.INTER_AREA), np.uint8)
    hidden = geometry.on_grid(face.map.hidden, GRID_TO_FRAME, GRID)
    visible = np.clip(1 - 2 * np.maximum(hidden[1:], hidden[:-1]), 0, 1)[:, None]
    patches = difference_patches(small, (PATCH, PATCH), normalise=True) * visible
    return np.round(np.concatenate([patches, visible], 1) * _BYTE).astype(np.int8).tobytes()


def savings(probes: Sequence[bytes], people: Sequence[Sequence[bytes]]) -> tuple[Floats, Floats]:
    """What each pair saves against unrelated faces (probes, people), and its chances to (..., 2)."""
    own, theirs = _sequences(probes), _sequences([photo for photos in people for photo in photos])
    counts = [len(photos) for photos in people]
    costs = distances(
        own[..., :-1], theirs[..., :-1], np.repeat(np.arange(len(people)), counts), WINDOW, _BYTE
    )
    chances = _chances(theirs, np.cumsum([0, *counts[:-1]])) @ _visible(own).T
    return _UNRELATED * STEPS - costs, chances.transpose(2, 1, 0)


def similarities(model: Floats, probes: Sequence[bytes], people: Sequence[Sequence[bytes]]) -> Floats:
    """(people,): the saving beyond chance, in an impostor's standard deviations, averaged over the probes."""
    saved, chances = savings(probes, people)
    return ((saved - chances @ model[:2]) / np.sqrt(chances[..., 0] + _FEWEST_PATCHES)).mean(0) / model[2]


def terms(model: Floats, probes: Sequence[bytes], photos: Sequence[bytes]) -> Floats:
    """(GRID, GRID): one person's similarity, patch by patch along the warping path."""
    theirs, total = _sequences(photos), np.zeros(GRID * GRID)
    for probe in _sequences(probes):
        path = warping_path(probe[:, :-1], theirs[..., :-1], WINDOW, _BYTE)
        chances = _visible(probe) * _chances(theirs, np.zeros(1, int))[:, 0]
        saved = _UNRELATED - np.bincount(path.m, path.costs, STEPS) - model[:2] @ chances
        total[:STEPS] += saved / np.sqrt(chances[0].sum() + _FEWEST_PATCHES)
    return total.reshape(GRID, GRID) / len(probes) / model[2]


def fitted(patches: Sequence[bytes], people: Integers) -> Floats:
    """What an impostor saves for each patch in view on both sides and each photo more; then the spread."""
    rng, everyone = np.random.default_rng(0), np.unique(people)
    groups = [
        rng.permutation(np.flatnonzero(people == person))[: 1 + turn % MOST_PHOTOS]
        for turn, person in enumerate(everyone)
    ]
    saved, chances = savings(patches[::3], [[patches[row] for row in group] for group in groups])
    impostors = people[::3, None] != everyone
    saved, chances = saved[impostors], chances[impostors]
    by_chance = np.linalg.lstsq(chances, saved)[0]
    spread = ((saved - chances @ by_chance) / np.sqrt(chances[:, 0] + _FEWEST_PATCHES)).std()
    return np.array([*by_chance, spread], np.float32)


def weights(peers: Floats) -> Floats:
    """DICW's weight for each candidate. Without peers, it would say more of the camera than of the face.

    `peers` (candidates, candidates) is how surely each other candidate is an impostor from the same camera.
    """
    count = np.maximum(peers.sum(1) - 1, 0)
    return WEIGHT * count / (count + HALF_WEIGHT_PEOPLE)


def fused(scores: Floats, similarity: Floats, peers: Floats) -> tuple[Floats, Floats, Floats]:
    """Each candidate's score, and its slope in the global score and in DICW's similarity.

    It is the better of the global score and the fusion, less an allowance for that second try.
    """
    count, weight = peers.sum(1) + 1e-3, weights(peers)
    mean = peers @ similarity / count
    variance = ((peers * (similarity - mean[:, None]) ** 2).sum(1) + SPREAD_PRIOR) / (count + SPREAD_PRIOR)
    length = np.sqrt(1 + weight**2 + 2 * AGREEMENT * weight)
    slope = weight / length / np.sqrt(variance * (1 + 1 / count))
    fusion = scores / length + slope * (similarity - mean)
    helps = fusion > scores
    return (
        np.maximum(fusion, scores) - SECOND_TRY * weight / WEIGHT,
        np.where(helps, 1 / length, 1),
        slope * helps,
    )


def _sequences(stored: Sequence[bytes]) -> Integers:
    return np.frombuffer(b"".join(stored), np.int8).reshape(len(stored), STEPS, -1)


def _visible(sequences: Integers) -> Floats:
    return sequences[..., -1] / np.float32(_BYTE)


def _chances(sequences: Integers, starts: Integers) -> Floats:
    """(2, people, steps): whether any photo shows each patch, and the logarithm of how many do."""
    visible = _visible(sequences)
    return np.array(
        [np.maximum.reduceat(visible, starts), np.log(np.maximum(np.add.reduceat(visible, starts), 1))]
    )
