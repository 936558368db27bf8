"""`demiface duplicates` on a generated gallery, in which real people are each enrolled under two names."""

import itertools
import json
import resource
import sys
import time
from collections.abc import Mapping
from pathlib import Path

import demiface
from benchmarks.enrolment.cases import Case
from benchmarks.generated import generate
from benchmarks.timing import run
from demiface.pipeline import Recipe

PLANTED, FIRST_PAGE = 40, 50
"""The page is 50 lines, so that it has room for every planted pair."""
HEADER = (
    "recipe",
    "people",
    "second entry",
    f"found in the first {FIRST_PAGE} lines",
    "found at all",
    "other lines",
    "s",
    "CPU s",
)


def rows(recipe: Recipe, people: int, donors: Path, cases: Mapping[str, Case], work: Path) -> list[tuple]:
    """The generated people are mixtures of `donors`, who must not be among the planted ones."""
    path = work / f"{recipe.name}-{people}-{recipe.template_fingerprint[:12]}.db"
    generate(path, people, recipe.name, donors)
    found = []
    for name, case in cases.items():
        planted = _plant(path, case)
        began, used = time.perf_counter(), _children_seconds()
        done = run(sys.executable, "-m", "demiface", "duplicates", path, "--json")
        seconds = f"{time.perf_counter() - began:.0f}", f"{_children_seconds() - used:.0f}"
        is_true = [{line["person"], line["other"]} in planted for line in map(json.loads, done.lines)]
        shares = (f"{sum(lines)}/{len(planted)}" for lines in (is_true[:FIRST_PAGE], is_true))
        others = is_true.count(False)
        found.append((recipe.name, f"{people:,}", name, *shares, others, *seconds))
    return found


def _plant(path: Path, case: Case) -> list[set[str]]:
    """Enrol people twice, replacing those planted before. Anyone whose photo is refused is skipped."""
    planted: list[set[str]] = []
    with demiface.Gallery(path) as gallery:
        for person in gallery.find_people("planted", limit=None).people:
            gallery.remove(person.id)
        people = iter(case.stored)
        while some := list(itertools.islice(people, PLANTED - len(planted))):
            entries = [
                (f"planted {who} {number}", photos[who][0])
                for who in some
                for number, photos in enumerate((case.stored, case.offered))
            ]
            lines = list(gallery.enrol_all(entries, face="central"))
            planted += [
                {first.person, second.person}
                for first, second in zip(lines[::2], lines[1::2], strict=True)
                if first.added and second.added
            ]
    return planted


def _children_seconds() -> float:
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
