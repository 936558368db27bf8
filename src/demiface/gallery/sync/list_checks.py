"""Signs that a staff list has been cut short or damaged. If there is one, `sync` changes nothing."""

from __future__ import annotations

from collections.abc import Sequence

from demiface.errors import UsageError
from demiface.gallery.store.rows import PersonRow
from demiface.io import dates, images
from demiface.io.staff_lists import Entry, StaffList

# If a list was cut at the end of a row, the only sign is that many people are missing from it.
FEW_LEAVERS, MOST_LEAVERS = 20, 1 / 3


def require_whole_last_line(entry: Entry, person: PersonRow | None) -> None:
    """Refuse a file that seems to stop within its last line. A missing line break alone is no proof.

    `entry` is the list's last, and `person` is who the gallery holds under its name.
    """
    row = entry.row
    if row is None or row.is_ended:
        return
    if row.is_short or (row.last_column == "path" and not _is_whole_path(entry)):
        raise row.error("the file ends in the middle of this line, so it is cut short. Nothing was changed.")
    if (column := row.last_column) in ("label", "consent", "expires"):
        stored, value = getattr(person, column, None) or "", str(getattr(entry, column) or "")
        may_be_cut = stored.startswith(value) or (column != "label" and dates.may_be_cut(row[column]))
        if may_be_cut and value != stored:
            raise row.error(
                f"the file ends with no line break after its {column}, {row[column]!r}, which may be cut "
                "short. If it is whole, add a line break. Nothing was changed."
            )


def require_zeros(absent: Sequence[PersonRow], joiners: Sequence[Entry]) -> None:
    """A spreadsheet that opens a CSV and saves it again drops the zeros of its staff numbers."""
    padded = {person.name.lstrip("0"): person.name for person in absent if person.name.isdecimal()}
    for entry in joiners:
        if entry.row and entry.name in padded:
            raise entry.row.error(
                f"{entry.name} seems to be {padded[entry.name]} without its zeros. Save that column as text, "
                "or rename the person."
            )


def require_few_leavers(listed: StaffList, leavers: int, owned: int) -> None:
    if leavers > max(FEW_LEAVERS, MOST_LEAVERS * owned):
        raise UsageError(
            "many_leavers",
            f"{listed.place} would erase {leavers:,} of the {owned:,} people who came from a list, so it "
            "may be cut short. Nothing was changed.",
        )


def _is_whole_path(entry: Entry) -> bool:
    assert entry.row is not None
    try:
        has_extension = entry.row["path"].lower().endswith(tuple(images.EXTENSIONS))
        return has_extension or entry.row.path("path").is_file()
    except UsageError:
        return False
