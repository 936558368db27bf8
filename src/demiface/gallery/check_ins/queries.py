"""Reading the log."""

from __future__ import annotations

import json
import sqlite3
from collections.abc import Sequence
from datetime import UTC, date, datetime, time, timedelta
from functools import cache, partial

import numpy as np

from demiface.errors import UsageError
from demiface.gallery.check_ins import retention
from demiface.gallery.store import log_blocks, rows
from demiface.gallery.store.log_blocks import DIRECTIONS, HOWS, PACKED, Entry
from demiface.gallery.store.records import Store, Who
from demiface.gallery.store.rows import Damaged, LogRow, PersonRow
from demiface.results import CheckIn
from demiface.types import Integers

_HIGHEST_ID = 2**63 - 1


def entries(
    store: Store,
    who: Who | None = None,
    *,
    since: date | None = None,
    until: date | None = None,
    after: int | None = None,
    limit: int | None = None,
) -> list[CheckIn]:
    """The latest `limit` entries, in order of time. With `after`, the next ones in order of id."""
    if (after or 0) < 0 or (limit or 0) < 0:
        raise UsageError("bad_option", "The log's `after` and `limit` cannot be negative.")
    retention.drop_old(store)
    with store.database.reading() as connection:
        start = retention.oldest_shown(connection)
        start = start if since is None else max(start, seconds_of(since))
        end = seconds_of(until or date.max, end_of_day=True)
        if who is not None:
            blocks = log_blocks.of_person(connection, store.require(who).id)
        elif after:
            blocks = rows.select(connection, LogRow, "WHERE last_entry > ?", min(after, _HIGHEST_ID))
        else:
            days = log_blocks.day_of(start), log_blocks.day_of(end)
            blocks = rows.select(connection, LogRow, "WHERE last_day >= ? AND +first_day <= ?", *days)
        packed, block_of = as_arrays(blocks)
        ids, times = packed["id"], packed["time"]
        chosen = np.flatnonzero((start <= times) & (times <= end) & (ids > min(after or 0, _HIGHEST_ID)))
        if after is None:
            chosen = chosen[np.lexsort((ids[chosen], times[chosen]))][::-1][:limit][::-1]
        else:
            chosen = chosen[np.argsort(ids[chosen])][:limit]

        person, doors, found = cache(partial(owner, connection)), cache(json.loads), []
        for values, place in zip(packed[chosen].tolist(), block_of[chosen].tolist(), strict=True):
            number, first, last, door, direction, how = values
            block = blocks[place]
            entry = Entry(number, first, last, doors(block.doors)[door], DIRECTIONS[direction], HOWS[how])
            found.append(check_in_of(entry, person(block.person)))
        return found


def owner(connection: sqlite3.Connection, person: int) -> PersonRow:
    """The person whom a block of the log names."""
    if (row := rows.get(connection, PersonRow, person)) is None:
        raise Damaged("The log names a person who is missing.")
    return row


def as_arrays(blocks: Sequence[LogRow]) -> tuple[np.ndarray, Integers]:
    """Every entry of these blocks as a PACKED record, and the index of each one's block."""
    lengths = [len(block.entries) // PACKED.itemsize for block in blocks]
    packed = np.frombuffer(b"".join(block.entries for block in blocks), PACKED)
    return packed, np.repeat(np.arange(len(blocks)), lengths)


def check_in_of(entry: Entry, person: PersonRow) -> CheckIn:
    moment = log_blocks.moment_of(entry.time)
    return CheckIn(
        moment, person.name, person.label, person.id, entry.id, entry.door, entry.direction, entry.how
    )


def seconds_of(moment: date, end_of_day: bool = False) -> int:
    """Whole seconds since 1970. A date, or a datetime without a zone, is local time."""
    if not isinstance(moment, datetime):
        # In a zone that repeats the hour before midnight, the day ends with the second of the two.
        moment = datetime.combine(moment, time(23, 59, 59, fold=1) if end_of_day else time())
    if moment.tzinfo is None:
        try:
            moment = moment.astimezone()
        except (OverflowError, ValueError, OSError):  # the system knows no zone for such a year
            moment = moment.replace(tzinfo=UTC)
    return (moment - log_blocks.EPOCH) // timedelta(seconds=1)
