import re
import shlex
from pathlib import Path

import pytest
from manual import DOCS, blocks


@pytest.mark.slow
def test_the_commands_run(sample, run):
    commands = [shlex.split(line) for block in blocks("../README.md", "sh") for line in block.splitlines()]
    assert [run(*command[1:]).status for command in commands] == [0, 0, 0, 0, 0]
    assert Path("report.html").exists()


@pytest.mark.slow
def test_the_python_runs(sample, capsys):
    exec("\n".join(blocks("../README.md", "python")), {})
    assert capsys.readouterr().out.startswith("match s10 ('eyes'")


def anchors(page):
    headings = re.findall(r"^#+ (.+)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_every_link_between_pages_leads_somewhere():
    broken = []
    for page in [*DOCS.rglob("*.md"), *DOCS.parent.glob("*.md")]:
        for path, anchor in re.findall(
            r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")
        ):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append((page.name, path, anchor))
    assert broken == []


@pytest.mark.slow
def test_the_pipelines_example_runs(sample):
    exec("\n".join(blocks("architecture.md", "python")), scope := {})
    assert scope["template"].face.quality.usable
