"""The service's time: the clock that times visits, and the time zone in which the page shows the log."""

import time
from bisect import bisect_left
from itertools import pairwise

from demiface.gallery.store.log_blocks import SECONDS_A_DAY

_DAYS_BACK, _DAYS_AHEAD = 3650, 730


def now() -> float:
    """Seconds on a clock that never goes back."""
    return time.monotonic()


def utc_offsets() -> list[tuple[int, int]]:
    """The local time zone, as pairs: a time in seconds since 1970, and the offset from UTC from then on.

    A browser could use the zone's name instead, but not every system tells Python that name.
    """
    start = int(time.time()) - _DAYS_BACK * SECONDS_A_DAY
    days = range(start, start + (_DAYS_BACK + _DAYS_AHEAD) * SECONDS_A_DAY, SECONDS_A_DAY)
    pairs = zip(days, pairwise(map(_offset_at, days)), strict=False)
    changes = [start, *(_first_change_after(day) for day, (before, after) in pairs if before != after)]
    return [(moment, _offset_at(moment)) for moment in changes]


def _offset_at(moment: int) -> int:
    return time.localtime(moment).tm_gmtoff


def _first_change_after(start: int) -> int:
    before = _offset_at(start)
    seconds = range(start, start + SECONDS_A_DAY)
    return start + bisect_left(seconds, True, key=lambda at: _offset_at(at) != before)
