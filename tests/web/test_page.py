import re

import pytest
from playwright.sync_api import expect
from samples import PEOPLE, STRANGERS, covered, face
from web.serving import AWKWARD_NAMES, KIOSK_TOKEN, TOKEN, contents, post, serving

ADA, GRACE, STRANGER = PEOPLE[0], PEOPLE[1], STRANGERS[0]


def visit(page, client, token=TOKEN):
    page.goto(f"{client.base_url}#token={token}")
    expect(page.locator("main")).to_be_visible()


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def tab_to(page, target):
    for _ in range(30):
        page.keyboard.press("Tab")
        if target.evaluate("element => element === document.activeElement"):
            return
    pytest.fail(f"the keyboard cannot reach {target}")


def drop(page, **photos):
    script = """files => {
        const transfer = new DataTransfer();
        for (const [name, bytes] of files) transfer.items.add(new File([new Uint8Array(bytes)], name));
        return transfer;
    }"""
    files = [[f"{name}.png", list(contents(photo))] for name, photo in photos.items()]
    page.dispatch_event(".drop:visible", "drop", {"dataTransfer": page.evaluate_handle(script, files)})


def names_in(client):
    return {person["person"]: len(person["photos"]) for person in client.get("/people").json()}


def test_enrol_from_the_camera_with_live_advice(page, camera, models, tmp_path):
    camera.sees(covered(face(ADA, 1), "sunglasses"))
    with serving(tmp_path / "new.db") as client:
        visit(page, client)
        page.get_by_label("Name or staff number").fill("Ada")
        press(page, "Enrol from the camera")
        expect(page.locator("#advice")).to_have_text(
            re.compile("Eyes.* covered: add a photo without sunglasses")
        )
        assert names_in(client) == {}
        press(page, "Take a photo and enrol it")
        expect(page.locator("#enrolled")).to_contain_text(re.compile("Enrolled Ada.*without sunglasses"))

        press(page, "Turn the camera off")
        camera.sees(face(ADA, 3))
        press(page, "Turn the camera on")
        expect(page.locator("#advice")).to_contain_text("The whole face is in view")
        press(page, "Take a photo and enrol it")
        expect(page.locator("#enrolled li")).to_have_count(2)
        assert names_in(client) == {"Ada": 2}


def test_the_camera_advises_on_nobody_and_on_two_and_stops_with_its_tab(page, camera, service):
    visit(page, service)
    for photos, advice in ((), "No face in view"), ((face(ADA, 2), face(GRACE, 2)), "Several faces"):
        camera.sees(*photos)
        page.get_by_role("tab", name="Identify").click()
        press(page, "Turn the camera on")
        expect(page.locator("#advice")).to_contain_text(advice)
        expect(page.locator("#marks rect")).to_have_count(len(photos))
        track = page.evaluate_handle("document.querySelector('video').srcObject.getTracks()[0]")
        page.get_by_role("tab", name="People").click()
        assert track.evaluate("track => track.readyState") == "ended"


@pytest.mark.parametrize("width", [1200, 340])
def test_a_burst_is_one_attempt_and_is_explained(page, camera, service, width):
    page.set_viewport_size({"width": width, "height": 740})
    camera.sees(covered(face(GRACE, 2), "mask"))
    attempts = []
    page.on("request", lambda sent: "/identify" in sent.url and attempts.append(sent))
    page.add_init_script(
        "const plain = fetch; window.fetch = (path, options) => {"
        "if (path.startsWith('identify')) window.sent = options.body.getAll('photo').length;"
        "return plain(path, options); }"
    )
    visit(page, service)
    press(page, "Identify from the camera")
    expect(page.locator("#verdict")).to_have_text(f"✓ {GRACE}")
    assert (len(attempts), page.evaluate("window.sent")) == (1, 5)
    captions = [re.compile(words, re.IGNORECASE) for words in ("mouth covered", "for.*against", GRACE)]
    expect(page.locator("#explanations .panels figcaption")).to_have_text(captions)
    expect(page.get_by_role("img", name=re.compile("score .* threshold"))).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_dropped_photos_are_identified_and_a_stranger_is_not_named(page, service):
    visit(page, service)
    drop(page, stranger=face(STRANGER, 2))
    expect(page.locator("#verdict")).to_contain_text(re.compile("Not recognised|Cannot tell"))
    drop(page, ada=face(ADA, 2), notes=b"Dear sir,", stranger=face(STRANGER, 4))
    expect(page.locator("#verdict")).to_have_text(f"1 of 2 faces named{ADA}")
    expect(page.locator("#explanations article")).to_have_count(3)


def test_enrol_by_dropping_photos_and_undo_a_stray(page, own_service):
    visit(page, own_service)
    page.get_by_role("tab", name="Enrol").click()
    drop(page, one=face(STRANGER, 1))
    expect(page.get_by_role("alert")).to_have_text("Type the person's name first.")
    page.keyboard.type("Joan")
    drop(page, one=face(STRANGER, 1), notes=b"Dear sir,", two=face(STRANGER, 2), stray=face(ADA, 1))
    items = page.locator("#enrolled li")
    expect(items).to_contain_text([f"looks like {ADA}", "two.png", "notes.png was not enrolled", "one.png"])
    assert names_in(own_service)["Joan"] == 3
    press(page, "Undo stray.png")
    expect(items).to_have_count(3)
    assert names_in(own_service)["Joan"] == 2


def test_everything_works_by_keyboard(page, camera, own_service):
    camera.sees(face(STRANGER, 1))
    keys = page.keyboard
    # Playwright starts to catch file choosers only some time after the first listener, which a key can beat.
    page.on("filechooser", lambda _: None)
    page.goto(str(own_service.base_url))
    keys.type("wrong\n")
    expect(page.get_by_role("alert")).to_contain_text("not the service's")
    keys.press("ControlOrMeta+A")
    keys.type(TOKEN + "\n")

    expect(page.get_by_role("tab", name="Identify")).to_be_focused()
    keys.press("ArrowRight")
    tab_to(page, page.get_by_label("Name or staff number"))
    keys.type("Joan\n")
    expect(page.locator("#advice")).not_to_be_empty()
    keys.press("Enter")
    expect(page.locator("#enrolled")).to_contain_text("Enrolled Joan")
    tab_to(page, page.locator("#enrol-files"))
    with page.expect_file_chooser() as chooser:
        keys.press("Space")
    chooser.value.set_files(face(STRANGER, 3))
    expect(page.locator("#enrolled li")).to_have_count(2)

    tab_to(page, page.get_by_role("tab", name="Enrol"))
    keys.press("Home")
    tab_to(page, page.locator("#burst"))
    keys.press("Enter")
    expect(page.locator("#verdict")).to_have_text("✓ Joan")

    tab_to(page, page.get_by_role("tab", name="Identify"))
    keys.press("End")
    erase = page.get_by_role("button", name="Erase Joan")
    tab_to(page, erase)
    for answer in ["Escape"], ["Enter"], ["Tab", "Enter"]:
        expect(erase).to_be_enabled()
        assert "Joan" in names_in(own_service)
        keys.press("Enter")
        expect(page.get_by_role("dialog", name="Erase Joan?")).to_be_visible()
        for key in answer:
            keys.press(key)
    expect(page.get_by_role("heading", name=f"{len(PEOPLE)} people")).to_be_focused()
    assert "Joan" not in names_in(own_service)
    assert "Joan" not in page.evaluate("document.querySelector('main').textContent")


def test_people_are_listed_as_typed_on_a_phone(page, own_service):
    names = [*AWKWARD_NAMES, "W" * 200]
    masked = covered(face(STRANGER, 1), "mask")
    for name in names:
        post(own_service, "/people", masked, name=name)
    page.set_viewport_size({"width": 340, "height": 740})
    visit(page, own_service)
    drop(page, masked=masked)
    expect(page.locator("#explanations article")).to_have_count(1)
    for tab in "Identify", "Enrol", "People":
        page.get_by_role("tab", name=tab).click()
        assert page.evaluate("document.documentElement.scrollWidth") <= 340
    expect(page.locator("#roll b")).to_have_text(list(names_in(own_service)))
    page.get_by_label("Find a name").fill("jose")
    expect(page.locator("#roll > li")).to_have_text(
        [re.compile("李 José.*never seen: add a photo without a mask")]
    )
    page.get_by_label("Find a name").fill("")
    assert page.title() == "demiface"


def test_the_link_leaves_no_token_in_the_address_and_survives_a_reload(page, service):
    visit(page, service)
    assert TOKEN not in page.url
    page.reload()
    page.get_by_role("tab", name="People").click()
    page.locator("summary").first.click()
    expect(page.locator("details[open] li")).to_have_count(3)


def test_a_kiosk_only_identifies_and_forgets_the_name(page, camera, service):
    camera.sees(face(ADA, 2))
    page.clock.install()
    visit(page, service, KIOSK_TOKEN)
    expect(page.get_by_role("tab")).to_have_count(0)
    press(page, "Identify from the camera")
    expect(page.locator("#verdict")).to_have_text(f"✓ {ADA}")
    expect(page.locator("#explanations")).to_be_empty()
    page.clock.fast_forward(8000)
    expect(page.locator("#verdict")).to_be_empty(timeout=2000)


def test_trouble_is_said_and_leaves_no_old_answer(page, staff_of):
    page.context.clear_permissions()
    with serving(staff_of("deep")) as client:
        visit(page, client)
        press(page, "Turn the camera on")
        expect(page.get_by_role("alert")).to_contain_text("choose photos instead")
        drop(page, ada=face(ADA, 2))
        expect(page.locator("#verdict")).to_have_text(f"✓ {ADA}")
    drop(page, stranger=face(STRANGER, 2))
    expect(page.get_by_role("alert")).to_contain_text("did not answer")
    expect(page.locator("#verdict")).to_be_empty()
