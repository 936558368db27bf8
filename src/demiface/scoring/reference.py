"""An embedder's view of the reference faces: the cohort that every gallery starts from."""

from __future__ import annotations

import io
from dataclasses import dataclass

import numpy as np

from demiface.types import Floats, Integers


@dataclass(frozen=True, eq=False)
class Reference:
    embeddings: Floats
    conditions: Floats
    people: Integers
    photos: Integers
    flaws: Integers

    @classmethod
    def of(
        cls, embeddings: Floats, conditions: Floats, people: Integers, photos: Integers, flaws: Integers
    ) -> Reference:
        return cls(embeddings, conditions, people, photos, flaws)

    def to_bytes(self) -> bytes:
        file = io.BytesIO()
        np.savez(file, **vars(self))
        return file.getvalue()

    @classmethod
    def from_bytes(cls, contents: bytes) -> Reference:
        with np.load(io.BytesIO(contents)) as arrays:
            return cls(**arrays)
