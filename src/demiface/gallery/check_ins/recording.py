"""Adding a sighting to the log, where it may join or replace an entry that is there."""

from __future__ import annotations

import sqlite3
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime

from demiface.errors import GalleryError, UsageError
from demiface.gallery.check_ins import retention
from demiface.gallery.check_ins.queries import check_in_of, seconds_of
from demiface.gallery.store import log_blocks, names, rows
from demiface.gallery.store.log_blocks import DAYS_A_BLOCK, HOWS, Direction, Entry, How
from demiface.gallery.store.records import Store, Who, state_row
from demiface.gallery.store.rows import Damaged, LogRow
from demiface.results import CheckIn

SAME_STAY = 300
"""Sightings of one person at one door are one entry if they are less than this many seconds apart."""
BLOCKS_TRIMMED = 100
"""One check-in erases old entries from at most this many blocks, so that the day's first stays quick."""
_EARLIEST, _LATEST = (int(datetime(year, 1, 1, tzinfo=UTC).timestamp()) for year in (1000, 9999))


def record(
    store: Store,
    who: Who,
    moment: datetime | None = None,
    *,
    door: str | None = None,
    direction: Direction | None = None,
    how: How = "attended",
) -> CheckIn | None:
    """The entry that holds this sighting, or None if the person has been erased meanwhile.

    A moment without a zone is local time.
    """
    door = checked_door(door, direction)
    if how not in HOWS:
        raise UsageError("bad_option", f"`how` is one of {', '.join(HOWS)}, not {how!r:.40}.")
    time = log_blocks.now() if moment is None else seconds_of(moment)
    if not _EARLIEST <= time < _LATEST:
        raise UsageError("bad_date", f"{moment} is not the time of a check-in. Check its year.")
    with store.database.writing() as connection:
        try:
            person = store.require(who)
        except GalleryError as error:
            if error.code != "no_such_person":
                raise
            return None
        blocks = _blocks_near(connection, person.id, time)
        state, entries = state_row(connection), log_blocks.unpack(blocks)
        sighting = Entry(state.last_entry + 1, time, time, door, direction, how)
        replaced, entry = _merged(sighting, entries)
        if replaced != [entry]:
            others = [one for one in entries if one not in replaced]
            log_blocks.replace(connection, person.id, blocks, [*others, entry])
            # If this file is a backup, it now holds new data, so a later backup must not overwrite it.
            rows.update(connection, state, last_entry=max(state.last_entry, entry.id), backup_revision=None)
        retention.drop_old(store, BLOCKS_TRIMMED)
    return check_in_of(entry, person)


def checked_door(door: str | None, direction: str | None) -> str | None:
    """The door's name as it is stored. Raises UsageError for a bad name or direction."""
    if direction not in log_blocks.DIRECTIONS:
        raise UsageError("bad_option", f"A direction is in or out, not {direction!r:.40}.")
    return None if door is None else names.tidy(door, "door")


def _blocks_near(connection: sqlite3.Connection, person: int, time: int) -> list[LogRow]:
    """The person's blocks around this time. A damaged block is skipped, so that they can still check in."""
    first, last = (log_blocks.day_of(time + step) // DAYS_A_BLOCK for step in (-SAME_STAY, SAME_STAY))
    clause = f"WHERE person = ? AND last_day / {DAYS_A_BLOCK} >= ? AND first_day / {DAYS_A_BLOCK} <= ?"
    blocks = []
    for raw in rows.unverified(connection, LogRow, clause, person, first, last):
        with suppress(Damaged):
            blocks.append(rows.verified(LogRow, raw))
    return [block for block in blocks if block.person == person]


def _merged(sighting: Entry, entries: Sequence[Entry]) -> tuple[list[Entry], Entry]:
    """The entries that this sighting replaces, and the one that takes their place."""
    near = [entry for entry in entries if _is_same_stay(entry, sighting, entries)]
    check_ins = [entry for entry in near if entry.how != "seen"]
    if sighting.how == "seen" and check_ins:
        # `seen` does not extend a check-in. Otherwise a portrait on the wall would keep that entry open,
        # and the person's next arrival would join it and be lost.
        return check_ins[-1:], check_ins[-1]
    if alike := (near if sighting.how == "seen" else check_ins):
        entry = alike[-1]
        return [entry], entry._replace(
            time=min(entry.time, sighting.time),
            last=max(entry.last, sighting.time),
            how=max(entry.how, sighting.how, key=HOWS.index),
        )
    # A check-in replaces `seen` entries. It keeps its own time, because those may have been of a picture.
    # It gets a new id, so that a program that reads the log by rising ids receives it.
    return near, sighting


def _is_same_stay(entry: Entry, sighting: Entry, entries: Sequence[Entry]) -> bool:
    """Someone who comes in, goes out and comes in again has three entries, however quickly they do it."""
    if entry.direction != sighting.direction or names.key(entry.door or "") != names.key(sighting.door or ""):
        return False
    if not entry.time - SAME_STAY < sighting.time < entry.last + SAME_STAY:
        return False
    start, end = sorted((one.time, one.id) for one in (entry, sighting))
    return not any(
        other.how != "seen"
        and (other.direction == "out") != (entry.direction == "out")
        and start < (other.time, other.id) < end
        for other in entries
    )
