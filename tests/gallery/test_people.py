"""Labels, dates, and finding people."""

from datetime import date, timedelta

import pytest
from gallery_checks import refusal
from samples import face, scene

import demiface
from demiface import results
from demiface.gallery.store import names, rows
from demiface.gallery.store.records import touch

TODAY = date(2030, 6, 1)


@pytest.fixture
def gallery(own_staff):
    with demiface.Gallery(own_staff) as opened:
        yield opened


def test_a_label_goes_wherever_the_name_does_and_two_may_share_it(gallery):
    assert gallery.identify(face("s22", 2))[0].label is None
    for who in ("s22", "s10"):
        gallery.update(who, label=" John  Smith")
    (result,) = gallery.identify(face("s22", 2))
    assert (result.person, result.label, result.support.label) == ("s22", "John Smith", "John Smith")
    assert result.to_dict()["label"] == result.to_dict()["candidates"][0]["label"] == "John Smith"
    assert gallery.verify("s10", face("s22", 2)).label is None
    assert gallery.enrol("s22", face("s22", 4)).label == "John Smith"
    assert gallery.update("s22", label="").label is None


def test_an_update_is_all_or_nothing(gallery):
    assert refusal(gallery.update, "s22", name="s10", label="Ada").code == "name_taken"
    assert refusal(gallery.update, "s22", label="Ada", expires="01/02/2027").code == "bad_date"
    assert refusal(gallery.enrol, "New", face("s35", 1), label="a\x1b[2J").code == "bad_label"
    assert (gallery.person("s22").label, "New" in gallery) == (None, False)


def test_an_expired_person_is_never_named_even_past_midnight(gallery, monkeypatch):
    monkeypatch.setattr(results, "today", lambda: TODAY)
    gallery.update("s22", expires=TODAY)
    assert gallery.identify(face("s22", 2))[0].person == "s22", "the last day counts"
    monkeypatch.setattr(results, "today", lambda: TODAY + timedelta(1))
    (found,) = gallery.identify(face("s22", 2), top=10)
    assert (found.person, len(found.candidates)) == (None, 5)
    assert "s22" not in [found.support.person, *(one.person for one in found.candidates)]
    claim = gallery.verify("s22", face("s22", 2))
    assert (claim.outcome, claim.reason.code, claim.candidates) == ("no_match", "expired", ())
    assert gallery.person("s22").expired
    gallery.update("s22", expires=None)
    assert gallery.identify(face("s22", 2))[0].person == "s22"


def test_an_expired_record_is_no_rival_to_the_same_face_enrolled_anew(gallery):
    gallery.update("s22", expires="2001-01-01")
    gallery.enrol("Returned", face("s22", 1))
    assert gallery.identify(face("s22", 2))[0].person == "Returned"
    for person in gallery.people():
        gallery.update(person.id, expires="2001-01-01")
    (found,) = gallery.identify(face("s22", 2))
    assert (found.outcome, found.reason.code, found.candidates) == ("no_match", "empty_gallery", ())


def test_an_erasure_says_whom_it_erased_and_takes_no_number_for_a_name(gallery):
    first = gallery.person(1)
    gallery.update("s6", name="000001", label="Ada")
    assert refusal(gallery.remove, True).code == refusal(gallery.remove, 1, photo=True).code == "bad_name"
    assert refusal(gallery.remove, "1").code == "no_such_person"
    erasure = gallery.remove("000001")
    assert (erasure, erasure.person.name, erasure.person.label, erasure.whole) == (3, "000001", "Ada", True)
    *others, last = first.photos
    assert not any(gallery.remove(1, photo=photo.id, keep_person=True).whole for photo in others)
    assert refusal(gallery.remove, 1, photo=last.id, keep_person=True).code == "last_photo"
    assert gallery.picture(1, last.id).startswith(b"\x89PNG")
    assert refusal(gallery.picture, "s22", last.id).code == "no_such_photo"


def test_one_face_of_a_group_is_enrolled_by_its_box(models):
    group = scene((460, 260), (face("s22", 2), 10, 10, 2), (face("s35", 2), 250, 10, 2))
    left, right = sorted(found.box for found in demiface.check(group))
    with demiface.Gallery(None) as gallery:
        assert refusal(gallery.enrol, "Nobody", group, box=(0, 0, 9, 9)).code == "no_face"
        assert gallery.enrol("Right", group, box=right).faces[0].box == right
        gallery.enrol("Left", group, box=left)
        assert [gallery.identify(face(who, 4))[0].person for who in ("s22", "s35")] == ["Left", "Right"]


NAMES = [
    "Zoe Adams",
    "Émile Zola",
    "Seán O’Brien",
    "Łukasz Nowak",
    "Søren Müller",
    "Mary-Jane Watson",
    "山田 太郎",
]


@pytest.fixture(scope="module")
def directory(models):
    with demiface.Gallery(None) as gallery:
        with gallery._session.store().database.writing() as connection:
            for number, label in enumerate(NAMES, 1):
                name = f"{number * 1111:06}"
                rows.insert(connection, rows.PersonRow(number, names.bucket(name), name, label))
            touch(connection, people=len(NAMES))
        yield gallery


@pytest.mark.parametrize(
    ("typed", "found"),
    [
        *[(typed, "Seán O’Brien") for typed in ("O'Brien", "obrien", "o brien", "O’BRIEN, sean")],
        *[(typed, "Mary-Jane Watson") for typed in ("mary jane", "maryjane", "Watson Mary-Jane")],
        *[(typed, "Søren Müller") for typed in ("soren", "Soeren", "SØREN", "mueller", "Mu\u0308ller")],
        ("lukasz", "Łukasz Nowak"),
        ("zola em", "Émile Zola"),
        ("2222", "Émile Zola"),
        ("太郎", "山田 太郎"),
        ("%", None),
        ("zoe zola", None),
    ],
)
def test_a_search_forgives_how_a_name_is_typed(directory, typed, found):
    assert [person.label for person in directory.find_people(typed).people] == ([found] if found else [])


def test_people_come_in_pages_in_the_order_of_a_telephone_book(directory):
    assert [person.label[0] for person in directory.people()] == list("ÉŁMSSZ山")
    page = directory.find_people(offset=1, limit=2)
    assert ([person.label for person in page.people], page.total) == (["Łukasz Nowak", "Mary-Jane Watson"], 7)
