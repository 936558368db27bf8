"""What pyproject.toml asks for, on platforms that the tests do not run on."""

import ast
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parent.parent
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
EXTRAS = PROJECT["optional-dependencies"]
FOR_USERS = [Requirement(each) for each in (*PROJECT["dependencies"], *EXTRAS["serve"], *EXTRAS["cluster"])]


def imported():
    for file in (ROOT / "src").rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (alias.name.partition(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                yield node.module.partition(".")[0]


def test_what_is_imported_is_declared_with_a_floor_and_nothing_else_is():
    floored = {canonicalize_name(each.name) for each in FOR_USERS if ">=" in str(each.specifier)}
    providers = packages_distributions() | {"dlib": ["dlib-bin"]}
    modules = set(imported()) - sys.stdlib_module_names - {"demiface"}
    assert "numpy" in modules
    assert {name for name in modules if not floored & set(map(canonicalize_name, providers[name]))} == set()
    used = {canonicalize_name(provider) for name in modules for provider in providers[name]}
    assert floored - used <= {"python-multipart"}  # Starlette needs it to read an upload.


@pytest.mark.parametrize(
    ("system", "machine", "release", "has_dlib", "newest_opencv"),
    [
        ("linux", "x86_64", "6.1.0-28-amd64", True, True),
        ("linux", "aarch64", "6.6.51+rpt-rpi-v8", True, True),
        ("win32", "AMD64", "2022Server", True, True),
        ("win32", "ARM64", "11", False, True),
        ("darwin", "arm64", "24.1.0", True, True),
        ("darwin", "arm64", "23.6.0", True, False),
        ("darwin", "x86_64", "22.6.0", False, False),
        ("darwin", "x86_64", "24.1.0", False, True),
    ],
)
def test_a_platform_is_asked_only_for_what_has_a_wheel_there(
    system, machine, release, has_dlib, newest_opencv
):
    platform = {"sys_platform": system, "platform_machine": machine, "platform_release": release}
    asked = [each for each in FOR_USERS if not each.marker or each.marker.evaluate(platform)]
    assert any(each.name == "dlib-bin" for each in asked) == has_dlib
    assert all("5.1.0.95" in each.specifier for each in asked if "opencv" in each.name) == newest_opencv
