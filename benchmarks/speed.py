"""The speed tables of docs/performance.md: whole processes, taking turns with a peer.

    python -m benchmarks.speed DATA --work FOLDER [--avx2] [--write]

benchmarks/README.md says what DATA holds. A peer is a Python script with the commands of benchmarks/peer.py.
"""

import argparse
import json
import os
import secrets
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path
from statistics import median
from urllib.parse import urlsplit

from benchmarks import tables
from benchmarks.timing import DEMIFACE, Run, machine, run, workloads

HERE = Path(__file__).parent
CENTRAL = ("--json", "--face", "central")
BATCHES = {"bare": "Bare faces", "masked": "Masked faces", "1080p": "1080p photos", "12-mp": "12 MP photos"}
WEIGHED = {
    "few": "A batch of 150 photos",
    "many": "A batch of 1,500",
    "50-mp": "One 50 MP JPEG",
    "200-mp": "One 200 MP JPEG",
}
PARTS = (*BATCHES, "library", "service", "cold", "memory")
LIBRARY = """
import sys, demiface
with demiface.Gallery(sys.argv[1]) as gallery:
    for line in gallery.identify_all(sys.argv[2], face="central"):
        print(len(line.faces))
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


def in_turns(commands: list[list[object]], rounds: int) -> list[tuple[Run, ...]]:
    """Taking turns spreads a slow spell of the machine over every program."""
    return list(zip(*([run(*command) for command in commands] for _ in range(rounds)), strict=True))


def seconds(runs: tuple[Run, ...]) -> float:
    return median(one.seconds for one in runs)


def require_faces(runs: tuple[Run, ...], count: int) -> None:
    """A program that found no faces would look quick."""
    found = min(sum(bool(json.loads(line)["faces"]) for line in one.lines) for one in runs)
    if found < 0.9 * count:
        sys.exit(f"Faces were found in only {found} of {count} photos.")


@contextmanager
def serving(gallery: Path) -> Iterator[tuple[int, str]]:
    token, command = secrets.token_hex(), [*DEMIFACE, "serve", str(gallery), "--port", "0"]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, env=os.environ | {"DEMIFACE_TOKEN": token}
    ) as server:
        try:
            yield urlsplit(server.stdout.readline().decode()).port, token
        finally:
            server.kill()


def uploaded(port: int, token: str, photos: list[Path]) -> float:
    """The seconds that two clients for each core take to have every photo identified."""
    boundary, waiting, clients = secrets.token_hex(), iter(photos), 2 * os.cpu_count()
    head = f'--{boundary}\r\nContent-Disposition: form-data; name="photo"; filename="a"\r\n\r\n'.encode()
    headers = {
        "Authorization": f"Bearer {token}",
        "Content-Type": f"multipart/form-data; boundary={boundary}",
    }

    def client(_: int) -> None:
        with closing(HTTPConnection("127.0.0.1", port, timeout=120)) as connection:
            for photo in waiting:
                form = head + photo.read_bytes() + f"\r\n--{boundary}--\r\n".encode()
                connection.request("POST", "/identify?face=central", form, headers)
                answer = json.load(connection.getresponse())
                assert answer.get("faces") or answer["error"]["code"] == "no_face", answer

    began = time.perf_counter()
    with ThreadPoolExecutor(clients) as threads:
        list(threads.map(client, range(clients)))
    return time.perf_counter() - began


def batches(bench: Bench) -> Iterator[list[str]]:
    for name in (name for name in BATCHES if name in bench.parts):
        photos = sorted((bench.photos / name).iterdir())
        both = in_turns([bench.theirs(name), bench.ours(name)], bench.rounds)
        for runs in both:
            require_faces(runs, len(photos))
        theirs, command = map(seconds, both)
        library = service = None
        if "library" in bench.parts:
            library = run(sys.executable, "-c", LIBRARY, bench.gallery, bench.photos / name).seconds
        if "service" in bench.parts:
            with serving(bench.gallery) as (port, token):
                uploaded(port, token, photos[:8])
                service = uploaded(port, token, photos)
        ours = (
            f"{len(photos) / own:.1f} ({theirs / own:.2f}×)" for own in (command, library, service) if own
        )
        yield [f"{BATCHES[name]} ({len(photos)})", f"{len(photos) / theirs:.1f}", *ours]


def starts(bench: Bench, enrolment: Run) -> Iterator[list[str]]:
    commands = [bench.theirs("one"), bench.ours("one"), [*DEMIFACE, "--help"]]
    theirs, ours, helped = map(seconds, in_turns(commands, 3 * bench.rounds))
    yield ["One photo from a cold start", f"{ours:.2f} s: {ours / theirs:.2f}× the peer's {theirs:.2f} s"]
    yield ["`--help`", f"{helped:.2f} s"]
    count = len(enrolment.lines)
    yield [f"Enrolling {count} people", f"{count / enrolment.seconds:.1f} photos a second"]


def memory(bench: Bench) -> Iterator[list[str]]:
    for name, label in WEIGHED.items():
        done = run(*bench.ours(name))
        yield [label, f"{done.seconds:.1f}", f"{done.peak_megabytes:.0f}"]


def hide_avx512(folder: Path) -> None:
    """From every process that is started from now on."""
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
    parser.add_argument("--work", type=Path, required=True, help="keeps the batches between runs")
    parser.add_argument("--peer", type=Path, default=HERE / "peer.py")
    parser.add_argument("--recipe", default="deep")
    parser.add_argument("--network", type=Path)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--avx2", action="store_true", help="hide AVX-512; needs Linux and a C compiler")
    parser.add_argument("--write", action="store_true", help="put the tables into the docs")
    options = parser.parse_args()
    if options.write and options.network:
        parser.error("The docs' tables are for SFace.")
    photos, peer = workloads(options.data, options.work), [sys.executable, options.peer]
    recipe = ["--recipe", options.recipe, *(["--network", options.network] if options.network else [])]
    if options.avx2:
        hide_avx512(options.work)

    def publish(name: str, header: list[str], rows: Iterator[list[str]]) -> None:
        name += "-avx2" * options.avx2 + "-classic" * (options.recipe == "classic")
        where = machine().replace("AVX-512", "AVX-512 hidden") if options.avx2 else machine()
        tables.publish(name, f"{tables.markdown(header, rows)}\n{where}.\n", options.write)

    with tempfile.TemporaryDirectory(dir=options.work) as name:
        gallery, their_gallery = Path(name, "ours.db"), Path(name, "theirs")
        run(*DEMIFACE, "prepare", *recipe)
        enrolment = run(*DEMIFACE, "enrol", gallery, photos / "people", *CENTRAL, *recipe)
        run(*peer, "enrol", their_gallery, photos / "people")
        bench = Bench(photos, gallery, [*peer, "identify", their_gallery], options.parts, options.rounds)
        if BATCHES.keys() & options.parts:
            ways = [way for way in ("library", "service") if way in options.parts]
            publish("speed", ["photos a second", "the peer", "command", *ways], batches(bench))
        if "cold" in options.parts:
            publish("start", ["", f"`{options.recipe}`"], starts(bench, enrolment))
        if "memory" in options.parts:
            publish("memory", ["", "seconds", "peak MB"], memory(bench))


if __name__ == "__main__":
    main()
