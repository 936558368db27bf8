"""From an aligned face to a vector that tells who it is."""

from collections.abc import Sequence
from typing import Protocol

from demiface.types import AlignedFace, Floats


class Embedder(Protocol):
    """All that the pipeline knows of a face network, or of LBP. Threads may share one."""

    @property
    def fingerprint(self) -> str:
        """Names everything that shapes an embedding."""

    @property
    def grid_to_frame(self) -> Floats:
        """(2, 3): from (column, row) on the grid of `split` to the face frame."""

    @property
    def is_local(self) -> bool:
        """Whether it is made of local texture, as LBP is.

        Such an embedder leaves hidden regions out, so it needs no drawn covers. It also says as much of the
        camera as of the face, which the scoring must allow for.
        """

    def embed(self, faces: Sequence[AlignedFace], hidden: Sequence[Floats]) -> Floats:
        """(faces, length), not yet of unit length. Each of `hidden` is a face's (64, 64) occlusion mask."""

    def split(self, face: AlignedFace, hidden: Floats) -> Floats:
        """(rows, columns, length): what each region adds to the embedding. The rest says nothing of who."""
