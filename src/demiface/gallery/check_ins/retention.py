"""Erasing old entries of the log, in such a way that a wrong clock cannot erase them early.

The gallery keeps its own count of days. It cannot tell a clock that was set ahead from a long time without
use, so it counts either jump as one day. It follows the clock again once it has counted a whole retention
period since the jump, because by then every entry from before the jump is too old in both cases.
"""

from __future__ import annotations

import sqlite3
from contextlib import suppress

from demiface.errors import GalleryError, UsageError
from demiface.gallery.store import log_blocks, rows
from demiface.gallery.store.records import Store, state_row
from demiface.gallery.store.rows import LogRow, StateRow

MOST_DAYS = 36_500
LONGEST_BREAK = 7
"""A step of more days than this, or than a tenth of the retention period, is a jump."""


def days_kept(store: Store) -> int:
    with store.database.reading() as connection:
        return state_row(connection).log_days


def keep(store: Store, days: int) -> None:
    if type(days) is not int or not 1 <= days <= MOST_DAYS:
        raise UsageError("bad_option", f"The log is kept for 1 to {MOST_DAYS:,} days, not {days}.")
    with store.database.writing() as connection:
        rows.update(connection, state_row(connection), log_days=days)
        drop_old(store)


def doubted_days(store: Store) -> int:
    """How many days the clock is ahead of the gallery's own count. It is 0 for a gallery in regular use."""
    with store.database.reading() as connection:
        state = _counted_to_today(state_row(connection))
    return state.clock_day - state.counted_day


def trust_clock(store: Store) -> None:
    """Take the user's word that today's date is right."""
    with store.database.writing() as connection:
        today = log_blocks.today()
        rows.update(connection, state_row(connection), clock_day=today, counted_day=today)
        drop_old(store)


def oldest_shown(connection: sqlite3.Connection) -> int:
    """In seconds since 1970. Entries that are older by the clock are hidden, even if not yet erased."""
    return log_blocks.now() - state_row(connection).log_days * log_blocks.SECONDS_A_DAY


def holds_overdue(store: Store) -> bool:
    """Whether some entries are too old by the clock, but are kept because the clock has jumped."""
    with store.database.reading() as connection:
        first_day = log_blocks.day_of(oldest_shown(connection))
        return doubted_days(store) > 0 and _has_before(connection, first_day)


def drop_old(store: Store, most_blocks: int | None = None) -> None:
    """Update the count of days, and erase the days that are too old. A read-only gallery is left as it is.

    At most `most_blocks` blocks are rewritten. The rest are left for the next call.
    """
    with store.database.reading() as connection:
        state = state_row(connection)
        if state.clock_day == log_blocks.today() and not _has_before(connection, _first_kept(state)):
            return
    with suppress(GalleryError), store.database.writing() as connection:
        state = state_row(connection)
        counted = _counted_to_today(state)
        rows.update(
            connection,
            state,
            clock_day=counted.clock_day,
            counted_day=counted.counted_day,
            jump_day=counted.jump_day,
        )
        _erase_before(connection, _first_kept(counted), most_blocks)


def _counted_to_today(state: StateRow) -> StateRow:
    """The state with its days brought up to today.

    `clock_day` is the clock's date at the last use, `counted_day` the gallery's own count, and `jump_day` the
    count at the last jump. If the clock was set back, `jump_day` is ahead of the count.
    """
    today, longest = log_blocks.today(), max(1, min(LONGEST_BREAK, state.log_days // 10))
    step, counted, jump = today - state.clock_day, state.counted_day, state.jump_day
    if today < counted:
        counted, jump = today, max(jump, counted)
    elif step <= longest:
        counted += max(0, step)
    elif counted < jump <= today <= jump + longest:  # a clock that was behind has been corrected
        counted = jump = today
    else:
        counted = jump = counted + 1
    if counted - jump >= state.log_days:
        counted = today
    return state._replace(clock_day=today, counted_day=counted, jump_day=jump)


def _first_kept(state: StateRow) -> int:
    return state.counted_day - state.log_days


def _has_before(connection: sqlite3.Connection, day: int) -> bool:
    return bool(connection.execute("SELECT 1 FROM log WHERE first_day < ? LIMIT 1", (day,)).fetchone())


def _erase_before(connection: sqlite3.Connection, day: int, most_blocks: int | None) -> None:
    connection.execute("DELETE FROM log WHERE first_day < ?1 AND +last_day < ?1", (day,))
    for raw in rows.unverified(connection, LogRow, "WHERE first_day < ? LIMIT ?", day, most_blocks or -1):
        with suppress(rows.Damaged):  # a damaged block is erased whole, once its last day is too old
            block = rows.verified(LogRow, raw)
            kept = [entry for entry in log_blocks.unpack([block]) if log_blocks.day_of(entry.time) >= day]
            log_blocks.replace(connection, block.person, [block], kept)
