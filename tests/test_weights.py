"""The model files, from a folder and from a stand-in for the hub on loopback."""

import json
import os
import shutil
import socket
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from samples import face

import demiface
from demiface.models import weights

FILES = (weights.YUNET, weights.SFACE)


@pytest.fixture
def hub(models):
    class Hub(BaseHTTPRequestHandler):
        def do_HEAD(self):
            server.requests.append((self.command, self.path, dict(self.headers)))
            body = server.files.get(self.path)
            self.send_response(200 if body else 404)
            self.send_header("Content-Length", str(len(body or b"")))
            self.send_header("ETag", f'"{len(body or b"")}"')
            self.send_header("X-Repo-Commit", "1" * 40)
            self.end_headers()
            return body

        def do_GET(self):
            self.wfile.write(self.do_HEAD() or b"")

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.requests = []
        server.files = {
            f"/{one.repository}/resolve/main/{one.name}": (models / one.name).read_bytes() for one in FILES
        }
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield server
        server.shutdown()


def as_a_new_user(home, port, *arguments):
    kept = {
        name: value
        for name, value in os.environ.items()
        if not name.upper().startswith(("HF_", "DEMIFACE_")) and "proxy" not in name.lower()
    }
    environment = kept | {
        "HF_HOME": str(home),
        "HF_ENDPOINT": f"http://127.0.0.1:{port}",
        "HF_TOKEN": "private",
    }
    return subprocess.run(
        [sys.executable, "-m", "demiface", *arguments],
        env=environment,
        capture_output=True,
        text=True,
        timeout=60,
    )


def check(home, port, *options):
    return as_a_new_user(home, port, "check", face("s22", 1), "--json", *options)


def test_the_hub_is_asked_once_for_two_files_and_told_nothing(hub, tmp_path):
    first = check(tmp_path, hub.server_port)
    assert (first.returncode, json.loads(first.stdout)["recipe"]) == (0, "deep")
    assert {path for _, path, _ in hub.requests} == set(hub.files)
    told = json.dumps(hub.requests)
    assert "private" not in told
    assert "numpy" not in told, "the client's telemetry lists installed packages"

    hub.requests.clear()
    again = check(tmp_path, hub.server_port)
    assert (again.stdout, again.stderr, hub.requests) == (first.stdout, "", [])

    next(tmp_path.glob(f"hub/*/snapshots/*/{weights.YUNET.name}")).write_bytes(b"damaged on disk")
    assert check(tmp_path, hub.server_port).stdout == first.stdout


def test_a_wrong_file_from_the_hub_is_not_used(hub, tmp_path):
    hub.files = dict.fromkeys(hub.files, b"something else")
    done = check(tmp_path, hub.server_port, "--recipe", "deep")
    assert (done.returncode, done.stdout, "SHA-256" in done.stderr) == (2, "", True)


def test_without_a_network_classic_stands_in_and_says_so_in_one_line(tmp_path):
    with socket.socket() as closed:  # bound but not listening
        closed.bind(("127.0.0.1", 0))
        done = check(tmp_path, closed.getsockname()[1])
    assert (done.returncode, json.loads(done.stdout)["recipe"]) == (0, "classic")
    (notice,) = done.stderr.splitlines()
    assert "classic" in notice
    assert "DEMIFACE_MODELS" in notice


def test_a_folder_outranks_the_variable_and_is_checked(models, tmp_path):
    for one in FILES:
        shutil.copy(models / one.name, tmp_path)
    assert weights.locate(tmp_path) == tuple(tmp_path / one.name for one in FILES)
    with (tmp_path / weights.SFACE.name).open("ab") as file:
        file.write(b"\0")
    with pytest.raises(demiface.ModelError, match=f"{weights.SFACE.name} has the wrong SHA-256"):
        weights.locate(tmp_path)


def test_only_a_new_gallery_or_none_falls_back(run, staff_of, tmp_path):
    without = ("--models", tmp_path)
    made = run("enrol", tmp_path / "a.db", face("s22", 1), "--name", "Ada", "--json", *without)
    assert (made.lines[0]["recipe"], made.err.count("Using the classic recipe")) == ("classic", 1)
    assert run("identify", tmp_path / "a.db", face("s22", 1), "--json").lines[0]["recipe"] == "classic"
    assert run("verify", face("s22", 1), face("s22", 3), "--json", *without).lines[0]["recipe"] == "classic"

    gate = run("check", face("s22", 1), "--require-clear", *without)
    assert (gate.status, gate.out) == (2, "")
    search = run("identify", staff_of("deep"), face("s22", 1), *without)
    assert (search.status, " --recipe classic`" in search.err) == (2, True)
    assert run("list", staff_of("deep")).status == 0
