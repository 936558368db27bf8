"""Each person's first and last check-in of each day, and who is in now. `seen` entries do not count."""

from __future__ import annotations

import io
import json
import sqlite3
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta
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
"""Someone who has not checked out counts as gone this many seconds after their last check-in."""
LONGEST_BREAK = 3 * HOUR
"""Check-ins that are closer together than this belong to one shift, whatever their directions."""
USUAL_SHIFT = 13 * HOUR
"""A check-in without a direction continues a shift that is younger than this: 12 hours and a handover."""
COLUMNS = ("person", "label", "day", "first", "last")
_DAYS_AROUND = 3
"""This many extra days are read on each side of a period, to find where its shifts begin and end."""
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


class Attendance(Sequence[Day]):
    """The rows, in order of day and then of arrival. They are held as an array, since there may be many.

    `table` is (rows, 4): the person's id, the local day since 1970, and the first and last time in seconds.
    """

    def __init__(self, people: Mapping[int, PersonRow] | None = None, table: Integers | None = None) -> None:
        self.people = people or {}
        self._table = np.empty((0, 4), np.int64) if table is None else table

    def __len__(self) -> int:
        return len(self._table)

    def __repr__(self) -> str:
        return f"<Attendance of {len(self.people):,} people, in {len(self):,} rows>"

    @overload
    def __getitem__(self, place: int) -> Day: ...
    @overload
    def __getitem__(self, place: slice) -> list[Day]: ...
    def __getitem__(self, place: int | slice) -> Day | list[Day]:
        if isinstance(place, slice):
            return [self[one] for one in range(len(self))[place]]
        number, day, *times = self._table[place].tolist()
        first, last = (log_blocks.moment_of(seconds).astimezone() for seconds in times)
        person = self.people[number]
        return Day(person.name, person.label, number, EPOCH.date() + timedelta(day), first, last)

    def to_csv(self) -> str:
        """With a header. No name or label runs as a formula."""
        body = self.to_text(lambda person: _csv_cells([person.name, person.label]), ",{},{},{}\r\n")
        return f"{_csv_cells(COLUMNS)}\r\n{body}"

    def to_json_lines(self) -> str:
        """A line for each row's `to_dict`."""

        def opening(person: PersonRow) -> str:
            return json.dumps({"person": person.name, "label": person.label, "person_id": person.id})[:-1]

        return self.to_text(opening, ', "day": "{}", "first": "{}", "last": "{}"}\n')

    def to_text(self, describe: Callable[[PersonRow], str], rest: str) -> str:
        """Every row as text: `describe(person)`, followed by `rest` with the day, first and last at its {}.

        Each distinct piece is formatted once, which is many times faster than formatting each row.
        """
        before_day, after_day, after_first, after_last = rest.split("{}")
        people, days, firsts, lasts = self._table.T
        pieces = [
            _each_distinct(people, lambda number: describe(self.people[number]) + before_day),
            _each_distinct(days, lambda day: f"{np.datetime64(day, 'D')}{after_day}"),
            *_time_in_pieces(firsts, after_first),
            *_time_in_pieces(lasts, after_last),
        ]
        return "".join(np.column_stack(pieces).ravel().tolist())


def attendance(store: Store, since: date | None = None, until: date | None = None) -> Attendance:
    """The local days from `since` to `until`, both included."""
    if any(isinstance(day, datetime) for day in (since, until)):
        raise UsageError("bad_date", "Attendance is by whole days. Give a date without a time of day.")
    first_day, last_day = (since or date.min).toordinal(), (until or date.max).toordinal()
    if first_day > last_day:
        raise UsageError("bad_date", f"The period ends on {until}, before it begins on {since}.")
    retention.drop_old(store)
    with store.database.reading() as connection:
        owners, times, directions = _check_ins(connection, first_day - _DAYS_AROUND, last_day + _DAYS_AROUND)
        starts = times[_shift_starts(owners, times, directions)]
        days = (starts + _offsets(starts)) // SECONDS_A_DAY
        begins_row = np.ones(len(times), bool)
        begins_row[1:] = (np.diff(owners) != 0) | (np.diff(days) != 0)
        firsts, lasts = np.flatnonzero(begins_row), np.flatnonzero(np.roll(begins_row, -1))
        ordinals = days[firsts] + EPOCH.toordinal()
        table = np.column_stack([owners[firsts], days[firsts], times[firsts], times[lasts]])
        table = table[(first_day <= ordinals) & (ordinals <= last_day)]
        people = {number: queries.owner(connection, number) for number in np.unique(table[:, 0]).tolist()}
    # A row's first time is on its day, so this is the order of the days too.
    return Attendance(people, table[np.argsort(table[:, 2], kind="stable")])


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


def _check_ins(connection: sqlite3.Connection, first_day: int, last_day: int) -> tuple[Integers, ...]:
    """Person ids, times and directions, sorted by person and time. They cover at least these days."""
    blocks = rows.select(connection, LogRow, "WHERE last_day >= ? AND +first_day <= ?", first_day, last_day)
    blocks.sort(key=lambda block: (block.person, block.first_day))
    entries, block_of = queries.as_arrays(blocks)
    people = np.array([block.person for block in blocks], np.int64)
    owners, ranks = people[block_of], np.searchsorted(people, people)[block_of]
    # One combined key, which is nearly sorted already, sorts much faster than two. Times are below 2**38.
    order = np.argsort(ranks * 2**39 + entries["time"], kind="stable")
    counts = (entries["how"] != HOWS.index("seen")) & (entries["time"] >= retention.oldest_shown(connection))
    order = order[counts[order]]
    return owners[order], entries["time"][order], entries["direction"][order]


def _shift_starts(owners: Integers, times: Integers, directions: Integers) -> Integers:
    """For each check-in, the index of the one that began its shift. docs/log.md gives the rules."""
    places, gaps = np.arange(len(times)), np.diff(times, prepend=0)
    is_out = directions == _OUT
    is_close, is_still_in = gaps < LONGEST_BREAK, ~np.roll(is_out, 1) & (gaps < LONGEST_STAY)
    begins = (np.diff(owners, prepend=0) != 0) | ~(is_close | (is_still_in & (directions != _IN)))
    # Whether any other check-in begins a shift depends on when the current one began, so this needs a loop.
    unsettled = np.flatnonzero(~begins & ~is_out)
    known_starts = times[np.maximum.accumulate(places * begins)[unsettled]]
    longest = np.where(is_close[unsettled], SECONDS_A_DAY, USUAL_SHIFT)
    person = start = 0
    for place, owner, moment, known_start, limit in zip(
        *(
            column.tolist()
            for column in (unsettled, owners[unsettled], times[unsettled], known_starts, longest)
        ),
        strict=True,
    ):
        if owner != person or known_start > start:
            person, start = owner, known_start
        if moment - start >= limit:
            begins[place], start = True, moment
    return np.maximum.accumulate(places * begins)


def _offsets(times: Integers) -> Integers:
    """How many seconds local time is ahead of UTC. Zones change only on a quarter hour."""
    quarter = HOUR // 4
    return _each_distinct(times // quarter, lambda one: time.localtime(one * quarter).tm_gmtoff, np.int64)


def _time_in_pieces(times: Integers, after: str) -> list[np.ndarray]:
    """Each time in local form, as three pieces such as 2027-01-04T08, :02:11 and +01:00, then `after`."""

    def zone(minutes: int) -> str:
        return f"{'-' if minutes < 0 else '+'}{abs(minutes) // 60:02}:{abs(minutes) % 60:02}{after}"

    offsets = _offsets(times)
    hours, seconds = np.divmod(times + offsets, HOUR)
    return [
        _each_distinct(hours, lambda hour: str(np.datetime64(hour, "h"))),
        _each_distinct(seconds, lambda past: f":{past // 60:02}:{past % 60:02}"),
        _each_distinct(offsets // 60, zone),
    ]


def _each_distinct(values: Integers, convert: Callable[[int], object], kind: type = object) -> np.ndarray:
    """`convert` of each value, called only once for each distinct one."""
    # Values from a narrow range are counted, which is faster than the sort in np.unique.
    if len(values) and np.ptp(values) < len(values):
        lowest = int(values.min())
        is_used = np.bincount(values - lowest) > 0
        distinct, places = np.flatnonzero(is_used) + lowest, (np.cumsum(is_used) - 1)[values - lowest]
    else:
        distinct, places = np.unique(values, return_inverse=True)
    return np.array([convert(value) for value in distinct.tolist()], kind)[places]


def _csv_cells(cells: Sequence[str | None]) -> str:
    text = io.StringIO(newline="")
    TableWriter(text, [cell or "" for cell in cells])
    return text.getvalue().removesuffix("\r\n")
