"""From block distances to a report, with figures 3, 5 and 6 of López Sánchez and González Arrieta."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from demiface.evaluation.detecting import VALIDATION, Blocks
from demiface.evaluation.plots import COLOURS, panels
from demiface.evaluation.report import Evaluation, Failure, tables_of
from demiface.evaluation.resampling import Estimate, Figure, Resamples
from demiface.io.tables import write_table
from demiface.types import Floats, Mask

Groups = Mapping[str, Sequence[Blocks]]


def report_of(
    title: str, method: str, photos: Sequence[Blocks], notes: Sequence[str], failures: Sequence[Failure]
) -> Evaluation:
    groups: dict[str, list[Blocks]] = defaultdict(list)
    for photo in photos:
        groups[photo.group].append(photo)
    figures = [
        Figure(method, "", group, name, *estimate)
        for group, some in groups.items()
        for name, estimate in _estimates(some).items()
    ]
    shown = [figure for figure in figures if figure.group != VALIDATION]
    failed = ["failed", "accuracy, without failures"] if any(not len(one.distances) for one in photos) else []
    tables = [
        *tables_of(
            "Percent of blocks, with 95% intervals", shown, ["accuracy", "cover found", "false alarms"]
        ),
        *tables_of("For comparison", shown, ["always clear", "best threshold", *failed]),
    ]
    thresholds = list({photo.fold: photo.threshold for photo in photos}.values())
    files = {
        "blocks.csv": partial(_write_blocks, photos=photos),
        "distances.png": partial(_draw_distances, groups=groups, thresholds=thresholds),
        "thresholds.png": partial(_draw_accuracy, groups=groups, thresholds=thresholds),
    }
    note = f"Threshold, as a squared distance: {', '.join(f'{threshold:g}' for threshold in thresholds)}."
    return Evaluation(title, figures, tables, [*notes, note], failures, files)


def _estimates(photos: Sequence[Blocks]) -> dict[str, Estimate]:
    """A failed photo has as many blocks as the others have on average, and all of them are wrong."""
    resamples = Resamples([photo.sample.person for photo in photos])
    failed = np.array([not len(photo.distances) for photo in photos])
    found = {"failed": resamples.share(failed, np.ones(len(photos)))}
    distances, covered = _pooled(photos)
    counts = np.array([photo.counted.sum() for photo in photos])
    if not len(distances):
        return found | {"accuracy": resamples.share(counts, np.ones(len(photos)))}

    def in_each(blocks: Mask) -> np.ndarray:
        return np.bincount(np.repeat(np.arange(len(photos)), counts), blocks, len(photos))

    flagged = distances > np.repeat([photo.threshold for photo in photos], counts)
    candidates = np.append(-1, np.unique(distances))
    best = candidates[_accuracy(distances, covered, candidates).argmax()]
    every_block = np.where(failed, counts[~failed].mean(), counts)
    shares = {
        "accuracy": (in_each(flagged == covered), every_block),
        "accuracy, without failures": (in_each(flagged == covered), counts),
        "cover found": (in_each(flagged & covered), in_each(covered)),
        "false alarms": (in_each(flagged & ~covered), in_each(~covered)),
        "always clear": (in_each(~covered), every_block),
        "best threshold": (in_each((distances > best) == covered), every_block),
    }
    return found | {
        name: resamples.share(part, whole) for name, (part, whole) in shares.items() if whole.any()
    }


def _pooled(photos: Sequence[Blocks]) -> tuple[Floats, Mask]:
    distances = np.concatenate([photo.distances[photo.counted] for photo in photos])
    return distances, np.concatenate([photo.covered[photo.counted] for photo in photos])


def _accuracy(distances: Floats, covered: Mask, thresholds: Floats) -> Floats:
    missed, passed = (
        np.searchsorted(np.sort(distances[some]), thresholds, "right") for some in (covered, ~covered)
    )
    return (covered.sum() - missed + passed) / len(distances)


def _write_blocks(file: Path, photos: Sequence[Blocks]) -> None:
    def rows() -> Iterator[tuple[object, ...]]:
        for photo in photos:
            about = photo.fold, photo.group, photo.sample.name, photo.sample.person, photo.threshold
            if not len(photo.distances):
                yield *about, None, None, None
            for block, distance in enumerate(photo.distances.tolist()):
                yield *about, block, distance, int(photo.covered[block]) if photo.counted[block] else None

    write_table(
        file, ["fold", "group", "path", "person", "threshold", "block", "distance", "covered"], rows()
    )


def _draw_distances(file: Path, groups: Groups, thresholds: Sequence[float]) -> None:
    rng = np.random.default_rng(0)
    with panels(file, ["Each block's local minimum distance"], "Squared distance", "") as (panel,):
        for row, photos in enumerate(groups.values()):
            distances, covered = _pooled(photos)
            for label, some, offset, colour in (("visible", ~covered, -0.2, 0), ("covered", covered, 0.2, 6)):
                heights = row + offset + rng.uniform(-0.17, 0.17, some.sum())
                panel.plot(
                    np.maximum(distances[some], 1), heights, ".", ms=1.5, alpha=0.35, color=COLOURS[colour]
                )
                panel.plot([], [], "o", color=COLOURS[colour], gid=label)
        panel.set_yticks(range(len(groups)), list(groups))
        panel.invert_yaxis()
        _mark_thresholds(panel, thresholds)


def _draw_accuracy(file: Path, groups: Groups, thresholds: Sequence[float]) -> None:
    pooled = {group: _pooled(photos) for group, photos in groups.items()}
    every = np.maximum(np.concatenate([distances for distances, _ in pooled.values()]), 1)
    tried = np.geomspace(np.quantile(every, 0.01), every.max() * 1.1, 300)
    with panels(file, ["Faces that were found"], "Threshold", "Block accuracy (%)") as (panel,):
        for number, (group, (distances, covered)) in enumerate(pooled.items()):
            if len(distances):
                accuracy = 100 * _accuracy(distances, covered, tried)
                panel.plot(tried, accuracy, color=COLOURS[number % len(COLOURS)], gid=group)
        _mark_thresholds(panel, thresholds)


def _mark_thresholds(panel: Any, thresholds: Sequence[float]) -> None:
    for threshold in thresholds:
        panel.axvline(threshold, color="black", linestyle="--", linewidth=0.8, gid="chosen threshold")
    panel.set_xscale("log")
    panel.xaxis.set(major_formatter="{x:g}", minor_formatter="")
