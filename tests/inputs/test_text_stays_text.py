import csv
import io
import os
import shutil

import pytest
from samples import PEOPLE, face

import demiface

NAMES = [
    "<img onerror=alert(1) src=x>",
    "=1+1",
    "../x",
    "[bold]Ada[/bold] :smile:",
    "O'Neil; DROP TABLE people",
    "%s {0} \\n",
]


@pytest.fixture
def gallery(own_staff):
    with demiface.Gallery(own_staff) as opened:
        for old, new in zip(PEOPLE, NAMES, strict=True):
            opened.rename(old, new)
    return own_staff


def searched():
    return [face(who, 2) for who in PEOPLE]


def test_the_terminal_and_json_show_names_as_typed(run, gallery):
    for output in (run("list", gallery).out, run("identify", gallery, *searched()).out):
        assert [name for name in NAMES if name not in output] == []
    assert [
        line["faces"][0]["person"] for line in run("identify", gallery, *searched(), "--json").lines
    ] == NAMES
    for name in NAMES:
        assert name in run("remove", gallery, name).err
        assert name in run("remove", gallery, name).err, "and in the error"


@pytest.mark.parametrize("command", ["list", "identify"])
def test_a_spreadsheet_runs_no_formula(run, gallery, command):
    output = run(command, gallery, *(searched() if command == "identify" else []), "--csv").out
    rows = list(csv.DictReader(io.StringIO(output)))
    assert {row["person"] for row in rows} == {*NAMES, "'=1+1"} - {"=1+1"}
    assert not any(cell.startswith("=") for row in rows for cell in row.values())


@pytest.mark.slow
def test_a_name_chooses_no_path_and_is_no_markup(run, gallery, tmp_path):
    out = tmp_path / "out" / "deep"
    out.mkdir(parents=True)
    for number, photo in enumerate(searched()):
        shutil.copy(photo, out.parent / f"{number}.png")
    before = set(tmp_path.rglob("*"))
    run("identify", gallery, out.parent, "--pictures", out, "--report", out / "report.html")
    assert set(tmp_path.rglob("*")) - before == {
        out / "report.html",
        *(out / f"{n}.png.png" for n in range(6)),
    }
    page = (out / "report.html").read_text()
    assert "<img onerror" not in page
    assert "&lt;img onerror" in page


def test_a_file_name_cannot_steer_the_terminal(run, own_staff, tmp_path):
    folder = tmp_path / "photos"
    folder.mkdir()
    try:
        shutil.copy(face("s5", 2), folder / os.fsdecode(b"a\x1b[2J\nb\xe9.png"))
    except OSError:
        pytest.skip("this file system takes only UTF-8 names")
    assert r"a\x1b[2J\nb\udce9.png" in run("identify", own_staff, folder).out
    assert os.fsencode(run("enrol", own_staff, folder, "--name", "s5", "--json").lines[0]["path"]).endswith(
        b"b\xe9.png"
    )
    assert "\x1b" not in run("list", own_staff).out
