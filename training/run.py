"""One training run: where it reads and writes, and its random streams."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np


@dataclass(frozen=True)
class Run:
    data: Path
    yunet: Path
    work: Path
    out: Path
    seed: int = 0
    effort: float = 1

    def rng(self, *purpose: int | str) -> np.random.Generator:
        """Each purpose has its own stream, so a stage gives the same result whatever ran before it."""
        words = [int.from_bytes(part.encode()) if isinstance(part, str) else part for part in purpose]
        return np.random.default_rng([self.seed, *words])

    def scaled(self, count: int) -> int:
        return max(2, round(count * self.effort))

    def array(self, name: str) -> np.ndarray:
        return np.asarray(np.load(self.work / f"{name}.npy", mmap_mode="r"))

    def tabulate(self, name: str, rows: Iterable[dict[str, np.ndarray]], count: int) -> None:
        """Keep each named column of `count` rows on disk, as the array `<name>-<column>`."""
        columns: dict[str, np.memmap] = {}
        for number, row in enumerate(rows):
            for key, value in row.items():
                if key not in columns:
                    file, shape = self.work / f"{name}-{key}.npy", (count, *value.shape)
                    columns[key] = np.lib.format.open_memmap(file, "w+", value.dtype, shape)
                columns[key][number] = value
