"""The log's entries, packed into one row for each person and fortnight.

A row can be erased completely only if it has a page of its own. With a page for each entry, a large site's
log would take a gigabyte, and could not be read quickly.
"""

from __future__ import annotations

import json
import sqlite3
import time
from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime, timedelta
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from demiface.gallery.store import rows
from demiface.gallery.store.rows import Damaged, LogRow

Direction: TypeAlias = Literal["in", "out"]
How: TypeAlias = Literal["seen", "attended", "reception", "live"]
DIRECTIONS: tuple[Direction | None, ...] = (None, "in", "out")
HOWS: tuple[How, ...] = ("seen", "attended", "reception", "live")
"""From the weakest evidence that the person was there, to the strongest."""
# `door` is an index into the row's list of doors, `direction` one into DIRECTIONS, and `how` one into HOWS.
PACKED = np.dtype(
    [("id", "<i8"), ("time", "<i8"), ("last", "<i8"), ("door", "<u4"), ("direction", "u1"), ("how", "u1")]
)
DAYS_A_BLOCK = 14
SECONDS_A_DAY = 86_400
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


class Entry(NamedTuple):
    """`time` and `last` are those of its first and its latest sighting, in seconds since EPOCH."""

    id: int
    time: int
    last: int
    door: str | None
    direction: Direction | None
    how: How


def moment_of(seconds: int) -> datetime:
    return EPOCH + timedelta(seconds=seconds)


def day_of(seconds: int) -> int:
    """The ordinal of that day in UTC."""
    return EPOCH.toordinal() + seconds // SECONDS_A_DAY


def now() -> int:
    return int(time.time())


def today() -> int:
    return day_of(now())


def of_person(connection: sqlite3.Connection, person: int) -> list[LogRow]:
    found = rows.select(connection, LogRow, "WHERE person = ?", person)
    if any(block.person != person for block in found):
        raise Damaged("The log's index is damaged.")
    return found


def find(
    connection: sqlite3.Connection, entry_id: int, person: int | None = None
) -> tuple[LogRow, Entry] | None:
    """The entry with this id, and its block. It is quicker if its `person` is known."""
    if person is None:
        blocks = rows.select(connection, LogRow, "WHERE last_entry >= ?", entry_id)
    else:
        blocks = of_person(connection, person)
    for block in blocks:
        if entry_id in np.frombuffer(block.entries, PACKED)["id"]:
            return block, next(entry for entry in unpack([block]) if entry.id == entry_id)
    return None


def unpack(blocks: Iterable[LogRow]) -> list[Entry]:
    entries = []
    for block in blocks:
        doors = json.loads(block.doors)
        entries += [
            Entry(number, first, last, doors[door], DIRECTIONS[direction], HOWS[how])
            for number, first, last, door, direction, how in np.frombuffer(block.entries, PACKED).tolist()
        ]
    return entries


def replace(
    connection: sqlite3.Connection, person: int, blocks: Sequence[LogRow], entries: Iterable[Entry]
) -> None:
    """Erase these blocks of a person, and store `entries` in their place."""
    connection.executemany("DELETE FROM log WHERE id = ?", [(block.id,) for block in blocks])
    by_fortnight = defaultdict(list)
    for entry in entries:
        by_fortnight[day_of(entry.time) // DAYS_A_BLOCK].append(entry)
    for together in by_fortnight.values():
        rows.insert(connection, _packed(rows.next_id(connection, LogRow), person, together))


def _packed(number: int, person: int, entries: Sequence[Entry]) -> LogRow:
    doors = {door: place for place, door in enumerate(dict.fromkeys(entry.door for entry in entries))}
    packed = np.array(
        [
            (*one[:3], doors[one.door], DIRECTIONS.index(one.direction), HOWS.index(one.how))
            for one in entries
        ],
        PACKED,
    )
    first_day, last_day = day_of(int(packed["time"].min())), day_of(int(packed["last"].max()))
    last_entry = int(packed["id"].max())
    return LogRow(number, person, first_day, last_day, last_entry, json.dumps(list(doors)), packed.tobytes())
