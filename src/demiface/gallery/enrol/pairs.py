"""Everyone against everyone: the pairs of enrolled people who may be one person."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np

from demiface.methods.vectors import unit
from demiface.scoring.reference import Reference
from demiface.template import conditions
from demiface.template.conditions import Cover
from demiface.types import Floats, Integers

Mapper = Callable[[Callable[[int], Any], Iterable[int]], Iterable[Any]]
"""Like `map`, but it may use several threads."""

BLOCK = 1024
"""People are compared in squares of this side, so that their cosines stay in the processor's cache."""
LARGE_GALLERY, LONGEST = 20_000, 512
"""In a large gallery, a longer direction such as classic's is shortened for the search for partners."""
FEWEST_PEOPLE = 20
"""A smaller gallery gets the threshold of one this size, since little is known of its strangers."""
MEAN_PRIOR = 10
"""The reference's mean counts as this many people, or two entries of one person would cancel out."""
COHORT, SMALLEST_COHORT = 2048, 10
NEIGHBOUR = 5
"""A person's fifth closest neighbour shows how high strangers score with them. Closer ones may be them."""
_DEVIATIONS_PER_MAD = 1.4826


class Pair(NamedTuple):
    """Two people by their numbers. The score is in standard deviations of the score between strangers."""

    later: int
    earlier: int
    score: float


def directions_of(reference: Reference, people: int, photos: Iterable[tuple[Integers, Floats]]) -> Floats:
    """(people, length), from pieces of owners and their packed templates: pooled, centred, of unit length.

    A search also damps the axes along which flaws move a face. Among billions of pairs that loses more true
    ones than it saves, since strangers are closer in the fewer dimensions that are left.
    """
    directions = np.zeros((people, reference.embeddings.shape[1]), np.float32)
    for owners, rows in photos:
        embeddings, own_conditions = conditions.unpacked(rows)
        centred = unit(embeddings[:, Cover.NONE] - reference.centres[conditions.cover_of(own_conditions)])
        np.add.at(directions, owners, centred * conditions.weight_of(own_conditions)[:, None])
    blocks = _blocks(np.arange(people))
    mean = sum(unit(directions[some]).sum(0) for some in blocks) / np.float32(people + MEAN_PRIOR)
    for some in blocks:
        directions[some] = unit(unit(directions[some]) - mean)
    return directions


def likely_pairs(
    directions: Floats, reference: Reference, false_match: float, each: Mapper = map
) -> list[Pair]:
    """Each person and the closest earlier one, unless chance explains their score. The best come first."""
    earlier, cosines = _partners(directions, each)
    cohort = directions[:: -(-len(directions) // COHORT)]
    mean, deviation = _between_strangers(cohort, float(reference.stds[Cover.NONE]))
    # No allowance is added, as it is in a search: a pair is only shown to someone, and a miss costs more.
    needed = -NormalDist().inv_cdf(max(false_match / max(len(directions), FEWEST_PEOPLE), 1e-300))
    later = np.flatnonzero(cosines >= mean + needed * deviation)
    earlier, scores = earlier[later], (cosines[later] - mean) / deviation
    if len(later) and len(cohort) >= SMALLEST_COHORT:
        # People who share a cover or a camera are all close to each other, whoever they are.
        rank = min(NEIGHBOUR, len(cohort) // 2)
        usual = mean + deviation * -NormalDist().inv_cdf(rank / len(cohort))
        near = [_nth_closest(directions, side, cohort, rank) for side in (later, earlier)]
        scores -= np.maximum(np.mean(near, axis=0) - usual, 0) / deviation
    pairs = map(Pair, later.tolist(), earlier.tolist(), scores.tolist())
    return sorted((pair for pair in pairs if pair.score >= needed), key=lambda pair: -pair.score)


def _partners(directions: Floats, each: Mapper) -> tuple[Integers, Floats]:
    """Each person's closest earlier one, chosen in a random projection if need be, and the exact cosine."""
    people, length = directions.shape
    if people < LARGE_GALLERY or length <= LONGEST:
        return closest_earlier(directions, each)
    axes = np.linalg.qr(np.random.default_rng(0).standard_normal((length, LONGEST), np.float32))[0]
    earlier, cosines = closest_earlier(unit(directions @ axes), each)
    for some in _blocks(np.arange(1, people)):
        cosines[some] = np.einsum("ij,ij->i", directions[some], directions[earlier[some]])
    return earlier, cosines


def closest_earlier(directions: Floats, each: Mapper = map) -> tuple[Integers, Floats]:
    """For each row (people, length), the closest row before it and their cosine: -inf for the first."""

    def of_block(top: int) -> tuple[Integers, Floats]:
        rows = directions[top : top + BLOCK]
        closest, cosines = np.zeros(len(rows), np.intp), np.full(len(rows), -np.inf, np.float32)
        for left in range(0, top + 1, BLOCK):
            square = rows @ directions[left : left + BLOCK].T
            if left == top:
                square[np.triu_indices(len(rows))] = -np.inf
            highest = square.max(1)
            better = np.flatnonzero(highest > cosines)
            cosines[better], closest[better] = highest[better], left + square[better].argmax(1)
        return closest, cosines

    closest, cosines = zip(*each(of_block, range(0, len(directions), BLOCK)), strict=True)
    return np.concatenate(closest), np.concatenate(cosines)


def _blocks(numbers: Integers) -> list[Integers]:
    return np.array_split(numbers, -(-len(numbers) // BLOCK))


def _between_strangers(cohort: Floats, least_deviation: float) -> tuple[float, float]:
    """The cosine's mean and standard deviation, from medians, which a few true pairs do not move."""
    if len(cohort) < SMALLEST_COHORT:
        return 0.0, least_deviation
    cosines = (cohort @ cohort.T)[np.triu_indices(len(cohort), 1)]
    mean = float(np.median(cosines))
    return mean, max(_DEVIATIONS_PER_MAD * float(np.median(np.abs(cosines - mean))), least_deviation)


def _nth_closest(directions: Floats, people: Integers, cohort: Floats, rank: int) -> Floats:
    """Shape (people,). A member of the cohort does not count as their own neighbour."""
    found = []
    for some in _blocks(people):
        cosines = directions[some] @ cohort.T
        cosines[cosines > 1 - 1e-4] = -1
        found.append(np.partition(cosines, -rank, axis=1)[:, -rank])
    return np.concatenate(found)
