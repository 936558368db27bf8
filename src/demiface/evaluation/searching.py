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
from demiface.evaluation.protocols import Fold, Protocol, Sample
from demiface.evaluation.scores import NOBODY, Trial
from demiface.evaluation.setup import Setup
from demiface.io.sources import Source, source_of
from demiface.parallel import batch, workers
from demiface.scoring import Searcher, decision
from demiface.scoring.reference import Reference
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
                [sample for sample in samples if sample.path in crops]
                for samples in (fold.enrolled, fold.probes)
            )
            gallery, searched = (
                np.array([crops[sample.path] for sample in samples]) for samples in (enrolled, probes)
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
        scores[[sample.path not in failures for sample in fold.probes]] = np.concatenate(parts)
        trials.append(_trial(method.name, fold, scores, failures))
    # Running off the end closes the batch and its progress bar.
    next(done, None)
    return trials


def with_recipe(name: str, protocol: Protocol, setup: Setup) -> tuple[list[Trial], dict[Path, Problem]]:
    """By the path that a gallery takes: its templates, its searcher and its default decision."""
    templates, failures = templates_of(name, protocol, setup)
    reference = setup.recipe(name).reference
    return [trial_of(name, reference, fold, templates, failures) for fold in protocol.folds], failures


def templates_of(
    name: str, protocol: Protocol, setup: Setup
) -> tuple[dict[Path, Template], dict[Path, Problem]]:
    """A recipe's template of each photo, without its pixels, and the photos that gave none."""
    paths, plan = protocol.paths, setup.plan(name)
    to_enrol = {sample.path for fold in protocol.folds for sample in fold.enrolled}
    plans = (replace(plan, purpose="enrol") if path in to_enrol else plan for path in paths)
    tasks = ((source_of(path), partial(_template, own)) for path, own in zip(paths, plans, strict=True))
    embedded: Iterable[Template | Problem] = (done for _, done in workers.in_order(tasks, setup.executor))
    embedded = setup.progress(embedded, name, len(paths)) if setup.progress else embedded
    return sorted_out(dict(zip(paths, embedded, strict=True)))


def trial_of(
    name: str,
    reference: Reference,
    fold: Fold,
    templates: Mapping[Path, Template],
    failures: Mapping[Path, Problem],
    false_match: float = SEARCH_FALSE_MATCH,
) -> Trial:
    """One fold's searches. A photo that a gallery would refuse is not enrolled."""
    scores, named = np.full((len(fold.probes), len(fold.people)), np.nan), np.full(len(fold.probes), NOBODY)
    enrolled = [one for one in fold.enrolled if one.path in templates and is_enrolled(templates[one.path])]
    if enrolled:
        owners = _numbers(fold, enrolled)
        people = np.unique(owners)
        photos = [[templates[enrolled[at].path] for at in np.flatnonzero(owners == one)] for one in people]
        searcher = Searcher.of(reference, photos)
        for at, sample in enumerate(fold.probes):
            if sample.path in templates:
                verdict = searcher.search([templates[sample.path]], false_match)
                scores[at, people] = verdict.scores
                named[at] = NOBODY if verdict.person is None else people[verdict.person]
    return _trial(name, fold, scores, failures, named)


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
    return _without_pixels(analysis.faces[0].template)


def _without_pixels(template: Template) -> Template:
    """No search reads them, and they take a quarter of a megabyte a photo."""
    face, nothing = template.face, np.empty((0, 0, 3), np.uint8)
    aligned = replace(face.aligned, crop=replace(face.aligned.crop, pixels=nothing), head=nothing)
    occlusion = replace(face.map.occlusion, outline=np.empty((0, 0), bool))
    return replace(template, face=replace(face, aligned=aligned, map=replace(face.map, occlusion=occlusion)))


def is_enrolled(template: Template) -> bool:
    return decision.gate(template.face.quality, template.conditions) is None


def _numbers(fold: Fold, samples: Sequence[Sample]) -> Integers:
    number = {person: at for at, person in enumerate(fold.people)}
    return np.array([number[sample.person] for sample in samples], np.intp)


def _trial(
    method: str, fold: Fold, scores: Floats, failures: Mapping[Path, Problem], named: Integers | None = None
) -> Trial:
    errors = [failures[sample.path].code if sample.path in failures else "" for sample in fold.probes]
    return Trial(method, fold.condition, fold.name, fold.probes, fold.people, scores, errors, named)
