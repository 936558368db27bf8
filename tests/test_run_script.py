"""run.py, without the install itself, which .ci/installs runs."""

import sys

import pytest

import run as script
from demiface.errors import missing_extra


@pytest.mark.parametrize(
    ("words", "extras"),
    [
        ("demo", ()),
        ("identify serve door", ()),
        ("serve staff.db", ("serve",)),
        ("identify staff.db door --cluster tcp://127.0.0.1:8786", ("cluster",)),
        ("evaluate a.csv --cluster=tcp://127.0.0.1:8786", ("cluster",)),
    ],
)
def test_a_command_gets_the_extra_that_it_needs(monkeypatch, words, extras):
    done = []
    monkeypatch.setenv("PATH", "")
    monkeypatch.setattr(script, "set_up", lambda *asked: done.append(asked))
    monkeypatch.setattr(script, "hand_over", done.append)
    script.main(words.split())
    assert done == [extras, [script.PYTHON, "-m", "demiface", *words.split()]]


def test_the_quick_tier_leaves_out_the_slow_tests(monkeypatch, tmp_path, capfd):
    file = tmp_path / "test_two.py"
    file.write_text(
        "import pytest\ndef test_quick(): pass\n@pytest.mark.slow\ndef test_slow(): assert False\n"
    )
    monkeypatch.setenv("PATH", "")
    monkeypatch.setattr(script, "PYTHON", sys.executable)
    monkeypatch.setattr(script, "set_up", lambda *_: None)
    assert script.main(["test", "--quick", "--rootdir", str(tmp_path), str(file)]) == 0
    assert "1 passed, 1 deselected" in capfd.readouterr().out


def test_a_missing_extra_is_to_be_installed_into_the_running_python(monkeypatch):
    monkeypatch.setattr(sys, "executable", "/my apps/python")
    assert str(missing_extra("It needs more.", "serve")).endswith(
        '"/my apps/python" -m pip install ".[serve]"'
    )
