"""Results put together by hand, so that a test knows what the drawing should show."""

import numpy as np

from demiface import geometry
from demiface.results import PhotoResult, Result, Support
from demiface.types import CROP_SIDE, Candidate, Crop, Evidence, Occlusion, Outcome, Problem

GREY = np.full((CROP_SIDE, CROP_SIDE, 3), 128, np.uint8)
CROP = Crop(GREY, np.zeros((5, 2)), np.eye(2, 3), (CROP_SIDE, CROP_SIDE))


def evidence(terms, baseline=0.0, side=7):
    """`terms` maps a row and column of the grid to its term."""
    regions = np.zeros((side, side))
    for cell, term in terms.items():
        regions[cell] = term
    return Evidence(regions, geometry.compose(np.eye(2, 3) * 112 / side, geometry.FRAME_TO_CROP), baseline)


def line(path, outcome, score, name="Ada", label=None):
    """The threshold is 4."""
    clear = Occlusion(False, 0.0, (), (), np.zeros((CROP_SIDE, CROP_SIDE), bool))
    face = Result(
        "deep",
        (50, 40, 170, 190),
        clear,
        Outcome(outcome),
        person=name if outcome == "match" else None,
        threshold=4.0,
        candidates=(Candidate(name, score),),
        label=label if outcome == "match" else None,
        crop=CROP,
        support=Support(
            name, score, lambda: evidence({(2, 2): score + 1.5, (5, 3): -1.0}, -0.5), GREY, "ada.jpg", label
        ),
    )
    return PhotoResult(path, "deep", None, (face,), preview=GREY)


def refused(path):
    return PhotoResult(path, "deep", Problem("damaged", "The photo is cut short."), ())
