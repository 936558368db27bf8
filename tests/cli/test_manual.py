"""The examples of the command's and the library's pages run, and every code is explained."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

import demiface
from demiface import demo, recipes, weights

DOCS = Path(__file__).parents[2] / "docs"
PACKAGE = Path(demiface.__file__).parent


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (DOCS / page).read_text(), re.MULTILINE | re.DOTALL)


@pytest.fixture
def sample(staff_of, tmp_path, monkeypatch):
    demo.set_up(tmp_path, recipes.load("deep"))
    shutil.copy(staff_of("deep"), tmp_path / "staff.db")
    monkeypatch.chdir(tmp_path)


def test_the_commands_run(sample, run):
    commands = [shlex.split(line) for block in blocks("commands.md", "sh") for line in block.splitlines()]
    assert len(commands) > 10
    assert [command for command in commands if run(*command[1:]).status != 0] == []


def test_the_python_runs(sample, capsys):
    exec("\n".join(blocks("python.md", "python")), {})
    assert capsys.readouterr().out.startswith("match Ada ('eyes'")


def test_every_code_is_explained():
    rooms = ("*.py", "gallery/*.py", "store/*.py", "decision/*.py", "recipes/*.py")
    source = "".join(
        path.read_text() for room in rooms for path in PACKAGE.glob(room) if path.name != "cluster.py"
    )
    codes = set(re.findall(r'(?:Problem|PhotoError|GalleryError|ModelError|UsageError)\(\s*"(\w+)",', source))
    assert {"no_face", "too_close", "no_gallery"} < codes
    assert {code for code in codes if f"`{code}`" not in (DOCS / "commands.md").read_text()} == set()


def test_the_models_hashes_are_the_ones_that_are_checked():
    for model in (weights.YUNET, weights.SFACE):
        assert re.search(
            f"{model.name}.*{model.repository}.*{model.sha256}", (DOCS / "gallery.md").read_text()
        )
