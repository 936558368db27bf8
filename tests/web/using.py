"""What a receptionist does with the page."""

import base64
import os
from pathlib import Path

import pytest
from playwright.sync_api import expect

from web.serving import SECONDS_TO_HANG, TOKEN, contents


def visit(page, client, tab=None, token=TOKEN):
    page.goto(f"{client.base_url}#token={token}")
    expect(page.locator("main:visible, #kiosk:visible")).to_be_visible()
    if tab:
        open_tab(page, tab)


def open_tab(page, name):
    page.get_by_role("tab", name=name).click()


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


def press(within, name):
    button(within, name).click()


def picture(page, name, **options):
    """Keeps a screenshot, if DEMIFACE_SCREENSHOTS names a folder."""
    if folder := os.environ.get("DEMIFACE_SCREENSHOTS"):
        page.screenshot(path=Path(folder, f"{name}-{page.viewport_size['width']}.png"), **options)


def tab_to(page, target):
    expect(target).to_be_attached()
    for _ in range(60):
        if target.evaluate("element => element === document.activeElement"):
            return
        page.keyboard.press("Tab")
    pytest.fail(f"the keyboard cannot reach {target}")


def encoded_for_script(photo):
    return base64.b64encode(contents(photo)).decode()


def drop(page, **photos):
    script = """files => {
        const dataTransfer = new DataTransfer();
        for (const [name, text] of files) {
            const bytes = Uint8Array.from(atob(text), (sign) => sign.charCodeAt(0));
            dataTransfer.items.add(new File([bytes], name));
        }
        document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
    }"""
    page.evaluate(script, [[f"{name}.png", encoded_for_script(photo)] for name, photo in photos.items()])


def drop_from_disk(page, *paths):
    """As the file manager does, which is the only way to drop a folder."""
    dragged = {"items": [], "files": list(map(str, paths)), "dragOperationsMask": 1}
    tools = page.context.new_cdp_session(page)
    for kind in "dragEnter", "dragOver", "drop":
        tools.send("Input.dispatchDragEvent", {"type": kind, "x": 100, "y": 100, "data": dragged})


def hold(page, pattern):
    """Keeps such requests back, in the list that it gives, until `release`."""
    held = []
    page.route(pattern, lambda route: held.append(route))
    return held


def release(page, held):
    while held:
        held.pop(0).continue_()
    page.unroute_all()


def wait_until(page, condition):
    for _ in range(20 * SECONDS_TO_HANG):
        if condition():
            return
        page.wait_for_timeout(50)
    pytest.fail("it did not come about")
