"""Local binary patterns, and the distance between their histograms."""

import numpy as np

from demiface.methods._kernels import Bytes, Float32s, Float64s, Indices, Int32s


def lbp_labels(
    padded: Bytes,
    height: int,
    width: int,
    margin: int,
    points: int,
    offsets: Indices,
    downward: Float64s,
    rightward: Float64s,
    brighter: Int32s,
    labels: Int32s,
) -> None:
    """Each pixel's uniform pattern, into `labels` (height, width).

    A point lies `offsets[point]` from its centre in `padded`, and then `downward` (points, height) and
    `rightward` (points, width) of a pixel further. `brighter` is room for a row's bits, (points, width).
    """
    stride = width + 2 * margin
    for y in range(height):
        centre, row = (y + margin) * stride + margin, y * width
        for point in range(points):
            upper, bits, down = centre + offsets[point], point * width, downward[point * height + y]
            lower = upper + stride
            if down == 0 and rightward[bits] == 0:
                for x in range(width):
                    brighter[bits + x] = padded[upper + x] >= padded[centre + x]
                continue
            for x in range(width):
                right = rightward[bits + x]
                top = (1 - right) * padded[upper + x] + right * padded[upper + x + 1]
                bottom = (1 - right) * padded[lower + x] + right * padded[lower + x + 1]
                brighter[bits + x] = (1 - down) * top + down * bottom >= padded[centre + x]

        # A uniform pattern is one run of ones round the circle: its length and start name it.
        # One sum holds three counts: ones in the low byte, runs in the next, and the start above.
        for x in range(width):
            labels[row + x] = 0
        for point in range(points):
            bits, before = point * width, (point - 1) % points * width
            begun = 1 << 8 | (points - point) % points << 16
            for x in range(width):
                labels[row + x] += brighter[bits + x] + begun * (brighter[bits + x] > brighter[before + x])
        for x in range(width):
            ones, runs, start = labels[row + x] & 255, labels[row + x] >> 8 & 255, labels[row + x] >> 16
            label = 1 + (ones - 1) * points + start if ones else 0
            labels[row + x] = label if runs <= 1 else points * (points - 1) + 2


def count_labels(
    labels: Int32s, height: int, width: int, row_starts: Indices, column_starts: Indices, counts: Int32s
) -> None:
    """The histogram of the block that holds pixel (y, x) starts at `row_starts[y] + column_starts[x]`."""
    for y in range(height):
        for x in range(width):
            counts[row_starts[y] + column_starts[x] + labels[y * width + x]] += 1


def masked_chi_squared(
    probe: Float32s,
    gallery: Float32s,
    shared: Bytes,
    photos: int,
    blocks: int,
    bins: int,
    sums: Float32s,
) -> None:
    """Add to `sums` (photos, bins) each bin's χ² term, in the blocks marked in `shared` (photos, blocks)."""
    for photo in range(photos):
        for block in range(blocks):
            if shared[photo * blocks + block]:
                for pattern in range(bins):
                    ours = probe[block * bins + pattern]
                    theirs = gallery[(photo * blocks + block) * bins + pattern]
                    term = (ours - theirs) * (ours - theirs) / (ours + theirs + np.float32(1e-20))
                    sums[photo * bins + pattern] += term
