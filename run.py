#!/usr/bin/env python3
"""Run demiface from this checkout, with nothing but Python.

    python3 run.py demo            the demo; any other demiface command works too
    python3 run.py test [...]      all tests, with any arguments for pytest
    python3 run.py test --quick    the quick tier of the tests, for everyday work
    python3 run.py lint            ruff, mypy and import-linter

The first run installs what it needs into .venv, or into the folder that DEMIFACE_VENV names.
"""

import hashlib
import importlib.util
import os
import signal
import subprocess
import sys
import venv
from pathlib import Path

OLDEST_PYTHON = (3, 11)
ROOT = Path(__file__).resolve().parent
VENV = Path(os.environ.get("DEMIFACE_VENV") or ROOT / ".venv").resolve()
PROGRAMS = VENV / ("Scripts" if os.name == "nt" else "bin")
PYTHON = PROGRAMS / ("python.exe" if os.name == "nt" else "python")
LINTERS = (["ruff", "check", "."], ["ruff", "format", "--check", "."], ["mypy"], ["lint-imports"])


def make_environment():
    if importlib.util.find_spec("ensurepip"):
        venv.create(VENV, with_pip=True, symlinks=os.name != "nt")
    elif importlib.util.find_spec("pip"):  # Debian and Ubuntu have ensurepip in a separate package.
        venv.create(VENV, symlinks=True)
        subprocess.run([sys.executable, "-m", "pip", "--python", PYTHON, "install", "-q", "pip"], check=True)
    else:
        sys.exit("This Python has neither pip nor ensurepip. On Debian or Ubuntu, install python3-venv.")


def set_up(*extras):
    """Install what is missing. The stamp files are written last, so an interrupted install is repeated."""
    wanted = hashlib.sha256((ROOT / "pyproject.toml").read_bytes() + os.fsencode(ROOT)).hexdigest()
    stamps = [VENV / f"installed-{extra}" for extra in ("demiface", *extras)]
    if PYTHON.exists() and all(stamp.exists() and stamp.read_text() == wanted for stamp in stamps):
        return
    listed = f"[{','.join(extras)}]" if extras else ""
    print(f"Installing demiface{listed} into {VENV}, once. It takes a minute or two.", file=sys.stderr)
    if not (PYTHON.exists() and stamps[0].exists()):
        make_environment()
    pip = [PYTHON, "-m", "pip", "--quiet", "--disable-pip-version-check"]
    install = [*pip, "install", "--prefer-binary", "--editable", f".{listed}"]
    subprocess.run(install, cwd=ROOT, stdout=sys.stderr, check=True)
    for stamp in stamps:
        stamp.write_text(wanted)


def extras_for(arguments):
    uses_cluster = any(word.partition("=")[0] == "--cluster" for word in arguments)
    return ["serve"] * (arguments[0] == "serve") + ["cluster"] * uses_cluster


def hand_over(command):
    """Run the command so that Ctrl-C and SIGTERM reach it, since it may have to clean up before it ends."""
    if os.name != "nt":
        os.execv(command[0], command)
    signal.signal(signal.SIGINT, lambda *_: None)
    return subprocess.call(command)


def main(arguments):
    if not arguments or arguments[0] in ("-h", "--help"):
        print(__doc__)
        return 0
    if sys.version_info < OLDEST_PYTHON:
        sys.exit("demiface needs Python {}.{} or later.".format(*OLDEST_PYTHON))
    os.environ["PATH"] = os.pathsep.join([str(PROGRAMS), os.environ.get("PATH", "")])
    if arguments[0] == "test":
        set_up("test")
        options = ["-mnot slow" if word == "--quick" else word for word in arguments[1:]]
        return subprocess.call([PYTHON, "-m", "pytest", *options], cwd=ROOT)
    if arguments[0] == "lint":
        set_up("test", "lint")
        statuses = [subprocess.call([PROGRAMS / name, *rest], cwd=ROOT) for name, *rest in LINTERS]
        return int(any(statuses))
    set_up(*extras_for(arguments))
    return hand_over([PYTHON, "-m", "demiface", *arguments])


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except subprocess.CalledProcessError:
        sys.exit("The install failed, for the reason above. Run this again once that is fixed.")
    except KeyboardInterrupt:
        sys.exit(130)
