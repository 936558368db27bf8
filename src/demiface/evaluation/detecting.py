"""Runs a cover detector: clean faces to train on, others to set the threshold, and covered ones to test."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from sklearn.base import clone

from demiface.errors import UsageError
from demiface.evaluation import block_truth
from demiface.evaluation.crops import GreyCrop
from demiface.evaluation.estimators import Method
from demiface.evaluation.protocols import Shot, Spellings, root_of
from demiface.io.tables import read_table
from demiface.types import Floats, Mask

VALIDATION, BARE = "validation", "bare"


@dataclass(frozen=True)
class DetectionFold:
    name: str
    training: Sequence[Shot]
    validation: Sequence[Shot]
    tested: Sequence[Shot]


@dataclass(frozen=True)
class DetectionProtocol:
    """`truths` has each covered photo's mask, or the name of an assumed cover. Any other photo is bare."""

    folds: Sequence[DetectionFold]
    truths: Mapping[Path, Path | str]
    notes: Sequence[str]

    @property
    def paths(self) -> list[Path]:
        shots = (shot for fold in self.folds for shot in (*fold.training, *fold.validation, *fold.tested))
        return list(dict.fromkeys(shot.path for shot in shots))


@dataclass(frozen=True, eq=False)
class Blocks:
    """One photo's blocks, in raster order. The arrays are empty if the photo failed."""

    fold: str
    shot: Shot
    is_validation: bool
    threshold: float
    distances: Floats = field(default_factory=lambda: np.empty(0))
    covered: Mask = field(default_factory=lambda: np.empty(0, bool))
    counted: Mask = field(default_factory=lambda: np.empty(0, bool))

    @property
    def group(self) -> str:
        return VALIDATION if self.is_validation else self.shot.group


def read_covers(file: Path, root: Path | None, seed: int) -> DetectionProtocol:
    """A CSV of person, path and truth. The people fall into three parts, which take each role in turn."""
    rows = list(read_table(file, ["person", "path", "truth"], ["group"]))
    root, person, group = root or root_of(file, rows), Spellings(), Spellings()
    shots: dict[Path, Shot] = {}
    truths: dict[Path, Path | str] = {}
    for row in rows:
        kind = group(row["group"] or ("covered" if row["truth"] else BARE))
        shot = Shot(row["path"], row.path("path", root), person(row.filled("person")), kind)
        if shots.setdefault(shot.path, shot) is not shot:
            raise row.error(f"{shot.name} is listed twice. Keep one.")
        if row["truth"]:
            truths[shot.path] = row.path("truth", root)

    with_bare = sorted({shot.person for shot in shots.values() if shot.path not in truths})
    if len(with_bare) < 3 or seed < 0:
        raise UsageError(
            "bad_table",
            f"{file} needs a bare photo (no truth) of three people or more, and a seed from zero up.",
        )
    order = np.random.default_rng(seed).permutation(with_bare).tolist()
    order += sorted({shot.person for shot in shots.values()} - set(with_bare))
    part = {name: at % 3 for at, name in enumerate(order)}
    parts = [[shot for shot in shots.values() if part[shot.person] == number] for number in range(3)]
    bare = [[shot for shot in some if shot.path not in truths] for some in parts]
    folds = [DetectionFold(str(turn + 1), bare[turn - 2], bare[turn - 1], parts[turn]) for turn in range(3)]
    note = (
        f"{len(order)} people, in three parts from seed {seed}: each trains, validates and is tested in turn."
    )
    return DetectionProtocol(folds, truths, [note])


def detect(method: Method, protocol: DetectionProtocol, crops: Mapping[Path, GreyCrop]) -> list[Blocks]:
    return [blocks for fold in protocol.folds for blocks in _detect_in(fold, method, protocol.truths, crops)]


def _detect_in(
    fold: DetectionFold, method: Method, truths: Mapping[Path, Path | str], crops: Mapping[Path, GreyCrop]
) -> list[Blocks]:
    training, validation, tested = (
        [shot for shot in shots if shot.path in crops]
        for shots in (fold.training, fold.validation, fold.tested)
    )
    if not training or not validation:
        raise UsageError(
            "too_few_photos", f"Fold {fold.name} has no usable clean photo to train or validate on."
        )

    def pixels(shots: Sequence[Shot]) -> np.ndarray:
        return np.array([crops[shot.path].pixels for shot in shots])

    try:
        detector = clone(method.estimator, safe=False)
        detector.fit(pixels(training), validation=pixels(validation))
        threshold, grid = float(detector.threshold_), tuple(detector.grid)
        rows = np.reshape(detector.transform(pixels(validation + tested)), (-1, grid[0] * grid[1]))
        distances = dict(zip((shot.path for shot in validation + tested), rows, strict=True))
    except Exception as error:
        raise method.failure(error) from error

    found = []
    for at, shot in enumerate([*validation, *fold.tested]):
        about = fold.name, shot, at < len(validation), threshold
        if shot.path in crops:
            found.append(
                Blocks(*about, distances[shot.path], *_truth(truths.get(shot.path), crops[shot.path], grid))
            )
        else:
            found.append(Blocks(*about))
    return found


def _truth(truth: Path | str | None, crop: GreyCrop, grid: tuple[int, int]) -> tuple[Mask, Mask]:
    if truth is None:
        return np.zeros(grid[0] * grid[1], bool), np.ones(grid[0] * grid[1], bool)
    if isinstance(truth, Path):
        return block_truth.from_mask(truth, crop, grid)
    return block_truth.assumed(truth, crop, grid)
