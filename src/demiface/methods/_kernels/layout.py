"""Sharing photos out among vector lanes, and writing them in the order that the kernels read."""

from collections.abc import Callable
from typing import Annotated

import numpy as np

from demiface.methods._kernels import MOST_SPAN, Indices, Int32s, Packing
from demiface.methods._kernels.lanes import blank_tile_for, write_norms


def plan(
    people: int,
    lanes: int,
    most_first: Indices,
    counts: Indices,
    starts: Indices,
    by_person: Indices,
    groups: Indices,
    lane_people: Indices,
    members: Indices,
) -> None:
    """Share people out among groups of lanes, so that few lanes idle however uneven their photo counts are.

    A person's photos are `by_person[start : start + count]`. In a group each person has `span` lanes, each
    `slots` photos deep; spare places repeat a photo. Fills `groups` with (first slot, slots, span),
    `lane_people` (groups, lanes) with each lane's person, and `members` (slots, lanes) with its photos.
    """
    group = placed = first = 0
    while placed < people:
        most, span, least, option = counts[most_first[placed]], 1, np.inf, 1
        while option <= MOST_SPAN:
            photos = 0
            for rank in range(placed, min(placed + lanes // option, people)):
                photos += counts[most_first[rank]]
            # The recurrence costs a group about half as much as one more slot would.
            work = (-(-most // option) + 0.5) / photos
            if work < least:
                span, least = option, work
            option *= 2
        slots = -(-most // span)
        for lane in range(lanes):
            person = most_first[min(placed + lane // span, people - 1)]
            lane_people[group * lanes + lane] = person
            for slot in range(slots):
                nth = (slot * span + lane % span) % counts[person]
                members[(first + slot) * lanes + lane] = by_person[starts[person] + nth]
        groups[3 * group], groups[3 * group + 1], groups[3 * group + 2] = first, slots, span
        group, placed, first = group + 1, placed + lanes // span, first + slots


def lay_out_for(packing: Packing, dtype: str) -> Callable[..., None]:
    depth, per_word, words = packing.depth, packing.per_word, packing.words
    bits = 32 // per_word
    mask, offsets = 2**bits - 1, packing.offsets
    lanes, blank_tile = packing.lanes, blank_tile_for(packing)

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
                    for lane in range(lanes):
                        start = members[slot * lanes + lane] * photo_stride + n * patch_stride
                        for word in range(words - 1):
                            packed = 0
                            for part in range(per_word):
                                if word * per_word + part < depth:
                                    packed |= (values[start + word * per_word + part] & mask) << part * bits
                            photos[at + (1 + word) * lanes + lane] = packed ^ offsets
                    write_norms(blank_tile(), photos, at, least_norm)
                    at += words * lanes

    return lay_out


def pack_for(packing: Packing, dtype: str) -> Callable[..., None]:
    depth, per_word, words, rows = packing.depth, packing.per_word, packing.words, packing.rows
    bits = 32 // per_word
    mask, factor, offset = 2**bits - 1, -2 if per_word == 2 else 1, packing.offsets & 255

    def pack(
        values: Annotated[np.ndarray, dtype], probe_count: int, length: int, least_norm: int, probes: Int32s
    ) -> None:
        """Write `probes` as (probe, M + rows, word).

        Int16 values are stored times −2. With bytes, the norm also takes back the gallery's offset.
        """
        for probe in range(probe_count):
            for m in range(length):
                start, at = (probe * length + m) * depth, (probe * (length + rows) + m) * words
                norm = total = 0
                for word in range(words - 1):
                    packed = 0
                    for part in range(per_word):
                        if word * per_word + part < depth:
                            value = values[start + word * per_word + part]
                            norm, total = norm + value * value, total + value
                            packed |= (factor * value & mask) << part * bits
                    probes[at + 1 + word] = packed
                probes[at] = max(norm, least_norm) + 2 * offset * total

    return pack
