"""What every recipe offers. All of it may be called from several threads at once."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Protocol

from demiface.types import Crop, Evidence, Face, Floats, Integers, Pixels, Template, Verdict

if TYPE_CHECKING:
    from demiface.decision.calibration import Calibration

CellReader = Callable[[Sequence[int]], list[bytes]]
"""Gives `Template.cells` for these rows of a roster's vectors."""


class Roster(Protocol):
    """The enrolled people, numbered from zero and ready to be searched."""

    def search(
        self, frames: Sequence[Template], false_match: float, *, without: int | None = None
    ) -> Verdict:
        """Who is in these frames of one attempt? `without` leaves a person out, with a score of -inf."""

    def verify(self, frames: Sequence[Template], person: int, false_match: float) -> Verdict:
        """Is this that person? The others only show what a stranger scores."""

    def explain(self, frames: Sequence[Template], person: int, shown: int = 0) -> Evidence:
        """The terms of that person's score, laid on the grid of frame `shown`."""


class Recipe(Protocol):
    name: str
    fingerprint: str

    def find(self, pixels: Pixels) -> list[Face]:
        """Every face in an upright RGB photo, the largest first."""

    def describe(self, crop: Crop) -> Template:
        """Align the face, find its cover and make its template."""

    def roster(
        self, vectors: Floats, owners: Integers, cells: CellReader, calibration: Calibration | None = None
    ) -> Roster:
        """`vectors` has a row for each photo, and `owners` its person: ascending from zero, with no gaps."""

    def likeness(self, template: Template, vectors: Floats) -> Floats:
        """Orders one person's photos by how like this face they are. It is not a score."""
