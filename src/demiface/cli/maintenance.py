"""The commands `rebuild`, `prepare` and `calibrate`."""

from __future__ import annotations

import json
from dataclasses import asdict, replace
from typing import Annotated, Literal

import typer

import demiface
from demiface.cli import hints
from demiface.cli.options import (
    FaceOption,
    FalseMatchOption,
    GalleryPath,
    JsonOption,
    ModelsOption,
    NetworkOption,
    RecipeOption,
    ScalingOption,
    network_of,
)
from demiface.cli.output import Status, Table, counted, progress, say, say_problems
from demiface.errors import UsageError
from demiface.results import DAMAGED
from demiface.types import SEARCH_FALSE_MATCH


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
        problems = [photo.problems for person in people.people() for photo in person.photos if photo.problems]
    if problems:
        say(f"Kept, but supporting no match: {counted(len(problems), 'photo')}. See {hints.command('list')}.")
    raise typer.Exit(Status.SOME_REFUSED if (DAMAGED,) in problems else Status.DONE)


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
