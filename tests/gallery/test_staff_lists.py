"""Enrolling a list, and keeping a gallery in step with it."""

import io
import shutil
from datetime import date
from pathlib import Path

import pytest
from gallery_checks import cited, refusal
from samples import blank, encoded, face, people_folder

import demiface
from demiface import results
from demiface.gallery.store import log_blocks, rows
from demiface.gallery.store.database import Database
from demiface.gallery.sync import list_checks

HEADER = "person,label,expires,path"
ADA, GRACE, ALAN = "004205,Ada,2999-01-01,ada.png", "004206,Grace,,grace.png", "17,Alan,,alan.png"


def table(*lines, end="\n"):
    Path("staff.csv").write_text("\n".join([HEADER, *lines]) + end)
    return "staff.csv"


@pytest.fixture
def office(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, who in {"ada": "s10", "grace": "s22", "alan": "s6", "new": "s12"}.items():
        shutil.copyfile(face(who, 1), f"{name}.png")
    assert run("sync", "a.db", table(ADA, GRACE, ALAN)).status == 0
    with demiface.Gallery("a.db") as gallery:
        yield gallery


def changes(done):
    return sorted((line["change"], line["person"]) for line in done.lines)


def named(gallery, who):
    return gallery.identify(face(who, 2))[0].person


def test_sync_makes_the_gallery_match_and_prints_only_what_changed(run, office):
    shutil.copyfile(face("s10", 3), "ada.png")
    table("004205,Ada King,,ada.png", ALAN, "18,Edsger,,new.png", "19,Never,2001-01-01,grace.png")
    expected = [
        ("expires", "004205"),
        ("joined", "18"),
        ("label", "004205"),
        ("left", "004206"),
        ("photo_replaced", "004205"),
    ]
    before = office.path.read_bytes()
    assert changes(run("sync", "a.db", "staff.csv", "--dry-run", "--json")) == expected
    unasked = run("sync", "a.db", "staff.csv")
    assert (unasked.status, "Grace (004206)" in unasked.err, office.path.read_bytes()) == (2, True, before)
    assert changes(run("sync", "a.db", "staff.csv", "--yes", "--json")) == expected
    assert [named(office, who) for who in ("s10", "s22", "s12")] == ["004205", None, "18"]
    assert (office.person("004205").label, office.person("004205").expires) == ("Ada King", None)
    before = office.path.read_bytes()
    again = run("sync", "a.db", "staff.csv")
    assert (again.status, again.out, office.path.read_bytes()) == (0, "", before)


@pytest.mark.slow
@pytest.mark.parametrize(("answer", "left"), [("y\n", 2), ("\n", 3), ("", 3)])
def test_a_terminal_is_asked(run, office, monkeypatch, answer, left):
    keyboard = io.StringIO(answer)
    keyboard.isatty = lambda: True
    monkeypatch.setattr("sys.stdin", keyboard)
    assert "[y/N]" in run("sync", "a.db", table(ADA, GRACE)).err
    assert len(office) == left


def test_a_wrong_clock_erases_nobody(run, office, monkeypatch):
    office.record("004205")
    with monkeypatch.context() as clock:
        clock.setattr(results, "today", lambda: date(3000, 1, 1))
        clock.setattr(log_blocks, "today", lambda: date(3000, 1, 1).toordinal())
        assert "2999-01-01 (expired)" in run("list", "a.db").out
        assert "Today is 3000-01-01" in run("sync", "a.db", "staff.csv", "--yes").err
        assert "clock has jumped" in run("sync", "a.db", "staff.csv", "--yes", "--erase-expired").err
    assert (named(office, "s10"), len(office.log("004205"))) == ("004205", 1)


@pytest.mark.slow
def test_a_mistyped_year_erases_nobody(run, office):
    mistyped = table(ADA.replace("2999", "1999"), GRACE, ALAN)
    assert changes(run("sync", "a.db", mistyped, "--yes", "--json")) == [("expires", "004205")]
    assert (office.sync(mistyped, erase=True), named(office, "s10")) == ([], None)
    office.sync(table(ADA, GRACE, ALAN))
    assert named(office, "s10") == "004205"


@pytest.mark.slow
def test_the_expired_are_erased_on_request(run, office):
    expired = table(ADA.replace("2999", "1999"), GRACE, ALAN)
    assert (run("sync", "a.db", expired, "--erase-expired").status, len(office)) == (2, 3)
    assert changes(run("sync", "a.db", expired, "--erase-expired", "--yes", "--json")) == [
        ("expired", "004205")
    ]
    assert (office.sync(expired), len(office)) == ([], 2)


def test_a_mistyped_name_erases_nobody(run, office):
    done = run("sync", "a.db", table(ADA, GRACE, ALAN.replace("17", "71")), "--yes", "--json")
    assert ([line["error"]["code"] for line in done.lines], named(office, "s6")) == (["moved_photo"], "17")
    forced = run("sync", "a.db", "staff.csv", "--yes", "--force", "--json")
    assert changes(forced) == [("joined", "71"), ("left", "17")]


@pytest.mark.slow
@pytest.mark.parametrize("path", ["ada.png", "bob.png"])
@pytest.mark.parametrize("expires", ["2999-01-01", "2001-01-01"])
def test_a_reused_number_is_a_leaver_and_a_joiner(run, office, path, expires):
    office.record("004205")
    office.update("004205", expires=expires)
    shutil.copyfile("new.png", path)
    reused, expected = table(f"004205,Bob,,{path}", GRACE, ALAN), [("joined", "004205"), ("left", "004205")]
    before = office.path.read_bytes()
    assert changes(run("sync", "a.db", reused, "--dry-run", "--json")) == expected
    unasked = run("sync", "a.db", reused)
    assert (unasked.status, "gone to Bob" in unasked.err, office.path.read_bytes()) == (2, True, before)
    assert changes(run("sync", "a.db", reused, "--yes", "--json")) == expected
    assert (named(office, "s10"), named(office, "s12"), office.log()) == (None, "004205", [])
    assert office.person("004205").label == "Bob"


@pytest.mark.slow
@pytest.mark.parametrize(
    "lines",
    [
        ["004205,Bob,,gone.png"],
        ["004205,Bob,,blank.png"],
        ["004205,Bob,,new.png", "004205,,,ada.png"],
        ["004205,Ada,2999-01-01,new.png"],
        ["004205,Ada King,,new.png"],
        ["004205,,,new.png"],
        ["004205,Grace,,grace.png", "004206,Ada,,ada.png"],
    ],
)
def test_a_row_that_may_be_someone_else_changes_nothing(run, office, lines):
    Path("blank.png").write_bytes(encoded(blank()))
    before = office.people()
    others = [ALAN] if "004206" in lines[-1] else [GRACE, ALAN]
    done = run("sync", "a.db", table(*lines, *others), "--yes", "--json")
    assert (done.status, {line["change"] for line in done.lines}, office.people()) == (1, {"refused"}, before)


@pytest.mark.slow
@pytest.mark.parametrize(
    "lines",
    [["004205,Bob,,ada.png", GRACE], ["004205,Grace,2999-01-01,ada.png", "004206,Ada,,grace.png"]],
    ids=["a reused number before its photo", "a column sorted by itself"],
)
def test_a_stored_face_gets_no_unrelated_label(run, office, lines):
    before = office.people()
    done = run("sync", "a.db", table(*lines, ALAN), "--yes", "--json")
    assert {line["error"]["code"] for line in done.lines} == {"unrelated_label"}
    assert (done.status, office.people()) == (1, before)
    for line in done.lines:
        assert run(*cited(line["error"]["message"])[0]).status == 0
    assert run("sync", "a.db", "staff.csv").status == 0
    assert office.person("004205").label == lines[0].split(",")[1]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("label", "force"), [("King; Ada", False), ("Adá", False), ("Adah", False), ("", False), ("Bob", True)]
)
def test_a_related_or_forced_label_is_a_plain_change(office, label, force):
    (change,) = office.sync(table(ADA.replace("Ada", label), GRACE, ALAN), force=force)
    assert (change.change, office.person("004205").label) == ("label", label or None)


@pytest.mark.slow
def test_someone_without_a_photo_is_told_so_and_can_get_one_from_the_list(office):
    office.add_person("18")
    assert "has no photo" in office.verify("18", "new.png").reason.message
    done = office.sync(table(ADA, GRACE, ALAN, "18,Edsger,,new.png"))
    assert ([change.change for change in done], named(office, "s12")) == (["label", "photo_added"], "18")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("who", "answer", "is_asked", "left"),
    [("s12", "\n", True, 4), ("s12", "y\n", True, 3), ("s10", "", False, 3)],
)
def test_a_terminal_is_asked_before_two_faces_are_merged(
    run, office, monkeypatch, who, answer, is_asked, left
):
    office.enrol("Other", face(who, 3))
    keyboard = io.StringIO(answer)
    keyboard.isatty = lambda: True
    monkeypatch.setattr("sys.stdin", keyboard)
    done = run("rename", "a.db", "Other", "004205", "--merge")
    assert ("two people" in done.err, len(office), done.status) == (is_asked, left, 2 if left == 4 else 0)


@pytest.mark.slow
def test_a_merge_refuses_a_misspelt_keyword(office):
    assert (refusal(office.merge, "17", "004205", dryrun=True).code, len(office)) == ("bad_option", 3)


@pytest.mark.slow
def test_an_earlier_last_day_does_not_wait_for_a_photo(office):
    office.sync(table("004205,Ada King,2998-01-01,gone.png", GRACE, ALAN))
    assert (office.person("004205").label, office.person("004205").expires) == ("Ada", date(2998, 1, 1))


@pytest.mark.slow
def test_a_wrong_photo_is_corrected_by_force(run, office):
    done = run("sync", "a.db", table(ADA.replace("ada.png", "new.png"), GRACE, ALAN), "--force", "--json")
    assert (changes(done), named(office, "s12")) == ([("photo_replaced", "004205")], "004205")


@pytest.mark.slow
def test_force_gives_no_label_to_a_face_that_it_cannot_replace(office):
    office.sync(table("004205,Bob,,gone.png", GRACE, ALAN), force=True)
    assert office.person("004205").label == "Ada"


def test_what_was_added_by_hand_stays(office):
    office.enrol("Visitor", "new.png")
    office.enrol("004205", face("s10", 3))
    assert office.sync("staff.csv") == []
    shutil.copyfile(face("s10", 4), "later.png")
    (change,) = office.sync(table(ADA.replace("ada.png", "later.png"), GRACE, ALAN))
    assert (change.before, len(office.person("004205").photos), len(office)) == ("ada.png", 2, 4)


@pytest.mark.slow
@pytest.mark.parametrize("photo", [1, 3], ids=["same photo", "same face"])
def test_someone_added_by_hand_belongs_to_the_list_once_it_has_them(office, photo):
    office.enrol("18", "new.png")
    office.sync(table(ADA, GRACE, ALAN, f"18,Edsger,,{face('s12', photo)}"))
    assert [(one.change, one.person) for one in office.sync(table(ADA, GRACE, ALAN), erase=True)] == [
        ("left", "18")
    ]


@pytest.mark.slow
def test_a_namesake_on_the_list_does_not_take_over_someone_added_by_hand(office):
    office.enrol("18", "new.png")
    (change,) = office.sync(table(ADA, GRACE, ALAN, f"18,Edsger,,{face('s11', 1)}"), erase=True)
    assert (change.change, office.person("18").label) == ("refused", None)
    assert office.sync(table(ADA, GRACE, ALAN), erase=True) == []


@pytest.mark.slow
def test_what_an_earlier_release_stored_is_kept_until_the_list_has_it(run, office):
    with Database.open(office.path).writing() as connection:
        for row in [*rows.select(connection, rows.PersonRow), *rows.select(connection, rows.PhotoRow)]:
            rows.update(connection, row, listed=None)
    shutil.copyfile(face("s10", 3), "ada.png")
    done = run("sync", "a.db", table(ADA, GRACE), "--yes", "--json")
    assert (changes(done), "came from one: 17." in done.err) == ([("photo_replaced", "004205")], True)
    assert changes(run("sync", "a.db", table(ADA), "--yes", "--json")) == [("left", "004206")]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("column", "cell"),
    [("expires", "14/03/2030"), ("expires", "2030-03-14"), ("expires", "20300314"), ("label", "Alan Turing")],
)
def test_a_list_cut_anywhere_in_its_last_cell_changes_nothing(office, column, cell):
    start = f"person,path,{column}\n004205,ada.png,\n004206,grace.png,\n17,alan.png,"
    (cut := Path("cut.csv")).write_text(f"{start}{cell}\n")
    office.sync(cut)
    for length in range(len(cell)):
        cut.write_text(start + cell[:length])
        assert refusal(office.sync, cut, erase=True, erase_expired=True).code in ("bad_table", "bad_date")
    cut.write_text(start + cell)
    assert office.sync(cut) == []


@pytest.mark.slow
def test_a_whole_list_needs_no_last_line_break(office):
    Path("a.csv").write_text("person,path,expires\n004205,ada.png,2999-01-01\n17,alan.png,14/03/2130")
    assert [change.change for change in office.sync("a.csv", erase=True)] == ["left", "expires"]


@pytest.mark.slow
def test_a_list_without_dates_neither_clears_them_nor_revives_the_expired(office):
    office.update("17", expires="2001-01-01")
    Path("bare.csv").write_text("person,path\n004205,ada.png\n004206,grace.png\n17,alan.png\n")
    assert office.sync("bare.csv", erase=True) == []
    assert (office.person("004205").label, named(office, "s6")) == ("Ada", None)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("lines", "end"),
    [
        ([], "\n"),
        ([ADA, "004206,Gra"], ""),
        (["004205,Ada,2999-01-01,ad"], ""),
        ([ADA, '004206,"Grace'], "\n"),
        ([ADA, "004206,Grace,01/02/2027,grace.png"], "\n"),
        ([ADA, ",Grace,,grace.png"], "\n"),
        ([ADA, "#N/A,Grace,,grace.png"], "\n"),
        (["004205,Ada,2999-01-01,unmounted/ada.png"], "\n"),
        ([ADA[2:], GRACE[2:], ALAN], "\n"),
    ],
)
def test_an_empty_or_half_read_list_erases_nobody(run, office, lines, end):
    before = office.path.read_bytes()
    assert run("sync", "a.db", table(*lines, end=end), "--yes").status in (1, 2)
    assert office.path.read_bytes() == before


@pytest.mark.slow
def test_a_list_that_lacks_very_many_needs_a_word_of_its_own(run, office, monkeypatch):
    monkeypatch.setattr(list_checks, "FEW_LEAVERS", 1)
    assert "--many-leavers" in run("sync", "a.db", table(ADA), "--yes").err
    assert len(office) == 3
    assert (run("sync", "a.db", "staff.csv", "--yes", "--many-leavers").status, len(office)) == (0, 1)


@pytest.mark.slow
@pytest.mark.parametrize("content", [None, b"", encoded(blank())], ids=["gone", "empty", "faceless"])
@pytest.mark.parametrize("path", ["ada.png", "other.png"])
def test_a_photo_that_cannot_be_used_keeps_the_old_one(run, office, path, content):
    Path("ada.png").unlink()
    if content is not None:
        Path(path).write_bytes(content)
    done = run("sync", "a.db", table(ADA.replace("ada.png", path), GRACE, ALAN), "--yes", "--json")
    assert (done.status, changes(done), named(office, "s10")) == (1, [("refused", "004205")], "004205")


@pytest.mark.slow
def test_a_folder_is_a_list_too(tmp_path, models):
    people = people_folder(tmp_path / "people", ["s10", "s22", "s5", "s6"], [1, 3])
    with demiface.Gallery(tmp_path / "a.db") as gallery:
        assert len(gallery.sync(people, dry_run=True)) == 8
        assert not gallery.path.exists()
        gallery.sync(people)
        for gone in ("s22", "s5", "s6"):
            shutil.rmtree(people / gone)
        (people / "s10" / "3.png").unlink()
        (people / "s5").mkdir()
        (people / "s6.pdf").write_text("a scan")
        assert refusal(gallery.sync, people).code == "not_confirmed"
        done = gallery.sync(people, erase=True)
        assert [(change.change, change.person) for change in done] == [
            ("left", "s22"),
            ("photo_removed", "s10"),
        ]
        assert {person.name: len(person.photos) for person in gallery.people()} == {
            "s10": 1,
            "s5": 2,
            "s6": 2,
        }


@pytest.mark.slow
def test_namesakes_in_a_table_do_not_become_one_person(run, recipe_name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    lines = [f"John Smith,,,{face(*photo)}" for photo in (("s10", 1), ("s22", 1), ("s10", 3))]
    for _ in range(2):
        done = run("enrol", "a.db", table(*lines), "--json", "--recipe", recipe_name)
        assert [line["error"] and line["error"]["code"] for line in done.lines] == [
            None,
            "different_faces",
            None,
        ]
    assert "namesakes" in done.lines[1]["error"]["message"]
    assert run("verify", "a.db", face("s22", 2), "--name", "John Smith").status == 3
    assert changes(run("sync", "b.db", "staff.csv", "--json", "--recipe", recipe_name))[-1][0] == "refused"
    two_labels = run("enrol", "a.db", table(f"7,Ada,,{face('s10', 1)}", f"7,Grace,,{face('s22', 1)}"))
    assert (two_labels.status, "line 3" in two_labels.err, "namesakes" in two_labels.err) == (2, True, True)


@pytest.mark.slow
@pytest.mark.parametrize("teams", [{"it": ["s5", "s6"], "sales": ["s10"]}, {"export": ["s5", "s6", "s10"]}])
def test_teams_and_wrappers_are_refused_with_a_way_out(run, tmp_path, teams):
    for team, people in teams.items():
        people_folder(tmp_path / "staff" / team, people, [1])
    done = run("enrol", tmp_path / "a.db", tmp_path / "staff")
    assert (done.status, (tmp_path / "a.db").exists()) == (2, False)
    assert sorted(line["person"] for line in run(*cited(done.err)[0], "--json").lines) == ["s10", "s5", "s6"]


@pytest.mark.slow
def test_a_wrapper_of_named_photos_is_refused_too(run, recipe_name, tmp_path):
    (tmp_path / "staff" / "export").mkdir(parents=True)
    for who in ("s5", "s6", "s10", "s11", "s22"):
        shutil.copyfile(face(who, 1), tmp_path / "staff" / "export" / f"{who}.png")
    done = run("enrol", tmp_path / "a.db", tmp_path / "staff", "--json", "--recipe", recipe_name)
    assert {line["error"]["code"] for line in done.lines} == {"different_faces"}


@pytest.mark.slow
def test_folders_that_everyone_has_are_no_people(run, tmp_path):
    for who in ("s10", "s22"):
        for day, number in (("monday", 1), ("friday", 3)):
            (tmp_path / "staff" / who / day).mkdir(parents=True)
            shutil.copy(face(who, number), tmp_path / "staff" / who / day)
    assert run("enrol", tmp_path / "a.db", tmp_path / "staff").status == 0


@pytest.mark.slow
def test_an_overwritten_photo_points_at_the_old_one(run, office):
    shutil.copyfile(face("s11", 1), "ada.png")
    (old,) = office.person("004205").photos
    (warning,) = run("enrol", "a.db", "staff.csv", "--json", "--force").lines[0]["warnings"]
    assert (warning["code"], warning["photo"]) == ("replaced_photo", old.id)
    assert run(*cited(warning["message"])[0]).status == 0
    assert [named(office, who) for who in ("s10", "s11")] == [None, "004205"]
