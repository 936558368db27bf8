"""Photos that get a clear refusal, while the batch goes on."""

import json
import os
import platform
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from photo_files import claiming, jpeg
from samples import PEOPLE, blank, encoded, face, people_folder, portrait, scene

import demiface
from demiface.io import sources

REFUSED = {
    "a-empty.jpg": "empty_file",
    "b-cut-short.jpg": "damaged",
    "c-text.jpg": "not_an_image",
    "d-broken-link.jpg": "not_found",
    "e-link-to-itself.jpg": "not_found",
    "f-too-many-pixels.png": "too_large",
    "g-unreadable.jpg": "unreadable",
    "h-pipe.jpg": "unreadable",
    "i-postscript.jpg": "not_an_image",
    "j-faceless.png": "no_face",
}


@pytest.fixture
def mixed(tmp_path, monkeypatch):
    folder = tmp_path / "mixed"
    folder.mkdir()
    photo = jpeg(portrait("s22"))
    contents = {
        "a-empty.jpg": b"",
        # The whole face lies before the cut.
        "b-cut-short.jpg": photo[:-150],
        "c-text.jpg": b"<html>404</html>",
        "f-too-many-pixels.png": claiming(40_000, 40_000),
        "g-unreadable.jpg": photo,
        "i-postscript.jpg": b"%!PS-Adobe-3.0 EPSF-3.0\n%%BoundingBox: 0 0 9 9\n",
        "j-faceless.png": encoded(blank()),
        "z-good.jpg": photo,
    }
    for name, content in contents.items():
        (folder / name).write_bytes(content)
    (folder / "d-broken-link.jpg").symlink_to("gone.jpg")
    (folder / "e-link-to-itself.jpg").symlink_to("e-link-to-itself.jpg")
    os.mkfifo(folder / "h-pipe.jpg")
    really_open = Path.open

    def open_as_a_user(path, *arguments, **options):  # root may read anything
        if path.name == "g-unreadable.jpg":
            raise PermissionError(13, "Permission denied")
        return really_open(path, *arguments, **options)

    monkeypatch.setattr(Path, "open", open_as_a_user)
    return folder


@pytest.mark.parametrize("command", ["identify", "check", "enrol"])
def test_the_command_names_each_cause_and_goes_on(run, staff, recipe_name, mixed, tmp_path, command):
    arguments = {"identify": [staff], "check": [], "enrol": [tmp_path / "new.db", "--name", "Ada"]}[command]
    done = run(command, *arguments, mixed, "--json", "--recipe", recipe_name)
    *bad, good = done.lines
    assert done.status == 1
    assert {Path(line["path"]).name: line["error"]["code"] for line in bad} == REFUSED
    assert all(line["faces"] == [] and line["recipe"] == recipe_name for line in bad)
    assert (good["error"], len(good["faces"])) == (None, 1)


@pytest.mark.slow
def test_the_library_raises_for_one_photo_and_goes_on_in_a_batch(staff, mixed):
    with demiface.Gallery(staff) as gallery:
        assert [line.error and line.error.code for line in gallery.identify_all(mixed)] == [
            *REFUSED.values(),
            None,
        ]
        assert gallery.identify(mixed / "j-faceless.png") == []
        for name, code in list(REFUSED.items())[:-1]:
            with pytest.raises(demiface.PhotoError, match=name) as refusal:
                gallery.identify(mixed / name)
            assert refusal.value.code == code


def test_the_table_names_the_file_and_the_cause(run, staff_of, tmp_path):
    done = run("identify", staff_of("deep"), tmp_path / "typo.jpg", face("s5", 2))
    assert done.status == 1
    assert "typo.jpg" in done.out.splitlines()[1]
    assert "no such file" in done.out.splitlines()[1]


@pytest.mark.slow
def test_clutter_is_passed_over_and_a_loop_ends(run, tmp_path):
    people = people_folder(tmp_path / "people", ["s5", "s22"], [1])
    shutil.copy(face("s10", 1), people / "Dr. Who.PNG")
    for folder in (people, people / "s5"):
        for name in (".DS_Store", "Thumbs.db", "._1.png", "notes.txt", "desktop.ini", "README"):
            (folder / name).write_bytes(b"\0\5\26\7 not a photo")
        (folder / "notes.md").write_text("P1 is the first person, and BM the second.")
        (folder / "BMI.txt").write_text("BMI of everyone who came to the gym in the last week of March")
    people_folder(people / "__MACOSX", ["s11"], [1])
    people_folder(tmp_path / "outside", ["s12"], [1])
    (people / "s5" / "up").symlink_to("..")
    (people / "s5" / "far-up").symlink_to("../..")
    (people / "s5" / "here").symlink_to(".")
    (people / "s12").symlink_to(tmp_path / "outside" / "s12")
    (tmp_path / "outside" / "s12" / "back").symlink_to(people)

    done = run("enrol", tmp_path / "a.db", people, "--json")
    assert (done.status, [line["person"] for line in done.lines]) == (0, ["Dr. Who", "s12", "s22", "s5"])
    assert [name for name, _ in sources.people_in(people)] == ["Dr. Who", "s12", "s22", "s5"]


def test_a_folder_without_photos_is_not_a_success(run, staff_of, tmp_path):
    done = run("identify", staff_of("deep"), tmp_path)
    assert (done.status, done.out) == (2, "")
    assert "no photos" in done.err


@pytest.mark.parametrize("size", [(1, 1), (2, 500), (40_000, 3), (7, 9)])
def test_a_speck_or_a_sliver_has_no_face(recipe_name, size):
    assert demiface.check(encoded(scene(size)), recipe=recipe_name) == []


def test_a_row_or_a_folder_that_gives_nobody_is_named(run, tmp_path):
    people = people_folder(tmp_path / "people", ["s5"], [1])
    (people / "Bob").mkdir()
    (people / "Bob" / "portrait.docx").write_bytes(b"PK")
    assert "Bob holds no photos" in run("enrol", tmp_path / "a.db", people).err
    (people / "list.csv").write_text("person,path\nBob,\n,s5/1.png\ns5,s5/1.png\n")
    lines = run("enrol", tmp_path / "a.db", people / "list.csv", "--json").lines
    assert [line["error"] and line["error"]["code"] for line in lines] == ["not_found", "bad_name", None]
    assert lines[0]["path"].endswith("list.csv, line 2")


def crowd(faces):
    return scene(
        (1320, 1400), *((face(PEOPLE[n % 6], 2), 120 * (n % 11), 140 * (n // 11), 1) for n in range(faces))
    )


@pytest.mark.slow
def test_a_hundred_faces_are_within_the_limit(models):
    assert len(demiface.check(crowd(100))) == 100


@pytest.mark.skipif(sys.platform != "linux", reason="caps a process's memory")
@pytest.mark.slow
def test_what_is_past_a_limit_is_refused_within_little_memory_and_time(models, tmp_path):
    import resource

    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (1200 * 2**20,) * 2)
        resource.setrlimit(resource.RLIMIT_CPU, (30, 30))

    folder = tmp_path / "photos"
    folder.mkdir()
    (folder / "1.png").write_bytes(claiming(15_812, 15_812))
    (folder / "2.png").write_bytes(claiming(2**31 - 1, 2**31 - 1))
    with (folder / "3.jpg").open("wb") as sparse:
        sparse.truncate(5 * 10**9)
    crowd(110).save(folder / "4.png")
    command = [sys.executable, "-m", "demiface", "check", folder, "--json"]
    environment = os.environ | {"OPENCV_FOR_THREADS_NUM": "2"}
    done = subprocess.run(command, capture_output=True, preexec_fn=cap, env=environment, timeout=120)
    errors = [json.loads(line)["error"] for line in done.stdout.splitlines()]
    assert (done.returncode, done.stderr) == (1, b"")
    assert [error["code"] for error in errors] == ["too_large"] * 3 + ["too_many_faces"]
    assert all("limit" in error["message"] for error in errors)


def test_a_phones_200_megapixels_are_within_the_limit():
    with pytest.raises(demiface.PhotoError) as refusal:
        sources.read(claiming(16_320, 12_240))
    assert refusal.value.code == "damaged", "it got as far as decoding"


@pytest.mark.parametrize(
    "name", ["", " ", "\u200b", "x" * 201, "é" * 10**6, "a\x1b[2Jb", "a\u202eb", "caf\udce9"], ids=range(8)
)
def test_a_name_that_cannot_be_stored_is_refused_before_a_file_is_made(run, tmp_path, name):
    done = run("enrol", tmp_path / "a.db", face("s5", 1), "--name", name)
    assert done.status == 2
    assert done.err.startswith("Error: The name")
    with pytest.raises(demiface.UsageError):
        demiface.Gallery(tmp_path / "a.db").enrol(name, face("s5", 1))
    assert not list(tmp_path.iterdir())


def test_a_bad_name_in_a_batch_refuses_only_its_photos(models):
    pairs = [("x" * 201, face("s5", 1)), ("x" * 200, face("s22", 1))]
    assert [line.error and line.error.code for line in demiface.Gallery(None).enrol_all(pairs)] == [
        "bad_name",
        None,
    ]


@pytest.mark.parametrize("size", [(1, 1_000_000), (1_000_000, 1), (1, 200_000_000), (65_536, 600)])
def test_a_side_past_the_limit_is_refused_from_the_header(size):
    with pytest.raises(demiface.PhotoError, match="65,535") as refusal:
        sources.read(claiming(*size))
    assert refusal.value.code == "too_large"


MEGABYTES_USED = """
import sys, demiface
from pathlib import Path

def megabytes(field):
    return int(Path("/proc/self/status").read_text().partition(field + ":")[2].split()[0]) // 1024

small, *photos = sys.argv[1:]
list(demiface.check_all([small] * 4))
before = megabytes("VmRSS")
assert all(line.error is None or line.error.code == "no_face" for line in demiface.check_all(photos))
print(megabytes("VmHWM") - before, megabytes("VmRSS") - before)
"""


def megabytes_used(*photos):
    """By how much a process grows at most, and how much of that it keeps."""
    command = [sys.executable, "-c", MEGABYTES_USED, face("s5", 1), *photos]
    environment = os.environ | {"OPENCV_FOR_THREADS_NUM": "2"}
    return map(int, subprocess.run(command, capture_output=True, check=True, env=environment).stdout.split())


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.slow
def test_no_shape_within_the_limits_takes_much_memory(models, tmp_path):
    for size in [(1, 65_535), (65_535, 1), (40, 65_535)]:
        scene(size).save(tmp_path / "sliver.png")
        peak, _ = megabytes_used(tmp_path / "sliver.png")
        assert peak < 400, size


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="other allocators decide for themselves")
@pytest.mark.slow
def test_the_memory_of_large_photos_is_given_back(models, tmp_path):
    scene((4000, 3000), (face("s22", 2), 1500, 900, 10)).save(tmp_path / "large.jpg")
    peak, kept = megabytes_used(*[tmp_path / "large.jpg"] * 4)
    assert kept < 60 < peak
