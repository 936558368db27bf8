"""The commands `export`, `backup` and `restore`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

import demiface
from demiface.cli.options import GalleryPath, PersonName
from demiface.cli.output import agrees, can_ask, counted, say
from demiface.errors import UsageError
from demiface.results import shown_name


def export(
    gallery: GalleryPath,
    name: PersonName,
    file: Annotated[Path, typer.Argument(metavar="FILE.zip", help="The file to write.", readable=False)],
) -> None:
    """Write all that is stored about one person to a zip file, which needs no demiface to read.

    \b
    Example:
      demiface export staff.db 004205 ada.zip
    """
    with demiface.Gallery(gallery, create=False) as people:
        person = people.export(name, file)
    who, photos = shown_name(person.name, person.label), counted(len(person.photos), "photo")
    say(f"{file} holds all that is stored about {who}, with {photos}.")


def backup(
    gallery: GalleryPath,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="The copy to make.", readable=False)],
) -> None:
    """Copy a gallery, and verify the copy. Others may use the gallery meanwhile.

    \b
    Example:
      demiface backup staff.db monday.db
    """
    with demiface.Gallery(gallery, create=False) as people:
        people.backup(file)
        say(f"{file} is a verified backup of {gallery}, with {counted(len(people), 'person', 'people')}.")


def restore(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="The backup.", readable=False)],
    gallery: GalleryPath,
    yes: Annotated[
        bool, typer.Option("--yes", "-y", help="Undo what has changed since the backup, without asking.")
    ] = False,
) -> None:
    """Make a gallery hold what a backup does. It is safe after a crash, and beside a running service.

    It asks before it drops later check-ins or enrolments, or brings back someone who was erased.

    \b
    Example:
      demiface restore monday.db staff.db
    """
    with demiface.Gallery.restore(file, gallery, overwrite=yes or _confirmed) as people:
        held = counted(len(people), "person", "people")
    say(f"{gallery} is restored from {file}, and holds {held}. Anyone erased since that backup is back.")


def _confirmed(warning: str) -> bool:
    if not can_ask():
        raise UsageError(
            "later_changes",
            f"{warning} Nothing was changed. Allow it with --yes, or restore to a new file to keep both.",
        )
    say(warning)
    return agrees("Restore it anyway?")
