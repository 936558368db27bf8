"""An embedder's view of the reference faces: all that the scoring knows of it before anyone is enrolled."""

from __future__ import annotations

import io
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from demiface.scoring import conditions, reranking
from demiface.scoring.conditions import Cover
from demiface.scoring.vectors import unit
from demiface.types import Floats, Integers

NUISANCE_AXES = 8
NUISANCE_POWER = 3
OTHER_CAMERAS = 0.92
"""Impostors from different cameras spread by this share of what those from the reference's one camera do."""


@dataclass(frozen=True, eq=False)
class Reference:
    """`embeddings` (samples, length) have unit length; `conditions` and `people` go with them.

    `centres` (covers, length) is the mean under each Cover. `nuisance` (axes, length) holds the directions in
    which flaws move an embedding most, and `damping` the share of each to take away. `spreads` (covers,) is
    the standard deviation of the cosine between impostors who share that cover. `warping` is DICW's model.
    """

    embeddings: Floats
    conditions: Floats
    people: Integers
    is_local: bool
    centres: Floats
    nuisance: Floats
    damping: Floats
    spreads: Floats
    warping: Floats

    @classmethod
    def of(
        cls,
        embeddings: Floats,
        described: Floats,
        patches: Sequence[bytes],
        people: Integers,
        originals: Integers,
        is_local: bool,
    ) -> Reference:
        """`originals` has, for each flawed sample, the row of its photo as it was, and else -1."""
        covers, sound = conditions.cover_of(described), originals < 0
        centres = np.array([embeddings[covers == cover].mean(0) for cover in Cover])
        # The mean's own direction goes wholly, since other people lie further along it or less far.
        mean_axis, mean_share = unit(centres[:1]), np.array([not is_local], np.float32)
        if is_local:  # it is centred on many cameras already, and the reference has one
            centres[:] = 0
        flawed, before = embeddings[~sound], embeddings[originals[~sound]]
        moves = damped(
            flawed - np.einsum("ij,ij->i", flawed, before)[:, None] * before, mean_axis, mean_share
        )
        sizes, axes = _principal_axes(moves - moves.mean(0), min(NUISANCE_AXES, embeddings.shape[1] // 8) + 1)
        nuisance = np.concatenate([mean_axis, axes[:-1]])
        damping = np.concatenate([mean_share, 1 - (sizes[-1] / sizes[:-1]) ** NUISANCE_POWER])

        directions = unit(damped(embeddings - centres[covers], nuisance, damping))
        spreads = []
        for cover in Cover:
            these = sound & (covers == cover)
            cosines = directions[these] @ directions[these].T
            spreads.append(OTHER_CAMERAS * cosines[people[these, None] != people[these]].std())
        warping = reranking.fitted([patches[row] for row in np.flatnonzero(sound).tolist()], people[sound])
        return cls(
            embeddings, described, people, is_local, centres, nuisance, damping, np.array(spreads), warping
        )

    @cached_property
    def directions(self) -> Floats:
        """(samples, length): centred, damped and of unit length."""
        return unit(self.whitened(self.embeddings - self.centres[conditions.cover_of(self.conditions)]))

    def whitened(self, centred: Floats) -> Floats:
        return damped(centred, self.nuisance, self.damping)

    def to_bytes(self) -> bytes:
        file = io.BytesIO()
        np.savez(file, **{name: getattr(self, name) for name in self.__dataclass_fields__})
        return file.getvalue()

    @classmethod
    def from_bytes(cls, contents: bytes) -> Reference:
        with np.load(io.BytesIO(contents)) as arrays:
            return cls(**{**arrays, "is_local": bool(arrays["is_local"])})


def constants() -> tuple[float, ...]:
    return NUISANCE_AXES, NUISANCE_POWER, OTHER_CAMERAS


def damped(rows: Floats, axes: Floats, shares: Floats) -> Floats:
    """Rows (..., length), less these shares of their parts along the orthonormal axes."""
    return rows - (rows @ axes.T * shares) @ axes


def _principal_axes(rows: Floats, count: int) -> tuple[Floats, Floats]:
    """The largest singular values and their axes, by subspace iteration: a whole SVD would be slow."""
    basis = np.random.default_rng(0).standard_normal((rows.shape[1], 4 * count), np.float32)
    for _ in range(8):
        basis = np.linalg.qr(rows.T @ (rows @ basis))[0]
    _, sizes, axes = np.linalg.svd(rows @ basis, full_matrices=False)
    return sizes[:count], axes[:count] @ basis.T
