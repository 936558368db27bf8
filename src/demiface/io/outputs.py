"""Output files. Each is written as a draft and then moved into place. No unrelated file is overwritten."""

from __future__ import annotations

import errno
import os
import secrets
import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from demiface.errors import DemifaceError, UsageError

_DRAFTS = ".demiface-draft-"
_DISK_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


@dataclass(frozen=True)
class OutputKind:
    """A kind of file that demiface writes, such as a backup or a report.

    `recognises` says whether an existing file is an earlier output of this kind. Only such a file, or an
    empty one, is ever replaced. A `private` file can be read by its owner alone. Failures are raised as
    `error`, with the code `file_exists`, `disk_full` or `cannot_write`.
    """

    noun: str
    recognises: Callable[[Path], bool]
    private: bool = False
    error: type[DemifaceError] = UsageError

    def check(self, target: Path) -> None:
        """Refuse a target that holds something else. Call it before long work; `draft` checks again."""
        with self.translated_errors(target):
            if target.exists() and not (
                target.is_file() and (target.stat().st_size == 0 or self.recognises(target))
            ):
                raise self.error(
                    "file_exists", f"{target} exists, and is no {self.noun}. It was left as it is."
                )

    @contextmanager
    def draft(self, target: Path) -> Iterator[Path]:
        """An empty file to fill and close, which becomes `target` if the block ends without an exception."""
        self.check(target)
        destination = Path(os.path.realpath(target))
        with self.translated_errors(target), _draft_folder(destination.parent, self.private) as folder:
            # Some libraries choose the format by the suffix.
            draft = folder / f"draft{target.suffix[:16]}"
            draft.touch(0o600 if self.private else 0o666)
            yield draft
            with draft.open("r+b") as file:
                os.fsync(file.fileno())
            try:
                # Unlike a rename, a link fails if a file has appeared there meanwhile.
                os.link(draft, destination)
            except OSError:  # the target exists, or the file system has no links
                self.check(target)
                if not self.private:
                    with suppress(OSError):
                        shutil.copymode(destination, draft)
                draft.replace(destination)
            _flush_folder(destination.parent)

    def write(self, target: Path, contents: bytes) -> None:
        with self.draft(target) as draft:
            draft.write_bytes(contents)

    @contextmanager
    def translated_errors(self, target: Path) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            problem = f"{target} cannot be written: {error.strerror or error}."
            if error.errno in _DISK_FULL:
                raise self.error("disk_full", f"{problem} Free some space and try again.") from error
            raise self.error("cannot_write", problem) from error


WORKING_FILE = OutputKind("file", lambda _: True)
"""A file that demiface names itself, in a folder of its own, such as an entry of the cache."""


def head_of(path: Path, size: int = 4096) -> bytes:
    """The first bytes of a file, by which to recognise it.

    Check the file's suffix first: closing any handle on an open gallery drops this process's locks on it.
    """
    with path.open("rb") as file:
        return file.read(size)


@contextmanager
def _draft_folder(parent: Path, private: bool) -> Iterator[Path]:
    """A hidden folder for one draft, and for what a library keeps beside it, such as SQLite's journal."""
    parent.mkdir(parents=True, exist_ok=True)
    if private:
        _remove_abandoned_drafts(parent)
    folder = parent / f"{_DRAFTS}{secrets.token_hex(8)}"
    try:
        # Windows ignores a file's mode, but Python gives a folder of mode 0700 an owner-only access list.
        # The draft inherits that list, and keeps it when it is moved.
        folder.mkdir(0o700 if private else 0o777)
        with (folder / "lock").open("wb") as lock:
            with suppress(OSError):  # the file system has no locks
                _hold(lock)
            yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _remove_abandoned_drafts(parent: Path) -> None:
    """A process that was killed outright leaves its draft, which may hold faces, but releases its lock."""
    for folder in parent.glob(f"{_DRAFTS}*"):
        with suppress(OSError):
            # A folder with no draft yet may belong to a writer that is about to take its lock.
            if any(folder.glob("draft*")):
                with (folder / "lock").open("r+b") as lock:
                    _hold(lock)
                shutil.rmtree(folder)


def _hold(lock: BinaryIO) -> None:
    """Lock the file until it is closed, or raise OSError if another writer holds it."""
    if sys.platform == "win32":
        import msvcrt

        msvcrt.locking(lock.fileno(), msvcrt.LK_NBLCK, 1)
    else:
        import fcntl

        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)


def _flush_folder(folder: Path) -> None:
    with suppress(OSError):  # Windows cannot open a folder
        handle = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(handle)
        finally:
            os.close(handle)
