"""What is compared: a recipe or the peer, with every photo embedded once."""

import threading
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks import peer
from demiface.evaluation import recipe_searches
from demiface.evaluation.metrics import Searches
from demiface.evaluation.protocols import Fold, Protocol, Sample
from demiface.evaluation.scores import NOBODY, Trial
from demiface.evaluation.setup import Setup
from demiface.executors import workers
from demiface.scoring import Searcher
from demiface.types import SEARCH_FALSE_MATCH, Template


class Recipe:
    def __init__(self, label: str, name: str, setup: Setup, folds: Sequence[Fold]) -> None:
        self.label, self.reference = label, setup.recipe(name).reference
        self.templates, self._failures = recipe_searches.templates_of(name, Protocol(folds), setup)
        self._name, self._setup = name, setup
        self.forget_trials()

    def embedded_again(self, folds: Sequence[Fold]) -> "Recipe":
        return Recipe(self.label, self._name, self._setup, folds)

    def forget_trials(self) -> None:
        self._trials: dict[tuple[tuple[Sample, ...], tuple[Sample, ...], float], Trial] = {}

    def trials(self, folds: Iterable[Fold], rate: float = SEARCH_FALSE_MATCH) -> list[Trial]:
        return [self._trial(fold, rate) for fold in folds]

    def searches(self, folds: Iterable[Fold], rate: float = SEARCH_FALSE_MATCH) -> Searches:
        return Searches.of(self.trials(folds, rate))

    def found(self, photos: Iterable[Sample]) -> list[Template]:
        return [self.templates[photo.path] for photo in photos if photo.path in self.templates]

    def is_usable(self, photo: Sample) -> bool:
        return any(map(recipe_searches.is_enrolled, self.found([photo])))

    def searcher(self, people: Iterable[Sequence[Sample]]) -> Searcher:
        return Searcher.of(self.reference, [self.found(photos) for photos in people])

    def _trial(self, fold: Fold, rate: float) -> Trial:
        if (key := (tuple(fold.enrolled), tuple(fold.probes), rate)) not in self._trials:
            self._trials[key] = recipe_searches.trial_of(
                self.label, self.reference, fold, self.templates, self._failures, rate
            )
        return self._trials[key]


class Peer:
    def __init__(self, folder: Path, folds: Sequence[Fold]) -> None:
        peer.install_models(folder)
        own, paths = threading.local(), Protocol(folds).paths

        def embedding(path: Path) -> np.ndarray | None:
            if not hasattr(own, "peer"):
                own.peer = peer.Peer(folder)
            return own.peer.embedding(path)

        self._embeddings = {
            path: values
            for path, values in zip(paths, workers.each(embedding, paths), strict=True)
            if values is not None
        }

    def searches(self, folds: Iterable[Fold], threshold: float = peer.THRESHOLD) -> Searches:
        trials = []
        for trial in map(self._scored, folds):
            scores = np.nan_to_num(trial.scores, nan=-np.inf)
            trials.append(replace(trial, named=np.where(scores.max(1) > threshold, scores.argmax(1), NOBODY)))
        return Searches.of(trials)

    def threshold_naming(self, folds: Iterable[Fold], strangers: int) -> float:
        """The lowest at which no more than so many strangers are named. Only hindsight can set it."""
        best = self.searches(folds).strangers_best()[0]
        return float(np.append(np.sort(best)[::-1], -np.inf)[strangers])

    def _scored(self, fold: Fold) -> Trial:
        people, missing = fold.people, np.full(128, np.nan)
        probes = np.array([self._embeddings.get(photo.path, missing) for photo in fold.probes])
        scores = np.full((len(probes), len(people)), np.nan)
        for photo in fold.enrolled:
            column = scores[:, people.index(photo.person)]
            np.fmax(column, probes @ self._embeddings.get(photo.path, missing), out=column)
        return Trial("peer", "", fold.name, fold.probes, people, scores, [""] * len(probes))
