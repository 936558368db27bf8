"""The synthetic occlusion of Wei, Li and Hu, section 3.1, and its figure 2."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from demiface.errors import UsageError
from demiface.evaluation.plots import Line, draw_lines
from demiface.evaluation.protocols import Fold, Protocol
from demiface.evaluation.report import Evaluation, TextTable
from demiface.evaluation.resampling import Figure
from demiface.types import Pixels

PERCENTS = (0, 10, 20, 30, 40, 50)
CASES = {"probe": "Covered probes", "gallery": "Covered gallery", "both": "Both covered"}


def with_square(crop: Pixels, percent: int, rng: np.random.Generator) -> Pixels:
    """A copy of the crop with a black square at a random place, covering `percent` of its area."""
    side = round(np.sqrt(percent / 100 * crop.size))
    if side > min(crop.shape):
        raise UsageError("bad_option", f"A square of {percent}% does not fit in crops of {crop.shape}.")
    top, left = (rng.integers(length - side + 1) for length in crop.shape)
    covered = crop.copy()
    covered[top : top + side, left : left + side] = 0
    return covered


def under_every_condition(protocol: Protocol) -> Protocol:
    """Repeat each fold for each case and each size of square."""
    conditions = dict.fromkeys(_condition(case, percent) for case in CASES for percent in PERCENTS)
    folds = [replace(fold, condition=condition) for condition in conditions for fold in protocol.folds]
    return replace(protocol, folds=folds)


def covered_crops(seed: int, fold: Fold, crops: Mapping[Path, Pixels]) -> dict[Path, Pixels]:
    """The crops with this fold's squares. As in the paper, a photo has the same square in all cases."""
    case, _, share = fold.condition.partition(" ")
    percent, covered = int(share.removesuffix("%")), dict(crops)
    for side, (samples, name) in enumerate(((fold.enrolled, "gallery"), (fold.probes, "probe"))):
        for at, sample in enumerate(samples):
            if case in (name, "both") and sample.path in crops:
                rng = np.random.default_rng([seed, int(fold.name), percent, side, at])
                covered[sample.path] = with_square(crops[sample.path], percent, rng)
    return covered


def as_figure_two(report: Evaluation) -> Evaluation:
    """Replace the general tables and plots with the paper's: rank-1 against the covered share."""
    first = {
        (figure.method, figure.condition): figure for figure in report.figures if figure.name == "rank-1"
    }
    methods = dict.fromkeys(method for method, _ in first)
    series = {
        title: {
            method: [first[method, _condition(case, percent)] for percent in PERCENTS] for method in methods
        }
        for case, title in CASES.items()
    }
    tables = [
        TextTable(
            f"{title}: rank-1 in percent",
            ["method", *(f"{percent}%" for percent in PERCENTS)],
            [
                [method, *(f"{100 * figure.value:.1f}" for figure in figures)]
                for method, figures in panel.items()
            ],
        )
        for title, panel in series.items()
    ]
    lines = {
        title: {method: _line(figures) for method, figures in panel.items()}
        for title, panel in series.items()
    }
    files = {name: write for name, write in report.files.items() if not name.endswith(".png")}
    files["blocks.png"] = partial(draw_lines, lines=lines, x_label="Covered share (%)", y_label="Rank-1 (%)")
    return replace(report, tables=tables, files=files)


def _condition(case: str, percent: int) -> str:
    return f"{case if percent else 'neither'} {percent}%"


def _line(figures: Sequence[Figure]) -> Line:
    value, low, high = np.array([(figure.value, figure.low, figure.high) for figure in figures]).T
    return Line(np.array(PERCENTS), value, (low, high))
