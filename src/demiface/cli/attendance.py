"""The command `attendance`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated

import typer

import demiface
from demiface.cli.log import LOG, moment_of
from demiface.cli.options import CsvOption, GalleryPath, JsonOption
from demiface.cli.output import Printer, counted, print_whole, say
from demiface.errors import UsageError
from demiface.results import printable

if TYPE_CHECKING:
    from demiface.gallery.check_ins.attendance import Attendance


def attendance(
    gallery: GalleryPath,
    since: Annotated[
        str | None, typer.Option(metavar="DATE", help="The first day: today, yesterday or 2027-01-04.")
    ] = None,
    until: Annotated[str | None, typer.Option(metavar="DATE", help="The last day.")] = None,
    now: Annotated[bool, typer.Option("--now", help="Show who is in, by their last check-in.")] = False,
    as_json: JsonOption = False,
    as_csv: CsvOption = False,
) -> None:
    """Show each person's first and last check-in of each day, or who is in now.

    Days and times are local. A night shift belongs to the day on which it began.

    \b
    Examples:
      demiface attendance staff.db --since yesterday --until yesterday
      demiface attendance staff.db --since 2027-01-01 --csv > january.csv
      demiface attendance staff.db --now
    """
    from demiface.gallery.check_ins.attendance import present_as_csv

    printer, first, last = Printer(LOG, as_json, as_csv), moment_of(since), moment_of(until)
    if now and (first or last):
        raise UsageError("bad_option", "Choose --now or a period, not both.")
    with demiface.Gallery(gallery, create=False) as people:
        if now:
            present = people.present()
        else:
            days = people.attendance(since=first, until=last)
    if not now:
        print_whole(days.to_csv() if as_csv else days.to_json_lines() if as_json else _table(days), as_csv)
        say(f"{counted(len(days), 'row')}, for {counted(len(days.people), 'person', 'people')}.")
        return
    if as_csv:
        print_whole(present_as_csv(present), is_csv=True)
    else:
        with printer:
            for entry in present:
                printer.add(entry.to_dict())
    say(f"{counted(len(present), 'person is', 'people are')} in.")


def _table(days: Attendance) -> str:
    """The same text as `output.Table` would print. That class is too slow for a large site."""
    from rich.cells import cell_len, set_cell_size

    if not days:
        return ""
    cells = {0: ("person", "label")}
    cells |= {one.id: (printable(one.name), printable(one.label or "")) for one in days.people.values()}
    widths = [max(map(cell_len, column)) for column in zip(*cells.values(), strict=True)]
    who = {number: "  ".join(map(set_cell_size, pair, widths)) for number, pair in cells.items()}
    heading = f"{who[0]}  {'day':{len('2027-01-04')}}  {'first':{len('2027-01-04T08:02:11+01:00')}}  last\n"
    return heading + days.to_text(lambda person: who[person.id], "  {}  {}  {}\n")
