"""Sharing photos out among vector lanes, and writing them in the order that the kernels read."""

from collections.abc import Callable
from typing import Annotated

import numpy as np

from demiface.methods._kernels import LANES, Indices, Int32s, Packing
from demiface.methods._kernels.lanes import write_norms_for


def plan(
    people: int,
    counts: Indices,
    starts: Indices,
    most_first: Indices,
    by_person: Indices,
    groups: Indices,
    lane_people: Indices,
    members: Indices,
) -> None:
    """Share people out among groups of lanes, so that few lanes idle however uneven their photo counts are.

    A person's photos are `by_person[start : start + count]`. In a group each person has `span` lanes, each
    `slots` photos deep; spare places repeat a photo. Fills `groups` with (first slot, slots, span),
    `lane_people` (groups, LANES) with each lane's person, and `members` (slots, LANES) with its photos.
    """
    group = placed = first = 0
    while placed < people:
        most, span, least, option = counts[most_first[placed]], 1, np.inf, 1
        while option <= LANES:
            photos = 0
            for rank in range(placed, min(placed + LANES // option, people)):
                photos += counts[most_first[rank]]
            # The recurrence costs a group about half as much as one more slot would.
            work = (-(-most // option) + 0.5) / photos
            if work < least:
                span, least = option, work
            option *= 2
        slots = -(-most // span)
        for lane in range(LANES):
            person = most_first[min(placed + lane // span, people - 1)]
            lane_people[group * LANES + lane] = person
            for slot in range(slots):
                nth = (slot * span + lane % span) % counts[person]
                members[(first + slot) * LANES + lane] = by_person[starts[person] + nth]
        groups[3 * group], groups[3 * group + 1], groups[3 * group + 2] = first, slots, span
        group, placed, first = group + 1, placed + LANES // span, first + slots


def lay_out_for(packing: Packing, dtype: str) -> Callable[..., None]:
    depth, per_word, words = packing.depth, packing.per_word, packing.words
    bits = 32 // per_word
    mask, offsets = 2**bits - 1, packing.offsets
    write_norms = write_norms_for(packing)

    def lay_out(
        values: Annotated[np.ndarray, dtype],
        photo_stride: int,
        patch_stride: int,
        length: int,
        least_norm: int,
        group_count: int,
        groups: Indices,
        members: Indices,
        photos: Int32s,
    ) -> None:
        """Write `photos` as (group, patch, slot, word, lane). No squared norm is less than `least_norm`."""
        at = 0
        for group in range(group_count):
            first, slots = groups[3 * group], groups[3 * group + 1]
            for n in range(length):
                for slot in range(first, first + slots):
                    for lane in range(LANES):
                        start = members[slot * LANES + lane] * photo_stride + n * patch_stride
                        for word in range(words - 1):
                            packed = 0
                            for part in range(per_word):
                                if word * per_word + part < depth:
                                    packed |= (values[start + word * per_word + part] & mask) << part * bits
                            photos[at + (1 + word) * LANES + lane] = packed ^ offsets
                    write_norms(photos, at, least_norm)
                    at += words * LANES

    return lay_out
