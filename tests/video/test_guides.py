"""The examples of the check-in guide and of the video page run, and so does the demo's clip."""

import re
import shlex
from pathlib import Path

import pytest
from manual import DOCS, blocks

import demiface


def run_all(run, page):
    done = [run(*shlex.split(line)[1:]) for block in blocks(page, "sh") for line in block.splitlines()]
    assert done and [one.err for one in done if one.status] == []
    return done


@pytest.mark.slow
def test_the_video_page_runs(sample, run, capsys):
    run_all(run, "video.md")
    exec("\n".join(blocks("video.md", "python")), {})
    assert capsys.readouterr().out.startswith("s5 0.4")


def test_every_code_of_video_is_explained():
    source = "".join(path.read_text() for path in Path(demiface.__file__).parent.glob("video/**/*.py"))
    codes = set(re.findall(r'(?:Problem|VideoError)\(\s*"(\w+)",', source))
    assert "cut_short" in codes
    assert {code for code in codes if f"`{code}`" not in (DOCS / "video.md").read_text()} == set()


@pytest.mark.parametrize("recipe", ["deep", "classic"])
@pytest.mark.slow
def test_the_demo_checks_its_clips_people_in(run, recipe):
    done = run("demo", "--recipe", recipe, "--json")
    assert all("faces" in line for line in done.lines)
    assert re.search("In the clip, [2-4] of 4 enrolled people were named, and 0 other", done.err)
    assert "the real turn was checked in and the print was refused" in done.err
    assert done.err.rstrip().endswith("face_recognition_sface_2021dec_int8bq.onnx") == (recipe == "classic")
