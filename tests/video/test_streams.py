"""Streams: servers on loopback that stop midway."""

import itertools
import json
import os
import queue
import signal
import ssl
import subprocess
import sys
import threading
import traceback
from fractions import Fraction
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from types import SimpleNamespace

import av
import numpy as np
import pytest
from certificates import self_signed
from samples import encoded
from video_clips import frames, names, walk
from video_servers import FPS, PASSWORD, MjpegCamera, RtspCamera

import demiface
from demiface.demo import clip
from demiface.video.sources import containers, live, open_source, streams
from demiface.video.sources.live import Lag

CAMERAS = pytest.mark.parametrize("kind", [MjpegCamera, RtspCamera])


def standing(person):
    return frames(walk(person, 0, 0.4), fps=FPS)


def first_picture(source):
    return next(frame for frame in source.frames if frame.pixels is not None)


@CAMERAS
@pytest.mark.skipif(os.name != "posix", reason="sends SIGTERM")
@pytest.mark.slow
def test_a_broken_stream_is_opened_again_and_says_so(gallery, tmp_path, kind):
    with kind() as camera:
        camera.show(standing("s5"))
        command = [sys.executable, "-m", "demiface", "watch", gallery.path, "--json", "--log"]
        with subprocess.Popen(
            [*command, "--report", tmp_path / "report.html"],
            env=os.environ | {"DEMIFACE_SOURCE": camera.url},
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        ) as process:
            watchdog = threading.Timer(90, process.kill)
            watchdog.start()
            lines = [process.stdout.readline()]
            camera.stop()
            notices = process.stderr.readline() + process.stderr.readline()
            camera.show(standing("s6"))
            lines.append(process.stdout.readline())
            process.send_signal(signal.SIGTERM)
            rest, more_notices = process.communicate()
            watchdog.cancel()
    visits = [json.loads(line) for line in lines]
    assert (process.returncode, names(visits), rest) == (0, ["s5", "s6"], "")
    assert [entry.to_dict()["time"] for entry in gallery.log()] == [visit["time"] for visit in visits]
    assert f"{camera.address} has broken off" in notices and f"{camera.address} is back" in more_notices
    assert PASSWORD not in "".join([*lines, notices, more_notices, (tmp_path / "report.html").read_text()])


@pytest.mark.slow
def test_a_stranger_gets_their_line_while_the_stream_is_down(gallery):
    with MjpegCamera() as camera:
        camera.show(standing("s16"))
        seen = []

        def stop_after_three(view):
            seen.extend(view.faces)
            if len(seen) == 3:
                camera.stop()

        visits = gallery.watch(camera.url, on_view=stop_after_three)
        assert next(visits).outcome == "no_match"
        visits.close()
    for thread in threading.enumerate():
        if thread.name == "demiface-video":
            thread.join(20)
            assert not thread.is_alive()


@CAMERAS
@pytest.mark.slow
def test_a_slow_reader_gets_the_newest_frame(kind, monkeypatch):
    dark, light = (np.full((96, 128, 3), level, np.uint8) for level in (30, 220))
    arrived, hand_over = queue.Queue(), live._Reader._hand_over
    monkeypatch.setattr(live._Reader, "_hand_over", lambda *both: hand_over(*both) or arrived.put(both[1]))
    with kind() as camera:
        camera.show([dark] * 10)
        source = open_source(camera.url, 25)
        assert first_picture(source).pixels.mean() < 50
        for _ in range(3):
            arrived.get(timeout=60)
        camera.show([light] * 10)
        while arrived.get(timeout=60).pixels.mean() < 200:
            pass
        assert first_picture(source).pixels.mean() > 200
        source.frames.close()


@CAMERAS
@pytest.mark.slow
def test_a_stream_that_falls_silent_counts_as_broken(models, monkeypatch, caplog, kind):
    monkeypatch.setattr(containers, "TIMEOUTS", (10, 1))
    with kind() as camera:
        camera.show(standing("s5"))
        source = open_source(camera.url, 25)
        first_picture(source)
        camera.freeze()
        assert any("has broken off" in caplog.text for _ in itertools.islice(source.frames, 50))
        source.frames.close()


@pytest.mark.parametrize(
    ("read_at", "resumed"),
    [
        (lambda sent: max(sent, 4), 40),
        (lambda sent: max(sent, 8), 80),
        (lambda sent: sent + 1.5, 40),
    ],
    ids=["a short stall", "a long stall", "a lasting delay"],
)
def test_a_decoder_that_falls_behind_skips_to_a_fresh_key_frame(read_at, resumed):
    lag, skipped = Lag(), []
    for number in range(120):
        packet = SimpleNamespace(dts=number, time_base=Fraction(1, 10), is_keyframe=number % 20 == 0)
        skipped += [number] * lag.skips(packet, number / 10 if number < 25 else read_at(number / 10))
    assert skipped == list(range(25, resumed))


@CAMERAS
@pytest.mark.parametrize("password", ["wrong-word", "wrong@word", "wrong%40word"])
def test_a_wrong_password_is_named_but_never_shown(gallery, kind, password):
    with kind() as camera:
        camera.show(standing("s5"))
        url = camera.url.replace(PASSWORD, password, 1)
        with pytest.raises(demiface.VideoError, match="401") as caught:
            gallery.watch(url)
    assert "wrong" not in "".join(traceback.format_exception(caught.value, limit=0))
    assert caught.value.__context__ is None


@pytest.mark.parametrize(
    ("url", "name"),
    [
        ("rtsp://admin:secret@door.example:554/main", "rtsp://door.example:554"),
        ("rtsp://admin:se@cret@[::1]/main", "rtsp://[::1]"),
        ("rtsp://door.example/user=admin&password=secret", "rtsp://door.example"),
        ("http://door.example?pwd=secret", "http://door.example"),
        ("http://door.example/video?pwd=sec@ret", "The stream"),
        ("rtsp://admin:1234/secret@door.example/", "The stream"),
        ("rtsp://admin:sec#ret@door.example/", "rtsp://door.example"),
        ("rtsp://admin:secret", "The stream"),
    ],
)
def test_a_stream_is_named_by_its_host_alone(url, name):
    assert streams.public_name(url) == name


def test_a_mistyped_command_shows_no_password(run, own_staff):
    with MjpegCamera() as camera:
        rest = camera.url.removeprefix("http://")
        for arguments in (
            (own_staff, f"rtps://{rest}"),
            (own_staff, f"rtsp:/{rest}"),
            (own_staff, rest),
            (own_staff, f"{camera.address}/door?key={PASSWORD}"),
            (camera.url, own_staff),
            (own_staff, "door.mp4", camera.url),
        ):
            done = run("watch", *arguments)
            assert done.status == 2 and PASSWORD not in done.out + done.err


@pytest.mark.slow
def test_a_certificate_must_be_trusted(models, tmp_path, monkeypatch):
    certificate, key = self_signed(tmp_path)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    with MjpegCamera(tls) as camera:
        camera.show(standing("s5"))
        with pytest.raises(demiface.VideoError):
            open_source(camera.url, 25)
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        source = open_source(camera.url, 25)
        assert first_picture(source).pixels.shape == (270, 480, 3)
        source.frames.close()


def test_a_proxy_is_not_sent_the_password(models, monkeypatch):
    with MjpegCamera() as camera, MjpegCamera() as proxy:
        monkeypatch.setenv("http_proxy", f"http://{proxy.address}")
        monkeypatch.delenv("no_proxy", raising=False)
        camera.show(standing("s5"))
        source = open_source(camera.url, 25)
        assert first_picture(source).pixels.shape == (270, 480, 3)
        source.frames.close()


@pytest.mark.slow
def test_a_recording_on_a_web_server_is_read_whole_and_ends(gallery, tmp_path):
    shown = frames(walk("s5", 0, 2), walk("s6", 2, 4))
    clip.write(tmp_path / "door.mp4", shown, 5, movflags="faststart")
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        assert names(gallery.watch(f"http://127.0.0.1:{server.server_port}/door.mp4")) == ["s5", "s6"]


@CAMERAS
@pytest.mark.parametrize("password", ["se#cret", "se/cret", "se?cret", "#1/?", "12a/b", "se@cret"])
@pytest.mark.slow
def test_a_password_may_be_typed_as_it_is(kind, password):
    with kind(password=password) as camera:
        camera.show([np.zeros((96, 128, 3), np.uint8)] * 10)
        source = open_source(camera.url, 25)
        assert first_picture(source).pixels.shape == (96, 128, 3)
        assert source.name == f"{camera.scheme}://{camera.address}"
        source.frames.close()


@pytest.mark.parametrize(
    "rest",
    [
        "admin:1234/secret@door.example/",
        "admin:1234#secret@door.example",
        "admin:se@cr#et@door.example/",
        "ad/min:secret@door.example/",
        "admin:secret",
    ],
)
def test_a_url_whose_host_is_unclear_is_sent_nowhere(monkeypatch, rest):
    monkeypatch.setattr(av, "open", lambda *_, **__: pytest.fail("The URL was opened."))
    with pytest.raises(demiface.VideoError, match="write # as %23") as caught:
        open_source(f"rtsp://{rest}", 25)
    assert "cr" not in str(caught.value)


@pytest.mark.parametrize(
    ("name", "kind"), [("now.jpg", "JPEG"), ("snapshot.cgi", "JPEG"), ("now.png", "PNG")]
)
def test_a_snapshot_url_is_called_one(tmp_path, name, kind):
    (tmp_path / name).write_bytes(encoded(np.zeros((96, 128, 3), np.uint8), kind))
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        with pytest.raises(demiface.VideoError, match="sends a single picture"):
            open_source(f"http://127.0.0.1:{server.server_port}/{name}", 25)


def test_a_slow_mjpeg_camera_is_never_taken_to_lag(monkeypatch):
    monkeypatch.setattr(Lag, "skips", lambda *_: True)
    with MjpegCamera() as camera:
        camera.show([np.zeros((96, 128, 3), np.uint8)])
        source = open_source(camera.url, 25)
        assert any(frame.pixels is not None for frame in itertools.islice(source.frames, 50))
        source.frames.close()
