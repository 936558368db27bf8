"""Results put together by hand, so that a test knows what the drawing should show."""

import numpy as np

from demiface import geometry
from demiface.results import PhotoResult, Result, Support
from demiface.types import CROP_SIDE, Candidate, Crop, Evidence, Occlusion, Outcome, Problem

GREY = np.full((CROP_SIDE, CROP_SIDE, 3), 128, np.uint8)
CROP = Crop(GREY, np.zeros((5, 2)), np.eye(2, 3), (CROP_SIDE, CROP_SIDE))
GRID_TO_CROP = geometry.compose(np.eye(2, 3) * 16, geometry.FRAME_TO_CROP)


def evidence(terms, baseline=0.0):
    """`terms` maps a row and column of a 7×7 grid to its term."""
    regions = np.zeros((7, 7))
    for cell, term in terms.items():
        regions[cell] = term
    return Evidence(regions, GRID_TO_CROP, baseline)


def line(path, outcome, score, name="Ada"):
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
        crop=CROP,
        support=Support(name, score, evidence({(2, 2): score + 1.5, (5, 3): -1.0}, -0.5), GREY, "ada.jpg"),
    )
    return PhotoResult(path, "deep", None, (face,), preview=GREY)


def refused(path):
    return PhotoResult(path, "deep", Problem("damaged", "The photo is cut short."), ())
