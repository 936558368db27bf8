"""Prints the lowest releases that pyproject.toml allows a user, as constraints for pip."""

import re
import tomllib
from pathlib import Path

project = tomllib.loads((Path(__file__).parent.parent / "pyproject.toml").read_text())["project"]
extras = project["optional-dependencies"]
requirements = [*project["dependencies"], *extras["serve"], *extras["cluster"]]
floors = (re.match(r"([\w-]+)>=([\d.]+)(;.*|)", requirement) for requirement in requirements)
print(*sorted({f"{floor[1]}=={floor[2]}{floor[3]}" for floor in floors if floor}), sep="\n")
