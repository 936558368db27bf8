"""After `remove`, a byte search of the gallery's folder finds nothing of the person."""

import re
import sqlite3
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from samples import face

import demiface
from demiface import pipeline
from demiface.gallery.check_ins import recording
from demiface.gallery.store import people, photos
from demiface.gallery.store.database import Database
from demiface.gallery.store.records import Store
from demiface.gallery.store.schema import NewVersion


def everything_in(folder):
    return b"".join(path.read_bytes() for path in folder.iterdir())


def pieces(blob):
    """Short enough that most lie within one page, and varied enough to be nobody else's."""
    return {piece for at in range(0, len(blob), 64) if len(set(piece := blob[at : at + 24])) > 16}


def packed(moment):
    """The times of a log entry's first and last sighting, as they are stored."""
    return int(moment.timestamp()).to_bytes(8, "little") * 2


def stored_bytes(path, name):
    with closing(sqlite3.connect(path)) as connection:
        rows = connection.execute(
            "SELECT sha256, png, vectors.vector, cells FROM people JOIN photos ON photos.person = people.id"
            " JOIN crops ON crops.photo = photos.id JOIN vectors ON vectors.photo = photos.id"
            " JOIN cells ON cells.vector = vectors.id WHERE name = ?",
            (name,),
        ).fetchall()
    # A PNG's first bytes are the same for everybody.
    return {
        piece
        for digest, png, *rest in rows
        for blob in (digest, png[256:4096], *rest)
        for piece in pieces(blob[:4096])
    }


def test_nothing_is_left_of_any_name_or_template_that_a_person_had(run, own_staff):
    run("enrol", own_staff, face("s35", 1), face("s35", 3), "--name", "Zebulon Quux")
    secrets = stored_bytes(own_staff, "Zebulon Quux")
    with demiface.Gallery(own_staff) as gallery:
        gallery.update("Zebulon Quux", label="Wilhelmina", consent="1987-06-05", expires="2876-05-04")
        moment = gallery.record("Zebulon Quux", datetime.now(UTC) - timedelta(3)).time
        gallery.update("Zebulon Quux", label="Vercingetorix")
    secrets |= {b"Wilhelmina", b"Vercingetorix", b"1987-06-05", b"2876-05-04", packed(moment)}
    run("rebuild", own_staff, "--recipe", "classic")
    run("rename", own_staff, "Zebulon Quux", "Xanthippe Yolo")
    secrets |= stored_bytes(own_staff, "Xanthippe Yolo") | {
        b"Zebulon",
        b"zebulon",
        b"Xanthippe",
        b"xanthippe",
        b"s35/",
    }
    before = everything_in(own_staff.parent)
    assert sum(secret in before for secret in secrets) > 100

    with demiface.Gallery(own_staff) as reader:
        assert reader.identify(face("s35", 1))[0].person == "Xanthippe Yolo"
        assert run("remove", own_staff, "Xanthippe Yolo").status == 0
        after = everything_in(own_staff.parent)
        assert reader.identify(face("s35", 1))[0].person is None
    assert [secret for secret in secrets if secret in after] == []
    assert list(own_staff.parent.iterdir()) == [own_staff]


@pytest.mark.parametrize("tool_stays", [False, True])
def test_nothing_is_left_after_another_tool_has_switched_to_a_write_ahead_log(
    own_staff, tmp_path, tool_stays
):
    with demiface.Gallery(own_staff) as gallery, closing(sqlite3.connect(own_staff)) as tool:
        tool.executescript("PRAGMA journal_mode = WAL; SELECT count(*) FROM people")
        if not tool_stays:
            tool.close()
        gallery.rename("s22", "Zebulon Quux")
        gallery.backup(tmp_path / "backup.db")
        assert b"Zebulon" in everything_in(own_staff.parent)
        gallery.remove("Zebulon Quux")
        assert b"Zebulon" not in everything_in(own_staff.parent)
    demiface.Gallery(own_staff).close()
    for path in (own_staff, tmp_path / "backup.db"):
        with closing(sqlite3.connect(path)) as tool:
            assert tool.execute("PRAGMA journal_mode").fetchall() == [("delete",)]


@pytest.mark.slow
def test_nothing_is_left_after_much_coming_and_going(tmp_path, models):
    """Deletions make SQLite move the other rows about, which is what leaves stale copies."""
    rng = np.random.default_rng(0)
    (found,) = pipeline.analyse([demiface.check(face("s22", 1))[0].crop])
    (real,) = pipeline.make_templates(pipeline.load("deep").embedder, [found], matched_covers=True)
    dot = replace(found.aligned.crop, pixels=np.zeros((2, 2, 3), np.uint8))
    small = replace(real, face=replace(found, aligned=replace(found.aligned, crop=dot)))
    store = Store(Database.create(tmp_path / "a.db", NewVersion("deep", "any", None, False)))
    start = datetime.now(UTC).replace(microsecond=0) - timedelta(30)
    marks = [b"@%05d@" % number for number in range(1500)]
    names = [mark.decode() * rng.integers(1, 12) for mark in marks]
    with store.database.writing():
        for number, (mark, name) in enumerate(zip(marks, names, strict=True)):
            template = replace(small, patches=mark * rng.integers(1, 20))
            photos.add(store, 1, name, photos.NewPhoto(name, mark, (0, 0, 1, 1), template))
            people.update(store, name, {"label": name, "expires": "2999-01-01"})
            recording.record(store, name, start + timedelta(seconds=number), door=mark.decode())
    erased = rng.permutation(len(marks))[:1200]
    for group in erased.reshape(12, -1):
        with store.database.writing():
            for number in group:
                people.remove(store, names[number])
    left = set(re.findall(rb"@\d{5}@", everything_in(tmp_path)))
    assert left == set(marks) - {marks[number] for number in erased}
    stored = everything_in(tmp_path)
    logged = {number for number in range(len(marks)) if packed(start + timedelta(seconds=number)) in stored}
    assert logged == set(range(len(marks))) - set(erased)
