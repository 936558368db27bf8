import os
import time
from contextlib import contextmanager

import pytest


@contextmanager
def in_zone(zone):
    """Sets this process's time zone, given as for the variable TZ."""
    if not hasattr(time, "tzset"):
        pytest.skip("needs tzset")
    before = os.environ.get("TZ")
    os.environ["TZ"] = zone
    time.tzset()
    try:
        yield
    finally:
        del os.environ["TZ"]
        if before is not None:
            os.environ["TZ"] = before
        time.tzset()
