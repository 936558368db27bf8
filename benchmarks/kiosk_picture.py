"""Draws the README's picture of the kiosk: the real page in Chromium, with the demo's faces as its camera.

The visitor is enrolled from one bare photo, and then comes in a drawn mask.
"""

import argparse
import io
import itertools
import tempfile
from collections.abc import Iterable
from pathlib import Path

import httpx
import numpy as np
from PIL import Image, ImageOps
from playwright.sync_api import Page
from report import chromium
from timing import serving

import demiface
from demiface import demo, pipeline
from demiface.explain.markup import data_url
from demiface.synthetic import covers
from demiface.types import Pixels

SCREEN, CAMERA = (600, 350), (588, 520)
GAP = 12
BLUE_MASK_SEED = 31
MOST_FRAMES = 60
FAKE_CAMERA = """
    const [canvas, view] = [document.createElement("canvas"), new Image()];
    window.show = async (address) => {
        view.src = address;
        await view.decode();
        [canvas.width, canvas.height] = [view.width, view.height];
    };
    setInterval(() => canvas.getContext("2d").drawImage(view, 0, 0), 50);
    navigator.mediaDevices.getUserMedia = async () => canvas.captureStream();
"""


def masked(pixels: Pixels) -> Pixels:
    landmarks = pipeline.load("deep").detector(pixels)[0].landmarks
    return covers.draw("mask", pixels, landmarks, np.random.default_rng(BLUE_MASK_SEED))[0]


def screen_that_says(page: Page, words: str, frames: Iterable[Pixels]) -> Image.Image:
    """Show the camera these frames, over and over, until the kiosk says the words."""
    for pixels in itertools.islice(itertools.cycle(frames), MOST_FRAMES):
        page.evaluate("address => show(address)", data_url(ImageOps.fit(Image.fromarray(pixels), CAMERA)))
        for _ in range(3):
            page.wait_for_event("requestfinished", lambda sent: "/visits" in sent.url)
        if words in page.locator("#greetings").inner_text() and page.locator("#outlines div").count():
            return Image.open(io.BytesIO(page.screenshot()))
    raise SystemExit(f"The kiosk never said {words!r}.")


def draw(folder: Path, target: Path) -> None:
    turn = [masked(pixels) for pixels in demo.turning()]
    with demiface.Gallery(folder / "staff.db", recipe="deep") as gallery:
        for person in demo.PEOPLE:
            gallery.enrol(person, demo.photo(person, 1))
        gallery.enrol("Demo Visitor", demo.turning()[0])
    with serving(folder / "staff.db", "--log") as (_, port, token), chromium() as page:
        address, headers = f"http://127.0.0.1:{port}/", {"Authorization": f"Bearer {token}"}
        session = httpx.get(f"{address}session", headers=headers, trust_env=False).json()
        page.set_viewport_size({"width": SCREEN[0], "height": SCREEN[1]})
        page.add_init_script(FAKE_CAMERA)
        page.goto(f"{address}?door=Front&direction=in#token={session['kiosk_token']}")
        screens = (
            screen_that_says(page, "Turn your head", turn[:1]),
            screen_that_says(page, "Checked in", turn),
        )
    picture = Image.new("RGB", (2 * SCREEN[0] + GAP, SCREEN[1]), "white")
    for place, screen in enumerate(screens):
        picture.paste(screen, (place * (SCREEN[0] + GAP), 0))
    picture.quantize(128, dither=Image.Dither.NONE).save(target, optimize=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("picture", type=Path, metavar="FILE.png")
    with tempfile.TemporaryDirectory() as folder:
        draw(Path(folder), parser.parse_args().picture)


if __name__ == "__main__":
    main()
