"""One face under one name, the dry run, and the gate for ID photos."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest
from samples import PEOPLE, covered, encoded, face, people_folder, scene

import demiface
from demiface.gallery.enrol import namesakes
from demiface.gallery.enrol.batch import Batch

ADA, BYSTANDER, STRANGER = "s22", "s11", "s35"


def codes(lines):
    return [line.error and line.error.code for line in lines]


def is_ada(gallery, who):
    return gallery.verify("Ada", face(who, 4)).outcome == "match"


@pytest.fixture
def gallery(models, tmp_path):
    with demiface.Gallery(tmp_path / "a.db") as opened:
        yield opened


@pytest.fixture
def group(tmp_path):
    """Ada in the middle, and a larger bystander."""
    scene((760, 360), (face(ADA, 2), 300, 70, 2), (face(BYSTANDER, 2), 10, 10, 3)).save(tmp_path / "pair.png")
    return tmp_path / "pair.png"


def test_a_stranger_under_a_known_name_changes_nothing_unless_forced(staff, tmp_path):
    with demiface.Gallery(shutil.copy(staff, tmp_path)) as gallery:
        before = gallery.person(ADA)
        with pytest.raises(demiface.PhotoError) as refusal:
            gallery.enrol(ADA.upper(), face(STRANGER, 2), label="Someone else", expires="2001-01-01")
        assert (refusal.value.code, gallery.person(ADA)) == ("different_faces", before)
        assert gallery.enrol(ADA, face(ADA, 2)).added
        assert gallery.enrol(ADA, face(STRANGER, 2), force=True).added


@pytest.mark.slow
@pytest.mark.parametrize("cover", ["mask", "sunglasses"])
def test_a_cover_lets_the_person_in_and_no_stranger(gallery, cover):
    gallery.enrol("Ada", face(ADA, 1))
    lines = gallery.enrol_all(("Ada", covered(face(who, 2), cover)) for who in (STRANGER, ADA))
    assert codes(lines) == ["different_faces", None]


def test_the_command_refuses_and_cites_force(run, gallery):
    done = run("enrol", gallery.path, face(ADA, 1), face(STRANGER, 1), "--name", "Ada")
    assert (done.status, "--name=Ada --force`" in done.out, is_ada(gallery, STRANGER)) == (1, True, False)
    assert run("enrol", gallery.path, face(STRANGER, 1), "--name", "Ada", "--force").status == 0
    assert len(gallery.person("Ada").photos) == 2


def test_a_face_that_fits_only_a_later_one_is_tried_again(monkeypatch):
    monkeypatch.setattr(namesakes.PackedFace, "new", lambda number: number)

    def follows(_, new, known):
        return not known or any(abs(new - other) == 1 for other in known)

    assert namesakes.strangers_among(None, [1], [3, 9, 2], follows) == [1]
    assert namesakes.strangers_among(None, [], [9, 1, 3, 2], follows) == [0]


@pytest.mark.slow
@pytest.mark.parametrize("second", [STRANGER, ADA])
def test_two_writers_who_both_find_a_name_free_store_only_one_person(gallery, monkeypatch, second):
    both_have_judged, judge = Barrier(2, timeout=120), Batch._refuse_strangers
    monkeypatch.setattr(Batch, "_refuse_strangers", lambda *given: (judge(*given), both_have_judged.wait()))
    gallery.create()

    def enrol(photo):
        with demiface.Gallery(gallery.path) as own:
            return codes(own.enrol_all([("Ada", photo)]))[0]

    with ThreadPoolExecutor(2) as threads:
        answers = set(threads.map(enrol, [face(ADA, 1), face(second, 3)]))
    expected = ({None}, 2) if second == ADA else ({None, "different_faces"}, 1)
    assert (answers, len(gallery.person("Ada").photos)) == expected


@pytest.mark.slow
@pytest.mark.parametrize("by_box", [False, True])
def test_a_group_photo_enrolled_again_gives_up_the_wrong_face(gallery, group, by_box):
    wrong = gallery.enrol("Ada", group, face="largest")
    assert is_ada(gallery, BYSTANDER)
    choice = {"box": demiface.check(group)[1].box} if by_box else {"face": "central"}
    right = gallery.enrol("Ada", group, **choice)
    assert right.added and right.id != wrong.id
    assert [photo.id for photo in gallery.person("Ada").photos] == [right.id]
    assert (is_ada(gallery, ADA), is_ada(gallery, BYSTANDER)) == (True, False)
    for again in (choice, {"face": "central"}, {}):
        line = gallery.enrol("Ada", group, **again)
        assert (line.added, line.id) == (False, right.id)


@pytest.mark.slow
def test_the_wrong_face_of_a_group_does_not_replace_the_right_one(gallery, group):
    gallery.enrol("Ada", face(ADA, 1))
    right = gallery.enrol("Ada", group, face="central")
    assert codes(gallery.enrol_all([("Ada", group)], face="largest")) == ["different_faces"]
    assert gallery.person("Ada").photos[-1].id == right.id


@pytest.mark.slow
def test_a_warning_stays_with_the_stored_face_until_that_is_replaced(gallery):
    photo = encoded(scene((560, 480), (face(ADA, 2), 10, 10, 4), (face(BYSTANDER, 2), 420, 30, 1.3)))
    gallery.enrol("Ada", face(ADA, 1))
    wrong = gallery.enrol("Ada", photo, box=demiface.check(photo)[1].box, force=True)
    again = gallery.enrol("Ada", photo)
    assert (again.id, [warning.code for warning in again.warnings]) == (wrong.id, ["unlike_others"])
    right = gallery.enrol("Ada", photo, face="largest")
    assert (right.added, right.warnings, is_ada(gallery, BYSTANDER)) == (True, (), False)


@pytest.mark.slow
@pytest.mark.parametrize("exists", [True, False])
def test_a_dry_run_answers_as_the_real_one_and_leaves_no_trace(run, own_staff, tmp_path, exists):
    people = people_folder(tmp_path / "people", [ADA, STRANGER], [1, 2])
    shutil.copy(face(BYSTANDER, 2), people / ADA / "stray.png")
    shutil.copy(face(STRANGER, 1), people / STRANGER / "copy.png")
    shutil.copy(face(STRANGER, 3), people / "twice.png")
    shutil.copy(face("s10", 2), people / "enrolled twice.png")
    (people / "empty.png").touch()
    if not exists:
        own_staff.unlink()

    def files():
        return {path: path.read_bytes() for path in own_staff.parent.iterdir()}

    def answers(done):
        return done.status, [
            (line["error"], line["added"], [(one["code"], one["other"]) for one in line["warnings"]])
            for line in done.lines
        ]

    before = files()
    tried = run("enrol", own_staff, people, "--json", "--dry-run")
    assert "to add" in run("enrol", own_staff, people, "--dry-run").out
    assert files() == before
    assert answers(tried) == answers(run("enrol", own_staff, people, "--json"))
    assert {line["id"] for line in tried.lines if line["added"]} == {None}
    assert all(word in tried.out for word in ("different_faces", "same_person", "empty_file"))
    assert "demiface remove" not in tried.out


def test_a_dry_run_changes_no_detail(own_staff):
    with demiface.Gallery(own_staff) as gallery:
        line = gallery.enrol(ADA, face(ADA, 1), label="Ada", dry_run=True)
        assert (line.added, line.label, line.person_id) == (False, "Ada", gallery.person(ADA).id)
        assert gallery.person(ADA).label is None


@pytest.mark.slow
def test_the_gate_on_enrol(run, gallery, tmp_path):
    masked = tmp_path / "masked.png"
    masked.write_bytes(encoded(covered(face(ADA, 2), "mask")))
    far_behind = scene((560, 480), (face(ADA, 2), 10, 10, 4), (face(BYSTANDER, 2), 420, 30, 1.3))
    gallery.enrol("Ada", masked)
    entries = [
        ("Ada", masked),
        demiface.Entry("Ada", masked, box=demiface.check(masked)[0].box),
        ("Ada", far_behind),
        ("Ada", face(ADA, 1)),
    ]
    lines = gallery.enrol_all(entries, require_clear=True, force=True)
    assert codes(lines) == ["covered", "covered", "several_faces", None]
    for photo, status in ((masked, 3), (face(STRANGER, 1), 1), (face(ADA, 3), 0)):
        assert run("enrol", gallery.path, photo, "--name", "Ada", "--require-clear").status == status


@pytest.mark.slow
def test_the_gate_on_verify_takes_in_every_photo(run, staff_of, tmp_path):
    clear, masked, staff = face(ADA, 2), tmp_path / "masked.png", staff_of("deep")
    masked.write_bytes(encoded(covered(face(ADA, 4), "mask")))
    for given in (
        (clear, masked),
        (masked, clear),
        (staff, masked, "--name", ADA),
        (staff, masked, clear, "--name", ADA, "--together"),
    ):
        assert run("verify", *given).status == 0
        done = run("verify", *given, "--require-clear", "--json")
        assert (done.status, done.lines[0]["error"]["code"], done.lines[0]["faces"]) == (3, "covered", [])
    assert demiface.verify(face(ADA, 1), clear, require_clear=True).outcome == "match"
    with demiface.Gallery(staff) as gallery:
        assert gallery.verify(ADA, clear, require_clear=True).outcome == "match"
        with pytest.raises(demiface.PhotoError, match="covers"):
            gallery.verify(ADA, masked, require_clear=True)


@pytest.mark.slow
def test_the_gate_never_falls_back_to_classic(run, tmp_path):
    photo, options = face(PEOPLE[0], 1), ("--require-clear", "--models", tmp_path)
    assert run("verify", photo, photo, *options).status == 2
    assert run("enrol", tmp_path / "a.db", photo, "--name", "Ada", *options).status == 2
    assert not (tmp_path / "a.db").exists()
    assert run("enrol", tmp_path / "a.db", photo, "--name", "Ada", *options[1:]).status == 0
    assert run("verify", tmp_path / "a.db", photo, "--name", "Ada", *options).status == 2
    assert run("verify", photo, photo, *options, "--recipe", "classic").status != 2
