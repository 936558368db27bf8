import json
import os
import signal
import sqlite3
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from types import SimpleNamespace

import pytest
from gallery_checks import contents, trials
from samples import PEOPLE, STRANGERS, face, people_folder

import demiface
from demiface.gallery.store import database
from demiface.gallery.store.schema import NewVersion

posix = pytest.mark.skipif(os.name != "posix", reason="needs fork and resource limits")


def start(*arguments, **options):
    command = [sys.executable, "-m", "demiface", *arguments]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options)


@posix
@pytest.mark.slow
def test_a_share_of_the_kills_loses_nothing(models):
    report = trials("kills", 48)
    assert list(report) == ["enrol", "sync", "remove", "rebuild", "restore", "migration"]
    assert all(job["in a write"] for job in report.values())


@posix
@pytest.mark.slow
def test_writers_backups_and_a_restore_at_once_neither_hang_nor_lose_anything(models):
    outcomes = trials("races", 5)
    assert sum(outcomes.values()) - outcomes["backups killed"] == 5


@posix
@pytest.mark.parametrize("command", ["backup", "restore", "export"])
@pytest.mark.slow
def test_a_copy_to_a_full_disk_names_the_copy_and_leaves_no_file(own_staff, tmp_path, command):
    import resource

    (folder := tmp_path / "full").mkdir()
    process = start(
        command,
        own_staff,
        *["s22"] * (command == "export"),
        folder / "copy.zip",
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (50_000,) * 2),
    )
    err = process.communicate(timeout=300)[1]
    assert (process.returncode, "Free some space" in err, list(folder.iterdir())) == (2, True, [])
    assert (str(folder / "copy.zip") in err, str(own_staff) in err) == (True, False)


@posix
@pytest.mark.slow
def test_a_disk_that_fills_loses_nothing(run, tmp_path):
    import resource

    people, gallery = people_folder(tmp_path / "people"), tmp_path / "a.db"
    process = start(
        "enrol",
        gallery,
        people,
        "--json",
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (600_000,) * 2),
    )
    out, err = process.communicate(timeout=300)
    assert (process.returncode, "Free some space" in err, "Traceback" in err) == (2, True, False)
    kept = sum(map(len, contents(gallery)[1].values()))
    assert 0 < kept < 18
    assert len(out.splitlines()) == kept, "what was stored is reported"
    done = run("enrol", gallery, people, "--json")
    assert (done.status, sum(line["added"] for line in done.lines)) == (0, 18 - kept)


@pytest.mark.slow
def test_a_rebuild_without_room_leaves_the_old_templates_in_use(run, own_staff, monkeypatch):
    def on_a_full_disk(path):
        connection = connect(path)
        connection.execute("PRAGMA max_page_count = 1")  # raised at once to the file's size
        return connection

    before, connect = contents(own_staff), database.connect
    with monkeypatch.context() as patch:
        patch.setattr(database, "connect", on_a_full_disk)
        done = run("rebuild", own_staff, "--recipe", "classic")
        assert (done.status, "disk is full" in done.err, contents(own_staff)) == (2, True, before)
        assert run("verify", own_staff, face("s22", 2), "--name", "s22").status == 0
    assert run("rebuild", own_staff, "--recipe", "classic").status == 0
    assert contents(own_staff) == ("classic", before[1])


@pytest.mark.slow
def test_two_processes_enrol_at_once_as_if_in_turn(run, tmp_path):
    people = people_folder(tmp_path / "people")
    for table, some in (("first.csv", PEOPLE[:4]), ("second.csv", PEOPLE[::-1][:4])):
        rows = [f"{who},{path}" for who in some for path in sorted((people / who).iterdir())]
        (tmp_path / table).write_text("\n".join(["person,path", *rows]))
    processes = [
        start("enrol", tmp_path / "at-once.db", tmp_path / table, "--json")
        for table in ("first.csv", "second.csv")
    ]
    lines = [
        json.loads(line) for process in processes for line in process.communicate(timeout=300)[0].splitlines()
    ]
    assert [process.returncode for process in processes] == [0, 0]
    assert sum(line["added"] for line in lines) == 18
    run("enrol", tmp_path / "in-turn.db", people)
    assert contents(tmp_path / "at-once.db") == contents(tmp_path / "in-turn.db")

    def scores(path):
        (line,) = run("identify", path, face("s22", 2), "--json", "--top", 6).lines
        return {candidate["person"]: candidate["score"] for candidate in line["faces"][0]["candidates"]}

    assert scores(tmp_path / "at-once.db") == pytest.approx(scores(tmp_path / "in-turn.db"), abs=0.01)


@pytest.mark.slow
def test_many_may_create_one_gallery_at_once(tmp_path):
    with ThreadPoolExecutor(8) as pool:
        for number in range(10):
            path = tmp_path / f"{number}.db"
            for made in pool.map(
                lambda path: database.Database.create(path, NewVersion("deep", "any", None, False)),
                [path] * 8,
            ):
                made.close()
    assert len(list(tmp_path.iterdir())) == 10


@pytest.mark.parametrize("is_blank", [False, True])
def test_a_gallery_is_made_and_restored_where_sqlite_cannot_serialize(tmp_path, monkeypatch, is_blank):
    class Plain(sqlite3.Connection):
        serialize = deserialize = None

    monkeypatch.setattr(sqlite3, "connect", partial(sqlite3.connect, factory=Plain))
    first, second = tmp_path / "a.db", tmp_path / "b.db"
    for path in (first, second) if is_blank else ():
        path.touch(0o644)
    database.Database.create(first, NewVersion("classic", "any", None, False)).close()
    demiface.Gallery.restore(first, second).close()
    assert contents(first) == contents(second) == ("classic", {})
    assert {path.stat().st_mode & 0o777 for path in tmp_path.iterdir()} == {0o600}


@pytest.mark.slow
def test_eight_threads_search_as_if_in_turn(staff):
    photos = [face(who, number) for who in PEOPLE + STRANGERS for number in (2, 4)]
    with demiface.Gallery(staff) as gallery, ThreadPoolExecutor(8) as pool:
        assert list(pool.map(gallery.identify, photos)) == [gallery.identify(photo) for photo in photos]


@pytest.mark.slow
def test_a_search_sees_another_process_enrol_and_remove(own_staff):
    with demiface.Gallery(own_staff) as gallery, ThreadPoolExecutor(3) as pool:

        def answer():
            return gallery.identify(face("s35", 2))[0].person

        def while_searching(process):
            def search(_):
                seen = {gallery.identify(face("s22", 2))[0].person}
                while process.poll() is None:
                    seen.add(gallery.identify(face("s22", 2))[0].person)
                return seen

            assert list(pool.map(search, range(2))) == [{"s22"}] * 2
            assert (process.communicate(timeout=300), process.returncode)[1] == 0

        assert answer() is None
        while_searching(start("enrol", own_staff, face("s35", 1), face("s35", 3), "--name", "s35"))
        assert answer() == "s35"
        while_searching(start("remove", own_staff, "s35"))
        assert answer() is None


def test_a_person_erased_in_the_middle_of_a_search_is_not_named(own_staff, monkeypatch):
    from demiface.gallery.index import Index

    def erased_first(index, *arguments):
        if "s22" in other:
            other.remove("s22")
        return candidates(index, *arguments)

    candidates = Index.candidates
    monkeypatch.setattr(Index, "candidates", erased_first)
    with demiface.Gallery(own_staff) as gallery, demiface.Gallery(own_staff) as other:
        (result,) = gallery.identify(face("s22", 2), top=6)
    assert (result.person, len(result.candidates)) == (None, 5)


def test_readers_go_on_during_a_write_and_a_second_writer_is_told(own_staff, monkeypatch):
    monkeypatch.setattr(database, "BUSY_SECONDS", 0.05)
    with closing(sqlite3.connect(own_staff)) as writer, demiface.Gallery(own_staff) as gallery:
        writer.execute("UPDATE people SET name = 'unfinished'")
        assert gallery.identify(face("s22", 2))[0].person == "s22"
        with pytest.raises(demiface.GalleryError) as refusal:
            gallery.remove("s22")
    assert refusal.value.code == "gallery_busy"


def test_a_commit_is_flushed_through_to_the_disk(own_staff):
    with closing(database.Database.open(own_staff)) as opened, opened.reading() as connection:
        settings = [
            connection.execute(f"PRAGMA {name}").fetchone()[0] for name in ("synchronous", "fullfsync")
        ]
    assert settings == [3, 1]


@posix
@pytest.mark.parametrize("lock", ["BEGIN EXCLUSIVE", "BEGIN IMMEDIATE", "BEGIN; SELECT * FROM people"])
def test_ctrl_c_is_heard_while_the_gallery_is_locked(own_staff, lock, monkeypatch):
    """A wait that cannot be interrupted would end in `gallery_busy` instead."""
    interrupting = SimpleNamespace(
        monotonic=time.monotonic, sleep=lambda _: signal.raise_signal(signal.SIGINT)
    )
    monkeypatch.setattr(database, "time", interrupting)
    with demiface.Gallery(own_staff) as gallery:
        with closing(sqlite3.connect(own_staff)) as other:
            other.executescript(lock.partition(";")[0])
            held = other.execute(lock.partition(";")[2])
            with pytest.raises(KeyboardInterrupt) as interrupt:
                gallery.remove("s22")
            held.close()
        assert getattr(interrupt.value.__context__, "code", None) != "gallery_busy"
        assert "s22" in gallery


@posix
def test_a_child_forked_during_a_write_is_not_locked_out(own_staff, monkeypatch):
    def write_until_the_fork():
        with gallery._session.store().database.writing():
            gallery.rename("s22", "Ada")
            writing.set()
            forking.wait(60)

    monkeypatch.setattr(database, "BUSY_SECONDS", 0)
    writing, forking = threading.Event(), threading.Event()
    os.register_at_fork(before=forking.set)
    with demiface.Gallery(own_staff) as gallery, ThreadPoolExecutor(1) as pool:
        pool.submit(write_until_the_fork)
        assert writing.wait(60)
        if not (child := os.fork()):
            try:
                signal.alarm(60)
                demiface.Gallery(own_staff).rename("s10", "Grace")
            finally:
                os._exit(0)
        os.waitpid(child, 0)
        assert ("Ada" in gallery, "Grace" in gallery) == (True, True)


def test_listing_people_does_not_wait_for_a_search_that_waits_for_it(own_staff):
    with demiface.Gallery(own_staff) as gallery, ThreadPoolExecutor(1) as pool:
        len(gallery)
        with gallery._session._lock:
            assert pool.submit(gallery.find_people, "s10").result(timeout=20).total == 1
