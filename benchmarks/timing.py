"""Whole processes, timed and weighed, for the benchmarks of speed and scale."""

import os
import platform
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

DEMIFACE = [sys.executable, "-m", "demiface"]


@dataclass(frozen=True)
class Run:
    seconds: float
    peak_megabytes: float
    lines: list[str]


def run(*command: object) -> Run:
    """Exit status 1 is a photo without a face, which is part of the work."""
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


def workloads(data: Path, work: Path) -> Path:
    """The folder of batches. Made in another process, as a child's peak memory starts from its parent's."""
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
