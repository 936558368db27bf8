"""demo."""

import sys
import tempfile
from contextlib import ExitStack, chdir, redirect_stdout
from pathlib import Path
from typing import Annotated

import typer

import demiface
from demiface.cli import layouts, watching
from demiface.cli.options import (
    JsonOption,
    ModelsOption,
    NetworkOption,
    PicturesOption,
    RecipeOption,
    ReportOption,
    ScalingOption,
    network_of,
)
from demiface.cli.output import Printer, say
from demiface.cli.presenting import Drawings, present
from demiface.errors import UsageError
from demiface.types import SEARCH_FALSE_MATCH


def demo(
    keep: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Keep the photos, clip and gallery in this new folder.")
    ] = None,
    as_json: JsonOption = False,
    pictures: PicturesOption = None,
    report: ReportOption = None,
    recipe: RecipeOption = None,
    network: NetworkOption = None,
    scaling: ScalingOption = None,
    models: ModelsOption = None,
) -> None:
    """Enrol six people, and recognise them under cover among strangers, in photos and in a clip.

    The photos come with the package, the covers are drawn on, and the clip is made of them.

    \b
    Examples:
      demiface demo
      demiface demo --report demo.html --keep sample/
    """
    from demiface import demo as sample
    from demiface.pipeline import choose

    if keep and keep.exists() and any(keep.iterdir()):
        raise UsageError("bad_option", f"{keep} is not empty. Name a new folder.")
    drawings = Drawings(
        "demo",
        pictures and pictures.absolute(),
        report and report.absolute(),
        gallery="staff.db",
        false_match=SEARCH_FALSE_MATCH,
    )
    models = models and models.absolute()
    chosen = choose(recipe, models, network_of(network, scaling))
    with ExitStack() as stack:
        folder = keep or Path(stack.enter_context(tempfile.TemporaryDirectory()))
        folder.mkdir(parents=True, exist_ok=True)
        stack.enter_context(chdir(folder))
        scene = sample.set_up(Path(), chosen)
        gallery = stack.enter_context(
            demiface.Gallery("staff.db", recipe=chosen.name, models=models, network=chosen.spec.network)
        )

        say(f"$ demiface enrol staff.db {scene.people}/ --recipe {chosen.name}")
        added = sum(line.added for line in gallery.enrol_folder(scene.people))
        say(f"Enrolled {added} uncovered photos of {len(gallery)} people.")
        say("")
        say(f"$ demiface identify staff.db {scene.door}/")
        sources = drawings.photos_in([str(scene.door)])
        lines = list(gallery.identify_all(sources, explain=drawings.wanted))
        status = present(lines, sources, Printer(layouts.SEARCH, as_json, False), drawings)
        say("")
        say(f"$ demiface watch staff.db {scene.clip}")
        visits = sorted(gallery.watch(scene.clip), key=lambda visit: visit.start)
        # With --json, every line of the output is a photo's.
        with redirect_stdout(sys.stderr if as_json else sys.stdout):
            watching.present(visits, None)
    say("")
    say(_tally(lines, scene.truth))
    say(_clip_tally(visits, scene.visitors))
    say(sample.CREDIT)
    raise typer.Exit(status)


def _tally(lines: list[demiface.PhotoResult], truth: dict[str, str | None]) -> str:
    answers = [(truth[Path(line.path).name], line.faces[0].person if line.faces else None) for line in lines]
    mates = [(who, named) for who, named in answers if who]
    strangers = [named for who, named in answers if not who]
    right = sum(named == who for who, named in mates)
    wrong = sum(named not in (who, None) for who, named in mates)
    return (
        f"Of {len(mates)} covered photos of enrolled people, {right} got the right name "
        f"and {wrong} a wrong one. Of {len(strangers)} of strangers, {sum(map(bool, strangers))} got a name."
    )


def _clip_tally(visits: list[demiface.Visit], visitors: tuple[str | None, ...]) -> str:
    named, mates = [visit.person for visit in visits if visit.person], set(filter(None, visitors))
    right = len(mates.intersection(named))
    return (
        f"In the clip, {right} of {len(mates)} enrolled people were checked in, "
        f"and {len(named) - right} other names were given."
    )
