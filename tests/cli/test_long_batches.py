"""Batches that are long enough for worker processes."""

import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from samples import PEOPLE, STRANGERS, face

import demiface
from demiface.parallel import forked, workers

pytestmark = pytest.mark.skipif(sys.platform != "linux" or workers.cores() < 2, reason="uses threads here")


@pytest.fixture
def photos(tmp_path):
    (folder := tmp_path / "door").mkdir()
    everyone = (*PEOPLE, *STRANGERS)
    for number in range(forked.FEWEST_PHOTOS):
        shutil.copy(face(everyone[number % len(everyone)], 2 + number % 5), folder / f"{number:03}.png")
    (folder / "050.png").write_bytes(b"")
    return folder


def start(gallery, *photos):
    command = [sys.executable, "-m", "demiface", "identify", gallery, *photos, "--json"]
    return subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, start_new_session=True
    )


def test_processes_give_what_threads_do(staff, photos):
    out, err = start(staff, photos).communicate()
    lines = [json.loads(line) for line in out.splitlines()]
    with demiface.Gallery(staff) as gallery:
        assert [line["faces"] for line in lines] == [
            line.to_dict()["faces"] for line in gallery.identify_all(photos)
        ]
    assert lines[50]["error"]["code"] == "empty_file"
    assert "Traceback" not in err


@pytest.mark.parametrize("ending", ["ctrl-c", "the command is killed", "a worker is killed"])
def test_no_worker_outlives_the_command(staff_of, photos, ending):
    command = start(staff_of("deep"), *[photos] * 20)
    command.stdout.readline()
    children = Path(f"/proc/{command.pid}/task/{command.pid}/children")
    if ending == "ctrl-c":
        os.killpg(command.pid, signal.SIGINT)
    elif ending == "the command is killed":
        command.kill()
    elif children.exists():
        os.kill(int(children.read_text().split()[0]), signal.SIGKILL)
    else:
        command.kill()
        pytest.skip("this kernel lists no children")
    # The pipes stay open for as long as any worker lives.
    _, err = command.communicate(timeout=60)
    assert "Traceback" not in err
    assert command.returncode not in (0, 1)
    assert ("worker process was killed" in err) == (ending == "a worker is killed")
