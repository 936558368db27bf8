"""The command `duplicates`, which lists people who may be enrolled twice."""

from __future__ import annotations

from typing import Annotated

import typer

import demiface
from demiface.cli import hints, layouts
from demiface.cli.options import CsvOption, GalleryPath, JsonOption, ModelsOption
from demiface.cli.output import Printer, counted, say
from demiface.types import SEARCH_FALSE_MATCH


def duplicates(
    gallery: GalleryPath,
    false_match: Annotated[
        float,
        typer.Option(metavar="RATE", help="The share of people who may be paired with a stranger."),
    ] = SEARCH_FALSE_MATCH,
    as_json: JsonOption = False,
    as_csv: CsvOption = False,
    models: ModelsOption = None,
) -> None:
    """List pairs of people who may be one person, the likeliest first.

    \b
    Examples:
      demiface duplicates staff.db
      demiface duplicates staff.db --false-match 0.1 --csv
    """
    printer = Printer(layouts.DUPLICATES, as_json, as_csv)
    with demiface.Gallery(gallery, models=models, create=False) as opened:
        pairs, people = opened.duplicates(false_match=false_match), len(opened)
    with printer:
        for pair in pairs:
            printer.add(pair.to_dict())
    among = f"among {counted(people, 'person', 'people')}"
    if not pairs:
        say(f"Nobody seems to be enrolled twice, {among}.")
        return
    merge = hints.command("rename", pairs[0].person, pairs[0].other, options=("--merge",))
    say(f"{counted(len(pairs), 'pair')} {among}. If the first is one person, run {merge}.")
