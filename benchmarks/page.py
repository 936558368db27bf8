"""The People tab on a large gallery, in Chromium, beside the same steps on a small one."""

import argparse
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median

from playwright.sync_api import Page
from report import PAINTED, chromium
from timing import heading, machine, row, serving

LISTED = "count => document.querySelectorAll('#roll li').length >= count"
PAGES = 5


def seconds(page: Page, step: Callable[[], object], done: str, argument: object = None) -> float:
    began = time.perf_counter()
    step()
    page.wait_for_function(done, arg=argument)
    page.evaluate(PAINTED)
    return time.perf_counter() - began


def measure(gallery: Path) -> None:
    with serving(gallery) as (_, port, token), chromium() as page:
        page.goto(f"http://127.0.0.1:{port}/#token={token}")
        tab, cards = page.get_by_role("tab", name="People"), page.locator("#roll li")
        tab.wait_for()
        opening = seconds(page, tab.click, "() => document.querySelector('#roll img')")
        people = page.locator("#people-count").inner_text()
        scrolling = []
        while len(scrolling) < PAGES and page.locator("#more").is_visible():
            count = cards.count()
            scrolling.append(seconds(page, lambda: page.mouse.wheel(0, 100_000), LISTED, count + 1))
        name = cards.last.locator("b").inner_text()
        found = "() => document.querySelector('#people-count').textContent.endsWith('found')"
        searching = seconds(page, lambda: page.get_by_label("Find a name").fill(name), found)
    row(people, f"{opening:.2f} s", f"{median(scrolling):.2f} s" if scrolling else "", f"{searching:.2f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("galleries", type=Path, nargs="+", help="such as those that scale.py makes")
    galleries = parser.parse_args().galleries
    print(machine())
    heading("gallery", "first faces shown", "next page", "search")
    for gallery in galleries:
        measure(gallery)


if __name__ == "__main__":
    main()
