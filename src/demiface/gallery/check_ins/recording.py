"""Adding a sighting to the log, where it may join or replace an entry that is there."""

from __future__ import annotations

from datetime import UTC, datetime

from demiface.errors import GalleryError, UsageError
from demiface.gallery.check_ins import retention
from demiface.gallery.check_ins.queries import check_in_of, seconds_of
from demiface.gallery.store import log_blocks, names, rows
from demiface.gallery.store.log_blocks import Direction, Entry, How
from demiface.gallery.store.records import Store, Who, state_row
from demiface.results import CheckIn

SAME_STAY = 300
"""Sightings of one person at one door are one entry if they are under so many seconds apart."""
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
    if how not in log_blocks.HOWS:
        raise UsageError("bad_option", f"`how` is one of {', '.join(log_blocks.HOWS)}, not {how!r:.40}.")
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
        first_day, last_day = log_blocks.day_of(time - SAME_STAY), log_blocks.day_of(time + SAME_STAY)
        blocks = [
            block
            for block in log_blocks.of_person(connection, person.id)
            # Whole fortnights, so that the new entry joins the block of its own.
            if block.first_day // log_blocks.DAYS_A_BLOCK <= last_day // log_blocks.DAYS_A_BLOCK
            and block.last_day // log_blocks.DAYS_A_BLOCK >= first_day // log_blocks.DAYS_A_BLOCK
        ]
        state, entries = state_row(connection), log_blocks.unpack(blocks)
        entry = Entry(state.last_entry + 1, time, time, door, direction, how)
        log_blocks.replace(connection, person.id, blocks, [*entries, entry])
        # A backup that is used as a gallery must no longer be overwritten as a backup.
        rows.update(connection, state, last_entry=entry.id, backup_revision=None)
        retention.drop_old(store)
    return check_in_of(entry, person)


def checked_door(door: str | None, direction: str | None) -> str | None:
    """The door's name as it is stored. Raises UsageError for a bad name or direction."""
    if direction not in log_blocks.DIRECTIONS:
        raise UsageError("bad_option", f"A direction is in or out, not {direction!r:.40}.")
    return None if door is None else names.tidy(door, "door")
