"""Second opinions: closer comparisons of local features, which only a short list can afford."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from demiface.decision import conditions
from demiface.decision.people import People, lengths
from demiface.decision.strangers import Comparison
from demiface.types import Floats, Template

_BYTES_PER_UNIT = 24


class SecondOpinion(Protocol):
    @property
    def most_photos(self) -> int: ...

    def person(self, cells: Sequence[bytes], seen: Floats) -> Any:
        """What to keep of one person, from the cells and conditions of their photos."""

    def compared(self, frames: Sequence[Template], people: Sequence[Any]) -> Comparison: ...

    def terms(self, frames: Sequence[Template], person: Any) -> Floats:
        """The likeness to one person, split over the recipe's grid."""


def as_bytes(whitened: Floats) -> bytes:
    return np.clip(np.round(whitened * _BYTES_PER_UNIT), -127, 127).astype(np.int8).tobytes()


def conditions_of(frames: Sequence[Template]) -> Floats:
    return np.array([conditions.unpacked(frame.vector)[1] for frame in frames])


@dataclass(frozen=True)
class CellOpinion:
    """The cosine between whitened cells. Each cell of a person comes from the photos that show it."""

    grid: int
    most_photos: int = 32

    def person(self, cells: Sequence[bytes], seen: Floats) -> People:
        values = np.frombuffer(b"".join(cells), np.int8).reshape(len(cells), -1)
        return People.one(np.concatenate([values, seen], axis=1, dtype=np.float32))

    def compared(self, frames: Sequence[Template], people: Sequence[People]) -> Comparison:
        # One by one, since joining their long directions would cost more than comparing them.
        probe = self._probe(frames)
        direction = probe.directions[0] * probe.stretch
        likeness = np.array([person.directions[0].dot(direction) for person in people])
        gain = np.concatenate([person.gain for person in people]) * probe.gain[0]
        return Comparison(
            likeness, gain, probe.conditions[0], np.concatenate([person.conditions for person in people])
        )

    def terms(self, frames: Sequence[Template], person: People) -> Floats:
        return by_cell(self._probe(frames), person.directions[0], self.grid)

    def _probe(self, frames: Sequence[Template]) -> People:
        return self.person([frame.cells for frame in frames], conditions_of(frames))


def by_cell(probe: People, direction: Floats, grid: int) -> Floats:
    """The likeness of directions that are laid out cell by cell."""
    return (probe.directions[0] * direction).reshape(grid, grid, -1).sum(-1) * probe.stretch


def cosines(template: Template, vectors: Floats) -> Floats:
    embeddings = conditions.unpacked(vectors)[0]
    return embeddings @ conditions.unpacked(template.vector)[0] / lengths(embeddings)
