"""A kiosk that takes one frame at a time when the test says so, with the page's and the service's clocks."""

import re

import pytest
from samples import scene

from web.serving import KIOSK_TOKEN
from web.using import encoded_for_script

SIZE = 960, 540
FRAME_SECONDS = 0.2
MOST_FRAMES = 100
# The kiosk pauses between frames. That pause is kept as `wake`, and longer ones, its time limits, never end.
STAGE = """
    let now = 0;
    performance.now = () => now;
    window.passTime = (milliseconds) => (now += milliseconds);
    window.setTimeout = (action, delay) => void (window[delay > 1000 ? "timeOut" : "wake"] = action);
    window.startFrame = (milliseconds) => {
        const action = wake;
        [now, wake] = [now + milliseconds, null];
        action();
    };

    const camera = Object.assign(document.createElement("canvas"), { width: 960, height: 540 });
    const view = new Image();
    window.stage = (png) => Object.assign(view, { src: `data:image/png;base64,${png}` }).decode();
    navigator.mediaDevices.getUserMedia = async () => camera.captureStream();
    setInterval(() => window.wake || camera.getContext("2d").drawImage(view, 0, 0), 40);
    // The video element lags behind its camera, so a frame is cut from the staged picture itself.
    const { drawImage } = CanvasRenderingContext2D.prototype;
    CanvasRenderingContext2D.prototype.drawImage = function (source, ...place) {
        drawImage.call(this, source instanceof HTMLVideoElement ? view : source, ...place);
    };
"""


class Kiosk:
    """`said` has every headline that it has shown since the camera's view last changed."""

    def __init__(self, page, clock):
        self.page, self.clock, self.said = page, clock, set()
        self.greetings, self.prompt = page.locator("#greetings b"), page.locator("#prompt")
        page.add_init_script(STAGE)

    def open(self, client, query=""):
        self.follow(f"{client.base_url}{query}#token={KIOSK_TOKEN}")

    def follow(self, link):
        self.page.goto(link)
        self.sees()
        self.wait_for_frame()
        self.take_frames(1)

    def sees(self, *placed):
        """Puts photos before the camera, each as (photo, left, top, scale)."""
        self.page.evaluate("png => stage(png)", encoded_for_script(scene(SIZE, *placed)))
        self.said = set()

    def step_up(self, photo):
        self.sees((photo, 342, 60, 3))

    def act_out(self, poses):
        for pixels in poses:
            self.sees((pixels, 129, 0, 1.8))
            self.take_frames(2)

    def start_frame(self):
        self.clock.advance(FRAME_SECONDS)
        self.page.evaluate(f"startFrame({1000 * FRAME_SECONDS})")

    def wait_for_frame(self):
        self.page.wait_for_function("() => Boolean(window.wake)", polling="raf")
        self.said.update(" ".join(said.split()) for said in self.greetings.all_text_contents())

    def take_frames(self, count):
        for _ in range(count):
            self.start_frame()
            self.wait_for_frame()

    def until(self, condition):
        for _ in range(MOST_FRAMES):
            self.take_frames(1)
            if condition():
                return
        pytest.fail(f"after {MOST_FRAMES} frames the kiosk says: {self.text}")

    def until_it_says(self, pattern):
        self.until(lambda: re.fullmatch(pattern, self.text))

    @property
    def text(self):
        """The words of each card, or else the prompt."""
        return " ".join(self.page.locator("#panel").inner_text().split())
