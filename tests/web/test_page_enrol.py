"""The Enrol tab."""

import re

from playwright.sync_api import expect
from samples import PEOPLE, STRANGERS, blank, covered, face, people_folder, scene

from web.serving import names_in, serving
from web.using import button, drop, drop_from_disk, hold, picture, press, release, tab_to, visit, wait_until

ADA, GRACE = PEOPLE[:2]
JOAN, MARY = STRANGERS[:2]


def row(page, path):
    return page.locator("#drafts > li").filter(has=page.get_by_text(path, exact=True))


def name_in(draft):
    return draft.get_by_label("Name", exact=True)


def enrol(draft, name):
    name_in(draft).fill(name)
    press(draft, "Enrol")


def newcomers(client):
    return {name: count for name, count in names_in(client).items() if name not in PEOPLE}


def test_the_photo_is_shown_before_it_is_stored_and_the_name_does_not_stay(
    page, camera, service, gallery, width
):
    camera.sees(covered(face(JOAN, 1), "sunglasses"))
    visit(page, service, "Enrol")
    press(page, "Start the camera")
    expect(page.locator("#advice")).to_have_text(re.compile("Eyes.* covered: add a photo without sunglasses"))
    press(page, "Take a photo")
    draft = page.locator("#drafts > li").first
    expect(draft.get_by_role("img")).to_be_in_viewport()
    expect(name_in(draft)).to_be_focused()
    page.keyboard.press("Enter")
    assert newcomers(service) == {}

    held = hold(page, "**/people?box=*")
    name_in(draft).fill("Joan Clarke")
    draft.get_by_label("Staff number").fill("004205")
    draft.get_by_text("Consent and expiry").click()
    draft.get_by_label("Last valid day").fill("2099-01-31")
    press(draft, "Enrol")
    expect(draft.get_by_text("Enrolling Joan Clarke…")).to_be_in_viewport()
    wait_until(page, lambda: held)
    release(page, held)
    expect(draft.get_by_text("✓ Enrolled Joan Clarke (004205)")).to_be_in_viewport()
    joan = gallery.person("004205")
    assert (joan.label, str(joan.expires)) == ("Joan Clarke", "2099-01-31")

    press(page, "Take a photo")
    expect(page.locator("#drafts > li")).to_have_count(2)
    expect(name_in(draft)).to_have_value("")
    expect(draft.get_by_label("Staff number")).to_have_value("")
    name_in(draft).fill("clarke")
    press(draft, "Add to Joan Clarke (004205)")
    expect(draft.get_by_label("Staff number")).to_have_value("004205")


def test_a_new_gallery_opens_on_enrol(page, models, tmp_path):
    with serving(tmp_path / "new.db") as client:
        visit(page, client)
        expect(page.get_by_role("tab", name="Enrol", selected=True)).to_be_visible()
        drop(page, Joan=face(JOAN, 1))
        press(page, "Enrol")
        expect(page.locator("#drafts")).to_contain_text("Enrolled Joan")


def test_undo_takes_back_one_photo_however_it_is_pressed(page, camera, service):
    camera.sees(face(MARY, 2))
    visit(page, service, "Enrol")
    press(page, "Start the camera")
    drop(page, one=face(JOAN, 1), two=face(JOAN, 3), three=face(JOAN, 5))
    for path in "one.png", "two.png", "three.png":
        name_in(row(page, path)).fill("Joan")
        if path != "one.png":
            expect(button(row(page, path), "Add to Joan")).to_be_visible()
        button(row(page, path), "Enrol").dblclick(delay=120)
        expect(row(page, path)).to_contain_text("Enrolled Joan")
    button(page, "Undo one.png").dblclick(delay=120)
    expect(row(page, "one.png")).to_contain_text("Undone: Joan is as before")
    button(page, "Undo two.png").focus()
    page.keyboard.press("Enter")
    expect(row(page, "two.png").get_by_text("Undone")).to_be_focused()
    page.keyboard.press("Enter")
    page.keyboard.press("Enter")
    expect(page.locator("#drafts-count")).to_have_text("1 enrolled, 2 waiting for you")
    assert newcomers(service) == {"Joan": 1}


def test_a_queued_photo_keeps_the_name_that_it_was_given(page, service):
    visit(page, service, "Enrol")
    drop(page, a=face(JOAN, 1), b=face(MARY, 1), c=face(ADA, 2))
    held = hold(page, "**/people?box=*")
    enrol(row(page, "a.png"), "Joan")
    enrol(row(page, "b.png"), "Mary")
    name_in(row(page, "c.png")).fill("Zoe")
    wait_until(page, lambda: held)
    release(page, held)
    expect(page.locator("#drafts-count")).to_have_text("2 enrolled, 1 waiting for you")
    assert newcomers(service) == {"Joan": 1, "Mary": 1}


def test_people_dropped_together_do_not_become_one(page, service, width):
    visit(page, service, "Enrol")
    drop(page, IMG_0001=face(JOAN, 1), IMG_0002=face(MARY, 1), IMG_0003=face(JOAN, 3), wall=blank())
    for number in 1, 2, 3:
        expect(name_in(row(page, f"IMG_000{number}.png"))).to_have_value("")
        name_in(row(page, f"IMG_000{number}.png")).fill("Joan")
    press(page, "Enrol all 3 that have a name")
    expect(page.locator("#drafts-count")).to_have_text("2 enrolled, 1 waiting for you, 1 not usable")
    expect(row(page, "IMG_0002.png")).to_contain_text("Joan is enrolled already, and was not recognised")
    assert newcomers(service) == {"Joan": 2}


def test_a_wrong_name_is_in_view_and_undo_puts_everything_back(page, service, gallery, width):
    gallery.update(ADA, label="Ada Lovelace")
    before = gallery.update(GRACE, expires="2098-01-01")
    visit(page, service, "Enrol")
    press(page, "Start the camera")
    drop(page, stray=face(ADA, 2))
    draft = row(page, "stray.png")
    name_in(draft).fill("Typed Name")
    draft.get_by_label("Staff number").fill(GRACE)
    draft.get_by_text("Consent and expiry").click()
    draft.get_by_label("Consent given on").fill("2026-02-03")
    draft.get_by_label("Last valid day").fill("2099-01-31")
    press(draft, "Enrol")
    press(draft, "It is the same person")
    expect(draft.get_by_text(re.compile(r"looks like Ada Lovelace .*press Undo"))).to_be_in_viewport(ratio=1)
    expect(button(draft, "Undo stray.png")).to_be_in_viewport(ratio=1)
    expect(draft).not_to_contain_text(re.compile("✓|--|demiface"))
    picture(page, "warned")
    assert gallery.person(GRACE).label == "Typed Name"

    press(draft, "Undo stray.png")
    expect(draft).to_contain_text("Undone")
    assert gallery.person(GRACE) == before
    expect(draft.get_by_role("img")).to_be_visible()
    draft.get_by_label("Staff number").fill(ADA)
    press(draft, "Enrol")
    expect(draft).to_contain_text("✓ Enrolled Ada Lovelace")


def test_a_label_is_asked_about_and_a_renewal_is_not(page, service, gallery):
    gallery.update(ADA, name="004205", label="Ada Lovelace", expires="2001-01-01")
    visit(page, service, "Enrol")
    drop(page, stranger=face(JOAN, 1), hers=face(ADA, 2), renewal=face(ADA, 4))
    stranger, hers, renewal = (row(page, f"{name}.png") for name in ("stranger", "hers", "renewal"))
    enrol(stranger, "ada lovelace")
    expect(stranger).to_contain_text("Ada Lovelace (004205) is enrolled already, and was not recognised")
    enrol(hers, "Ada Lovelace")
    press(hers, "It is the same person")
    expect(hers).to_contain_text(re.compile("Enrolled Ada Lovelace .004205.*has expired"))
    renewal.get_by_text("Consent and expiry").click()
    renewal.get_by_label("Last valid day").fill("2099-01-31")
    enrol(renewal, "004205")
    expect(renewal).to_contain_text("✓ Enrolled Ada Lovelace")
    assert newcomers(service) == {"004205": 5} and not gallery.person("004205").expired


def test_enrol_all_checks_dates_and_asks_whose_name_a_folder_has(page, service, tmp_path):
    (folder := tmp_path / "Joan Clarke").mkdir()
    for name, number in ("front", 1), ("smile", 3), ("beach", 5):
        (folder / f"{name}.png").write_bytes(face(JOAN, number).read_bytes())
    visit(page, service, "Enrol")
    drop_from_disk(page, folder)
    press(page, "The folder's: Joan Clarke")
    draft = row(page, "Joan Clarke/smile.png")
    draft.get_by_text("Consent and expiry").click()
    draft.get_by_label("Last valid day").fill("0027-01-31")
    draft.get_by_text("Consent and expiry").click()
    press(page, "Enrol all 3 that have a name")
    expect(page.locator("#drafts-count")).to_have_text("2 enrolled, 1 waiting for you")
    expect(draft).to_contain_text("give each year in full")
    expect(draft.get_by_label("Last valid day")).to_be_visible()
    assert newcomers(service) == {"Joan Clarke": 2}

    press(page, "Sign out")
    expect(page.get_by_role("dialog")).to_contain_text("drops 1 photo waiting")
    press(page, "Cancel")
    with page.expect_event("dialog") as asked:
        page.once("dialog", lambda dialog: dialog.dismiss())
        page.evaluate("setTimeout(() => location.reload())")
    assert asked.value.type == "beforeunload"
    expect(draft).to_be_visible()


def test_the_page_asks_when_the_name_was_taken_meanwhile(page, service, gallery):
    def after_another_desk(route):
        gallery.enrol("Joan", face(JOAN, 1))
        route.continue_()

    visit(page, service, "Enrol")
    page.route("**/people?box=*", after_another_desk, times=1)
    drop(page, Joan=face(MARY, 1))
    press(page, "Enrol")
    expect(page.locator("#drafts")).to_contain_text("Joan is enrolled already, and was not recognised")
    assert newcomers(service) == {"Joan": 1}
    press(page, "It is the same person")
    expect(button(page, "Undo Joan.png")).to_be_visible()
    assert newcomers(service) == {"Joan": 2}


def test_a_dropped_folder_suggests_each_persons_name(page, service, tmp_path):
    folder = people_folder(tmp_path / "staff", [JOAN], [1, 3])
    (folder / JOAN).rename(folder / "Joan Clarke")
    (folder / "Mary_Jackson.png").write_bytes(face(MARY, 1).read_bytes())
    (folder / "notes.txt").write_text("Dear sir,")
    visit(page, service, "Enrol")
    drop_from_disk(page, folder)
    press(page, "Enrol all 3 that have a name")
    expect(page.locator("#drafts-count")).to_have_text("3 enrolled, 1 not usable")
    expect(row(page, "staff/notes.txt")).to_contain_text("Not enrolled")
    assert newcomers(service) == {"Joan Clarke": 2, "Mary Jackson": 1}
    press(page, "Clear finished")
    expect(page.locator("#drafts > li")).to_have_count(0)


def test_a_lost_answer_costs_neither_the_photo_nor_its_undo(page, service):
    visit(page, service, "Enrol")
    page.route("**/check?*", lambda route: route.abort(), times=1)
    page.route("**/people?box=*", lambda route: (route.fetch(), route.abort()), times=1)
    drop(page, Joan=face(JOAN, 1))
    press(page, "Try Joan.png again")
    press(page, "Enrol")
    expect(page.locator("#drafts")).to_contain_text("Joan may have been enrolled")
    assert newcomers(service) == {"Joan": 1}
    press(page, "Try Joan.png again")
    press(page, "Undo Joan.png")
    expect(page.locator("#drafts")).to_contain_text("Joan is no longer enrolled")
    assert newcomers(service) == {}


def test_the_face_in_a_group_is_picked(page, service, gallery, width):
    group = scene(
        (630, 260), *((face(who, 1), 10 + 210 * at, 15, 2) for at, who in enumerate((MARY, ADA, JOAN)))
    )
    visit(page, service, "Enrol")
    drop(page, IMG_0007=group)
    expect(page.locator("#drafts")).to_contain_text("3 faces: pick the one to enrol")
    expect(button(page, "Enrol")).to_have_count(0)
    press(page, "Face 1 from the left")
    name_in(page).fill("Joan")
    press(page, "Face 3 from the left")
    assert button(page, "Face 3 from the left").bounding_box()["width"] >= 72
    picture(page, "group")
    press(page, "Enrol")
    expect(page.locator("#drafts")).to_contain_text("Enrolled Joan")
    assert [gallery.identify(face(who, 2))[0].person for who in (JOAN, MARY)] == ["Joan", None]


def test_enrolling_works_by_keyboard(page, camera, service, width):
    camera.sees(face(JOAN, 1))
    keys = page.keyboard
    # Playwright starts to catch file choosers only some time after the first listener, which a key can beat.
    page.on("filechooser", lambda _: None)
    visit(page, service)
    tab_to(page, page.get_by_role("tab", name="Identify"))
    keys.press("ArrowRight")
    tab_to(page, page.locator("#snap"))
    keys.press("Enter")
    expect(page.locator("#advice")).to_contain_text("The whole face is in view")
    keys.press("Enter")
    expect(name_in(page)).to_be_focused()
    keys.type("Joan\n")
    expect(page.get_by_text("Enrolled Joan")).to_be_focused()

    tab_to(page, page.locator("#enrol-files"))
    with page.expect_file_chooser() as chooser:
        keys.press("Space")
    chooser.value.set_files(face(JOAN, 3))
    expect(name_in(page)).to_be_focused()
    tab_to(page, button(page, "Discard 3.png"))
    keys.press("Enter")
    expect(page.locator("#snap")).to_be_focused()

    tab_to(page, page.get_by_role("tab", name="Enrol"))
    keys.press("Home")
    tab_to(page, page.locator("#burst"))
    keys.press("Enter")
    expect(page.locator("#verdict")).to_have_text("✓ Joan")
    assert newcomers(service) == {"Joan": 1}
