"""The figures that the papers publish, and a table that shows ours beside them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

from demiface.evaluation import ar
from demiface.evaluation.estimators import methods_of
from demiface.evaluation.report import Evaluation, TextTable
from demiface.io.tables import write_table


@dataclass(frozen=True)
class Published:
    """A paper's table. `rows` has percentages for each estimator class, in the order of `columns`.

    A column is one of our conditions or groups, and `figure` names our figure that corresponds to it.
    """

    title: str
    figure: str
    columns: Sequence[str]
    rows: Mapping[str, Sequence[float]]


TABLE_TWO = Published(
    "Rank-1 in percent, beside the paper's on AR",
    "rank-1",
    tuple(ar.CONDITIONS),
    {
        "NearestNeighbour": (69.5, 11.5, 42.6, 5.5, 5.5),
        "SRC": (87.0, 59.5, 85.7, 18.0, 10.0),
        "DTW": (99.0, 96.5, 87.7, 55.0, 61.5),
        "NBNN": (96.5, 95.5, 94.4, 49.0, 52.5),
    },
)
TABLE_THREE = Published(
    "Rank-1 in percent, beside the paper's on The Face We Make",
    "rank-1",
    ("",),
    {"NearestNeighbour": (62.5,), "SRC": (69.4,), "DTW": (64.4,), "NBNN": (68.1,), "DICW": (75.6,)},
)
DETECTION = Published(
    "Block accuracy in percent, beside the paper's on AR",
    "accuracy",
    ("scarf", "sunglasses"),
    {"LocalDistanceDetector": (77.8, 80.2)},
)


def beside(published: Published, report: Evaluation, methods: Sequence[object]) -> Evaluation:
    """Add the comparison to the report, as a table and as paper.csv. `methods` is `Setup.methods`."""
    ours: dict[str, dict[str, float]] = {}
    for figure in report.figures:
        if figure.name == published.figure:
            ours.setdefault(figure.method, {})[figure.condition or figure.group] = 100 * figure.value
    kinds = {method.name: type(method.estimator).__name__ for method in methods_of(methods) if method.is_ours}
    rows = []
    for kind in dict.fromkeys([*published.rows, *(kinds.get(method, "") for method in ours)]):
        if kind in published.rows:
            rows.append([f"{kind}, the paper", *(f"{value:.1f}" for value in published.rows[kind])])
        for method, values in ours.items():
            if kinds.get(method, "") == kind:
                rows.append(
                    [method, *(f"{values[one]:.1f}" if one in values else "–" for one in published.columns)]
                )
    columns = ["method", *(column or published.figure for column in published.columns)]
    return replace(
        report,
        tables=[*report.tables, TextTable(published.title, columns, rows)],
        files={**report.files, "paper.csv": partial(write_table, columns=columns, rows=rows)},
    )
