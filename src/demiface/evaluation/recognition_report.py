"""The report on searches: their figures, tables and plots, made from the raw scores."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from demiface.evaluation import metrics
from demiface.evaluation.metrics import Searches
from demiface.evaluation.plots import Line, draw_lines
from demiface.evaluation.report import Evaluation, Failure, tables_of
from demiface.evaluation.resampling import Figure
from demiface.evaluation.scores import Trial, write_scores
from demiface.io.tables import write_table

NO_GROUP = "(none)"
NO_STRANGERS = "No probe is a stranger, so there is no FNIR at FPIR."
# For each curve: what its x is multiplied by, the axes' labels, and which axes are logarithmic.
_CURVES = {
    "cmc": (1, "Rank", "Mates at this rank or better (%)", "x"),
    "det": (100, "FMR (%)", "FNMR (%)", "xy"),
    "det-search": (100, "FPIR (%)", "FNIR (%)", "xy"),
}
Curves = dict[tuple[str, str, str, str], tuple[np.ndarray, np.ndarray]]


def report_of(
    title: str, trials: Sequence[Trial], notes: Sequence[str], failures: Sequence[Failure]
) -> Evaluation:
    pooled: dict[tuple[str, str], list[Trial]] = defaultdict(list)
    conditions = list(dict.fromkeys(trial.condition for trial in trials))
    for trial in sorted(trials, key=lambda trial: conditions.index(trial.condition)):
        pooled[trial.method, trial.condition].append(trial)

    figures: list[Figure] = []
    curves: Curves = {}
    notes = list(notes)
    for (method, condition), folds in pooled.items():
        everyone = Searches.of(folds)
        notes += _cautions(method, folds, everyone)
        for group, searches in _groups(everyone):
            found = metrics.estimates(searches, everyone if group else None)
            if any(fold.named is not None for fold in folds):
                found |= metrics.decisions(searches)
            figures += [Figure(method, condition, group, name, *estimate) for name, estimate in found.items()]
            for name, curve in metrics.curves(searches, max(len(fold.people) for fold in folds)).items():
                curves[name, method, condition, group] = curve

    errors = ["rank-1", *map(metrics.fnmr_name, metrics.FMRS), metrics.FNIR_NAME]
    if any(figure.name == "failed" and figure.value for figure in figures):
        errors.append("failed")
    shared = [metrics.SHARED_FMR_NAME, metrics.SHARED_FPIR_NAME]
    tables = [
        *tables_of("Percent, with 95% intervals", figures, errors),
        *tables_of("Each group at the threshold set for all together", figures, shared),
        *tables_of("What the default decision gave", figures, metrics.DECISION_NAMES),
    ]
    return Evaluation(title, figures, tables, list(dict.fromkeys(notes)), failures, _files(trials, curves))


def _groups(everyone: Searches) -> Iterator[tuple[str, Searches]]:
    yield "", everyone
    if (groups := sorted(set(everyone.group.tolist()))) != [""]:
        for group in groups:
            yield group or NO_GROUP, everyone.within(group)


def _cautions(method: str, folds: Sequence[Trial], searches: Searches) -> Iterator[str]:
    """Notes that say why a figure is missing, or why it could mislead."""
    mates, wrong = searches.is_mate, searches.wrong_pairs()[0]
    if not mates.any():
        yield "No probe's person is enrolled, so there is nothing to rank. Check how the names are spelled."
    elif mates.all():
        yield NO_STRANGERS
    elif (~mates).sum() < 1 / metrics.FPIR:
        yield f"{(~mates).sum()} searches by strangers are too few to resolve an FPIR of {metrics.FPIR:.0%}."
    if 0 < len(wrong) < 1 / metrics.FMRS[-1]:
        yield f"{len(wrong)} wrong pairs are too few to resolve an FMR of {metrics.FMRS[-1]:.1%}."
    if any(np.isnan(fold.scores[~np.isnan(fold.scores).all(axis=1)]).any() for fold in folds):
        yield f"{method}: some people have no score in some searches, and rank below all who have one."
    own = searches.own_score[searches.compared_with_own]
    if len(own) >= 10 and len(wrong) and (own < np.median(wrong)).mean() > 0.8:
        yield f"{method}: mates score lower than other people. If these are distances, negate them."


def _files(trials: Sequence[Trial], curves: Curves) -> dict[str, Callable[[Path], None]]:
    files: dict[str, Callable[[Path], None]] = {
        "scores.csv": partial(write_scores, trials=trials),
        "curves.csv": partial(_write_curves, curves=curves),
    }
    for name, (factor, x_label, y_label, logarithmic) in _CURVES.items():
        lines: dict[str, dict[str, Line]] = defaultdict(dict)
        for (curve, method, condition, group), (x, y) in curves.items():
            if curve == name:
                lines[", ".join(filter(None, (condition, group)))][method] = Line(factor * x, y)
        if lines:
            files[f"{name}.png"] = partial(
                draw_lines, lines=lines, x_label=x_label, y_label=y_label, logarithmic=logarithmic
            )
    return files


def _write_curves(file: Path, curves: Curves) -> None:
    rows = (
        (*labels, *point)
        for labels, (x, y) in curves.items()
        for point in zip(x.tolist(), y.tolist(), strict=True)
    )
    write_table(file, ["curve", "method", "condition", "group", "x", "y"], rows)
