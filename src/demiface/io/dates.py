"""Dates as spreadsheets save them. One that could be either of two days is refused, never guessed."""

from __future__ import annotations

import re
from contextlib import suppress
from datetime import date, datetime, timedelta
from typing import Literal, TypeAlias

from demiface.errors import UsageError
from demiface.io.tables import Row

Order: TypeAlias = Literal["dmy", "mdy"] | None
"""Whether the day or the month comes first in a date such as 01/02/2027."""

_TIME = re.compile(
    r"(T|,? +)\d{1,2}:\d\d(:\d\d([.,]\d+)?)?\s*([AP]M)?\s*(Z|UTC|[+-]\d\d:?\d\d)?$", re.IGNORECASE
)
_WEEKDAY = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*\b", re.IGNORECASE)
_MONTH_IN_WORDS = [
    layout.format(month=month, year=year)
    for layout in ("%d {month} {year}", "{month} %d {year}")
    for month in ("%b", "%B")
    for year in ("%Y", "%y")
]
# A date cell that has lost its format is a count of days from here. The range covers 1954 to 2119, and
# leaves out four-digit numbers, which may be years.
_SERIAL_ZERO, _SERIALS = date(1899, 12, 30), range(20_000, 80_000)
_SERIAL_ZERO_1904 = date(1904, 1, 1)
# An earlier date is a mistake: a year typed as 0027, or a bare year in a date cell, which shows as 1905.
_FIRST_YEAR = 1950


def in_cell(row: Row, column: str, order: Order = None) -> date | None:
    if not row[column]:
        return None
    try:
        day = parse(
            row[column], order, _SERIAL_ZERO_1904 if row.sheet and row.sheet.is_1904 else _SERIAL_ZERO
        )
        if day.year < _FIRST_YEAR:
            raise UsageError("bad_date", f"{row[column]} is before {_FIRST_YEAR}. Check its year.")
        return day
    except UsageError as error:
        raise UsageError(
            error.code, f"{row.place}: in {column}, {error}", column=column, **error.details
        ) from None


def parse(text: str, order: Order = None, serial_zero: date = _SERIAL_ZERO) -> date:
    """A time of day is ignored. Raises UsageError."""
    if order not in (None, "dmy", "mdy"):
        raise UsageError("bad_option", f"The order of a date is dmy or mdy, not {order!r}.")
    found = sorted(_readings(_WEEKDAY.sub("", _TIME.sub("", text[:100].strip())), order, serial_zero))
    if len(found) > 1:
        raise UsageError(
            "bad_date", f"{text} may be {found[0]} or {found[1]}. Write it as one of these.", ambiguous=True
        )
    if not found:
        raise UsageError("bad_date", f"{text[:100]!r} is not a date. Write it as year-month-day: 2027-12-31.")
    return found[0]


def may_be_cut(text: str) -> bool:
    """Whether more digits would make another date in this century, as with 14/03/20 or 2030-03-1."""
    longer = {day for more in ("0", "00", "101") for day in _readings(text + more, None, _SERIAL_ZERO)}
    return any(day.year // 100 == 20 for day in longer - _readings(text, None, _SERIAL_ZERO))


def _readings(text: str, order: Order, serial_zero: date) -> set[date]:
    """Every date that the text could mean."""
    if re.fullmatch(r"\d{4}-\d\d-\d\d", text):  # the usual form, for which trying every layout is slow
        with suppress(ValueError):
            return {date.fromisoformat(text)}
    if (serial := re.fullmatch(r"(\d{5})([.,]\d+)?", text)) and int(serial[1]) in _SERIALS:
        return {serial_zero + timedelta(int(serial[1]))}
    words = re.findall(r"[^\s,./\-年月日]+", re.sub(r"(?<=\d)(st|nd|rd|th)\b|(?<=Sep)t\b", "", text))
    if re.fullmatch(r"\d{8}", text):
        words = [text[:4], text[4:6], text[6:]]
    layouts = ["%Y %m %d", "%Y %b %d", *_MONTH_IN_WORDS]
    # Every locale that writes dates with dots puts the day first.
    for first in [order] if order else ["dmy"] if text.count(".") >= 2 else ["dmy", "mdy"]:
        layouts += [f"{'%d %m' if first == 'dmy' else '%m %d'} {year}" for year in ("%Y", "%y")]
    found = set()
    for layout in layouts:
        with suppress(ValueError):
            day = datetime.strptime(" ".join(words), layout).date()
            # Spreadsheets disagree on the century of two digits, and 99 often stands for "never".
            found |= {day, day.replace(day.year + 100)} if "%y" in layout and day.year < 2000 else {day}
    return found
