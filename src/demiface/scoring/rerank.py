"""Re-ranking by Dynamic Image-to-Class Warping (Wei, Li and Hu), over what is visible in both photos."""

from collections.abc import Sequence

import numpy as np

from demiface.methods._warping import distances, warping_path, window_width
from demiface.scoring.constants import Constants
from demiface.template import patches
from demiface.template.patches import BYTE, GRID, STEPS
from demiface.types import Floats, Integers

WINDOW = window_width(0.1, STEPS)
MOST_PHOTOS = 4
"""The most photos of one person, or frames of one attempt, that are warped."""
AGREEMENT = 0.4
"""The correlation between the embedding's score and DICW's, among impostors who score high."""
PRIOR_PEERS = 8
"""The reference's standard deviation of DICW's similarity counts as this many peers."""
FRONTAL, TURNED = 20, 35
"""DICW is trusted in full up to the first yaw of the probe, in degrees, and not at all from the second."""
# The cost between two unit vectors that have nothing in common, as a hidden patch has with any other.
_UNRELATED = 2**0.5
# Added to the number of patches in view, so that a pair with almost none is not divided by almost zero.
_FEWEST_PATCHES = 10


def savings(probes: Sequence[bytes], people: Sequence[Sequence[bytes]]) -> tuple[Floats, Floats]:
    """How much less each pair costs to warp than unrelated faces do, with shape (probes, people).

    The second array (probes, people, 2) sums the two parts of `_coverage` over the probe's visible patches.
    """
    own, theirs = patches.unpacked(probes), patches.unpacked([photo for each in people for photo in each])
    counts = [len(photos) for photos in people]
    owners = np.repeat(np.arange(len(people)), counts)
    costs = distances(own[..., :-1], theirs[..., :-1], owners, WINDOW, BYTE)
    overlaps = _coverage(theirs, np.cumsum([0, *counts[:-1]])) @ _visible(own).T
    return _UNRELATED * STEPS - costs, overlaps.transpose(2, 1, 0)


def similarities(model: Floats, probes: Sequence[bytes], people: Sequence[Sequence[bytes]]) -> Floats:
    """Each person's saving beyond chance, in an impostor's standard deviations, averaged over the probes."""
    saved, overlaps = savings(probes, people)
    return ((saved - overlaps @ model[:2]) / np.sqrt(overlaps[..., 0] + _FEWEST_PATCHES)).mean(0) / model[2]


def terms(model: Floats, probes: Sequence[bytes], photos: Sequence[bytes]) -> Floats:
    """One person's similarity, split over the (GRID, GRID) patches along the warping path."""
    theirs, total = patches.unpacked(photos), np.zeros(GRID * GRID)
    for probe in patches.unpacked(probes):
        path = warping_path(probe[:, :-1], theirs[..., :-1], WINDOW, BYTE)
        overlaps = _visible(probe) * _coverage(theirs, np.zeros(1, int))[:, 0]
        saved = _UNRELATED - np.bincount(path.m, path.costs, STEPS) - model[:2] @ overlaps
        total[:STEPS] += saved / np.sqrt(overlaps[0].sum() + _FEWEST_PATCHES)
    return total.reshape(GRID, GRID) / len(probes) / model[2]


def fitted(photos: Sequence[bytes], people: Integers) -> Floats:
    """Fit the `model` of what an impostor saves by chance.

    Its three values are the saving for each patch in view, the further saving for each logarithm of the
    number of photos that show it, and the standard deviation of what those two leave unexplained.
    """
    rng, everyone = np.random.default_rng(0), np.unique(people)
    groups = [
        rng.permutation(np.flatnonzero(people == person))[: 1 + turn % MOST_PHOTOS]
        for turn, person in enumerate(everyone)
    ]
    saved, overlaps = savings(photos[::3], [[photos[row] for row in group] for group in groups])
    impostors = people[::3, None] != everyone
    saved, overlaps = saved[impostors], overlaps[impostors]
    by_chance = np.linalg.lstsq(overlaps, saved)[0]
    std = ((saved - overlaps @ by_chance) / np.sqrt(overlaps[:, 0] + _FEWEST_PATCHES)).std()
    return np.array([*by_chance, std], np.float32)


def standardised(similarity: Floats, peers: Floats) -> tuple[Floats, Floats]:
    """Each listed person's similarity against their peers', and the standard deviation that was used.

    `peers` (listed, listed) says how surely each other person is an impostor who was captured alike.
    Against anyone else, DICW would measure the difference in pose and light.
    """
    count = peers.sum(1) + 1e-3
    mean = peers @ similarity / count
    variance = (peers @ similarity**2 - count * mean**2 + PRIOR_PEERS) / (count + PRIOR_PEERS)
    std = np.sqrt(variance * (1 + 1 / count))
    return (similarity - mean) / std, std


def trust(peers: Floats, most_peers: int, yaw: float) -> Floats:
    """From 0 to 1, for each listed person who has so many `peers`: how much DICW's opinion counts.

    Fewer than two peers say too little of what an impostor gets. A turned head spoils DICW for a mate too.
    """
    share = np.where(peers >= 2, np.minimum((peers - 1) / (most_peers - 1), 1), 0)
    return share * np.interp(yaw, (FRONTAL, TURNED), (1, 0))


def fused(scores: Floats, warping: Floats, trusts: Floats, constants: Constants) -> tuple[Floats, ...]:
    """The fused scores, and their derivatives by `scores` and by `warping`."""
    weight = constants.warping_weight * trusts
    length = np.sqrt(1 + weight * (weight + 2 * AGREEMENT))
    fusion, floor = (scores + weight * warping) / length, scores - constants.most_lowered * trusts
    is_fused = fusion > floor
    return np.maximum(fusion, floor), np.where(is_fused, 1 / length, 1), is_fused * weight / length


def _visible(sequences: Integers) -> Floats:
    return sequences[..., -1] / np.float32(BYTE)


def _coverage(sequences: Integers, starts: Integers) -> Floats:
    """Shape (2, people, steps): whether any photo shows each patch, and the logarithm of how many do."""
    visible = _visible(sequences)
    photos = np.add.reduceat(visible, starts)
    return np.array([np.maximum.reduceat(visible, starts), np.log(np.maximum(photos, 1))])
