"""Fits a bank of clean faces, on any local feature."""

from collections.abc import Callable

import numpy as np
from sklearn.cluster import KMeans

from training.samples import Samples
from training.workshop import Workshop
from demiface.occlusion import parts
from demiface.occlusion.bank import CleanBank
from demiface.types import Floats, Integers

PROTOTYPES = 32
FEWEST_PEOPLE = 10
"""A prototype is the mean of at least this many people, so that it shows none of them."""


def clean_bank(shop: Workshop, cells_of: Callable[[int], Floats]) -> CleanBank:
    hidden, seen = shop.array("views-hidden"), shop.array("views-seen")
    clean = np.flatnonzero(~hidden.any((1, 2)) & seen[:, parts.FACE].all(1))
    people, cells = (
        Samples(shop).people[clean],
        np.array([cells_of(row) for row in clean.tolist()], np.float32),
    )
    banked = people % 4 > 0
    columns = cells[banked].transpose(1, 0, 2)
    prototypes = np.array([prototypes_of(column, people[banked], shop.seed) for column in columns])
    unscaled = CleanBank(prototypes, np.zeros(len(prototypes)), np.ones(len(prototypes)))
    distances = unscaled.distances(cells[~banked])
    return CleanBank(prototypes, distances.mean(0), distances.std(0))


def prototypes_of(column: Floats, people: Integers, seed: int) -> Floats:
    clusters = KMeans(PROTOTYPES, n_init=1, max_iter=15, random_state=seed).fit(column)
    sizes = np.array([len(set(people[clusters.labels_ == label])) for label in range(PROTOTYPES)])
    return np.where((sizes >= FEWEST_PEOPLE)[:, None], clusters.cluster_centers_, column.mean(0))
