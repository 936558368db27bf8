"""Galleries that users hold: of each format, read-only, or damaged. Never make the kept files again."""

import shutil
import sqlite3
from contextlib import closing
from datetime import UTC, date, datetime, timedelta
from pathlib import Path, PureWindowsPath

import numpy as np
import pytest
from gallery_checks import cited, contents, refusal, trials
from samples import face

import demiface
from demiface.gallery import rebuild
from demiface.gallery.store import files, log_blocks, rows


def kept(number, folder):
    return Path(shutil.copyfile(Path(__file__).with_name(f"format-{number}.gallery"), folder / "kept.db"))


def sql(path, statement, *values):
    with closing(sqlite3.connect(path)) as connection, connection:
        return connection.execute(statement, values).fetchall()


def test_format_1_migrates_whole_and_is_rebuilt_from_its_crops(run, tmp_path):
    path, whole = (
        kept(1, tmp_path),
        "SELECT name, source, sha256, added, placement, png FROM people, photos, crops",
    )
    before = sql(path, whole)
    listed = run("list", path, "--json").lines
    assert [(person["person"], len(person["photos"])) for person in listed] == [("Ada", 1), ("José", 2)]
    assert (sql(path, "PRAGMA user_version"), sql(path, whole)) == ([(4,)], before)
    done = run("identify", path, face("s10", 2), face("s22", 2), face("s35", 2), "--json")
    assert [line["faces"][0]["person"] for line in done.lines] == ["Ada", "José", None]
    assert "Rebuilding" in done.err
    assert "calibration" in done.err
    assert run("enrol", path, face("s35", 1), "--name", "Grace").status == 0
    assert run("identify", path, face("s35", 2)).err == ""


@pytest.mark.slow
def test_a_read_only_gallery_of_format_1_is_searched_and_left_as_it_is(models, tmp_path, monkeypatch):
    def read_only(address, *arguments, **options):
        """Permissions would not stop root."""
        return connect(address.replace("mode=rw", "mode=ro"), *arguments, **options)

    path, connect = kept(1, tmp_path), sqlite3.connect
    before = path.read_bytes()
    monkeypatch.setattr(sqlite3, "connect", read_only)
    with demiface.Gallery(path) as gallery:
        assert gallery.identify(face("s10", 2))[0].person == "Ada"
        assert (
            refusal(gallery.remove, "Ada").code == refusal(gallery.record, "Ada").code == "gallery_unwritable"
        )
    assert path.read_bytes() == before


def test_format_2_opens_whole(models, tmp_path):
    with demiface.Gallery(kept(2, tmp_path)) as gallery:
        ada, jose = gallery.people()
        assert (ada.name, ada.label, ada.consent) == ("004205", "Ada Lovelace", date(2027, 1, 1))
        assert (jose.name, jose.expired, gallery.log_days) == ("José", True, 36_500)
        assert [entry.to_dict()["time"] for entry in gallery.log("004205")] == ["2027-01-01T07:00:00Z"]
        assert [gallery.identify(face(who, 2))[0].person for who in ("s10", "s22")] == ["004205", None]
        gallery.backup(tmp_path / "verified.db")


def test_format_3_opens_whole(models, tmp_path):
    with demiface.Gallery(path := kept(3, tmp_path)) as gallery:
        assert [(one.name, one.label) for one in gallery.people()] == [
            ("004205", "Ada Lovelace"),
            ("José", None),
        ]
        assert [(one.id, one.person, one.door, one.direction, one.how) for one in gallery.log()] == [
            (2, "004205", "Entrée", "in", "live"),
            (3, "José", None, None, "reception"),
            (4, "004205", "Yard", "out", "attended"),
            (5, "José", "Yard", None, "seen"),
        ]
        assert gallery.log()[0].time == datetime(2027, 1, 1, 7, tzinfo=UTC)
        assert [gallery.identify(face(who, 2))[0].person for who in ("s10", "s22")] == ["004205", "José"]
        gallery.backup(tmp_path / "verified.db")
    assert sql(path, "SELECT listed FROM people") == sql(path, "SELECT listed FROM photos") == [(1,), (0,)]
    assert sql(path, "SELECT last_entry FROM receivers") == [(3,)]


def test_format_4_opens_whole_and_its_blocks_are_erased_without_models(models, tmp_path):
    path = kept(4, tmp_path)
    ((size, records),) = sql(path, "SELECT record_size, records FROM pooled")
    with demiface.Gallery(path) as gallery:
        assert [gallery.person(number).name for number in (1, 2, 1024)] == ["004205", "José", "Grace"]
        assert len(gallery.log()) == 4
        gallery.backup(tmp_path / "verified.db")
        gallery.remove("004205")
        assert sql(path, "SELECT records FROM pooled") == [(bytes(size) + records[size:],)]
        found = [gallery.identify(face(who, 2))[0].person for who in ("s10", "s22", "s35")]
    assert found == [None, "José", "Grace"]


@pytest.mark.parametrize("number", [1, 2, 3])
def test_a_migrated_gallery_is_laid_out_as_a_new_one(number, own_staff, tmp_path):
    with demiface.Gallery(path := kept(number, tmp_path)) as gallery:
        gallery.backup(tmp_path / "verified.db")
    layout = "SELECT name, sql FROM sqlite_master ORDER BY name"
    assert sql(path, layout) == sql(own_staff, layout)
    if number < 3:
        assert sql(path, "SELECT listed FROM people UNION SELECT listed FROM photos") == [(None,)]


def test_the_log_of_format_2_keeps_its_ids_and_counts_as_attended(tmp_path):
    path, start = kept(2, tmp_path), datetime(2027, 1, 2, tzinfo=UTC)
    for number in range(2, 40):
        moment = start + timedelta(days=number // 2, seconds=number)
        row = (number, 1 + number % 2, moment.toordinal(), moment.isoformat())
        columns = "id, person, day, time, checksum"
        sql(path, f"INSERT INTO log ({columns}) VALUES (?, ?, ?, ?, ?)", *row, rows.checksum(row))
    before = sql(path, "SELECT id, person, time FROM log")
    with demiface.Gallery(path) as gallery, gallery._session.store().database.reading() as connection:
        after = [
            (entry.id, block.person, log_blocks.moment_of(entry.time).isoformat(), *entry[3:])
            for block in rows.select(connection, rows.LogRow)
            for entry in log_blocks.unpack([block])
        ]
    assert sorted(after) == [(*row, None, None, "attended") for row in sorted(before)]
    assert sql(path, "SELECT last_entry FROM state") == [(39,)]


def test_the_migration_passes_no_damage_off_as_sound(run, tmp_path):
    path = kept(2, tmp_path)
    sql(path, "UPDATE people SET name = 'Eve' WHERE id = 2")
    sql(path, "UPDATE log SET time = '2027-01-01T08:00:00+00:00'")
    assert "is damaged" in run("restore", path, tmp_path / "restored.db").err
    done = run("list", path, "--json")
    assert [line["person"] for line in done.lines] == ["004205"]
    assert ("the id 2 is damaged" in done.err, "entries of the log were left out" in done.err) == (True, True)
    assert run("log", path, "--json").lines == []


@pytest.mark.slow
def test_a_share_of_the_bit_flips_gives_no_wrong_name_and_no_traceback(models):
    assert trials("flips", 60)["gallery_damaged"] > 20


def test_a_checksum_tells_every_flipped_bit_and_every_change_of_type():
    row = (7, "José", b"abc", None)
    others = [(7, "José", "abc", None), ("7", "José", b"abc", None), (7, "José", b"abc", "None")]
    others += [(7, "José", (int.from_bytes(b"abc") ^ 1 << bit).to_bytes(3), None) for bit in range(24)]
    assert rows.checksum(row) not in map(rows.checksum, others)


@pytest.mark.parametrize(
    "damage",
    [
        "UPDATE vectors SET vector = CAST(x'0000807f' || substr(vector, 5) AS BLOB) WHERE photo = 1",
        "UPDATE vectors SET occlusion = '{' WHERE photo = 1",
        "DELETE FROM vectors WHERE photo = 1",
    ],
)
@pytest.mark.slow
def test_a_damaged_template_stops_a_search_until_the_cited_rebuild(run, own_staff, damage):
    for who in ("s5", "s6", "s11", "s12", "s22"):  # to make the rebuild quick
        run("remove", own_staff, who)
    sql(own_staff, damage)
    done = run("verify", own_staff, face("s35", 2), "--name", "s10")
    assert (done.status, done.out) == (2, "")
    assert "damaged" in run("list", own_staff).out
    assert run(*cited(done.err)[0]).status == 0
    assert run("verify", own_staff, face("s10", 2), "--name", "s10").status == 0


def test_a_template_that_is_not_finite_reaches_no_verdict_whatever_its_checksum(own_staff):
    with demiface.Gallery(own_staff) as gallery:
        with gallery._session.store().database.writing() as connection:
            row = rows.get(connection, rows.TemplateRow, 1)
            rows.update(connection, row, vector=np.float32("inf").tobytes() + row.vector[4:])
        assert refusal(gallery.verify, "s10", face("s35", 2)).code == "gallery_damaged"


def test_an_error_that_is_held_keeps_no_lock(own_staff):
    sql(own_staff, "UPDATE photos SET person = 'x' WHERE id <= 9")
    with demiface.Gallery(own_staff) as gallery:
        held = refusal(gallery.identify, face("s22", 2))
        sql(own_staff, "DELETE FROM growth")
    assert held.code == "gallery_damaged"


@pytest.mark.slow
def test_a_damaged_picture_is_named_and_the_rest_are_rebuilt(run, own_staff):
    ((source,),) = sql(own_staff, "SELECT source FROM photos WHERE id = 1")
    sql(own_staff, "UPDATE crops SET png = substr(png, 1, 99) WHERE photo <= 3")
    done = run("rebuild", own_staff, "--recipe", "classic")
    assert (done.status, f"photo 1 is damaged. It is {source}, of s10" in done.err) == (1, True)
    with demiface.Gallery(own_staff) as gallery:
        assert (gallery.recipe, gallery.identify(face("s22", 2))[0].person) == ("classic", "s22")
        assert [photo.problems for photo in gallery.person("s10").photos] == [("damaged",)] * 3
        assert gallery.verify("s10", face("s10", 1)).reason.code == "poor_enrolment"
        assert gallery.enrol("s10", source).added
        assert (len(gallery.person("s10").photos), gallery.identify(source)[0].person) == (3, "s10")


def test_a_damaged_person_is_named_by_id_and_can_be_erased(run, own_staff):
    sql(own_staff, "UPDATE people SET name = 's11' WHERE id = 1")
    assert run("identify", own_staff, face("s10", 2)).status == 2
    done = run("list", own_staff, "--json")
    assert (len(done.lines), "the id 1 is damaged" in done.err) == (5, True)
    assert run("remove", own_staff, 1, "--by-id").status == 0
    assert len(contents(own_staff)[1]) == 5


@pytest.mark.slow
def test_a_rebuild_keeps_a_photo_that_is_now_too_poor_and_list_says_so(run, own_staff, monkeypatch):
    def darkened(recipe, crop):
        return template_of(
            recipe, type(crop)(crop.pixels // 64, crop.landmarks, crop.to_photo, crop.photo_size)
        )

    for who in ("s5", "s6", "s11", "s12", "s22"):
        run("remove", own_staff, who)
    template_of = rebuild.template_of
    monkeypatch.setattr(rebuild, "template_of", darkened)
    assert run("rebuild", own_staff).status == 0
    listed = run("list", own_staff)
    assert ("supports no match" in listed.out, listed.out.count("too dark")) == (True, 3)
    assert run("verify", own_staff, face("s10", 1), "--name", "s10").status == 3


def test_a_unc_path_has_no_host_in_its_uri(own_staff):
    assert files.uri_of(PureWindowsPath(r"\\server\share\a b.db")) == "file:////server/share/a%20b.db"
    assert files.uri_of(PureWindowsPath(r"C:\José\a.db")) == "file:///C:/Jos%C3%A9/a.db"
