"""The examples of the pages on explanations and the service run, and every refusal is explained."""

import json
import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest
from manual import DOCS, blocks

from demiface import service
from web.serving import TOKEN, serving


@pytest.mark.slow
def test_the_explanations_are_drawn(sample, run):
    (commands,), (program,) = blocks("explanations.md", "sh"), blocks("explanations.md", "python")
    assert [run(*shlex.split(line)[1:]).status for line in commands.splitlines()] == [0, 0]
    exec(program, {})
    assert len(list(Path("why").iterdir())) == len(list(Path("door").iterdir()))
    assert "Front door" in Path("door.html").read_text(encoding="utf-8")
    assert Path("why.png").exists()


@pytest.mark.slow
@pytest.mark.skipif(not (shutil.which("curl") and shutil.which("sh")), reason="needs curl and sh")
def test_the_requests_are_answered(sample):
    (script,) = blocks("service.md", "sh")
    with serving("staff.db") as client:
        script = script.replace("127.0.0.1:8000", f"127.0.0.1:{client.base_url.port}").replace(
            "\n", "; echo\n"
        )
        environment = os.environ | {"DEMIFACE_TOKEN": TOKEN, "no_proxy": "*"}
        printed = subprocess.run(["sh", "-ec", script], env=environment, capture_output=True, check=True)
    identified, verified, compared, enrolled, labelled, found = map(
        json.loads, printed.stdout.split(b"\n")[1:-1]
    )
    assert identified["faces"][0]["person"] == verified["faces"][0]["person"] == "s10"
    assert compared["faces"][0]["outcome"] == "match"
    assert found == [labelled] and labelled["label"] == "Grace Hopper"
    assert (enrolled["person"], enrolled["added"]) == ("Ada", True)


def test_every_refusal_is_explained():
    source = "".join(path.read_text(encoding="utf-8") for path in Path(service.__file__).parent.rglob("*.py"))
    codes = set(re.findall(r'Refusal\(\s*[\w.]+,\s*"(\w+)"', source))
    assert {"busy", "wrong_host", "no_such_route"} < codes
    page = (DOCS / "service.md").read_text(encoding="utf-8")
    assert {code for code in codes if f"`{code}`" not in page} == set()
