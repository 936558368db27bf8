import errno
import os
import stat
import subprocess
import sys
from dataclasses import replace

import pytest

from demiface.errors import GalleryError, UsageError
from demiface.io.outputs import OutputKind, head_of

NOTE = OutputKind("earlier note", lambda path: head_of(path).startswith(b"note"))
SECRET = replace(NOTE, private=True, error=GalleryError)


def names_in(folder):
    return sorted(path.name for path in folder.iterdir())


def fail_with(number):
    def fail(*_):
        raise OSError(number, os.strerror(number))

    return fail


@pytest.fixture(params=["links", "no links"])
def target(request, tmp_path, monkeypatch):
    if request.param == "no links":
        monkeypatch.setattr(os, "link", fail_with(errno.EPERM))
    return tmp_path / "a.txt"


@pytest.mark.parametrize("before", [None, b"", b"note 1"])
def test_a_missing_an_empty_and_an_earlier_file_are_written(target, before):
    if before is not None:
        target.write_bytes(before)
    NOTE.write(target, b"note 2")
    assert target.read_bytes() == b"note 2"
    assert names_in(target.parent) == ["a.txt"]


def test_another_file_is_kept_even_if_it_appears_meanwhile(target):
    with pytest.raises(UsageError, match="is no earlier note") as refusal, NOTE.draft(target) as draft:
        draft.write_bytes(b"note")
        target.write_bytes(b"a thesis")
    assert refusal.value.code == "file_exists"
    with pytest.raises(GalleryError, match="is no earlier note"):
        SECRET.write(target, b"note")
    assert target.read_bytes() == b"a thesis"
    assert names_in(target.parent) == ["a.txt"]


@pytest.mark.parametrize("make", [os.mkdir, os.mkfifo])
def test_what_is_no_plain_file_is_kept(target, make):
    make(target)
    with pytest.raises(UsageError, match="is no earlier note"):
        NOTE.write(target, b"note")


def test_a_link_is_followed(target):
    link = target.with_name("latest.txt")
    link.symlink_to(target)
    NOTE.write(link, b"note")
    assert link.is_symlink() and target.read_bytes() == b"note"


def test_a_writer_that_fails_leaves_its_rival_whole(target):
    with SECRET.draft(target) as good:
        good.write_bytes(b"note, whole")
        with pytest.raises(KeyboardInterrupt), SECRET.draft(target) as broken:
            broken.write_bytes(b"no")
            raise KeyboardInterrupt
    assert target.read_bytes() == b"note, whole"
    assert names_in(target.parent) == ["a.txt"]


def test_a_full_disk_is_named_and_the_earlier_file_stays(target, monkeypatch):
    NOTE.write(target, b"note 1")
    monkeypatch.setattr(os, "fsync", fail_with(errno.ENOSPC))
    with pytest.raises(UsageError, match=r"a\.txt cannot be written.*Free some space") as failure:
        NOTE.write(target, b"note 2")
    assert failure.value.code == "disk_full"
    assert target.read_bytes() == b"note 1"
    assert names_in(target.parent) == ["a.txt"]


def test_a_private_file_is_private_from_the_start_and_another_keeps_its_mode(target):
    target.touch()
    target.chmod(0o640)
    NOTE.write(target, b"note")
    assert stat.S_IMODE(target.stat().st_mode) == 0o640
    with SECRET.draft(target) as draft:
        assert stat.S_IMODE(draft.parent.stat().st_mode) == 0o700
    assert stat.S_IMODE(target.stat().st_mode) == 0o600


def test_the_draft_of_a_killed_process_is_removed_by_the_next(tmp_path):
    killed = (
        "import os, pathlib; from demiface.io.outputs import OutputKind\n"
        "with OutputKind('note', bool, private=True).draft(pathlib.Path('a.txt')): os._exit(9)"
    )
    assert subprocess.run([sys.executable, "-c", killed], cwd=tmp_path).returncode == 9
    assert len(names_in(tmp_path)) == 1
    SECRET.write(tmp_path / "b.txt", b"note")
    assert names_in(tmp_path) == ["b.txt"]
