"""The commands `list`, `rename`, `update` and `remove`."""

from __future__ import annotations

import re
from typing import Annotated, Any

import typer

import demiface
from demiface.cli import layouts
from demiface.cli.options import (
    CsvOption,
    GalleryPath,
    JsonOption,
    PersonName,
)
from demiface.cli.output import Printer, agrees, can_ask, counted, say
from demiface.errors import ModelError, UsageError
from demiface.results import shown_name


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
