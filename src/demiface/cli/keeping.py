"""log, export, backup and restore."""

from __future__ import annotations

from datetime import date, datetime
from pathlib import Path
from typing import Annotated

import typer

import demiface
from demiface.cli import layouts
from demiface.cli.options import CsvOption, GalleryPath, JsonOption, PersonName
from demiface.cli.output import Printer, counted, say
from demiface.results import shown_name, today


def log(
    gallery: GalleryPath,
    person: Annotated[str | None, typer.Option(metavar="NAME", help="Only this person.")] = None,
    since: Annotated[
        str | None,
        typer.Option(
            metavar="DATE", help='From then on, in local time: today, 2027-01-04 or "2027-01-04 08:00".'
        ),
    ] = None,
    keep_days: Annotated[
        int | None,
        typer.Option(metavar="DAYS", help="From now on keep entries for so long, in place of 90 days."),
    ] = None,
    as_json: JsonOption = False,
    as_csv: CsvOption = False,
) -> None:
    """Show who was recognised and when, as `watch --log` and `serve --log` recorded it.

    \b
    Examples:
      demiface log staff.db --since today
      demiface log staff.db --person 004205 --csv
      demiface log staff.db --keep-days 30
    """
    printer, start = Printer(layouts.LOG, as_json, as_csv), None if since is None else _moment(since)
    with demiface.Gallery(gallery, create=False) as people:
        if keep_days is not None:
            people.keep_log(keep_days)
        entries, days = people.log(person, since=start), people.log_days
    with printer:
        for entry in entries:
            printer.add(entry.to_dict())
    say(f"{counted(len(entries), 'check-in')}. {gallery} keeps them for {counted(days, 'day')}.")


def export(
    gallery: GalleryPath,
    name: PersonName,
    file: Annotated[Path, typer.Argument(metavar="FILE.zip", help="The file to write.", readable=False)],
) -> None:
    """Write all that is stored about one person to a zip file, which needs no demiface to read.

    \b
    Example:
      demiface export staff.db 004205 ada.zip
    """
    with demiface.Gallery(gallery, create=False) as people:
        person = people.export(name, file)
    who, photos = shown_name(person.name, person.label), counted(len(person.photos), "photo")
    say(f"{file} holds all that is stored about {who}, with {photos}.")


def backup(
    gallery: GalleryPath,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="The copy to make.", readable=False)],
) -> None:
    """Copy a gallery, and verify the copy. Others may use the gallery meanwhile.

    \b
    Example:
      demiface backup staff.db monday.db
    """
    with demiface.Gallery(gallery, create=False) as people:
        people.backup(file)
        say(f"{file} is a verified backup of {gallery}, with {counted(len(people), 'person', 'people')}.")


def restore(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="The backup.", readable=False)],
    gallery: GalleryPath,
) -> None:
    """Make a gallery hold what a backup does. It is safe after a crash, and beside a running service.

    \b
    Example:
      demiface restore monday.db staff.db
    """
    with demiface.Gallery.restore(file, gallery) as people:
        held = counted(len(people), "person", "people")
    say(f"{gallery} is restored from {file}, and holds {held}. Anyone erased since that backup is back.")


def _moment(text: str) -> date:
    from demiface.io.dates import parse

    try:
        return datetime.fromisoformat(text)
    except ValueError:
        return today() if text.lower() == "today" else parse(text)
