"""Runs folds through a recipe, and counts."""

from dataclasses import dataclass

import numpy as np
from photos import Album, Fold

from demiface.recipes import trials
from demiface.recipes.roster import Matcher


@dataclass(frozen=True)
class Search:
    person: str
    is_mate: bool
    named: str | None
    own_score: float
    other_scores: np.ndarray


def searched(
    album: Album, folds: list[Fold], rate: float = 0.01, matcher: Matcher | None = None
) -> list[Search]:
    """A face that is not found is a miss."""
    done = []
    for fold in folds:
        album(fold.photos())
        names = np.array([name for name, photos in fold.enrolled.items() if album(photos)])
        people = [album(fold.enrolled[name]) for name in names]
        roster = trials.roster_of(matcher or album.recipe.matcher(album.recipe.judge), people)
        for photos, person in fold.searches:
            named, scores = None, np.full(len(names), -np.inf)
            if frames := album(photos):
                verdict = roster.search(frames, rate)
                named, scores = None if verdict.person is None else names[verdict.person], verdict.scores
            own = scores[names == person].max(initial=-np.inf)
            done.append(Search(person, person in fold.enrolled, named, own, scores[names != person]))
    return done


def first(searches: list[Search]) -> float:
    return 100 * np.mean(
        [each.own_score > each.other_scores.max(initial=-np.inf) for each in searches if each.is_mate]
    )


def accept(searches: list[Search]) -> float:
    wrong = np.sort(np.concatenate([each.other_scores for each in searches]))[::-1]
    return 100 * np.mean([each.own_score > wrong[len(wrong) // 1000] for each in searches if each.is_mate])


def named(searches: list[Search]) -> float:
    return 100 * np.mean([each.named == each.person for each in searches if each.is_mate])


def strangers_named(searches: list[Search]) -> str:
    return share([each.named is not None for each in searches if not each.is_mate])


def share(flags: list[bool]) -> str:
    return f"{sum(flags)}/{len(flags)} ({100 * np.mean(flags):.2f}%)" if flags else "none"


def table(title: str, header: tuple[str, ...], rows: object) -> None:
    print(f"\n### {title}\n\n| {' | '.join(header)} |\n|{' --- |' * len(header)}")
    for row in rows:
        print(
            "|",
            " | ".join(f"{cell:.1f}" if isinstance(cell, float) else str(cell) for cell in row),
            "|",
            flush=True,
        )
