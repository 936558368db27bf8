"""Runs a protocol's searches with estimators. The work is split into pieces, each saved when it is done."""

from __future__ import annotations

import itertools
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import joblib
import numpy as np

import demiface
from demiface.errors import UsageError
from demiface.evaluation.estimators import Method
from demiface.evaluation.protocols import Fold
from demiface.evaluation.scores import Trial
from demiface.evaluation.setup import Setup
from demiface.executors import workers
from demiface.io.outputs import WORKING_FILE
from demiface.types import Floats, Integers, Pixels, Problem


@dataclass(frozen=True, eq=False)
class _Task:
    """One piece: fit on a fold's gallery, and score some of its probes."""

    method: Method
    gallery: Pixels
    owners: Integers
    probes: Pixels
    people: int

    def file_in(self, folder: Path | None) -> Path | None:
        """The file for this piece's scores, named by a hash of all that they depend on.

        A user's own method has no file, because its code may change between runs.
        """
        if folder is None or not self.method.is_ours:
            return None
        inputs = (
            self.method.estimator,
            self.gallery,
            self.owners,
            self.probes,
            self.people,
            demiface.__version__,
        )
        return folder / f"{joblib.hash(inputs)}.scores"


def with_methods(
    methods: Sequence[Method],
    folds: Sequence[Fold],
    crops_of: Callable[[Fold], Mapping[Path, Pixels]],
    failures: Mapping[Path, Problem],
    setup: Setup,
) -> list[Trial]:
    """A trial for each fold and method. `crops_of` gives a fold's crops, which exclude the `failures`."""
    fewest_pieces = -(-getattr(setup.executor, "slots", workers.cores()) // len(folds))

    def pieces(fold: Fold, method: Method) -> int:
        return max(fewest_pieces, -(-len(fold.probes) // method.probes_at_once)) if method.is_ours else 1

    # Workers may be on other machines, so only this process reads and writes the saved scores.
    files: deque[Path | None] = deque()

    def tasks() -> Iterator[_Task | Floats]:
        for fold in folds:
            crops = crops_of(fold)
            enrolled, probes = (
                [sample for sample in samples if sample.path in crops]
                for samples in (fold.enrolled, fold.probes)
            )
            gallery, searched = (
                np.array([crops[sample.path] for sample in samples]) for samples in (enrolled, probes)
            )
            owners = fold.owners_of(enrolled)
            for method in methods:
                for some in np.array_split(searched, pieces(fold, method)):
                    task = _Task(method, gallery, owners, some, len(fold.people))
                    file = task.file_in(setup.keep)
                    kept = _kept(file)
                    files.append(file if kept is None else None)
                    yield task if kept is None else kept

    total = sum(itertools.starmap(pieces, itertools.product(folds, methods)))
    done, trials = setup.each(_scores, tasks(), "Searching", total), []
    for fold, method in itertools.product(folds, methods):
        parts = []
        for part in itertools.islice(done, pieces(fold, method)):
            if isinstance(part, Problem):
                raise method.failure(UsageError(part.code, part.message))
            _keep(files.popleft(), part)
            parts.append(part)
        scores = np.full((len(fold.probes), len(fold.people)), np.nan)
        scores[[sample.path not in failures for sample in fold.probes]] = np.concatenate(parts)
        trials.append(Trial.of(method.name, fold, scores, failures))
    # Exhausting the iterator closes the batch and its progress bar.
    next(done, None)
    return trials


def _keep(file: Path | None, scores: Floats) -> None:
    if file:
        with WORKING_FILE.draft(file) as draft, draft.open("wb") as stream:
            np.save(stream, scores)


def _kept(file: Path | None) -> Floats | None:
    """The saved scores, or None if the file is missing or damaged."""
    try:
        return np.load(file) if file else None
    except (OSError, ValueError, EOFError):
        return None


def _scores(task: _Task | Floats) -> Floats:
    """A task's scores (probes, people). Saved scores pass through unchanged, which keeps the order."""
    if not isinstance(task, _Task):
        return task
    scores = np.full((len(task.probes), task.people), np.nan)
    if len(task.probes) and len(task.gallery):
        people, found = task.method.scores(task.gallery, task.owners, task.probes)
        scores[:, people] = found
    return scores
