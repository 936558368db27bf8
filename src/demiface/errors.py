"""The errors that demiface raises. Each has a stable code, and a message that names the cause.

A message mentions no option or button. The command and the web page add such advice themselves, and choose
it by the code and the `details`.
"""

import sys
from typing import Any


class DemifaceError(Exception):
    """Base of every error that demiface raises on purpose."""

    def __init__(self, code: str, message: str, **details: Any) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message
        self.details = details

    def __str__(self) -> str:
        return self.message


class PhotoError(DemifaceError):
    """One photo cannot be used. A batch goes on."""


class VideoError(DemifaceError):
    """A video, a camera or a stream cannot be read, or a recording is cut short."""


class GalleryError(DemifaceError):
    """A gallery cannot be opened, read or changed."""


class ModelError(DemifaceError):
    """The model files of a recipe are missing or are not the right ones."""


class UsageError(DemifaceError, ValueError):
    """An argument or a settings file is invalid."""


def missing_extra(need: str, extra: str) -> UsageError:
    """The error for a missing optional package. Its advice installs into the running Python."""
    python = f'"{sys.executable}"' if " " in sys.executable else sys.executable
    return UsageError(
        "missing_extra", f'{need} In demiface\'s folder, run: {python} -m pip install ".[{extra}]"'
    )
