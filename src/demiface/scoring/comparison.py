"""One attempt against everyone: the five steps of docs/scoring.md, up to the scores."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from demiface.scoring import conditions, margins, normalisation, reranking
from demiface.scoring.normalisation import Space
from demiface.scoring.people import PooledTemplates
from demiface.scoring.site import Calibration
from demiface.types import Floats, Integers, Template

PatchReader = Callable[[list[int]], list[bytes]]
"""Gives `Template.patches` of the photos with these numbers."""

SHORT_LIST, CROWD = 12, 3
LEAST_WEIGHT = 0.2
"""Below this weight for every candidate, the photos are from all over and DICW is spared."""
COHORT = 256
"""More people than these tell nothing new of an impostor's score."""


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
        described = np.array([frame.conditions for frame in frames])
        covers, weights = conditions.cover_of(described), conditions.weight_of(described)
        centred = space.probes(np.array([frame.embeddings[0] for frame in frames]), covers)
        lengths = np.linalg.norm(centred, axis=1) + np.float32(1e-6)
        directions = centred / lengths[:, None]
        length = np.linalg.norm(weights @ directions) + np.float32(1e-12)
        return cls(frames, covers, directions, lengths, weights / length, weights @ described / weights.sum())

    @property
    def patches(self) -> list[bytes]:
        clearest = np.argsort(-self.weights, kind="stable")[: reranking.MOST_PHOTOS]
        return [self.frames[frame].patches for frame in clearest]

    def cosines(self, people: PooledTemplates) -> Floats:
        """(people,). Each frame meets the enrolled faces under its own kind of cover."""
        covers = set(self.covers.tolist())
        parts = [
            people.cosines((self.weights * (self.covers == one)) @ self.directions, one) for one in covers
        ]
        return sum(parts[1:], parts[0])


@dataclass(frozen=True, eq=False)
class Comparison:
    """`scores` has one for each person. The other arrays are for those on the short list, `listed`.

    `slopes` and `warping_slopes` are those of a score in the cosine and in DICW's similarity.
    `crowd` is the score that CROWD people reach, before any margin.
    `by_frame` (frames, listed) is each frame's own score, roughly: with no margin and no re-ranking.
    """

    scores: Floats
    listed: Integers
    slopes: Floats
    warping_slopes: Floats
    camera_margins: Floats
    crowd: float
    by_frame: Floats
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
    reference = space.reference
    cosines = probe.cosines(people)
    cosines[list(without)] = -np.inf
    listed = _short_list(cosines, claimed)
    # The closest person may be the searched one, and so is no impostor.
    cohort = np.arange(0, len(people), -(-len(people) // COHORT))
    cohort = cohort[(cohort != listed[0]) & np.isfinite(cosines[cohort])]
    own = [people.photos_of(person) for person in listed.tolist()]
    photos, starts = [photo for each in own for photo in each], np.cumsum([0, *map(len, own[:-1])])

    everyone = np.concatenate([listed, cohort])
    described, count = people.conditions[everyone], len(listed)
    spreads = normalisation.spread_of(reference, probe.conditions, described)
    standard = cosines[everyone] / spreads
    capped, mean, spread = normalisation.cohort_statistics(
        standard[count:], space, site.spread if site else 1.0
    )

    # (photos, everyone): how surely each other person was taken by the camera of each listed photo.
    photo_conditions = people.photo_conditions(photos)
    if reference.is_local:
        usual, length = float(np.median(people.to_others[everyone])), space.means.shape[1]
        at_site = margins.belonging(people.photo_to_others(photos), usual, length)
        shares = np.outer(at_site, margins.belonging(people.to_others[everyone], usual, length))
    else:
        at_site = (
            conditions.same_backdrop(photo_conditions, site.conditions[None])[:, 0] if site else np.zeros(1)
        )
        shares = conditions.same_backdrop(photo_conditions, described)
    shares *= np.repeat(listed, list(map(len, own)))[:, None] != everyone
    known = shares[:, count:].sum(1)
    means = (shares[:, count:] @ capped + normalisation.CAMERA_PRIOR * mean) / (
        known + normalisation.CAMERA_PRIOR
    )
    known += at_site * (site.people if site else 0)
    signs = margins.CameraSigns(
        known=known,
        outsiders=margins.both_outsiders(
            probe.conditions, photo_conditions, described[count:], space.uniformity
        ),
        oddity=space.look.shared_oddity(probe.conditions, photo_conditions),
        foreign=margins.foreign(at_site, space.uniformity, len(people)),
        uniform=space.uniformity,
    )
    margin, for_camera = margins.for_photos(probe.conditions, photo_conditions, signs, reference.is_local)

    def cautious(by_photo: Floats) -> Floats:
        """A person's photos may come from several cameras, and any one of them may draw an impostor."""
        return np.maximum.reduceat(by_photo, starts)

    by_cover = {cover: people.directions(listed, cover) for cover in set(probe.covers.tolist())}
    main = by_cover[int(probe.covers[probe.weights.argmax()])]
    lift = normalisation.neighbour_lift(reference, probe.weights @ probe.directions, main, cosines[listed])
    scores, slopes = (standard[:count] - cautious(means) - lift) / spread, 1 / (spreads[:count] * spread)

    peers = np.minimum.reduceat(shares[:, :count], starts) * (listed != listed[0])
    patches: list[list[bytes]] = []
    warping_slopes: Floats = np.zeros(count)
    if reranking.weights(peers).max() > LEAST_WEIGHT:
        patches = _clearest_patches(own, conditions.weight_of(photo_conditions), read_patches)
        similarity = reranking.similarities(reference.warping, probe.patches, patches)
        scores, kept, warping_slopes = reranking.fused(scores, similarity, peers)
        slopes *= kept
    third = float(np.sort(scores)[-CROWD]) if count >= CROWD else -np.inf
    scores -= cautious(margin)

    each = np.array(
        [by_cover[int(cover)] @ one for cover, one in zip(probe.covers, probe.directions, strict=True)]
    )
    # The rest keep their order, and stay behind the short list.
    slope = np.float32(1 / (reference.spreads[0] * spread))
    shift = np.float32((scores - cosines[listed] * slope).min())
    cosines *= slope
    cosines += shift
    cosines[listed] = scores
    by_frame = (each / spreads[:count] - mean) / spread
    return Comparison(cosines, listed, slopes, warping_slopes, cautious(for_camera), third, by_frame, patches)


def _short_list(cosines: Floats, claimed: int | None) -> Integers:
    """The closest people, the closest first, and the claimed one wherever they stand."""
    listed = np.arange(len(cosines))
    if len(cosines) > SHORT_LIST:
        # A sample's best give a floor that few pass, which spares a partition of everyone.
        sample = cosines[:: max(1, len(cosines) // 4096)]
        listed = np.flatnonzero(cosines >= np.partition(sample, -SHORT_LIST)[-SHORT_LIST])
    listed = listed[np.argsort(-cosines[listed], kind="stable")[:SHORT_LIST]]
    listed = listed[np.isfinite(cosines[listed])]
    return listed if claimed is None or claimed in listed else np.append(listed, claimed)


def _clearest_patches(own: list[list[int]], weights: Floats, read_patches: PatchReader) -> list[list[bytes]]:
    weight = dict(zip((photo for each in own for photo in each), weights.tolist(), strict=True))
    chosen = [sorted(each, key=lambda photo: -weight[photo])[: reranking.MOST_PHOTOS] for each in own]
    patches = iter(read_patches([photo for each in chosen for photo in each]))
    return [[next(patches) for _ in each] for each in chosen]
