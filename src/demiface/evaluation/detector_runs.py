"""Runs a cover detector. It trains on clean faces, sets its threshold on others, and is then tested."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from sklearn.base import clone

from demiface.errors import UsageError
from demiface.evaluation import block_truth
from demiface.evaluation.crops import GreyCrop, usual_frame
from demiface.evaluation.estimators import Method
from demiface.evaluation.protocols import Sample, Spellings, root_of
from demiface.evaluation.setup import Setup
from demiface.io.tables import read_table
from demiface.types import Floats, Mask

VALIDATION, BARE = "validation", "bare"
_FACES_FOR_FRAME = 30


@dataclass(frozen=True)
class DetectionFold:
    name: str
    training: Sequence[Sample]
    validation: Sequence[Sample]
    tested: Sequence[Sample]


@dataclass(frozen=True)
class DetectionProtocol:
    """`truths` has each covered photo's mask file, or the name of an assumed cover.

    A photo that is not in `truths` is bare.
    """

    folds: Sequence[DetectionFold]
    truths: Mapping[Path, Path | str]
    notes: Sequence[str]

    @property
    def paths(self) -> list[Path]:
        samples = (
            sample for fold in self.folds for sample in (*fold.training, *fold.validation, *fold.tested)
        )
        return list(dict.fromkeys(sample.path for sample in samples))


@dataclass(frozen=True, eq=False)
class Blocks:
    """A detector's results for the blocks of one photo, in raster order.

    `threshold` is a single value, or one for each block. `covered` is the truth, and `counted` marks the
    blocks whose truth is known. The arrays are empty if the photo failed.
    """

    fold: str
    sample: Sample
    is_validation: bool
    threshold: float | Floats
    distances: Floats = field(default_factory=lambda: np.empty(0))
    covered: Mask = field(default_factory=lambda: np.empty(0, bool))
    counted: Mask = field(default_factory=lambda: np.empty(0, bool))

    @property
    def group(self) -> str:
        return VALIDATION if self.is_validation else self.sample.group

    @property
    def per_block(self) -> bool:
        return np.ndim(self.threshold) > 0

    @property
    def levels(self) -> Floats:
        """The counted blocks' distances, scaled so that `common_threshold` applies to all of them."""
        scale = np.maximum(self.threshold, 1e-9) if self.per_block and len(self.distances) else 1
        return (self.distances / scale)[self.counted]

    @property
    def common_threshold(self) -> float:
        return 1.0 if self.per_block else float(self.threshold)


def read_covers(file: Path, root: Path | None, seed: int) -> DetectionProtocol:
    """Read a CSV of person, path and truth.

    The people are split into three parts. Each part trains in one fold, validates in another, and is tested
    in the third.
    """
    rows = list(read_table(file, ["person", "path", "truth"], ["group"]))
    root, person, group = root or root_of(file, rows), Spellings(), Spellings()
    samples: dict[Path, Sample] = {}
    truths: dict[Path, Path | str] = {}
    for row in rows:
        kind = group(row["group"] or ("covered" if row["truth"] else BARE))
        sample = Sample(row["path"], row.path("path", root), person(row.filled("person")), kind)
        if samples.setdefault(sample.path, sample) is not sample:
            raise row.error(f"{sample.name} is listed twice. Keep one.")
        if row["truth"]:
            truths[sample.path] = row.path("truth", root)

    with_bare = sorted({sample.person for sample in samples.values() if sample.path not in truths})
    if len(with_bare) < 3 or seed < 0:
        raise UsageError(
            "bad_table",
            f"{file} needs a bare photo (no truth) of three people or more, and a seed from zero up.",
        )
    order = np.random.default_rng(seed).permutation(with_bare).tolist()
    order += sorted({sample.person for sample in samples.values()} - set(with_bare))
    part = {name: at % 3 for at, name in enumerate(order)}
    parts = [[sample for sample in samples.values() if part[sample.person] == number] for number in range(3)]
    bare = [[sample for sample in some if sample.path not in truths] for some in parts]
    folds = [DetectionFold(str(turn + 1), bare[turn - 2], bare[turn - 1], parts[turn]) for turn in range(3)]
    note = (
        f"{len(order)} people, in three parts from seed {seed}: each trains, validates and is tested in turn."
    )
    return DetectionProtocol(folds, truths, [note])


def with_face_frame(
    protocol: DetectionProtocol, crops: dict[Path, GreyCrop], setup: Setup
) -> dict[Path, GreyCrop]:
    """Give ready-made crops a map to the face frame, which an assumed cover needs for its position.

    They have no landmarks, so the map comes from the faces that are found in the bare crops.
    """
    if not setup.aligned or all(isinstance(truth, Path) for truth in protocol.truths.values()):
        return crops
    bare = [sample.path for sample in protocol.folds[0].training if sample.path in crops]
    to_frame = usual_frame({path: crops[path] for path in bare[:_FACES_FOR_FRAME]}, setup)
    if to_frame is None:
        raise UsageError(
            "no_usable_photo",
            "No face was found in the bare crops, to place a cover by. Give --masks, or try --finder deep.",
        )
    return {path: replace(crop, to_frame=to_frame) for path, crop in crops.items()}


def detect(method: Method, protocol: DetectionProtocol, crops: Mapping[Path, GreyCrop]) -> list[Blocks]:
    return [blocks for fold in protocol.folds for blocks in _detect_in(fold, method, protocol.truths, crops)]


def _detect_in(
    fold: DetectionFold, method: Method, truths: Mapping[Path, Path | str], crops: Mapping[Path, GreyCrop]
) -> list[Blocks]:
    training, validation, tested = (
        [sample for sample in samples if sample.path in crops]
        for samples in (fold.training, fold.validation, fold.tested)
    )
    if not training or not validation:
        raise UsageError(
            "too_few_photos", f"Fold {fold.name} has no usable clean photo to train or validate on."
        )

    def pixels(samples: Sequence[Sample]) -> np.ndarray:
        return np.array([crops[sample.path].pixels for sample in samples])

    try:
        detector = clone(method.estimator, safe=False)
        detector.fit(pixels(training), validation=pixels(validation))
        grid, threshold = tuple(detector.grid), np.asarray(detector.threshold_, float)
        threshold = threshold.reshape(grid[0] * grid[1] if threshold.size > 1 else ())
        rows = np.reshape(detector.transform(pixels(validation + tested)), (-1, grid[0] * grid[1]))
        distances = dict(zip((sample.path for sample in validation + tested), rows, strict=True))
    except Exception as error:
        raise method.failure(error) from error

    found = []
    for at, sample in enumerate([*validation, *fold.tested]):
        about = fold.name, sample, at < len(validation), threshold
        if sample.path in crops:
            found.append(
                Blocks(
                    *about, distances[sample.path], *_truth(truths.get(sample.path), crops[sample.path], grid)
                )
            )
        else:
            found.append(Blocks(*about))
    return found


def _truth(truth: Path | str | None, crop: GreyCrop, grid: tuple[int, int]) -> tuple[Mask, Mask]:
    """Which blocks are covered, and which blocks count. Both are (blocks,)."""
    inside = block_truth.inside(crop, grid)
    if truth is None:
        return np.zeros_like(inside), inside
    if isinstance(truth, Path):
        covered, labelled = block_truth.from_mask(truth, crop, grid)
        return covered, labelled & inside
    return block_truth.assumed(truth, crop, grid), inside
