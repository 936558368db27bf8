"""DICW beside dtaidistance: 191 patches of 25 values, a window of 19, and 1,000 real faces.

    python -m benchmarks.dicw FOLDER [--write]

FOLDER holds 1,020 photos or more with a face in the middle, such as LFW's. Exits 1 if the answers differ.
"""

import argparse
import statistics
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from dtaidistance import dtw_ndim
from PIL import Image
from threadpoolctl import threadpool_limits

from benchmarks import tables
from benchmarks.timing import machine
from demiface.io import sources
from demiface.methods import DICW
from demiface.methods._bounded_search import nearest_of
from demiface.methods._patches import difference_patches
from demiface.methods._warping import WarpingGallery

PHOTOS, PROBES, PATCH, WINDOW, UNIT = 1000, 20, (5, 5), 19, 127
ROUNDS = 5


def faces_in(folder: Path) -> np.ndarray:
    """Grey 80×60 crops of the middle of each photo, each half as high as its photo."""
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
    """dtaidistance, in one call for the whole gallery. Its window is one more than ours."""
    both = np.concatenate([probe[None], sequences])
    block = (0, 1), (1, len(both))
    settings = {"window": WINDOW + 1, "inner_dist": "euclidean", "parallel": False, "compact": True}
    return np.array(dtw_ndim.distance_matrix_fast(both, block=block, **settings))


def median_seconds(contestants: dict[object, Callable[[], object]]) -> dict[object, float]:
    """CPU time. The contestants take turns, so that a slow spell of the machine affects them all."""
    seconds: dict[object, list[float]] = {name: [] for name in contestants}
    for _ in range(ROUNDS):
        for name, work in contestants.items():
            started = time.process_time()
            work()
            seconds[name].append(time.process_time() - started)
    return {name: statistics.median(times) for name, times in seconds.items()}


def one_by_one(search: Callable[[np.ndarray], object], probes: np.ndarray) -> None:
    for probe in probes:
        search(probe[None])


class StoredBytes:
    """The recipes' use of the kernel, on normalised patches in signed bytes, with an estimator's methods."""

    def __init__(self, crops: np.ndarray) -> None:
        self._gallery = WarpingGallery(self.patches(crops), unit=UNIT)

    @staticmethod
    def patches(crops: np.ndarray) -> np.ndarray:
        return np.rint(difference_patches(crops, PATCH, normalise=True) * UNIT).astype(np.int8)

    @classmethod
    def as_vectors(cls, crops: np.ndarray, side: int) -> np.ndarray:
        """The same patches for dtaidistance: extended to length one, as `LaneGallery` describes."""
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
    """Exit unless dtaidistance agrees. `vectors` and `enrolled` are the patches in float64."""
    theirs = np.array([peer_distances(probe, enrolled) for probe in vectors])
    gap = np.abs(-method.decision_function(probes) / theirs - 1).max()
    five = np.concatenate([method.nearest(probe[None])[0] for probe in probes])
    same = np.array_equal(five, np.argsort(theirs, kind="stable")[:, :5])
    print(f"{name}: distances within {gap:.0e} of dtaidistance's; the same best five for every probe: {same}")
    if gap > 2e-5 or not same:
        sys.exit(1)


def beside_the_peer(gallery: np.ndarray, probes: np.ndarray) -> str:
    """Our times include cutting each probe into patches. Checking the answers also compiles the kernels."""
    name = "Normalised patches stored as bytes, as the recipes use them"
    methods: dict[str, DICW | StoredBytes] = {name: StoredBytes(gallery)}
    vectors = StoredBytes.as_vectors(probes, 0), StoredBytes.as_vectors(gallery, 1)
    require_same_answers(name, methods[name], probes, *vectors)
    for name, normalise in (("`DICW()`", False), ("`DICW(normalise=True)`", True)):
        methods[name] = DICW(normalise=normalise).fit(gallery, range(PHOTOS))
        vectors = tuple(
            difference_patches(crops, PATCH, normalise).astype(float) for crops in (probes, gallery)
        )
        require_same_answers(name, methods[name], probes, *vectors)

    searches = {"decision_function": "every distance", "nearest": "the best five"}
    ours = {
        (name, search): partial(one_by_one, getattr(method, search), probes)
        for name, method in methods.items()
        for search in searches
    }
    seconds = median_seconds({"peer": partial(peer_distances, vectors[0][0], vectors[1]), **ours})
    rows = (
        [name, *(f"{seconds['peer'] * PROBES / seconds[name, search]:.0f}" for search in searches)]
        for name in methods
    )
    table = tables.markdown(["times as fast as dtaidistance", *searches.values()], rows)
    return (
        f"{table}\n{machine()}. dtaidistance takes {1e6 * seconds['peer'] / PHOTOS:.0f} µs for each face.\n"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--write", action="store_true", help="put the table into the docs")
    options = parser.parse_args()
    gallery, probes = np.split(faces_in(options.folder), [PHOTOS])
    with threadpool_limits(1):
        tables.publish("dicw", beside_the_peer(gallery, probes), options.write)


if __name__ == "__main__":
    main()
