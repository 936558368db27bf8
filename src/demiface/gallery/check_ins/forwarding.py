"""Delivering the log's check-ins to a receiver, in order of id and at least once.

The log is the queue. For each receiver the gallery holds a cursor: the id of the last entry that it has
accepted. No transaction is open during a post, so a slow receiver delays no check-in.
"""

from __future__ import annotations

import json
import logging
import sqlite3
from collections import deque
from threading import Event

import numpy as np

from demiface.errors import GalleryError, UsageError
from demiface.gallery.check_ins import queries
from demiface.gallery.store import log_blocks, rows
from demiface.gallery.store.log_blocks import HOWS
from demiface.gallery.store.records import Store, state_row
from demiface.gallery.store.rows import Damaged, LogRow, ReceiverRow
from demiface.io.webhooks import NotDelivered, Receiver
from demiface.results import CheckIn

SECONDS_BETWEEN_LOOKS = 0.5
FIRST_PAUSE, LONGEST_PAUSE = 0.02, 30.0
"""Seconds before the next try. The pause doubles with each failure."""
PAUSE_REPORTED = 0.1
"""Failures are reported once the pause has grown to this, so a single failure is not reported."""
READ_AHEAD = 5000
log = logging.getLogger("demiface")


class Forwarder:
    """A receiver that is new to this gallery gets every check-in whose id is above `after`."""

    def __init__(self, store: Store, receiver: Receiver, after: int = 0) -> None:
        self._store, self.receiver = store, receiver
        # The id and the person's id of each entry that waits. The list is valid only while the gallery's
        # identity and the cursor equal `_expected`. A restore or another forwarder would change them.
        self._waiting: deque[tuple[int, int]] = deque()
        self._expected: tuple[int, int] | None = None
        with store.database.writing() as connection:
            if not 0 <= after <= (highest := state_row(connection).last_entry):
                raise UsageError(
                    "bad_option", f"The log has no entry {after} yet. Its highest id is {highest}."
                )
            # Always written, so that a read-only gallery is refused before anything is sent.
            self._set_cursor(connection, max(after, self._position(connection)[1]))

    def run(self, stop: Event | None = None) -> None:
        """Deliver waiting and future check-ins until `stop` is set. Whatever fails is tried again."""
        stop, pause, reported = stop or Event(), FIRST_PAUSE, None
        while not stop.is_set():
            try:
                is_idle = not self.deliver_next()
            except (NotDelivered, GalleryError) as error:
                if isinstance(error, GalleryError) and error.code == "gallery_closed":
                    return
                if pause >= PAUSE_REPORTED and reported != (cause := str(error).rstrip(".")):
                    log.warning("Forwarding to %s waits, and keeps trying: %s.", self.receiver.title, cause)
                    reported = cause
                stop.wait(pause)
                pause = min(2 * pause, LONGEST_PAUSE)
                continue
            if reported:
                log.warning("Forwarding to %s works again.", self.receiver.title)
            pause, reported = FIRST_PAUSE, None
            if is_idle:
                stop.wait(SECONDS_BETWEEN_LOOKS)

    def deliver_next(self) -> bool:
        """Try once to deliver the oldest check-in that waits. False if there is none. Raises NotDelivered."""
        with self._store.database.reading() as connection:
            position = self._position(connection)
            check_in = self._next(connection, position)
            # With nothing to send, the cursor moves past any `seen` entries, which are then not read again.
            reached = check_in.id if check_in else state_row(connection).last_entry
        if check_in:
            self._post(check_in)
            self._waiting.popleft()
        if reached > position[1]:
            self._expected = position[0], reached
            with self._store.database.writing() as connection:
                if self._position(connection) == position and reached <= state_row(connection).last_entry:
                    self._set_cursor(connection, reached)
        return check_in is not None

    def _post(self, entry: CheckIn) -> None:
        # The entry's id alone is not unique: a gallery restored after its file was lost gives ids out again.
        message_id = f"checkin_{entry.id}_{entry.person_id}_{int(entry.time.timestamp())}"
        try:
            self.receiver.post(message_id, json.dumps(entry.to_dict()).encode())
        except NotDelivered as error:
            raise NotDelivered(f"entry {entry.id} was not accepted, as {error}") from None

    def _next(self, connection: sqlite3.Connection, position: tuple[int, int]) -> CheckIn | None:
        """The oldest waiting check-in. It is read anew for each try, so that an erased entry is not sent."""
        if position != self._expected:
            self._waiting.clear()
        if not self._waiting or not log_blocks.find(connection, *self._waiting[0]):
            self._waiting, self._expected = deque(_check_ins_after(connection, position[1])), position
        if not self._waiting:
            return None
        if not (found := log_blocks.find(connection, *self._waiting[0])):
            raise Damaged("The log's index is damaged.")
        block, entry = found
        return queries.check_in_of(entry, queries.owner(connection, block.person))

    def _row(self, connection: sqlite3.Connection) -> ReceiverRow | None:
        everyone = rows.select(connection, ReceiverRow)
        return next((row for row in everyone if row.url_sha256 == self.receiver.digest), None)

    def _position(self, connection: sqlite3.Connection) -> tuple[int, int]:
        """The gallery's identity, which a restore changes, and this receiver's cursor."""
        row = self._row(connection)
        return state_row(connection).identity, row.last_entry if row else 0

    def _set_cursor(self, connection: sqlite3.Connection, last_entry: int) -> None:
        if row := self._row(connection):
            rows.update(connection, row, last_entry=last_entry)
        else:
            number = rows.next_id(connection, ReceiverRow)
            rows.insert(connection, ReceiverRow(number, self.receiver.digest, last_entry))


def _check_ins_after(connection: sqlite3.Connection, cursor: int) -> list[tuple[int, int]]:
    """The id and the person's id of the next check-ins.

    Entries that `log` hides as too old are included, because a clock that was set ahead would lose them.
    """
    blocks = rows.select(connection, LogRow, "WHERE last_entry > ?", cursor)
    entries, block_of = queries.as_arrays(blocks)
    chosen = np.flatnonzero((entries["id"] > cursor) & (entries["how"] != HOWS.index("seen")))
    chosen = chosen[np.argsort(entries["id"][chosen])][:READ_AHEAD]
    return [(int(entries["id"][place]), blocks[block_of[place]].person) for place in chosen]
