"""What a report costs, and how it opens in Chromium. --picture draws the picture of docs/explanations.md."""

import argparse
import itertools
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from PIL import Image
from playwright.sync_api import Page, sync_playwright
from timing import DEMIFACE, heading, machine, row, run

from demiface.io.sources import gather

OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
PAINTED = "new Promise(done => requestAnimationFrame(() => setTimeout(done)))"


@contextmanager
def chromium(scale: float = 1) -> Iterator[Page]:
    with sync_playwright() as playwright:
        flags = [*OFFLINE, "--disable-gpu", "--no-first-run"]
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)
        yield browser.new_page(viewport={"width": 1180, "height": 1200}, device_scale_factor=scale)
        browser.close()


def draw_picture(folder: Path, target: Path) -> None:
    """The demo's report, cut down to its top and one photo of each kind, of different people."""
    run(*DEMIFACE, "demo", "--recipe", "deep", "--report", folder / "demo.html")
    with chromium(1.5) as page:
        page.goto((folder / "demo.html").as_uri())
        page.evaluate(
            """() => {
                const left = [/stranger/, /\\/s\\d+-drawn-sunglasses/, /\\/s\\d+-drawn-mask/];
                const kept = new Set();
                for (const photo of document.querySelectorAll(".photo")) {
                    const path = photo.querySelector("figcaption").textContent;
                    const kind = left.findIndex((pattern) => pattern.test(path));
                    if (kind < 0 || kept.has(photo.dataset.named)) photo.remove();
                    else kept.add(photo.dataset.named) && left.splice(kind, 1);
                }
                document.getElementById("shown").hidden = true;
            }"""
        )
        page.evaluate("() => Promise.all([...document.images].map((image) => image.decode()))")
        bottom = page.locator("main").evaluate("main => main.getBoundingClientRect().bottom")
        page.screenshot(path=target, clip={"x": 0, "y": 0, "width": 1180, "height": bottom + 14})
    Image.open(target).convert("RGB").save(target, optimize=True)


def measure(folder: Path, people: Path, photos: Path) -> None:
    gallery, report = folder / "people.db", folder / "report.html"
    run(*DEMIFACE, "enrol", gallery, people, "--face", "central", "--json")
    print(machine())
    heading("photos", "time, against no report", "peak memory", "file", "opens in", "filters in")
    for count in 100, 1000:
        batch = [source.name for source in itertools.islice(itertools.cycle(gather(photos)), count)]
        command = *DEMIFACE, "identify", gallery, *batch, "--json"
        plain, drawn = run(*command), run(*command, "--report", report)
        with chromium() as page:
            began = time.perf_counter()
            page.goto(report.as_uri())
            page.evaluate(PAINTED)
            opened = time.perf_counter()
            page.evaluate("document.querySelectorAll('[name=verdict]')[1].click()")
            page.evaluate(PAINTED)
            filtered = time.perf_counter()
        row(
            f"{count:,}",
            f"{drawn.seconds / plain.seconds:.1f}×",
            f"{drawn.peak_megabytes:.0f} MB",
            f"{report.stat().st_size / 1e6:.1f} MB",
            f"{opened - began:.1f} s",
            f"{filtered - opened:.2f} s",
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--people", type=Path, help="a folder of people to enrol")
    parser.add_argument("--photos", type=Path, help="a folder of photos to identify")
    parser.add_argument("--picture", type=Path, metavar="FILE.png")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if options.picture:
            draw_picture(Path(folder), options.picture)
        elif options.people and options.photos:
            measure(Path(folder), options.people, options.photos)
        else:
            parser.error("give --people and --photos, or --picture")


if __name__ == "__main__":
    main()
