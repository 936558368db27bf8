"""Figures as a table shows them: percentages, with 95% intervals from resampling people."""

from collections.abc import Sequence

import numpy as np

from demiface.evaluation.metrics import Searches
from demiface.evaluation.resampling import Resamples

Rows = dict[str, dict[str, str]]
"""For each row's label, its cells by column."""


def percent(flags: Sequence[bool] | np.ndarray) -> str:
    return f"{100 * np.mean(flags):.1f}" if len(flags) else ""


def counted(flags: Sequence[bool] | np.ndarray) -> str:
    return f"{np.sum(flags, dtype=int):,}/{len(flags):,}" if len(flags) else ""


def interval(people: Sequence[str] | np.ndarray, part: np.ndarray, whole: np.ndarray, digits: int = 1) -> str:
    if not whole.any():
        return ""
    value, low, high = (f"{100 * share:.{digits}f}" for share in Resamples(people).share(part, whole)[:3])
    return f"{value} ({low}–{high})"


def first(searches: Searches) -> str:
    return percent(searches.rank[searches.is_mate] == 1)


def named(*protocols: Searches) -> str:
    """The share of mates who are named. For several protocols, it is the mean of their shares."""
    weights = np.concatenate([each.is_mate / max(1, each.is_mate.sum()) for each in protocols])
    people, rightly = (
        np.concatenate([getattr(each, column) for each in protocols])
        for column in ("person", "named_rightly")
    )
    return interval(people, rightly * weights, weights)


def strangers_named(searches: Searches) -> str:
    return false_matches(searches.person[~searches.is_mate], searches.named[~searches.is_mate])


def false_matches(people: Sequence[str] | np.ndarray, flags: Sequence[bool] | np.ndarray) -> str:
    share = interval(people, np.asarray(flags), np.ones(len(flags)), 2)
    return f"{counted(flags)}: {share}" if share else ""
