"""Messages, progress bars and tables for the terminal. Control characters in users' text are escaped."""

from __future__ import annotations

import errno
import io
import json
import logging
import os
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from enum import IntEnum
from typing import Any, Self, TextIO, TypeVar

import typer

from demiface.cli import hints
from demiface.cli.layouts import Layout
from demiface.errors import UsageError
from demiface.io.tables import TableWriter
from demiface.results import PhotoResult, printable

T = TypeVar("T")
# A table's columns are as wide as its first rows need, so that a long one can stream.
_ROWS_MEASURED = 200


class Status(IntEnum):
    DONE = 0
    SOME_REFUSED = 1
    FAILED = 2
    DENIED = 3


def prepare_streams() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


def say(text: str) -> None:
    """A message, on standard error."""
    try:
        print(printable(text), file=sys.stderr)
    except OSError as error:
        if not is_closed_pipe(error):
            raise
        _silence(sys.stderr)


def can_ask() -> bool:
    return bool(sys.stdin and sys.stdin.isatty())


def agrees(question: str) -> bool:
    """Ask the user. Without a terminal the answer is no."""
    if not can_ask():
        return False
    print(f"{question} [y/N] ", end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")


def is_closed_pipe(error: OSError) -> bool:
    """Windows reports a write to a pipe whose reader has gone as an invalid argument."""
    return isinstance(error, BrokenPipeError) or (sys.platform == "win32" and error.errno == errno.EINVAL)


def _silence(stream: TextIO) -> None:
    """Discard further output to a closed pipe. What is still buffered would fail again as Python exits."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def say_problems(line: PhotoResult) -> None:
    record = hints.with_ways_out(line.to_dict())
    for problem in filter(None, [record["error"], *record.get("warnings", ())]):
        say(f"{line.path}: {problem['message']}")


def counted(number: int, one: str, many: str | None = None) -> str:
    return f"{number:,} {one if number == 1 else many or one + 's'}"


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        done, total = getattr(record, "progress", (1, 1))
        if total > 1 and sys.stderr.isatty():
            print(f"\r{record.getMessage()} {done / total:.0%}", end="\n" * (done == total), file=sys.stderr)
        elif done == 1:
            say(record.getMessage())


@contextmanager
def notices() -> Iterator[None]:
    """Show what the library logs."""
    log, handler = logging.getLogger("demiface"), _Notices()
    level = log.level
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    try:
        yield
    finally:
        log.removeHandler(handler)
        log.setLevel(level)


def progress(items: Iterable[T], label: str, total: int | None = None) -> Iterator[T]:
    """The items, with a bar on standard error if that is a terminal."""
    total = len(items) if total is None and isinstance(items, Sequence) else total
    if not sys.stderr.isatty() or (total is not None and total < 10):
        yield from items
        return
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    # Rich prints other output above its bar, and would wrap a line of JSON unless told not to.
    console = Console(stderr=True, soft_wrap=True, markup=False, emoji=False, highlight=False)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=console, transient=True, redirect_stdout=sys.stdout.isatty()) as bar:
        yield from bar.track(items, total, description=label)


class Table:
    """Aligned columns. Nothing is wrapped or cut, so that a path or a name can be copied.

    A table of up to _ROWS_MEASURED rows leaves out the `optional` columns that are empty.
    """

    def __init__(self, columns: Sequence[str], optional: Sequence[str] = ()) -> None:
        self._optional = optional
        self._held: list[Sequence[str]] = [columns]
        self._widths: list[int] | None = None

    def add(self, row: Sequence[str]) -> None:
        self._held.append([printable(cell) for cell in row])
        if self._widths or len(self._held) > _ROWS_MEASURED:
            self.flush()

    def finish(self) -> None:
        if not self._widths:
            columns = zip(*self._held, strict=True)
            kept = [column for column in columns if column[0] not in self._optional or any(column[1:])]
            self._held = list(zip(*kept, strict=True))
        self.flush()

    def flush(self) -> None:
        if len(self._held) <= (0 if self._widths else 1):
            return
        self._widths = self._widths or [max(map(_width, column)) for column in zip(*self._held, strict=True)]
        for row in self._held:
            cells = (
                cell + " " * (width - _width(cell)) for cell, width in zip(row, self._widths, strict=True)
            )
            print("  ".join(cells).rstrip())
        self._held = []
        sys.stdout.flush()


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def _prepare_for_csv() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace", newline="")


@contextmanager
def _printing(outlives_reader: bool = False) -> Iterator[None]:
    """If the output is a pipe that its reader has closed, stop the command, unless it `outlives_reader`."""
    try:
        yield
    except OSError as error:
        if not is_closed_pipe(error):
            raise
        _silence(sys.stdout)
        if not outlives_reader:
            raise typer.Exit(Status.FAILED) from None


def print_whole(text: str, is_csv: bool) -> None:
    """Print output that is already formatted."""
    if is_csv:
        _prepare_for_csv()
    with _printing():
        print(text, end="", flush=True)


class Printer:
    """Prints records as JSON Lines, as CSV or as a table. A layout turns a record into rows.

    If the reader of a pipe closes it, as `head` does, the command stops with the status FAILED. A command
    that changes a gallery sets `outlives_reader`, and then finishes its job.
    """

    def __init__(self, layout: Layout, as_json: bool, as_csv: bool, outlives_reader: bool = False) -> None:
        if as_json and as_csv:
            raise UsageError("bad_option", "Choose --json or --csv, not both.")
        self._layout, self._as_json, self._as_csv = layout, as_json, as_csv
        self._table = Table(layout.headings, layout.optional)
        self._outlives_reader = outlives_reader
        self._sheet: TableWriter | None = None

    def __enter__(self) -> Self:
        if self._as_csv:
            _prepare_for_csv()
            with _printing(self._outlives_reader):
                self._sheet = TableWriter(sys.stdout, self._layout.columns)
        return self

    def __exit__(self, *exception: object) -> None:
        with _printing(self._outlives_reader):
            self._table.finish()
            sys.stdout.flush()

    def add(self, record: Mapping[str, Any]) -> None:
        with _printing(self._outlives_reader):
            self._print(dict(record))

    def _print(self, record: dict[str, Any]) -> None:
        if self._as_json:
            print(json.dumps(record), flush=True)
        elif self._sheet:
            for cells in self._layout.cells(record):
                self._sheet.write(cells.get(column) for column in self._layout.columns)
        else:
            for shown in self._layout.shown(record):
                self._table.add([shown.get(heading, "") for heading in self._layout.headings])
