"""What the reference faces show of an embedder. The scoring knows no more until people are enrolled."""

from __future__ import annotations

import io
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from demiface.methods.vectors import unit
from demiface.scoring import rerank
from demiface.scoring.constants import Constants
from demiface.template import conditions
from demiface.template.conditions import EYES, MOUTH, Cover
from demiface.types import Floats, Integers

NUISANCE_AXES = 8
NUISANCE_POWER = 3
OTHER_CAMERAS = 0.92
"""Impostors from many cameras have this share of the standard deviation of those from one."""


@dataclass(frozen=True, eq=False)
class Reference:
    """`embeddings` (samples, length) have unit length; `conditions` and `people` go with them.

    `centres` (covers, length) is the mean under each Cover. `nuisance` (axes, length) holds the directions in
    which flaws move an embedding most, and `damping` the share of each to take away. `stds` (covers,) is
    the standard deviation of the cosine between impostors who share that cover. `warping` is DICW's model.
    """

    embeddings: Floats
    conditions: Floats
    people: Integers
    constants: Constants
    centres: Floats
    nuisance: Floats
    damping: Floats
    stds: Floats
    warping: Floats

    @classmethod
    def of(
        cls,
        embeddings: Floats,
        own_conditions: Floats,
        patches: Sequence[bytes],
        people: Integers,
        originals: Integers,
        constants: Constants,
    ) -> Reference:
        """`originals` has, for each flawed sample, the row of its photo without the flaw, and else -1."""
        from sklearn.utils.extmath import randomized_svd  # slow to import, and needed only once

        covers, unflawed = conditions.cover_of(own_conditions), originals < 0
        centres = np.array([embeddings[covers == cover].mean(0) for cover in Cover])
        # The direction of the mean is removed as well, because other people lie further along it or less far.
        mean_axis, mean_share = unit(centres[:1]), np.array([constants.reference_centring], np.float32)
        centres *= constants.reference_centring
        flawed, before = embeddings[~unflawed], embeddings[originals[~unflawed]]
        along = np.einsum("ij,ij->i", flawed, before)[:, None]
        moves = damped(flawed - along * before, mean_axis, mean_share)
        count = min(NUISANCE_AXES, embeddings.shape[1] // 8) + 1
        _, sizes, axes = randomized_svd(moves - moves.mean(0), count, n_oversamples=3 * count, random_state=0)
        nuisance = np.concatenate([mean_axis, axes[:-1]])
        damping = np.concatenate([mean_share, 1 - (sizes[-1] / sizes[:-1]) ** NUISANCE_POWER])

        directions = unit(damped(embeddings - centres[covers], nuisance, damping))
        stds = []
        for cover in Cover:
            these = unflawed & (covers == cover)
            cosines = directions[these] @ directions[these].T
            stds.append(OTHER_CAMERAS * cosines[people[these, None] != people[these]].std())
        warping = rerank.fitted([patches[row] for row in np.flatnonzero(unflawed).tolist()], people[unflawed])
        fitted = centres, nuisance, damping, np.array(stds, np.float32), warping
        return cls(embeddings, own_conditions, people, constants, *fitted)

    def std_between(self, probe: Floats, enrolled: Floats) -> Floats:
        """The standard deviation of an impostor's cosine, from conditions.

        A shared cover widens it, and so does the cover that is drawn on an enrolled face for a covered probe.
        """
        wider = np.maximum(self.stds[1:] - self.stds[0], 0) * probe[[EYES, MOUTH]]
        drawn = conditions.DRAWN_SHARES[1:]
        return self.stds[0] + (drawn + (1 - drawn) * enrolled[:, [EYES, MOUTH]]) @ wider

    def whitened(self, centred: Floats) -> Floats:
        return damped(centred, self.nuisance, self.damping)

    def to_bytes(self) -> bytes:
        """The arrays alone, so that new constants need no new reference."""
        file = io.BytesIO()
        np.savez(file, **{name: value for name, value in vars(self).items() if name != "constants"})
        return file.getvalue()

    @classmethod
    def from_bytes(cls, constants: Constants, contents: bytes) -> Reference:
        with np.load(io.BytesIO(contents)) as arrays:
            return cls(constants=constants, **arrays)


def damped(rows: Floats, axes: Floats, shares: Floats) -> Floats:
    """Rows (..., length), less these shares of their parts along the orthonormal axes."""
    return rows - (rows @ axes.T * shares) @ axes
