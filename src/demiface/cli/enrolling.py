"""enrol and sync: from a staff list into a gallery."""

from __future__ import annotations

import sys
from collections import Counter
from typing import Annotated, Literal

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
    """
    from demiface.gallery.listed import joined
    from demiface.gallery.store.names import tidy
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
        entries = joined([read_list(place, _headings(columns), dates) for place in photos])
    counts: Counter[str] = Counter()
    with (
        demiface.Gallery(
            gallery, recipe=recipe, models=models, network=network_of(network, scaling)
        ) as people,
        executor_at(cluster, people.recipe, models, people.network) as people.executor,
    ):
        with printer:
            for line in people.enrol_all(progress(entries, "Enrolling"), face=face):
                printer.add(hints.with_ways_out(line.to_dict()))
                counts["refused" if line.error else "added" if line.added else "enrolled already"] += 1
                counts["with a warning"] += bool(line.warnings)
                if line.warnings and (as_json or as_csv):
                    say_problems(line)
        summary = ", ".join(f"{number:,} {what}" for what, number in sorted(counts.items()) if number)
        summary = (
            f"{counted(len(entries), 'photo')}: {summary}"
            if entries
            else f"There are no photos in {', '.join(photos)}"
        )
        say(f"{summary}. {gallery} holds {counted(len(people), 'person', 'people')}.")
    raise typer.Exit(Status.SOME_REFUSED if counts["refused"] or not entries else Status.DONE)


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

    It prints only what changes, and asks before it erases. The next run finishes an interrupted one.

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
                columns=_headings(columns),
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
    raise typer.Exit(Status.SOME_REFUSED if counts["refused"] else Status.DONE)


def _confirmed(erasures: list[Change]) -> bool:
    """Today's date is shown, so that a wrong clock is seen before it costs anything."""
    say(f"Today is {demiface.results.today()}. This would erase:")
    for change in erasures[:_ERASURES_NAMED]:
        who = shown_name(change.person, change.label)
        reasons = {
            "left": f"{who}, who is not on the list",
            "expired": f"{who}, whose last day was {change.after}",
        }
        say(f"  {reasons.get(change.change, f'the photo {change.path} of {who}, which is not on the list')}")
    if len(erasures) > _ERASURES_NAMED:
        say(f"  and {len(erasures) - _ERASURES_NAMED:,} more")
    if not (sys.stdin and sys.stdin.isatty()):
        return False
    print("Erase them for good? [y/N] ", end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")


def _headings(columns: list[str] | None) -> dict[str, str]:
    pairs = [column.partition("=")[::2] for column in columns or ()]
    if not all(heading.strip() for _, heading in pairs):
        raise UsageError("bad_option", '--column takes a name and a heading, as in person="Staff No".')
    return {name.strip().lower(): heading for name, heading in pairs}
