"""A staff list, person by person."""

from __future__ import annotations

from collections import Counter, defaultdict
from dataclasses import replace
from typing import Any

from demiface.gallery.store import names
from demiface.io.staff_lists import Entry, StaffList


def by_person(entries: list[Entry]) -> dict[str, list[Entry]]:
    """The keys are `names.key`, which is equal for all spellings of a name."""
    people = defaultdict(list)
    for entry in entries:
        people[names.key(entry.name[: 4 * names.MAX_NAME_LENGTH])].append(entry)
    return dict(people)


def joined(lists: list[StaffList]) -> list[Entry]:
    """The entries of several lists. A name that is in two may be two people's, so it is checked strictly."""
    holders = Counter(key for listed in lists for key in by_person(listed.entries))
    entries = [entry for listed in lists for entry in listed.entries]
    shared = {entry for key, theirs in by_person(entries).items() if holders[key] > 1 for entry in theirs}
    entries = [replace(entry, listed_in="table") if entry in shared else entry for entry in entries]
    return consistent(replace(lists[0], entries=entries)).entries


def consistent(listed: StaffList) -> StaffList:
    """The list with each person's details on all their rows, so that no photo is stored without its expiry.

    Raises UsageError if two rows of one person disagree.
    """
    agreed: dict[Entry, dict[str, Any]] = {}
    for key, entries in by_person(listed.entries).items():
        details: dict[str, Any] = {}
        for entry in entries if key else ():
            for column, value in entry.details.items():
                first = details.setdefault(column, value)
                if entry.row and names.key(str(first)) != names.key(str(value)):
                    raise entry.row.error(
                        f"the {column} of {entry.name} is {value} here, and {first} above. If they are "
                        "namesakes, give each a `person` of their own, such as a staff number."
                    )
        agreed |= dict.fromkeys(entries, details)
    return replace(listed, entries=[replace(entry, **agreed[entry]) for entry in listed.entries])
