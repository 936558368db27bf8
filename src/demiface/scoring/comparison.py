"""The comparison of one attempt with everyone. `compare` measures, and `scored` applies the constants."""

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

SHORT_LIST = 12
"""This many of the closest people are scored in full."""
COHORT = 256
"""The cohort is an even sample of at most this many enrolled people."""


@dataclass(frozen=True, eq=False)
class Probe:
    """The frames of one attempt. They are summed into one direction, so more frames are not more tries.

    `directions` (frames, length) have unit length, and `lengths` are their lengths before that. Their sum by
    `weights` has unit length too. `conditions` and `yaw`, in degrees to either side, are weighted means.
    """

    frames: Sequence[Template]
    covers: Integers
    directions: Floats
    lengths: Floats
    weights: Floats
    conditions: Floats
    yaw: float

    @classmethod
    def of(cls, frames: Sequence[Template], space: Space) -> Probe:
        each = np.array([frame.conditions for frame in frames])
        covers, weights = conditions.cover_of(each), conditions.weight_of(each)
        centred = space.probes(np.array([frame.embeddings[0] for frame in frames]), covers)
        lengths = np.linalg.norm(centred, axis=1) + np.float32(1e-6)
        directions = centred / lengths[:, None]
        length = np.linalg.norm(weights @ directions) + np.float32(1e-12)
        shares = weights / weights.sum()
        yaw = float(shares @ [abs(frame.face.quality.measures["yaw"]) for frame in frames])
        return cls(frames, covers, directions, lengths, weights / length, shares @ each, yaw)

    @property
    def patches(self) -> list[bytes]:
        clearest = np.argsort(-self.weights, kind="stable")[: rerank.MOST_PHOTOS]
        return [self.frames[frame].patches for frame in clearest]

    def cosines(self, people: PooledTemplates) -> Floats:
        """Shape (people,). Each frame is compared with the enrolled faces under its own kind of cover."""
        covers = set(self.covers.tolist())
        parts = [people.cosines(self.weights * (self.covers == one) @ self.directions, one) for one in covers]
        return sum(parts[1:], parts[0])


class Measurements(NamedTuple):
    """All that the scores depend on. The first five arrays have a value for each person on the short list.

    Every array may also have a leading axis of searches, as it has when the constants are chosen.
    """

    similarity: Floats
    neighbours_similarity: Floats
    warping: Floats
    warping_trust: Floats
    likeness: Floats
    cohort_likeness: Floats
    cohort: normalise.Cohort


class Scores(NamedTuple):
    """The slopes are the derivatives of each score by its `similarity` and by its `warping`."""

    values: Floats
    allowances: Floats
    slopes: Floats
    warping_slopes: Floats
    mean: Floats
    std: Floats


class Comparison(NamedTuple):
    """`cosines` has one value for each enrolled person, and `listed` numbers those on the short list.

    Their cosines were divided by `stds`, and their DICW similarities by `warping_stds`. `patches` are those
    of their photos, and are missing if DICW was not run.
    """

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
    cosines, reference = probe.cosines(people), space.reference
    cosines[list(without)] = -np.inf
    listed = _short_list(cosines, claimed)
    # The closest person may be the one in the probe, and so is never taken for an impostor.
    cohort = np.arange(0, len(people), -(-len(people) // COHORT))
    cohort = cohort[(cohort != listed[0]) & np.isfinite(cosines[cohort])]
    everyone, count = np.concatenate([listed, cohort]), len(listed)
    theirs = people.conditions(everyone)
    stds = reference.std_between(probe.conditions, theirs) * (site.std if site else 1)
    similarity = cosines[everyone] / stds
    alike = likeness.to_probe(probe.conditions, theirs, reference.constants)
    if site:
        alike = np.append(alike, [likeness.between(probe.conditions, site.conditions)] * site.people)

    to_others = likeness.between(theirs[:count], theirs)
    # Nobody is their own peer or neighbour, and a listed person who is also in the cohort counts once.
    is_repeat = everyone == listed[:, None]
    to_others[:, count:][:, is_repeat[:, count:].any(0)] = -1
    to_others[is_repeat] = to_others[:, 0] = -1
    peers = likeness.are_alike(to_others[:, :count])
    trust = rerank.trust(peers.sum(1), SHORT_LIST - 1, probe.yaw)
    patches: list[list[bytes]] = []
    warping: Floats = np.zeros(count)
    warping_stds: Floats = np.ones(count)
    if trust.any():
        photos = [people.clearest_photos(person) for person in listed.tolist()]
        read = iter(read_patches([photo for own in photos for photo in own]))
        patches = [[next(read) for _ in own] for own in photos]
        warped = rerank.similarities(reference.warping, probe.patches, patches)
        warping, warping_stds = rerank.standardised(warped, peers)

    measurements = Measurements(
        similarity=similarity[:count],
        neighbours_similarity=normalise.of_neighbours(similarity, to_others),
        warping=warping,
        warping_trust=trust,
        likeness=alike[:count],
        cohort_likeness=likeness.highest(alike[count:]),
        cohort=normalise.cohort_of(similarity[count:], site.people if site else 0),
    )
    return Comparison(cosines, listed, measurements, stds[:count], warping_stds, patches)


def scored(measured: Measurements, constants: Constants) -> Scores:
    """Normalise each similarity, fuse it with DICW's, and take off the allowance."""
    mean, std = normalise.mean_and_std(measured.cohort, constants)
    own_means = np.maximum(mean, measured.neighbours_similarity - normalise.NEIGHBOURS_SLACK)
    fused, slopes, warping_slopes = rerank.fused(
        (measured.similarity - own_means) / std, measured.warping, measured.warping_trust, constants
    )
    allowances = likeness.allowance(
        measured.likeness, measured.cohort_likeness, measured.cohort.size, constants
    )
    return Scores(fused - allowances, allowances, slopes / std, warping_slopes, mean, std)


def _short_list(cosines: Floats, claimed: int | None) -> Integers:
    """The closest people, the closest first, and the claimed person even if they are not among those."""
    listed = np.arange(len(cosines))
    if len(cosines) > SHORT_LIST:
        # Few people pass the twelfth best of a sample, so only those few need sorting.
        sample = cosines[:: max(1, len(cosines) // 4096)]
        listed = np.flatnonzero(cosines >= np.partition(sample, -SHORT_LIST)[-SHORT_LIST])
    listed = listed[np.argsort(-cosines[listed], kind="stable")[:SHORT_LIST]]
    listed = listed[np.isfinite(cosines[listed])]
    return listed if claimed is None or claimed in listed else np.append(listed, claimed)
