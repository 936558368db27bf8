"""Times whole processes in turns with a peer, for the tables of docs/results/performance.md.

    python -m benchmarks.speed DATA --work FOLDER [--parts bare masked service] [--peer FILE] [--write]

Each time is the median of five rounds. A part is a batch, another way to run the batches (library, service,
busy), or a table (cold, memory). With --write, a table is replaced by the parts of it that were run.
benchmarks/README.md says what DATA holds. A peer is a Python script with the commands of benchmarks/peer.py.
"""

import argparse
import compileall
import json
import os
import secrets
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import partial
from http.client import HTTPConnection
from pathlib import Path
from statistics import median

import demiface
from benchmarks import tables
from benchmarks.timing import DEMIFACE, machine, run, serving, workloads

HERE = Path(__file__).parent
CENTRAL = ("--json", "--face", "central")
BATCHES = {"bare": "Bare faces", "masked": "Masked faces", "1080p": "1080p photos", "12-mp": "12 MP photos"}
MEMORY_BATCHES = {
    "few": "A batch of 150 photos",
    "many": "A batch of 1,500",
    "50-mp": "One 50 MP JPEG",
    "200-mp": "One 200 MP JPEG",
}
CLIENTS_PER_CORE = {"service": 2, "busy": 8}
WAYS = {"library": "library", "service": "service", "busy": "busy service"}
PARTS = (*BATCHES, *WAYS, "cold", "memory")
LIBRARY = """
import sys, demiface
with demiface.Gallery(sys.argv[1]) as gallery:
    for line in gallery.identify_all(sys.argv[2], face="central"):
        print(line.to_json())
"""


@dataclass(frozen=True)
class Bench:
    photos: Path
    gallery: Path
    peer: list[object]
    parts: list[str]
    rounds: int

    def ours(self, batch: str) -> list[object]:
        return [*DEMIFACE, "identify", self.gallery, self.photos / batch, *CENTRAL]

    def theirs(self, batch: str) -> list[object]:
        return [*self.peer, self.photos / batch, *CENTRAL]


def medians(timers: list[Callable[[], float]], rounds: int) -> list[float]:
    """Each timer's median. They take turns, so that a slow spell of the machine affects all of them."""
    times = [[timer() for timer in timers] for _ in range(rounds)]
    return [median(column) for column in zip(*times, strict=True)]


def identified(command: list[object], count: int) -> float:
    """The seconds that a command takes to identify `count` photos."""
    done = run(*command)
    require_faces(sum(bool(json.loads(line)["faces"]) for line in done.lines), count)
    return done.seconds


def require_faces(found: int, count: int) -> None:
    """A program that found no faces would look quick."""
    if found < 0.9 * count:
        sys.exit(f"Faces were found in only {found} of {count} photos.")


def uploaded(port: int, token: str, photos: list[Path], clients: int = 1) -> float:
    """The seconds that so many clients take to have every photo identified."""
    boundary, waiting = secrets.token_hex(), iter(photos)
    head = f'--{boundary}\r\nContent-Disposition: form-data; name="photo"; filename="a"\r\n\r\n'.encode()
    headers = {
        "Authorization": f"Bearer {token}",
        "Content-Type": f"multipart/form-data; boundary={boundary}",
    }

    def client(_: int) -> int:
        found = 0
        with closing(HTTPConnection("127.0.0.1", port, timeout=120)) as connection:
            for photo in waiting:
                form = head + photo.read_bytes() + f"\r\n--{boundary}--\r\n".encode()
                connection.request("POST", "/identify?face=central", form, headers)
                answer = json.load(connection.getresponse())
                assert answer.get("faces") or answer["error"]["code"] == "no_face", answer
                found += bool(answer.get("faces"))
        return found

    began = time.perf_counter()
    with ThreadPoolExecutor(clients) as threads:
        require_faces(sum(threads.map(client, range(clients))), len(photos))
    return time.perf_counter() - began


def batches(bench: Bench) -> Iterator[list[str]]:
    for name in (name for name in BATCHES if name in bench.parts):
        photos = sorted((bench.photos / name).iterdir())
        commands = [bench.theirs(name), bench.ours(name)]
        if "library" in bench.parts:
            commands.append([sys.executable, "-c", LIBRARY, bench.gallery, bench.photos / name])
        timers = [partial(identified, command, len(photos)) for command in commands]
        with ExitStack() as stack:
            loads = [each * os.cpu_count() for way, each in CLIENTS_PER_CORE.items() if way in bench.parts]
            if loads:
                _, port, token = stack.enter_context(serving(bench.gallery))
                uploaded(port, token, photos[:20])
                timers += [partial(uploaded, port, token, photos, clients) for clients in loads]
            theirs, *ours = medians(timers, bench.rounds)
        rates = (f"{len(photos) / own:.1f} ({theirs / own:.2f}×)" for own in ours)
        yield [f"{BATCHES[name]} ({len(photos)})", f"{len(photos) / theirs:.1f}", *rates]


def starts(bench: Bench, enrol: Callable[[Path], list[object]]) -> Iterator[list[str]]:
    timers = [partial(identified, command, 1) for command in (bench.theirs("one"), bench.ours("one"))]
    theirs, ours, helped = medians([*timers, lambda: run(*DEMIFACE, "--help").seconds], bench.rounds)
    yield ["One photo from a cold start", f"{ours:.2f} s: {ours / theirs:.2f}× the peer's {theirs:.2f} s"]
    yield ["`--help`", f"{helped:.2f} s"]
    with tempfile.TemporaryDirectory() as folder:
        enrolment = run(*enrol(Path(folder, "new.db")))
    count = len(enrolment.lines)
    yield [f"Enrolling {count} people", f"{count / enrolment.seconds:.1f} photos a second"]


def memory(bench: Bench) -> Iterator[list[str]]:
    for name, label in MEMORY_BATCHES.items():
        done = run(*bench.ours(name))
        yield [label, f"{done.seconds:.1f}", f"{done.peak_megabytes:.0f}"]


def hide_avx512(folder: Path) -> None:
    """Hide AVX-512 from every process that is started from now on."""
    library = folder.absolute() / "without_avx512.so"
    subprocess.run(["cc", "-O1", "-shared", "-fPIC", "-o", library, HERE / "without_avx512.c"], check=True)
    os.environ["LD_PRELOAD"] = str(library)
    # OpenCV puts a question mark after each instruction set that the processor lacks.
    (features,) = run(sys.executable, "-c", "import cv2; print(cv2.getCPUFeaturesLine())").lines
    if any("AVX512" in name and not name.endswith("?") for name in features.split()):
        sys.exit("AVX-512 could not be hidden.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument(
        "--work", type=Path, required=True, help="keeps the batches and galleries between runs"
    )
    parser.add_argument("--peer", type=Path, default=HERE / "peer.py")
    parser.add_argument("--recipe", default="deep")
    parser.add_argument("--network", type=Path)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--avx2", action="store_true", help="hide AVX-512; needs Linux and a C compiler")
    parser.add_argument("--write", action="store_true", help="put the tables into the docs")
    options = parser.parse_args()
    if options.write and options.network:
        parser.error("The docs' tables are for SFace.")
    photos, peer = workloads(options.data, options.work), [sys.executable, options.peer]
    recipe = ["--recipe", options.recipe, *(["--network", options.network] if options.network else [])]
    if options.avx2 and "AVX-512" in machine():
        hide_avx512(options.work)

    def publish(name: str, header: list[str], rows: Iterator[list[str]]) -> None:
        name += "-avx2" * options.avx2 + "-classic" * (options.recipe == "classic")
        where = machine().replace("AVX-512", "AVX-512 hidden") if options.avx2 else machine()
        tables.publish(name, f"{tables.markdown(header, rows)}\n{where}.\n", options.write)

    def enrol(gallery: Path) -> list[object]:
        return [*DEMIFACE, "enrol", gallery, photos / "people", *CENTRAL, *recipe]

    # pip compiles a package when it installs it. A clone may be compiled again at every start.
    compileall.compile_dir(Path(demiface.__file__).parent, quiet=1)
    run(*DEMIFACE, "prepare", *recipe)
    gallery = options.work / f"speed-{options.network.stem if options.network else options.recipe}.db"
    their_gallery = options.work / f"speed-{options.peer.stem}"
    # This stores only the photos that are missing, and rebuilds a gallery that an older release made.
    run(*enrol(gallery))
    if not their_gallery.exists():
        run(*peer, "enrol", their_gallery, photos / "people")
    bench = Bench(photos, gallery, [*peer, "identify", their_gallery], options.parts, options.rounds)
    if BATCHES.keys() & options.parts:
        ways = [heading for way, heading in WAYS.items() if way in options.parts]
        publish("speed", ["photos a second", "the peer", "command", *ways], batches(bench))
    if "cold" in options.parts:
        publish("start", ["", f"`{options.recipe}`"], starts(bench, enrol))
    if "memory" in options.parts:
        publish("memory", ["", "seconds", "peak MB"], memory(bench))


if __name__ == "__main__":
    main()
