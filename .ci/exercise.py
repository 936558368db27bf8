"""Runs the demo, a clip, a stream and the service of the demiface that is installed beside this Python."""

import argparse
import io
import itertools
import json
import os
import platform
import re
import secrets
import signal
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from fractions import Fraction
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.metadata import version
from pathlib import Path
from urllib.parse import urlsplit

import av
from PIL import Image

DEMIFACE = [sys.executable, "-m", "demiface"]
# In the service a temporary file fails the request, so an upload that went to disk would show.
SERVE_WITHOUT_DISK = """
import sys, tempfile
from demiface.cli import main
tempfile.SpooledTemporaryFile.rollover = None
main(sys.argv[1:])
"""


def command(*words: object) -> subprocess.CompletedProcess[str]:
    done = subprocess.run([*DEMIFACE, *map(str, words)], capture_output=True, text=True)
    assert done.returncode == 0, f"{words}: {done.stdout}{done.stderr}"
    if options.prepared:
        assert "one-time" not in done.stderr.lower(), f"`prepare` left work undone: {done.stderr}"
    return done


def demo() -> None:
    printed = command("demo", "--recipe", options.recipe, "--keep", "sample", "--report", "demo.html").stderr
    assert re.search(r" [1-9]\d* got the right name and 0 a wrong one", printed), printed


def clip() -> None:
    """The demo has watched its clip as MP4. MPEG differs in that it declares its streams late."""
    video = Path("sample/door.mp4")
    with av.open(video) as source, av.open("clip.mpg", "w") as copy:
        stream = copy.add_stream("mpeg1video", rate=25, bit_rate=4_000_000)
        given, made = source.streams.video[0].codec_context, stream.codec_context
        made.width, made.height = given.width, given.height
        for number, frame in enumerate(itertools.islice(source.decode(video=0), 50)):
            frame.pts, frame.time_base = number, Fraction(1, 25)
            copy.mux(stream.encode(frame))
        copy.mux(stream.encode())
    visits = [json.loads(line) for line in command("watch", "a.db", "clip.mpg", "--json").stdout.splitlines()]
    assert any(visit["outcome"] == "match" for visit in visits), visits


class Camera(BaseHTTPRequestHandler):
    """An MJPEG stream in which one enrolled person stands still."""

    def do_GET(self) -> None:
        wall, jpeg = Image.new("RGB", (640, 480), "grey"), io.BytesIO()
        wall.paste(Image.open("sample/people/s10/1.png").resize((230, 280)), (200, 100))
        wall.save(jpeg, "JPEG", quality=90)
        head = f"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: {jpeg.tell()}\r\n\r\n"
        self.send_response(200)
        self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
        self.end_headers()
        with suppress(ConnectionError):
            while True:
                self.wfile.write(head.encode() + jpeg.getvalue() + b"\r\n")
                time.sleep(0.1)

    def log_message(self, *_: object) -> None:
        pass


def stream() -> None:
    with ThreadingHTTPServer(("127.0.0.1", 0), Camera) as camera:
        threading.Thread(target=camera.serve_forever, daemon=True).start()
        words = ["watch", "a.db", f"http://127.0.0.1:{camera.server_port}/door", "--json"]
        with subprocess.Popen([*DEMIFACE, *words], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as watch:
            deadline = threading.Timer(180, watch.kill)
            deadline.start()
            first = watch.stdout.readline()
            watch.send_signal(signal.SIGTERM)
            said = watch.communicate()[1].decode()
            deadline.cancel()
        camera.shutdown()
    assert first and json.loads(first)["person"] == "s10", (first, said)
    assert watch.returncode == 0 and "warning" not in said.lower(), (watch.returncode, said)


def service() -> None:
    token, boundary = secrets.token_urlsafe(24), secrets.token_hex()
    photo = Path("sample/people/s10/1.png").read_bytes() + bytes(2_000_000)
    head = f'--{boundary}\r\nContent-Disposition: form-data; name="photo"; filename="a.png"\r\n\r\n'
    form = head.encode() + photo + f"\r\n--{boundary}--\r\n".encode()
    headers = {
        "Authorization": f"Bearer {token}",
        "Content-Type": f"multipart/form-data; boundary={boundary}",
    }
    serve = [sys.executable, "-c", SERVE_WITHOUT_DISK, "serve", "a.db", "--port", "0"]
    with subprocess.Popen(
        serve, stdout=subprocess.PIPE, env=os.environ | {"DEMIFACE_TOKEN": token}
    ) as server:
        try:
            port = urlsplit(server.stdout.readline().decode().strip()).port
            assert port, "the service did not start"
            connection = HTTPConnection("127.0.0.1", port, timeout=120)
            for path in ("/", "/page/start.js", "/people", "/openapi.json", "/identify"):
                upload = form if path == "/identify" else None
                connection.request("POST" if upload else "GET", path, upload, headers)
                response = connection.getresponse()
                answer = response.read()
                assert response.status == 200, (path, response.status, answer)
            assert json.loads(answer)["faces"][0]["person"] == "s10", answer
        finally:
            server.terminate()


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("recipe")
parser.add_argument("--prepared", action="store_true", help="fail if one-time work is done again")
parser.add_argument("--demo-only", action="store_true")
options = parser.parse_args()
with tempfile.TemporaryDirectory() as folder:
    os.chdir(folder)
    demo()
    if not options.demo_only:
        command("enrol", "a.db", "sample/people", "--recipe", options.recipe)
        service()
        if options.recipe == "deep":
            clip()
            stream()
releases = ", ".join(f"{name} {version(name)}" for name in ("av", "numpy", "onnxruntime", "typer"))
print(f"{options.recipe} works on Python {platform.python_version()} with {releases}.")
