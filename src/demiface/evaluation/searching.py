"""Runs a protocol's searches with methods and recipes."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from demiface.errors import PhotoError, UsageError
from demiface.evaluation.crops import sorted_out
from demiface.evaluation.estimators import Method
from demiface.evaluation.protocols import Fold, Protocol, Shot
from demiface.evaluation.scores import NOBODY, Trial
from demiface.evaluation.setup import Setup
from demiface.io.sources import Source, source_of
from demiface.parallel import batch, workers
from demiface.scoring import Searcher, decision
from demiface.types import SEARCH_FALSE_MATCH, Floats, Integers, Pixels, Problem, Template


@dataclass(frozen=True, eq=False)
class _Task:
    method: Method
    gallery: Pixels
    owners: Integers
    probes: Pixels
    people: int


def with_methods(
    methods: Sequence[Method],
    folds: Sequence[Fold],
    crops_of: Callable[[Fold], Mapping[Path, Pixels]],
    failures: Mapping[Path, Problem],
    setup: Setup,
) -> list[Trial]:
    """`crops_of` gives a fold's crops: all but the `failures`."""
    slots = getattr(setup.executor, "slots", workers.cores())
    pieces = {method.name: -(-slots // len(folds)) if method.is_ours else 1 for method in methods}

    def tasks() -> Iterator[_Task]:
        for fold in folds:
            crops = crops_of(fold)
            enrolled, probes = (
                [shot for shot in shots if shot.path in crops] for shots in (fold.enrolled, fold.probes)
            )
            gallery, searched = (
                np.array([crops[shot.path] for shot in shots]) for shots in (enrolled, probes)
            )
            owners = _numbers(fold, enrolled)
            for method in methods:
                for some in np.array_split(searched, pieces[method.name]):
                    yield _Task(method, gallery, owners, some, len(fold.people))

    done = setup.each(_scores, tasks(), "Searching", len(folds) * sum(pieces.values()))
    trials = []
    for fold, method in itertools.product(folds, methods):
        parts = [_required(method, part) for part in itertools.islice(done, pieces[method.name])]
        scores = np.full((len(fold.probes), len(fold.people)), np.nan)
        scores[[shot.path not in failures for shot in fold.probes]] = np.concatenate(parts)
        trials.append(_trial(method.name, fold, scores, failures))
    # Running off the end closes the batch and its progress bar.
    next(done, None)
    return trials


def with_recipe(name: str, protocol: Protocol, setup: Setup) -> tuple[list[Trial], dict[Path, Problem]]:
    """By the path that a gallery takes: its templates, its searcher and its default decision."""
    recipe, paths, plan = setup.recipe(name), protocol.paths, setup.plan(name)
    to_enrol = {shot.path for fold in protocol.folds for shot in fold.enrolled}
    plans = (replace(plan, purpose="enrol") if path in to_enrol else plan for path in paths)
    tasks = ((source_of(path), partial(_template, own)) for path, own in zip(paths, plans, strict=True))
    described: Iterable[Template | Problem] = (done for _, done in workers.in_order(tasks, setup.executor))
    described = setup.progress(described, name, len(paths)) if setup.progress else described
    templates, failures = sorted_out(dict(zip(paths, described, strict=True)))
    trials = []
    for fold in protocol.folds:
        scores, named = (
            np.full((len(fold.probes), len(fold.people)), np.nan),
            np.full(len(fold.probes), NOBODY),
        )
        enrolled = [
            shot for shot in fold.enrolled if shot.path in templates and _is_enrolled(templates[shot.path])
        ]
        if enrolled:
            owners = _numbers(fold, enrolled)
            people = np.unique(owners)
            photos = [
                [templates[enrolled[at].path] for at in np.flatnonzero(owners == one)] for one in people
            ]
            searcher = Searcher.of(recipe.reference, photos)
            for at, shot in enumerate(fold.probes):
                if shot.path in templates:
                    verdict = searcher.search([templates[shot.path]], SEARCH_FALSE_MATCH)
                    scores[at, people] = verdict.scores
                    named[at] = NOBODY if verdict.person is None else people[verdict.person]
        trials.append(_trial(name, fold, scores, failures, named))
    return trials, failures


def _scores(task: _Task) -> Floats:
    scores = np.full((len(task.probes), task.people), np.nan)
    if len(task.probes) and len(task.gallery):
        people, found = task.method.scores(task.gallery, task.owners, task.probes)
        scores[:, people] = found
    return scores


def _required(method: Method, part: Floats | Problem) -> Floats:
    if isinstance(part, Problem):
        raise method.failure(UsageError(part.code, part.message))
    return part


def _template(plan: batch.Plan, source: Source) -> Template:
    analysis = batch.analyse(plan, None, source)
    if analysis.error:
        raise PhotoError(analysis.error.code, analysis.error.message)
    return analysis.faces[0].template


def _is_enrolled(template: Template) -> bool:
    return decision.gate(template.face.quality, template.conditions) is None


def _numbers(fold: Fold, shots: Sequence[Shot]) -> Integers:
    number = {person: at for at, person in enumerate(fold.people)}
    return np.array([number[shot.person] for shot in shots], np.intp)


def _trial(
    method: str, fold: Fold, scores: Floats, failures: Mapping[Path, Problem], named: Integers | None = None
) -> Trial:
    errors = [failures[shot.path].code if shot.path in failures else "" for shot in fold.probes]
    return Trial(method, fold.condition, fold.name, fold.probes, fold.people, scores, errors, named)
