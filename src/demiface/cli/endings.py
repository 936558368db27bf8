"""How the command ends early: on an error, foreseen or not, or on a request to terminate."""

import errno
import os
import platform
import re
import signal
import sys
import threading
import traceback
from collections.abc import Iterator
from contextlib import contextmanager

import demiface
from demiface.cli import hints, output
from demiface.errors import DemifaceError

_LONGEST_CAUSE = 300
# How printing fails when the output is redirected to a file that can take no more.
_WRITE_FAILURES = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EIO)


def say_error(error: Exception) -> None:
    """One line, after the traceback if DEMIFACE_TRACEBACK asks for that."""
    if isinstance(error, DemifaceError):
        output.say(f"Error: {hints.for_error(error)}")
        return
    shows_traceback = os.environ.get("DEMIFACE_TRACEBACK", "") not in ("", "0")
    if isinstance(error, OSError) and error.filename:
        output.say(_without_addresses(f"Error: {error.filename}: {error.strerror or error}."))
    elif isinstance(error, OSError) and (error.errno in _WRITE_FAILURES or output.is_closed_pipe(error)):
        output.say(f"Error: The output: {error.strerror}.")
    elif isinstance(error, MemoryError):
        output.say("Error: There is not enough memory to go on.")
    else:
        if shows_traceback:
            for line in _without_addresses("".join(traceback.format_exception(error))).splitlines():
                output.say(line)
        cause = " ".join(_without_addresses(f"{type(error).__name__}: {error}").split())[:_LONGEST_CAUSE]
        source = "above" if shows_traceback else "that setting DEMIFACE_TRACEBACK=1 prints"
        output.say(
            f"Error: demiface {_release()} failed unexpectedly on {sys.platform} "
            f"with Python {platform.python_version()} ({cause}). "
            f"Please report it to the project's issue tracker, with the traceback {source}."
        )


def _release() -> str:
    try:
        return str(demiface.__version__)
    except ImportError:  # it runs from a source folder that was never installed
        return "(not installed)"


def _without_addresses(text: str) -> str:
    """A library's message may quote a camera's address, which holds its password."""
    return re.sub(r"://(.*@)?\S*", "://(hidden)", text)


@contextmanager
def termination_as_exit() -> Iterator[None]:
    """SIGTERM and SIGHUP raise SystemExit, so that drafts are removed and transactions are rolled back."""

    def on_signal(number: int, _: object) -> None:
        signal.signal(number, signal.SIG_DFL)  # so that a second signal ends the process at once
        sys.exit(128 + number)

    is_main = threading.current_thread() is threading.main_thread()
    known = [number for number in signal.Signals if is_main and number.name in ("SIGTERM", "SIGHUP")]
    # A signal that is being ignored, as SIGHUP is under `nohup`, must stay ignored.
    handled = [number for number in known if signal.getsignal(number) == signal.SIG_DFL]
    for number in handled:
        signal.signal(number, on_signal)
    try:
        yield
    finally:
        for number in handled:
            signal.signal(number, signal.SIG_DFL)
