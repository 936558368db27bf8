import os
import shutil
import time
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import pytest
from samples import blank, scene
from time_zones import in_zone

import demiface
from web.serving import SECONDS_TO_HANG, serving

QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


# The page's long timers, such as the one that takes a message down, end only when a test calls `runOut`.
HELD_TIMERS = """
    const [held, { setTimeout: start, clearTimeout: stop }] = [new Map(), window];
    let last = 0;
    window.setTimeout = (action, delay, ...values) => {
        if (!(delay >= 5000)) return start(action, delay, ...values);
        held.set(--last, [delay, () => action(...values)]);
        return last;
    };
    window.clearTimeout = (timer) => held.delete(timer) || stop(timer);
    window.runOut = (milliseconds) => [...held].forEach(([timer, [delay, action]]) => (
        delay <= milliseconds && held.delete(timer) && action()));
"""


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "browser" in getattr(item, "fixturenames", ()):
            item.add_marker(pytest.mark.slow)


@dataclass
class Clock:
    """The service's clock, and by how many hours the tests' time zone is ahead of UTC."""

    hours_ahead: int
    seconds: float = 0.0

    def advance(self, seconds):
        self.seconds += seconds


@pytest.fixture(scope="package", autouse=True)
def clock():
    """Time passes for a visit only when a test says so. It is midday, so no test runs into another day."""
    clock = Clock(12 - time.gmtime().tm_hour)
    with pytest.MonkeyPatch.context() as patch, in_zone(f"LOCAL{-clock.hours_ahead:+d}"):
        patch.setattr("demiface.service.clock.now", lambda: clock.seconds)
        yield clock


@pytest.fixture(scope="package")
def served(staff_of, tmp_path_factory):
    """The one server that most tests share, with its log on, and the path of its gallery."""
    path = Path(shutil.copy(staff_of("deep"), tmp_path_factory.mktemp("served") / "staff.db"))
    with serving(path, log=True) as client:
        yield client, path


@pytest.fixture
def service(served, staff_of, clock):
    """A client of deep's gallery, which is put back afresh for each test."""
    client, path = served
    Path(shutil.copy(staff_of("deep"), path.with_suffix(".new"))).replace(path)
    clock.advance(60)  # so that the last test's visitors are forgotten
    return client


@pytest.fixture
def gallery(service, served):
    """The library's view of the gallery that `service` offers."""
    with demiface.Gallery(served[1]) as opened:
        yield opened


@dataclass(frozen=True)
class Camera:
    """The film that the browser's fake camera plays from when it is next turned on."""

    film: Path

    def sees(self, *photos):
        placed = [(photo, 320 - 138 * len(photos) + 276 * n, 70, 3) for n, photo in enumerate(photos)]
        pixels = np.asarray(scene((640, 480), *placed)) if photos else cv2.resize(blank(), (640, 480))
        frame = b"FRAME\n" + cv2.cvtColor(pixels, cv2.COLOR_RGB2YUV_I420).tobytes()
        self.film.with_suffix(".new").write_bytes(b"YUV4MPEG2 W640 H480 F10:1 Ip A1:1 C420jpeg\n" + 2 * frame)
        self.film.with_suffix(".new").replace(self.film)


@pytest.fixture(scope="package")
def camera(tmp_path_factory):
    camera = Camera(tmp_path_factory.mktemp("camera") / "film.y4m")
    camera.sees()
    return camera


@pytest.fixture(scope="package")
def browser(camera):
    program = os.environ.get("DEMIFACE_CHROMIUM") or shutil.which("chromium")
    if not program:
        ends = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        ends("needs chromium on PATH, or its path in DEMIFACE_CHROMIUM")
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=1000 * SECONDS_TO_HANG)
    fake = ["--use-fake-device-for-media-stream", f"--use-file-for-fake-video-capture={camera.film}"]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=QUIET + fake)
        yield browser
        browser.close()


@pytest.fixture(params=[1200, 340], ids=["desktop", "phone"])
def width(page, request):
    """Runs a test at both widths, and fails it if the page ends wider than the window."""
    page.set_viewport_size({"width": request.param, "height": 740})
    yield request.param
    assert page.evaluate("document.documentElement.scrollWidth") <= request.param


@pytest.fixture
def page(browser, clock, request):
    """Fails the test on a script's error, a breach of the page's policy, or a request to another machine.

    With DEMIFACE_SCREENSHOTS set to a folder, it leaves a picture of how each test ended.
    """
    from web.using import picture

    context = browser.new_context(
        viewport={"width": 1200, "height": 800},
        permissions=["camera"],
        locale="en-US",
        timezone_id=f"Etc/GMT{-clock.hours_ahead:+d}",
    )
    context.set_default_timeout(1000 * SECONDS_TO_HANG)
    context.add_init_script(HELD_TIMERS)
    page, faults = context.new_page(), []
    local = ("http://127.0.0.1:", "file:", "data:", "blob:")
    page.on("pageerror", faults.append)
    page.on("console", lambda note: "Content Security Policy" in note.text and faults.append(note.text))
    page.on("request", lambda sent: sent.url.startswith(local) or faults.append(sent.url))
    yield page
    picture(page, request.node.originalname)
    context.close()
    assert faults == []
