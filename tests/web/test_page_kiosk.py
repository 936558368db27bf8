"""The hands-free kiosk, and the operator's list of check-ins."""

import re
from datetime import UTC, datetime, timedelta

import pytest
from playwright.sync_api import expect
from samples import PEOPLE, STRANGERS, covered, face, scene

from web.serving import KIOSK_TOKEN, TOKEN, serving
from web.using import drop, encoded_for_script, hold, open_tab, release, visit, wait_until

ADA, GRACE, ALAN = PEOPLE[:3]
STRANGER = STRANGERS[0]
# A camera whose view the test sets, and a record of every name that the page shows before each view.
STAGED_CAMERA = """
    const canvas = Object.assign(document.createElement("canvas"), { width: 960, height: 540 });
    const [pen, view] = [canvas.getContext("2d"), new Image()];
    window.shown = [];
    let staged = 0;
    window.stage = async (png) => {
        view.src = `data:image/png;base64,${png}`;
        await view.decode();
        shown.push(new Set());
        staged = performance.now();
    };
    setInterval(() => view.naturalWidth ? pen.drawImage(view, 0, 0) : pen.fillRect(0, 0, 960, 540), 100);
    navigator.mediaDevices.getUserMedia = async () => canvas.captureStream();
    new MutationObserver((changes) => {
        const added = changes.flatMap(({ addedNodes }) => [...addedNodes]).map((node) => node.data ?? "");
        // The answer to a frame that was under way at the change may still name the last visitor.
        const underWay = (text) => shown.at(-2)?.has(text) && performance.now() - staged < 1200;
        for (const text of added) if (text.startsWith("✓") && !underWay(text)) shown.at(-1)?.add(text);
    }).observe(document, { subtree: true, childList: true });
"""


@pytest.fixture
def step_up(page):
    """Puts these photos before the camera, side by side."""

    def step_up(*photos):
        placed = [(photo, 342 - 170 * (len(photos) - 1) + 340 * at, 60, 3) for at, photo in enumerate(photos)]
        page.evaluate("png => stage(png)", encoded_for_script(scene((960, 540), *placed)))

    page.add_init_script(STAGED_CAMERA)
    return step_up


def greetings(page):
    return page.locator("#greetings b")


def test_a_queue_checks_in_with_no_button(page, service, gallery, step_up, width):
    gallery.update(ADA, name="004205", label="Ada Lovelace")
    visit(page, service, token=KIOSK_TOKEN)
    expect(page.locator("#prompt")).to_have_text("Look at the camera to check in")
    for photo, greeting in [
        (face(GRACE, 2), f"✓ {GRACE}"),
        (face(STRANGER, 2), re.compile("Not recognised|Cannot tell")),
        (covered(face(ALAN, 2), "mask"), f"✓ {ALAN}"),
        (face(ADA, 2), "✓ Ada Lovelace"),
    ]:
        step_up(photo)
        expect(greetings(page)).to_have_text([greeting])
    assert page.evaluate("shown.map((names) => [...names])") == [
        [f"✓ {GRACE}"],
        [],
        [f"✓ {ALAN}"],
        ["✓ Ada Lovelace"],
    ]
    assert [entry.person for entry in gallery.log()] == [GRACE, ALAN, "004205"]

    left, right, size = page.wait_for_function("""() => {
        const name = document.querySelector("#greetings .yes b");
        const box = name?.getBoundingClientRect();
        return name && [box.left, box.right, parseFloat(getComputedStyle(name).fontSize)];
    }""").json_value()
    assert 0 <= left < right <= width and size >= min(width / 11, 50)
    assert page.locator("#kiosk").bounding_box() == {"x": 0, "y": 0, "width": width, "height": 740}
    assert page.locator("button, input, a").count() == 0


def test_each_name_is_on_its_own_face_and_goes_with_it(page, service, step_up):
    visit(page, service, token=KIOSK_TOKEN)
    step_up(face(ADA, 2), face(GRACE, 2))
    middles = """() => Object.fromEntries([...document.querySelectorAll("#greetings .yes")].map((box) =>
        [box.querySelector("b").textContent, (box.offsetLeft + box.offsetWidth / 2) / innerWidth]))"""
    found = page.wait_for_function(
        f"() => (found => Object.keys(found).length === 2 && found)(({middles})())"
    )
    # The view is mirrored.
    assert found.json_value() == pytest.approx({f"✓ {ADA}": 0.68, f"✓ {GRACE}": 0.32}, abs=0.06)
    step_up()
    expect(greetings(page)).to_have_count(0)


def test_a_late_answer_is_not_shown_on_the_next_visitor(page, service, step_up):
    visit(page, service, token=KIOSK_TOKEN)
    step_up(face(ADA, 2))
    expect(greetings(page)).to_have_text([f"✓ {ADA}"])
    held = hold(page, "**/visits?*")
    wait_until(page, lambda: held)
    step_up(face(STRANGER, 2))
    expect(greetings(page)).to_have_count(0, timeout=3000)
    page.wait_for_timeout(1200)
    with page.expect_response("**/visits?*") as late:
        release(page, held)
    assert late.value.json()["faces"][0]["person"] == ADA
    expect(greetings(page)).to_have_count(1)
    assert page.evaluate("[...shown.at(-1)]") == []


def test_it_recovers_by_itself_from_a_restart_and_from_a_lost_camera(page, staff_of, step_up):
    with serving(staff_of("deep")) as client:
        visit(page, client, token=KIOSK_TOKEN)
        step_up(face(ADA, 2))
        expect(greetings(page)).to_have_text([f"✓ {ADA}"])
    expect(page.locator("#prompt")).to_contain_text("Reconnecting")
    expect(greetings(page)).to_have_count(0)
    with serving(staff_of("deep"), port=client.base_url.port):
        expect(greetings(page)).to_have_text([f"✓ {ADA}"])
        page.evaluate(
            "document.querySelector('video').srcObject.getTracks()[0].dispatchEvent(new Event('ended'))"
        )
        step_up(face(GRACE, 2))
        expect(greetings(page)).to_have_text([f"✓ {GRACE}"])
        expect(page.locator("#prompt")).to_contain_text("Look at the camera")


def test_the_kiosks_link_clears_the_operators_tab(page, camera, service):
    camera.sees()
    visit(page, service)
    drop(page, ada=face(ADA, 2))
    expect(page.locator("#verdict")).to_have_text(f"✓ {ADA}")
    open_tab(page, "People")
    expect(page.locator("#roll img")).to_have_count(len(PEOPLE))
    page.goto(f"{service.base_url}#token={KIOSK_TOKEN}")
    for step in lambda: None, page.go_back:
        step()
        expect(page.locator("#prompt")).to_contain_text("Look at the camera")
        assert page.locator("img, article, input, #desk").count() == 0
        assert TOKEN not in page.evaluate("JSON.stringify([sessionStorage, localStorage])")


def test_the_operator_sees_todays_check_ins_as_they_come(page, camera, service, gallery, width):
    gallery.update(GRACE, label="Grace Hopper")
    gallery.record(ALAN, datetime.now(UTC) - timedelta(days=2))
    for door in "front", "back":
        gallery.record(ADA, door=door)
    camera.sees(face(GRACE, 2))
    visit(page, service, "Check-ins")
    expect(page.locator("#arrivals li")).to_have_text([re.compile(f"{ADA}.*2 times since")])
    with page.context.expect_page() as kiosk:
        page.get_by_role("link", name="Open the kiosk").click()
    expect(greetings(kiosk.value)).to_have_text(["✓ Grace Hopper"])
    kiosk.value.close()
    expect(page.get_by_role("heading", name="2 people checked in today")).to_be_visible()
    expect(page.locator("#arrivals li")).to_contain_text(["Grace Hopper", ADA])
    expect(page.locator("#arrivals img")).to_have_count(2)
