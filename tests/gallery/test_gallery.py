import dataclasses
import hashlib
import pickle
import shutil
import sqlite3
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, datetime

import numpy as np
import pytest
from gallery_checks import cited, refusal
from samples import PEOPLE, STRANGERS, blank, covered, face, scene

import demiface
from demiface.gallery.store import rows


def named(gallery, who, number=2):
    return gallery.identify(face(who, number))[0].person


def test_enrolled_people_are_named_and_strangers_are_not(staff, recipe_name):
    with demiface.Gallery(staff) as gallery:
        results = [gallery.identify(face(who, 2))[0] for who in PEOPLE + STRANGERS]
    assert [result.person for result in results] == [*PEOPLE, None, None]
    assert {result.recipe for result in results} == {recipe_name}
    for result in results:
        scores = [candidate.score for candidate in result.candidates]
        assert len(scores) == 3
        assert scores == sorted(scores, reverse=True)
        assert (scores[0] >= result.threshold) == (result.outcome is demiface.Outcome.MATCH)


def test_listing_more_candidates_changes_no_outcome(staff):
    with demiface.Gallery(staff) as gallery:
        results = [gallery.identify(face("s22", 2), top=top)[0] for top in (0, 1, 4, 100)]
    assert [result.candidates for result in results] == [results[-1].candidates[:top] for top in (0, 1, 4, 6)]
    assert {(result.person, result.threshold) for result in results} == {("s22", results[0].threshold)}


@pytest.mark.slow
def test_a_stricter_rate_raises_the_threshold(staff):
    with demiface.Gallery(staff) as gallery:
        thresholds = [
            gallery.identify(face("s22", 2), false_match=rate)[0].threshold for rate in (0.1, 0.01, 0.001)
        ]
        assert thresholds[0] < thresholds[1] < thresholds[2]
        for rate in (0, 1, -0.1, 5, float("nan")):
            with pytest.raises(demiface.UsageError, match="between 0 and 1"):
                gallery.identify(face("s22", 2), false_match=rate)


def test_a_claim_is_tested_against_that_person_alone(staff):
    with demiface.Gallery(staff) as gallery:
        true, false = gallery.verify("S22", face("s22", 2)), gallery.verify("s10", face("s22", 2))
        with pytest.raises(demiface.GalleryError, match="named Nobody"):
            gallery.verify("Nobody", face("s22", 2))
    assert (true.outcome, true.person, false.person) == ("match", "s22", None)
    assert [candidate.person for candidate in false.candidates] == ["s10"]


@pytest.mark.slow
def test_frames_of_one_attempt_get_one_decision(staff):
    frames = [face("s22", 2), blank(), face("s22", 4), face("s22", 6), b"broken"]
    with demiface.Gallery(staff) as gallery:
        attempt = gallery.identify_together(frames, explain=True)
        assert gallery.verify_together("s22", frames).result.outcome == "match"
        assert gallery.identify_together([face("s35", n) for n in range(1, 7)] * 5).result.person is None
        with pytest.raises(demiface.PhotoError):
            _ = gallery.identify_together([blank(), blank()]).result
        with pytest.raises(demiface.UsageError, match="300 frames"):
            gallery.identify_together([face("s22", 2)] * 301)
    assert [line.error and line.error.code for line in attempt.lines] == [
        None,
        "no_face",
        None,
        None,
        "not_an_image",
    ]
    assert {(r.person, r.candidates) for line in attempt.lines for r in line.faces} == {
        ("s22", attempt.result.candidates)
    }
    assert attempt.line is attempt.lines[3]
    assert attempt.result.support.person == "s22"


@pytest.mark.slow
def test_frames_of_two_people_name_neither(staff):
    with demiface.Gallery(staff) as gallery:
        for other in ("s10", "s35"):
            frames = [face("s22", 2), face("s22", 4), face(other, 2), face(other, 4)]
            assert gallery.identify_together(frames).result.person is None


def test_a_photo_too_poor_to_name_anyone_is_refused_at_enrolment(models):
    tiny = scene((60, 60), (face("s22", 1), 18, 15, 0.2))
    assert refusal(demiface.Gallery(None).enrol, "Ada", tiny).code == "poor_photo"


def test_a_result_cannot_let_everyone_in(staff_of):
    result = demiface.verify(face("s22", 1), face("s35", 1))
    with demiface.Gallery(staff_of("deep")) as gallery:
        others = [next(gallery.identify_all(face("s35", 1))), gallery.verify_together("s22", face("s35", 1))]
    for thing in (result, *others):
        with pytest.raises(TypeError, match="outcome"):
            bool(thing)
    with pytest.raises(dataclasses.FrozenInstanceError):
        result.person = "s22"
    assert pickle.loads(pickle.dumps(result)) == result


def test_a_batch_keeps_no_pixels_unless_it_explains(staff_of):
    with demiface.Gallery(staff_of("deep")) as gallery:
        plain, explained = (
            next(gallery.identify_all(face("s22", 3), explain=flag)) for flag in (False, True)
        )
    assert len(pickle.dumps(plain)) < 2000
    assert plain == explained
    support = explained.faces[0].support
    assert support.enrolled_source.endswith("3.png")
    assert np.array_equal(support.enrolled, explained.faces[0].crop.pixels), "the crop is stored losslessly"


def test_the_file_is_its_owners_alone(own_staff, tmp_path):
    (tmp_path / "made-by-mktemp").touch(0o644)
    for path in (tmp_path / "new" / "a?b#c%20.db", tmp_path / "made-by-mktemp"):
        with demiface.Gallery(path) as gallery:
            gallery.enrol("Ada", face("s10", 1))
        assert stat.S_IMODE(path.stat().st_mode) == 0o600
    assert [path.name for path in (tmp_path / "new").iterdir()] == ["a?b#c%20.db"]


def test_the_same_photo_twice_changes_nothing_and_a_changed_one_is_new(run, tmp_path):
    path, photo = tmp_path / "a.db", shutil.copy(face("s22", 1), tmp_path / "ada.png")
    (first,) = run("enrol", path, photo, "--name", "Ada", "--json").lines
    before = path.read_bytes()
    assert run("enroll", path, photo, "--name", "Ada", "--json").lines == [first | {"added": False}]
    with demiface.Gallery(path) as gallery:
        again = gallery.enrol("ada", photo.read_bytes())
        assert (again.id, again.added, path.read_bytes()) == (first["id"], False, before)
        shutil.copy(face("s22", 3), photo)
        assert run("enrol", path, photo, "--name", "Ada", "--json").lines[0]["added"]
        shutil.copy(face("s22", 5), photo)
        assert [line.added for line in gallery.enrol_all([("Ada", photo)] * 2)] == [True, False]
        assert len(gallery.people()[0].photos) == 3


def test_people_show_their_photos_and_what_was_never_seen(models):
    start = datetime.now(UTC).replace(microsecond=0)
    with demiface.Gallery(None) as gallery:
        gallery.enrol("Ada", covered(face("s22", 1), "mask"))
        assert "mouth" in gallery.people()[0].never_seen
        assert "eyes" not in gallery.people()[0].never_seen
        gallery.enrol("Ada", face("s22", 3))
        (ada,) = gallery.people()
    assert ada.never_seen == ()
    assert [photo.source for photo in ada.photos] == ["<array>", str(face("s22", 3))]
    assert start <= ada.photos[0].added <= datetime.now(UTC)


def test_renaming_keeps_the_id_and_merges_only_when_told(own_staff):
    with demiface.Gallery(own_staff) as gallery:
        ids = {person.name: person.id for person in gallery.people()}
        assert named(gallery, "s22") == "s22"
        gallery.rename("s22", "ada")
        gallery.rename("ada", "Ada")
        assert named(gallery, "s22") == "Ada"
        with pytest.raises(demiface.GalleryError, match="enrolled already"):
            gallery.rename("s10", "ADA")
        gallery.enrol("A. L.", face("s22", 1))
        gallery.enrol("A. L.", face("s22", 4))
        gallery.rename("A. L.", "Ada", merge=True)
        ada = gallery.people()[0]
        assert (ada.name, ada.id, len(ada.photos), len(gallery)) == ("Ada", ids["s22"], 4, 6)


def test_removal_by_name_id_or_photo_and_no_id_comes_back(own_staff):
    with demiface.Gallery(own_staff) as gallery:
        people = {person.name: person for person in gallery.people()}
        with pytest.raises(demiface.GalleryError, match="no photo"):
            gallery.remove("s22", photo=people["s10"].photos[0].id)
        assert [gallery.remove("s22", photo=photo.id) for photo in people["s22"].photos] == [1, 1, 1]
        assert ("s22" in gallery, named(gallery, "s22")) == (False, None)
        assert gallery.remove(people["s6"].id) == 3
        for who in (people["s6"].id, 10**30, "s6"):
            with pytest.raises(demiface.GalleryError) as raised:
                gallery.remove(who)
            assert raised.value.code == "no_such_person"
        again = gallery.enrol("s6", face("s6", 1))
    assert again.person_id > max(person.id for person in people.values())
    assert again.id > 18


def test_a_mistyped_path_creates_no_file(run, tmp_path):
    path = tmp_path / "typo.db"
    for command in (
        ["identify", face("s5", 1)],
        ["list"],
        ["remove", "Ada"],
        ["rebuild"],
        ["rename", "a", "b"],
    ):
        done = run(command[0], path, *command[1:])
        assert (done.status, done.out) == (2, "")
        assert f"no gallery at {path}" in done.err
    with demiface.Gallery(path) as gallery, pytest.raises(demiface.GalleryError, match="no gallery"):
        gallery.identify(face("s5", 1))
    assert not list(tmp_path.iterdir())


def foreign_database(path):
    """Another program's, with changes still in its write-ahead log."""
    with closing(sqlite3.connect(path.with_name("live"))) as live:
        live.executescript(
            "PRAGMA journal_mode = WAL; CREATE TABLE people (name); INSERT INTO people VALUES (1)"
        )
        for suffix in ("", "-wal"):
            shutil.copy(path.with_name(f"live{suffix}"), f"{path}{suffix}")


def later_release(path):
    with closing(sqlite3.connect(path)) as connection:
        connection.execute("PRAGMA user_version = 99")


@pytest.mark.parametrize(
    ("spoil", "code"),
    [
        (lambda path: path.write_text("notes"), "not_a_gallery"),
        (lambda path: shutil.copy(face("s5", 1), path), "not_a_gallery"),
        (foreign_database, "not_a_gallery"),
        (later_release, "later_format"),
        (lambda path: path.write_bytes(path.read_bytes()[:50_000]), "gallery_damaged"),
    ],
)
def test_a_file_that_cannot_be_used_is_refused_and_left_untouched(run, own_staff, spoil, code):
    def files():
        return {path: hashlib.sha256(path.read_bytes()).digest() for path in own_staff.parent.iterdir()}

    spoil(own_staff)
    before = files()
    with pytest.raises(demiface.GalleryError) as raised:
        demiface.Gallery(own_staff).enrol("Ada", face("s5", 1))
    assert raised.value.code == code
    for command in (["enrol", face("s5", 1), "--name", "Ada"], ["identify", face("s5", 1)], ["rebuild"]):
        done = run(command[0], own_staff, *command[1:])
        assert (done.status, done.out) == (2, "")
        assert str(own_staff) in done.err
    assert files() == before


@pytest.mark.slow
def test_a_rebuild_moves_a_gallery_and_brings_it_back(run, own_staff):
    before = run("identify", own_staff, *(face(who, 2) for who in PEOPLE), "--json").lines
    refused = run("identify", own_staff, face("s5", 2), "--recipe", "classic")
    assert (refused.status, cited(refused.err)) == (2, [["rebuild", str(own_staff), "--recipe", "classic"]])
    with demiface.Gallery(own_staff) as open_meanwhile:
        waiting = open_meanwhile.identify_all([face("s22", 2)])
        assert run("rebuild", own_staff, "--recipe", "classic").status == 0
        (line,) = waiting
        assert (line.recipe, line.faces[0].recipe, line.faces[0].person) == ("classic", "classic", "s22")
    assert run("rebuild", own_staff, "--recipe", "deep").status == 0
    assert run("identify", own_staff, *(face(who, 2) for who in PEOPLE), "--json").lines == before


@pytest.mark.slow
def test_what_is_written_during_a_rebuild_is_kept(own_staff):
    with demiface.Gallery(own_staff) as gallery, demiface.Gallery(own_staff) as other:

        def meddle(photos):
            if "s35" not in other:
                other.enrol("s35", face("s35", 1))
                other.remove("s10")
                assert named(other, "s22") == "s22"
            return photos

        gallery.rebuild("classic", progress=meddle)
        assert (other.recipe, named(other, "s35", 1), "s10" in other) == ("classic", "s35", False)


def test_two_releases_do_not_rebuild_a_gallery_back_and_forth(own_staff):
    with demiface.Gallery(own_staff) as running:
        assert named(running, "s22") == "s22"
        with running._session.store().database.writing() as connection:
            rows.update(connection, rows.get(connection, rows.VersionRow, 1), fingerprint="newer")
        with pytest.raises(demiface.GalleryError, match="Another release"):
            named(running, "s22")


def test_a_backup_moved_into_place_is_noticed(own_staff, tmp_path):
    backup = shutil.copy(own_staff, tmp_path / "backup.db")
    with demiface.Gallery(own_staff) as gallery:
        gallery.remove("s22")
        assert named(gallery, "s22") is None
        backup.replace(own_staff)
        assert named(gallery, "s22") == "s22"


def test_a_folder_serves_as_a_gallery_on_any_executor(tmp_path, models):
    for who in ("s10", "s22"):
        shutil.copy(face(who, 1), tmp_path / f"{who}.png")
    with demiface.Gallery.from_folder(tmp_path) as gallery, ThreadPoolExecutor(3) as gallery.executor:
        assert [line.faces[0].person for line in gallery.identify_all(tmp_path)] == ["s10", "s22"]
    assert len(list(tmp_path.iterdir())) == 2
    with pytest.raises(demiface.GalleryError, match="closed"):
        gallery.people()


@pytest.mark.slow
def test_importing_the_package_writes_nothing(tmp_path):
    code = "import demiface; demiface.Gallery, demiface.verify"
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, env={"HOME": str(tmp_path)}, check=True)
    assert not list(tmp_path.iterdir())
