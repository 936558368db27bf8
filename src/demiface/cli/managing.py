"""list, rename, update, remove, rebuild, prepare and calibrate."""

from __future__ import annotations

import json
import re
from dataclasses import asdict, replace
from typing import Annotated, Any, Literal

import typer

import demiface
from demiface.cli import hints, layouts
from demiface.cli.options import (
    CsvOption,
    FaceOption,
    FalseMatchOption,
    GalleryPath,
    JsonOption,
    ModelsOption,
    NetworkOption,
    PersonName,
    RecipeOption,
    ScalingOption,
    network_of,
)
from demiface.cli.output import Printer, Status, Table, agrees, can_ask, counted, progress, say, say_problems
from demiface.errors import ModelError, UsageError
from demiface.results import DAMAGED, shown_name
from demiface.types import SEARCH_FALSE_MATCH


def list_people(
    gallery: GalleryPath,
    search: Annotated[
        str, typer.Option(metavar="TEXT", help="Only those whose name or label holds these words.")
    ] = "",
    as_json: JsonOption = False,
    as_csv: CsvOption = False,
) -> None:
    """Show who is enrolled, who has expired, and which photos support no match.

    \b
    Examples:
      demiface list staff.db
      demiface list staff.db --search lovelace
    """
    printer = Printer(layouts.PEOPLE, as_json, as_csv)
    with demiface.Gallery(gallery, create=False) as opened:
        people, recipe, count = opened.find_people(search, limit=None).people, opened.recipe, len(opened)
    with printer:
        for person in people:
            printer.add(person.to_dict())
    photos = [photo for person in people for photo in person.photos]
    held = f"holds {counted(count, 'person', 'people')}" if count else "is empty"
    held += (
        f", {len(people):,} of them listed"
        if search
        else f" and {counted(len(photos), 'photo')}" * bool(count)
    )
    say(f"{gallery} {held}. It uses the {recipe} recipe.")
    if expired := sum(person.expired for person in people):
        say(f"Expired, and never named: {counted(expired, 'person', 'people')}.")
    if poor := sum(bool(photo.problems) for photo in photos):
        say(f"Poor or damaged, and supporting no match: {counted(poor, 'photo')}. Enrol better ones.")


def rename(
    gallery: GalleryPath,
    old: Annotated[str, typer.Argument(metavar="OLD", help="The name now.")],
    new: Annotated[str, typer.Argument(metavar="NEW", help="The name to give.")],
    merge: Annotated[bool, typer.Option("--merge", help="If NEW is enrolled too, join the two.")] = False,
) -> None:
    """Rename a person, or join two.

    At a terminal it asks before it joins two whose faces differ.

    \b
    Examples:
      demiface rename staff.db Ada "Ada Lovelace"
      demiface rename staff.db "A. Lovelace" "Ada Lovelace" --merge
    """
    with demiface.Gallery(gallery, create=False) as people:
        if merge and can_ask() and new in people:
            _confirm_merge(people, old, new)
        person = people.rename(old, new, merge=merge)
    say(f"{old} is now {shown_name(person.name, person.label)}.")


def _confirm_merge(people: demiface.Gallery, old: str, new: str) -> None:
    try:
        if not people.faces_differ(old, new):
            return
        say(f"{old} and {new} seem to be two people. Once joined, both would be named {new}.")
    except ModelError as error:
        say(f"Their faces cannot be compared. {error}")
    if not agrees("Join them for good?"):
        raise UsageError("different_faces", "They were not joined, so nothing was changed.")


def update(
    gallery: GalleryPath,
    name: PersonName,
    label: Annotated[str | None, typer.Option("--label", metavar="LABEL", help="The name to show.")] = None,
    consent: Annotated[str | None, typer.Option(metavar="DATE", help="The day on which they agreed.")] = None,
    expires: Annotated[
        str | None, typer.Option(metavar="DATE", help="The last day on which they are named.")
    ] = None,
) -> None:
    """Set a person's label or dates. An empty value clears one.

    \b
    Examples:
      demiface update staff.db 004205 --label "Ada Lovelace" --expires 2027-12-31
      demiface update staff.db 004205 --expires ""
    """
    from demiface.io.dates import parse

    days = {"consent": consent, "expires": expires}
    changes: dict[str, Any] = {
        key: parse(day) if day else None for key, day in days.items() if day is not None
    }
    changes |= {} if label is None else {"label": label}
    if not changes:
        raise UsageError("bad_option", "Give --label, --consent or --expires.")
    with demiface.Gallery(gallery, create=False) as people:
        person = people.update(name, **changes)
    ends = f"{'expired after' if person.expired else 'is named until'} {person.expires}"
    say(f"{shown_name(person.name, person.label)} {ends if person.expires else 'does not expire'}.")


def remove(
    gallery: GalleryPath,
    name: PersonName,
    photo: Annotated[
        int | None, typer.Option(metavar="ID", help="Only this photo, as `list` numbers it.")
    ] = None,
    by_id: Annotated[
        bool, typer.Option("--by-id", help="NAME is the person's internal id, as for a damaged record.")
    ] = False,
) -> None:
    """Erase a person with their log, or one of their photos, and leave no trace in the file.

    \b
    Examples:
      demiface remove staff.db Ada
      demiface remove staff.db Ada --photo 17
    """
    if by_id and not re.fullmatch(r"[1-9][0-9]{0,18}", name):
        raise UsageError("bad_option", f"{name} is no id. For a name or a staff number, leave --by-id out.")
    with demiface.Gallery(gallery, create=False) as people:
        erasure = people.remove(int(name) if by_id else name, photo=photo)
    who, erased = shown_name(erasure.person.name, erasure.person.label), counted(erasure, "photo")
    say(f"Erased {who} and {erased}." if erasure.whole else f"Erased {erased} of {who}.")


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
