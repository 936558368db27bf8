"""The kernels that compare a probe's patches with those of many photos at once, in vector instructions.

Importing a module of this package imports Numba. These words are used throughout:

- A **word** is 32 bits. It holds a squared norm, two int16 values or four bytes.
- A **lane** is one position in a vector. Each lane works on a different gallery photo.
- A **group** is the people whose photos share the lanes. Each of them has `span` lanes, and each lane has
  `slots` photos, which it takes one after the other.
- A **tile** is the squared distances from `rows` consecutive probe patches to one patch in each lane.
"""

from typing import NamedTuple

MOST_SPAN = 16
"""The most lanes over which one person's photos are spread."""


class Packing(NamedTuple):
    """The format that a kernel is compiled for. A patch is its squared norm, followed by its values.

    Attributes
    ----------
    depth : the number of values in a patch.
    per_word : 2 for int16 values, or 4 for bytes.
    rows : the number of probe patches in a tile.
    lanes : 32 with AVX-512, and else 16. A vector of that many words fills two x86 registers.
    vnni : use x86's VNNI instructions for dot products. They multiply unsigned bytes by signed ones, so the
        gallery's bytes are stored plus 128.
    rough_roots : use x86's quick estimate of the square root, which is off by less than 0.04%. It is
        undefined for zero.
    """

    depth: int
    per_word: int
    rows: int
    lanes: int
    vnni: bool = False
    rough_roots: bool = False

    @property
    def words(self) -> int:
        """The size of a patch in words, with its norm."""
        return 1 + -(-self.depth // self.per_word)

    @property
    def avx512(self) -> bool:
        return self.lanes == 32

    @property
    def offsets(self) -> int:
        """The gallery's words are XORed with this, which adds 128 to each byte."""
        return 0x80808080 if self.per_word == 4 else 0
