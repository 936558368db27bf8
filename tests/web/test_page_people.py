"""The People tab."""

import re
from dataclasses import replace

from playwright.sync_api import expect
from samples import PEOPLE, STRANGERS, covered, face

import demiface
from demiface.results import PeoplePage
from web.serving import AWKWARD_NAMES, names_in, post
from web.using import button, drop, open_tab, picture, press, tab_to, visit, wait_until

ADA, GRACE, STRANGER = PEOPLE[0], PEOPLE[1], STRANGERS[0]


def card(page, name):
    return page.locator("#roll button").filter(has=page.get_by_text(name, exact=True))


def opened(page, name):
    card(page, name).click()
    return page.locator("#person")


def test_faces_are_shown_and_a_name_is_corrected(page, service, gallery, width):
    gallery.update(GRACE, label="Grace Hopper", expires="2001-01-01")
    visit(page, service, "People")
    expect(page.locator("#roll img")).to_have_count(len(PEOPLE))
    expect(card(page, "Grace Hopper")).to_contain_text("Expired")
    person = opened(page, ADA)
    expect(person.locator(".photos img")).to_have_count(3)
    expect(person.locator(".photos img").first).to_have_js_property("naturalWidth", 224)
    person.get_by_label("Name", exact=True).fill("Ada Lovelace")
    person.get_by_label("Staff number").fill("004205")
    press(person, "Save")
    expect(person.get_by_role("heading")).to_have_text("Ada Lovelace (004205)")
    expect(card(page, "Ada Lovelace")).to_have_count(1)
    assert gallery.person("004205").label == "Ada Lovelace"


def test_two_entries_are_merged_once_both_faces_were_shown(page, service, gallery, width):
    gallery.update(ADA, name="Ada")
    gallery.enrol("Ada L", face(ADA, 2))
    visit(page, service, "People")
    person, question = opened(page, "Ada L"), page.get_by_role("dialog", name="Are these the same person?")
    person.get_by_label("Name", exact=True).fill("Ada")
    press(person, "Save")
    press(question, "Cancel")
    expect(person.get_by_role("alert")).to_have_text("Someone else has this name or staff number.")
    press(person, "Save")
    expect(question.locator("img")).to_have_count(2)
    press(question, "Merge")
    expect(person.locator(".photos li")).to_have_count(4)
    expect(page.locator("#roll li")).to_have_count(len(PEOPLE))
    assert names_in(service)["Ada"] == 4


def test_a_merge_shows_what_it_keeps_and_says_when_the_faces_differ(page, service, gallery, width):
    gallery.update(ADA, name="004205")
    gallery.update(GRACE, name="Grace")
    gallery.enrol("Ada Lovelace", face(ADA, 2), expires="2001-01-01")
    visit(page, service, "People")
    person, question = opened(page, "004205"), page.get_by_role("dialog", name="Are these the same person?")
    person.get_by_label("Consent given on").fill("2026-03-01")
    person.get_by_label("Enrolled twice?").fill("grace")
    press(person, "Merge with Grace")
    expect(question).to_contain_text("These faces do not look alike")
    picture(page, "merge")
    press(question, "Cancel")

    person.get_by_label("Enrolled twice?").fill("lovelace")
    press(person, "Merge with Ada Lovelace")
    kept = {"Name": "Ada Lovelace", "Staff number, if any": "004205", "Last valid day": ""}
    for field, value in kept.items():
        expect(question.get_by_label(field, exact=True)).to_have_value(value)
    press(question, "Merge")
    expect(person).to_contain_text("✓ Merged")
    ada = gallery.person("004205")
    assert (ada.label, str(ada.consent), ada.expires, len(ada.photos)) == (
        "Ada Lovelace",
        "2026-03-01",
        None,
        4,
    )


def test_what_was_typed_is_not_dropped_unasked(page, service, gallery):
    visit(page, service, "People")
    person = opened(page, ADA)
    name = person.get_by_label("Name", exact=True)
    name.fill("Ada Lovelace")
    press(person, f"Erase the photo {gallery.person(ADA).photos[0].source}")
    press(page.locator(".asking"), "Erase")
    expect(person.locator(".photos li")).to_have_count(2)
    page.keyboard.press("Escape")
    press(page.get_by_role("dialog", name="Close without saving?"), "Cancel")
    expect(name).to_have_value("Ada Lovelace")
    press(person, "Close")
    press(page, "Discard the changes")
    expect(person).to_be_hidden()
    assert gallery.person(ADA).label is None


def test_a_rename_makes_the_list_skip_nobody(page, service, gallery):
    for number in range(130):
        gallery.add_person(f"Guest {number}")
    visit(page, service, "People")
    person = opened(page, "Guest 0")
    expect(person).to_contain_text("They have no photo")
    person.get_by_label("Name", exact=True).fill("Zoe")
    press(person, "Save")
    expect(person).to_contain_text("✓ Saved")
    press(person, "Close")
    everyone = list(names_in(service))
    wait_until(page, lambda: page.mouse.wheel(0, 100_000) or page.locator("#more").is_hidden())
    assert page.locator("#roll b").all_text_contents() == everyone


def test_erasing_a_photo_from_an_old_list_never_erases_the_person(page, service, gallery):
    visit(page, service, "People")
    person, photos = opened(page, ADA), gallery.person(ADA).photos
    press(person, f"Erase the photo {photos[2].source}")
    press(page.locator(".asking"), "Erase")
    expect(person.locator(".photos li")).to_have_count(2)
    gallery.remove(ADA, photo=photos[1].id)
    press(person, f"Erase the photo {photos[0].source}")
    press(page.locator(".asking"), "Erase")
    expect(person.get_by_role("alert")).to_contain_text("their only photo, so it was kept")
    expect(person.locator(".photos li")).to_have_count(1)
    assert names_in(service)[ADA] == 1


def test_a_person_erased_elsewhere_leaves_the_list(page, service, gallery):
    visit(page, service, "People")
    expect(card(page, ADA)).to_be_visible()
    gallery.remove(ADA)
    card(page, ADA).click()
    expect(page.get_by_role("alert")).to_contain_text("erased or merged meanwhile")
    expect(card(page, ADA)).to_have_count(0)


def test_the_search_forgives_and_the_order_ignores_accents(page, service, gallery):
    labels = ["Émile Zola", "Łukasz O’Brien", "Mary-Jane Watson", "Søren Berg", "Zoe Adams"]
    for person, label in zip(PEOPLE, labels, strict=False):
        gallery.update(person, label=label)
    visit(page, service, "People")
    names = page.locator("#roll b")
    expect(names).to_contain_text(labels)
    for typed, at in (
        ("o'brien", 1),
        ("soren", 3),
        ("lukasz", 1),
        ("mary jane", 2),
        ("zola emile", 0),
        ("Adams, Zoe", 4),
    ):
        page.get_by_label("Find a name").fill(typed)
        expect(names).to_have_text([labels[at]])
    page.get_by_label("Find a name").fill("nobody")
    expect(page.locator("#roll-note")).to_have_text("Nobody has such a name.")


def test_ten_thousand_people_load_only_as_they_are_scrolled_to(page, service, gallery, monkeypatch, width):
    ada, pictures = gallery.person(ADA), []
    picture = gallery.picture(ada.id, ada.photos[0].id)
    crowd = [replace(ada, id=number, name=f"{number:06}") for number in range(1, 10_001)]

    def find_people(_, search, offset, limit):
        found = [person for person in crowd if search in person.name]
        return PeoplePage(tuple(found[offset : offset + limit]), len(found))

    monkeypatch.setattr(demiface.Gallery, "find_people", find_people)
    monkeypatch.setattr(demiface.Gallery, "picture", lambda _, who, __: pictures.append(who) or picture)
    visit(page, service, "People")
    expect(page.get_by_role("heading", name="10,000 people")).to_be_visible()
    expect(card(page, "000001").locator("img")).to_be_visible()
    card(page, "000060").scroll_into_view_if_needed()
    card(page, "000120").scroll_into_view_if_needed()
    expect(card(page, "000120").locator("img")).to_be_visible()
    assert page.locator("#roll li").count() <= 180 and len(pictures) <= 180
    page.get_by_label("Find a name").fill("009999")
    expect(page.locator("#roll b")).to_have_text(["009999"])


def test_erasing_works_by_keyboard_and_leaves_nothing_on_the_page(page, service, width):
    post(service, "/people", face(STRANGER, 1), name="Joan")
    keys = page.keyboard
    visit(page, service)
    drop(page, door=face(STRANGER, 2))
    expect(page.locator("#verdict")).to_have_text("✓ Joan")
    tab_to(page, page.get_by_role("tab", name="Identify"))
    keys.press("End")
    keys.press("ArrowLeft")
    tab_to(page, card(page, "Joan"))
    keys.press("Enter")
    expect(page.get_by_role("heading", name="Joan")).to_be_focused()
    keys.press("Escape")
    expect(card(page, "Joan")).to_be_focused()
    keys.press("Enter")
    erase = button(page, "Erase Joan")
    tab_to(page, erase)
    for answer in ["Escape"], ["Enter"], ["Tab", "Enter"]:
        expect(erase).to_be_enabled()
        assert "Joan" in names_in(service)
        keys.press("Enter")
        expect(page.get_by_role("dialog", name="Erase Joan?")).to_be_visible()
        for key in answer:
            keys.press(key)
    expect(page.get_by_role("heading", name=f"{len(PEOPLE)} people")).to_be_focused()
    expect(page.get_by_text("✓ Erased Joan, with 1 photo.")).to_be_in_viewport()
    assert "Joan" not in names_in(service)
    assert page.locator("#desk").text_content().count("Joan") == 1


def test_names_show_as_typed_on_every_tab_of_a_phone(page, service, gallery):
    names, masked = [*AWKWARD_NAMES, "W" * 200], covered(face(STRANGER, 1), "mask")
    for name in names:
        gallery.enrol(name, masked)
        gallery.record(name)
    page.set_viewport_size({"width": 340, "height": 740})
    visit(page, service)
    drop(page, masked=masked)
    expect(page.locator("#explanations article")).to_have_count(1)
    for tab, part, shown in ("Check-ins", "#attendance", names), ("People", "#roll", names_in(service)):
        open_tab(page, tab)
        expect(page.locator(f"{part} .names b")).to_have_count(len(shown))
        assert set(page.locator(f"{part} .names b").all_text_contents()) == set(shown)
        assert page.evaluate("document.documentElement.scrollWidth") <= 340
    person = opened(page, "W" * 200)
    expect(person).to_contain_text(re.compile("never seen: add a photo without a mask"))
    assert person.evaluate("dialog => dialog.scrollWidth <= dialog.clientWidth")
    assert page.title() == "demiface"
