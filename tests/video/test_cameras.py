"""Plugged-in cameras: FFmpeg's own Video4Linux code on a mock driver, and other systems as far as FFmpeg."""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import av
import numpy as np
import pytest
from samples import encoded

import demiface
from demiface.video.sources import cameras, open_source

# Keeps its frames through a stall, and reads them only after the camera is closed.
WATCH = """
import logging, os, threading
from demiface.video.sources import cameras, containers, open_source

containers.TIMEOUTS = 10, 0.3
cameras._device = lambda camera: ("v4l2", os.environ["CAMERA_FILE"])
notices = []
logging.getLogger("demiface").addFilter(lambda record: notices.append(record.msg) or True)
source, kept = open_source(0, 25), []
while len(kept) < 4 or "%s is back." not in notices:
    kept += [frame.pixels for frame in [next(source.frames)] if frame.pixels is not None]
source.frames.close()
for thread in threading.enumerate()[1:]:
    thread.join()
print("level", *{round(pixels.mean(), -1) for pixels in kept})
"""


@pytest.fixture(scope="module")
def driver(tmp_path_factory):
    if not (shutil.which("cc") and Path("/usr/include/linux/videodev2.h").exists()):
        pytest.skip("needs a C compiler and Linux's headers")
    library = tmp_path_factory.mktemp("driver") / "mock_v4l2.so"
    source = Path(__file__).with_name("mock_v4l2.c")
    subprocess.run(["cc", "-shared", "-fPIC", "-o", library, source, "-ldl"], check=True)
    return library


@pytest.mark.parametrize("best", ["jpeg", "raw"])
@pytest.mark.slow
def test_a_camera_that_stalls_is_opened_again_and_its_frames_outlive_it(driver, tmp_path, best):
    (tmp_path / "device").write_bytes(bytes(2**20))
    (tmp_path / "grey.jpg").write_bytes(encoded(np.full((64, 64, 3), 200, np.uint8), "JPEG"))
    camera = {"LD_PRELOAD": str(driver), "CAMERA_FILE": str(tmp_path / "device"), "CAMERA_FRAMES": "10"}
    if best == "jpeg":
        camera["CAMERA_JPEG"] = str(tmp_path / "grey.jpg")
    done = subprocess.run(
        [sys.executable, "-c", WATCH], env=os.environ | camera, capture_output=True, text=True, timeout=90
    )
    assert done.returncode == 0, done.stderr
    *formats, level = done.stdout.splitlines()
    assert set(formats) == {best} and len(formats) >= 2 and level == "level 200.0"
    assert "Camera 0 has broken off: it does not answer" in done.stderr and "Camera 0 is back" in done.stderr


def test_a_driver_that_says_try_again_has_not_broken_off():
    answers = [b"one", None, None, b"two"]

    def demux(stream):
        while answers:
            if (answer := answers.pop(0)) is None:
                raise av.error.BlockingIOError(35, "Resource temporarily unavailable")
            yield av.Packet(answer)

    assert list(map(bytes, cameras.packets_of(SimpleNamespace(demux=demux), None))) == [b"one", b"two"]


@pytest.fixture
def opened(monkeypatch):
    """The devices and drivers that FFmpeg is asked for. It has two cameras and a screen, and refuses all."""
    asked = []

    def refuse(device, mode, format, **_):
        asked.append((device, format))
        raise av.error.PermissionError(13, "Permission denied")

    def listed(driver):
        devices = [("Desk", "video"), ("Microphone", "audio"), ("Door", "video")]
        devices += [("Capture screen 0", "video")] * (driver == "avfoundation")
        return [av.DeviceInfo(name, name, False, [kind]) for name, kind in devices]

    monkeypatch.setattr(av, "open", refuse)
    monkeypatch.setattr(av, "enumerate_input_devices", listed)
    return asked


@pytest.mark.parametrize(
    ("platform", "expected"),
    [
        ("linux", ("/dev/video1", "v4l2")),
        ("darwin", ("1:none", "avfoundation")),
        ("win32", ("video=Door", "dshow")),
    ],
)
def test_a_camera_is_asked_for_by_its_systems_name(opened, monkeypatch, platform, expected):
    monkeypatch.setattr(cameras, "sys", SimpleNamespace(platform=platform))
    with pytest.raises(demiface.VideoError, match="Camera 1 cannot be opened: Permission denied"):
        open_source("1", 25)
    assert set(opened) == {expected}


@pytest.mark.parametrize("platform", ["darwin", "win32"])
@pytest.mark.parametrize("number", [2, 3, -1])
def test_a_number_past_the_last_camera_opens_no_screen(opened, monkeypatch, platform, number):
    monkeypatch.setattr(cameras, "sys", SimpleNamespace(platform=platform))
    with pytest.raises(demiface.VideoError, match="there is no such camera"):
        open_source(number, 25)
    assert opened == []


@pytest.mark.skipif(os.name != "posix", reason="names a device")
def test_a_camera_may_be_given_by_a_link(opened, tmp_path):
    (tmp_path / "door").symlink_to("/dev/video7")
    by_id = "/dev/v4l/by-id/usb-Door-video-index0"
    for path in ("/dev/video7", by_id, "/dev/v4l/by-path/pci-0000:00:14.0-usb-0:1", tmp_path / "door"):
        with pytest.raises(demiface.VideoError, match="Permission denied"):
            open_source(path, 25)
        assert opened[-1] == (str(path), "v4l2")


@pytest.mark.skipif(sys.platform != "linux", reason="other systems ask the user first")
def test_a_missing_camera_is_named(run, own_staff):
    done = run("watch", own_staff, "9999")
    assert (done.status, done.err) == (2, "Error: Camera 9999 cannot be opened: there is no such camera.\n")
