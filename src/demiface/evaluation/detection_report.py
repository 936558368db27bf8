"""The report on cover detectors, with figures 3, 5 and 6 of López Sánchez and González Arrieta."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from demiface.evaluation.detector_runs import VALIDATION, Blocks
from demiface.evaluation.plots import COLOURS, panels
from demiface.evaluation.report import Evaluation, Failure, tables_of
from demiface.evaluation.resampling import Estimate, Figure, Resamples
from demiface.io.tables import write_table
from demiface.types import Floats, Mask

Detectors = Mapping[str, Sequence[Blocks]]


def report_of(
    title: str, photos: Mapping[str, Sequence[Blocks]], notes: Sequence[str], failures: Sequence[Failure]
) -> Evaluation:
    """`photos` has the results for each photo, under each detector's name."""
    figures = [
        Figure(method, "", group, name, *estimate)
        for method, all_groups in photos.items()
        for group, some in _groups(all_groups).items()
        for name, estimate in _estimates(some).items()
    ]
    shown = [figure for figure in figures if figure.group != VALIDATION]
    failed = ["failed", "accuracy, without failures"] if failures else []
    tables = [
        *tables_of(
            "Percent of blocks, with 95% intervals", shown, ["accuracy", "cover found", "false alarms"]
        ),
        *tables_of("For comparison", shown, ["always clear", "best threshold", *failed]),
    ]
    files = {
        "blocks.csv": partial(_write_blocks, detectors=photos),
        "distances.png": partial(_draw_distances, detectors=photos),
        "thresholds.png": partial(_draw_accuracy, detectors=photos),
    }
    thresholds = [_thresholds_note(method, some) for method, some in photos.items()]
    return Evaluation(title, figures, tables, [*notes, *thresholds], failures, files)


def _groups(photos: Sequence[Blocks]) -> dict[str, list[Blocks]]:
    groups = defaultdict(list)
    for photo in photos:
        groups[photo.group].append(photo)
    return groups


def _thresholds_note(method: str, photos: Sequence[Blocks]) -> str:
    each_fold = {photo.fold: photo.threshold for photo in photos}.values()
    if photos[0].per_block:
        every = np.array(list(each_fold))
        return f"{method}: each block's threshold, as a squared distance: {every.min():g} to {every.max():g}."
    return f"{method}: threshold, as a squared distance: {', '.join(f'{one:g}' for one in each_fold)}."


def _estimates(photos: Sequence[Blocks]) -> dict[str, Estimate]:
    """Each figure for these photos. A failed photo counts as an average number of blocks, all wrong."""
    resamples = Resamples([photo.sample.person for photo in photos])
    failed = np.array([not len(photo.distances) for photo in photos])
    found = {"failed": resamples.share(failed, np.ones(len(photos)))}
    distances, covered = _pooled(photos)
    counts = np.array([photo.counted.sum() for photo in photos])
    if not len(distances):
        return found | {"accuracy": resamples.share(counts, np.ones(len(photos)))}

    def in_each(blocks: Mask) -> np.ndarray:
        return np.bincount(np.repeat(np.arange(len(photos)), counts), blocks, len(photos))

    flagged = distances > np.repeat([photo.common_threshold for photo in photos], counts)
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
    """The scaled distance and the truth of every counted block in these photos."""
    distances = np.concatenate([photo.levels for photo in photos])
    return distances, np.concatenate([photo.covered[photo.counted] for photo in photos])


def _accuracy(distances: Floats, covered: Mask, thresholds: Floats) -> Floats:
    """The share of blocks that each of the thresholds judges correctly."""
    missed, passed = (
        np.searchsorted(np.sort(distances[some]), thresholds, "right") for some in (covered, ~covered)
    )
    return (covered.sum() - missed + passed) / len(distances)


def _write_blocks(file: Path, detectors: Detectors) -> None:
    def rows(method: str, photo: Blocks) -> Iterator[tuple[object, ...]]:
        about = photo.fold, photo.group, photo.sample.name, photo.sample.person
        if not len(photo.distances):
            yield *about, None, None, None, None, method
            return
        thresholds = np.broadcast_to(photo.threshold, photo.distances.shape).tolist()
        for block, distance in enumerate(photo.distances.tolist()):
            covered = int(photo.covered[block]) if photo.counted[block] else None
            yield *about, thresholds[block], block, distance, covered, method

    columns = ["fold", "group", "path", "person", "threshold", "block", "distance", "covered", "method"]
    every = (row for method, photos in detectors.items() for photo in photos for row in rows(method, photo))
    write_table(file, columns, every)


def _draw_distances(file: Path, detectors: Detectors) -> None:
    rng = np.random.default_rng(0)
    with panels(file, list(detectors), "", "") as axes:
        for panel, photos in zip(axes, detectors.values(), strict=True):
            groups = _groups(photos)
            for row, (levels, covered) in enumerate(map(_pooled, groups.values())):
                for label, some, offset, colour in (
                    ("visible", ~covered, -0.2, 0),
                    ("covered", covered, 0.2, 6),
                ):
                    heights = row + offset + rng.uniform(-0.17, 0.17, some.sum())
                    panel.plot(
                        _clipped_for_log(levels[some], photos),
                        heights,
                        ".",
                        ms=1.5,
                        alpha=0.35,
                        color=COLOURS[colour],
                    )
                    panel.plot([], [], "o", color=COLOURS[colour], gid=label)
            panel.set_yticks(range(len(groups)), list(groups))
            panel.set_ylim(len(groups) - 0.5, -0.5)
            _mark_thresholds(panel, photos, "Local minimum distance")


def _draw_accuracy(file: Path, detectors: Detectors) -> None:
    with panels(file, list(detectors), "", "Block accuracy (%)") as axes:
        for panel, photos in zip(axes, detectors.values(), strict=True):
            every = _clipped_for_log(np.append(_pooled(photos)[0], 1), photos)
            tried = np.geomspace(np.quantile(every, 0.01), every.max() * 1.1, 300)
            for number, (group, some) in enumerate(_groups(photos).items()):
                levels, covered = _pooled(some)
                if len(levels):
                    accuracy = 100 * _accuracy(levels, covered, tried)
                    panel.plot(tried, accuracy, color=COLOURS[number % len(COLOURS)], gid=group)
            _mark_thresholds(panel, photos, "Threshold")


def _clipped_for_log(levels: Floats, photos: Sequence[Blocks]) -> Floats:
    return np.clip(levels, 0.01, 1000) if photos[0].per_block else np.maximum(levels, 1)


def _mark_thresholds(panel: Any, photos: Sequence[Blocks], label: str) -> None:
    for threshold in {photo.common_threshold for photo in photos}:
        panel.axvline(threshold, color="black", linestyle="--", linewidth=0.8, gid="chosen threshold")
    unit = "in the block's thresholds" if photos[0].per_block else "squared"
    panel.set(xscale="log", xlabel=f"{label}, {unit}")
    panel.xaxis.set(major_formatter="{x:g}", minor_formatter="")
