"""The hands-free kiosk."""

import pytest
from playwright.sync_api import expect
from samples import PEOPLE, STRANGERS, covered, face

import demiface
from demiface import demo
from demiface.io import sources
from web.kiosks import Kiosk
from web.serving import KIOSK_TOKEN, TOKEN, serving
from web.using import drop, open_tab, picture, visit

ADA, GRACE, ALAN = PEOPLE[:3]
STRANGER = STRANGERS[0]


@pytest.fixture
def kiosk(page, clock):
    return Kiosk(page, clock)


@pytest.fixture
def attended(own_staff):
    """A service that need not see a turn, so that still photos will do."""
    with serving(own_staff, log=True, attended=True) as client:
        yield client


def test_a_turn_is_asked_for_and_then_checks_in_at_the_links_door(page, kiosk, service, gallery, width):
    gallery.enrol("004205", demo.turning()[0], label="Ada Lovelace")
    kiosk.open(service, "?door=Back&direction=out")
    assert kiosk.text == "Look at the camera to check out"
    kiosk.act_out(demo.turning()[:1])
    kiosk.until_it_says("Turn your head Slowly, to each side")
    picture(page, "turn")
    assert page.locator("#greetings .turn").bounding_box()["width"] >= min(width, 740) * 0.4
    assert "Ada" not in page.content()
    kiosk.act_out(demo.turning()[3:6])
    kiosk.until_it_says("✓ Ada Lovelace Checked out")
    assert [(entry.how, entry.door, entry.direction) for entry in gallery.log()] == [("live", "Back", "out")]


def test_a_print_is_never_named_but_is_told_what_reception_decides(page, kiosk, service, gallery):
    gallery.enrol("Ada", demo.turning()[0])
    answers = []
    page.on("response", lambda answer: "/visits" in answer.url and answers.append(answer))
    kiosk.open(service, "?door=Front")
    kiosk.act_out(demo.swung(demo.turning()[0])[2:])
    kiosk.until_it_says("Turn your head Or see reception")
    picture(page, "print")
    kiosk.until(gallery.log)
    (sighting,) = gallery.log()
    assert sighting.how == "seen"

    check_in = gallery.confirm(sighting.id)
    kiosk.take_frames(1)
    assert kiosk.text == "✓ Checked in By reception"
    picture(page, "confirmed")
    gallery.withdraw(check_in.id)
    kiosk.take_frames(1)
    assert kiosk.text == "Turn your head Or see reception"
    assert answers and not any("Ada" in answer.text() for answer in answers[:])


def test_a_masked_miss_is_asked_to_lower_the_mask(page, kiosk, service, width):
    kiosk.open(service)
    kiosk.step_up(covered(face(STRANGER, 2), "mask"))
    kiosk.until_it_says("Lower your mask Just for a moment")
    expect(page.locator("#greetings .mask")).to_be_visible()


def test_a_doubtful_answer_has_a_way_out(page, service):
    visit(page, service)
    advice = """async ([code, covered, waited]) => {
        const { adviceFor } = await import("./page/kiosk-advice.js");
        return adviceFor({ outcome: null, reason: code && { code }, problems: [], covered }, waited);
    }"""
    for code in "other_camera", "unknown_camera", "too_close", "poor_enrolment":
        told = [page.evaluate(advice, [code, [], waited])["detail"] for waited in (500, 3000)]
        assert told == ["One moment…", "Please see reception"]
    for code in None, "no_match", "too_close":
        assert page.evaluate(advice, [code, ["nose", "mouth"], 1000])["headline"] == "Lower your mask"


def test_a_dark_face_is_told_of_the_light(kiosk, service):
    kiosk.open(service)
    kiosk.step_up(sources.read(face(ADA, 2)) // 9)
    kiosk.until_it_says("Step into the light .*")


def test_a_greeting_outlasts_a_poor_frame_and_without_a_log_claims_no_check_in(page, kiosk, staff_of):
    def blur(route):
        answer, blurred = route.fetch().json(), {"outcome": None, "person": None, "problems": ["blurred"]}
        route.fulfill(json=answer | {"faces": [found | blurred for found in answer["faces"]]})

    with serving(staff_of("deep"), attended=True) as client:
        kiosk.open(client)
        assert kiosk.text == "Look at the camera"
        kiosk.step_up(face(ADA, 2))
        kiosk.until_it_says(f"✓ {ADA} Welcome")
        page.route("**/visits?*", blur)
        kiosk.take_frames(1)
        assert kiosk.text == f"✓ {ADA} Welcome"
        expect(page.locator("#outlines div:not(.yes)")).to_have_count(1)
        kiosk.until_it_says("Hold still")


def test_a_frozen_camera_takes_the_name_down_and_a_paused_one_plays_again(page, kiosk, attended):
    video = page.locator("video")
    kiosk.open(attended)
    kiosk.step_up(face(ADA, 2))
    kiosk.until_it_says(f"✓ {ADA} Checked in")
    video.evaluate("video => void (video.requestVideoFrameCallback = () => {})")
    kiosk.start_frame()
    page.evaluate("timeOut()")
    kiosk.wait_for_frame()
    assert kiosk.text == "The camera has stopped. Please see reception."
    video.evaluate("video => delete video.requestVideoFrameCallback")
    kiosk.until_it_says(f"✓ {ADA} Checked in")
    video.evaluate("video => video.pause()")
    kiosk.take_frames(1)
    assert not video.evaluate("video => video.paused")


def test_a_queue_checks_in_with_no_button(page, kiosk, attended, own_staff, width):
    with demiface.Gallery(own_staff) as gallery:
        gallery.update(ADA, label="Ada Lovelace")
    kiosk.open(attended)
    assert kiosk.text == "Look at the camera to check in"
    last = None
    for photo, name in [
        (face(GRACE, 2), f"✓ {GRACE}"),
        (face(STRANGER, 2), None),
        (covered(face(ALAN, 2), "mask"), f"✓ {ALAN}"),
        (face(ADA, 2), "✓ Ada Lovelace"),
    ]:
        kiosk.step_up(photo)
        kiosk.until_it_says(
            f"{name} Checked in" if name else "(Not recognised|Cannot tell) Please see reception"
        )
        # The last visitor's card stays for a moment, with their own picture on it.
        assert {said for said in kiosk.said if said.startswith("✓")} <= {name, last}
        last = name
    assert [entry["person"] for entry in attended.get("/log").json()] == [GRACE, ALAN, ADA]

    box = kiosk.greetings.bounding_box()
    size = kiosk.greetings.evaluate("name => parseFloat(getComputedStyle(name).fontSize)")
    assert box["x"] >= 0 and box["x"] + box["width"] <= width and size >= min(width / 11, 50)
    assert page.locator("#kiosk").bounding_box() == {"x": 0, "y": 0, "width": width, "height": 740}
    assert page.locator("button, input, a").count() == 0


def test_names_lie_on_no_face_and_break_in_no_word(page, kiosk, attended, own_staff, width):
    long_name = "Hubert Wolfeschlegelsteinhausenbergerdorff"
    with demiface.Gallery(own_staff) as gallery:
        gallery.update(GRACE, label=long_name)
    kiosk.open(attended)
    kiosk.sees((face(ADA, 2), 320, 200, 2), (face(GRACE, 2), 500, 100, 1.4))
    kiosk.until(lambda: page.locator("#greetings .yes canvas").count() == 2)
    assert {f"✓ {long_name}", f"✓ {ADA}"} <= kiosk.said
    assert kiosk.greetings.filter(has_text=ADA).bounding_box()["height"] >= 28
    stage = page.locator("#stage").bounding_box()
    for name in kiosk.greetings.all():
        box = name.bounding_box()
        assert box["x"] >= stage["width"] or box["y"] >= stage["height"]
        assert box["x"] >= 0 and box["x"] + box["width"] <= width and box["y"] + box["height"] <= 740
        assert name.evaluate("name => name.getClientRects().length") <= 3


def test_a_late_answer_is_still_told_beside_its_own_face(page, kiosk, attended):
    def slowly(route):
        answer = route.fetch()
        page.evaluate("passTime(1500)")
        route.fulfill(response=answer)

    kiosk.open(attended)
    page.route("**/visits?*", slowly)
    kiosk.step_up(face(ADA, 2))
    kiosk.until_it_says(f"✓ {ADA} Checked in")
    assert page.locator("#greetings .yes canvas").count() == 1
    assert page.locator("#outlines div").count() == 0
    kiosk.sees()
    kiosk.until_it_says("Look at the camera. The connection is slow")


def test_it_recovers_by_itself_from_a_restart_and_from_a_lost_camera(page, kiosk, staff_of):
    with serving(staff_of("deep"), attended=True) as client:
        kiosk.open(client)
        kiosk.step_up(face(ADA, 2))
        kiosk.until_it_says(f"✓ {ADA} Welcome")
    kiosk.until_it_says("Reconnecting.*")
    with serving(staff_of("deep"), port=client.base_url.port, attended=True):
        kiosk.until_it_says(f"✓ {ADA} Welcome")
        page.locator("video").evaluate(
            "video => video.srcObject.getTracks()[0].dispatchEvent(new Event('ended'))"
        )
        kiosk.step_up(face(GRACE, 2))
        kiosk.until_it_says(f"✓ {GRACE} Welcome")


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
