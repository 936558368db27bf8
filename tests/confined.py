"""Runs a module as if alone on a machine: `python confined.py LOG FORBIDDEN_FOLDERS MODULE ARGUMENTS...`

Any socket beyond loopback, and any file in the forbidden folders, is refused before it is opened. LOG gets a
line for each refusal, and for each file that Python opens for writing.
"""

import ipaddress
import os
import runpy
import subprocess
import sys
from contextlib import contextmanager


@contextmanager
def started(home, *arguments, forbidden=(), environment=None):
    """The process, with `home` as its only folder. It writes `home/audit` and `home/errors`."""
    home.mkdir(parents=True, exist_ok=True)
    folders = os.pathsep.join(str(folder.resolve()) for folder in forbidden)
    command = [sys.executable, "-u", __file__, home / "audit", folders, *arguments]
    changed = os.environ | {"HOME": str(home), "TMPDIR": str(home)} | (environment or {})
    with (
        (home / "errors").open("w") as errors,
        subprocess.Popen(
            list(map(str, command)),
            cwd=home,
            env={name: value for name, value in changed.items() if value is not None},
            stdout=subprocess.PIPE,
            stderr=errors,
            text=True,
        ) as process,
    ):
        try:
            yield process
        finally:
            process.kill()


def audited(home, kind):
    lines = (line.split(" ", 1) for line in (home / "audit").read_text().splitlines())
    return [what for logged, what in lines if logged == kind]


def _is_loopback(host):
    try:
        return host in (None, "localhost") or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def _confine(log, forbidden):
    def refuse(what):
        os.write(log, f"refused {what}\n".encode())
        raise PermissionError(f"{what} is out of bounds")

    def audit(event, arguments):
        if event in ("socket.connect", "socket.bind", "socket.sendto") and isinstance(arguments[1], tuple):
            if not _is_loopback(arguments[1][0]):
                refuse(f"{event} {arguments[1]}")
        elif event in ("socket.getaddrinfo", "socket.gethostbyname") and not _is_loopback(arguments[0]):
            refuse(f"{event} {arguments[0]}")
        elif event == "open" and not isinstance(arguments[0], int):
            path = os.path.realpath(os.fsdecode(arguments[0]))
            if path.startswith(forbidden):
                refuse(path)
            if arguments[2] & (os.O_WRONLY | os.O_RDWR):
                os.write(log, f"wrote {path}\n".encode())

    sys.addaudithook(audit)


if __name__ == "__main__":
    _, log_path, forbidden_folders, *sys.argv = sys.argv
    _confine(
        os.open(log_path, os.O_WRONLY | os.O_CREAT | os.O_APPEND),
        tuple(folder + os.sep for folder in forbidden_folders.split(os.pathsep) if folder),
    )
    runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
