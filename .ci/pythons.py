"""Prints the oldest and the newest Python that demiface allows, of those on the path and in pyenv."""

import os
import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

# Prereleases and free-threaded builds lack wheels.
PROBE = """
import os, sys, sysconfig
assert sys.version_info.releaselevel == "final" and not sysconfig.get_config_var("Py_GIL_DISABLED")
import ensurepip
print("%d.%d.%d %s" % (sys.version_info[:3] + (os.path.realpath(sys.executable),)))
"""


def version_of(text: str) -> tuple[int, ...]:
    return tuple(map(int, text.split(".")))


project = tomllib.loads((Path(__file__).parent.parent / "pyproject.toml").read_text())["project"]
floor = version_of(project["requires-python"].removeprefix(">="))
folders = [Path(sys.executable).parent, *map(Path, os.get_exec_path())]
if shutil.which("pyenv"):
    folders += Path(subprocess.check_output(["pyenv", "root"], text=True).strip()).glob("versions/*/bin")

found = set()
for program in {program.resolve() for folder in folders for program in folder.glob("python3.*")}:
    named = re.fullmatch(r"python(3\.\d+)", program.name)
    if named and version_of(named[1]) >= floor:
        probed = subprocess.run([program, "-c", PROBE], capture_output=True, text=True)
        if probed.returncode == 0:
            version, path = probed.stdout.strip().split(" ", 1)
            found.add((version_of(version), path))
print(min(found)[1], max(found)[1], sep="\n")
