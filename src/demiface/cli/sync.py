"""The command `sync`, and the options that say how to read a staff list."""

from __future__ import annotations

from collections import Counter
from typing import Annotated, Literal

import typer

import demiface
from demiface.cli import hints, layouts
from demiface.cli.options import (
    CsvOption,
    FaceOption,
    GalleryPath,
    JsonOption,
    ModelsOption,
    NetworkOption,
    RecipeOption,
    ScalingOption,
    network_of,
)
from demiface.cli.output import Printer, Status, agrees, counted, progress, say
from demiface.errors import UsageError
from demiface.results import Change, shown_name

ColumnsOption = Annotated[
    list[str] | None,
    typer.Option(
        "--column",
        metavar="NAME=HEADING",
        help='The table\'s own heading for person, path, label, consent or expires: person="Staff No".',
    ),
]
DatesOption = Annotated[
    Literal["dmy", "mdy"] | None,
    typer.Option("--dates", help="Whether the day or the month comes first in a date such as 01/02/2027."),
]
_ERASURES_NAMED = 20


def sync(
    gallery: GalleryPath,
    staff: Annotated[
        str, typer.Argument(metavar="TABLE|FOLDER", help="Everyone who belongs in it, given as for enrol.")
    ],
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show the changes, and make none.")] = False,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Erase without asking.")] = False,
    many_leavers: Annotated[
        bool, typer.Option("--many-leavers", help="Accept a list that lacks over a third of the gallery.")
    ] = False,
    erase_expired: Annotated[
        bool, typer.Option("--erase-expired", help="Also erase listed people whose last day has passed.")
    ] = False,
    force: Annotated[
        bool, typer.Option("--force", help="Take the list's word for whose a photo is, whatever its face.")
    ] = False,
    columns: ColumnsOption = None,
    dates: DatesOption = None,
    face: FaceOption = None,
    as_json: JsonOption = False,
    as_csv: CsvOption = False,
    recipe: RecipeOption = None,
    network: NetworkOption = None,
    scaling: ScalingOption = None,
    models: ModelsOption = None,
) -> None:
    """Make a gallery match a staff list: joiners, leavers, photos, labels and dates.

    It prints only what changes, and asks before it erases. People and photos that were added by hand stay.
    The next run finishes an interrupted one.

    \b
    Examples:
      demiface sync staff.db staff.csv --dry-run
      demiface sync staff.db staff.xlsx --column person="Staff No" --yes
    """
    printer = Printer(layouts.SYNC, as_json, as_csv, outlives_reader=True)
    with demiface.Gallery(
        gallery, recipe=recipe, models=models, network=network_of(network, scaling)
    ) as people:
        with printer:
            changes = people.sync(
                staff,
                erase=yes or _confirmed,
                dry_run=dry_run,
                many_leavers=many_leavers,
                erase_expired=erase_expired,
                force=force,
                columns=headings(columns),
                dates=dates,
                face=face,
                on_change=lambda change: printer.add(hints.with_ways_out(change.to_dict())),
                progress=lambda entries: progress(entries, "Enrolling"),
            )
        counts = Counter(change.change.replace("_", " ") for change in changes)
        summary = ", ".join(f"{what}: {number:,}" for what, number in counts.items()).capitalize()
        summary = (
            f"{summary}.{' Nothing was changed, since this is a dry run.' * dry_run}"
            if counts
            else "No changes."
        )
        say(f"{summary} {gallery} holds {counted(len(people), 'person', 'people')}.")
        if any(
            change.error and change.error.code in ("different_faces", "moved_photo") for change in changes
        ):
            say("If the list is right about whose those photos are, add --force.")
    raise typer.Exit(Status.SOME_REFUSED if counts["refused"] else Status.DONE)


def _confirmed(erasures: list[Change]) -> bool:
    """Today's date is shown, so that the user notices a wrong clock before anyone is erased."""
    say(f"Today is {demiface.results.today()}. This would erase:")
    for change in erasures[:_ERASURES_NAMED]:
        who = shown_name(change.person, change.label)
        reasons = {
            "left": f"{who}, whose place on the list has gone to {change.after}"
            if change.after
            else f"{who}, who is not on the list",
            "expired": f"{who}, whose last day was {change.after}",
        }
        say(f"  {reasons.get(change.change, f'the photo {change.path} of {who}, which is not on the list')}")
    if len(erasures) > _ERASURES_NAMED:
        say(f"  and {len(erasures) - _ERASURES_NAMED:,} more")
    return agrees("Erase them for good?")


def headings(columns: list[str] | None) -> dict[str, str]:
    found: dict[str, str] = {}
    for column in columns or ():
        name, _, heading = (part.strip() for part in column.partition("="))
        if not heading:
            raise UsageError("bad_option", '--column takes a name and a heading, as in person="Staff No".')
        if (first := found.setdefault(name.lower(), heading)) != heading:
            raise UsageError(
                "bad_option",
                f"--column {name} is given twice, as {first} and {heading}. Give one. To use both, join them "
                "in a new column of the table.",
            )
    return found
