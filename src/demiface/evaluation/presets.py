"""The papers' experiments, each with the list of where it departs from its paper."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from pathlib import Path

from demiface.errors import UsageError
from demiface.evaluation import ar, black_squares, published
from demiface.evaluation.experiments import DETECTORS, find_covers, recognise
from demiface.evaluation.protocols import Split, random_split
from demiface.evaluation.recognition_report import NO_STRANGERS
from demiface.evaluation.report import Evaluation
from demiface.evaluation.setup import Setup

COMPARED = (
    "nn",
    "src",
    "dtw",
    "dtw-plain",
    "dtw-normalised",
    "nbnn",
    "nbnn-plain",
    "nbnn-normalised",
    "dicw",
    "dicw-normalised",
)


def blocks(folder: Path | str, setup: Setup | None = None, repeats: int = 1, seed: int = 0) -> Evaluation:
    """Wei, Li and Hu, section 3.1: a black square over 0 to 50% of the probe, the gallery or both."""
    setup, departures = _as_in_dicw_paper(setup, (80, 65))
    if setup.recipes:
        raise UsageError("bad_method", "The squares are drawn on crops, so this takes methods and no recipe.")
    listed = black_squares.under_every_condition(random_split(Path(folder), Split(4, 4, 0, repeats, seed)))
    covered = partial(black_squares.covered_crops, seed)
    report = recognise("Black squares (Wei, Li and Hu, figure 2)", listed, setup, (6, 5), covered)
    own = [
        f"The faces are from {folder}, not 100 people of FRGC 2.0.",
        "The paper does not say how it chose each person's eight photos; here they are drawn at random.",
        "A square lies wholly inside the crop, which the paper leaves open.",
        "The paper gives this experiment as a plot, so it has no figures to print beside these.",
    ]
    return _closed_set(black_squares.as_figure_two(report), own + departures)


def ar_recognition(folder: Path | str, setup: Setup | None = None) -> Evaluation:
    """Wei, Li and Hu, table 2: real sunglasses and scarves in the probe, the gallery or both."""
    setup, departures = _as_in_dicw_paper(setup, (83, 60))
    shots = ar.index(Path(folder))
    report = recognise("AR, real covers (Wei, Li and Hu, table 2)", ar.table_two(shots), setup, (5, 5))
    own = ["The paper names no shots. These are the evenly lit ones: 1–4 and 14–17, 8 and 21, 11 and 24."]
    if ar.people_in(shots) != 100:
        own.append(f"The folder has {ar.people_in(shots)} people; the paper has 50 men and 50 women.")
    own.append("Our copy of the paper's table lacks its last column, DICW's own.")
    return _closed_set(published.beside(published.TABLE_TWO, report, setup.methods), own + departures)


def realistic(folder: Path | str, setup: Setup | None = None, repeats: int = 1, seed: int = 0) -> Evaluation:
    """Wei, Li and Hu, table 3: enrol eight photos of each person and search with two, covered or not."""
    setup, departures = _as_in_dicw_paper(setup, (80, 60))
    listed = random_split(Path(folder), Split(8, 2, 0, repeats, seed))
    report = recognise("Covers at random (Wei, Li and Hu, table 3)", listed, setup, (5, 5))
    own = [
        f"The faces are from {folder}, not 80 people of The Face We Make.",
        "The paper does not say how it chose the two probes; here they are drawn at random.",
    ]
    return _closed_set(published.beside(published.TABLE_THREE, report, setup.methods), own + departures)


def ar_detection(folder: Path | str, setup: Setup | None = None, masks: Path | None = None) -> Evaluation:
    """López Sánchez and González Arrieta, section 4: block accuracy under sunglasses and scarves."""
    setup, masks = setup or Setup(), masks and Path(masks)
    setup = replace(setup, methods=setup.methods or DETECTORS)
    shots = ar.index(Path(folder), but_not=masks)
    listed = ar.detection_sets(shots, ar.index(masks) if masks else None)
    report = find_covers("AR, finding the cover (López Sánchez and González Arrieta)", listed, setup)
    departures = [
        "The paper states no P, R or grid, so its threshold of 40 cannot be compared.",
        "The paper has one threshold, like detector-single; detector has one for each block position.",
        "A block that reaches outside the photo is not counted.",
        "The paper's authors labelled each block. Here a block is covered if over half of it is "
        + ("in the given mask." if masks else "in an ASSUMED band across the eyes, or below the nose."),
        "The crops are ready-made; the paper finds and aligns each face."
        if setup.aligned
        else "The landmark model is demiface's own, and the paper does not give its crop's margins.",
    ]
    if setup.finder != "classic" and not setup.aligned:
        departures.append(f"The {setup.finder} recipe finds the faces, not the paper's HOG detector.")
    if ar.people_in(shots) != 126:
        departures.append(f"The folder has {ar.people_in(shots)} people; the paper has 126.")
    return replace(published.beside(published.DETECTION, report, setup.methods), departures=departures)


def _closed_set(report: Evaluation, departures: list[str]) -> Evaluation:
    """Add the departures, and drop the note about having no strangers, which is intended here."""
    return replace(
        report, notes=[note for note in report.notes if note != NO_STRANGERS], departures=departures
    )


def _as_in_dicw_paper(setup: Setup | None, size: tuple[int, int]) -> tuple[Setup, list[str]]:
    """Default to the DICW paper's size and methods, and list the departures that its experiments share."""
    setup = setup or Setup(aligned=True)
    methods = setup.methods or (() if setup.recipes else COMPARED)
    named = " ".join(map(str, methods)).casefold()
    departures = {
        "Differences run on from one row of patches to the next, and pixels in no patch are dropped.": (
            any(name in named for name in ("dicw", "dtw", "nbnn"))
        ),
        "DTW and NBNN are shown on difference and plain patches apart; the paper shows the better.": (
            "dtw" in named or "nbnn" in named
        ),
        "The paper gives no solver for SRC; ours has an error term for each pixel.": "src" in named,
        "Normalised patches are our addition.": "normali" in named,
        "The paper gives NBNN no position term; Boiman's is added where it is normalised.": "nbnn-normali"
        in named,
        f"The {setup.finder} recipe finds and aligns the faces; the paper has ready-made crops.": (
            not setup.aligned
        ),
        f"The crops are not of the paper's size, {size[0]}×{size[1]}.": setup.size not in (None, size),
    }
    setup = replace(setup, methods=methods, size=setup.size or size)
    return setup, [text for text, applies in departures.items() if applies]
