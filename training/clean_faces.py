"""Fits the banks of clean faces, to which the occlusion map measures its distances."""

import numpy as np
from sklearn.cluster import KMeans

from demiface.models import assets
from demiface.occlusion import parts
from demiface.occlusion.bank import CleanBank
from demiface.occlusion.distance_maps import CleanFaces
from demiface.types import Floats, Integers
from training.run import Run
from training.samples import Samples

PROTOTYPES = 32
FEWEST_PEOPLE = 10
"""A prototype is the mean of at least this many people, so that it shows none of them."""


def fit(run: Run) -> None:
    samples = Samples.load(run)
    is_whole = samples.inside[:, parts.FACE].all(1) & (samples.deformation == 0)
    clean = np.flatnonzero(is_whole & ~samples.hidden.any((1, 2)))
    banks = (
        _bank(cells[clean], samples.person[clean], run.seed) for cells in (samples.blocks, samples.colours)
    )
    assets.save(CleanFaces(*banks), run.out / "clean-faces.npz")


def _bank(cells: Floats, people: Integers, seed: int) -> CleanBank:
    """From (faces, cells, length). One person in four is kept out, to show a clean face's usual distance."""
    banked = np.unique(people, return_inverse=True)[1] % 4 > 0
    columns = cells[banked].transpose(1, 0, 2)
    prototypes = np.array([prototypes_of(column, people[banked], seed) for column in columns])
    unscaled = CleanBank(prototypes, np.zeros(len(prototypes)), np.ones(len(prototypes)))
    distances = unscaled.distances(cells[~banked])
    return CleanBank(prototypes, distances.mean(0), distances.std(0) + 1e-6)


def prototypes_of(column: Floats, people: Integers, seed: int) -> Floats:
    """k-means of one cell (faces, length). A cluster of too few people is replaced by the mean of all."""
    count = min(PROTOTYPES, len(column))
    clusters = KMeans(count, n_init=1, max_iter=15, random_state=seed).fit(column)
    sizes = np.array([len(set(people[clusters.labels_ == label])) for label in range(count)])
    return np.where((sizes >= FEWEST_PEOPLE)[:, None], clusters.cluster_centers_, column.mean(0))
