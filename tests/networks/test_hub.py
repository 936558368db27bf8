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
from demiface.models import cache, weights

FILES = (weights.YUNET, weights.SFACE)


@pytest.fixture
def hub(models):
    class Hub(BaseHTTPRequestHandler):
        def do_HEAD(self):
            server.requests.append((self.command, self.path, dict(self.headers)))
            failure = server.failures.pop() if server.failures else None
            if failure == "slow":
                self.rfile.read()  # until the client gives up and closes the connection
                return None
            body = None if failure else server.files.get(self.path)
            self.send_response(failure or (200 if body else 404))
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
        server.requests, server.failures = [], []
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
        "DEMIFACE_CACHE": str(cache.folder()),
    }
    return subprocess.run(
        [sys.executable, "-m", "demiface", *arguments],
        env=environment,
        capture_output=True,
        text=True,
        timeout=300,
    )


def check(home, port, *options):
    return as_a_new_user(home, port, "check", face("s22", 1), "--json", *options)


@pytest.mark.slow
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


@pytest.mark.parametrize("failures", [[503], [429, 429], ["slow"]])
@pytest.mark.slow
def test_a_busy_hub_is_asked_again(hub, tmp_path, failures):
    hub.failures = failures
    assert json.loads(check(tmp_path, hub.server_port).stdout)["recipe"] == "deep"


@pytest.mark.slow
def test_the_real_cause_of_a_failure_is_named(hub, tmp_path):
    (tmp_path / "file").touch()
    unwritable = check(tmp_path / "file" / "cache", hub.server_port, "--recipe", "deep")
    assert "cannot be written" in unwritable.stderr
    hub.failures = [403]
    assert "HTTP 403" in check(tmp_path, hub.server_port, "--recipe", "deep").stderr


@pytest.mark.slow
def test_a_wrong_file_from_the_hub_is_not_used(hub, tmp_path):
    hub.files = dict.fromkeys(hub.files, b"something else")
    done = check(tmp_path, hub.server_port, "--recipe", "deep")
    assert (done.returncode, done.stdout, "SHA-256" in done.stderr) == (2, "", True)


@pytest.mark.slow
def test_without_a_network_classic_stands_in_and_says_so_in_one_line(tmp_path):
    with socket.socket() as closed:  # bound but not listening
        closed.bind(("127.0.0.1", 0))
        done = check(tmp_path, closed.getsockname()[1])
    assert (done.returncode, json.loads(done.stdout)["recipe"]) == (0, "classic")
    (notice,) = done.stderr.splitlines()
    assert "classic recipe, which needs one fixed camera" in notice
    assert "cannot be reached" in notice
    assert "DEMIFACE_MODELS" in notice


def test_a_folder_outranks_the_variable_and_is_checked(models, tmp_path):
    for one in FILES:
        shutil.copy(models / one.name, tmp_path)
    assert weights.locate(tmp_path) == tuple(tmp_path / one.name for one in FILES)
    with (tmp_path / weights.SFACE.name).open("ab") as file:
        file.write(b"\0")
    with pytest.raises(demiface.ModelError, match=f"{weights.SFACE.name} has the wrong SHA-256"):
        weights.locate(tmp_path)


@pytest.mark.slow
def test_only_a_new_gallery_or_none_falls_back(run, staff_of, tmp_path):
    without = ("--models", tmp_path)
    made = run("enrol", tmp_path / "a.db", face("s22", 1), "--name", "Ada", "--json", *without)
    assert (made.lines[0]["recipe"], made.err.count("Using the classic recipe")) == ("classic", 1)
    still = run("identify", tmp_path / "a.db", face("s22", 1), "--json", *without)
    assert (still.lines[0]["recipe"], still.err.count("one fixed camera")) == ("classic", 1)
    assert run("verify", face("s22", 1), face("s22", 3), "--json", *without).lines[0]["recipe"] == "classic"

    gate = run("check", face("s22", 1), "--require-clear", *without)
    assert (gate.status, gate.out) == (2, "")
    search = run("identify", staff_of("deep"), face("s22", 1), *without)
    assert (search.status, " --recipe classic`" in search.err) == (2, True)
    assert run("list", staff_of("deep")).status == 0


@pytest.mark.slow
def test_a_gallery_that_fell_back_moves_to_deep_and_one_that_chose_classic_stays(run, tmp_path):
    for name, options in (("fell.db", ()), ("chose.db", ("--recipe", "classic"))):
        run("enrol", tmp_path / name, face("s22", 1), "--name", "Ada", "--models", tmp_path, *options)
    moved, again, stayed = (
        run("identify", tmp_path / name, face("s22", 2), "--json")
        for name in ("fell.db", "fell.db", "chose.db")
    )
    assert (moved.lines[0]["recipe"], moved.lines[0]["faces"][0]["person"]) == ("deep", "Ada")
    assert "moved from classic to deep" in moved.err
    assert (again.lines, again.err) == (moved.lines, "")
    assert (stayed.lines[0]["recipe"], stayed.err) == ("classic", "")
