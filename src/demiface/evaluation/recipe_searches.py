"""Runs a protocol's searches with a recipe."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from demiface.errors import PhotoError
from demiface.evaluation.crops import results_and_failures
from demiface.evaluation.protocols import Fold, Protocol
from demiface.evaluation.scores import NOBODY, Trial
from demiface.evaluation.setup import Setup
from demiface.executors import workers
from demiface.io.sources import Source, source_of
from demiface.pipeline.photo import Plan, analyse_photo
from demiface.scoring import Searcher, policy
from demiface.scoring.reference import Reference
from demiface.types import SEARCH_FALSE_MATCH, Problem, Template


def with_recipe(name: str, protocol: Protocol, setup: Setup) -> tuple[list[Trial], dict[Path, Problem]]:
    """A trial for each fold, and the failed photos. It uses the same code as a gallery's search."""
    templates, failures = templates_of(name, protocol, setup)
    reference = setup.recipe(name).reference
    return [trial_of(name, reference, fold, templates, failures) for fold in protocol.folds], failures


def templates_of(
    name: str, protocol: Protocol, setup: Setup
) -> tuple[dict[Path, Template], dict[Path, Problem]]:
    """The template of each photo, without its pixels, and the problem of each photo that gave none."""
    paths, plan = protocol.paths, setup.plan(name)
    to_enrol = {sample.path for fold in protocol.folds for sample in fold.enrolled}
    plans = (replace(plan, purpose="enrol") if path in to_enrol else plan for path in paths)
    tasks = ((source_of(path), partial(_template, own)) for path, own in zip(paths, plans, strict=True))
    embedded: Iterable[Template | Problem] = (done for _, done in workers.in_order(tasks, setup.executor))
    embedded = setup.progress(embedded, name, len(paths)) if setup.progress else embedded
    return results_and_failures(dict(zip(paths, embedded, strict=True)))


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
        owners = fold.owners_of(enrolled)
        people = np.unique(owners)
        photos = [[templates[enrolled[at].path] for at in np.flatnonzero(owners == one)] for one in people]
        searcher = Searcher.of(reference, photos)
        for at, sample in enumerate(fold.probes):
            if sample.path in templates:
                verdict = searcher.search([templates[sample.path]], false_match)
                scores[at, people] = verdict.scores
                named[at] = NOBODY if verdict.person is None else people[verdict.person]
    return Trial.of(name, fold, scores, failures, named)


def _template(plan: Plan, source: Source) -> Template:
    analysis = analyse_photo(plan, None, source)
    if analysis.error:
        raise PhotoError(analysis.error.code, analysis.error.message)
    return without_pixels(analysis.faces[0].template)


def without_pixels(template: Template) -> Template:
    """Drop the template's pixels. No search reads them, and they take 250 kB for each photo."""
    face, nothing = template.face, np.empty((0, 0, 3), np.uint8)
    aligned = replace(face.aligned, crop=replace(face.aligned.crop, pixels=nothing), head=nothing)
    return replace(template, face=replace(face, aligned=aligned))


def is_enrolled(template: Template) -> bool:
    """Whether a gallery would accept this photo."""
    return policy.gate(template.face.quality, template.conditions) is None
