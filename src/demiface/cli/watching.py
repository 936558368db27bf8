"""The `watch` command: its options, its table of visits and its status line."""

from __future__ import annotations

import signal
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

import demiface
from demiface.cli.layouts import Layout, Record
from demiface.cli.options import (
    CsvOption,
    FalseMatchOption,
    GalleryPath,
    JsonOption,
    ModelsOption,
    NetworkOption,
)
from demiface.cli.output import Printer, Status, Table, counted, say
from demiface.errors import UsageError, VideoError
from demiface.results import PhotoResult, printable
from demiface.types import SEARCH_FALSE_MATCH
from demiface.video.results import View, Visit

if TYPE_CHECKING:
    from demiface.explain import Report

# Rows are printed as they come, so the columns cannot wait to be measured.
_WIDTHS = {"visit": 5, "time": 9, "outcome": 12, "person": 28, "covered": 17, "live": 4, "note": 0}


def watch(
    gallery: GalleryPath,
    source: Annotated[
        list[str],
        typer.Argument(
            metavar="SOURCE",
            envvar="DEMIFACE_SOURCE",
            help="A video file, a camera's number or device, or an RTSP or MJPEG stream's URL.",
        ),
    ],
    as_json: JsonOption = False,
    as_csv: CsvOption = False,
    live: Annotated[
        bool, typer.Option("--live", help="Give a name only once the face has shown itself live.")
    ] = False,
    log: Annotated[bool, typer.Option("--log", help="Record each match in the gallery's log.")] = False,
    attended: Annotated[
        bool, typer.Option("--attended", help="Someone watches this camera, so each match is a check-in.")
    ] = False,
    door: Annotated[str | None, typer.Option(metavar="NAME", help="The door, for the log.")] = None,
    direction: Annotated[
        Literal["in", "out"] | None, typer.Option(help="Which way people pass it, for the log.")
    ] = None,
    report: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE.html", help="Write one page of the visits, with pictures of matches only."
        ),
    ] = None,
    false_match: FalseMatchOption = SEARCH_FALSE_MATCH,
    network: NetworkOption = None,
    models: ModelsOption = None,
) -> None:
    """Name the people who come before a camera: one line for each visit.

    Without --live a picture gets its name too, but the log counts it as no check-in. Ctrl-C stops a camera or
    a stream.

    \b
    Examples:
      demiface watch staff.db door.mp4
      demiface watch staff.db 0 --live --log --door Front --direction in
      demiface watch staff.db rtsp://camera.local/main --json
    """
    from demiface.video.sources.streams import is_address, public_name

    # A list, since the parser's own complaint about an extra argument would print a URL's password.
    if len(source) > 1 or is_address(str(gallery)):
        raise UsageError("bad_option", "Give the gallery, and then one source. Run a watch for each camera.")
    if not log and (attended or door or direction):
        say("Without --log nothing is recorded, so --attended, --door and --direction have no effect.")
    name = public_name(source[0]) if is_address(source[0]) else source[0]
    printer = Printer(VISITS, as_json, as_csv)
    with ExitStack() as stack:
        opened = stack.enter_context(demiface.Gallery(gallery, models=models, network=network, create=False))
        page = stack.enter_context(_report(report, name, gallery, false_match)) if report else None
        stop = stack.enter_context(_stopped_by_signals())
        status_line = _StatusLine()
        visits = opened.watch(
            source[0],
            false_match=false_match,
            live=live,
            log=log,
            attended=attended,
            door=door,
            direction=direction,
            explain=bool(report),
            stop=stop,
            on_view=status_line.show,
        )
        stack.callback(visits.close)
        stack.enter_context(status_line.shown())
        try:
            present(visits, printer if as_json or as_csv else None, page)
        except VideoError as error:
            if error.code != "cut_short":
                raise
            say(f"Error: {error}")
            status = Status.SOME_REFUSED
        else:
            status = Status.DONE
    raise typer.Exit(status)


def present(visits: Iterable[Visit], printer: Printer | None, report: Report | None = None) -> None:
    """Print each visit as soon as it is decided: with the printer if there is one, or else in a table."""
    with ExitStack() as stack:
        add = stack.enter_context(printer).add if printer else _streaming_table()
        for visit in visits:
            line = dict(visit.to_dict())
            add(line)
            sys.stdout.flush()
            if report is not None:
                title = f"Visit {visit.visit}, at {_when(line)}"
                report.add(PhotoResult(title, visit.result.recipe, None, (visit.result,)))


def _report(path: Path, source: str, gallery: Path, false_match: float) -> Report:
    from demiface.explain import Report

    return Report(path, title=f"watch {source}", gallery=gallery, false_match=false_match, noun="visit")


def _streaming_table() -> Callable[[Record], None]:
    table = Table([heading.ljust(width) for heading, width in _WIDTHS.items()])

    def add(line: Record) -> None:
        for row in _shown(line):
            table.add([row[heading] for heading in _WIDTHS])
        table.flush()

    return add


def _shown(line: Record) -> Iterator[dict[str, str]]:
    label, person = line["label"], line["person"] or ""
    yield {
        "visit": str(line["visit"]),
        "time": _when(line),
        "outcome": line["outcome"].replace("_", " "),
        "person": f"{label} ({person})" if label else person,
        "covered": ", ".join(line["occlusion"]["parts"]) if line["occlusion"]["covered"] else "no",
        "live": "yes" if line["live"] else "no",
        "note": line["reason"]["message"] if line["reason"] else "",
    }


def _cells(line: Record) -> Iterator[Record]:
    occlusion, reason = line["occlusion"], line["reason"] or {}
    yield {
        **line,
        **occlusion,
        **dict(zip(("left", "top", "right", "bottom"), line["box"], strict=True)),
        "parts": " ".join(occlusion["parts"]),
        "unseen": " ".join(occlusion["unseen"]),
        "reason": reason.get("code"),
        "message": reason.get("message"),
    }


VISITS = Layout(
    tuple(_WIDTHS),
    _shown,
    (
        *("visit", "start", "decided", "time", "outcome", "person", "label", "reason"),
        *("covered", "fraction", "parts", "unseen", "left", "top", "right", "bottom", "message", "live"),
    ),
    _cells,
)


def _when(line: Record) -> str:
    """The local time of day, or for a recording how far into it the visit starts."""
    if line["time"]:
        return f"{datetime.fromisoformat(line['time']).astimezone():%H:%M:%S}"
    return _position(line["start"])


def _position(seconds: float) -> str:
    minutes, tenths = divmod(round(seconds * 10), 600)
    return f"{minutes}:{tenths / 10:04.1f}"


class _StatusLine:
    """The faces now in view, under the table, if standard error is a terminal."""

    def __init__(self) -> None:
        self._update: Callable[[str], None] | None = None
        self._answers: dict[int, str] = {}
        self._visits = 0

    @contextmanager
    def shown(self) -> Iterator[None]:
        if not sys.stderr.isatty():
            yield
            return
        from rich.console import Console
        from rich.live import Live
        from rich.text import Text

        console = Console(stderr=True, soft_wrap=True, markup=False, emoji=False, highlight=False)
        with Live(console=console, transient=True, redirect_stdout=sys.stdout.isatty()) as live:
            self._update = lambda text: live.update(Text(text, "bold", no_wrap=True, overflow="ellipsis"))
            yield

    def show(self, view: View) -> None:
        if self._update is None:
            return
        self._visits += len(view.decided)
        faces = {face.visit: face for face in view.faces}
        self._answers = {number: self._answers.get(number, "…") for number in faces}
        for number, face in faces.items():
            if face.decision is not None and face.decision.person:
                self._answers[number] = face.decision.label or face.decision.person
            elif face.hint:
                self._answers[number] = face.hint.code.replace("_", " ")
        in_view = "; ".join(f"{number} {answer}" for number, answer in self._answers.items()) or "nobody"
        self._update(
            printable(f"{_position(view.seconds)}  {counted(self._visits, 'visit')}  In view: {in_view}")
        )


@contextmanager
def _stopped_by_signals() -> Iterator[threading.Event]:
    """Ctrl-C or SIGTERM ends the source, so that open visits are reported. A second signal exits."""
    stop = threading.Event()
    is_main = threading.current_thread() is threading.main_thread()
    before = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM) if is_main}

    def restore() -> None:
        for number, handler in before.items():
            signal.signal(number, handler)

    def on_signal(*_: object) -> None:
        stop.set()
        restore()

    for number in before:
        signal.signal(number, on_signal)
    try:
        yield stop
    finally:
        restore()
