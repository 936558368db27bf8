"""The log: who was recognised, and when."""

from __future__ import annotations

import sqlite3
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta
from functools import cache

from demiface.errors import GalleryError, UsageError
from demiface.gallery.store import rows
from demiface.gallery.store.records import Store, Who, state_row
from demiface.gallery.store.rows import Damaged, LogRow, PersonRow
from demiface.results import CheckIn

MOST_DAYS = 36_500


def record(store: Store, who: Who, moment: datetime | None = None) -> CheckIn | None:
    """None if the person has been erased meanwhile. A moment without a zone is local time."""
    moment = (moment or datetime.now(UTC)).astimezone(UTC).replace(microsecond=0)
    with store.database.writing() as connection:
        try:
            person = store.require(who)
        except GalleryError as error:
            if error.code != "no_such_person":
                raise
            return None
        number = rows.next_id(connection, LogRow)
        rows.insert(connection, LogRow(number, person.id, moment.toordinal(), moment.isoformat()))
        drop_old(store)
    return CheckIn(moment, person.name, person.label, person.id)


def entries(
    store: Store, who: Who | None = None, since: date | None = None, limit: int | None = None
) -> list[CheckIn]:
    """Oldest first. `limit` keeps the latest."""
    drop_old(store)
    with store.database.reading() as connection:
        start = _oldest_kept(connection)
        if since is not None:
            since = since if isinstance(since, datetime) else datetime.combine(since, time())
            if since.year >= start.year - 1:  # much earlier years have no time zone
                start = max(start, since.astimezone(UTC))
        if who is None:
            found = rows.select(connection, LogRow, "WHERE day >= ?", start.toordinal())
        else:
            own = store.require(who).id
            found = [
                row for row in rows.select(connection, LogRow, "WHERE person = ?", own) if row.person == own
            ]

        @cache
        def person(number: int) -> PersonRow:
            if (row := rows.get(connection, PersonRow, number)) is None:
                raise Damaged("The log names a person who is missing.")
            return row

        kept = sorted(
            (row for row in found if row.time >= start.isoformat()), key=lambda row: (row.time, row.id)
        )
        return [
            CheckIn(
                datetime.fromisoformat(row.time),
                person(row.person).name,
                person(row.person).label,
                row.person,
            )
            for row in kept[0 if limit is None else max(0, len(kept) - limit) :]
        ]


def days_kept(store: Store) -> int:
    with store.database.reading() as connection:
        return state_row(connection).log_days


def keep(store: Store, days: int) -> None:
    if type(days) is not int or not 1 <= days <= MOST_DAYS:
        raise UsageError("bad_option", f"The log is kept for 1 to {MOST_DAYS:,} days, not {days}.")
    with store.database.writing() as connection:
        rows.update(connection, state_row(connection), log_days=days)
        drop_old(store)


def drop_old(store: Store) -> None:
    """Erase what is past its time, a whole day at once. A read-only gallery only hides it."""
    with store.database.reading() as connection:
        first_day = (_oldest_kept(connection).toordinal(),)
        if not connection.execute("SELECT 1 FROM log WHERE day < ?", first_day).fetchone():
            return
    with suppress(GalleryError), store.database.writing() as connection:
        connection.execute("DELETE FROM log WHERE day < ?", first_day)


def _oldest_kept(connection: sqlite3.Connection) -> datetime:
    return datetime.now(UTC).replace(microsecond=0) - timedelta(state_row(connection).log_days)
