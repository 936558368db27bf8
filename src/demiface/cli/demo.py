"""The command `demo`."""

from __future__ import annotations

import shutil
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

    The photos come with the package, the covers are drawn on, and the clip is made of them. Last, a real
    turn of the head is checked in, and a print of the same face is refused.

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
            checked_in = _show_liveness(gallery)
    say("")
    for credit in sample.CREDITS:
        say(credit)
    say("")
    say(_tally(lines, scene.truth))
    say(_clip_tally(visits, scene.visitors))
    turn, held = ("checked in" if passed else "refused" for passed in checked_in)
    say(f"With --live, the real turn was {turn} and the print was {held}.")
    if chosen.name == "classic":
        _say_way_to_deep()
    raise typer.Exit(status)


def _show_liveness(staff: demiface.Gallery) -> list[bool]:
    """Whether the turn, and then the print, is checked in. The newcomer joins a copy of the gallery."""
    from demiface import demo as sample

    photo, *clips = sample.set_up_liveness(Path())
    shutil.copyfile("staff.db", "kiosk.db")
    with demiface.Gallery("kiosk.db", models=staff.models) as gallery:
        say("")
        say(f"$ cp staff.db kiosk.db && demiface enrol kiosk.db {photo} --name {sample.TURNING_PERSON}")
        gallery.enrol(sample.TURNING_PERSON, photo)
        checked_in = []
        for clip in clips:
            say("")
            say(f"$ demiface watch kiosk.db {clip} --live --log")
            visits = list(gallery.watch(clip, live=True, log=True))
            watching.present(visits, None)
            checked_in.append(any(visit.person for visit in visits))
    return checked_in


def _say_way_to_deep() -> None:
    from demiface.models.weights import SFACE, YUNET

    say("")
    say("demiface works. This ran on the classic recipe, which compares photos from one camera only.")
    say("Your own photos need the deep recipe, which fetches two files when it can reach huggingface.co.")
    say("To get them by hand, save these in one folder, and set DEMIFACE_MODELS to that folder:")
    for model in YUNET, SFACE:
        say(f"  https://huggingface.co/{model.repository}/resolve/main/{model.name}")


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
        f"In the clip, {right} of {len(mates)} enrolled people were named, "
        f"and {len(named) - right} other names were given."
    )
