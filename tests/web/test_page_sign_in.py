"""Signing in and out."""

from urllib.parse import quote

import pytest
from playwright.sync_api import expect
from samples import PEOPLE

from web.serving import KIOSK_TOKEN, TOKEN, serving
from web.using import hold, open_tab, press, visit, wait_until

ADA = PEOPLE[0]


def test_a_pasted_link_signs_in_and_a_wrong_token_does_not(page, service, width):
    page.goto(str(service.base_url))
    expect(page.get_by_label("Link or token")).to_be_focused()
    page.keyboard.type("wrong\n")
    expect(page.get_by_role("alert")).to_contain_text("not the service's")
    page.keyboard.press("ControlOrMeta+A")
    page.keyboard.type(f" {service.base_url}#token={TOKEN}\n")
    expect(page.get_by_role("tab", name="Identify")).to_be_focused()


def test_a_token_may_hold_a_percent_sign(page, staff_of):
    token = '100%"sure%41%e9'
    with serving(staff_of("deep"), token=token) as client:
        for linked in token, quote(token):
            page.goto("about:blank")
            visit(page, client, token=linked)
        press(page, "Sign out")
        page.get_by_label("Link or token").fill(token)
        press(page, "Continue")
        expect(page.locator("main")).to_be_visible()


def test_signing_out_leaves_nothing_and_a_reload_does_not_sign_out(page, service):
    visit(page, service)
    assert TOKEN not in page.url
    page.reload()
    open_tab(page, "People")
    expect(page.locator("#roll")).to_contain_text(ADA)
    press(page, "Sign out")
    expect(page.get_by_label("Link or token")).to_be_visible()
    expect(page.locator("#desk")).not_to_contain_text(ADA)
    assert TOKEN not in page.evaluate("JSON.stringify([sessionStorage, localStorage])")


def test_a_reload_during_sign_in_keeps_the_token(page, service):
    held = hold(page, "**/session")
    page.goto(f"{service.base_url}#token={TOKEN}")
    wait_until(page, lambda: held)
    page.reload()
    wait_until(page, lambda: len(held) == 2)
    held[1].continue_()
    expect(page.locator("main")).to_be_visible()


@pytest.mark.parametrize(
    "link", ["?door=A+%26+B&direction=in#token={}", "#token={}&door=A+%26+B&direction=in"]
)
def test_a_kiosks_bookmark_opens_it_again_and_leaves_the_desk_alone(page, service, link):
    page.goto(f"{service.base_url}{link.format(KIOSK_TOKEN)}")
    expect(page.locator("#kiosk")).to_be_visible()
    bookmark, again = page.url, page.context.new_page()
    assert bookmark.endswith("/?door=A+%26+B&direction=in&kiosk")
    again.goto(bookmark)
    expect(again.locator("#kiosk")).to_be_visible()
    again.close()
    desk = page.context.new_page()
    desk.goto(str(service.base_url))
    expect(desk.get_by_label("Link or token")).to_be_visible()


def test_a_mistyped_link_does_not_leave_the_operator_signed_in(page, service):
    visit(page, service)
    page.goto(f"{service.base_url}#token=kiosk-tokne")
    expect(page.get_by_role("alert")).to_contain_text("not the service's")
    page.reload()
    expect(page.get_by_label("Link or token")).to_be_visible()


def test_a_new_token_after_a_restart_asks_to_sign_in_again(page, staff_of):
    with serving(staff_of("deep")) as client:
        visit(page, client)
    with serving(staff_of("deep"), port=client.base_url.port, token="another"):
        expect(page.get_by_role("alert")).to_contain_text("signed out")
