"""Who is to be enrolled, with which photos and details: from a folder of people, or from a table."""

from __future__ import annotations

import os
import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path
from typing import Any, Literal

from demiface.errors import UsageError
from demiface.io import dates, images
from demiface.io.sources import Photo, Source, people_in, source_of
from demiface.io.tables import Row, read_table
from demiface.types import Box, Problem

REQUIRED, DETAILS = ("person", "path"), ("label", "consent", "expires")
_ROUNDED_NUMBER = re.compile(r"\d([.,]\d+)?E\+\d+")


@dataclass(frozen=True, eq=False)
class Entry:
    """A photo to enrol. A label or a date of None leaves the person's as it is.

    `box` chooses the face at that place. In a list that was read from a file, `listed_in` makes the gallery
    refuse two people under one name. With `must_match`, a known name's photo is refused unless it is
    recognised as theirs, and not only if it is plainly a stranger's.
    """

    name: str
    photo: Photo
    label: str | None = None
    consent: date | str | None = None
    expires: date | str | None = None
    box: Box | None = None
    listed_in: Literal["table", "folder"] | None = field(default=None, kw_only=True)
    must_match: bool = field(default=False, kw_only=True)
    row: Row | None = field(default=None, kw_only=True, repr=False)

    @property
    def details(self) -> dict[str, Any]:
        return {key: value for key in DETAILS if (value := getattr(self, key)) is not None}


@dataclass(frozen=True)
class StaffList:
    """`details` says which of label, consent and expires have a column.

    `without_photos` are the names of those files and subfolders of a folder that gave no photo.
    """

    place: Path
    entries: list[Entry]
    details: tuple[str, ...] = ()
    without_photos: tuple[str, ...] = ()


def read_list(
    place: str | os.PathLike[str], columns: Mapping[str, str] | None = None, date_order: dates.Order = None
) -> StaffList:
    """`columns` maps any of person, path, label, consent and expires to the table's own heading for it."""
    path = Path(place)
    if not os.path.exists(place):  # noqa: PTH110 (a Path would take "" for the working folder)
        shown = source_of(place).name  # this hides a photo's data that was given as a path
        raise UsageError("not_found", f"There is no folder or table at '{shown}'. Check the path.")
    if unknown := set(columns or ()) - {*REQUIRED, *DETAILS}:
        known = ", ".join(REQUIRED + DETAILS)
        raise UsageError("bad_option", f"No column is called {min(unknown)}. There are {known}.")
    if path.is_dir():
        found = people_in(path)
        _require_flat(path, [source for _, source in found])
        entries = [Entry(name, source, listed_in="folder") for name, source in found]
        return StaffList(path, entries, (), _others_in(path, {name for name, _ in found}))
    if path.suffix.lower() in images.EXTENSIONS or images.has_photo_header(path):
        raise UsageError("no_name", f"{path} is a photo, and not a list of people.", photo=str(place))
    rows = list(read_table(path, REQUIRED, DETAILS, columns))
    details = tuple(key for key in DETAILS if rows and key in rows[0].cells)
    return StaffList(path, [_entry(row, date_order) for row in rows], details)


def _entry(row: Row, date_order: dates.Order) -> Entry:
    try:
        photo = source_of(row.path("path"))
    except UsageError as error:
        cause = error.message.removeprefix(f"{row.place}: ")
        photo = Source(row.place, Problem("not_found", cause[0].upper() + cause[1:]))
    if _ROUNDED_NUMBER.fullmatch(row["person"]):
        raise row.error(
            f"its person is {row['person']}, a number that has lost digits. Save that column as text."
        )
    consent, expires = (dates.in_cell(row, key, date_order) for key in ("consent", "expires"))
    return Entry(row["person"], photo, row["label"] or None, consent, expires, listed_in="table", row=row)


def _others_in(folder: Path, people: set[str]) -> tuple[str, ...]:
    """An empty folder, a broken link or `Ada.pdf` still means that the person is on the list."""
    try:
        return tuple({name for path in folder.iterdir() for name in (path.name, path.stem)} - people)
    except OSError as error:
        raise UsageError("not_found", f"The folder {folder} cannot be read: {error.strerror}.") from None


def _require_flat(folder: Path, sources: list[Source]) -> None:
    """Refuse `<team>/<person>/a.png`, in which a team's people would share its name.

    A subfolder is accepted in two cases: several people have one of that name, as with `ada/masked` and
    `bob/masked`; or it is that person's only subfolder, and someone else's photos are not in a subfolder.
    """
    inner: dict[str, set[str]] = defaultdict(set)
    is_anyone_flat = False
    for source in sources:
        first, *rest = source.under.split("/")
        if len(rest) > 1:
            inner[first].add(rest[0])
        is_anyone_flat |= len(rest) == 1
    holders = Counter(name.casefold() for names in inner.values() for name in names)
    own = {
        first: sorted(name for name in names if holders[name.casefold()] == 1)
        for first, names in inner.items()
    }
    for first, names in own.items():
        if names and (len(inner[first]) > 1 or not is_anyone_flat):
            raise UsageError(
                "nested_folders",
                f"{folder / first} holds further folders, such as {names[0]}, and everyone in them would be "
                f"named '{first}'. Give the folders that hold one folder for each person, or a table.",
                folders=[str(folder / name) for name in inner],
            )
