"""The command `log`."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from datetime import date, datetime, timedelta
from typing import Annotated

import typer

import demiface
from demiface.cli import hints
from demiface.cli.layouts import Layout, Record
from demiface.cli.options import CsvOption, GalleryPath, JsonOption
from demiface.cli.output import Printer, counted, say
from demiface.errors import UsageError
from demiface.results import today


def _entry_shown(entry: Record) -> Iterator[dict[str, str]]:
    local = datetime.fromisoformat(entry["time"]).astimezone()
    yield {key: str(value or "") for key, value in entry.items()} | {
        "local time": f"{local:%Y-%m-%d %H:%M:%S}"
    }


LOG = Layout(
    ("local time", "person", "label", "door", "direction", "how", "id"),
    _entry_shown,
    ("time", "person", "label", "person_id", "id", "door", "direction", "how"),
    lambda entry: iter([entry]),
    ("label", "door", "direction"),
)


def log(
    gallery: GalleryPath,
    person: Annotated[str | None, typer.Option(metavar="NAME", help="Only this person.")] = None,
    since: Annotated[
        str | None,
        typer.Option(
            metavar="DATE", help='From then on, in local time: today, 2027-01-04 or "2027-01-04 08:00".'
        ),
    ] = None,
    until: Annotated[
        str | None, typer.Option(metavar="DATE", help="Up to that time, or to the end of that day.")
    ] = None,
    after: Annotated[
        int | None, typer.Option(metavar="ID", min=0, help="Only entries with a higher id, in order of id.")
    ] = None,
    keep_days: Annotated[
        int | None,
        typer.Option(metavar="DAYS", help="From now on keep entries for so long, in place of 90 days."),
    ] = None,
    trust_clock: Annotated[
        bool, typer.Option("--trust-clock", help="Confirm today's date, after the clock has jumped ahead.")
    ] = False,
    as_json: JsonOption = False,
    as_csv: CsvOption = False,
) -> None:
    """Show who was recognised, when and where, as `watch --log` and `serve --log` recorded it.

    \b
    Examples:
      demiface log staff.db --since today
      demiface log staff.db --person 004205 --csv
      demiface log staff.db --since 2027-01-04 --until 2027-01-08
      demiface log staff.db --keep-days 30
    """
    printer, start, end = Printer(LOG, as_json, as_csv), moment_of(since), moment_of(until)
    with demiface.Gallery(gallery, create=False) as people:
        if person is not None:
            people.person(person)  # a mistake in the command must be found before anything is erased
        if keep_days is not None:
            people.keep_log(keep_days)
        if trust_clock:
            people.trust_clock()
        entries = people.log(person, since=start, until=end, after=after)
        days, doubts_clock = people.log_days, people.doubts_clock
    with printer:
        for entry in entries:
            printer.add(entry.to_dict())
    seen = sum(entry.how == "seen" for entry in entries)
    found = counted(len(entries) - seen, "check-in") + (f" and {counted(seen, 'sighting')}" if seen else "")
    say(f"{found}. {gallery} keeps them for {counted(days, 'day')}.")
    if doubts_clock:
        erase = hints.command("log", options=("--trust-clock",))
        say(
            "The clock has jumped ahead, or the log was long unused, so older entries are hidden but not "
            f"erased. If today is {today()}, {erase} erases them."
        )


def moment_of(text: str | None) -> date | None:
    """A date alone stays a date, so that --until takes in the whole day."""
    from demiface.io.dates import parse

    if text is None:
        return None
    for kind in (date, datetime):
        with suppress(ValueError):
            return kind.fromisoformat(text.strip())
    if ":" in text:  # `parse` would drop the time of day
        raise UsageError("bad_date", f"{text[:100]!r} is not a time. Write it as 2027-01-04 08:00.")
    days_ago = {"today": 0, "yesterday": 1}.get(text.lower())
    return parse(text) if days_ago is None else today() - timedelta(days_ago)
