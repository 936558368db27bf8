"""The hands-free kiosk."""

import re

import pytest
from playwright.sync_api import expect
from samples import PEOPLE, STRANGERS, covered, face, scene

import demiface
from demiface import demo
from demiface.io import sources
from web.serving import KIOSK_TOKEN, TOKEN, serving
from web.using import drop, encoded_for_script, open_tab, visit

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
    const paint = () => view.naturalWidth ? pen.drawImage(view, 0, 0) : pen.fillRect(0, 0, 960, 540);
    setInterval(() => window.frozen || paint(), 100);
    navigator.mediaDevices.getUserMedia = async () => canvas.captureStream();
    new MutationObserver((changes) => {
        const added = changes.flatMap(({ addedNodes }) => [...addedNodes])
            .map((node) => node.data ?? node.querySelector?.("b")?.textContent ?? "");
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


@pytest.fixture
def attended(own_staff):
    """A service that need not see a turn, so that still photos will do."""
    with serving(own_staff, log=True, attended=True) as client:
        yield client


@pytest.fixture
def act_out(page, step_up):
    """Shows each frame until the service has had it, so that nothing depends on the machine's speed."""

    def act_out(frames):
        for pixels in frames:
            page.evaluate("png => stage(png)", encoded_for_script(scene((960, 540), (pixels, 129, 0, 1.8))))
            for _ in range(3):
                page.wait_for_event("requestfinished", lambda sent: "/visits" in sent.url)

    return act_out


def greetings(page):
    return page.locator("#greetings b")


def test_a_turn_is_asked_for_and_then_checks_in_at_the_links_door(page, service, gallery, act_out, width):
    gallery.enrol("004205", demo.turning()[0], label="Ada Lovelace")
    page.goto(f"{service.base_url}?door=Back&direction=out#token={KIOSK_TOKEN}")
    expect(page.locator("#prompt")).to_have_text("Look at the camera to check out")
    act_out(demo.turning()[:1])
    expect(greetings(page)).to_have_text(["Turn your head"])
    assert page.locator("#greetings .turn").bounding_box()["width"] >= min(width, 740) * 0.4
    assert "Ada" not in page.content()
    act_out(demo.turning()[3:6])
    expect(page.locator("#greetings p")).to_have_text(["✓ Ada LovelaceChecked out"])
    assert [(entry.how, entry.door, entry.direction) for entry in gallery.log()] == [("live", "Back", "out")]


def test_a_print_is_never_named(page, service, gallery, act_out, width):
    gallery.enrol("Ada", demo.turning()[0])
    answers = []
    page.on("response", lambda answer: "/visits" in answer.url and answers.append(answer))
    visit(page, service, token=KIOSK_TOKEN)
    act_out(demo.swung(demo.turning()[0])[2:])
    expect(page.locator("#greetings p")).to_have_text(["Turn your headOr see reception"])
    assert page.evaluate("shown.flatMap((names) => [...names])") == []
    assert answers and not any("Ada" in answer.text() for answer in answers[:])
    assert [entry.how for entry in gallery.log()] == ["seen"]


def test_a_masked_miss_is_asked_to_lower_the_mask(page, service, step_up, width):
    visit(page, service, token=KIOSK_TOKEN)
    step_up(covered(face(STRANGER, 2), "mask"))
    expect(greetings(page)).to_have_text(["Lower your mask"])
    expect(page.locator("#greetings .mask")).to_be_visible()
    advice = """async (reason) => {
        const { adviceFor } = await import("./page/kiosk-advice.js");
        return adviceFor({ outcome: null, reason, problems: [], covered: ["nose", "mouth"] }, 1000).headline;
    }"""
    for reason in None, {"code": "no_match"}, {"code": "too_close"}:
        assert page.evaluate(advice, reason) == "Lower your mask"


def test_a_doubtful_answer_sends_the_visitor_to_reception(page, service):
    visit(page, service)
    advice = """async ([code, waited]) => {
        const { adviceFor } = await import("./page/kiosk-advice.js");
        return adviceFor({ outcome: null, reason: { code }, problems: [], covered: [] }, waited).detail;
    }"""
    for code in "other_camera", "unknown_camera", "too_close", "poor_enrolment":
        told = [page.evaluate(advice, [code, waited]) for waited in (500, 3000)]
        assert told == ["One moment…", "Please see reception"]


def test_a_dark_face_is_told_of_the_light(page, service, step_up):
    visit(page, service, token=KIOSK_TOKEN)
    step_up(sources.read(face(ADA, 2)) // 9)
    expect(greetings(page)).to_have_text(["Step into the light"])


def test_a_greeting_outlasts_a_poor_frame_and_without_a_log_claims_no_check_in(page, staff_of, step_up):
    with serving(staff_of("deep"), attended=True) as client:
        visit(page, client, token=KIOSK_TOKEN)
        expect(page.locator("#prompt")).to_have_text("Look at the camera")
        step_up(face(ADA, 2))
        expect(page.locator("#greetings p")).to_have_text([f"✓ {ADA}Welcome"])
        blurred = {"outcome": None, "person": None, "problems": ["blurred"]}

        def spoilt(route):
            answer = route.fetch().json()
            route.fulfill(json=answer | {"faces": [found | blurred for found in answer["faces"]]})

        page.route("**/visits?*", spoilt)
        once_unconfirmed = """() => document.querySelector("#outlines div:not(.yes)")
            && document.querySelector("#greetings b").textContent"""
        assert page.wait_for_function(once_unconfirmed).json_value() == f"✓ {ADA}"
        expect(greetings(page)).to_have_text(["Hold still"])
        page.unroute_all(behavior="ignoreErrors")


def test_a_frozen_camera_takes_the_name_down_and_a_paused_one_plays_again(page, attended, step_up):
    visit(page, attended, token=KIOSK_TOKEN)
    step_up(face(ADA, 2))
    expect(greetings(page)).to_have_text([f"✓ {ADA}"])
    page.evaluate("window.frozen = true")
    expect(page.locator("#prompt")).to_contain_text("The camera has stopped")
    expect(greetings(page)).to_have_count(0)
    page.evaluate("window.frozen = false")
    expect(greetings(page)).to_have_text([f"✓ {ADA}"])
    page.evaluate("document.querySelector('video').pause()")
    page.wait_for_function("() => !document.querySelector('video').paused")


def test_a_queue_checks_in_with_no_button(page, attended, step_up, width):
    attended.patch(
        "/people/" + str(attended.get(f"/people?person={ADA}").json()[0]["id"]),
        json={"label": "Ada Lovelace"},
    )
    visit(page, attended, token=KIOSK_TOKEN)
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
    assert [entry["person"] for entry in attended.get("/log").json()] == [GRACE, ALAN, ADA]

    left, right, size = page.wait_for_function("""() => {
        const name = document.querySelector("#greetings .yes b");
        const box = name?.getBoundingClientRect();
        return name && [box.left, box.right, parseFloat(getComputedStyle(name).fontSize)];
    }""").json_value()
    assert 0 <= left < right <= width and size >= min(width / 11, 50)
    assert page.locator("#kiosk").bounding_box() == {"x": 0, "y": 0, "width": width, "height": 740}
    assert page.locator("button, input, a").count() == 0


def test_names_lie_on_no_face_and_break_in_no_word(page, attended, own_staff, step_up, width):
    long_name = "Hubert Wolfeschlegelsteinhausenbergerdorff"
    with demiface.Gallery(own_staff) as gallery:
        gallery.update(GRACE, label=long_name)
    visit(page, attended, token=KIOSK_TOKEN)
    pair = scene((960, 540), (face(ADA, 2), 320, 200, 2), (face(GRACE, 2), 500, 100, 1.4))
    page.evaluate("png => stage(png)", encoded_for_script(pair))
    expect(page.locator("#greetings .yes canvas")).to_have_count(2)
    assert sorted(greetings(page).all_inner_texts()) == [f"✓ {long_name}", f"✓ {ADA}"]
    stage = page.locator("#stage").bounding_box()
    for name in greetings(page).all():
        box = name.bounding_box()
        assert box["x"] >= stage["width"] or box["y"] >= stage["height"]
        assert box["x"] >= 0 and box["x"] + box["width"] <= width and box["y"] + box["height"] <= 740
        assert name.evaluate("name => name.getClientRects().length") <= 3


def test_a_late_answer_is_still_told_beside_its_own_face(page, attended, step_up):
    late = []

    def slowly(route):
        answer = route.fetch()
        if any(line["person"] for line in answer.json()["decided"]):
            late.append(route)
            step_up()
            page.wait_for_timeout(1500)
        route.fulfill(response=answer)

    page.route("**/visits?*", slowly)
    visit(page, attended, token=KIOSK_TOKEN)
    step_up(face(ADA, 2))
    expect(page.locator("#greetings .yes:has(canvas) b")).to_have_text([f"✓ {ADA}"])
    assert late and page.locator("#outlines div").count() == 0
    expect(greetings(page)).to_have_count(0)
    page.unroute_all(behavior="ignoreErrors")


def test_it_recovers_by_itself_from_a_restart_and_from_a_lost_camera(page, staff_of, step_up):
    with serving(staff_of("deep"), attended=True) as client:
        visit(page, client, token=KIOSK_TOKEN)
        step_up(face(ADA, 2))
        expect(greetings(page)).to_have_text([f"✓ {ADA}"])
    expect(page.locator("#prompt")).to_contain_text("Reconnecting")
    expect(greetings(page)).to_have_count(0)
    with serving(staff_of("deep"), port=client.base_url.port, attended=True):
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
