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
from demiface.methods._bounded_search import nearest_of
from demiface.methods._patches import difference_patches
from demiface.methods._warping import WarpingGallery, distances

PHOTOS, PROBES, PATCH, WINDOW, UNIT = 1000, 20, (5, 5), 19, 127
FIRST_SEARCH = """
import time, cv2, numpy
started = time.process_time()
from demiface.methods import _warping, texture
texture.blocks_of(numpy.zeros((160, 160), numpy.uint8))
patches = numpy.zeros((2, 255, 25), numpy.int8)
_warping.distances(patches[0], patches, None, 25), _warping.warping_path(patches[0], patches, 25)
print(time.process_time() - started)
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


def timed(
    contestants: dict[str, Callable[[], object]], rounds: int, clock: Callable[[], float] = time.process_time
) -> dict[str, float]:
    """Median seconds. They take turns, so that a slow moment of the machine falls on all alike."""
    seconds: dict[str, list[float]] = {name: [] for name in contestants}
    for _ in range(rounds + 1):
        for name, work in contestants.items():
            started = clock()
            work()
            seconds[name].append(clock() - started)
    return {name: statistics.median(times[1:]) for name, times in seconds.items()}


def one_by_one(search: Callable[[np.ndarray], object], probes: np.ndarray) -> Callable[[], object]:
    return lambda: [search(probe[None]) for probe in probes]


class StoredBytes:
    """The recipes' kernel, over normalised patches in signed bytes, called as an estimator is."""

    def __init__(self, crops: np.ndarray) -> None:
        self._gallery = WarpingGallery(self.patches(crops), unit=UNIT)

    @staticmethod
    def patches(crops: np.ndarray) -> np.ndarray:
        return np.rint(difference_patches(crops, PATCH, normalise=True) * UNIT).astype(np.int8)

    @classmethod
    def as_vectors(cls, crops: np.ndarray, side: int) -> np.ndarray:
        """What the kernel stands for: each patch made up to length one, along its own side's axis."""
        patches = cls.patches(crops) / UNIT
        rest = np.sqrt(np.maximum(0, 1 - (patches**2).sum(-1, keepdims=True)))
        return np.concatenate([patches, rest * np.eye(2)[side]], axis=-1)

    def decision_function(self, crops: np.ndarray) -> np.ndarray:
        return -self._gallery.distances(self.patches(crops), WINDOW)

    def nearest(self, crops: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        people, found = nearest_of(self._gallery.distances(self.patches(crops[0]), WINDOW), 5)
        return people[None], found[None]


def require_same_answers(
    name: str, method: DICW | StoredBytes, probes: np.ndarray, vectors: np.ndarray, enrolled: np.ndarray
) -> None:
    """Against dtaidistance in float64, on the probes' and the gallery's patches."""
    theirs = np.array([peer_distances(probe, enrolled) for probe in vectors])
    gap = np.abs(-method.decision_function(probes) / theirs - 1).max()
    five = np.concatenate([method.nearest(probe[None])[0] for probe in probes])
    same = np.array_equal(five, np.argsort(theirs, kind="stable")[:, :5])
    print(f"{name}: distances within {gap:.0e} of dtaidistance's; the same best five for every probe: {same}")
    if gap > 2e-5 or not same:
        sys.exit(1)


def beside_the_peer(gallery: np.ndarray, probes: np.ndarray, rounds: int) -> None:
    methods: dict[str, DICW | StoredBytes] = {"bytes": StoredBytes(gallery)}
    vectors = StoredBytes.as_vectors(probes, 0), StoredBytes.as_vectors(gallery, 1)
    require_same_answers("bytes", methods["bytes"], probes, *vectors)
    for name, normalise in (("plain", False), ("normalised", True)):
        methods[name] = DICW(normalise=normalise).fit(gallery, range(PHOTOS))
        vectors = tuple(
            difference_patches(crops, PATCH, normalise).astype(float) for crops in (probes, gallery)
        )
        require_same_answers(name, methods[name], probes, *vectors)
    contestants = {"dtaidistance": lambda: peer_distances(vectors[0][0], vectors[1])}
    for name, method in methods.items():
        contestants[f"{name}, every distance"] = one_by_one(method.decision_function, probes)
        contestants[f"{name}, best five"] = one_by_one(method.nearest, probes)
    seconds = timed(contestants, rounds)
    heading("one thread, one probe a call", "µs a gallery image", "times dtaidistance")
    for name, taken in seconds.items():
        each = taken / (1 if name == "dtaidistance" else PROBES)
        row(name, f"{1e6 * each / PHOTOS:.2f}", f"{seconds['dtaidistance'] / each:.0f}")


def on_a_short_list(gallery: np.ndarray, rounds: int) -> None:
    """A search's re-ranking: other photos at each call, so that laying them out counts."""
    squares = np.array([Image.fromarray(crop).resize((80, 80)) for crop in gallery[:640]])
    lists = np.split(StoredBytes.patches(squares), 20)
    owners = np.repeat(np.arange(16), [1, 2, 4, 1] * 4)
    work = {"all": lambda: [distances(photos[0], photos, owners, 25, UNIT) for photos in lists]}
    each = timed(work, rounds)["all"] / len(lists)
    print(
        f"\nA short list of 16 people in 32 photos of 255 patches, laid out and warped: {1e3 * each:.2f} ms"
    )


def on_two_cores(gallery: np.ndarray, rounds: int) -> None:
    one, two = (DICW(n_jobs=threads).fit(gallery, range(PHOTOS)) for threads in (1, 2))
    probes = gallery[:128, :, ::-1]
    seconds = timed(
        {"one": lambda: one.decision_function(probes), "two": lambda: two.decision_function(probes)},
        rounds,
        time.perf_counter,
    )
    print(f"\nTwo threads against one, on {len(probes)} probes: {seconds['one'] / seconds['two']:.2f} times")


def as_the_gallery_grows(gallery: np.ndarray, probes: np.ndarray, rounds: int) -> None:
    """Beyond 1,000, the same faces again, moved by a few pixels."""
    many = np.concatenate([np.roll(gallery, (shift // 3, shift % 3), (1, 2)) for shift in range(10)])
    cases = {f"{count:,}": (count, False) for count in (1000, 10_000)}
    cases["10,000, normalised"] = 10_000, True
    searches, megabytes = {}, {}
    for name, (count, normalise) in cases.items():
        tracemalloc.start()
        method = DICW(normalise=normalise).fit(many[:count], range(count))
        method.decision_function(probes), method.nearest(probes)
        megabytes[name] = [round(size / 1e6) for size in tracemalloc.get_traced_memory()]
        tracemalloc.stop()
        searches[f"every {name}"] = one_by_one(method.decision_function, probes)
        searches[f"five {name}"] = one_by_one(method.nearest, probes)
    seconds = timed(searches, 1 + rounds // 3)
    heading("images", "every distance, ms", "best five, ms", "held, MB", "peak, MB")
    for name in cases:
        times = (f"{1e3 * seconds[f'{search} {name}'] / PROBES:.1f}" for search in ("every", "five"))
        row(name, *times, *megabytes[name])


def from_a_fresh_process() -> None:
    with tempfile.TemporaryDirectory() as cache:
        environment = {**os.environ, "DEMIFACE_CACHE": cache}
        first, second = (
            float(subprocess.check_output([sys.executable, "-c", FIRST_SEARCH], env=environment))
            for _ in range(2)
        )
    print(f"\nLoading the recipes' kernels: {first:.1f} s compiling, {second:.2f} s from the cache")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--rounds", type=int, default=15)
    parser.add_argument("--peer-only", action="store_true", help="Leave out threads, size and start.")
    arguments = parser.parse_args()
    gallery, probes = np.split(faces_in(arguments.folder), [PHOTOS])
    print(machine())
    with threadpool_limits(1):
        beside_the_peer(gallery, probes, arguments.rounds)
        on_a_short_list(gallery, arguments.rounds)
        if arguments.peer_only:
            return
        on_two_cores(gallery, arguments.rounds)
        as_the_gallery_grows(gallery, probes, arguments.rounds)
    from_a_fresh_process()


if __name__ == "__main__":
    main()
