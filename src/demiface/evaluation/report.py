"""What an evaluation gives back: figures, tables to print, and files to write."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import astuple, dataclass, field, fields
from functools import partial
from pathlib import Path

from demiface.errors import UsageError
from demiface.evaluation.resampling import Figure
from demiface.io.outputs import WORKING_FILE, OutputKind
from demiface.io.tables import write_table
from demiface.types import Problem

LABELS = ("condition", "method", "group")
# This file lists the hashes of the results that we wrote. Only those may be replaced by a later run.
_DIGESTS = ".demiface-results"
_RESULT = OutputKind(
    "unchanged result of an earlier evaluation", lambda file: _digest(file) in _digests_in(file.parent)
)


@dataclass(frozen=True)
class TextTable:
    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[str]]


@dataclass(frozen=True)
class Failure:
    """A photo that could not be used. `reader` is "methods", or the name of the recipe that failed on it."""

    path: Path
    reader: str
    problem: Problem


@dataclass(frozen=True)
class Evaluation:
    """The results of an evaluation.

    `departures` lists where a preset differs from its paper. `files` maps the name of each CSV file and plot
    to the function that writes it. `given_scores` is the user's file of scores, which is never replaced.
    """

    title: str
    figures: Sequence[Figure]
    tables: Sequence[TextTable] = field(repr=False)
    notes: Sequence[str]
    failures: Sequence[Failure]
    files: Mapping[str, Callable[[Path], None]] = field(repr=False)
    departures: Sequence[str] = ()
    given_scores: Path | None = None

    def save(self, folder: Path | str) -> list[Path]:
        """Write the figures, the failures, the raw scores and the plots."""
        folder = Path(folder)
        failures = [(str(one.path), one.reader, *astuple(one.problem)) for one in self.failures]
        notes = "\n".join([self.title, *self.notes, *self.departures, ""])
        writers: dict[str, Callable[[Path], object]] = {
            "figures.csv": partial(
                write_table,
                columns=[column.name for column in fields(Figure)],
                rows=map(astuple, self.figures),
            ),
            "failures.csv": partial(
                write_table, columns=["path", "reader", "error", "message"], rows=failures
            ),
            "notes.txt": lambda file: file.write_text(notes, "utf-8", "replace"),
            **self.files,
        }
        written = [folder / name for name in writers]
        if self.given_scores and any(file.exists() and file.samefile(self.given_scores) for file in written):
            raise UsageError("bad_option", f"That would replace {self.given_scores}. Choose another --out.")
        check_folder(folder, writers)
        for name, write in writers.items():
            with _RESULT.draft(folder / name) as draft:
                write(draft)
                digests = {*_digests_in(folder), _digest(draft)}
                WORKING_FILE.write(folder / _DIGESTS, b"\n".join(sorted(digests)))
        return written


def check_folder(folder: Path, names: Iterable[str] = ("figures.csv", "failures.csv", "notes.txt")) -> None:
    """Refuse the folder if a file with one of these names exists and is not an earlier result."""
    for name in names:
        _RESULT.check(folder / name)


def _digests_in(folder: Path) -> list[bytes]:
    return (folder / _DIGESTS).read_bytes().split() if (folder / _DIGESTS).exists() else []


def _digest(file: Path) -> bytes:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest().encode()


def failures_of(reader: str, problems: Mapping[Path, Problem]) -> list[Failure]:
    return [Failure(path, reader, problem) for path, problem in problems.items()]


def tables_of(title: str, figures: Iterable[Figure], names: Sequence[str]) -> list[TextTable]:
    """A table with a row for each condition, method and group, and a column for each named figure.

    It is returned in a list, which is empty if there is no such figure.
    """
    rows: dict[tuple[str, ...], dict[str, str]] = {}
    for figure in figures:
        if figure.name in names:
            cell = f"{100 * figure.value:.1f} ({100 * figure.low:.1f}–{100 * figure.high:.1f})"
            rows.setdefault(tuple(getattr(figure, label) for label in LABELS), {})[figure.name] = cell
    used = [at for at in range(len(LABELS)) if any(labels[at] for labels in rows)]
    names = [name for name in names if any(name in cells for cells in rows.values())]
    lines = [
        [*(labels[at] or "all" for at in used), *(cells.get(name, "–") for name in names)]
        for labels, cells in rows.items()
    ]
    return [TextTable(title, [*(LABELS[at] for at in used), *names], lines)] if rows else []
