"""What lies between two of SFace's 1×1 convolutions: a PReLU, a 3×3 depthwise convolution, and a PReLU.

onnxruntime has no PReLU for bytes, and needs five passes over the values for these three layers. This kernel
needs one pass. It computes in 16-bit fixed point, so that a vector holds twice as many values as with floats.
"""

from typing import NamedTuple

import numpy as np

from demiface.methods._compiling import Kernel, aligned
from demiface.types import Floats, Integers, Pixels

ZERO = 128
"""The byte that stands for zero."""
_SLOPE_ONE, _WEIGHT_ONE, _SUM_ONE = 2**15, 2**12, 2**3
"""The integers that stand for one. A weight must therefore be under 8, and a sum under 4,096."""
_LEAST_RUN = 256
"""The inner loop covers at least this many values, and so several pixels if there are few channels."""
_PITCH = 1056
"""The distance between two rows of the weights' table. As a constant, it saves ten registers."""
_BIAS, _SLOPE = 9 * _PITCH, 10 * _PITCH


class Layers(NamedTuple):
    """`weights` is (3, 3, channels), and the other arrays are (channels,). Slopes lie from −1 to 1."""

    slopes_before: Floats
    weights: Floats
    biases: Floats
    slopes_after: Floats
    stride: int


class Depthwise:
    """The layers, prepared for inputs that are `side` pixels wide and high. Threads may share one."""

    def __init__(self, layers: Layers, side: int) -> None:
        channels, self._stride = len(layers.biases), int(layers.stride)
        # With a stride of two, the inputs of two neighbouring outputs are not adjacent.
        self._run = channels if self._stride > 1 else max(channels, int(np.gcd(_LEAST_RUN, side * channels)))
        self._slopes = np.tile(_fixed(layers.slopes_before * _SLOPE_ONE), side)
        # Each of the nine products is rounded down, which loses a half on average.
        rows = [
            *layers.weights.reshape(9, channels) * _WEIGHT_ONE,
            layers.biases * _SUM_ONE + 9 / 2,
            layers.slopes_after * _SLOPE_ONE,
        ]
        self._table = aligned(len(rows) * _PITCH, np.int16)
        for_a_run = np.tile(_fixed(np.array(rows)), self._run // channels)
        self._table.reshape(-1, _PITCH)[:, : self._run] = for_a_run

    def __call__(self, values: Pixels | Floats) -> Pixels:
        """Bytes (faces, side / stride, side / stride, channels), from bytes or from floats in their units."""
        faces, side, _, channels = values.shape
        results = np.empty((faces, side // self._stride, side // self._stride, channels), np.uint8)
        rows = aligned(3 * (side + 2) * channels, np.int16)
        rows.fill(0)
        sizes = faces, side, channels, self._stride, self._run
        _apply(values.ravel(), *sizes, self._slopes, self._table, rows, results.ravel())
        return results


def _fixed(values: Floats) -> Integers:
    return np.minimum(np.round(values), 2**15 - 1).astype(np.int16)


@Kernel
def _apply(
    values: Pixels | Floats,
    faces: int,
    side: int,
    channels: int,
    stride: int,
    run: int,
    slopes: Integers,
    table: Integers,
    rows: Integers,
    results: Pixels,
) -> None:
    """All arrays are flat. `rows` holds the last three rows after the first PReLU, with a border of zeros.

    Measured in steps of a byte, the values in `rows` count 128ths, and `total` counts eighths.
    The casts let Numba use 16-bit vector instructions, and unsigned indices spare it a test of their sign.
    """

    def product(first: np.int16, second: np.int16) -> np.int16:
        """The upper 16 bits of the product, which is one instruction on x86."""
        return np.int16(np.int32(first) * np.int32(second) >> 16)

    def half_prelu(value: np.int16, slope: np.int16) -> np.int16:
        """Half of PReLU's result, because `product` halves a value that it multiplies by a slope."""
        return max(np.int16(value >> 1), product(value, slope))

    length, padded, done = side * channels, (side + 2) * channels, 0
    for face in range(faces):
        for y in range(-1, side + 1):
            source, target = (face * side + y) * length, y % 3 * padded + channels
            if 0 <= y < side:
                for at in range(length):
                    value = min(max(values[np.uintp(source + at)], np.uint8(0)), np.uint8(255))
                    fine = np.int16((value - np.int16(ZERO)) * np.int16(256))
                    rows[np.uintp(target + at)] = half_prelu(fine, slopes[at])
            else:
                for at in range(length):
                    rows[np.uintp(target + at)] = 0
            # Row y is the last that the outputs of row y − 1 need.
            if y < 1 or (y - 1) % stride:
                continue
            for start in range(0, length, run * stride):
                for at in range(run):
                    total = table[np.uintp(_BIAS + at)]
                    for down in range(3):
                        for across in range(3):
                            place = (y - 2 + down) % 3 * padded + start + across * channels + at
                            weight = table[np.uintp((3 * down + across) * _PITCH + at)]
                            total = np.int16(total + product(rows[np.uintp(place)], weight))
                    quarters = np.int16(half_prelu(total, table[np.uintp(_SLOPE + at)]) + 4 * ZERO)
                    rounded = np.int16(np.int16(quarters + 2) >> 2)
                    results[np.uintp(done + at)] = min(max(rounded, np.int16(0)), np.int16(255))
                done += run
