"""From templates to a verdict. docs/scoring.md has the equations, and the reason for each constant."""

from demiface.scoring import (
    comparison,
    conditions,
    decision,
    margins,
    normalisation,
    oddity,
    reference,
    reranking,
    searcher,
)
from demiface.scoring.searcher import Searcher

__all__ = ["Searcher", "constants"]


def constants() -> list[tuple[str, object]]:
    """Every number that shapes a score or a verdict."""
    modules = (
        comparison,
        conditions,
        decision,
        margins,
        normalisation,
        oddity,
        reference,
        reranking,
        searcher,
    )
    values = (item for module in modules for item in vars(module).items())
    return [(name, value) for name, value in values if isinstance(value, int | float | margins.CameraMargins)]
