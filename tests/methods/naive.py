"""Slow twins of the kernels, written straight from the papers' equations."""

import itertools

import numpy as np


def dicw(probe, photos, window):
    """Equation 2, with its three-dimensional table."""
    probe, photos = probe.astype(float), photos.astype(float)
    length = len(probe)
    table = np.full((length + 1, length + 1, len(photos)), np.inf)
    table[0, 0] = 0
    for m, n in itertools.product(range(1, length + 1), repeat=2):
        if abs(m - n) <= window:
            before = min(table[m - 1, n - 1].min(), table[m - 1, n].min(), table[m, n - 1].min())
            table[m, n] = before + np.linalg.norm(probe[m - 1] - photos[:, n - 1], axis=1)
    return table[length, length].min()


def nbnn(probe, photos, columns=1, position=0):
    """Boiman's form: a patch's place, weighted, is two more of its values."""
    places = np.sqrt(position) * np.array([divmod(number, columns) for number in range(len(probe))])
    patches = np.concatenate([np.c_[photo, places] for photo in photos])
    return sum(((patches - patch) ** 2).sum(axis=1).min() for patch in np.c_[probe, places])


def patches(crop, patch, difference, normalise=False):
    high, wide = patch
    found = [
        crop[top : top + high, left : left + wide].ravel().astype(float)
        for top in range(0, crop.shape[0] - high + 1, high)
        for left in range(0, crop.shape[1] - wide + 1, wide)
    ]
    if difference:
        found = [after - before for before, after in itertools.pairwise(found)]
    if normalise:
        found = [(one - one.mean()) / np.sqrt(((one - one.mean()) ** 2).sum() + 100) for one in found]
    return np.array(found)


def equalised(crop):
    """Equations 1 and 2."""
    return np.array([[round((crop <= level).sum() * 255 / crop.size) for level in row] for row in crop])


def block_histograms(labels, grid, bins):
    counts = np.zeros((*grid, bins))
    for (y, x), label in np.ndenumerate(labels):
        counts[y * grid[0] // labels.shape[0], x * grid[1] // labels.shape[1], int(label)] += 1
    return counts.reshape(-1, bins)


def local_minimum_distance(training, probe):
    """Equation 4's matrix L for descriptors (faces, blocks, bins), then the least of each column."""
    matrix = [[((probe[j] - face[j]) ** 2).sum() for j in range(len(probe))] for face in training]
    return np.min(matrix, axis=0)


def masked_chi_squared(one, one_covered, other, other_covered):
    blocks = [
        sum((a - b) ** 2 / (a + b) for a, b in zip(one[j], other[j], strict=True) if a + b)
        for j in range(len(one))
        if not one_covered[j] and not other_covered[j]
    ]
    return np.mean(blocks) if blocks else 2
