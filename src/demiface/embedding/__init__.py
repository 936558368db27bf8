"""Embedders, which turn an aligned face into a vector that identifies the person."""

from collections.abc import Sequence
from typing import Protocol

from demiface.types import AlignedFace, Floats


class Embedder(Protocol):
    """The interface of a face network or of LBP. Threads may share one embedder."""

    @property
    def fingerprint(self) -> str:
        """A hash of everything that an embedding depends on."""

    @property
    def grid_to_frame(self) -> Floats:
        """The 2×3 map from (column, row) on the grid of `split` to the face frame."""

    @property
    def is_local(self) -> bool:
        """Whether the embedding is made of local texture, as LBP's is.

        Such an embedder leaves hidden regions out, so it needs no drawn covers. Its embeddings also depend
        strongly on the camera, so the scoring uses other constants for it.
        """

    def embed(self, faces: Sequence[AlignedFace], hidden: Sequence[Floats]) -> Floats:
        """Embeddings (faces, length), not yet of unit length. `hidden` has each face's (64, 64) mask."""

    def split(self, face: AlignedFace, hidden: Floats) -> Floats:
        """Each region's part of the embedding, with shape (rows, columns, length).

        The parts add up to the embedding, except for a remainder that does not depend on the person.
        """
