"""The Check-ins tab."""

import csv
import re
from contextlib import ExitStack
from datetime import UTC, date, datetime, time, timedelta

import pytest
from playwright.sync_api import expect
from samples import PEOPLE, STRANGERS, face
from time_zones import in_zone

import demiface
from web.kiosks import Kiosk
from web.serving import SECONDS_TO_HANG, TOKEN, names_in, serving
from web.using import button, open_tab, picture, press, visit

ADA, GRACE, ALAN = PEOPLE[:3]
STRANGER = STRANGERS[0]


def names(page, part):
    return page.locator(f"#{part} .names b")


def at(days_ago, hour):
    return datetime.combine(date.today() - timedelta(days_ago), time(hour))


def entries(gallery):
    return [(one.person, one.door, one.direction, one.how) for one in gallery.log()]


@pytest.fixture
def open_kiosk(page, browser, clock):
    """Opens the link that the tab gives for a door, as on a device of its own."""

    def open_kiosk(door, people_there):
        page.get_by_label("Door", exact=True).fill(door)
        page.get_by_label("People there").select_option(label=people_there)
        link = page.get_by_role("link", name="Open the kiosk").evaluate("link => link.href")
        assert TOKEN not in link
        device = devices.enter_context(browser.new_context(viewport={"width": 640, "height": 480}))
        device.set_default_timeout(1000 * SECONDS_TO_HANG)
        kiosk = Kiosk(device.new_page(), clock)
        kiosk.follow(link)
        return kiosk

    with ExitStack() as devices:
        yield open_kiosk


def passes(kiosk, photo, name):
    kiosk.step_up(photo)
    kiosk.until(lambda: f"✓ {name}" in kiosk.said)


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
        front.step_up(face(STRANGER, 2))
        front.until_it_says("(Not recognised|Cannot tell) Please see reception")
        expect(page.get_by_role("tab", name="Check-ins 1")).to_be_visible()
        open_tab(page, "Check-ins")
        miss = page.locator("#misses > li")
        expect(miss.get_by_role("heading")).to_have_text("Not recognised at Front & side")
        expect(miss.locator(".closest img")).to_have_count(3)
        picture(page, "miss")
        miss.locator(".closest button").filter(has_not_text=re.compile(f"Ada|{GRACE}|Joan")).first.click()
        expect(button(miss, "Wrong person")).to_be_visible()
        front.until_it_says("✓ Checked in By reception")
        press(miss, "Wrong person")
        expect(miss.get_by_label("Someone else")).to_be_visible()
        front.take_frames(1)
        assert front.text.endswith("Please see reception")
        miss.get_by_label("Someone else").fill("joan")
        expect(miss.locator(".closest button")).to_have_count(1)
        press(miss, "Check in Joan Clarke")
        expect(miss.get_by_role("heading")).to_have_text("✓ Joan Clarke checked in")
        front.until_it_says("✓ Checked in By reception")
        expect(button(page, "Undo")).to_have_count(0)
        picture(page, "agreement")
        assert names_in(service)["Joan Clarke"] == 1
        press(miss, "They agree: add it")
        press(page.get_by_role("dialog", name="Is it the same person?"), "Add it anyway")
        expect(miss).to_have_count(0)
        assert names_in(service)["Joan Clarke"] == 2

        passes(back, face(STRANGER, 2), "Joan Clarke")
        passes(back, face(GRACE, 4), GRACE)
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
    expect(news).to_contain_text("Withdrawn")
    expect(names(page, "present")).to_have_text(["Ada Lovelace"])
    arrived = gallery.log()[0].time
    older_news = news.locator("span").element_handle()
    page.get_by_role("button", name=f"Withdraw {ada}").click()
    older_news.wait_for_element_state("hidden")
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


def test_days_and_times_are_the_services_whatever_the_browsers_zone(page, service, gallery):
    year = date.today().year - 1
    gallery.keep_log(1000)
    for door, minute in ("Front", 44), ("Back", 45):
        gallery.record(ADA, datetime(year, 10, 4, 15, minute, tzinfo=UTC), door=door)
    # The clocks go from 02:00 to 02:30 on the 5th of October. The browser's offset is in whole hours and
    # depends on when the tests run, so neither offset here is a whole hour.
    with in_zone("<+1015>-10:15<+1045>-10:45,J278,J95"):
        visit(page, service, "Check-ins")
        expect(page.locator("#zone-note")).to_be_visible()
        page.get_by_label("Day", exact=True).fill(f"{year}-10-05")
        times = page.locator("#attendance time")
        expect(times).to_have_text([re.compile(r"^1:59\sAM"), re.compile(r"^2:30\sAM")])
        page.get_by_label("Who is here?").fill(GRACE)
        page.get_by_text("At an earlier time").click()
        page.get_by_label("Day and time").fill(f"{year}-10-05T23:00")
        press(page, f"Check in {GRACE}")
        expect(times.first).to_have_text(re.compile(r"^11:00\sPM"))
    assert gallery.log(GRACE)[0].time == datetime(year, 10, 5, 12, 15, tzinfo=UTC)


def test_the_page_forgets_a_visitors_face_even_without_the_service(page, service):
    miss = {"id": "a", "in_view": True, "seconds_left": 57, "face": "data:,", "usable": True, "closest": []}
    answers = iter([[miss]])
    page.route(
        "**/misses", lambda route: route.fulfill(json=one) if (one := next(answers, None)) else route.abort()
    )
    visit(page, service, "Check-ins")
    expect(page.get_by_role("heading", name="Not recognised at the kiosk")).to_be_visible()
    page.evaluate("runOut(57_000)")
    expect(page.locator("#misses > li")).to_have_count(0)
