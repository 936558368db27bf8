"""Measures the time and peak memory of whole processes, for the benchmarks of speed and scale."""

import os
import platform
import secrets
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

DEMIFACE = [sys.executable, "-m", "demiface"]


@dataclass(frozen=True)
class Run:
    seconds: float
    peak_megabytes: float
    lines: list[str]


def run(*command: object) -> Run:
    """Run a command to its end. Exit status 1 is accepted, since it only means that a photo had no face."""
    began = time.perf_counter()
    with subprocess.Popen([str(word) for word in command], stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout is not None
        lines = process.stdout.readlines()
        _, status, usage = os.wait4(process.pid, 0)
    if os.waitstatus_to_exitcode(status) not in ((0, 1) if lines else (0,)):
        sys.exit(f"{command} failed.")
    return Run(
        time.perf_counter() - began, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6, lines
    )


@contextmanager
def serving(gallery: Path, *options: str) -> Iterator[tuple[int, int, str]]:
    """Start `demiface serve`, and give its process id, port and token. It is killed at the end."""
    token, command = secrets.token_hex(), [*DEMIFACE, "serve", str(gallery), "--port", "0", *options]
    environment = os.environ | {"DEMIFACE_TOKEN": token}
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=environment) as server:
        try:
            yield server.pid, urlsplit(server.stdout.readline().decode()).port, token
        finally:
            server.kill()


def workloads(data: Path, work: Path) -> Path:
    """The folder of batches. Another process makes it, because a child inherits its parent's peak memory."""
    folder = work / "batches"
    if not (folder / "complete").exists():
        run(sys.executable, "-m", "benchmarks.workloads", data, folder)
    return folder


def machine() -> str:
    facts = Path("/proc/cpuinfo").read_text() if sys.platform == "linux" else ""
    names = [line.partition(":")[2].strip() for line in facts.splitlines() if line.startswith("model name")]
    vectors = ", AVX-512" if "avx512f" in facts else ", AVX2" if "avx2" in facts else ""
    processor = names[0] if names else platform.machine()
    return f"{processor}{vectors}, {os.cpu_count()} cores, Python {platform.python_version()}"


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def heading(*cells: str) -> None:
    print()
    row(*cells)
    row(*["---"] * len(cells))
