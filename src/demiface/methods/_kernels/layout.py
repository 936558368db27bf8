"""Assigns photos to vector lanes, and writes patches in the order and format that the kernels read."""

import functools
import json

import numpy as np

from demiface.methods._compiling import Kernel
from demiface.methods._kernels import MOST_SPAN, Packing
from demiface.methods._kernels.lanes import blank_tile, pointer_to, write_norms
from demiface.types import Integers


@Kernel
def assign_lanes(
    most_first: Integers,
    counts: Integers,
    starts: Integers,
    by_person: Integers,
    groups: Integers,
    lane_people: Integers,
    members: Integers,
) -> None:
    """Divide people into groups so that few lanes are idle, even if their numbers of photos differ widely.

    `most_first` lists the people, those with the most photos first. A person's photos are
    `by_person[start : start + count]`. A place that is left over repeats a photo. The results are:

    - `groups` (groups, 3): each group's first slot, number of slots, and span;
    - `lane_people` (groups, lanes): the person in each lane;
    - `members` (slots, lanes): the photo in each slot of each lane.
    """
    people, lanes = len(most_first), members.shape[1]
    group = placed = first = 0
    while placed < people:
        most, span, least_work, option = counts[most_first[placed]], 1, np.inf, 1
        while option <= MOST_SPAN:
            photos = 0
            for rank in range(placed, min(placed + lanes // option, people)):
                photos += counts[most_first[rank]]
            # Updating the warping table costs a group about half as much as one more slot would.
            work = (-(-most // option) + 0.5) / photos
            if work < least_work:
                span, least_work = option, work
            option *= 2
        slots = -(-most // span)
        for lane in range(lanes):
            person = lane_people[group, lane] = most_first[min(placed + lane // span, people - 1)]
            for slot in range(slots):
                nth = (slot * span + lane % span) % counts[person]
                members[first + slot, lane] = by_person[starts[person] + nth]
        groups[group, 0], groups[group, 1], groups[group, 2] = first, slots, span
        group, placed, first = group + 1, placed + lanes // span, first + slots


@functools.cache
def lay_out_for(packing: Packing, dtype: np.dtype) -> Kernel:
    depth, per_word, words, lanes = packing.depth, packing.per_word, packing.words, packing.lanes
    bits, offsets, tile_format = 32 // per_word, packing.offsets, json.dumps(packing)
    mask, size = 2**bits - 1, dtype.itemsize

    def lay_out(
        sequences: Integers, least_norm: int, groups: Integers, members: Integers, laid_out: Integers
    ) -> None:
        """Write the photos' `sequences` (photos, M, depth) to `laid_out` as (group, patch, slot, word, lane).

        The values of one patch must be adjacent in memory. Squared norms are raised to `least_norm`.
        """
        values, photos, at = pointer_to(sequences), pointer_to(laid_out), 0
        photo_stride, patch_stride = sequences.strides[0] // size, sequences.strides[1] // size
        for group in range(len(groups)):
            first, slots = groups[group, 0], groups[group, 1]
            for n in range(sequences.shape[1]):
                for slot in range(first, first + slots):
                    for lane in range(lanes):
                        start = members[slot, lane] * photo_stride + n * patch_stride
                        for word in range(words - 1):
                            packed = 0
                            for part in range(per_word):
                                if word * per_word + part < depth:
                                    packed |= (values[start + word * per_word + part] & mask) << part * bits
                            photos[at + (1 + word) * lanes + lane] = packed ^ offsets
                    write_norms(blank_tile(tile_format), photos, at, least_norm)
                    at += words * lanes

    return Kernel(lay_out, packing, dtype)


@functools.cache
def pack_for(packing: Packing, dtype: np.dtype) -> Kernel:
    depth, per_word, words = packing.depth, packing.per_word, packing.words
    bits = 32 // per_word
    mask, factor, offset = 2**bits - 1, -2 if per_word == 2 else 1, packing.offsets & 255

    def pack(sequences: Integers, least_norm: int, probes: Integers) -> None:
        """Write the probes' `sequences` (probes, M, depth) to `probes` (probes, M + rows, words).

        Int16 values are stored times −2, as ‖p‖² + ‖g‖² − 2 p·g needs them. For bytes, the norm includes a
        term that cancels the 128 added to the gallery's values.
        """
        for probe in range(len(sequences)):
            for m in range(sequences.shape[1]):
                norm = total = 0
                for word in range(words - 1):
                    packed = 0
                    for part in range(per_word):
                        if word * per_word + part < depth:
                            value = sequences[probe, m, word * per_word + part]
                            norm, total = norm + value * value, total + value
                            packed |= (factor * value & mask) << part * bits
                    probes[probe, m, 1 + word] = packed
                probes[probe, m, 0] = max(norm, least_norm) + 2 * offset * total

    return Kernel(pack, packing, dtype)
