import csv
import io
import json
import os
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
import typer.main
from PIL import Image
from samples import PEOPLE, STRANGERS, blank, covered, face, people_folder, scene

import demiface
from demiface import cli


def saved(path, picture):
    path.parent.mkdir(parents=True, exist_ok=True)
    (Image.fromarray(picture) if isinstance(picture, np.ndarray) else picture).save(path)
    return path


def test_help_imports_nothing_heavy():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "demiface", "--help"],
        capture_output=True,
        text=True,
        check=True,
    )
    imported = {line.rpartition("|")[2].strip().partition(".")[0] for line in done.stderr.splitlines()}
    assert "typer" in imported
    heavy = {
        "numpy",
        "cv2",
        "PIL",
        "dlib",
        "numba",
        "scipy",
        "sklearn",
        "matplotlib",
        "onnx",
        "huggingface_hub",
        "fastapi",
        "dask",
        "rich",
    }
    assert imported & heavy == set()


@pytest.mark.parametrize("command", typer.main.get_command(cli.app).commands)
def test_every_commands_help_has_an_example(run, command):
    done = run(command, "--help")
    assert done.status == 0
    assert f"demiface {command.replace('enroll', 'enrol')}" in done.out.partition("\n")[2]


def test_the_lines_of_json_have_their_documented_shape(run, staff_of, tmp_path):
    photo = saved(tmp_path / "a.png", covered(face("s22", 2), "mask"))
    (line,) = run("identify", staff_of("deep"), photo, "--json").lines
    (found,) = line.pop("faces")
    assert line == {"path": str(photo), "recipe": "deep", "error": None}
    assert list(found) == [
        "box",
        "outcome",
        "person",
        "label",
        "reason",
        "threshold",
        "candidates",
        "occlusion",
        "quality",
    ]
    assert (found["outcome"], found["person"], found["reason"]) == ("match", "s22", None)
    assert [type(edge) for edge in found["box"]] == [int] * 4
    assert [list(candidate) for candidate in found["candidates"]] == [["person", "label", "score"]] * 3
    assert list(found["occlusion"]) == ["covered", "fraction", "parts", "unseen"]
    assert found["occlusion"]["covered"] is True

    bare = {key: found[key] for key in ("box", "occlusion", "quality")}
    assert run("check", photo, "--json").lines == [line | {"faces": [bare]}]
    enrolled = {
        "faces": [bare],
        "person": "Ada",
        "label": None,
        "person_id": 1,
        "id": 1,
        "added": True,
        "warnings": [],
    }
    assert run("enrol", tmp_path / "a.db", photo, "--name", "Ada", "--json").lines == [line | enrolled]


def test_a_table_and_a_sheet_hold_a_row_for_each_face(run, staff_of, tmp_path):
    pair = saved(
        tmp_path / "pair.png", scene((460, 260), (face("s22", 2), 10, 10, 2), (face("s35", 2), 250, 10, 1.6))
    )
    photos = (pair, saved(tmp_path / "wall.png", blank()))
    heading, *rows = run("identify", staff_of("deep"), *photos).out.splitlines()
    outcomes = [row[heading.index("outcome") : heading.index("score")].split() for row in rows]
    assert outcomes == [["match", "s22"], ["no", "match"], ["no", "face"]]
    sheet = csv.DictReader(io.StringIO(run("identify", staff_of("deep"), *photos, "--csv").out))
    cells = [(row["outcome"], row["person"], row["error"]) for row in sheet]
    assert cells == [("match", "s22", ""), ("no_match", "", ""), ("", "", "no_face")]


def test_a_long_table_streams_in_the_same_columns(capsys):
    table = cli.output.Table(("name", "number"))
    for number in range(250):
        table.add(["山田" if number % 2 else "Ada", str(number)])
    assert capsys.readouterr().out.splitlines()[-2:] == ["Ada   248", "山田  249"]


@pytest.mark.slow
def test_verify_succeeds_only_on_a_match(run, staff, recipe_name, tmp_path):
    wall, ada, recipe = saved(tmp_path / "wall.png", blank()), face("s22", 1), ("--recipe", recipe_name)
    for known, option in ((ada, recipe), (staff, ("--name", "s22"))):
        photos = (face("s22", 3), face("s35", 1), wall, tmp_path / "missing.png")
        runs = [run("verify", known, photo, "--json", *option) for photo in photos]
        assert [done.status for done in runs] == [0, 3, 3, 3]
        assert [[line["path"] for line in done.lines] for done in runs] == [[str(photo)] for photo in photos]
        (candidate,) = runs[1].lines[0]["faces"][0]["candidates"]
        assert candidate["person"] == (str(ada) if known is ada else "s22")
    first_bad = run("verify", wall, ada, "--json", *recipe)
    assert (first_bad.status, "wall.png" in first_bad.lines[0]["error"]["message"]) == (3, True)


@pytest.mark.slow
def test_frames_need_together_and_share_a_decision(run, staff_of, tmp_path):
    frames = [face("s22", 2), face("s22", 4), saved(tmp_path / "wall.png", blank())]
    done = run("identify", staff_of("deep"), *frames, "--together", "--json")
    first, second, third = done.lines
    assert (done.status, first["faces"][0]["person"], third["error"]["code"]) == (1, "s22", "no_face")
    assert first["faces"][0]["candidates"] == second["faces"][0]["candidates"]
    assert run("verify", face("s22", 1), *frames).status == 2
    assert run("verify", face("s22", 1), *frames[:2], "--together").status == 0
    done = run("verify", staff_of("deep"), *frames, "--together", "--name", "s22", "--json")
    assert (done.status, [line["path"] for line in done.lines]) == (1, [str(frames[1])])
    assert "wall.png" in done.err


def test_the_gate_passes_only_one_clear_whole_face(run, tmp_path):
    clear = Image.open(face("s22", 2))
    pictures = {
        None: clear,
        "covered": covered(face("s22", 2), "mask"),
        "several_faces": scene((460, 260), (face("s22", 2), 10, 10, 2), (face("s35", 2), 250, 10, 1)),
        "cut_off": scene((184, 152), (face("s22", 2), 0, 0, 2)),
        "no_face": blank(),
    }
    photos = [saved(tmp_path / f"{number}.png", picture) for number, picture in enumerate(pictures.values())]
    done = run("check", *photos, "--require-clear", "--json")
    assert [line["reason"] and line["reason"]["code"] for line in done.lines] == list(pictures)
    assert (done.status, [line["passed"] for line in done.lines]) == (3, [True] + [False] * 4)
    assert run("check", photos[0], "--require-clear").status == 0
    assert run("check", photos[1]).status == 0


@pytest.mark.slow
def test_masks_overwrite_neither_each_other_nor_become_photos(run, tmp_path):
    for folder, kind in (("monday", "mask"), ("tuesday", "sunglasses")):
        saved(tmp_path / folder / "a.jpg", covered(face("s22", 2), kind))
    masks = tmp_path / "monday" / "masks"
    for _ in range(2):
        done = run("check", tmp_path / "monday", tmp_path / "tuesday", "--masks", masks, "--json")
        assert (done.status, len(done.lines)) == (0, 2)
    heights = [np.nonzero(Image.open(masks / name))[0].mean() for name in ("a.jpg.png", "a.jpg.2.png")]
    assert heights[0] > 70 > heights[1]


def test_a_csv_names_people_and_paths_beside_it(run, tmp_path):
    people_folder(tmp_path / "photos", ["s10", "s22"], [1])
    (tmp_path / "staff.csv").write_text(
        '\ufeffPath;Person\r\nphotos\\s10\\1.png;"Lovelace; Ada"\r\nphotos/s22/1.png;007\r\ngone.png;Bob\r\n'
    )
    done = run("enrol", tmp_path / "a.db", tmp_path / "staff.csv", "--json")
    assert [(line["person"], line["added"]) for line in done.lines] == [
        ("Lovelace; Ada", True),
        ("007", True),
        ("Bob", False),
    ]
    assert done.status == 1
    assert run("remove", tmp_path / "a.db", "007").status == 0


@pytest.mark.slow
def test_a_folder_of_people_leaves_no_file_behind(run, tmp_path, monkeypatch):
    monkeypatch.chdir(people_folder(tmp_path, ["s10", "s22"], [1]))
    before = set(tmp_path.rglob("*"))
    assert run("identify", ".", face("s22", 2), "--json").lines[0]["faces"][0]["person"] == "s22"
    assert run("verify", ".", face("s22", 2), "--name", "s22").status == 0
    assert set(tmp_path.rglob("*")) == before


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["enrol", "new.db", "a.png"], "--name"),
        (["enrol", "new.db", "typo/"], "typo"),
        (["enrol", "new.db", ""], "no folder"),
        (["identify", "", "a.png"], "not a demiface gallery"),
        (["identify", "staff.db", "a.png", "--false-match", "1"], "between 0 and 1"),
        (["identify", "staff.db", "a.png", "--json", "--csv"], "not both"),
        (["identify", "staff.db", "a.png", "--face", "left"], "central"),
        (["identify", "a.png", "staff.db"], "not a demiface gallery"),
        (["verify", "staff.db", "a.png"], "--name"),
        (["verify", "staff.db", "a.png", "--name", "Nobody"], "Nobody"),
        (["check", "a.png", "--masks", "a.png"], "a.png"),
        (["rename", "staff.db", "s5", "s6"], "--merge"),
        (["calibrate", "staff.db"], "--reset"),
    ],
)
def test_bad_usage_names_the_cause_and_changes_nothing(run, own_staff, monkeypatch, arguments, cause):
    monkeypatch.chdir(own_staff.parent)
    shutil.copy(face("s5", 1), "a.png")
    before = own_staff.read_bytes()
    done = run(*arguments)
    assert (done.status, done.out) == (2, "")
    assert cause in done.err
    assert (own_staff.read_bytes(), len(list(own_staff.parent.iterdir()))) == (before, 2)


@pytest.mark.slow
@pytest.mark.skipif(os.name != "posix", reason="needs a pseudo-terminal")
def test_a_terminal_gets_a_progress_bar_and_the_output_only_json(models, tmp_path):
    (reader, terminal), shown = os.openpty(), b""
    command = [sys.executable, "-m", "demiface", "check", *[face("s22", 1)] * 12, "--json"]
    with (
        (tmp_path / "lines").open("w") as lines,
        subprocess.Popen(
            command, stdout=lines, stderr=terminal, env=os.environ | {"TERM": "xterm"}
        ) as process,
    ):
        os.close(terminal)
        # The bar is redrawn as time passes, so a terminal that nobody read would fill up and block it.
        with suppress(OSError):  # on Linux, this is how the terminal ends
            while more := os.read(reader, 4096):
                shown += more
    os.close(reader)
    assert process.returncode == 0 and b"Checking" in shown
    assert len([json.loads(line) for line in (tmp_path / "lines").read_text().splitlines()]) == 12


@pytest.mark.slow
def test_the_demo_names_covered_people_and_no_stranger(run, recipe_name, tmp_path):
    done = run("demo", "--recipe", recipe_name, "--json", "--keep", tmp_path / "kept")
    names = {Path(line["path"]).name.partition("-drawn-")[::2]: line["faces"][0] for line in done.lines}
    assert (done.status, len(names)) == (0, 3 * len(PEOPLE + STRANGERS))
    assert all(found["person"] in (who, None) for (who, _), found in names.items())
    right = sum(found["person"] == who for (who, _), found in names.items())
    assert right >= 14
    assert sum(found["occlusion"]["covered"] for found in names.values()) >= 20
    assert f"{right} got the right name" in done.err
    assert "AT&T Laboratories Cambridge" in done.err
    assert len(demiface.Gallery(tmp_path / "kept" / "staff.db")) == 6
    assert run("demo", "--keep", tmp_path / "kept").status == 2
