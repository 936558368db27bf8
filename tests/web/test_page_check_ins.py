"""The Check-ins tab."""

import csv
import re
from datetime import date, datetime, time, timedelta

import pytest
from playwright.sync_api import expect
from samples import PEOPLE, STRANGERS, face, scene

import demiface
from web.serving import TOKEN, names_in, serving
from web.test_page_kiosk import STAGED_CAMERA
from web.using import button, encoded_for_script, open_tab, picture, press, visit

ADA, GRACE, ALAN = PEOPLE[:3]
STRANGER = STRANGERS[0]


def names(page, part):
    return page.locator(f"#{part} .names b")


def at(days_ago, hour):
    return datetime.combine(date.today() - timedelta(days_ago), time(hour))


def entries(gallery):
    return [(one.person, one.door, one.direction, one.how) for one in gallery.log()]


@pytest.fixture
def open_kiosk(page, browser):
    """Opens the link that the tab gives for a door, as on a device of its own."""
    devices = []

    def open_kiosk(door, people_there):
        page.get_by_label("Door", exact=True).fill(door)
        page.get_by_label("People there").select_option(label=people_there)
        link = page.get_by_role("link", name="Open the kiosk").evaluate("link => link.href")
        assert TOKEN not in link
        devices.append(browser.new_context(viewport={"width": 640, "height": 480}))
        kiosk = devices[-1].new_page()
        kiosk.add_init_script(STAGED_CAMERA)
        kiosk.goto(link)
        return kiosk

    yield open_kiosk
    for device in devices:
        device.close()


def step_up(kiosk, *photos):
    view = scene((960, 540), *((photo, 342, 60, 3) for photo in photos))
    kiosk.evaluate("png => stage(png)", encoded_for_script(view))


def passes(kiosk, photo, name):
    step_up(kiosk, photo)
    expect(kiosk.locator("#greetings b").filter(has_text=f"✓ {name}")).to_be_visible()


def test_a_queue_passes_two_kiosks_and_reception_checks_in_the_one_who_was_missed(
    page, open_kiosk, staff_of, tmp_path, width
):
    path = tmp_path / "staff.db"
    path.write_bytes(staff_of("deep").read_bytes())
    with demiface.Gallery(path) as gallery, serving(path, log=True, attended=True) as service:
        gallery.update(ADA, name="004205", label="Ada Lovelace")
        # Her photo is so out of date that it shows another face.
        gallery.enrol("Joan Clarke", face(STRANGERS[1], 1))
        visit(page, service, "Check-ins")
        front, back = open_kiosk("Front & side", "Come in"), open_kiosk("Back", "Go out")
        passes(front, face(ADA, 2), "Ada Lovelace")
        passes(front, face(GRACE, 2), GRACE)

        open_tab(page, "People")
        step_up(front, face(STRANGER, 2))
        expect(page.get_by_role("tab", name="Check-ins 1")).to_be_visible()
        open_tab(page, "Check-ins")
        miss = page.locator("#misses > li")
        expect(miss.get_by_role("heading")).to_have_text("Not recognised at Front & side")
        expect(miss.locator(".closest img")).to_have_count(3)
        picture(page, "miss")
        miss.locator(".closest button").filter(has_not_text=re.compile(f"Ada|{GRACE}|Joan")).first.click()
        press(miss, "Wrong person")
        miss.get_by_label("Someone else").fill("joan")
        expect(miss.locator(".closest button")).to_have_count(1)
        press(miss, "Check in Joan Clarke")
        expect(miss.get_by_role("heading")).to_have_text("✓ Joan Clarke checked in")
        expect(front.locator("#greetings b")).to_have_text("✓ Checked in")
        expect(button(page, "Undo")).to_have_count(0)
        step_up(front)
        picture(page, "agreement")
        assert names_in(service)["Joan Clarke"] == 1
        press(miss, "They agree: add it")
        press(page.get_by_role("dialog", name="Is it the same person?"), "Add it anyway")
        expect(miss).to_have_count(0)
        assert names_in(service)["Joan Clarke"] == 2

        passes(back, face(STRANGER, 2), "Joan Clarke")
        passes(back, face(GRACE, 4), GRACE)
        for kiosk in front, back:
            kiosk.close()
        expect(names(page, "present")).to_have_text(["Ada Lovelace"])
        expect(page.locator("#attendance .entries li")).to_have_count(5)
        picture(page, "day", full_page=True)
        assert entries(gallery) == [
            ("004205", "Front & side", "in", "attended"),
            (GRACE, "Front & side", "in", "attended"),
            ("Joan Clarke", "Front & side", "in", "reception"),
            ("Joan Clarke", "Back", "out", "attended"),
            (GRACE, "Back", "out", "attended"),
        ]
        with page.expect_download() as download:
            press(page, "Download this day")
        rows = list(csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines()))
        times = [entry.time for entry in gallery.log()]
        assert [
            (row["person"], *map(datetime.fromisoformat, (row["first"], row["last"]))) for row in rows
        ] == [
            ("004205", times[0], times[0]),
            (GRACE, times[1], times[4]),
            ("Joan Clarke", times[2], times[3]),
        ]


def test_reception_checks_in_by_name_and_takes_back_each_mistake(page, service, gallery, width):
    gallery.update(ADA, name="004205", label="Ada Lovelace")
    visit(page, service, "Check-ins")
    who, news, ada = page.get_by_label("Who is here?"), page.locator("#news"), "Ada Lovelace (004205)"
    for told in "checked in at", "had already checked in":
        who.fill("lovelace")
        button(page, f"Check in {ada}").dblclick()
        expect(news).to_contain_text(f"{ada} {told}")
        expect(who).to_have_value("")
    expect(button(news, "Undo")).to_have_count(0)
    press(page, f"Check {ada} out")
    expect(page.get_by_role("heading", name="Nobody is in")).to_be_visible()
    press(news, "Undo")
    expect(names(page, "present")).to_have_text(["Ada Lovelace"])
    arrived = gallery.log()[0].time
    page.get_by_role("button", name=f"Withdraw {ada}").click()
    expect(page.get_by_role("heading", name="Nobody came today")).to_be_visible()
    expect(news).to_be_in_viewport()
    press(news, "Undo")
    expect(names(page, "attendance")).to_have_text(["Ada Lovelace"])
    assert [entry.time for entry in gallery.log()] == [arrived]

    who.fill("Mary Jackson")
    expect(page.locator("#who-note")).to_have_text("Nobody has such a name.")
    press(page, "List someone who gives no photo")
    listing = page.get_by_role("dialog")
    listing.get_by_label("Staff number").fill("004205")
    press(listing, "List them")
    expect(listing.get_by_role("alert")).to_have_text("Someone else has this name or staff number.")
    picture(page, "listing")
    listing.get_by_label("Staff number").clear()
    page.keyboard.press("Enter")
    expect(button(page, "Check in Mary Jackson")).to_be_focused()
    page.get_by_text("At an earlier time").click()
    page.get_by_label("Day and time").fill(at(-1, 9).isoformat(timespec="minutes"))
    press(page, "Check in Mary Jackson")
    expect(page.get_by_role("alert")).to_contain_text("has not come yet")
    expect(page.get_by_role("alert")).to_be_in_viewport()
    page.get_by_label("Day and time").fill(at(2, 9).isoformat(timespec="minutes"))
    picture(page, "by-name")
    press(page, "Check in Mary Jackson")
    expect(page.get_by_label("Day and time")).to_be_hidden()
    assert gallery.log("Mary Jackson")[0].time == at(2, 9).astimezone()


def test_another_day_shows_its_night_shift_and_its_sightings(page, service, gallery, width):
    gallery.record(ADA, at(3, 22), door="Front", direction="in", how="live")
    gallery.record(ADA, at(2, 6), door="Back", direction="out", how="live")
    for who in GRACE, ALAN:
        gallery.record(who, at(3, 9), door="Front", how="seen")
    visit(page, service, "Check-ins")
    page.get_by_label("Day", exact=True).fill(str(at(2, 0).date()))
    expect(page.get_by_role("heading", name="Nobody came on")).to_be_visible()
    press(page, "The day before")
    expect(page.locator("#attendance .entries li")).to_contain_text(["in Front", "out Back"])
    expect(page.get_by_role("heading", name="2 sightings to confirm")).to_be_visible()
    picture(page, "sightings", full_page=True)
    press(page, f"Confirm {GRACE}")
    expect(names(page, "attendance")).to_have_text([ADA, GRACE])
    press(page, f"Dismiss {ALAN}")
    expect(page.locator("#sightings-card")).to_be_hidden()
    assert [(one[0], one[3]) for one in entries(gallery)] == [
        (GRACE, "reception"),
        (ADA, "live"),
        (ADA, "live"),
    ]
    press(page, "Today")
    expect(page.get_by_role("heading", name="Nobody came today")).to_be_visible()


def test_the_page_forgets_a_visitors_face_even_without_the_service(page, service):
    miss = {"id": "a", "in_view": True, "seconds_left": 57, "face": "data:,", "usable": True, "closest": []}
    answers = iter([[miss]])
    page.route(
        "**/misses", lambda route: route.fulfill(json=one) if (one := next(answers, None)) else route.abort()
    )
    page.clock.install()
    visit(page, service, "Check-ins")
    expect(page.get_by_role("heading", name="Not recognised at the kiosk")).to_be_visible()
    page.clock.fast_forward(57_000)
    expect(page.locator("#misses > li")).to_have_count(0)
