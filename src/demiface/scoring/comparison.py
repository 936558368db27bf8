"""One attempt against everyone. `compare` measures, and `scored` applies the constants."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from demiface.scoring import likeness, normalise, rerank
from demiface.scoring.constants import Constants
from demiface.scoring.site import Calibration
from demiface.scoring.space import Space
from demiface.template import conditions
from demiface.template.pooled import PooledTemplates
from demiface.types import Floats, Integers, Template

PatchReader = Callable[[list[int]], list[bytes]]
"""Gives `Template.patches` of the photos with these ids."""

SHORT_LIST, COHORT = 12, 256
"""How many of the closest people are scored in full, and the most people in the cohort."""


@dataclass(frozen=True, eq=False)
class Probe:
    """The frames of one attempt as one direction, so that more frames give an impostor no more tries.

    `directions` (frames, length) have unit length, and had `lengths`. Their sum by `weights` has unit length.
    """

    frames: Sequence[Template]
    covers: Integers
    directions: Floats
    lengths: Floats
    weights: Floats
    conditions: Floats

    @classmethod
    def of(cls, frames: Sequence[Template], space: Space) -> Probe:
        each = np.array([frame.conditions for frame in frames])
        covers, weights = conditions.cover_of(each), conditions.weight_of(each)
        centred = space.probes(np.array([frame.embeddings[0] for frame in frames]), covers)
        lengths = np.linalg.norm(centred, axis=1) + np.float32(1e-6)
        directions = centred / lengths[:, None]
        length = np.linalg.norm(weights @ directions) + np.float32(1e-12)
        return cls(frames, covers, directions, lengths, weights / length, weights @ each / weights.sum())

    @property
    def patches(self) -> list[bytes]:
        clearest = np.argsort(-self.weights, kind="stable")[: rerank.MOST_PHOTOS]
        return [self.frames[frame].patches for frame in clearest]

    def cosines(self, people: PooledTemplates) -> Floats:
        """One for each person. Each frame meets the enrolled faces under its own kind of cover."""
        covers = set(self.covers.tolist())
        parts = [people.cosines(self.weights * (self.covers == one) @ self.directions, one) for one in covers]
        return sum(parts[1:], parts[0])


class Measurements(NamedTuple):
    """All that the scores depend on. The first four have a value for each person on the short list.

    Every array may also have a leading axis of searches, as when the constants are chosen.
    """

    similarity: Floats
    warping: Floats
    peer_share: Floats
    likeness: Floats
    cohort_likeness: Floats
    cohort: normalise.Cohort


class Scores(NamedTuple):
    """The slopes are those of a score in the `similarity` and in the `warping` of its Measurements."""

    values: Floats
    allowances: Floats
    slopes: Floats
    warping_slopes: Floats
    mean: Floats
    std: Floats


class Comparison(NamedTuple):
    """`cosines` has one for each person. `stds` are the divisors of the listed people's cosines, and
    `warping_stds` those of DICW's similarities. `patches` is empty if DICW was not needed."""

    cosines: Floats
    listed: Integers
    measurements: Measurements
    stds: Floats
    warping_stds: Floats
    patches: list[list[bytes]]


def compare(
    probe: Probe,
    people: PooledTemplates,
    space: Space,
    read_patches: PatchReader,
    site: Calibration | None,
    claimed: int | None,
    without: Sequence[int],
) -> Comparison:
    cosines, constants = probe.cosines(people), space.reference.constants
    cosines[list(without)] = -np.inf
    listed = _short_list(cosines, claimed)
    # The closest person may be the searched one, and so is left out of the cohort and of the peers.
    cohort = np.arange(0, len(people), -(-len(people) // COHORT))
    cohort = cohort[(cohort != listed[0]) & np.isfinite(cosines[cohort])]
    everyone, count = np.concatenate([listed, cohort]), len(listed)
    theirs = people.conditions(everyone)
    stds = space.reference.std_between(probe.conditions, theirs) * (site.std if site else 1)
    similarity, alike = cosines[everyone] / stds, likeness.to_probe(probe.conditions, theirs, constants)
    if site:
        alike = np.append(alike, [likeness.between(probe.conditions, site.conditions)] * site.people)

    peers = likeness.are_alike(likeness.between(theirs[:count], theirs[:count]))
    peers[:, 0] = 0
    np.fill_diagonal(peers, 0)
    # One peer alone says too little of what an impostor gets.
    share = np.clip((peers.sum(1) - 1) / (SHORT_LIST - 2), 0, 1)
    patches: list[list[bytes]] = []
    warping: Floats = np.zeros(count)
    warping_stds: Floats = np.ones(count)
    if share.any():
        photos = [people.clearest_photos(person) for person in listed.tolist()]
        read = iter(read_patches([photo for own in photos for photo in own]))
        patches = [[next(read) for _ in own] for own in photos]
        warped = rerank.similarities(space.reference.warping, probe.patches, patches)
        warping, warping_stds = rerank.standardised(warped, peers)

    impostors = normalise.cohort_of(similarity[count:], site.people if site else 0)
    measurements = Measurements(
        similarity[:count], warping, share, alike[:count], likeness.highest(alike[count:]), impostors
    )
    return Comparison(cosines, listed, measurements, stds[:count], warping_stds, patches)


def scored(measured: Measurements, constants: Constants) -> Scores:
    """Normalise, re-rank and allow."""
    mean, std = normalise.mean_and_std(measured.cohort, constants)
    normalised = (measured.similarity - mean) / std
    fused, kept, warping_slopes = rerank.fused(normalised, measured.warping, measured.peer_share, constants)
    allowances = likeness.allowance(
        measured.likeness, measured.cohort_likeness, measured.cohort.size, constants
    )
    return Scores(fused - allowances, allowances, kept / std, warping_slopes, mean, std)


def _short_list(cosines: Floats, claimed: int | None) -> Integers:
    """The closest people, the closest first, and the claimed one wherever they stand."""
    listed = np.arange(len(cosines))
    if len(cosines) > SHORT_LIST:
        # The best of a sample give a floor that few people pass, which spares a partition of everyone.
        sample = cosines[:: max(1, len(cosines) // 4096)]
        listed = np.flatnonzero(cosines >= np.partition(sample, -SHORT_LIST)[-SHORT_LIST])
    listed = listed[np.argsort(-cosines[listed], kind="stable")[:SHORT_LIST]]
    listed = listed[np.isfinite(cosines[listed])]
    return listed if claimed is None or claimed in listed else np.append(listed, claimed)
