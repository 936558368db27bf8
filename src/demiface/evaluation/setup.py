"""The settings of an evaluation: which methods and recipes run, and how they get their faces."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from demiface import pipeline
from demiface.errors import UsageError
from demiface.executors import workers
from demiface.pipeline.photo import Plan
from demiface.types import FaceChoice, NetworkChoice, Problem

Item = TypeVar("Item")
T = TypeVar("T")


@dataclass(frozen=True)
class Setup:
    """What to evaluate, and how.

    Parameters
    ----------
    methods : estimators, or names as `--method` takes them. They get grey crops.
    recipes : names of recipes. A recipe always finds its own faces.
    aligned : give the methods each photo whole, as a ready-made crop.
    size : the height and width to which the methods' crops are resized.
    finder : the recipe that cuts out the face for the methods, unless `aligned`.
    face : which face to take from a photo with several.
    models : the folder with the deep recipe's model files.
    executor : where the work runs. By default it runs on this machine's cores.
    progress : a function of (items, label, total) that wraps each long loop.
    network : another face network for the deep recipe, which is then the default recipe.
    keep : a folder in which our methods' finished searches are saved, for a later run to continue from.
    """

    methods: Sequence[Any] = ()
    recipes: Sequence[str] = ()
    aligned: bool = False
    size: tuple[int, int] | None = None
    finder: str = "classic"
    face: FaceChoice = None
    models: Path | None = None
    executor: Executor | None = None
    progress: Callable[[Iterable[Any], str, int], Iterable[Any]] | None = None
    network: NetworkChoice = None
    keep: Path | None = None

    def __post_init__(self) -> None:
        if self.network and not self.recipes:
            object.__setattr__(self, "recipes", ("deep",))
        if self.network and "deep" not in self.recipes:
            raise UsageError("bad_option", "A network is for the deep recipe. Name that recipe too, or none.")

    def recipe(self, name: str | None) -> pipeline.Recipe:
        return pipeline.choose(name, self.models, None if name == "classic" else self.network)

    def plan(self, recipe: str) -> Plan:
        return Plan(self.recipe(recipe).spec, self.face, one=True)

    def each(
        self, function: Callable[[Item], T], items: Iterable[Item], label: str, total: int
    ) -> Iterator[T | Problem]:
        """Apply the function to each item on the executor, and give the results in order."""
        outcomes = workers.each(function, items, self.executor)
        return iter(self.progress(outcomes, label, total)) if self.progress else outcomes
