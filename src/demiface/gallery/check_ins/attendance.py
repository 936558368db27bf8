"""Each person's first and last check-in of each day, and who is in now. Mere sightings do not count."""

from __future__ import annotations

import io
import json
import sqlite3
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime
from typing import overload

import numpy as np
from typing_extensions import TypedDict

from demiface.errors import UsageError
from demiface.gallery.check_ins import queries, retention
from demiface.gallery.store import log_blocks, rows
from demiface.gallery.store.log_blocks import DIRECTIONS, EPOCH, HOWS, SECONDS_A_DAY
from demiface.gallery.store.records import Store
from demiface.gallery.store.rows import LogRow, PersonRow
from demiface.io.tables import TableWriter
from demiface.results import CheckIn
from demiface.types import Integers

HOUR = 3600
LONGEST_STAY = 16 * HOUR
"""Someone who has not checked out is taken to have left so long after their last check-in."""
LONGEST_BREAK = 3 * HOUR
"""Check-ins that are closer together belong to one shift, whatever their directions."""
USUAL_SHIFT = 13 * HOUR
"""A check-in without a direction belongs to a shift that began under so long ago: 12 hours and a handover."""
COLUMNS = ("person", "label", "day", "first", "last")
_DAYS_AROUND = 3
"""So many more days are read on each side of a period, to find where its shifts begin and end."""
_IN, _OUT = DIRECTIONS.index("in"), DIRECTIONS.index("out")


class DayLine(TypedDict):
    """`first` and `last` are in local time, with its offset."""

    person: str
    label: str | None
    person_id: int
    day: str
    first: str
    last: str


@dataclass(frozen=True)
class Day:
    """One person's day. After a night shift, `last` is on the next date."""

    person: str
    label: str | None
    person_id: int
    day: date
    first: datetime
    last: datetime

    def to_dict(self) -> DayLine:
        return {
            "person": self.person,
            "label": self.label,
            "person_id": self.person_id,
            "day": self.day.isoformat(),
            "first": self.first.isoformat(),
            "last": self.last.isoformat(),
        }


@dataclass(frozen=True, repr=False)
class Attendance(Sequence[Day]):
    """In order of day and then of arrival. It is held as columns of text, since it may be very long."""

    people: dict[int, PersonRow] = field(default_factory=dict)
    person_ids: Sequence[int] = ()
    days: Sequence[str] = ()
    firsts: Sequence[str] = ()
    lasts: Sequence[str] = ()

    def __len__(self) -> int:
        return len(self.days)

    def __repr__(self) -> str:
        return f"<Attendance of {len(self.people):,} people, in {len(self):,} rows>"

    @overload
    def __getitem__(self, place: int) -> Day: ...
    @overload
    def __getitem__(self, place: slice) -> list[Day]: ...
    def __getitem__(self, place: int | slice) -> Day | list[Day]:
        if isinstance(place, slice):
            return [self[one] for one in range(len(self))[place]]
        person = self.people[self.person_ids[place]]
        first, last = datetime.fromisoformat(self.firsts[place]), datetime.fromisoformat(self.lasts[place])
        return Day(person.name, person.label, person.id, date.fromisoformat(self.days[place]), first, last)

    def as_text(self, describe: Callable[[PersonRow], str]) -> Iterator[tuple[str, str, str, str]]:
        """Each row's person as `describe` words them, day, first and last. It is called once a person."""
        described = {number: describe(person) for number, person in self.people.items()}
        return zip(
            map(described.__getitem__, self.person_ids), self.days, self.firsts, self.lasts, strict=True
        )

    def to_csv(self) -> str:
        """With a header. No name or label runs as a formula."""
        cells = self.as_text(lambda person: _csv_cells([person.name, person.label]))
        lines = [f"{who},{day},{first},{last}\r\n" for who, day, first, last in cells]
        return "".join([_csv_cells(COLUMNS), "\r\n", *lines])

    def json_lines(self) -> list[str]:
        """Each row's `to_dict`, as JSON."""
        cells = self.as_text(
            lambda person: json.dumps({"person": person.name, "label": person.label, "person_id": person.id})[
                :-1
            ]
        )
        return [
            f'{who}, "day": "{day}", "first": "{first}", "last": "{last}"}}'
            for who, day, first, last in cells
        ]


def attendance(store: Store, since: date | None = None, until: date | None = None) -> Attendance:
    """The local days from `since` to `until`, both included."""
    if any(isinstance(day, datetime) for day in (since, until)):
        raise UsageError("bad_date", "Attendance is by whole days. Give a date without a time of day.")
    first_day, last_day = (since or date.min).toordinal(), (until or date.max).toordinal()
    if first_day > last_day:
        raise UsageError("bad_date", f"The period ends on {until}, before it begins on {since}.")
    retention.drop_old(store)
    with store.database.reading() as connection:
        entries, owners = _check_ins(connection, first_day - _DAYS_AROUND, last_day + _DAYS_AROUND)
        people = {number: queries.owner(connection, number) for number in np.unique(owners).tolist()}
    times = entries["time"]
    days = _local(_shift_starts(owners, times, entries["direction"]))[0] // SECONDS_A_DAY
    begins_row = np.ones(len(times), bool)
    begins_row[1:] = (np.diff(owners) != 0) | (np.diff(days) != 0)
    firsts, lasts = np.flatnonzero(begins_row), np.flatnonzero(np.roll(begins_row, -1))
    ordinals = days[firsts] + EPOCH.toordinal()
    order = np.lexsort((times[firsts], ordinals))
    order = order[(first_day <= ordinals[order]) & (ordinals[order] <= last_day)]
    firsts, lasts = firsts[order], lasts[order]
    return Attendance(
        {number: people[number] for number in np.unique(owners[firsts]).tolist()},
        owners[firsts].tolist(),
        _each_distinct(days[firsts], lambda day: str(np.datetime64(day, "D"))).tolist(),
        _local_texts(times[firsts]),
        _local_texts(times[lasts]),
    )


def present(store: Store) -> list[CheckIn]:
    """The last check-in of each person who is in, the oldest first."""
    now = log_blocks.now()
    since, until = log_blocks.moment_of(now - LONGEST_STAY + 1), log_blocks.moment_of(now)
    check_ins = [entry for entry in queries.entries(store, since=since, until=until) if entry.how != "seen"]
    latest = {entry.person_id: entry for entry in check_ins}
    return [entry for entry in check_ins if latest[entry.person_id] is entry and entry.direction != "out"]


def present_as_csv(entries: Sequence[CheckIn]) -> str:
    """Who is in, with the local time and the door of their last check-in."""
    text = io.StringIO(newline="")
    sheet = TableWriter(text, ("person", "label", "time", "door", "how"))
    for entry in entries:
        sheet.write((entry.person, entry.label, entry.time.astimezone().isoformat(), entry.door, entry.how))
    return text.getvalue()


def _check_ins(connection: sqlite3.Connection, first_day: int, last_day: int) -> tuple[np.ndarray, Integers]:
    """PACKED records of at least these days, in order of person and time, and each one's person."""
    blocks = rows.select(connection, LogRow, "WHERE last_day >= ? AND +first_day <= ?", first_day, last_day)
    entries, block_of = queries.as_arrays(blocks)
    owners = np.array([block.person for block in blocks], np.int64)[block_of]
    order = np.lexsort((entries["id"], entries["time"], owners))
    counts = (entries["how"] != HOWS.index("seen")) & (entries["time"] >= retention.oldest_shown(connection))
    order = order[counts[order]]
    return entries.take(order), owners[order]


def _shift_starts(owners: Integers, times: Integers, directions: Integers) -> Integers:
    """For each check-in, the time of the one that began its shift. docs/attendance.md gives the rules."""
    starts = []
    person = start = previous = 0
    has_left = False
    for owner, moment, direction in zip(owners.tolist(), times.tolist(), directions.tolist(), strict=True):
        if owner != person:
            goes_on = False
        elif direction == _OUT:
            goes_on = moment - previous < (LONGEST_BREAK if has_left else LONGEST_STAY)
        elif moment - previous < LONGEST_BREAK:
            goes_on = moment - start < SECONDS_A_DAY
        else:
            goes_on = direction != _IN and not has_left and moment - start < USUAL_SHIFT
        if not goes_on:
            start = moment
        starts.append(start)
        person, previous, has_left = owner, moment, direction == _OUT
    return np.array(starts, np.int64)


def _local(times: Integers) -> tuple[Integers, Integers]:
    """Seconds since 1970 by the local clock, and its offsets. Those change only at a quarter of an hour."""
    quarter = HOUR // 4
    offsets = _each_distinct(times // quarter, lambda one: time.localtime(one * quarter).tm_gmtoff, np.int64)
    return times + offsets, offsets


def _local_texts(times: Integers) -> list[str]:
    """Such as 2027-01-04T08:02:11+01:00. Made from parts, which is several times faster than `isoformat`."""
    local, offsets = _local(times)
    hours = _each_distinct(local // HOUR, lambda hour: str(np.datetime64(hour, "h")))
    rest = _each_distinct(local % HOUR, lambda seconds: f":{seconds // 60:02}:{seconds % 60:02}")
    zones = _each_distinct(
        offsets // 60,
        lambda minutes: f"{'-' if minutes < 0 else '+'}{abs(minutes) // 60:02}:{abs(minutes) % 60:02}",
    )
    return (hours + rest + zones).tolist()


def _each_distinct(values: Integers, convert: Callable[[int], object], kind: type = object) -> np.ndarray:
    """`convert` of each value, called once for each distinct one."""
    distinct, places = np.unique(values, return_inverse=True)
    return np.array([convert(value) for value in distinct.tolist()], kind)[places]


def _csv_cells(cells: Sequence[str | None]) -> str:
    text = io.StringIO(newline="")
    TableWriter(text, [cell or "" for cell in cells])
    return text.getvalue().removesuffix("\r\n")
