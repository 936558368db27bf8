"""A recipe is a named choice of detector, features and matcher, with its fitted aggregates."""

from __future__ import annotations

import threading
from functools import cache
from pathlib import Path

from demiface.errors import UsageError
from demiface.recipes.base import Recipe
from demiface.recipes.roster import CellReader, Roster

__all__ = ["NAMES", "CellReader", "Recipe", "Roster", "load"]

NAMES = ("deep", "classic")
_loading = threading.Lock()


def load(name: str, models: Path | None = None) -> Recipe:
    """The recipe of this name, loaded once for each process. Raises ModelError if it lacks its files."""
    with _loading:
        return _load(name, models)


@cache
def _load(name: str, models: Path | None) -> Recipe:
    if name == "deep":
        from demiface import weights
        from demiface.recipes.deep import Deep

        return Deep(*weights.locate(models))
    if name == "classic":
        from demiface.recipes.classic import Classic

        return Classic()
    raise UsageError("unknown_recipe", f"There is no recipe named {name!r}. Use deep or classic.")
