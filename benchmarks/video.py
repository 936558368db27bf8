"""Measures `watch`. docs/results/video.md has the figures.

python -m benchmarks.video motion CLIPS      clips of one speaker each, joined with no gap, bare and masked
python -m benchmarks.video strangers PEOPLE  a queue made of a folder of people, who are mostly strangers
python -m benchmarks.video cameras           four 1080p H.264 streams at once, each with its own watch
python -m benchmarks.video memory            the memory of one watch, over an hour of visits
"""

import argparse
import bisect
import contextlib
import functools
import itertools
import multiprocessing
import os
import socket
import statistics
import tempfile
import threading
import time
from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import av
import cv2
import numpy as np
from scipy.stats import beta

import demiface
from benchmarks import tables
from demiface import demo, geometry, pipeline
from demiface.demo import clip
from demiface.io import sources
from demiface.synthetic import covers
from demiface.video.frames import INTERVAL

ENROLLED = 100
MATE_EVERY, LONG_EVERY, LONG_SECONDS = 6, 25, 30.0
SCENE = (640, 360)
FULL_HD, FPS = (1920, 1080), 25


@dataclass(frozen=True)
class Truth:
    """A visit as it was made. `person` is None for a stranger."""

    person: str | None
    start: float
    end: float


def tally(truths, visits):
    """Each line counts for the visit that is under way at its start."""
    lines = defaultdict(list)
    starts = [truth.start for truth in truths]
    for visit in visits:
        lines[truths[max(0, bisect.bisect(starts, visit.start + 1e-3) - 1)]].append(visit)
    names = {truth: [visit.person for visit in lines[truth] if visit.person] for truth in truths}
    mates = [truth for truth in truths if truth.person]
    strangers = [truth for truth in truths if not truth.person]
    long = [truth for truth in strangers if truth.end - truth.start >= LONG_SECONDS - 1]
    named = sum(bool(names[truth]) for truth in strangers)
    waits = [visit.decided - truth.start for truth in mates for visit in lines[truth] if visit.person]
    of_many = {
        "at most (95%)": f"{beta.ppf(0.95, named + 1, len(strangers) - named):.1%}",
        "long ones named": f"{sum(bool(names[truth]) for truth in long)} of {len(long)}",
    }
    return {
        "visits": len(truths),
        "one line": sum(len(lines[truth]) == 1 for truth in truths),
        "no line": sum(not lines[truth] for truth in truths),
        "mates named": f"{sum(truth.person in names[truth] for truth in mates)} of {len(mates)}",
        "misnamed": sum(bool(set(names[truth]) - {truth.person}) for truth in mates),
        "twice": sum(len(given) > 1 for given in names.values()),
        "strangers named": f"{named} of {len(strangers)}",
        **(of_many if long else {}),
        "median wait, s": round(statistics.median(waits), 2) if waits else None,
    }


def motion(arguments):
    """Each half of the speakers is enrolled in turn, from their clip's first frame, which is not shown."""
    detector = pipeline.load("deep").detector
    clips = {}
    for path in sorted(arguments.folder.iterdir()):
        with av.open(str(path)) as container:
            clips[path.stem] = [frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)]

    def masked(frame):
        return covers.draw("mask", frame, detector(frame)[0].landmarks, np.random.default_rng(5))[0]

    with tempfile.TemporaryDirectory() as folder:
        for name, shown in (("bare", np.asarray), ("one mask on all", masked)):
            joined = Path(folder) / "joined.mp4"
            clip.write(joined, (shown(frame) for own in clips.values() for frame in own[1:]), FPS, "libx264")
            ends = np.cumsum([0, *((len(own) - 1) / FPS for own in clips.values())])
            for half in (0, 1):
                enrolled = list(clips)[half::2]
                gallery = demiface.Gallery(None, recipe=arguments.recipe, network=arguments.network)
                for person in enrolled:
                    gallery.enrol(person, clips[person][0])
                truths = [
                    Truth(person if person in enrolled else None, *span)
                    for person, span in zip(clips, itertools.pairwise(ends.tolist()), strict=True)
                ]
                yield {
                    "clips": name,
                    "enrolled": ("odd", "even")[half],
                    **tally(truths, gallery.watch(joined)),
                }


def strangers(arguments):
    rng, photos = np.random.default_rng(arguments.seed), defaultdict(list)
    for entry in sources.people_in(arguments.folder):
        photos[entry[0]].append(entry[1])
    trained_on = {
        line.split()[0] for line in (tables.ROOT / "training/lfw-photos.txt").read_text().splitlines()
    }
    people = rng.permutation(sorted(photos.keys() - trained_on)).tolist()
    enrolled = [person for person in people if len(photos[person]) > 1][: min(ENROLLED, len(people) // 2)]
    gallery = demiface.Gallery(None, recipe=arguments.recipe, network=arguments.network)
    list(gallery.enrol_all(((person, photos[person][0]) for person in enrolled), face="central"))
    mates = itertools.cycle([person for person in enrolled if person in gallery])
    others = itertools.cycle([person for person in people if person not in enrolled])
    truths = []

    def queue():
        frame, count = 0, 0
        while count < arguments.visits:
            is_mate = len(truths) % MATE_EVERY == MATE_EVERY - 1
            person = next(mates if is_mate else others)
            own = photos[person][is_mate:]
            if (portrait := _portrait(own[rng.integers(len(own))], rng)) is None:
                continue
            count += not is_mate
            seconds = LONG_SECONDS if not is_mate and count % LONG_EVERY == 0 else rng.uniform(1.6, 3)
            shown = list(_visit(portrait, seconds, rng))
            truths.append(
                Truth(person if is_mate else None, frame * INTERVAL, (frame + len(shown)) * INTERVAL)
            )
            # Half of the visits follow on the last one's heels.
            shown += [_wall()] * int(rng.choice([0, 4]))
            for pixels in shown:
                yield frame * INTERVAL, pixels
                frame += 1

    visits = list(gallery.watch(queue()))
    yield {"enrolled": len(gallery), **tally(truths, visits)}


def _wall():
    return np.full((SCENE[1], SCENE[0], 3), clip.WALL, np.uint8)


def _portrait(photo, rng):
    """The central face alone, bare or under one of a few covers that many visitors share."""
    pixels = sources.read(photo)
    faces = pipeline.load("deep").detector(pixels, "central")
    if not faces:
        return None
    if (kind := str(rng.choice(["", "mask", "mask", "sunglasses", "scarf"]))) in demo.STYLES:
        style = np.random.default_rng(rng.choice(demo.STYLES[kind]))
        pixels = covers.draw(kind, pixels, faces[0].landmarks, style)[0]
    return geometry.cut(pixels, faces[0]).pixels[:, 24:-24].copy()


def _visit(portrait, seconds, rng):
    """Frames under changing light, noise and shake. Some visits start badly, and some lose the face."""
    walk = clip.Walk(portrait, 0, seconds, first_size=rng.choice([0.25, 0.7]))
    bad_start = str(rng.choice(["", "", "", "blurred", "dark", "half in view"]))
    gaps = [(at, at + rng.uniform(0.3, 1.5)) for at in np.arange(1.0, seconds, 4.0) if rng.random() < 0.4]
    gaps = [gap for gap in gaps if gap[1] < seconds - 0.4]
    for elapsed in np.arange(0, seconds, INTERVAL):
        frame, flaw = _wall(), bad_start if elapsed < 0.9 else ""
        if not any(start <= elapsed < end for start, end in gaps):
            x = np.interp(elapsed, (0.4, 1.2), (0.02, 0.5)) if bad_start == "half in view" else 0.5
            clip.draw(frame, replace(walk, x=float(x)), float(elapsed))
        if flaw == "blurred":
            frame = cv2.GaussianBlur(frame, (0, 0), 4)
        elif rng.random() < 0.2:
            frame = cv2.blur(frame, (int(rng.integers(3, 12)), 1))
        gain = 0.15 if flaw == "dark" else 0.85 + 0.2 * np.sin(elapsed)
        yield cv2.addWeighted(frame, gain, _grain()[rng.integers(8)], 1, -6)


@functools.cache
def _grain():
    return np.random.default_rng(0).integers(0, 13, (8, SCENE[1], SCENE[0], 3), np.uint8)


def _demo_queue(seconds):
    """The demo's people and strangers in masks, 2 s each with no gap."""
    deep, everyone = pipeline.load("deep"), demo.PEOPLE + demo.STRANGERS
    masked = [demo.with_cover(deep, sources.read(demo.photo(one, 4)), "mask", 5) for one in everyone]
    return [clip.Walk(masked[turn % 8], 2 * turn, 2 * turn + 2) for turn in range(round(seconds / 2))]


def _demo_gallery(path, arguments):
    gallery = demiface.Gallery(path, recipe=arguments.recipe, network=arguments.network)
    list(gallery.enrol_all((one, demo.photo(one, 1)) for one in demo.PEOPLE))
    gallery.prepare()
    return gallery


def cameras(arguments):
    """A server on loopback sends each watch the same 16 s at the camera's pace. A face is always in view."""
    walks, count = _demo_queue(16), 4
    grain = np.random.default_rng(0).integers(0, 9, (4, FULL_HD[1], FULL_HD[0], 3), np.uint8)
    frames = map(cv2.add, clip.frames_of(walks, FULL_HD, FPS), itertools.cycle(grain))
    with tempfile.TemporaryDirectory() as folder, socket.create_server(("127.0.0.1", 0)) as server:
        stream, gallery = Path(folder) / "camera.ts", Path(folder) / "staff.db"
        clip.write(stream, frames, FPS, "libx264", {"preset": "veryfast", "tune": "zerolatency", "g": "50"})
        with av.open(str(stream)) as container:
            cuts = [packet.pos for packet in container.demux(video=0) if packet.size]
        sent = stream.read_bytes()
        pieces = [sent[start:end] for start, end in itertools.pairwise([0, *cuts[1:], len(sent)])]
        _demo_gallery(gallery, arguments).close()
        url = f"http://127.0.0.1:{server.getsockname()[1]}/"
        with multiprocessing.get_context("spawn").Pool(count) as pool:
            watched = pool.starmap_async(_watch_camera, [(gallery, url, walks[-1].end)] * count, 1)
            connections = [server.accept()[0] for _ in range(count)]
            senders = [threading.Thread(target=_send, args=(one, pieces)) for one in connections]
            for sender in senders:
                sender.start()
            for figures in watched.get():
                yield {"Mbit/s": round(len(sent) * 8e-6 / walks[-1].end, 1), **figures}
            for connection in connections:
                connection.close()


def _send(connection, pieces):
    connection.recv(4096)
    connection.sendall(b"HTTP/1.0 200 OK\r\nContent-Type: video/mp2t\r\n\r\n")
    began = time.monotonic()
    with contextlib.suppress(ConnectionError):
        for number, piece in enumerate(pieces):
            time.sleep(max(0, began + number / FPS - time.monotonic()))
            connection.sendall(piece)


def _watch_camera(path, url, seconds):
    stop, views = threading.Event(), []

    def note(view):
        views.append(view)
        if view.seconds >= seconds:
            stop.set()

    watch = demiface.Gallery(path).watch(url, stop=stop, on_view=note)
    began = time.process_time()
    visits = list(watch)
    named = [visit for visit in visits if visit.person]
    return {
        "frames examined": f"{sum(bool(view.faces) for view in views)} of {round(seconds / INTERVAL)}",
        "visits": f"{len(visits)} of 8",
        "named": f"{len(named)} of {len(demo.PEOPLE)}",
        "longest wait, s": round(max(one.decided - 2 * demo.PEOPLE.index(one.person) for one in named), 1),
        "cores": round((time.process_time() - began) / seconds, 2),
    }


def memory(arguments):
    """Resident memory (Linux) while a file is watched, which has a queue of eight people each minute."""
    minute = [*clip.frames_of(_demo_queue(16), SCENE, 5), *[_wall()] * (44 * 5)]
    with tempfile.TemporaryDirectory() as folder:
        one, whole = Path(folder) / "minute.ts", Path(folder) / "hour.ts"
        clip.write(one, minute, 5)
        whole.write_bytes(one.read_bytes() * arguments.minutes)
        del minute
        gallery, resident = _demo_gallery(Path(folder) / "staff.db", arguments), {}

        def note(view):
            pages = int(Path("/proc/self/statm").read_text().split()[1])
            resident[int(view.seconds // 60) + 1] = round(pages * os.sysconf("SC_PAGESIZE") / 1e6, 1)

        visits = sum(1 for _ in gallery.watch(whole, log=True, on_view=note))
    marks = sorted({1, *range(0, arguments.minutes + 1, 10), arguments.minutes} - {0})
    yield {"visits": visits, **{f"MB at {mark} min": resident[mark] for mark in marks}}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    measures = {measure.__name__: measure for measure in (motion, strangers, cameras, memory)}
    parser.add_argument("measure", choices=measures)
    parser.add_argument("folder", nargs="?", type=Path)
    parser.add_argument("--recipe", default="deep")
    parser.add_argument("--network")
    parser.add_argument("--visits", type=int, default=500, help="of strangers")
    parser.add_argument("--minutes", type=int, default=60)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--write", action="store_true", help="put the table into the docs")
    arguments = parser.parse_args()
    if arguments.measure in ("motion", "strangers") and not arguments.folder:
        parser.error(f"{arguments.measure} needs a folder")
    rows = list(measures[arguments.measure](arguments))
    table = tables.markdown(list(rows[0]), (row.values() for row in rows))
    tables.publish(f"video-{arguments.measure}", table, arguments.write)


if __name__ == "__main__":
    main()
