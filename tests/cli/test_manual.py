"""The examples of the command's and the library's pages run, and every code is explained."""

import re
import shlex
from pathlib import Path

import pytest
from manual import DOCS, blocks

import demiface
from demiface.models import weights

pytestmark = pytest.mark.slow

PACKAGE = Path(demiface.__file__).parent


def test_the_commands_run(sample, run):
    commands = [shlex.split(line) for block in blocks("commands.md", "sh") for line in block.splitlines()]
    assert len(commands) > 10
    assert [command for command in commands if run(*command[1:]).status != 0] == []


def test_the_staff_lists_examples_run(sample, run):
    Path("staff.csv").write_text(blocks("staff-list.md", "csv")[0], encoding="utf-8")
    commands = [shlex.split(line) for block in blocks("staff-list.md", "sh") for line in block.splitlines()]
    assert len(commands) > 3
    assert [command for command in commands if run(*command[1:]).status != 0] == []
    exec("\n".join(blocks("staff-list.md", "python")), {})


def test_the_intake_runs(sample, run, capsys):
    commands = [shlex.split(line) for line in blocks("enrolment.md", "sh")[0].splitlines()]
    verified, tried, enrolled, listed = (run(*command[1:]) for command in commands)
    assert [done.status for done in (verified, tried, enrolled, listed)] == [0] * 4
    assert tried.lines[0]["warnings"][0]["other"] == "s10"
    assert "004205 s10 --merge" in listed.err
    exec("\n".join(blocks("enrolment.md", "python")), {})
    assert "Ada s22" in capsys.readouterr().out


def test_the_python_runs(sample, capsys):
    exec("\n".join(blocks("python.md", "python")), {})
    assert capsys.readouterr().out.startswith("match Ada ('eyes'")


def test_every_code_is_explained():
    rooms = ("*.py", "gallery/**/*.py", "io/*.py", "scoring/*.py", "pipeline/*.py", "executors/*.py")
    source = "".join(
        path.read_text()
        for room in rooms
        for path in PACKAGE.glob(room)
        if path.name not in ("dask_cluster.py", "watcher.py")
    )
    codes = set(
        re.findall(
            r'(?:Problem|_inconclusive|_no_match|PhotoError|GalleryError|ModelError|UsageError)\(\s*"(\w+)",',
            source,
        )
    )
    assert {"no_face", "too_close", "no_gallery"} < codes
    assert {code for code in codes if f"`{code}`" not in (DOCS / "commands.md").read_text()} == set()


def test_the_models_hashes_are_the_ones_that_are_checked():
    for model in (weights.YUNET, weights.SFACE):
        assert re.search(
            f"{model.name}.*{model.repository}.*{model.sha256}", (DOCS / "networks.md").read_text()
        )
