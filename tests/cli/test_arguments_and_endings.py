"""What holds for every command: how its words are read, and how it ends early."""

import errno
import io
import signal
import subprocess
import sys

import pytest
import typer
from samples import face

import demiface
from demiface import cli
from demiface.cli import arguments, layouts, output


def commands_of(group, words=()):
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from commands_of(command, (*words, name))
        else:
            yield (*words, name), command


def test_no_option_of_any_command_keeps_only_its_last_value():
    checked = set()
    for words, command in commands_of(typer.main.get_command(cli.app)):
        for option in command.params:
            if option.param_type_name == "option" and not option.multiple and not option.is_flag:
                name = option.opts[0]
                with pytest.raises(demiface.UsageError, match=f"{name}.* was given 2 times"):
                    command.make_context("demiface", [name, "1", f"{name}=2"])
                checked.add((*words, name))
    assert {("evaluate", "protocol", "--network"), ("identify", "--false-match")} < checked


def test_a_switch_may_repeat_unless_it_has_an_opposite(run, staff_of):
    assert run("list", staff_of("deep"), "--json", "--json").status == 0
    refused = run("evaluate", "protocol", "a.csv", "--aligned", "--find-faces")
    assert (refused.status, refused.err) == (
        2,
        "Error: --aligned or --find-faces was given 2 times. Give it once.\n",
    )


@pytest.mark.parametrize("experiment", ["detection", "protocol"])
def test_evaluate_advises_no_option_that_it_lacks(run, tmp_path, experiment):
    (tmp_path / "a.csv").write_text("role,name,path,truth\nenrol,Ada,a.png,\n")
    refused = run("evaluate", experiment, tmp_path / "a.csv", "--out", tmp_path / "out")
    assert (refused.status, "person" in refused.err, "--column" in refused.err) == (2, True, False)


def test_on_windows_wildcards_are_expanded_and_a_password_is_not(tmp_path, monkeypatch):
    for name in ("b[1].jpg", "b1.jpg", "a.jpg"):
        (tmp_path / name).touch()
    kept = ["rtsp://admin:pa$$%%HOME%$HOME@door/a?b", "b[1].jpg", "~Ada", "none*.png"]
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", "/home/ada")
    monkeypatch.setattr(sys, "argv", ["demiface", *kept, "?.jpg", "b[1]*", "~/photos/"])
    monkeypatch.setattr(sys, "platform", "win32")
    assert arguments.as_typed() == [*kept, "a.jpg", "b[1].jpg", "/home/ada/photos/"]


class ClosedWindowsPipe(io.StringIO):
    def write(self, text):
        raise OSError(errno.EINVAL, "Invalid argument")


@pytest.mark.parametrize(("as_json", "as_csv"), [(True, False), (False, True)])
def test_on_windows_a_closed_pipe_stops_only_a_command_that_changes_nothing(monkeypatch, as_json, as_csv):
    def print_twice(outlives_reader):
        monkeypatch.setattr(sys, "stdout", ClosedWindowsPipe())
        monkeypatch.setattr(sys, "stderr", ClosedWindowsPipe())
        with output.Printer(layouts.SEARCH, as_json, as_csv, outlives_reader) as printer:
            for _ in range(2):
                printer.add({"path": "a.jpg", "recipe": "deep", "error": None, "faces": []})
                output.say("A message.")

    silenced = []
    monkeypatch.setattr(output, "_silence", silenced.append)
    with pytest.raises(OSError, match="Invalid argument"):
        print_twice(outlives_reader=True)
    monkeypatch.setattr(sys, "platform", "win32")
    print_twice(outlives_reader=True)
    assert {sys.stdout, sys.stderr} == set(silenced)
    with pytest.raises(typer.Exit):
        print_twice(outlives_reader=False)


@pytest.mark.parametrize("asked", ["", "1"])
@pytest.mark.parametrize("kind", [TypeError, OSError, EOFError])
def test_an_unforeseen_error_is_one_line_without_a_password(monkeypatch, capsys, asked, kind):
    password = "top s@cret"

    def fail(*_, **__):
        raise kind(f"cannot open\nrtsp://admin:{password}@door/1 today")

    monkeypatch.setattr(demiface, "Gallery", fail)
    monkeypatch.setenv("DEMIFACE_TRACEBACK", asked)
    with pytest.raises(SystemExit) as ended:
        cli.main(["list", "staff.db"])
    *before, last = capsys.readouterr().err.splitlines()
    assert ended.value.code == 2
    assert f"({kind.__name__}: cannot open rtsp://(hidden) today). Please report it" in last
    assert ("DEMIFACE_TRACEBACK=1" in last) == (not asked)
    assert before[:1] == (["Traceback (most recent call last):"] if asked else [])
    assert "cret" not in "".join(before)


@pytest.mark.slow
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_a_terminated_command_leaves_no_draft(staff_of, tmp_path, number):
    program = (
        "import os, signal, sys; from demiface.cli import main\n"
        f"signal.signal({number}, signal.SIG_DFL)\n"
        "link = os.link\n"
        f"os.link = lambda a, b: signal.raise_signal({number}) if b.name == 'a.html' else link(a, b)\n"
        "main(sys.argv[1:])"
    )
    words = ["identify", staff_of("deep"), face("s10", 2), "--report", tmp_path / "a.html"]
    assert subprocess.run([sys.executable, "-c", program, *words]).returncode == 128 + number
    assert list(tmp_path.iterdir()) == []


@pytest.mark.slow
@pytest.mark.parametrize(
    ("option", "given", "written"),
    [("--report", "a.html", "a.html"), ("--pictures", ".", "2.png.png"), ("--masks", ".", "2.png.png")],
)
def test_a_drawing_replaces_an_earlier_one_and_nothing_else(run, tmp_path, option, given, written):
    words = ["check", face("s10", 2), option, tmp_path / given]
    assert [run(*words).status, run(*words).status] == [0, 0]
    assert [file.name for file in tmp_path.iterdir()] == [written]
    own = face("s10", 1).read_bytes()
    (tmp_path / written).write_bytes(own)
    refused = run(*words)
    assert (refused.status, refused.out, "left as it is" in refused.err) == (2, "", True)
    assert (tmp_path / written).read_bytes() == own


@pytest.mark.slow
@pytest.mark.parametrize("name", ["notes.txt", "scores.csv"])
def test_an_evaluation_replaces_its_own_files_and_nothing_else(run, tmp_path, name):
    rows = [f"{probe},{probe},{candidate},{int(probe == candidate)}" for probe in "ab" for candidate in "ab"]
    (tmp_path / "given.csv").write_text("\n".join(["probe,person,candidate,score", *rows, ""]))
    words = ["evaluate", "--scores", tmp_path / "given.csv", "--out", tmp_path]
    assert [run(*words).status, run(*words).status] == [0, 0]
    (tmp_path / name).write_text("My own.")
    refused = run(*words)
    assert (refused.status, f"{name} exists" in refused.err) == (2, True)
    assert (tmp_path / name).read_text() == "My own."
