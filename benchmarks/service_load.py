"""`demiface serve` under load on loopback, beside the library's own batch on the same photos.

    python benchmarks/service_load.py --people FOLDER

Four people in five are enrolled first, from one photo each, and are searched for with their others. The rest
are enrolled during the load. At the end the server is killed, and its gallery is searched for every photo
that it said it had stored. The exit status is 1 on any error but 503, wrong answer or loss.
Before the kill, on Linux, four 12 MP photos are sent, to see whether the server gives their memory back.
"""

import argparse
import itertools
import json
import random
import re
import sys
import tempfile
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path

import httpx
import numpy as np
from PIL import Image
from timing import heading, machine, row, serving

import demiface
from demiface.io.sources import people_in
from demiface.service.app import TIDY_SECONDS

MIX = ["/identify"] * 7 + ["/verify", "/check", "/people"]
FAULTS = ("error", "wrong", "lost")


@dataclass
class Exchange:
    route: str
    person: str
    photo: Path
    status: int = 0
    seconds: float = 0.0
    busy: int = 0
    answer: dict | None = None

    def form(self) -> tuple[bytes, str]:
        name = {"name": self.person} if self.route in ("/verify", "/people") else None
        files = {"photo": (self.photo.name, self.photo.read_bytes())}
        request = httpx.Request("POST", "http://localhost", files=files, data=name)
        return request.read(), request.headers["content-type"]


def memory_around_large_photos(process: int, port: int, token: str, photo: Path, folder: Path) -> str:
    def megabytes(kind: str) -> int:
        time.sleep(2 * TIDY_SECONDS * (kind == "VmRSS"))
        return int(re.findall(rf"{kind}:\s*(\d+)", Path(f"/proc/{process}/status").read_text())[0]) // 1000

    Image.open(photo).resize((3464, 3464)).save(folder / "large.jpg")
    before = megabytes("VmRSS")
    load(port, token, [Exchange("/identify", "", folder / "large.jpg") for _ in range(4)], 4)
    return (
        f"{before} MB before four 12 MP photos, {megabytes('VmHWM')} at the peak, {megabytes('VmRSS')} after."
    )


def load(port: int, token: str, exchanges: list[Exchange], clients: int) -> float:
    """Each client sends its next request when the last is answered, and sends a refused one again."""
    waiting = iter([(exchange, *exchange.form()) for exchange in exchanges])

    def client(_: int) -> None:
        # Not httpx, which would take a good share of the cores that the server needs.
        connection = HTTPConnection("127.0.0.1", port, timeout=120)
        for exchange, body, kind in waiting:
            headers = {"Authorization": f"Bearer {token}", "Content-Type": kind}
            began = time.perf_counter()
            while True:
                connection.request("POST", f"{exchange.route}?face=central", body, headers)
                response = connection.getresponse()
                exchange.status, exchange.answer = response.status, json.load(response)
                if response.status != 503:
                    break
                exchange.busy += 1
                time.sleep(float(response.headers["Retry-After"]))
            exchange.seconds = time.perf_counter() - began
        connection.close()

    began = time.perf_counter()
    with ThreadPoolExecutor(clients) as threads:
        list(threads.map(client, range(clients)))
    return time.perf_counter() - began


def judged(exchange: Exchange, alone: dict, stored: set[tuple[str, int]]) -> str:
    """Classify the service's answer. `alone` is the library's result for the same photo."""
    answer = exchange.answer
    if exchange.status >= 300:
        expected = alone["error"] or (alone["faces"][0]["reason"] if exchange.route == "/people" else None)
        return (
            "refused, as by the library"
            if expected and answer["error"]["code"] == expected["code"]
            else "error"
        )
    (face,), (expected,) = answer["faces"], alone["faces"]
    if (face["box"], face["occlusion"]["parts"]) != (expected["box"], expected["occlusion"]["parts"]):
        return "wrong"
    if exchange.route == "/people":
        return "right" if (exchange.person, answer["id"]) in stored else "lost"
    if exchange.route == "/check" or face["person"] == exchange.person:
        return "right"
    return "not named" if face["person"] is None else "wrong"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--people", type=Path, required=True, help="a folder of people, several photos each")
    parser.add_argument("--recipe", default="deep")
    parser.add_argument("--clients", type=int, default=32)
    parser.add_argument("--requests", type=int, default=2000)
    parser.add_argument("--queue", default="32", help="as for serve; a short one shows the 503s")
    options = parser.parse_args()

    photos_of = defaultdict(list)
    for person, source in sorted(people_in(options.people), key=lambda pair: (pair[0], len(pair[1].name))):
        photos_of[person].append(Path(source.name))
    known = [person for number, person in enumerate(photos_of) if number % 5]
    searched = [(person, photo) for person in known for photo in photos_of[person][1:]]
    joining = [(person, photo) for person in photos_of if person not in known for photo in photos_of[person]]
    random.Random(0).shuffle(searched)
    searches, enrolments = itertools.cycle(searched), itertools.cycle(joining)
    routes = itertools.islice(itertools.cycle(MIX), options.requests)
    exchanges = [Exchange(route, *next(enrolments if route == "/people" else searches)) for route in routes]

    with tempfile.TemporaryDirectory() as folder:
        path, memory = Path(folder, "load.db"), ""
        with demiface.Gallery(path, recipe=options.recipe) as gallery:
            list(gallery.enrol_all([(person, photos_of[person][0]) for person in known], face="central"))
            photos, began = sorted({exchange.photo for exchange in exchanges}), time.perf_counter()
            alone = {line.path: line.to_dict() for line in gallery.identify_all(photos, face="central")}
            batch_rate = len(photos) / (time.perf_counter() - began)
        with serving(path, "--queue", options.queue) as (process, port, token):
            load(port, token, [Exchange("/identify", *next(searches)) for _ in range(8)], 2)
            seconds = load(port, token, exchanges, options.clients)
            if sys.platform == "linux":
                memory = memory_around_large_photos(process, port, token, photos[0], Path(folder))
        with demiface.Gallery(path) as gallery:
            stored = {(person.name, photo.id) for person in gallery.people() for photo in person.photos}

    rate = len(exchanges) / seconds
    middle, slow = 1000 * np.percentile([exchange.seconds for exchange in exchanges], [50, 99])
    verdicts = Counter()
    for exchange in exchanges:
        verdicts[verdict := judged(exchange, alone[str(exchange.photo)], stored)] += 1
        if verdict in FAULTS:
            print(f"{verdict}: {exchange}\n  the library: {alone[str(exchange.photo)]}", file=sys.stderr)
    print(f"{machine()}. {options.recipe}, {options.clients} clients, queue {options.queue}.")
    print(f"{len(known)} people at first, {len(stored)} photos at the end. Answers: {dict(verdicts)}")
    print(memory)
    heading(
        "requests a second",
        "of the batch's rate",
        "median",
        "99th percentile",
        "503",
        "other errors",
        "wrong",
        "lost",
    )
    faults = [verdicts[fault] for fault in FAULTS]
    busy = sum(exchange.busy for exchange in exchanges)
    row(f"{rate:.0f}", f"{rate / batch_rate:.2f}×", f"{middle:.0f} ms", f"{slow:.0f} ms", busy, *faults)
    sys.exit(any(faults))


if __name__ == "__main__":
    main()
