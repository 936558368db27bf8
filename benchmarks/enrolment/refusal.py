"""How many true second photos the refusal turns away, and how many strangers' photos it stops."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks import tables
from benchmarks.enrolment.cases import Case
from demiface.gallery.enrol import namesakes
from demiface.gallery.enrol.namesakes import PackedFace, Pairing
from demiface.pipeline import Recipe
from demiface.types import Template

RATES = (0.0001, 0.001, 0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 0.7, 0.9, 0.97, 0.99, 0.999, 0.9999, 0.999999)
TURNED_AWAY = 0.005
"""What a rate may turn away on the photos that choose it: half the target, to leave room for other people."""


class Offer(NamedTuple):
    face: Template
    known: list[PackedFace]
    is_true: bool


def offers(case: Case, templates: Mapping[Path, Template]) -> Iterator[Offer]:
    """Each second photo under its own person's name, and under that of a random other person of the case."""
    known = {
        person: faces
        for person, paths in case.stored.items()
        if (faces := [PackedFace.new(templates[path]) for path in paths if path in templates])
    }
    people, rng = list(known), np.random.default_rng(0)
    for at, person in enumerate(people):
        for face in (templates[path] for path in case.offered[person] if path in templates):
            yield Offer(face, known[person], True)
            yield Offer(face, known[people[(at + rng.integers(1, len(people))) % len(people)]], False)


def cells(
    recipe: Recipe, cases: Mapping[str, Case], templates: Mapping[Path, Template]
) -> dict[str, list[str]]:
    """For each case and for all: true photos refused, and strangers' refused."""
    refused = {
        name: np.array([(one.is_true, not namesakes.fits(recipe, one.face, one.known)) for one in these])
        for name, case in cases.items()
        if (these := list(offers(case, templates)))
    }
    refused["**all**"] = np.concatenate(list(refused.values()))
    rows = {}
    for name, (is_true, flags) in ((name, both.T) for name, both in refused.items()):
        true = flags[is_true]
        rows[name] = [f"{true.sum()}/{len(true):,} ({true.mean():.1%})", f"{flags[~is_true].mean():.1%}"]
    return rows


def choice(recipe: Recipe, cases: Mapping[str, Case], templates: Mapping[Path, Template]) -> str:
    """What each rate would do, and the strictest that turns few enough true photos away."""
    everything = [one for case in cases.values() for one in offers(case, templates)]
    verdicts = (namesakes.verdict_on(recipe, one.face, one.known, 0.5) for one in everything)
    scores = np.array([namesakes.score_of(recipe, verdict) for verdict in verdicts])
    scores[[not namesakes.can_tell(recipe, one.face, one.known) for one in everything]] = np.inf
    is_true = np.array([one.is_true for one in everything])
    pairings = np.array([namesakes.pairing_of(one.face, one.known) for one in everything])
    first = everything[0]
    needed = [namesakes.verdict_on(recipe, first.face, first.known, rate).threshold for rate in RATES]
    header, columns, chosen = ["rate"], [], []
    for pairing in Pairing:
        true, strangers = (
            (scores[(pairings == pairing) & kind, None] < needed).mean(0) for kind in (is_true, ~is_true)
        )
        header += [f"{pairing.name}: true photos refused", "strangers stopped"]
        columns += [[f"{share:.1%}" for share in shares] for shares in (true, strangers)]
        chosen.append(RATES[min(np.count_nonzero(true > TURNED_AWAY), len(RATES) - 1)])
    table = tables.markdown(header, zip(RATES, *columns, strict=True))
    return f"{table}\nREFUSAL_RATES[{recipe.name!r}] = {tuple(chosen)}\n"
