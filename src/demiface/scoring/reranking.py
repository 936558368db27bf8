"""Dynamic Image-to-Class Warping over what is visible."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from demiface import geometry
from demiface.methods import texture
from demiface.methods._patches import difference_patches
from demiface.methods._warping import distances, warping_path, window_width
from demiface.types import FaceAnalysis, Floats

GRID, PATCH = 16, 5
GRID_TO_FRAME = geometry.compose(geometry.resizing(texture.SIDE / GRID), texture.GREY_TO_FRAME)
STEPS = GRID * GRID - 1
WINDOW = window_width(0.1, STEPS)
UNRELATED = np.float32(np.sqrt(2))
"""The cost between two unit vectors that have nothing in common."""
_BYTE = 127
# Keeps a pair with next to nothing in common from being magnified.
_FEWEST_PATCHES = 10


def patches_of(face: FaceAnalysis) -> bytes:
    """Normalised difference patches, faded where they are hidden, each followed by its visibility."""
    grey = texture.grey_of(face.aligned.crop.pixels, face.aligned.to_crop)
    small = np.asarray(cv2.resize(grey, (GRID * PATCH, GRID * PATCH), interpolation=cv2.INTER_AREA), np.uint8)
    hidden = geometry.on_grid(face.map.hidden, GRID_TO_FRAME, GRID)
    either = np.maximum(hidden[1:], hidden[:-1])
    visible = np.clip(1 - 2 * either, 0, 1)[:, None]
    patches = difference_patches(small, (PATCH, PATCH), normalise=True) * visible
    return np.round(np.c_[patches, visible] * _BYTE).astype(np.int8).tobytes()


@dataclass(frozen=True)
class Sequences:
    """Photos as unit vectors. A searched and an enrolled photo make up their length along different axes,
    so a hidden patch is unrelated to every other: even to the same cover."""

    patches: Floats
    visible: Floats

    @classmethod
    def of(cls, stored: Sequence[bytes], enrolled: bool) -> "Sequences":
        values = np.frombuffer(b"".join(stored), np.int8).reshape(len(stored), STEPS, -1) / np.float32(_BYTE)
        patches = np.zeros((len(stored), STEPS, PATCH * PATCH + 2), np.float32)
        patches[..., :-2] = values[..., :-1]
        patches[..., -1 if enrolled else -2] = np.sqrt(np.maximum(0, 1 - (patches**2).sum(-1)))
        return cls(patches, values[..., -1])

    def chances(self) -> Floats:
        """(2, steps): whether any photo shows each patch, and the logarithm of how many do."""
        return np.array([self.visible.max(0), np.log(np.maximum(self.visible.sum(0), 1))])


def savings(probes: Sequences, people: Sequence[Sequences]) -> tuple[Floats, Floats]:
    """How much less than unrelated faces each pair costs, (probes, people), and its chances to do so."""
    owners = np.repeat(np.arange(len(people)), [len(person.patches) for person in people])
    costs = distances(probes.patches, np.concatenate([person.patches for person in people]), owners, WINDOW)
    chances = np.einsum("ps,ncs->pnc", probes.visible, np.array([person.chances() for person in people]))
    return UNRELATED * STEPS - costs, chances


@dataclass(frozen=True)
class Warping:
    """`by_chance` is what a stranger saves for each patch in view on both sides, and for each photo more."""

    by_chance: Floats

    def likeness(self, probes: Sequences, people: Sequence[Sequences]) -> Floats:
        saved, chances = savings(probes, people)
        return (saved - chances @ self.by_chance) / np.sqrt(chances[..., 0] + _FEWEST_PATCHES)

    def terms(self, probe: Sequences, person: Sequences) -> Floats:
        """One photo's likeness, patch by patch on the grid."""
        path = warping_path(probe.patches[0], person.patches, WINDOW)
        chances = probe.visible[0] * person.chances()
        saved = UNRELATED - np.bincount(path.m, path.costs, STEPS) - self.by_chance @ chances
        return np.r_[saved, 0].reshape(GRID, GRID) / np.sqrt(chances[0].sum() + _FEWEST_PATCHES)
