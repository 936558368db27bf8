"""What reception does to an entry of the log: confirming a sighting, and withdrawing a mistake."""

from __future__ import annotations

from demiface.errors import GalleryError
from demiface.gallery.check_ins import queries, recording
from demiface.gallery.store import log_blocks, rows
from demiface.gallery.store.records import Store, is_id, state_row
from demiface.results import CheckIn


def withdraw(store: Store, entry_id: int) -> CheckIn:
    """Erase an entry, and give what it was."""
    with store.database.writing() as connection:
        found = log_blocks.find(connection, entry_id) if is_id(entry_id) else None
        if found is None:
            raise GalleryError(
                "no_such_entry",
                f"The log has no entry {entry_id}. It may have been withdrawn or confirmed already.",
            )
        block, entry = found
        others = [other for other in log_blocks.unpack([block]) if other != entry]
        log_blocks.replace(connection, block.person, [block], others)
        rows.update(connection, state_row(connection), backup_revision=None)
        return queries.check_in_of(entry, queries.owner(connection, block.person))


def confirm(store: Store, entry_id: int) -> CheckIn:
    """Make a sighting a check-in, at its own time and door. A check-in is returned unchanged."""
    with store.database.writing() as connection:
        found = log_blocks.find(connection, entry_id) if is_id(entry_id) else None
        if found and found[1].how != "seen":
            return queries.check_in_of(found[1], queries.owner(connection, found[0].person))
        seen = withdraw(store, entry_id)
        confirmed = recording.record(
            store, seen.person_id, seen.time, door=seen.door, direction=seen.direction, how="reception"
        )
    assert confirmed is not None, "the person cannot be erased within the transaction"
    return confirmed
