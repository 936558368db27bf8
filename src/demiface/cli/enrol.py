"""The command `enrol`."""

from __future__ import annotations

from collections import Counter
from typing import Annotated

import typer

import demiface
from demiface.cli import hints, layouts
from demiface.cli.options import (
    ClusterOption,
    CsvOption,
    FaceOption,
    GalleryPath,
    JsonOption,
    ModelsOption,
    NetworkOption,
    RecipeOption,
    ScalingOption,
    executor_at,
    network_of,
)
from demiface.cli.output import Printer, Status, counted, progress, say, say_problems
from demiface.cli.searching import RequireClearOption
from demiface.cli.sync import ColumnsOption, DatesOption, headings
from demiface.errors import UsageError

_NOT_OF_THE_GATE = ("different_faces", "bad_name", "bad_label", "bad_date")
"""Errors that do not mean that a photo failed --require-clear."""


def enrol(
    gallery: GalleryPath,
    photos: Annotated[
        list[str],
        typer.Argument(
            metavar="FOLDER|TABLE|PHOTOS",
            help="A folder of <person>/* and <person>.jpg, a CSV or .xlsx table with the columns person "
            "and path, or one person's photos.",
        ),
    ],
    name: Annotated[
        str | None, typer.Option("--name", metavar="NAME", help="Whose photos these are.")
    ] = None,
    label: Annotated[
        str | None, typer.Option("--label", metavar="LABEL", help="With --name: the name to show.")
    ] = None,
    consent: Annotated[
        str | None, typer.Option(metavar="DATE", help="With --name: the day on which they agreed.")
    ] = None,
    expires: Annotated[
        str | None, typer.Option(metavar="DATE", help="With --name: the last day on which they are named.")
    ] = None,
    columns: ColumnsOption = None,
    dates: DatesOption = None,
    face: FaceOption = None,
    force: Annotated[
        bool, typer.Option("--force", help="Store a face even if it does not fit that person's others.")
    ] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Give each photo's answer, and store nothing.")
    ] = False,
    require_clear: RequireClearOption = False,
    as_json: JsonOption = False,
    as_csv: CsvOption = False,
    recipe: RecipeOption = None,
    network: NetworkOption = None,
    scaling: ScalingOption = None,
    models: ModelsOption = None,
    cluster: ClusterOption = None,
) -> None:
    """Add people's photos to a gallery, and create it if need be.

    The same photo twice changes nothing, so an interrupted run can simply be repeated.

    \b
    Examples:
      demiface enrol staff.db people/
      demiface enrol staff.db staff.xlsx --column person="Staff No" --column label=Name
      demiface enrol staff.db ada1.jpg ada2.heic --name "Ada Lovelace"
      demiface enrol staff.db passport.jpg --name 004205 --require-clear --dry-run
    """
    from demiface.gallery.store.names import tidy
    from demiface.gallery.sync.entries import joined
    from demiface.io.dates import parse
    from demiface.io.sources import gather
    from demiface.io.staff_lists import read_list

    printer = Printer(layouts.ENROL, as_json, as_csv, outlives_reader=True)
    if name is not None:
        details = (
            label and tidy(label, "label"),
            *(parse(day, dates) if day else None for day in (consent, expires)),
        )
        entries = [demiface.Entry(tidy(name), source, *details) for source in gather(photos)]  # type: ignore[arg-type]
    elif label or consent or expires:
        raise UsageError(
            "bad_option", "--label, --consent and --expires go with --name. A table has columns."
        )
    else:
        entries = joined([read_list(place, headings(columns), dates) for place in photos])
    counts: Counter[str] = Counter()
    added, status = "to add" if dry_run else "added", Status.DONE if entries else Status.SOME_REFUSED
    with (
        demiface.Gallery(
            gallery, recipe=recipe, models=models, network=network_of(network, scaling)
        ) as people,
        executor_at(cluster, people.recipe, models, people.network) as people.executor,
    ):
        offered = progress(entries, "Trying" if dry_run else "Enrolling")
        lines = people.enrol_all(
            offered, face=face, force=force, dry_run=dry_run, require_clear=require_clear
        )
        with printer:
            for line in lines:
                printer.add(hints.with_ways_out(line.to_dict()))
                counts["refused" if line.error else added if line.added else "enrolled already"] += 1
                counts["with a warning"] += bool(line.warnings)
                if line.error:
                    is_denied = require_clear and line.error.code not in _NOT_OF_THE_GATE
                    status = max(status, Status.DENIED if is_denied else Status.SOME_REFUSED)
                if line.warnings and (as_json or as_csv):
                    say_problems(line)
        summary = ", ".join(f"{number:,} {what}" for what, number in sorted(counts.items()) if number)
        summary = (
            f"{counted(len(entries), 'photo')}: {summary}"
            if entries
            else f"There are no photos in {', '.join(photos)}"
        )
        held = f"{gallery} holds {counted(len(people), 'person', 'people')}."
        say(f"{summary}. {'Nothing was stored, since this is a dry run.' if dry_run else held}")
    raise typer.Exit(status)
