"""What the command says and does when something is in the way."""

import base64
import os
import shutil
import subprocess
import sys

import pytest
from gallery_checks import cited, refusal
from samples import covered, encoded, face, people_folder

import demiface

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("name", ["O'Neil; x", "-rf", "$HOME"])
def test_the_commands_that_a_message_cites_work_as_printed(run, own_staff, name):
    gallery = own_staff.rename(own_staff.with_name("the staff.db"))
    for way_out, photos in ((1, 3), (0, 4)):
        (line,) = run("enrol", gallery, face("s22", 2), f"--name={name}", "--json").lines
        assert run(*cited(line["warnings"][0]["message"])[way_out]).status == 0
        with demiface.Gallery(gallery) as opened:
            assert (name in opened, len(opened.person("s22").photos)) == (False, photos)
    for arguments in (("rename", gallery, "s5", "s6"), ("remove", gallery, "Nobody")):
        assert run(*cited(run(*arguments).err)[0]).status == 0


def test_the_library_cites_no_command_and_no_flag(own_staff):
    with demiface.Gallery(own_staff) as gallery:
        messages = [
            refusal(gallery.rename, "s5", "s6").message,
            refusal(gallery.remove, "Nobody").message,
            refusal(gallery.enrol_folder, face("s5", 1)).message,
            refusal(demiface.Gallery, own_staff, recipe="classic").message,
            gallery.enrol("Twice", face("s22", 2)).warnings[0].message,
        ]
    assert [message for message in messages if " --" in message or "`demiface" in message] == []


def test_a_gate_passes_no_folder_with_a_file_that_it_has_not_judged(run, tmp_path):
    shutil.copy(face("s22", 2), tmp_path)
    for clutter in (".DS_Store", "Thumbs.db"):
        (tmp_path / clutter).write_text("clutter")
    for _ in range(2):
        assert run("check", tmp_path, "--require-clear", "--report", tmp_path / "gate.html").status == 0
    (tmp_path / "gate.html").unlink()
    (tmp_path / "scan.pdf").write_text("%PDF-1.4")
    done = run("check", tmp_path, "--require-clear", "--json")
    assert (done.status, [line["passed"] for line in done.lines]) == (3, [True, False])
    assert [line.passed for line in demiface.check_all(tmp_path, require_clear=True)] == [True, False]
    assert run("check", tmp_path).status == 0


def test_pictures_do_not_collide_where_case_is_ignored(run, tmp_path):
    for folder, name in (("a", "IMG.JPG"), ("b", "IMG.jpg"), ("c", "é.jpg"), ("d", "e\u0301.jpg")):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / name).write_bytes(encoded(covered(face("s22", 2), "mask")))
    run("check", *(tmp_path / folder for folder in "abcd"), "--masks", tmp_path / "out")
    assert sorted(path.name.endswith(".2.png") for path in (tmp_path / "out").iterdir()) == [0, 0, 1, 1]


@pytest.mark.parametrize(
    "prefix", ["data:image/png;base64,", "beside/a/table/data:image/png;base64,", "", "a\0"]
)
def test_a_photos_data_given_as_its_path_stays_out_of_the_error(models, prefix):
    data = base64.b64encode(face("s22", 2).read_bytes()).decode()
    for path in (prefix + data, prefix + data[:1000]):
        error = refusal(demiface.check, path)
        assert (error.code, data[100:120] in error.message) == ("not_found", False)
        assert data[100:120] not in refusal(demiface.Gallery(None).enrol_folder, path).message


def test_a_gallerys_path_with_a_nul_is_bad_usage():
    assert refusal(demiface.Gallery, "a\0.db").code == "bad_option"


@pytest.mark.skipif(os.name != "posix", reason="needs EPIPE")
def test_when_the_reader_goes_an_enrolment_finishes_and_a_search_says_that_it_did_not(models, tmp_path):
    def unread(*arguments):
        reader, writer = os.pipe()
        os.close(reader)
        command = [sys.executable, "-m", "demiface", *arguments, "--json"]
        status = subprocess.run(command, stdout=writer, stderr=writer, timeout=300).returncode
        os.close(writer)
        return status

    people = people_folder(tmp_path / "people", ["s10", "s22"], [1])
    assert unread("enrol", tmp_path / "a.db", people) == 0
    assert len(demiface.Gallery(tmp_path / "a.db")) == 2
    assert unread("identify", tmp_path / "a.db", people) == 2
