"""onnxruntime, the graphs that it runs, and what is cached."""

import os
import re
import shutil
import subprocess
import sys

import numpy as np
import pytest
from made_networks import published_sface
from samples import face

import demiface
from demiface import geometry, pipeline
from demiface.embedding.sface import SFace
from demiface.methods.vectors import unit
from demiface.models import cache, runtime, weights
from demiface.pipeline import reference_faces


@pytest.mark.slow
def test_the_rebuilt_sface_gives_what_the_published_layers_do(models):
    file = weights.find(weights.SFACE)
    network = runtime.Network(published_sface().SerializeToString())
    faces = pipeline.align(reference_faces.samples())
    (wanted,) = network(np.float32([geometry.frame_in(one.head).transpose(2, 0, 1) for one in faces]))
    found = SFace(file).embed(faces, [])
    assert (unit(found) * unit(wanted)).sum(1).min() > 0.98
    np.testing.assert_allclose(np.linalg.norm(found, axis=1), np.linalg.norm(wanted, axis=1), rtol=0.06)


def test_a_faces_embedding_does_not_depend_on_the_others_in_its_batch(models):
    sface, faces = pipeline.load("deep").embedder, pipeline.align(reference_faces.samples()[:5])
    alone = [sface.embed([one], [])[0] for one in faces]
    np.testing.assert_array_equal(sface.embed(faces, []), alone)


def in_new_process(program):
    kept = {name: value for name, value in os.environ.items() if not name.startswith("ORT_")}
    return subprocess.run(
        [sys.executable, "-c", program], env=kept, capture_output=True, text=True, check=True
    ).stdout


def test_telemetry_is_off_before_onnxruntime_loads():
    program = """
import os, sys
sys.addaudithook(lambda event, given: event == "import" and given[0] == "onnxruntime"
                 and print(os.environ.get("ORT_DISABLE_TELEMETRY")))
import demiface.api
"""
    assert in_new_process(program).split() == ["1"]


@pytest.mark.slow
def test_a_later_start_imports_neither_onnx_nor_scipy_linalg(staff_of):
    demiface.prepare()
    program = f"""
import sys, demiface
(result,) = demiface.Gallery({str(staff_of("deep"))!r}).identify({str(face("s10", 2))!r})
print(result.support.evidence.regions.shape)
print([name for name in ("onnx", "scipy.linalg") if name in sys.modules])
"""
    assert in_new_process(program).splitlines() == ["(7, 7)", "[]"]


@pytest.mark.skipif(not shutil.which("strace") and not os.environ.get("CI"), reason="needs strace")
@pytest.mark.slow
def test_nothing_tries_to_leave_the_machine(models, tmp_path):
    """System calls show what compiled libraries do too, which Python's audit hooks cannot."""
    demiface.prepare()
    (home := tmp_path / "home").mkdir()
    kept = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("ORT_", "HF_", "XDG_", "CI"))
    }
    environment = kept | {"HOME": str(home), "DEMIFACE_CACHE": str(cache.folder())}

    def sockets(*arguments):
        trace = ["strace", "-f", "-qq", "--seccomp-bpf", "-e", "trace=socket", "-o", tmp_path / "calls"]
        subprocess.run([*trace, sys.executable, *arguments], env=environment, check=True, capture_output=True)
        return re.findall(r"socket\((AF_INET6?)", (tmp_path / "calls").read_text())

    assert sockets("-c", "import socket; socket.socket()") == ["AF_INET"]
    assert sockets("-m", "demiface", "verify", face("s10", 1), face("s10", 2)) == []
    assert list(home.iterdir()) == [], "telemetry would keep a device id and its events here"


def test_a_provider_is_chosen_by_name(monkeypatch):
    monkeypatch.setattr(
        runtime.onnxruntime,
        "get_available_providers",
        lambda: ["AzureExecutionProvider", "Other", runtime.CPU],
    )
    assert runtime.providers() == [runtime.CPU]
    monkeypatch.setenv("DEMIFACE_PROVIDERS", "Other")
    assert runtime.providers() == ["Other", runtime.CPU]
    monkeypatch.setenv("DEMIFACE_PROVIDERS", "AzureExecutionProvider")
    with pytest.raises(demiface.UsageError, match="has only Other"):
        runtime.providers()


def test_the_cache_is_filled_once_and_again_if_it_is_damaged(tmp_path, monkeypatch):
    monkeypatch.setenv("DEMIFACE_CACHE", str(tmp_path))
    made = []

    def read():
        return cache.cached("name", lambda: made.append(1) or b"contents", bytes.decode)

    assert (read(), read(), len(made)) == ("contents", "contents", 1)
    (tmp_path / "name").write_bytes(b"Contents" + (tmp_path / "name").read_bytes()[8:])
    assert (read(), len(made)) == ("contents", 2)
