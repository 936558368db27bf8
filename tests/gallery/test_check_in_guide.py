"""The check-in guide's commands run, and so do those of its systemd units."""

import re
import shlex
from pathlib import Path

import pytest
import uvicorn
from certificates import self_signed
from manual import blocks
from webhook_receiver import SECRET, receiving

from demiface.gallery.check_ins.forwarding import Forwarder

pytestmark = pytest.mark.slow


@pytest.fixture
def followed(sample, run):
    """What each of the guide's commands gave."""
    Path("staff.csv").write_text(blocks("check-in.md", "csv")[0])
    lines = [line for block in blocks("check-in.md", "sh") for line in block.splitlines()]
    done = [run(*shlex.split(line)[1:]) for line in lines]
    assert [one.err for one in done if one.status] == []
    return done


def test_the_guide_leads_from_a_list_to_who_is_in(followed):
    present = followed[2].out
    assert "004205" in present and "Grace Hopper" in present and len(present.splitlines()) == 3


def test_the_units_commands_run(followed, run, monkeypatch):
    units = "".join(blocks("check-in.md", "ini"))
    values = {"%i": "Back", "${DIRECTION}": "out", "0.0.0.0": "127.0.0.1", "8000": "0"}
    commands = [
        [values.get(word, word) for word in line.split()[1:]] for line in re.findall("ExecStart=(.*)", units)
    ]
    assert [command[0] for command in commands] == ["serve", "watch", "forward"]
    self_signed(Path.cwd())
    monkeypatch.setattr(uvicorn.Server, "run", lambda *_: None)
    monkeypatch.setattr(Forwarder, "run", lambda forwarder, **_: forwarder.deliver_next())
    with receiving() as receiver:
        for name, value in ("SOURCE", "door.mp4"), ("WEBHOOK_URL", receiver.url), ("WEBHOOK_SECRET", SECRET):
            monkeypatch.setenv(f"DEMIFACE_{name}", value)
        assert [done.err for done in (run(*command) for command in commands) if done.status] == []
    assert [entry["door"] for entry in receiver.accepted] == ["Front"]
    assert run("log", "desk.db", "--json").lines[-1]["door"] == "Back"
