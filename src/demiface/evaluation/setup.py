"""What is evaluated, and how it gets its faces."""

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
    """`methods` are estimators, or names as `--method` takes them.

    A method gets each photo whole if `aligned`, and else the face that the recipe `finder` cuts out of it;
    either way in grey, resized to the height and width `size` if there is one. A recipe finds its own faces.
    `progress(items, label, total)` wraps each long loop. A `network` is the deep recipe's, and implies it.
    Our methods' finished searches go to the folder `keep`, where a later run finds them.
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
        """The function of each item, in order, on the executor."""
        outcomes = workers.each(function, items, self.executor)
        return iter(self.progress(outcomes, label, total)) if self.progress else outcomes
