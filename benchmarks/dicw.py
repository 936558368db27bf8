"""DICW beside dtaidistance: 191 patches of 25 values, a window of 19, and 1,000 real faces.

    python benchmarks/dicw.py FOLDER

FOLDER holds 1,020 photos or more with a face in the middle, such as LFW's. Exits 1 if the answers differ.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
import tracemalloc
from collections.abc import Callable
from pathlib import Path

import numpy as np
from dtaidistance import dtw_ndim
from PIL import Image
from threadpoolctl import threadpool_limits
from timing import heading, machine, row

from demiface.io import sources
from demiface.methods import DICW
from demiface.methods._patches import difference_patches

PHOTOS, PROBES, WINDOW = 1000, 20, 19
FIRST_SEARCH = """
import time, numpy
from demiface.methods import DICW
crops = numpy.zeros((2, 80, 60), numpy.uint8)
started = time.perf_counter()
DICW().fit(crops, [0, 1]).predict(crops)
print(time.perf_counter() - started)
"""


def faces_in(folder: Path) -> np.ndarray:
    """The middle of each photo, half as high as the photo, at 80×60."""
    photos = list(sources.gather(folder))
    if len(photos) < PHOTOS + PROBES:
        sys.exit(f"{folder} has {len(photos)} photos, and {PHOTOS + PROBES} are needed.")
    crops = []
    for number in np.random.default_rng(0).permutation(len(photos))[: PHOTOS + PROBES]:
        image = Image.fromarray(sources.read(photos[number])).convert("L")
        x, y = image.width / 2, image.height / 2
        across = min(x, 3 * y / 8)
        crops.append(image.resize((60, 80), box=(x - across, y / 2, x + across, 3 * y / 2)))
    return np.array(crops)


def peer_distances(probe: np.ndarray, sequences: np.ndarray) -> np.ndarray:
    """One call into C for the whole gallery. Its window counts the diagonal too."""
    both = np.concatenate([probe[None], sequences])
    block = (0, 1), (1, len(both))
    settings = {"window": WINDOW + 1, "inner_dist": "euclidean", "parallel": False, "compact": True}
    return np.array(dtw_ndim.distance_matrix_fast(both, block=block, **settings))


def timed(contestants: dict[str, Callable[[], object]], rounds: int) -> dict[str, float]:
    """Median seconds. They take turns, so that a slow moment of the machine falls on all alike."""
    seconds: dict[str, list[float]] = {name: [] for name in contestants}
    for _ in range(rounds + 1):
        for name, work in contestants.items():
            started = time.perf_counter()
            work()
            seconds[name].append(time.perf_counter() - started)
    return {name: statistics.median(times[1:]) for name, times in seconds.items()}


def one_by_one(search: Callable[[np.ndarray], object], probes: np.ndarray) -> Callable[[], object]:
    return lambda: [search(probe[None]) for probe in probes]


def require_same_answers(method: DICW, probes: np.ndarray) -> None:
    exact = -method.decision_function(probes)
    probe = difference_patches(probes[0], (5, 5), method.normalise)
    gap = np.abs(exact[0] / peer_distances(probe.astype(float), method.sequences_.astype(float)) - 1).max()
    same_five = np.array_equal(method.nearest(probes, 5)[0], np.argsort(exact, kind="stable")[:, :5])
    print(f"{method}: distances within {gap:.0e} of dtaidistance's; the best five exact: {same_five}")
    if gap > 1e-5 or not same_five:
        sys.exit(1)


def beside_the_peer(gallery: np.ndarray, probes: np.ndarray, rounds: int) -> None:
    plain, normalised = (DICW(normalise=flag).fit(gallery, range(PHOTOS)) for flag in (False, True))
    for method in (plain, normalised):
        require_same_answers(method, probes)
    probe, sequences = difference_patches(probes[0], (5, 5)).astype(float), plain.sequences_.astype(float)
    seconds = timed(
        {
            "dtaidistance": lambda: peer_distances(probe, sequences),
            "every distance": one_by_one(plain.decision_function, probes),
            "best five": one_by_one(plain.nearest, probes),
            "every distance, normalised": one_by_one(normalised.decision_function, probes),
            "best five, normalised": one_by_one(normalised.nearest, probes),
        },
        rounds,
    )
    heading("one thread, one probe a call", "µs a gallery image", "times dtaidistance")
    for name, taken in seconds.items():
        each = taken / (1 if name == "dtaidistance" else PROBES)
        row(name, f"{1e6 * each / PHOTOS:.2f}", f"{seconds['dtaidistance'] / each:.0f}")


def on_two_cores(gallery: np.ndarray, rounds: int) -> None:
    one, two = (DICW(n_jobs=threads).fit(gallery, range(PHOTOS)) for threads in (1, 2))
    probes = gallery[:128, :, ::-1]
    seconds = timed(
        {"one": lambda: one.decision_function(probes), "two": lambda: two.decision_function(probes)}, rounds
    )
    print(f"\nTwo threads against one, on {len(probes)} probes: {seconds['one'] / seconds['two']:.2f} times")


def as_the_gallery_grows(gallery: np.ndarray, probes: np.ndarray, rounds: int) -> None:
    """Beyond 1,000, the same faces again, moved by a few pixels."""
    many = np.concatenate([np.roll(gallery, (shift // 3, shift % 3), (1, 2)) for shift in range(10)])
    cases = {f"{count:,}": (count, False) for count in (1000, 2500, 5000, 10_000)}
    cases["10,000, normalised"] = 10_000, True
    searches, megabytes = {}, {}
    for name, (count, normalise) in cases.items():
        tracemalloc.start()
        method = DICW(normalise=normalise).fit(many[:count], range(count))
        method.decision_function(probes), method.nearest(probes)
        held = method.sequences_.nbytes
        megabytes[name] = round(held / 1e6), round((tracemalloc.get_traced_memory()[1] - held) / 1e6)
        tracemalloc.stop()
        searches[f"every {name}"] = one_by_one(method.decision_function, probes)
        searches[f"five {name}"] = one_by_one(method.nearest, probes)
    seconds = timed(searches, 1 + rounds // 3)
    heading("images", "every distance, ms", "best five, ms", "sequences, MB", "peak beyond them, MB")
    for name in cases:
        times = (f"{1e3 * seconds[f'{search} {name}'] / PROBES:.1f}" for search in ("every", "five"))
        row(name, *times, *megabytes[name])


def from_a_fresh_process() -> None:
    with tempfile.TemporaryDirectory() as cache:
        environment = {**os.environ, "NUMBA_CACHE_DIR": cache}
        first, second = (
            float(subprocess.check_output([sys.executable, "-c", FIRST_SEARCH], env=environment))
            for _ in range(2)
        )
    print(f"\nA process's first fit and search: {first:.1f} s compiling, {second:.2f} s from the cache")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--rounds", type=int, default=15)
    arguments = parser.parse_args()
    gallery, probes = np.split(faces_in(arguments.folder), [PHOTOS])
    target = os.environ.get("NUMBA_CPU_NAME", "this CPU")
    print(f"{machine()}; compiled for {target}")
    with threadpool_limits(1):
        beside_the_peer(gallery, probes, arguments.rounds)
        on_two_cores(gallery, arguments.rounds)
        as_the_gallery_grows(gallery, probes, arguments.rounds)
    from_a_fresh_process()


if __name__ == "__main__":
    main()
