"""enrol, list, rename, remove, rebuild and calibrate."""

from __future__ import annotations

import json
from collections import Counter
from dataclasses import asdict, replace
from typing import Annotated, Literal

import typer

import demiface
from demiface.cli import layouts
from demiface.cli.options import (
    ClusterOption,
    CsvOption,
    FaceOption,
    FalseMatchOption,
    GalleryPath,
    JsonOption,
    ModelsOption,
    NetworkOption,
    RecipeOption,
    ScalingOption,
    executor_at,
    network_of,
)
from demiface.cli.output import Printer, Status, Table, counted, progress, say, say_problems
from demiface.errors import UsageError
from demiface.types import SEARCH_FALSE_MATCH


def enrol(
    gallery: GalleryPath,
    photos: Annotated[
        list[str],
        typer.Argument(
            metavar="FOLDER|CSV|PHOTOS",
            help="A folder of <person>/* and <person>.jpg, a CSV with the columns person and path, "
            "or one person's photos.",
        ),
    ],
    name: Annotated[
        str | None, typer.Option("--name", metavar="NAME", help="Whose photos these are.")
    ] = None,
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
      demiface enrol staff.db people.csv
      demiface enrol staff.db ada1.jpg ada2.heic --name "Ada Lovelace"
    """
    from demiface.gallery.store.names import tidy
    from demiface.io.sources import gather
    from demiface.io.staff_lists import read_list

    printer = Printer(layouts.ENROL, as_json, as_csv)
    if name is None:
        pairs = [pair for place in photos for pair in read_list(place).entries]
    else:
        pairs = [demiface.Entry(tidy(name), source) for source in gather(photos)]
    counts: Counter[str] = Counter()
    with (
        demiface.Gallery(
            gallery, recipe=recipe, models=models, network=network_of(network, scaling)
        ) as people,
        executor_at(cluster, people.recipe, models, people.network) as people.executor,
    ):
        with printer:
            for line in people.enrol_all(progress(pairs, "Enrolling"), face=face):
                printer.add(line.to_dict())
                counts["refused" if line.error else "added" if line.added else "enrolled already"] += 1
                counts["with a warning"] += bool(line.warnings)
                if line.warnings and (as_json or as_csv):
                    say_problems(line)
        summary = ", ".join(f"{number:,} {what}" for what, number in sorted(counts.items()) if number)
        summary = (
            f"{counted(len(pairs), 'photo')}: {summary}"
            if pairs
            else f"There are no photos in {', '.join(photos)}"
        )
        say(f"{summary}. {gallery} holds {counted(len(people), 'person', 'people')}.")
    raise typer.Exit(Status.SOME_REFUSED if counts["refused"] or not pairs else Status.DONE)


def list_people(gallery: GalleryPath, as_json: JsonOption = False, as_csv: CsvOption = False) -> None:
    """Show who is enrolled, and which parts of each face were never seen.

    \b
    Example:
      demiface list staff.db
    """
    with demiface.Gallery(gallery, create=False) as opened:
        people, recipe = opened.people(), opened.recipe
    with Printer(layouts.PEOPLE, as_json, as_csv) as printer:
        for person in people:
            printer.add(person.to_dict())
    photos = counted(sum(len(person.photos) for person in people), "photo")
    held = f"holds {counted(len(people), 'person', 'people')} and {photos}" if people else "is empty"
    say(f"{gallery} {held}. It uses the {recipe} recipe.")


def rename(
    gallery: GalleryPath,
    old: Annotated[str, typer.Argument(metavar="OLD", help="The name now.")],
    new: Annotated[str, typer.Argument(metavar="NEW", help="The name to give.")],
    merge: Annotated[bool, typer.Option("--merge", help="If NEW is enrolled too, join the two.")] = False,
) -> None:
    """Rename a person, or join two.

    \b
    Examples:
      demiface rename staff.db Ada "Ada Lovelace"
      demiface rename staff.db "A. Lovelace" "Ada Lovelace" --merge
    """
    with demiface.Gallery(gallery, create=False) as people:
        people.rename(old, new, merge=merge)
    say(f"{old} is now {new}.")


def remove(
    gallery: GalleryPath,
    name: Annotated[str, typer.Argument(metavar="NAME", help="The person.")],
    photo: Annotated[
        int | None, typer.Option(metavar="ID", help="Only this photo, as `list` numbers it.")
    ] = None,
) -> None:
    """Erase a person, or one of their photos, and leave no trace in the file.

    \b
    Examples:
      demiface remove staff.db Ada
      demiface remove staff.db Ada --photo 17
    """
    with demiface.Gallery(gallery, create=False) as people:
        erased = counted(people.remove(name, photo=photo), "photo")
        say(f"Erased {erased} of {name}." if name in people else f"Erased {name} and {erased}.")


def rebuild(
    gallery: GalleryPath,
    recipe: Annotated[
        Literal["deep", "classic"] | None,
        typer.Option("--recipe", help="Move to this recipe. Default: keep the gallery's."),
    ] = None,
    network: NetworkOption = None,
    scaling: ScalingOption = None,
    models: ModelsOption = None,
) -> None:
    """Recompute every template from the stored faces.

    Others may search and enrol meanwhile. An interrupted run goes on where it stopped.

    \b
    Example:
      demiface rebuild staff.db --recipe deep
    """
    with demiface.Gallery(gallery, models=models, create=False) as people:
        people.rebuild(
            recipe,
            network=network_of(network, scaling),
            progress=lambda photos: progress(photos, "Rebuilding"),
        )
        say(f"Rebuilt {gallery} with the {people.recipe} recipe: {counted(len(people), 'person', 'people')}.")


def prepare(
    recipe: RecipeOption = None,
    network: NetworkOption = None,
    scaling: ScalingOption = None,
    models: ModelsOption = None,
) -> None:
    """Do all one-time work now, for a machine or an image that will be offline and read-only.

    It downloads the models, measures the reference faces and compiles the kernels.

    \b
    Examples:
      demiface prepare
      DEMIFACE_CACHE=/opt/demiface-cache demiface prepare --network arcface.onnx
    """
    from demiface.models import cache

    demiface.prepare(recipe=recipe, models=models, network=network_of(network, scaling))
    say(f"Ready. What was computed is in {cache.folder()}.")


def calibrate(
    gallery: GalleryPath,
    folder: Annotated[
        str | None,
        typer.Argument(metavar="FOLDER", help="People as for enrol, photographed by the camera in use."),
    ] = None,
    reset: Annotated[bool, typer.Option("--reset", help="End the calibration, and fit nothing.")] = False,
    face: FaceOption = None,
    false_match: FalseMatchOption = SEARCH_FALSE_MATCH,
    as_json: JsonOption = False,
    models: ModelsOption = None,
) -> None:
    """Fit a gallery to your own camera and people, and report the error rates.

    The rates are measured on people who were left out of the fit. No photo or name of theirs is kept.

    \b
    Example:
      demiface calibrate staff.db door-samples/
    """
    from demiface.io.staff_lists import read_list

    if reset == (folder is not None):
        raise UsageError("bad_option", "Give either a folder of people or --reset.")
    with demiface.Gallery(gallery, models=models, create=False) as people:
        if folder is None:
            people.forget_calibration()
            say(f"{gallery} is no longer calibrated.")
            return
        refused: list[demiface.PhotoResult] = []
        pairs = progress([(entry.name, entry.photo) for entry in read_list(folder).entries], "Describing")
        outcome = people.calibrate(pairs, face=face, false_match=false_match, refused=refused.append)
    for line in refused:
        say_problems(line)
    record = asdict(replace(outcome, calibration=None))
    record["calibrated"] = outcome.calibration is not None
    del record["calibration"]
    if as_json:
        print(json.dumps(record))
    else:
        table = Table(("", "named", "misnamed", "strangers named"))
        for when in ("before", "after"):
            if rates := record[when]:
                table.add(
                    [when, *(f"{rates[rate]:.1%}" for rate in ("named", "misnamed", "strangers_named"))]
                )
        table.flush()
        say(record["message"])
    raise typer.Exit(Status.SOME_REFUSED if refused else Status.DONE)
