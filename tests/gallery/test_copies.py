"""export, backup and restore, and what people do to the file by hand."""

import io
import json
import os
import shutil
import sqlite3
import stat
import subprocess
import sys
import zipfile
from contextlib import closing
from pathlib import Path

import pytest
from gallery_checks import contents, refusal
from PIL import Image
from samples import face

import demiface
from demiface.gallery.store import backups, database

CRASH = """
import os, sqlite3, sys
connection = sqlite3.connect(sys.argv[1])
connection.executescript("PRAGMA cache_size = 1; BEGIN; DELETE FROM crops; DELETE FROM people")
os._exit(0)
"""


def crash(path):
    subprocess.run([sys.executable, "-c", CRASH, path], check=True)
    assert Path(f"{path}-journal").stat().st_size


def named(gallery, who):
    return gallery.identify(face(who, 2))[0].person


@pytest.fixture
def backup(run, own_staff, tmp_path):
    assert run("backup", own_staff, tmp_path / "backup.db").status == 0
    return tmp_path / "backup.db"


def test_an_export_holds_all_about_one_person_and_nothing_of_others(run, own_staff, tmp_path):
    with demiface.Gallery(own_staff) as gallery:
        gallery.update("s22", name="../Ada", label="=1+1", consent="2027-01-04")
        entry, _ = gallery.record("../Ada"), gallery.record("s10")
    assert run("export", own_staff, "../ada", tmp_path / "ada.zip").status == 0
    with zipfile.ZipFile(tmp_path / "ada.zip") as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    person = json.loads(files["person.json"])
    assert (person["person"], person["label"], person["consent"]) == ("../Ada", "=1+1", "2027-01-04")
    assert [Image.open(io.BytesIO(files[photo["picture"]])).size for photo in person["photos"]] == [
        (224, 224)
    ] * 3
    assert sum(bool(json.loads(files[name])["values"]) for name in files if name.endswith("-1.json")) == 3
    assert files["log.csv"].decode().splitlines()[1:] == [
        f"{entry.to_dict()['time']},../Ada,'=1+1,1,,,reception,{entry.to_dict()['time']}"
    ]
    assert not any(b"s10/" in content or "Ada" in name for name, content in files.items())
    assert stat.S_IMODE((tmp_path / "ada.zip").stat().st_mode) == 0o600


def test_swapped_or_mistyped_arguments_overwrite_nothing(run, own_staff, backup, tmp_path):
    (notes := tmp_path / "notes.zip").write_text("notes")
    before = [path.read_bytes() for path in (own_staff, backup, notes)]
    for arguments in (
        ("backup", backup, own_staff),
        ("backup", own_staff, own_staff),
        ("backup", own_staff, notes),
        ("restore", own_staff, backup),
        ("restore", own_staff, own_staff),
        ("restore", notes, own_staff),
        ("restore", backup, notes),
        ("export", own_staff, "s22", own_staff),
        ("export", own_staff, "s22", notes),
    ):
        assert run(*arguments).status == 2, arguments
    assert [path.read_bytes() for path in (own_staff, backup, notes)] == before
    assert run("backup", own_staff, backup).status == 0, "but a backup replaces an earlier one"
    assert stat.S_IMODE(backup.stat().st_mode) == 0o600


@pytest.mark.parametrize("then", ["nothing", "deleted", "cut short", "no header"])
@pytest.mark.slow
def test_a_restore_after_a_crash_gives_the_backup_and_leaves_it_whole(run, own_staff, backup, then):
    held, image = contents(own_staff), backup.read_bytes()
    run("remove", own_staff, "s22")
    crash(own_staff)
    if then == "deleted":
        own_staff.unlink()
    elif then == "cut short":
        Path(f"{own_staff}-journal").unlink()
        os.truncate(own_staff, 20_000)
    elif then == "no header":
        own_staff.write_bytes(bytes(100) + own_staff.read_bytes()[100:])
    assert run("restore", backup, own_staff, *["--yes"] * (then == "nothing")).status == 0
    assert (contents(own_staff), backup.read_bytes()) == (held, image)
    assert list(own_staff.parent.iterdir()) == [own_staff]


def test_a_backup_makes_no_folder(run, own_staff, tmp_path):
    done = run("backup", own_staff, tmp_path / "unmounted" / "backup.db")
    assert (done.status, "there is no folder" in done.err) == (2, True)
    assert not (tmp_path / "unmounted").exists()


def test_a_backup_after_a_crash_holds_what_was_committed(run, own_staff, tmp_path):
    held = contents(own_staff)
    crash(own_staff)
    assert run("backup", own_staff, tmp_path / "after.db").status == 0
    assert contents(tmp_path / "after.db") == held


def test_damage_is_never_copied_over_a_sound_file(run, own_staff, backup):
    def spoil(path):
        with closing(sqlite3.connect(path)) as connection, connection:
            connection.execute("UPDATE crops SET png = png || x'00' WHERE photo = 4")

    sound = backup.read_bytes()
    spoil(own_staff)
    done = run("backup", own_staff, backup)
    assert (done.status, "photo 4" in done.err, backup.read_bytes()) == (2, True, sound)
    run("restore", backup, own_staff)
    spoil(backup)
    sound = own_staff.read_bytes()
    assert (run("restore", backup, own_staff).status, own_staff.read_bytes()) == (2, sound)


@pytest.mark.slow
def test_an_open_gallery_sees_a_restore_and_no_id_comes_back(run, own_staff, backup):
    with demiface.Gallery(own_staff) as running:
        for who in ("s5", "s6", "s11", "s12", "s22"):
            running.remove(who)
        running.rebuild()
        since = running.enrol("Since", face("s35", 1))
        entry = running.record("s10")
        assert run("restore", backup, own_staff, "--yes").status == 0
        assert (running.log(), running.record("s10").id) == ([], entry.id + 1)
        assert b"Since" not in own_staff.read_bytes()
        assert (named(running, "s22"), named(running, "s35")) == ("s22", None)
        later = running.enrol("Later", face("s35", 1))
    assert (later.person_id, later.id) == (since.person_id + 1, since.id + 1)


@pytest.mark.parametrize(
    ("change", "loss"),
    [
        (lambda gallery: gallery.record("s10"), "drop 1 later entry of the log"),
        (lambda gallery: gallery.remove("s22"), "bring back 1 erased person"),
        (lambda gallery: gallery.remove("s10", photo=1), "bring back 1 erased photo"),
        (lambda gallery: gallery.enrol("Ada", face("s35", 1)), "erase 1 person enrolled since"),
        (lambda gallery: gallery.enrol("s22", face("s22", 2)), "erase 1 photo added since"),
        (
            lambda gallery: gallery.update("s5", expires="2027-01-01"),
            "undo changes to the details of 1 person",
        ),
    ],
)
def test_a_restore_undoes_nothing_unasked(run, own_staff, backup, change, loss):
    with demiface.Gallery(own_staff) as gallery:
        change(gallery)
    before, warning = own_staff.read_bytes(), f"Restoring {backup} over {own_staff} would {loss}."
    done = run("restore", backup, own_staff)
    assert (done.status, warning in done.err, "--yes" in done.err) == (2, True, True)
    asked = []
    for overwrite in (False, asked.append):
        assert (
            refusal(demiface.Gallery.restore, backup, own_staff, overwrite=overwrite).code == "later_changes"
        )
    assert (asked, own_staff.read_bytes()) == ([warning], before)
    demiface.Gallery.restore(backup, own_staff, overwrite=lambda _: True).close()
    assert run("restore", backup, own_staff).status == 0, "there is nothing left to undo"


@pytest.mark.parametrize("number", [1, 2, 3, 4])
def test_a_gallery_of_any_format_is_restored_from_and_over(run, tmp_path, own_staff, number):
    kept = shutil.copyfile(Path(__file__).with_name(f"format-{number}.gallery"), tmp_path / "kept.db")
    other, image = shutil.copyfile(kept, tmp_path / "other.db"), kept.read_bytes()
    assert run("restore", own_staff, other).status == 2
    assert run("restore", kept, other).status == run("restore", kept, own_staff, "--yes").status == 0
    assert (contents(own_staff), kept.read_bytes()) == (contents(other), image)


def test_a_restore_lets_the_writer_finish_that_it_waits_for(own_staff, backup, monkeypatch):
    def commit_after_the_first_try(_):
        if writer.in_transaction:
            writer.commit()

    monkeypatch.setattr(database.time, "sleep", commit_after_the_first_try)
    with closing(sqlite3.connect(own_staff, timeout=0)) as writer:
        writer.execute("BEGIN IMMEDIATE")
        writer.execute("CREATE TABLE notes (text)")
        demiface.Gallery.restore(backup, own_staff).close()
    assert contents(own_staff) == contents(backup)


def test_a_backup_that_fails_does_not_harm_another_to_the_same_file(own_staff, backup, monkeypatch):
    def interrupted(*_):
        raise KeyboardInterrupt

    def with_a_rival(*arguments):
        monkeypatch.setattr(backups, "_verify", interrupted)
        with pytest.raises(KeyboardInterrupt):
            gallery.backup(backup)
        verify(*arguments)

    verify = backups._verify
    monkeypatch.setattr(backups, "_verify", with_a_rival)
    with demiface.Gallery(own_staff) as gallery:
        gallery.remove("s22")
        gallery.backup(backup)
    assert contents(backup) == contents(own_staff)
    assert {path.name for path in backup.parent.iterdir()} == {"backup.db", "gallery"}


def test_a_backup_that_has_taken_check_ins_is_not_overwritten(run, own_staff, backup):
    with demiface.Gallery(backup) as in_use:
        in_use.record("s10")
        assert (run("backup", own_staff, backup).status, len(in_use.log())) == (2, 1)


def test_an_export_replaces_only_an_earlier_one_of_that_person(run, own_staff, tmp_path):
    holiday, ada, annotated = (tmp_path / f"{name}.zip" for name in ("holiday", "ada", "annotated"))
    assert [run("export", own_staff, "s22", path).status for path in (ada, ada, annotated)] == [0] * 3
    for path in (holiday, annotated):
        with zipfile.ZipFile(path, "a") as archive:
            archive.writestr("notes.txt", "notes")
    for name, path in (("s22", holiday), ("s22", annotated), ("s10", ada)):
        before = path.read_bytes()
        assert (run("export", own_staff, name, path).status, path.read_bytes()) == (2, before)


def test_a_gallery_that_is_moved_aside_is_missed_and_not_replaced(own_staff, tmp_path):
    with demiface.Gallery(own_staff) as gallery:
        own_staff.replace(aside := tmp_path / "aside.db")
        assert (
            refusal(gallery.enrol, "Ada", face("s35", 1)).code == refusal(len, gallery).code == "no_gallery"
        )
        assert not own_staff.exists()
        aside.replace(own_staff)
        gallery.enrol("Ada", face("s35", 1))
        assert len(gallery) == 7


def test_a_copy_laid_over_the_file_is_noticed_though_it_has_seen_as_many_writes(own_staff, tmp_path):
    with demiface.Gallery(shutil.copy(own_staff, tmp_path / "copy.db")) as copy:
        copy.rename("s22", "Eve")
    with demiface.Gallery(own_staff) as gallery:
        gallery.rename("s22", "Ada")
        assert named(gallery, "s22") == "Ada"
        shutil.copyfile(copy.path, own_staff)
        assert named(gallery, "s22") == "Eve"
