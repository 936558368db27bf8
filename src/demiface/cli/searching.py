"""The commands identify, verify and check."""

from __future__ import annotations

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

import typer

import demiface
from demiface.cli import hints, layouts
from demiface.cli.options import (
    ClusterOption,
    CsvOption,
    FaceOption,
    FalseMatchOption,
    JsonOption,
    ModelsOption,
    NetworkOption,
    Photos,
    PicturesOption,
    RecipeOption,
    ReportOption,
    ScalingOption,
    TogetherOption,
    executor_at,
    network_of,
)
from demiface.cli.output import Printer, Status, progress, say, say_problems
from demiface.cli.presenting import Drawings, present
from demiface.errors import UsageError
from demiface.results import PhotoResult
from demiface.types import SEARCH_FALSE_MATCH, VERIFY_FALSE_MATCH, FaceNetwork, Outcome

RequireClearOption = Annotated[
    bool,
    typer.Option(
        "--require-clear",
        help="Pass only one face of usable quality, with eyes, nose and mouth in view; else exit 3.",
    ),
]


def identify(
    gallery: Annotated[
        str, typer.Argument(metavar="GALLERY", help="A gallery's file, or a folder of people.")
    ],
    photos: Photos,
    face: FaceOption = None,
    together: TogetherOption = False,
    top: Annotated[int, typer.Option(min=0, metavar="N", help="Candidates listed for each face.")] = 3,
    false_match: FalseMatchOption = SEARCH_FALSE_MATCH,
    as_json: JsonOption = False,
    as_csv: CsvOption = False,
    pictures: PicturesOption = None,
    report: ReportOption = None,
    recipe: RecipeOption = None,
    network: NetworkOption = None,
    scaling: ScalingOption = None,
    models: ModelsOption = None,
    cluster: ClusterOption = None,
) -> None:
    """Say who is in each photo.

    \b
    Examples:
      demiface identify staff.db door/ --report door.html
      demiface identify people/ photo.jpg
      demiface identify staff.db frame1.jpg frame2.jpg frame3.jpg --together --json
    """
    printer = Printer(layouts.SEARCH, as_json, as_csv)
    drawings = Drawings("identify", pictures, report, gallery=gallery, false_match=false_match)
    sources = drawings.photos_in(photos)
    people, status = _people_at(gallery, recipe, models, network_of(network, scaling), face)
    with people, executor_at(cluster, people.recipe, models, people.network) as people.executor:
        if not len(people):
            say(f"{gallery} is empty. Enrol someone first.")
        options = {"face": face, "top": top, "false_match": false_match, "explain": drawings.wanted}
        lines: Iterable[PhotoResult]
        if together:
            lines = people.identify_together(sources, **options).lines  # type: ignore[arg-type]
        else:
            lines = progress(people.identify_all(sources, **options), "Identifying")  # type: ignore[arg-type]
        raise typer.Exit(max(status, present(lines, sources, printer, drawings)))


def verify(
    known: Annotated[
        str,
        typer.Argument(metavar="PHOTO|GALLERY", help="The photo to compare with or, with --name, a gallery."),
    ],
    photos: Annotated[
        list[str],
        typer.Argument(
            metavar="PHOTO", help="The photo in question; several with --together; a clip with --live."
        ),
    ],
    name: Annotated[str | None, typer.Option("--name", metavar="NAME", help="Who they claim to be.")] = None,
    face: FaceOption = None,
    together: TogetherOption = False,
    false_match: FalseMatchOption = VERIFY_FALSE_MATCH,
    require_clear: RequireClearOption = False,
    live: Annotated[
        bool, typer.Option("--live", help="Take a clip or its frames, and match only a face that is live.")
    ] = False,
    as_json: JsonOption = False,
    as_csv: CsvOption = False,
    pictures: PicturesOption = None,
    report: ReportOption = None,
    recipe: RecipeOption = None,
    network: NetworkOption = None,
    scaling: ScalingOption = None,
    models: ModelsOption = None,
) -> None:
    """Say whether two photos show one person, or test a claimed name.

    The exit status is 3 for anything but a match.

    \b
    Examples:
      demiface verify badge.jpg camera.jpg
      demiface verify staff.db camera.jpg --name Ada
      demiface verify passport.jpg camera.jpg --require-clear
      demiface verify passport.jpg selfie.mp4 --live
      demiface verify staff.db burst/ --name Ada --together
    """
    printer = Printer(layouts.SEARCH, as_json, as_csv)
    drawings = Drawings(
        "verify", pictures, report, gallery=None if name is None else known, false_match=false_match
    )
    sources = drawings.photos_in(photos, every_file=require_clear)
    if len(sources) > 1 and not (together or live):
        raise UsageError(
            "bad_option", "verify takes one photo in question. For frames of one attempt, add --together."
        )
    if name is not None:
        with _people_at(known, recipe, models, network_of(network, scaling), face)[0] as people:
            attempt = people.verify_together(
                name,
                sources,
                face=face,
                false_match=false_match,
                explain=drawings.wanted,
                require_clear=require_clear,
                live=live,
            )
    elif os.path.isdir(known) or Path(known).suffix in (".db", ".sqlite"):  # noqa: PTH112 (never raises)
        raise UsageError("no_name", f"{known} is no photo. With a gallery, say who is claimed with --name.")
    else:
        attempt = demiface.verify_together(
            known,
            sources,
            recipe=recipe,
            models=models,
            network=network_of(network, scaling),
            face=face,
            false_match=false_match,
            require_clear=require_clear,
            live=live,
        )
    line = attempt.line
    refused = [other for other in attempt.lines if other.error and other is not line]
    for other in refused:
        say_problems(other)
    present([line], [next(source for source in sources if source.name == line.path)], printer, drawings)
    if line.error or line.faces[0].outcome is not Outcome.MATCH:
        raise typer.Exit(Status.DENIED)
    raise typer.Exit(Status.SOME_REFUSED if refused else Status.DONE)


def check(
    photos: Photos,
    masks: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Write a PNG for each photo, 255 where a face is covered."),
    ] = None,
    require_clear: RequireClearOption = False,
    face: FaceOption = None,
    as_json: JsonOption = False,
    as_csv: CsvOption = False,
    pictures: PicturesOption = None,
    report: ReportOption = None,
    recipe: RecipeOption = None,
    network: NetworkOption = None,
    scaling: ScalingOption = None,
    models: ModelsOption = None,
    cluster: ClusterOption = None,
) -> None:
    """Say which parts of each face are covered.

    \b
    Examples:
      demiface check photos/ --masks masks/
      demiface check passport.jpg --require-clear
    """
    from demiface.pipeline import choose

    printer = Printer(layouts.GATE if require_clear else layouts.CHECK, as_json, as_csv)
    drawings = Drawings("check", pictures, report, masks)
    sources = drawings.photos_in(photos, every_file=require_clear)
    chosen = choose(recipe, models, network_of(network, scaling), fall_back=not require_clear).spec
    with executor_at(cluster, chosen.name, models, chosen.network) as executor:
        lines = demiface.check_all(
            sources,
            recipe=chosen.name,
            network=chosen.network,
            models=models,
            face=face,
            require_clear=require_clear,
            explain=drawings.wanted,
            executor=executor,
        )
        raise typer.Exit(present(progress(lines, "Checking"), sources, printer, drawings))


def _people_at(
    place: str, recipe: str | None, models: Path | None, network: FaceNetwork | None, face: FaceOption
) -> tuple[demiface.Gallery, Status]:
    """Open a gallery's file, or enrol a folder of people into a gallery in memory."""
    hints.about(place)
    if not os.path.isdir(place):  # noqa: PTH112
        return demiface.Gallery(
            place, recipe=recipe, models=models, network=network, create=False
        ), Status.DONE
    from demiface.io.staff_lists import read_list

    gallery, status = demiface.Gallery(None, recipe=recipe, models=models, network=network), Status.DONE
    for line in gallery.enrol_all(progress(read_list(place).entries, "Enrolling"), face=face):
        status = Status.SOME_REFUSED if line.error else status
        say_problems(line)
    return gallery, status
