"""Where a fitting run reads and writes, and who is kept out of it."""

import multiprocessing
import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import cv2
import numpy as np
from threadpoolctl import threadpool_limits

from demiface.models import weights
from demiface.detection.yunet import YuNet
from training.sources import Source, labelled

HELD_OUT_SHARE = 0.2
DEMO_PEOPLE = frozenset({"s5", "s6", "s10", "s11", "s12", "s16", "s22", "s35"})

Done = TypeVar("Done")


@dataclass(frozen=True)
class Workshop:
    """`people` holds photos from many cameras, `studio` other people before one camera."""

    people: Path
    studio: Path
    models: Path | None
    work: Path
    out: Path
    seed: int

    def rng(self, *purpose: int | str) -> np.random.Generator:
        """A stream of its own for each purpose, so that neither order nor workers change the result."""
        words = [int.from_bytes(part.encode()) if isinstance(part, str) else part for part in purpose]
        return np.random.default_rng([self.seed, *words])

    @cached_property
    def model_files(self) -> tuple[Path, Path]:
        return weights.locate(self.models)

    @cached_property
    def training(self) -> list[Source]:
        return [source for source in self._web if source.person not in self._held_out_people]

    @cached_property
    def held_out(self) -> list[Source]:
        """People whom only the model of strangers sees, since it must know how unseen people score."""
        return [source for source in self._web if source.person in self._held_out_people]

    @cached_property
    def one_camera(self) -> list[Source]:
        return [source for source in self._sources(self.studio, "studio") if source.person not in DEMO_PEOPLE]

    @cached_property
    def _web(self) -> list[Source]:
        return self._sources(self.people, "people")

    @cached_property
    def _held_out_people(self) -> set[str]:
        people = sorted({source.person for source in self._web})
        return set(self.rng("held out").permutation(people)[: round(HELD_OUT_SHARE * len(people))])

    def _sources(self, folder: Path, name: str) -> list[Source]:
        file = self.work / f"{name}.npz"
        if not file.exists():
            found = labelled(sorted(folder.glob("*/*")), YuNet(self.model_files[0]))
            paths = [str(source.path.relative_to(folder)) for source in found]
            np.savez(file, paths=paths, landmarks=[source.landmarks for source in found])
        with np.load(file) as saved:
            rows = zip(map(Path, saved["paths"]), saved["landmarks"], strict=True)
            return [Source(path.parent.name, folder / path, landmarks) for path, landmarks in rows]

    def array(self, name: str) -> np.ndarray:
        return np.load(self.work / f"{name}.npy", mmap_mode="r")

    def tabulate(self, name: str, job: Callable[[Any], dict[str, np.ndarray]], items: Sequence[Any]) -> None:
        """Run a job on each item, and keep each of its named results as one array on disk."""
        columns: dict[str, np.memmap] = {}
        for row, results in enumerate(in_parallel(job, items)):
            for key, value in results.items():
                if key not in columns:
                    file, shape = self.work / f"{name}-{key}.npy", (len(items), *value.shape)
                    columns[key] = np.lib.format.open_memmap(file, "w+", value.dtype, shape)
                columns[key][row] = value


def in_parallel(job: Callable[[Any], Done], items: Sequence[Any]) -> Iterator[Done]:
    """Each worker is sent the job once, so the job may load models and keep them."""
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(
        int(os.environ.get("OMP_NUM_THREADS", 0)) or os.cpu_count(), context, _take_job, (job,)
    ) as pool:
        yield from pool.map(_do_job, items, chunksize=16)


_job: Callable[[Any], Any]


def _take_job(job: Callable[[Any], Any]) -> None:
    global _job
    _job = job
    cv2.setNumThreads(1)
    threadpool_limits(1)


def _do_job(item: Any) -> Any:
    return _job(item)
