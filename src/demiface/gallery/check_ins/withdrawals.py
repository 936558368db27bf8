"""Noticing that a check-in which was forwarded has been withdrawn since.

A withdrawn entry leaves no trace in the gallery, so the forwarder compares the log with what it remembers of
it. It therefore misses a withdrawal that is made while it is not running.
"""

from __future__ import annotations

import sqlite3
from typing import NamedTuple

from demiface.gallery.check_ins import queries, retention
from demiface.gallery.store import log_blocks, rows
from demiface.gallery.store.log_blocks import HOWS, SECONDS_A_DAY
from demiface.gallery.store.records import state_row
from demiface.gallery.store.rows import LogRow, PersonRow

DAYS_WATCHED = 7


class Sent(NamedTuple):
    """A check-in that a receiver may have. `time` is in seconds since 1970."""

    id: int
    person_id: int
    time: int


class WithdrawalWatch:
    """`withdrawn` lists what has been noticed. The caller removes each once the receiver has been told."""

    def __init__(self) -> None:
        self.withdrawn: list[Sent] = []
        self._sent: dict[int, Sent] = {}
        self._identity: int | None = None

    def add(self, check_in: Sent) -> None:
        self._sent[check_in.id] = check_in

    def compare(self, connection: sqlite3.Connection, cursor: int) -> None:
        """Compare with the log. `cursor` is the highest id that the receiver has accepted."""
        since = max(log_blocks.now() - DAYS_WATCHED * SECONDS_A_DAY, retention.oldest_shown(connection))
        # A day more is read, because a later correction can move an entry's time back by a few minutes.
        blocks = rows.select(connection, LogRow, "WHERE last_day >= ?", log_blocks.day_of(since) - 1)
        entries, block_of = queries.as_arrays(blocks)
        is_check_in = entries["how"] != HOWS.index("seen")
        ids, times = entries["id"][is_check_in].tolist(), entries["time"][is_check_in].tolist()
        standing = {
            number: Sent(number, blocks[block].person, time)
            for number, block, time in zip(ids, block_of[is_check_in].tolist(), times, strict=True)
            if number <= cursor or number in self._sent
        }
        # An entry that went with a restore, with its person or for its age was no mistake.
        if (identity := state_row(connection).identity) == self._identity:
            self.withdrawn += [
                sent
                for sent in self._sent.values()
                if sent.id not in standing
                and sent.time >= since
                and rows.get(connection, PersonRow, sent.person_id)
            ]
        self._sent, self._identity = standing, identity
