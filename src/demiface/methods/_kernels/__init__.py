"""The inner loops, in the part of Python that Numba compiles. `_native.kernel` loads them by name.

A kernel sees each array as a flat pointer, checks no bounds, allocates nothing and raises nothing, so its
machine code needs no runtime. Its annotations are its C signature.
"""

from typing import Annotated, NamedTuple

import numpy as np

MOST_SPAN = 16
"""The most lanes over which one person's photos are spread."""

Int32s = Annotated[np.ndarray, np.int32]
Indices = Annotated[np.ndarray, np.intp]
Float32s = Annotated[np.ndarray, np.float32]
Float64s = Annotated[np.ndarray, np.float64]
Bytes = Annotated[np.ndarray, np.uint8]


class Packing(NamedTuple):
    """How a patch lies in 32-bit words: its squared norm, then its `depth` values, `per_word` to a word.

    Two to a word are int16. Four are bytes, for x86's VNNI, which multiplies unsigned by signed ones: the
    gallery's are stored plus 128. `rows` probe patches meet `lanes` photos at once, two registers a row.
    With `rough_roots`, AVX-512 estimates each square root within 2⁻¹⁴ of it, and no square may be zero.
    """

    depth: int
    per_word: int
    rows: int
    lanes: int
    vnni: bool = False
    rough_roots: bool = False

    @property
    def words(self) -> int:
        return 1 + -(-self.depth // self.per_word)

    @property
    def wide(self) -> bool:
        """Whether it is for AVX-512, with 32 registers of 16 words."""
        return self.lanes == 32

    @property
    def offsets(self) -> int:
        """What the gallery's words are XORed with, to add 128 to each byte."""
        return 0x80808080 if self.per_word == 4 else 0
